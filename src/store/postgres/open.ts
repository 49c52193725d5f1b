import type { Clock } from '../../ledger/clock.ts';
import { StoreError } from '../../ledger/store.ts';
import { readKeyFile } from '../key-file.ts';
import { StoreKeyring } from '../keyring.ts';
import { PostgresBackend, type PostgresOptions } from './backend.ts';
import { BRISK, Connection } from './connection.ts';
import { MIGRATIONS, migrate, versionOf } from './schema.ts';

type Location = PostgresOptions & { keyFile: string | undefined };

/** Joins the replicas, and makes or upgrades the store if this is the first to start. */
export async function openReplica(
  location: Location,
  clock: Clock,
): Promise<{ backend: PostgresBackend; keyring: StoreKeyring }> {
  const keyring = keyringOf(location);
  const backend = await PostgresBackend.open(location, clock, migrate);
  try {
    await keyring.register(backend);
    return { backend, keyring };
  } catch (error) {
    await backend.close();
    throw error;
  }
}

/** A command never upgrades a store, since replicas of the older release may be using it. */
export function openWithoutLease(location: Location, clock: Clock, create: boolean): Promise<PostgresBackend> {
  return PostgresBackend.open(location, clock, async (connection) => {
    const version = await versionOf(connection);
    if (version === 0 && create) return migrate(connection);
    if (version === 0) throw new StoreError('there is no store in the database; is store.url right?');
    if (version < MIGRATIONS.length)
      throw new StoreError("the store has an older format; start this release's proxy on it first");
  });
}

export async function inspectDatabase(location: Location, clock: Clock): Promise<string> {
  const keyring = keyringOf(location);
  const connection = new Connection(location.url, BRISK);
  const version = await versionOf(connection).finally(() => connection.close());
  if (version === 0) return 'none yet; the first start makes the schema nexo_once in the database';
  const backend = await openWithoutLease(location, clock, false);
  try {
    await keyring.verify(backend);
    const { fault } = await backend.status();
    if (fault !== undefined) throw new StoreError(fault);
    return 'the PostgreSQL store answers, and the store key fits';
  } finally {
    await backend.close();
  }
}

function keyringOf({ keyFile }: Location): StoreKeyring {
  if (keyFile === undefined)
    throw new StoreError('store.url needs store.keyFile, with the same keys for every replica');
  return new StoreKeyring(readKeyFile(keyFile));
}
