import pLimit from 'p-limit';
import type { Settings } from '../config/schema.ts';
import { hasForgotten } from '../ledger/transitions.ts';
import { locationOf } from '../operations/books.ts';
import type { PipelineContext } from '../pipeline/context.ts';
import { Housekeeper, recover } from '../pipeline/housekeeper.ts';
import { Recorder } from '../pipeline/recorder.ts';
import { causeOf } from '../runtime/cause.ts';
import { RepeatingTask, type Timer, isoTime, systemClock } from '../runtime/clock.ts';
import { type StoreStatus, closingOnFailure } from '../store/backend.ts';
import { type FaultKind, StoreFault, UnsafeFolderError } from '../store/faults.ts';
import { FORGOT } from '../store/loss.ts';
import { openerOf } from '../store/open.ts';
import type { Opener, ProxyStore } from '../store/opener.ts';
import { keepKeys } from '../store/retired-keys.ts';
import { Store } from '../store/store.ts';
import { Trail } from '../store/trail/trail.ts';
import type { Configuration } from './live-settings.ts';
import { TrailKeeper } from './trail-keeper.ts';

const REOPEN_MS = 2000;
/** How long the start waits for the store. A second is enough for a small store's migration. */
const START_WAIT_MS = { disk: 5000, upgrade: 1000, lock: 0 };
const WAIT_MESSAGES = {
  upgrade: "upgrading the store's format; until that ends, advices get 503 and all else passes",
  lock: 'the last proxy is still ending; until it has, advices wait and all else passes',
};
/** How long the end waits for a disk that hangs. */
const CLOSE_WAIT_MS = 10_000;

/** Opens the store for the proxy. While it cannot, the proxy runs degraded and this keeps trying (S4). */
export class StoreKeeper {
  recorder: Recorder | undefined;
  housekeeper: Housekeeper | undefined;
  /** Why the store is not open. */
  faultKind: FaultKind | undefined;
  /** Whether the store has forgotten something within the retention time, as last seen (S5). */
  forgot = false;
  /** Set while an ending proxy has the store. It resolves once this attempt to open it has ended, either way. */
  handover: Promise<void> | undefined;
  private trailKeeper: TrailKeeper | undefined;
  /** Only while it has observed since its start: after a reload, an empty volume is more likely a lost one (S4). */
  private mayMakeStore: boolean;
  private opener: Opener | undefined;
  private opened: (ProxyStore & { store: Store }) | undefined;
  private readonly inOrder = pLimit(1);
  private loggedLossAt: number | undefined;
  private readonly opening: RepeatingTask;
  /** The latest attempt to open the store. */
  private attempt: Promise<unknown> | undefined;
  /** Set while `start` waits for the first attempt. */
  private starting: { waitFor(cause: keyof typeof START_WAIT_MS): void; fail(error: Error): void } | undefined;
  private lastCause: string | undefined;

  constructor(
    private configuration: Configuration,
    private readonly context: PipelineContext,
    private readonly onOpen: (recorder: Recorder) => void,
  ) {
    this.mayMakeStore = context.observes;
    this.opening = new RepeatingTask(context.clock, () => (this.attempt = this.open().catch(this.degrade)));
  }

  private get settings(): Settings {
    return this.configuration.settings;
  }

  /** Throws only if running on would be unsafe. */
  async start(): Promise<void> {
    const timers: Timer[] = [];
    await new Promise<void>((resolve, fail) => {
      this.starting = { waitFor: (cause) => timers.push(systemClock.after(START_WAIT_MS[cause], resolve)), fail };
      this.starting.waitFor('disk');
      void this.opening.runNow().then(resolve);
    }).finally(() => {
      this.starting = undefined;
      for (const timer of timers) timer.cancel();
    });
    if (this.opened || this.faultKind !== undefined) return;
    this.faultKind = 'other';
    this.context.monitor.log.warn({}, 'the store is slow to open; until it has, advices get 503 and all else passes');
  }

  /**
   * Takes up a changed key file, and says whether it had changed (R3). Throws, and changes nothing, if the keys do
   * not fit. While the store is not open, each attempt to open it reads the file anyway.
   */
  reloadKeys(): Promise<boolean> {
    return this.inOrder(async () => {
      // A store that is being opened may have read the file before it changed.
      if (!this.opened) await this.attempt;
      const { opener, opened } = this;
      if (!opener || !opened || this.opening.isStopped) return false;
      const next = await opener.verifiedKeys();
      const hasChanged = await opened.store.changeKeys(opened.keyring, next, async () => {
        // The audit trail and the retired keys must be sealed under a key that stays before another goes.
        await this.trailKeeper?.update();
        await this.keepKeys({ backend: opened.backend, keyring: next });
      });
      if (hasChanged) await Promise.allSettled([this.trailKeeper?.update(), this.keepKeys(opened)]);
      return hasChanged;
    });
  }

