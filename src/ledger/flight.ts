import type { Clock, Timer } from './clock.ts';
import type { Outcome } from './outcome.ts';

/** One try that this proxy owns, from its claim until its outcome is stored. */
export class Flight {
  /** Known before it is stored, which matters while the store is failing (H3). */
  outcome: Outcome | undefined;
  private heardAt: number;
  private timer: Timer | undefined;
  private waiting: (() => void)[] | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly holdMs: number,
  ) {
    this.heardAt = clock.monotonicMs();
  }

  /** Calls `onEnd` once nothing has been heard from the POI for a whole hold (H4). */
  hold(silenceElsewhereMs: () => Promise<number>, onEnd: () => void): void {
    const leftMs = (): number => this.heardAt + this.holdMs - this.clock.monotonicMs();
    this.timer = this.clock.after(leftMs(), () => {
      if (leftMs() > 0) return this.hold(silenceElsewhereMs, onEnd);
      // Another replica may have answered a retransmission.
      void silenceElsewhereMs().then((silenceMs) => {
        this.heardAt = Math.max(this.heardAt, this.clock.monotonicMs() - silenceMs);
        if (this.outcome) return;
        if (leftMs() <= 0) onEnd();
        else this.hold(silenceElsewhereMs, onEnd);
      });
    });
  }

  extend(): void {
    this.heardAt = this.clock.monotonicMs();
  }

  end(outcome: Outcome): void {
    this.timer?.cancel();
    this.outcome = outcome;
  }

  /** Resolves after the next attempt to store the outcome, whether or not it succeeds. */
  landing(): Promise<void> {
    return new Promise((resolve) => (this.waiting ??= []).push(resolve));
  }

  land(): void {
    for (const resolve of this.waiting ?? []) resolve();
    this.waiting = undefined;
  }
}
