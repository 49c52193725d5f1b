import type { Clock, Timer } from '../runtime/clock.ts';

export interface Place {
  /** Until when it holds up those behind it, while it has no action. */
  holdsUntil: number;
  action: (() => void) | undefined;
}

/** Runs actions in the order in which their places were reserved. A place that stays empty too long is overtaken. */
export class OrderedQueue {
  private readonly places = new Set<Place>();
  private filled = 0;
  private timer: Timer | undefined;
  private isAdvancing = false;

  constructor(private readonly clock: Clock) {}

  reserve(holdMs = Infinity): Place {
    const place = { holdsUntil: this.clock.monotonicMs() + holdMs, action: undefined };
    this.places.add(place);
    return place;
  }

  /** Runs `action` after those ahead of it, or after `maxWaitMs`. In a place that was overtaken, it runs at once. */
  fill(place: Place, action: () => void, maxWaitMs = Infinity): void {
    if (!this.places.has(place) || place.action) return action();
    place.action = action;
    this.filled += 1;
    if (maxWaitMs < Infinity) {
      const deadline = this.clock.monotonicMs() + maxWaitMs;
      for (const earlier of this.places) {
        if (earlier === place) break;
        earlier.holdsUntil = Math.min(earlier.holdsUntil, deadline);
      }
    }
    this.advance();
  }

  /** Gives up a place that is still empty. */
  leave(place: Place): void {
    if (!place.action && this.places.delete(place)) this.advance();
  }

  private advance(): void {
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    this.timer?.cancel();
    for (const place of this.places) {
      if (this.filled === 0) break;
      const leftMs = place.action ? 0 : place.holdsUntil - this.clock.monotonicMs();
      if (leftMs > 0) {
        if (leftMs < Infinity) this.timer = this.clock.after(leftMs, () => this.advance());
        break;
      }
      this.places.delete(place);
      if (place.action) this.filled -= 1;
      place.action?.();
    }
    this.isAdvancing = false;
  }
}
