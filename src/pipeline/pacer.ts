import type { Clock } from '../runtime/clock.ts';

/** A few milliseconds of work. */
const ADVICES_A_SLICE = 32;
/** However much keeps arriving, a slice starts this often. */
const MAX_PAUSE_MS = 25;

/**
 * Puts the work on advices behind the reading of whatever else has arrived, which may be an authorisation (H14).
 * Node accepts one connection in each iteration of its event loop, so while a crowd dials, each must be short.
 */
export class Pacer {
  private readonly waiting: (() => void)[] = [];
  private hasNewArrival = false;
  private lastSliceAt = 0;

  constructor(private readonly clock: Clock) {}

  noteArrival(): void {
    this.hasNewArrival = true;
  }

  /** Resolves when it is this advice's time. They keep their order. */
  wait(): Promise<void> {
    return new Promise((resolve) => {
      if (this.waiting.push(resolve) > 1) return;
      this.lastSliceAt = this.clock.monotonicMs();
      setImmediate(this.step);
    });
  }

  private readonly step = (): void => {
    const nowMs = this.clock.monotonicMs();
    if (!this.hasNewArrival || nowMs - this.lastSliceAt >= MAX_PAUSE_MS) {
      this.lastSliceAt = nowMs;
      for (const resume of this.waiting.splice(0, ADVICES_A_SLICE)) resume();
    }
    this.hasNewArrival = false;
    if (this.waiting.length > 0) setImmediate(this.step);
  };
}
