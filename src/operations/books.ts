import type { Settings } from '../config/schema.ts';
import { type Clock, systemClock } from '../runtime/clock.ts';
import { Search } from '../store/search.ts';
import { DataFolder } from '../store/sqlite/folder.ts';
import { SqliteReader } from '../store/sqlite/sql-reader.ts';
import type { Store } from '../store/store.ts';
import { locationOf, openStore } from './with-store.ts';

/** The store as the commands and the console use it, beside a running proxy or without one. */
export interface Books {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly store: Store;
  readonly search: Search;
  close(): Promise<void>;
}

export async function openBooks(settings: Settings, clock: Clock = systemClock): Promise<Books> {
  const { store, close } = await openStore(settings);
  const { url, dataDir } = locationOf(settings);
  const reader =
    url === undefined
      ? new SqliteReader(new DataFolder(dataDir).storeFile)
      : new (await import('../store/postgres/sql-reader.ts')).PostgresReader(url);
  return { settings, clock, store, search: new Search(reader), close: () => reader.close().finally(close) };
}

export async function withBooks<T>(settings: Settings, work: (books: Books) => Promise<T>): Promise<T> {
  const books = await openBooks(settings);
  return work(books).finally(() => books.close());
}