  /** Puts what a reload has changed into the audit trail (U5), now or as soon as the store takes it. */
  async recordReload(configuration: Configuration): Promise<void> {
    this.configuration = configuration;
    this.mayMakeStore &&= configuration.settings.mode === 'observe';
    await this.trailKeeper?.update().catch(() => undefined);
  }

  /** From now on a new proxy waits for the store, where it would exit beside a live one. */
  announceEnd(): void {
    this.opener?.announceEnd?.();
  }

  /** Undefined while the store cannot be read. */
  async status(): Promise<StoreStatus | undefined> {
    const status = await this.recorder?.store.status().catch(() => undefined);
    if (status) this.noticeLoss(status);
    return status;
  }

  async close(): Promise<void> {
    this.announceEnd();
    const deadline = systemClock.after(CLOSE_WAIT_MS, () => this.opener?.abandon?.());
    await this.opening.stop();
    await Promise.all([this.housekeeper?.stop(), this.trailKeeper?.task.stop()]);
    await this.recorder?.close();
    await this.recorder?.store
      .close()
      .catch((error: unknown) => this.context.monitor.log.error({ cause: causeOf(error) }, 'closing the store failed'));
    // A check of new keys has a thread of its own, which on a disk that hangs would keep the process alive.
    await this.inOrder(() => undefined);
    deadline.cancel();
  }

  private async open(): Promise<undefined> {
    const { settings } = this;
    const { clock, monitor } = this.context;
    this.opener = await openerOf(locationOf(settings), clock);
    let lastWait: string | undefined;
    const { backend, keyring } = await this.opener.forProxy({
      mayMake: this.mayMakeStore,
      onWait: (cause) => {
        if (this.opening.isStopped) throw new Error('the proxy is ending');
        if (cause === lastWait) return;
        lastWait = cause;
        this.faultKind = cause === 'upgrade' ? 'upgrading' : 'other';
        if (cause === 'lock') this.handover = this.attempt?.then(() => (this.handover = undefined));
        monitor.log.warn({}, WAIT_MESSAGES[cause]);
        this.starting?.waitFor(cause);
      },
    });
    const trail = new Trail(backend, clock, async () => keyring);
    const trailKeeper = new TrailKeeper(trail, { backend, keyring }, () => this.configuration, clock, monitor);
    const retired = await closingOnFailure(backend, this.keepKeys({ backend, keyring }));
    if (retired) keyring.lookUpAlsoUnder(retired);
    // The store paces itself by its disk, which runs on real time whatever the pipeline's clock does.
    const store = new Store(backend, systemClock, monitor, trail);
    // If this fails the housekeeper does it later; until then those advices count as in flight, which is as safe.
    const recovered = await recover(store).catch(() => 0);
    if (recovered > 0)
      monitor.log.warn({ recovered }, 'advices that were in flight when the proxy last ended are now unknown');
    this.opened = { backend, keyring, store };
    this.recorder = new Recorder(store, keyring, this.context);
    this.housekeeper = new Housekeeper(this.recorder, clock, monitor, settings.summaryRetention, this.noticeLoss);
    this.onOpen(this.recorder);
    if (this.faultKind !== undefined) monitor.log.info({}, 'the store is open; no longer degraded');
    this.faultKind = undefined;
    this.trailKeeper = trailKeeper;
    await Promise.all([this.status(), trailKeeper.task.runNow()]);
  }

  /** Only QOSPAY's references are remembered for longer than their key must stay in the key file (Q3). */
  private async keepKeys({ backend, keyring }: ProxyStore): Promise<Buffer[] | undefined> {
    const { settings } = this;
    return settings.protocol === 'qospay'
      ? keepKeys(backend, keyring, this.context.clock.wallMs(), settings)
      : undefined;
  }

  /** A command or another replica may mark a loss at any time. Each is logged once. */
  private readonly noticeLoss = ({ lastLoss }: StoreStatus): void => {
    if (!this.opened) return;
    this.forgot = hasForgotten({ lastLoss, nowMs: this.opened.backend.nowMs() }, this.settings.retention);
    if (!lastLoss || !this.forgot || lastLoss.at === this.loggedLossAt) return;
    this.loggedLossAt = lastLoss.at;
    this.context.monitor.log.error({ cause: lastLoss.cause, since: isoTime(lastLoss.on) }, FORGOT);
  };

  /** Gives the pause before the next attempt to open the store, if there is to be one. */
  private readonly degrade = (error: unknown): number | undefined => {
    if (this.starting && error instanceof UnsafeFolderError) {
      this.starting.fail(error);
      return undefined;
    }
    if (this.opening.isStopped) return undefined;
    const cause = error instanceof Error ? error.message : causeOf(error);
    if (cause !== this.lastCause)
      this.context.monitor.log.error({ cause }, 'degraded: advices get 503 and all else passes');
    this.lastCause = cause;
    this.faultKind = error instanceof StoreFault ? error.kind : 'other';
    return REOPEN_MS;
  };
}
