import type { Settings } from '../config/schema.ts';
import { type Clock, systemClock } from '../runtime/clock.ts';
import type { Backend } from '../store/backend.ts';
import type { Search, SqlReader } from '../store/search.ts';
import type { Store } from '../store/store.ts';
import type { Trail } from '../store/trail/trail.ts';
import { openStore } from './with-store.ts';

/** The store as the commands and the console use it, beside a running proxy or without one. */
export interface Books {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly store: Store;
  readonly reader: SqlReader & Pick<Backend, 'nowMs' | 'recordSuccess'>;
  readonly search: Search;
  readonly trail: Trail;
  close(): Promise<void>;
}

export async function openBooks(settings: Settings, clock: Clock = systemClock): Promise<Books> {
  const { store, backend, trail, close } = await openStore(settings, { clock });
  return { settings, clock, store, reader: backend, search: store.search, trail, close };
}

export async function withBooks<T>(settings: Settings, work: (books: Books) => Promise<T>): Promise<T> {
  const books = await openBooks(settings);
  return work(books).finally(() => books.close());
}
