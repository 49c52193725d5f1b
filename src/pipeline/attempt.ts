import type { Claim } from '../ledger/incoming-record.ts';
import type { Clock, Timer } from '../runtime/clock.ts';
import type { Outcome } from '../protocols/outcome.ts';
import type { Delivery } from '../transport/wire.ts';

/** One try that this proxy owns, from its claim until its outcome is stored. */
export class Attempt {
  /** Known before it is stored, which matters while the store is failing (H3). */
  outcome: Outcome | undefined;
  private heardAt: number;
  private timer: Timer | undefined;
  private stopWaiting: ((delivery: undefined) => void) | undefined;
  private waiting: (() => void)[] | undefined;

  constructor(
    readonly claim: Claim,
    private readonly clock: Clock,
    private readonly holdMs: number,
  ) {
    this.heardAt = clock.monotonicMs();
  }

  /** Gives the delivery, or undefined once no replica has heard from the POI for a whole hold (H4). */
  wait(delivery: Promise<Delivery>, silenceElsewhereMs: () => Promise<number>): Promise<Delivery | undefined> {
    return new Promise((resolve) => {
      this.stopWaiting = resolve;
      void delivery.then(resolve);
      this.hold(silenceElsewhereMs);
    });
  }

  extend(): void {
    this.heardAt = this.clock.monotonicMs();
  }

  /** Ends the hold now, and resolves as `landing` does. */
  cutShort(): Promise<void> {
    this.stopWaiting?.(undefined);
    return this.landing();
  }

  end(outcome: Outcome): void {
    this.timer?.cancel();
    this.outcome = outcome;
  }

  /** Resolves after the first attempt to store the outcome, whether or not it succeeds. */
  landing(): Promise<void> {
    return new Promise((resolve) => (this.waiting ??= []).push(resolve));
  }

  land(): void {
    for (const resolve of this.waiting ?? []) resolve();
  }

  private get leftMs(): number {
    return this.heardAt + this.holdMs - this.clock.monotonicMs();
  }

  private hold(silenceElsewhereMs: () => Promise<number>): void {
    this.timer = this.clock.after(this.leftMs, () => {
      if (this.leftMs > 0) return this.hold(silenceElsewhereMs);
      void silenceElsewhereMs().then((silenceMs) => {
        this.heardAt = Math.max(this.heardAt, this.clock.monotonicMs() - silenceMs);
        if (this.leftMs <= 0) this.stopWaiting?.(undefined);
        else if (!this.outcome) this.hold(silenceElsewhereMs);
      });
    });
  }
}
