import { existsSync, mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { StoreError } from '../../ledger/store.ts';
import { publish } from '../key-file.ts';
import { migrate, versionOf } from './schema.ts';

/** The start must stop: running on would put advices at risk. */
export class UnsafeFolderError extends Error {}

/** File system types, as `statfs` gives them, whose locks and shared memory SQLite cannot rely on. */
const NETWORK_FILE_SYSTEMS = new Map([
  [0x6969, 'NFS'],
  [0x517b, 'SMB'],
  [0xff534d42, 'SMB (CIFS)'],
  [0xfe534d42, 'SMB'],
]);

export interface Lock {
  release(): void;
}

/** The files of one SQLite store. */
export class DataFolder {
  readonly storeFile: string;
  readonly keyFile: string;

  constructor(readonly path: string) {
    this.storeFile = join(path, 'store.db');
    this.keyFile = join(path, 'store.key');
  }

  get hasStore(): boolean {
    return existsSync(this.storeFile);
  }

  create(): void {
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
  }

  refuseNetworkFileSystem(type: number = statfsSync(this.path).type): void {
    const name = NETWORK_FILE_SYSTEMS.get(type >>> 0);
    if (name === undefined) return;
    throw new UnsafeFolderError(
      `dataDir ${this.path} is on ${name}, where SQLite can lose writes; use a local disk or a block volume`,
    );
  }

  /** Undefined if another process has it. The system frees the lock however its holder ends. */
  tryLock(waitMs: number): Lock | undefined {
    const database = new Database(join(this.path, 'proxy.lock'), { timeout: waitMs });
    try {
      database.pragma('journal_mode = MEMORY');
      database.exec('BEGIN EXCLUSIVE');
      return { release: () => database.close() };
    } catch (error) {
      database.close();
      if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return undefined;
      throw error;
    }
  }

  /** Copies one moment of the store. It only reads, so a running proxy goes on writing. */
  backUpTo(file: string): void {
    if (!this.hasStore) throw new StoreError(`there is no store in ${this.path}; is dataDir right?`);
    if (existsSync(file)) throw new StoreError(`${file} exists already`);
    const source = new Database(this.storeFile, { fileMustExist: true });
    try {
      versionOf(source);
      source.pragma('synchronous = FULL');
      build(file, (draft) => source.prepare('VACUUM INTO ?').run(draft));
    } finally {
      source.close();
    }
  }

  createStore(): void {
    build(this.storeFile, (draft) => using(draft, (database) => migrate(database, 0)));
  }
}

/** Makes a store under another name, so that a file under the real one is never half made. */
function build(file: string, fill: (draft: string) => unknown): void {
  const draft = `${file}.new`;
  const discard = (): void =>
    ['', '-journal', '-wal', '-shm'].forEach((suffix) => rmSync(draft + suffix, { force: true }));
  discard();
  try {
    writeFileSync(draft, '', { mode: 0o600 });
    fill(draft);
    using(draft, (database) => database.pragma('journal_mode = WAL'));
    publish(draft, file);
  } finally {
    discard();
  }
}

function using(file: string, work: (database: Database.Database) => unknown): void {
  const database = new Database(file);
  try {
    work(database);
  } finally {
    database.close();
  }
}
