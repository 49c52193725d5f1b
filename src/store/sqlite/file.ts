import { lchownSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { causeOf } from '../../runtime/cause.ts';
import { StoreError, damagedStore } from '../faults.ts';
import type { SqlValue } from '../search.ts';

/** What can be done with a store's file of any format, whether or not a backend has it open. */

export function withDatabase<T>(file: string, work: (database: Database.Database) => T): T {
  const database = new Database(file, { fileMustExist: true });
  try {
    database.pragma('synchronous = FULL');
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

/** Gives a file that root made to the owner of the store, or else of its folder, so that sudo never locks the proxy out. */
export function giveToOwner(file: string, storeFile: string): void {
  if (process.geteuid?.() !== 0) return;
  const { uid, gid } = statSync(storeFile, { throwIfNoEntry: false }) ?? statSync(dirname(storeFile));
  if (uid !== 0) lchownSync(file, uid, gid);
}

export function registerKeys(database: Database.Database, fingerprints: string[]): void {
  database.exec('DELETE FROM store_keys');
  for (const fingerprint of new Set(fingerprints))
    database.prepare('INSERT INTO store_keys VALUES (?)').run(fingerprint);
}

export function prepareAll<Name extends string>(
  database: Database.Database,
  statements: Record<Name, string>,
): Record<Name, Database.Statement> {
  const prepared = Object.entries<string>(statements).map(([name, text]) => [name, database.prepare(text)]);
  return Object.fromEntries(prepared) as Record<Name, Database.Statement>;
}

/** The values of `$1`, `$2` and so on, which SQLite takes for names. */
export function numbered(values: SqlValue[]): Record<number, SqlValue> {
  return Object.fromEntries(values.map((value, index) => [index + 1, value ?? null]));
}
