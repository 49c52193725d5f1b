import { existsSync } from 'node:fs';
import type { Clock } from '../ledger/clock.ts';
import { StoreError } from '../ledger/store.ts';
import type { Backend } from './backend.ts';
import { createKeyFile, readKeyFile } from './key-file.ts';
import { StoreKeyring } from './keyring.ts';
import { SqliteBackend } from './sqlite/backend.ts';
import { DataFolder, UnsafeFolderError } from './sqlite/folder.ts';

/** Long enough for an operator's command to let go of the lock. */
const LOCK_WAIT_MS = 1500;

export interface StoreLocation {
  dataDir: string;
  /** Of a PostgreSQL database, which is then used in place of `dataDir`. */
  url: string | undefined;
  /** How long a replica owns its tries without a sign of life. */
  leaseMs: number;
  keyFile: string | undefined;
  maxBytes: number;
}

export interface Opened {
  backend: Backend;
  /** Frees what the backend does not own. Call it after closing the store. */
  release: () => void;
}

/** Opens the store for a proxy, and makes it if this is the first start. Nothing that exists is ever replaced (S4). */
export async function openForProxy(
  location: StoreLocation,
  clock: Clock,
  mayBlock: boolean,
): Promise<Opened & { keyring: StoreKeyring }> {
  const { url } = location;
  if (url !== undefined)
    return { ...(await (await postgres()).openReplica({ ...location, url }, clock)), release: () => undefined };
  const folder = new DataFolder(location.dataDir);
  folder.create();
  folder.refuseNetworkFileSystem();
  const lock = folder.tryLock(mayBlock ? LOCK_WAIT_MS : 0);
  if (!lock) throw new UnsafeFolderError(`another proxy is using the store in ${folder.path}`);
  let backend: Backend | undefined;
  try {
    if (!folder.hasStore) {
      refuseLostStore(folder, location);
      folder.createStore();
    }
    backend = new SqliteBackend(
      { file: folder.storeFile, maxBytes: location.maxBytes, keepsTime: true, alone: true },
      clock,
    );
    const isNew = (await backend.fingerprints()).length === 0;
    if (isNew && location.keyFile === undefined && !existsSync(folder.keyFile)) createKeyFile(folder.keyFile);
    const keyring = new StoreKeyring(readKeyFile(keyFileOf(location)));
    await keyring.register(backend);
    return { backend, keyring, release: () => lock.release() };
  } catch (error) {
    await backend?.close().catch(() => undefined);
    lock.release();
    throw error;
  }
}

/** Opens the store for a command, beside a running proxy or without one. It needs no key. */
export async function openForCommand(location: StoreLocation, clock: Clock, { create = false } = {}): Promise<Opened> {
  const { url } = location;
  if (url !== undefined) {
    const backend = await (await postgres()).openWithoutLease({ ...location, url }, clock, create);
    return { backend, release: () => undefined };
  }
  const folder = new DataFolder(location.dataDir);
  if (!folder.hasStore && !create) throw new StoreError(`there is no store in ${folder.path}; is dataDir right?`);
  folder.create();
  folder.refuseNetworkFileSystem();
  let lock = folder.tryLock(0);
  // Another process may be making the store at this moment.
  for (let tries = 0; !lock && !folder.hasStore && tries < 100; tries++) lock = folder.tryLock(100);
  try {
    if (lock && !folder.hasStore) {
      refuseLostStore(folder, location);
      folder.createStore();
    }
    const options = {
      file: folder.storeFile,
      maxBytes: location.maxBytes,
      keepsTime: false,
      alone: lock !== undefined,
    };
    return { backend: new SqliteBackend(options, clock), release: () => undefined };
  } finally {
    // By now the backend knows which tries were abandoned, so a proxy need not wait for the command.
    lock?.release();
  }
}

/** Checks the store and its keys without changing either, and says what it found. */
export async function inspect(location: StoreLocation, clock: Clock): Promise<string> {
  const { url } = location;
  if (url !== undefined) return (await postgres()).inspectDatabase({ ...location, url }, clock);
  const folder = new DataFolder(location.dataDir);
  if (existsSync(folder.path)) folder.refuseNetworkFileSystem();
  if (!folder.hasStore) {
    refuseLostStore(folder, location);
    if (location.keyFile !== undefined) readKeyFile(location.keyFile);
    return `none yet; the first start makes ${folder.storeFile}`;
  }
  const backend = new SqliteBackend(
    { file: folder.storeFile, maxBytes: location.maxBytes, keepsTime: false, alone: false },
    clock,
  );
  try {
    backend.verify();
    await new StoreKeyring(readKeyFile(keyFileOf(location))).verify(backend);
    const { fault } = await backend.status();
    if (fault !== undefined) throw new StoreError(fault);
    return `${folder.storeFile} is sound, and the store key fits`;
  } finally {
    await backend.close();
  }
}

export function keyFileOf(location: StoreLocation): string {
  return location.keyFile ?? new DataFolder(location.dataDir).keyFile;
}

/** Loaded only when it is used, so that a proxy on SQLite does not pay for the driver. */
function postgres(): Promise<typeof import('./postgres/open.ts')> {
  return import('./postgres/open.ts');
}

/** The proxy makes the store before its key, so a key or a log without a store means that the store was taken away. */
function refuseLostStore(folder: DataFolder, location: StoreLocation): void {
  const remnant = [`${folder.storeFile}-wal`, ...(location.keyFile === undefined ? [folder.keyFile] : [])].find(
    existsSync,
  );
  if (remnant === undefined) return;
  throw new StoreError(
    `the store ${folder.storeFile} is missing; restore it, or remove ${remnant} to start with no memory`,
  );
}
