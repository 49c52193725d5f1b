import type { Clock, Timer } from './clock.ts';

/** Gives the pause before the next run, or undefined to rest until `runIn` is called. It must not reject. */
type Work = () => Promise<number | undefined> | number | undefined;

/** Work that repeats. Its runs never overlap, and none starts after `stop`. */
export class RepeatingTask {
  isStopped = false;
  private timer: Timer | undefined;
  private dueAt = Infinity;
  private running: Promise<void> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly work: Work,
  ) {}

  /** Asks for a run after this long, unless one is due sooner. A run that is under way does not count. */
  runIn(delayMs: number): this {
    const dueAt = this.clock.monotonicMs() + delayMs;
    if (this.isStopped || dueAt >= this.dueAt) return this;
    this.dueAt = dueAt;
    this.timer?.cancel();
    this.timer = this.clock.after(delayMs, () => void this.runNow());
    return this;
  }

  /** Runs it at once, or behind a run that is under way. */
  async runNow(): Promise<void> {
    while (this.running) await this.running;
    if (this.isStopped) return;
    this.timer?.cancel();
    this.dueAt = Infinity;
    await (this.running = this.run().finally(() => (this.running = undefined)));
  }

  /** Resolves once a run that is under way has ended. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.timer?.cancel();
    await this.running;
  }

  private async run(): Promise<void> {
    const pauseMs = await this.work();
    if (pauseMs !== undefined) this.runIn(pauseMs);
  }
}
