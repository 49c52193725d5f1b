import { type Entry, Listed, type Loss, type MatchTransaction } from '../ledger/entry.ts';
import { abandon, doubtIfBeforeLoss } from '../ledger/transitions.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Clock, RepeatingTask } from '../runtime/clock.ts';
import type { EntryRef, StoreStatus } from '../store/backend.ts';
import { Sales } from '../store/sales.ts';
import type { Store } from '../store/store.ts';
import { listDoubles } from './doubles.ts';
import type { Recorder } from './recorder.ts';

const IDLE_PAUSE_MS = 1000;
/** Between steps while rows are overdue, so that claims are not kept waiting. */
const BUSY_PAUSE_MS = 5;
const RECOUNT_MS = 10_000;
const REVIEWED_AT_ONCE = 500;
/** A proxy that dies may not have checked its last advices for doubles, so each start checks this many again. */
const CHECKED_AT_START = 50_000;
/** So that a long backlog does not hold up the rest of the work. */
const MAX_CHECK_STEPS = 100;

/** Sweeps the store in small steps, and looks for doubled sales and for entries that a dead proxy or a loss has left in doubt. */
export class Housekeeper {
  /** How long the oldest expired row has been waiting. Answers never depend on it. */
  lagMs = 0;
  private readonly steps: RepeatingTask;
  private countedAt = -Infinity;
  private reviewedLossAt: number | undefined;
  private hasCaughtUp = false;

  /** `onStatus` is told the store's status every few seconds. */
  constructor(
    private readonly recorder: Recorder,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
    private readonly summaryLifetimeMs: number,
    private readonly onStatus?: (status: StoreStatus) => void,
  ) {
    this.steps = new RepeatingTask(clock, () => this.run()).runIn(0);
  }

  async stop(): Promise<void> {
    await this.steps.stop();
    await this.checkSomeSales().catch(() => undefined);
  }

  private async run(): Promise<number> {
    const { store } = this.recorder;
    try {
      const recovered = await recover(store);
      if (recovered > 0) this.monitor.log.warn({ recovered }, 'tries of a proxy that is gone are now on the worklist');
      if (this.clock.monotonicMs() - this.countedAt >= RECOUNT_MS) {
        this.countedAt = this.clock.monotonicMs();
        const status = await store.status();
        const { listed, lastLoss } = status;
        this.onStatus?.(status);
        this.recorder.undelivered = listed.undelivered;
        if (lastLoss?.at !== this.reviewedLossAt) await reviewAfterLoss(store, lastLoss);
        this.reviewedLossAt = lastLoss?.at;
      }
      ({ lagMs: this.lagMs } = await store.sweep(this.summaryLifetimeMs));
      await this.checkSales();
      return this.lagMs > 0 ? BUSY_PAUSE_MS : IDLE_PAUSE_MS;
    } catch (error) {
      this.monitor.log.debug({ cause: causeOf(error) }, 'the sweep failed');
      return IDLE_PAUSE_MS;
    }
  }

  private async checkSales(): Promise<void> {
    const { store, unchecked } = this.recorder;
    if (!this.hasCaughtUp) for (const id of await new Sales(store.search).latest(CHECKED_AT_START)) unchecked.push(id);
    this.hasCaughtUp = true;
    const steps = Math.min(Math.ceil(unchecked.length / REVIEWED_AT_ONCE), MAX_CHECK_STEPS);
    for (let step = 0; step < steps && !this.steps.isStopped; step++) await this.checkSomeSales();
  }

  private async checkSomeSales(): Promise<void> {
    const { store, unchecked } = this.recorder;
    let ids = unchecked.splice(-REVIEWED_AT_ONCE);
    if (ids.length === 0) return;
    try {
      ids = await listDoubles(store, ids, ({ id, poi, txRef, type, amount, currency }, cause) =>
        this.monitor.log.warn({ id, poi, txRef, type, amount, currency, cause }, 'listed as doubled'),
      );
    } finally {
      unchecked.push(...ids);
    }
  }
}

/** Lists every attempt whose proxy died while it was in flight: as unknown, or as undelivered if it was still waiting. */
export async function recover(store: Store): Promise<number> {
  const abandoned = await store.backend.abandoned();
  await changeEach(store, abandoned, abandon);
  return abandoned.length;
}

/** Makes unknown all that was undelivered before the loss (S5). */
export async function reviewAfterLoss(store: Store, loss: Loss | undefined): Promise<void> {
  if (!loss) return;
  const some: EntryRef[] = [];
  for await (const { id, key } of store.backend.summaries({ listed: Listed.undelivered, sentBefore: loss.at })) {
    if (key !== null && some.push({ id, key }) === REVIEWED_AT_ONCE)
      await changeEach(store, some.splice(0), doubtIfBeforeLoss);
  }
  await changeEach(store, some, doubtIfBeforeLoss);
}

export async function changeEach(
  store: Store,
  entries: EntryRef[],
  change: (match: MatchTransaction, entry: Entry) => void,
): Promise<void> {
  const update = ({ id, key }: EntryRef): Promise<void> =>
    store.update([key], (match) => {
      const entry = match.find(id);
      if (entry) change(match.of(entry), entry);
    });
  await Promise.all(entries.map(update));
}
