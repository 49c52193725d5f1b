import { StoreError } from '../../ledger/store.ts';
import type { Connection } from './connection.ts';
import { Lock } from './locks.ts';
import { ROUTINES } from './routines.ts';
import { TABLES } from './tables.ts';

/** Step N brings a store from version N to N + 1. Never change a released step: add one. */
export const MIGRATIONS: readonly string[] = [TABLES + ROUTINES];

const HAS_STORE = "EXISTS (SELECT FROM pg_tables WHERE schemaname = 'nexo_once' AND tablename = 'schema_version')";

/** The store's version, or zero if there is none. Throws if this release must not touch it. */
export async function versionOf(connection: Connection, migrations = MIGRATIONS): Promise<number> {
  const { hasStore, encoding } = await connection.row<{ hasStore: boolean; encoding: string }>(
    `SELECT ${HAS_STORE} AS "hasStore", current_setting('server_encoding') AS encoding`,
  );
  if (encoding !== 'UTF8') throw new StoreError(`the database's encoding is ${encoding}; make one with UTF8`);
  if (!hasStore) return 0;
  const { version } = await connection.row<{ version: number }>('SELECT version FROM nexo_once.schema_version');
  if (version > migrations.length) {
    throw new StoreError(
      `the store has version ${version}, from a newer release; this one reads up to ${migrations.length}`,
    );
  }
  return version;
}

/** One statement under a lock: of replicas that start together one takes the steps, and the others find them taken. */
export async function migrate(connection: Connection, migrations = MIGRATIONS): Promise<void> {
  if ((await versionOf(connection, migrations)) === migrations.length) return;
  const steps = migrations.map(
    (step, from) => `IF (SELECT version FROM nexo_once.schema_version) = ${from} THEN
      EXECUTE $step$ ${step} $step$;
      UPDATE nexo_once.schema_version SET version = ${from + 1};
    END IF;`,
  );
  await connection.query(`DO $migration$ BEGIN
    PERFORM pg_advisory_xact_lock(${Lock.migration}, 0);
    -- IF NOT EXISTS would need the right to make a schema even when there is one.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'nexo_once') THEN CREATE SCHEMA nexo_once; END IF;
    IF NOT ${HAS_STORE} THEN CREATE TABLE nexo_once.schema_version AS SELECT 0 AS version; END IF;
    ${steps.join('\n')}
  END $migration$`);
  // A newer release may have come first.
  await versionOf(connection, migrations);
}
