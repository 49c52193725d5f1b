import type { Clock, Timer } from '../runtime/clock.ts';

const RETRY_MS = 250;

/** Writes that the store failed to take, tried again until it does (H3). */
export class WriteRetryQueue {
  private readonly writes = new Set<() => Promise<unknown>>();
  private timer: Timer | undefined;
  private closed = false;

  constructor(private readonly clock: Clock) {}

  get size(): number {
    return this.writes.size;
  }

  add(write: () => Promise<unknown>): void {
    this.writes.add(write);
    this.schedule();
  }

  /** Tries once more, and gives the number of writes that are left undone. */
  async close(): Promise<number> {
    this.closed = true;
    this.timer?.cancel();
    await this.retry();
    return this.size;
  }

  private schedule(): void {
    if (this.timer || this.closed || this.size === 0) return;
    this.timer = this.clock.after(RETRY_MS, () => {
      void this.retry().then(() => {
        this.timer = undefined;
        this.schedule();
      });
    });
  }

  private async retry(): Promise<void> {
    const attempt = (write: () => Promise<unknown>): Promise<boolean> =>
      write().then(
        () => this.writes.delete(write),
        () => false,
      );
    // One write tests the store, so that a long outage costs little. If it fails, it goes to the back.
    const [first, ...others] = this.writes;
    if (!first) return;
    if (await attempt(first)) await Promise.all(others.map(attempt));
    else if (this.writes.delete(first)) this.writes.add(first);
  }
}
