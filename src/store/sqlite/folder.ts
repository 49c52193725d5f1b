import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { causeOf } from '../../runtime/cause.ts';
import { StoreError, StoreFault, UnsafeFolderError } from '../faults.ts';
import { publish } from '../key-file.ts';
import { RECORD_SUCCESS } from '../sql.ts';
import { giveToOwner, numbered, withDatabase } from './file.ts';
import { BACKUP_MARK, noteFileOf } from './progress.ts';
import { MIGRATIONS, formatOf, migrate } from './schema.ts';

/** File system types, as `statfs` gives them, whose locks and shared memory SQLite cannot rely on. */
const NETWORK_FILE_SYSTEMS = new Map([
  [0x6969, 'NFS'],
  [0x517b, 'SMB'],
  [0xff534d42, 'SMB (CIFS)'],
  [0xfe534d42, 'SMB'],
]);

/** Where a SQLite file's header says whether it uses a write-ahead log, and what it says if it does not. */
const JOURNAL_MODE_OFFSET = 18;
const WITHOUT_LOG = 1;

/** The others say who has the first: a command that is migrating the store, or a proxy that is ending. */
const LOCKS = ['proxy', 'upgrade', 'ending'] as const;
type LockName = (typeof LOCKS)[number];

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

  isLocked(name: LockName): boolean {
    const lock = this.tryLock(0, name);
    lock?.release();
    return !lock;
  }

  /** SQLite opens a file that it cannot write for reading, and then takes no lock on it, without a word. */
  refuseUnwritable(): void {
    const { path, storeFile } = this;
    const locks = LOCKS.map((name) => join(path, `${name}.lock`));
    let nearest = path;
    while (!existsSync(nearest)) nearest = dirname(nearest);
    for (const file of [nearest, ...locks, storeFile, `${storeFile}-wal`, `${storeFile}-shm`, noteFileOf(storeFile)]) {
      try {
        accessSync(file, constants.R_OK | constants.W_OK);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ENOENT') continue;
        throw new StoreFault(
          'unwritable',
          `this user cannot write ${file} (${causeOf(error)}); give ${path} and its files to the proxy's user, on a writable disk`,
        );
      }
    }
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
  tryLock(waitMs: number, name: LockName = 'proxy'): Lock | undefined {
    this.refuseUnwritable();
    const file = join(this.path, `${name}.lock`);
    const database = new Database(file, { timeout: waitMs });
    try {
      giveToOwner(file, this.storeFile);
      database.pragma('journal_mode = MEMORY');
      database.exec('BEGIN EXCLUSIVE');
      return { release: () => database.close() };
    } catch (error) {
      database.close();
      if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return undefined;
      throw error;
    }
  }

  /**
   * A backup uses no write-ahead log, so one that lies beside it is from the store that it replaced, and SQLite would
   * mix the two. This needs the lock, and no open connection: closing a file ends the process's locks on it.
   */
  setAsideForeignLog(): void {
    const log = `${this.storeFile}-wal`;
    if (!existsSync(log) || (this.hasStore && byteOf(this.storeFile, JOURNAL_MODE_OFFSET) !== WITHOUT_LOG)) return;
    rmSync(`${this.storeFile}-shm`, { force: true });
    renameSync(log, `${log}.replaced`);
  }

  /** Copies one moment of the store, marked as a backup, so that a restore is known for a loss (S5). It only reads. */
  backUpTo(file: string): void {
    if (!this.hasStore) throw new StoreError(`there is no store in ${this.path}; is dataDir right?`);
    if (existsSync(file)) throw new StoreError(`${file} exists already`);
    build(file, (draft) => {
      withDatabase(this.storeFile, (source) => {
        formatOf(source);
        source.prepare('VACUUM INTO ?').run(draft);
      });
      withDatabase(draft, (copy) =>
        copy.exec(`DROP TABLE IF EXISTS ${BACKUP_MARK}; CREATE TABLE ${BACKUP_MARK} (place)`),
      );
    });
  }

  /** A store of an older format has no place for it. */
  recordBackup(wallMs: number): void {
    withDatabase(this.storeFile, (database) => {
      if (formatOf(database) === MIGRATIONS.length) database.prepare(RECORD_SUCCESS).run(numbered(['backup', wallMs]));
    });
  }

  /** `fill` adds what the store must never be seen without. */
  createStore(wallMs: number, fill?: (database: Database.Database) => void): void {
    this.setAsideForeignLog();
    build(this.storeFile, (draft) => {
      giveToOwner(draft, this.storeFile);
      withDatabase(draft, (database) => {
        migrate(database, 0);
        database.prepare('UPDATE progress SET read_at = ?, read_on = ?').run(wallMs, wallMs);
        fill?.(database);
        database.pragma('journal_mode = WAL');
      });
    });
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
    publish(draft, file);
  } finally {
    discard();
  }
}

function byteOf(file: string, offset: number): number | undefined {
  const byte = Buffer.alloc(1);
  const descriptor = openSync(file, 'r');
  try {
    readSync(descriptor, byte, 0, 1, offset);
    return byte[0];
  } finally {
    closeSync(descriptor);
  }
}
