import { abandon } from '../ledger/transitions.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import type { Clock, Timer } from '../runtime/clock.ts';
import type { Store } from '../store/store.ts';
import type { Recorder } from './recorder.ts';

const IDLE_PAUSE_MS = 1000;
/** Between steps while rows are overdue, so that claims are not kept waiting. */
const BUSY_PAUSE_MS = 5;
const RECOUNT_MS = 10_000;

/** Sweeps the store in small steps, and looks for attempts that a dead proxy left in flight. */
export class Housekeeper {
  /** How long the oldest expired row has been waiting. Answers never depend on it. */
  lagMs = 0;
  private timer: Timer | undefined;
  private step: Promise<void> | undefined;
  private countedAt = -Infinity;
  private stopped = false;

  constructor(
    private readonly recorder: Recorder,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
    private readonly summaryLifetimeMs: number,
  ) {
    this.schedule(0);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancel();
    await this.step;
  }

  private schedule(delayMs: number): void {
    if (!this.stopped)
      this.timer = this.clock.after(delayMs, () => {
        this.step = this.run();
      });
  }

  private async run(): Promise<void> {
    const { store } = this.recorder;
    try {
      const recovered = await recover(store);
      if (recovered > 0) this.monitor.log.warn({ recovered }, 'tries of a proxy that is gone are now on the worklist');
      if (this.clock.monotonicMs() - this.countedAt >= RECOUNT_MS) {
        this.countedAt = this.clock.monotonicMs();
        this.recorder.undelivered = (await store.status()).listed.undelivered;
      }
      ({ lagMs: this.lagMs } = await store.sweep(this.summaryLifetimeMs));
      this.schedule(this.lagMs > 0 ? BUSY_PAUSE_MS : IDLE_PAUSE_MS);
    } catch (error) {
      this.monitor.log.debug({ cause: causeOf(error) }, 'the sweep failed');
      this.schedule(IDLE_PAUSE_MS);
    }
  }
}

/** Lists every attempt whose proxy died while it was in flight: as unknown, or as undelivered if it was still waiting. */
export async function recover(store: Store): Promise<number> {
  const abandoned = await store.abandoned();
  await Promise.all(
    abandoned.map(({ id, key }) =>
      store.update([key], (match) => {
        const entry = match.find(id);
        if (entry) abandon(match, entry);
      }),
    ),
  );
  return abandoned.length;
}
