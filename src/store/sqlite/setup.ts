import { existsSync } from 'node:fs';
import { causeOf } from '../../runtime/cause.ts';
import { StoreError, StoreFault, UnsafeFolderError, absentStore } from '../faults.ts';
import { createKeyFile, readKeyFile } from '../key-file.ts';
import { type Secrets, StoreKeyring } from '../keyring.ts';
import { LOSS_CAUSES } from '../loss.ts';
import type { StoreLocation } from '../opener.ts';
import { KEYS_IN_USE, MAY_BE_HELD } from '../sql.ts';
import { giveToOwner, registerKeys, withDatabase } from './file.ts';
import { DataFolder, type Lock } from './folder.ts';
import { CommitNote, catchUp, endLoss, momentIn, noteFileOf, unrecordedLoss } from './progress.ts';
import { MIGRATIONS, formatOf, migrate } from './schema.ts';

/** Long enough for an operator's command to let go of the lock. */
const LOCK_WAIT_MS = 1500;
const ENDING_WAIT_MS = 200;

const HELD = `SELECT 1 FROM entries WHERE substr(key, -2) = unhex(?) AND expires_at > ? AND ${MAY_BE_HELD} LIMIT 1`;

/** The steps that make a folder ready for use. They block, so a proxy takes them in the thread that will write. */
export class StoreSetup {
  readonly folder: DataFolder;
  private readonly locks: (Lock | undefined)[] = [];

  constructor(private readonly location: StoreLocation) {
    this.folder = new DataFolder(location.dataDir);
  }

  /** Takes the lock until `close`. False if a proxy that is ending still has it. */
  lockForProxy(mayMake: boolean): boolean {
    const { folder } = this;
    this.checkFolder(mayMake);
    let lock = folder.tryLock(0) ?? folder.tryLock(folder.isLocked('ending') ? ENDING_WAIT_MS : LOCK_WAIT_MS);
    if (!lock && folder.isLocked('ending')) return false;
    if (!lock && folder.isLocked('upgrade'))
      throw new StoreFault('upgrading', 'a command is upgrading the store; wait');
    // Its owner may have ended since the last try.
    lock ??= folder.tryLock(0);
    if (!lock) throw new UnsafeFolderError(`another proxy is using the store in ${folder.path}`);
    this.locks.push(lock);
    return true;
  }

  /** Checks the keys before any upgrade, so that a wrong one leaves the store as the older release had it. */
  async openForProxy(wallMs: number): Promise<{ secrets: Secrets; isOlder: boolean }> {
    if (!this.folder.hasStore) await this.make(false, wallMs);
    this.folder.setAsideForeignLog();
    return { secrets: await this.secrets(true, wallMs), isOlder: this.isOlder() };
  }

  prepareForProxy(wallMs: number): void {
    this.prepare(wallMs);
    // Until a proxy serves from it, a backup that commands have read may yet be restored somewhere else.
    withDatabase(this.folder.storeFile, (database) => endLoss(database, wallMs));
  }

  /** Brings the store up to date for a command that has the lock. A proxy that starts meanwhile runs degraded. */
  prepareForCommand(wallMs: number): void {
    this.folder.setAsideForeignLog();
    const upgrading = this.isOlder() ? this.folder.tryLock(LOCK_WAIT_MS, 'upgrade') : undefined;
    try {
      this.prepare(wallMs);
    } finally {
      upgrading?.release();
    }
  }

  announceEnd(): void {
    if (this.locks.length === 1) this.locks.push(this.folder.tryLock(LOCK_WAIT_MS, 'ending'));
  }

  close(): void {
    for (const lock of this.locks.splice(0)) lock?.release();
  }

  /** Throws unless the keys open all that the store holds. `mayMake` lets a store that has no key yet get its own. */
  async secrets(mayMake: boolean, wallMs: number): Promise<Secrets> {
    const { folder, location } = this;
    const known = withDatabase(folder.storeFile, (database) => {
      formatOf(database);
      return database.prepare<[], string>(KEYS_IN_USE).pluck().all();
    });
    if (mayMake && known.length === 0 && location.keyFile === undefined && !existsSync(folder.keyFile)) {
      createKeyFile(folder.keyFile);
      giveToOwner(folder.keyFile, folder.storeFile);
    }
    const secrets = await readKeyFile(location.keyFile ?? folder.keyFile);
    await new StoreKeyring(secrets).verify(known, (tag) =>
      withDatabase(folder.storeFile, (database) => !!database.prepare(HELD).get(tag, momentIn(database, wallMs).nowMs)),
    );
    return secrets;
  }

  /** Throws unless the folder is fit for a store, and has one or may get one. */
  checkFolder(mayMake: boolean): void {
    const { folder } = this;
    folder.refuseUnwritable();
    if (mayMake) folder.create();
    else if (!folder.hasStore) this.refuseAbsence();
    folder.refuseNetworkFileSystem();
  }

  async make(afterLoss: boolean, wallMs: number): Promise<void> {
    const { folder, location } = this;
    if (!afterLoss) this.refuseRemnants();
    const fingerprints = location.keyFile ? new StoreKeyring(await readKeyFile(location.keyFile)).fingerprints : [];
    folder.createStore(wallMs, (database) => {
      registerKeys(database, fingerprints);
      if (afterLoss) catchUp(database, folder.storeFile, LOSS_CAUSES.declared, wallMs);
    });
  }

  refuseAbsence(): never {
    this.refuseRemnants();
    throw absentStore(this.folder.path, 'dataDir');
  }

  /** Throws if a file shows that there has been a store here. A store is made before its key. */
  refuseRemnants(): void {
    const { storeFile, keyFile } = this.folder;
    const ownKey = this.location.keyFile === undefined ? [keyFile] : [];
    const remnant = [`${storeFile}-wal`, noteFileOf(storeFile), ...ownKey].find(existsSync);
    if (remnant === undefined) return;
    throw new StoreFault(
      'absent',
      `the store ${storeFile} is missing, though ${remnant} shows that there was one; ` +
        'restore it, or run "nexo-once init --after-loss"',
    );
  }

  private isOlder(): boolean {
    return withDatabase(this.folder.storeFile, formatOf) < MIGRATIONS.length;
  }

  private prepare(wallMs: number): void {
    const { storeFile } = this.folder;
    withDatabase(storeFile, (database) => {
      const format = formatOf(database);
      database.pragma('journal_mode = WAL');
      try {
        migrate(database, format);
      } catch (error) {
        throw new StoreError(`upgrading the store failed, and left it as it was: ${causeOf(error)}`);
      }
      const cause = unrecordedLoss(database);
      if (cause === undefined) return;
      const progress = database.transaction(catchUp).immediate(database, storeFile, cause, wallMs);
      const note = new CommitNote(storeFile);
      note.write(progress);
      note.close();
    });
  }
}
