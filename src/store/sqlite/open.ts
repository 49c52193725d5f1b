import { existsSync } from 'node:fs';
import type { Clock } from '../../runtime/clock.ts';
import { closingOnFailure } from '../backend.ts';
import { readKeyFile } from '../key-file.ts';
import { StoreKeyring } from '../keyring.ts';
import { LOSS_CAUSES } from '../loss.ts';
import type { Inspection, Opener, ProxyStart, ProxyStore, StoreLocation } from '../opener.ts';
import { SqliteBackend } from './backend.ts';
import { verify, withDatabase } from './file.ts';
import type { Lock } from './folder.ts';
import { unrecordedLoss } from './progress.ts';
import { MIGRATIONS, formatOf } from './schema.ts';
import { StoreSetup } from './setup.ts';
import { StoreThread } from './thread.ts';

/** A proxy's read that takes longer is reported as failed, and so is each one until it ends. */
const READ_DEADLINE_MS = 4000;
/** Long enough for another process to make the store. */
const MAKING_WAIT_MS = 10_000;

export class SqliteOpener implements Opener {
  private readonly setup: StoreSetup;
  /** A proxy's. The first has the folder's lock. */
  private readonly threads: StoreThread[] = [];

  constructor(
    private readonly location: StoreLocation,
    private readonly clock: Clock,
  ) {
    this.setup = new StoreSetup(location);
  }

  async forProxy({ mayMake, onWait }: ProxyStart): Promise<ProxyStore> {
    const { clock } = this;
    const writes = this.proxyThread();
    try {
      const makes = mayMake || this.location.keyFile === undefined;
      while (!(await writes.call('setup', 'lockForProxy', makes))) onWait?.('lock');
      const { secrets, isOlder } = await writes.call('setup', 'openForProxy', clock.wallMs());
      if (isOlder) onWait?.('upgrade');
      await writes.call('setup', 'prepareForProxy', clock.wallMs());
      const reads = this.proxyThread(READ_DEADLINE_MS);
      const backend = await new SqliteBackend(reads, writes, clock).open({ hasLock: true });
      const keyring = new StoreKeyring(secrets);
      await backend.register(keyring.fingerprints);
      return { backend, keyring };
    } catch (error) {
      for (const thread of this.threads.toReversed()) await thread.close();
      throw error;
    }
  }

  /** It has a thread of its own, since it may read the whole store. */
  async verifiedKeys(): Promise<StoreKeyring> {
    const thread = this.proxyThread();
    try {
      return new StoreKeyring(await thread.call('setup', 'secrets', false, this.clock.wallMs()));
    } finally {
      await thread.close();
      this.threads.splice(this.threads.indexOf(thread), 1);
    }
  }

  announceEnd(): void {
    // If this fails, the next proxy exits as it would beside a live one.
    this.threads[0]?.call('setup', 'announceEnd').catch(() => undefined);
  }

  abandon(): void {
    for (const thread of this.threads) thread.abandon();
  }

  async forCommand(create: boolean): Promise<SqliteBackend> {
    const { setup } = this;
    if (create && !setup.folder.hasStore && this.location.keyFile === undefined) await this.init(false);
    setup.checkFolder(false);
    const lock = setup.folder.tryLock(0);
    try {
      if (lock) setup.prepareForCommand(this.clock.wallMs());
      return await this.commandBackend(lock !== undefined);
    } finally {
      // By now the backend knows which tries were abandoned, so a proxy need not wait for the command.
      lock?.release();
    }
  }

  async init(afterLoss: boolean): Promise<boolean> {
    const { folder } = this.setup;
    this.setup.checkFolder(true);
    let lock: Lock | undefined = folder.tryLock(0);
    // A store is made before its own key.
    const isMade = (): boolean =>
      folder.hasStore && (this.location.keyFile !== undefined || existsSync(folder.keyFile));
    for (let waitedMs = 0; !lock && !isMade() && waitedMs < MAKING_WAIT_MS; waitedMs += 100) lock = folder.tryLock(100);
    const makes = lock !== undefined && !folder.hasStore;
    try {
      if (makes) await this.setup.make(afterLoss, this.clock.wallMs());
      if (lock) folder.setAsideForeignLog();
      await this.setup.secrets(lock !== undefined, this.clock.wallMs());
    } finally {
      lock?.release();
    }
    if (makes || !afterLoss) return makes;
    const backend = await this.forCommand(false);
    await backend.recordLoss(LOSS_CAUSES.declared).finally(() => backend.close());
    return false;
  }

  async inspect(observes: boolean): Promise<Inspection> {
    const { setup, location } = this;
    const { folder } = setup;
    if (!folder.hasStore) {
      if (!observes && location.keyFile !== undefined) setup.refuseAbsence();
      folder.refuseUnwritable();
      if (existsSync(folder.path)) folder.refuseNetworkFileSystem();
      setup.refuseRemnants();
      if (location.keyFile !== undefined) await readKeyFile(location.keyFile);
      return { text: `none yet; the first start makes ${folder.storeFile}` };
    }
    setup.checkFolder(false);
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
    await setup.secrets(false, this.clock.wallMs());
    const text = `${folder.storeFile} is sound, and the store key fits`;
    const unrecorded = cause === undefined ? undefined : { cause, on: this.clock.wallMs(), ageMs: 0 };
    if (!isCurrent) return { text, isOlder: true, loss: unrecorded };
    return { text, loss: unrecorded, backend: await this.commandBackend(false) };
  }

  private commandBackend(hasLock: boolean): Promise<SqliteBackend> {
    const thread = new StoreThread({ ...this.location, keepsTime: false });
    return closingOnFailure(thread, new SqliteBackend(thread, thread, this.clock).open({ hasLock }));
  }

  private proxyThread(deadlineMs?: number): StoreThread {
    const thread = new StoreThread({ ...this.location, keepsTime: true }, deadlineMs);
    this.threads.push(thread);
    return thread;
  }
}
