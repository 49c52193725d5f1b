import { newerStore } from '../faults.ts';
import { StoreError } from '../store.ts';
import type { Query } from './connection.ts';
import { Lock, routinesOf } from './routines.ts';
import { FORMAT_1, FORMAT_2, FORMAT_3 } from './tables.ts';

/** Step N brings a store from version N to N + 1. Never change a released step: add one. */
export const MIGRATIONS: readonly string[] = [FORMAT_1, FORMAT_2, FORMAT_3];

const HAS_STORE = "EXISTS (SELECT FROM pg_tables WHERE schemaname = 'nexo_once' AND tablename = 'schema_version')";

/** The store's format, or zero if there is no store. Throws if this release must not touch it. */
export async function formatOf(query: Query, migrations = MIGRATIONS): Promise<number> {
  const [database] = await query<{ hasStore: boolean; encoding: string }>(
    `SELECT ${HAS_STORE} AS "hasStore", current_setting('server_encoding') AS encoding`,
  );
  if (database?.encoding !== 'UTF8')
    throw new StoreError(`the database's encoding is ${database?.encoding}; make one with UTF8`);
  if (!database.hasStore) return 0;
  const [{ version } = { version: 0 }] = await query<{ version: number }>('SELECT version FROM schema_version');
  if (version > migrations.length) throw newerStore(version, migrations.length);
  return version;
}

/**
 * Makes or upgrades the store. It is one statement under a lock: of replicas that start together one takes the steps,
 * and the others find them taken.
 */
export async function migrate(query: Query, migrations = MIGRATIONS): Promise<void> {
  const latest = migrations.length;
  if ((await formatOf(query, migrations)) === latest) return;
  const steps = migrations.map((step, from) => `IF format <= ${from} THEN EXECUTE $step$ ${step} $step$; END IF;`);
  await query(`DO $migration$ DECLARE format integer; BEGIN
    PERFORM pg_advisory_xact_lock(${Lock.migration}, 0);
    -- IF NOT EXISTS would need the right to make a schema even when there is one.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'nexo_once') THEN CREATE SCHEMA nexo_once; END IF;
    IF NOT ${HAS_STORE} THEN CREATE TABLE nexo_once.schema_version AS SELECT 0 AS version; END IF;
    format := (SELECT version FROM nexo_once.schema_version);
    IF format >= ${latest} THEN RETURN; END IF;
    -- Running replicas wait outside the tables, where they cannot deadlock with the steps.
    PERFORM pg_advisory_xact_lock(${Lock.sweep}, 0), pg_advisory_xact_lock(${Lock.keyRegister}, 0);
    ${steps.join('\n')}
    EXECUTE $step$ ${routinesOf(latest)} $step$;
    UPDATE nexo_once.schema_version SET version = ${latest};
  END $migration$`);
  // A newer release may have come first.
  await formatOf(query, migrations);
}
