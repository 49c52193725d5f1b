import type { Clock, Timer } from '../../runtime/clock.ts';

export interface QueueSlot {
  /** Until when it holds up those behind it, while it has no action. */
  holdsUntil: number;
  action: (() => void) | undefined;
}

/** Runs actions in the order in which their slots were reserved. A slot that stays empty too long is overtaken. */
export class OrderedQueue {
  private readonly slots = new Set<QueueSlot>();
  private filled = 0;
  private timer: Timer | undefined;
  private isAdvancing = false;

  constructor(private readonly clock: Clock) {}

  reserve(holdMs = Infinity): QueueSlot {
    const slot = { holdsUntil: this.clock.monotonicMs() + holdMs, action: undefined };
    this.slots.add(slot);
    return slot;
  }

  /** Runs `action` after those ahead of it, or after `maxWaitMs`. In a slot that was overtaken, it runs at once. */
  fill(slot: QueueSlot, action: () => void, maxWaitMs = Infinity): void {
    if (!this.slots.has(slot) || slot.action) return action();
    slot.action = action;
    this.filled += 1;
    if (maxWaitMs < Infinity) {
      const deadline = this.clock.monotonicMs() + maxWaitMs;
      for (const earlier of this.slots) {
        if (earlier === slot) break;
        earlier.holdsUntil = Math.min(earlier.holdsUntil, deadline);
      }
    }
    this.advance();
  }

  /** Gives up a slot that is still empty. */
  leave(slot: QueueSlot): void {
    if (!slot.action && this.slots.delete(slot)) this.advance();
  }

  private advance(): void {
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    this.timer?.cancel();
    for (const slot of this.slots) {
      if (this.filled === 0) break;
      const leftMs = slot.action ? 0 : slot.holdsUntil - this.clock.monotonicMs();
      if (leftMs > 0) {
        if (leftMs < Infinity) this.timer = this.clock.after(leftMs, () => this.advance());
        break;
      }
      this.slots.delete(slot);
      if (slot.action) this.filled -= 1;
      slot.action?.();
    }
    this.isAdvancing = false;
  }
}
