import { existsSync } from 'node:fs';
import type { Clock } from '../../runtime/clock.ts';
import { StoreError } from '../store.ts';
import { StoreFault, absentStore } from '../faults.ts';
import { createKeyFile, readKeyFile } from '../key-file.ts';
import { StoreKeyring } from '../keyring.ts';
import { LOSS_CAUSES } from '../loss.ts';
import type { Inspection, Opened, Opener, ProxyStart, StoreLocation } from '../opener.ts';
import { SqliteBackend } from './backend.ts';
import { keyRegisterOf, withDatabase, verify } from './file.ts';
import { DataFolder, type Lock, UnsafeFolderError } from './folder.ts';
import { giveToOwner } from './owner.ts';
import { BACKUP_MARK, catchUp, unrecordedLoss } from './progress.ts';
import { MIGRATIONS, formatOf } from './schema.ts';
import { upgrade } from './upgrade.ts';

/** Long enough for an operator's command to let go of the lock. */
const LOCK_WAIT_MS = 1500;
/** Long enough for another process to make the store. */
const MAKING_WAIT_MS = 10_000;

export class SqliteOpener implements Opener {
  readonly folder: DataFolder;

  constructor(
    private readonly location: StoreLocation,
    private readonly clock: Clock,
  ) {
    this.folder = new DataFolder(location.dataDir);
  }

  async forProxy({ mayBlock, observes, onUpgrade }: ProxyStart): Promise<Opened & { keyring: StoreKeyring }> {
    const { folder } = this;
    const mayMake = observes || this.location.keyFile === undefined;
    this.checkFolder(mayMake);
    const lock = folder.tryLock(mayBlock ? LOCK_WAIT_MS : 0);
    if (!lock && folder.isBeingUpgraded) throw new StoreFault('upgrading', 'a command is upgrading the store; wait');
    if (!lock) throw new UnsafeFolderError(`another proxy is using the store in ${folder.path}`);
    let backend: SqliteBackend | undefined;
    try {
      if (!folder.hasStore) this.make(false);
      folder.setAsideForeignLog();
      // Checked first, so that a wrong key leaves the store as the older release had it.
      const keyring = await this.keyring(true);
      await this.prepare(onUpgrade);
      // Until a proxy serves from it, a backup that commands have read may yet be restored somewhere else.
      withDatabase(folder.storeFile, (database) => database.exec(`DROP TABLE IF EXISTS ${BACKUP_MARK}`));
      backend = this.backend({ keepsTime: true, hasLock: true });
      await backend.register(keyring.fingerprints);
      return { backend, keyring, release: () => lock.release() };
    } catch (error) {
      await backend?.close().catch(() => undefined);
      lock.release();
      throw error;
    }
  }

  async forCommand(create: boolean): Promise<Opened & { backend: SqliteBackend }> {
    if (create && !this.folder.hasStore && this.location.keyFile === undefined) await this.init(false);
    this.checkFolder(false);
    const lock = this.folder.tryLock(0);
    try {
      if (lock) await this.prepareForCommand();
      return { backend: this.backend({ keepsTime: false, hasLock: lock !== undefined }), release: () => undefined };
    } finally {
      // By now the backend knows which tries were abandoned, so a proxy need not wait for the command.
      lock?.release();
    }
  }

  async init(afterLoss: boolean): Promise<boolean> {
    const { folder } = this;
    folder.create();
    folder.refuseNetworkFileSystem();
    let lock: Lock | undefined = folder.tryLock(0);
    for (let waitedMs = 0; !lock && !folder.hasStore && waitedMs < MAKING_WAIT_MS; waitedMs += 100)
      lock = folder.tryLock(100);
    const makes = lock !== undefined && !folder.hasStore;
    try {
      if (makes) this.make(afterLoss);
      if (lock) folder.setAsideForeignLog();
      await this.keyring(lock !== undefined);
    } finally {
      lock?.release();
    }
    if (makes || !afterLoss) return makes;
    const { backend } = await this.forCommand(false);
    await backend.recordLoss(LOSS_CAUSES.declared).finally(() => backend.close());
    return false;
  }

