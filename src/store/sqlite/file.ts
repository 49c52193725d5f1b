import Database from 'better-sqlite3';
import { causeOf } from '../../runtime/cause.ts';
import { StoreError } from '../store.ts';
import type { KeyRegister } from '../backend.ts';
import { damagedStore } from '../faults.ts';
import { MAY_BE_HELD } from '../rows.ts';
import { momentIn } from './progress.ts';
import { formatOf } from './schema.ts';

/** What can be done with a store's file of any format, with no backend. */

function connect(file: string): Database.Database {
  const database = new Database(file, { fileMustExist: true });
  try {
    database.pragma('synchronous = FULL');
    return database;
  } catch (error) {
    database.close();
    throw toStoreError(error);
  }
}

export function withDatabase<T>(file: string, work: (database: Database.Database) => T): T {
  const database = connect(file);
  try {
    return work(database);
  } catch (error) {
    throw toStoreError(error);
  } finally {
    database.close();
  }
}

export function toStoreError(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  const isDamage = /^SQLITE_(CORRUPT|NOTADB)/.test(String((error as { code?: unknown }).code));
  return isDamage ? damagedStore(causeOf(error)) : new StoreError(causeOf(error));
}

/** Reads the whole file, and throws if any of it is damaged. */
export function verify(database: Database.Database): void {
  const result = String(database.pragma('integrity_check(1)', { simple: true }));
  if (result !== 'ok') throw damagedStore(result.replaceAll('\n', ' '));
}

export function keyRegisterOf(file: string, wallMs: number): KeyRegister {
  const read = <T>(work: (database: Database.Database) => T): T =>
    withDatabase(file, (database) => {
      formatOf(database);
      return work(database);
    });
  const held = `SELECT 1 FROM entries WHERE substr(key, -2) = unhex(?) AND expires_at > ? AND ${MAY_BE_HELD} LIMIT 1`;
  return {
    fingerprints: async () =>
      read((database) => database.prepare<[], string>('SELECT fingerprint FROM store_keys').pluck().all()),
    holdsUnder: async (tag) =>
      read((database) => database.prepare(held).get(tag, momentIn(database, wallMs).nowMs) !== undefined),
  };
}
