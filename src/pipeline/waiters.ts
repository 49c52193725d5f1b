import type { Entry } from '../ledger/entry.ts';
import type { Clock } from '../runtime/clock.ts';

/** An operator or another replica may change a match without this process hearing of it. */
const LOOK_AGAIN_MS = 1000;
const LOOK_AT_OTHER_REPLICA_MS = 50;

/** The senders that wait for a match to change, by its key. */
export class Waiters {
  private readonly byKey = new Map<string, Set<Waiter>>();

  constructor(readonly clock: Clock) {}

  create(key: string, waitMs: number): Waiter {
    return new Waiter(this, key, this.clock.monotonicMs() + waitMs);
  }

  wake(key: string): void {
    this.byKey.get(key)?.forEach((waiter) => waiter.wake());
  }

  add(key: string, waiter: Waiter): void {
    this.byKey.set(key, (this.byKey.get(key) ?? new Set()).add(waiter));
  }

  remove(key: string, waiter: Waiter): void {
    const waiters = this.byKey.get(key);
    if (waiters?.delete(waiter) && waiters.size === 0) this.byKey.delete(key);
  }
}

/** One sender's wait (A6, Q5). */
export class Waiter {
  private hasLeft = false;
  private isListening = false;
  private missedChange = false;
  private resume: (() => void) | undefined;
  private polledAttempt: number | undefined;

  constructor(
    private readonly waiters: Waiters,
    private readonly key: string,
    private readonly endsAt: number,
  ) {}

  get isWaiting(): boolean {
    return !this.hasLeft && this.waiters.clock.monotonicMs() <= this.endsAt;
  }

  /** Resolves when it is worth deciding again. The first call does at once, since a change may have come unheard. */
  async nextChange(isOtherReplicas: boolean): Promise<void> {
    if (!this.isListening) this.waiters.add(this.key, this);
    else if (!this.missedChange && this.isWaiting) {
      const pauseMs = isOtherReplicas ? LOOK_AT_OTHER_REPLICA_MS : LOOK_AGAIN_MS;
      const timer = this.waiters.clock.after(pauseMs, () => this.wake());
      await new Promise<void>((resolve) => (this.resume = resolve));
      timer.cancel();
    }
    this.isListening = true;
    this.missedChange = false;
  }

  /** True once for each attempt, so that one sender hurries the poller only once. */
  startsPolling({ attempt }: Entry): boolean {
    const isNew = this.polledAttempt !== attempt;
    this.polledAttempt = attempt;
    return isNew;
  }

  wake(): void {
    this.missedChange = true;
    this.resume?.();
  }

  leave(): void {
    this.hasLeft = true;
    this.wake();
  }

  close(): void {
    if (this.isListening) this.waiters.remove(this.key, this);
  }
}