  async inspect(observes: boolean): Promise<Inspection> {
    const { folder, location } = this;
    if (!folder.hasStore) {
      if (!observes && location.keyFile !== undefined) throw this.absence();
      folder.refuseUnwritable();
      if (existsSync(folder.path)) folder.refuseNetworkFileSystem();
      this.refuseRemnants();
      if (location.keyFile !== undefined) readKeyFile(location.keyFile);
      return { text: `none yet; the first start makes ${folder.storeFile}` };
    }
    this.checkFolder(false);
    const lock = folder.tryLock(0);
    try {
      if (lock) folder.setAsideForeignLog();
    } finally {
      lock?.release();
    }
    const { isCurrent, cause } = withDatabase(folder.storeFile, (database) => {
      const format = formatOf(database);
      verify(database);
      return { isCurrent: format === MIGRATIONS.length, cause: unrecordedLoss(database) };
    });
    await this.keyring(false);
    const text = `${folder.storeFile} is sound, and the store key fits`;
    const unrecorded = cause === undefined ? undefined : { cause, on: this.clock.wallMs(), ageMs: 0 };
    if (!isCurrent) return { text, isOlder: true, loss: unrecorded };
    return { text, loss: unrecorded, backend: this.backend({ keepsTime: false, hasLock: false }) };
  }

  /** Brings the store up to date for a command that has the lock. A proxy that starts meanwhile runs degraded. */
  async prepareForCommand(): Promise<void> {
    let upgrading: Lock | undefined;
    try {
      this.folder.setAsideForeignLog();
      await this.prepare(() => (upgrading = this.folder.tryLock(LOCK_WAIT_MS, 'upgrade')));
    } finally {
      upgrading?.release();
    }
  }

  /** Throws unless the keys open all that the store holds. `mayMake` lets a store that has no key yet get its own. */
  async keyring(mayMake: boolean): Promise<StoreKeyring> {
    const { folder, location } = this;
    const register = keyRegisterOf(folder.storeFile, this.clock.wallMs());
    const isNew = (await register.fingerprints()).length === 0;
    if (mayMake && isNew && location.keyFile === undefined && !existsSync(folder.keyFile)) {
      createKeyFile(folder.keyFile);
      giveToOwner(folder.keyFile, folder.storeFile);
    }
    const keyring = new StoreKeyring(readKeyFile(location.keyFile ?? folder.keyFile));
    await keyring.verify(register);
    return keyring;
  }

  /** Throws unless the folder is fit for a store, and has one or may get one. */
  checkFolder(mayMake: boolean): void {
    const { folder } = this;
    folder.refuseUnwritable();
    if (mayMake) folder.create();
    else if (!folder.hasStore) throw this.absence();
    folder.refuseNetworkFileSystem();
  }

  private async prepare(onUpgrade?: () => unknown): Promise<void> {
    const { storeFile } = this.folder;
    const format = withDatabase(storeFile, (database) => {
      const found = formatOf(database);
      database.pragma('journal_mode = WAL');
      return found;
    });
    if (format < MIGRATIONS.length) {
      onUpgrade?.();
      await upgrade(storeFile);
    }
    withDatabase(storeFile, (database) => {
      const cause = unrecordedLoss(database);
      if (cause !== undefined) database.transaction(catchUp).immediate(database, storeFile, cause, this.clock.wallMs());
    });
  }

  private make(afterLoss: boolean): void {
    const { folder, location } = this;
    if (!afterLoss) this.refuseRemnants();
    const fingerprints = location.keyFile ? new StoreKeyring(readKeyFile(location.keyFile)).fingerprints : [];
    const wallMs = this.clock.wallMs();
    folder.createStore(wallMs, (database) => {
      for (const fingerprint of new Set(fingerprints))
        database.prepare('INSERT INTO store_keys VALUES (?)').run(fingerprint);
      if (afterLoss) catchUp(database, folder.storeFile, LOSS_CAUSES.declared, wallMs);
    });
  }

  private backend(role: { keepsTime: boolean; hasLock: boolean }): SqliteBackend {
    return new SqliteBackend({ file: this.folder.storeFile, maxBytes: this.location.maxBytes, ...role }, this.clock);
  }

  private absence(): StoreError {
    return this.lostStore() ?? absentStore(this.folder.path, 'dataDir');
  }

  private refuseRemnants(): void {
    const fault = this.lostStore();
    if (fault) throw fault;
  }

  private lostStore(): StoreFault | undefined {
    const [remnant] = this.folder.remnants(this.location.keyFile === undefined);
    if (remnant === undefined) return undefined;
    return new StoreFault(
      'absent',
      `the store ${this.folder.storeFile} is missing, though ${remnant} shows that there was one; ` +
        'restore it, or run "nexo-once init --after-loss"',
    );
  }
}
