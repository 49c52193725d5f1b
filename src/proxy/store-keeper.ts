import type { Settings } from '../config/schema.ts';
import { locationOf } from '../operations/with-store.ts';
import type { PipelineContext } from '../pipeline/context.ts';
import { Housekeeper, recover } from '../pipeline/housekeeper.ts';
import { Recorder } from '../pipeline/recorder.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Timer, isoTime, pause, systemClock } from '../runtime/clock.ts';
import type { Backend } from '../store/backend.ts';
import { BatchingStore } from '../store/batching-store.ts';
import { type FaultKind, StoreFault } from '../store/faults.ts';
import { FORGOT } from '../store/loss.ts';
import { openerOf } from '../store/open.ts';
import { UnsafeFolderError } from '../store/sqlite/folder.ts';
import type { StoreStatus } from '../store/store.ts';

const REOPEN_MS = 2000;
/** How long the start waits for a migration, which is enough for a small store to serve from its first message. */
const UPGRADE_WAIT_MS = 1000;
const LOSS_WATCH_MS = 10_000;

/** Opens the store for the proxy. While it cannot, the proxy runs degraded and this keeps trying (S4). */
export class StoreKeeper {
  recorder: Recorder | undefined;
  housekeeper: Housekeeper | undefined;
  /** Why the store is not open. */
  faultKind: FaultKind | undefined;
  /** Whether the store has forgotten something within the retention time, as last seen (S5). */
  forgot = false;
  private backend: Backend | undefined;
  private loggedLossAt: number | undefined;
  private release: (() => void) | undefined;
  private timer: Timer | undefined;
  private work: Promise<void> | undefined;
  private lastCause: string | undefined;
  private closed = false;

  constructor(
    private readonly settings: Settings,
    private readonly context: PipelineContext,
    private readonly onOpen: (recorder: Recorder) => void,
  ) {}

  /** Throws only if running on would be unsafe. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      const onUpgrade = (): void => void pause(systemClock, UPGRADE_WAIT_MS).then(resolve);
      this.work = this.open(onUpgrade).then(resolve, (error: unknown) => {
        if (error instanceof UnsafeFolderError) return reject(error);
        this.degrade(error);
        resolve();
      });
    });
  }

  /** Undefined while the store cannot be read. A loss is logged the first time that this sees it. */
  async status(): Promise<StoreStatus | undefined> {
    const status = await this.recorder?.store.status().catch(() => undefined);
    if (!status || !this.backend) return undefined;
    const loss = status.lastLoss;
    this.forgot = loss !== undefined && this.backend.nowMs() < loss.at + this.settings.retention;
    if (loss && this.forgot && loss.at !== this.loggedLossAt) {
      this.loggedLossAt = loss.at;
      this.context.monitor.log.error({ cause: loss.cause, since: isoTime(loss.on) }, FORGOT);
    }
    return status;
  }

  async close(): Promise<void> {
    this.closed = true;
    this.timer?.cancel();
    await this.work;
    await this.housekeeper?.stop();
    await this.recorder?.close();
    await this.recorder?.store
      .close()
      .catch((error: unknown) => this.context.monitor.log.error({ cause: causeOf(error) }, 'closing the store failed'));
    this.release?.();
  }

  private async open(onUpgrade?: () => void): Promise<void> {
    const { settings } = this;
    const { clock, monitor } = this.context;
    const opener = await openerOf(locationOf(settings), clock);
    const { backend, keyring, release } = await opener.forProxy({
      mayBlock: this.lastCause === undefined,
      observes: settings.mode === 'observe',
      onUpgrade: () => {
        this.faultKind = 'upgrading';
        monitor.log.warn({}, "upgrading the store's format; until that ends, advices get 503 and all else passes");
        onUpgrade?.();
      },
    });
    // The store paces itself by its disk, which runs on real time whatever the pipeline's clock does.
    const store = new BatchingStore(backend, systemClock, monitor);
    // If this fails the housekeeper does it later; until then those advices count as in flight, which is as safe.
    const recovered = await recover(store).catch(() => 0);
    if (recovered > 0)
      monitor.log.warn({ recovered }, 'advices that were in flight when the proxy last ended are now unknown');
    this.backend = backend;
    this.release = release;
    this.recorder = new Recorder(store, keyring, this.context);
    this.housekeeper = new Housekeeper(this.recorder, clock, monitor, settings.summaryRetention);
    this.onOpen(this.recorder);
    if (this.faultKind !== undefined) monitor.log.info({}, 'the store is open; no longer degraded');
    this.faultKind = undefined;
    await this.watchForLoss();
  }

  /** A command or another replica may mark one at any time. */
  private async watchForLoss(): Promise<void> {
    await this.status();
    if (!this.closed)
      this.timer = this.context.clock.after(LOSS_WATCH_MS, () => void (this.work = this.watchForLoss()));
  }

  private degrade(error: unknown): void {
    const cause = error instanceof Error ? error.message : causeOf(error);
    if (cause !== this.lastCause)
      this.context.monitor.log.error({ cause }, 'degraded: advices get 503 and all else passes');
    this.lastCause = cause;
    this.faultKind = error instanceof StoreFault ? error.kind : 'other';
    if (this.closed) return;
    this.timer = this.context.clock.after(REOPEN_MS, () => {
      this.work = this.open().catch((again: unknown) => this.degrade(again));
    });
  }
}
