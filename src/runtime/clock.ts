import { memoised } from './memo.ts';

export interface Timer {
  cancel(): void;
}

export interface Clock {
  /** The date, for people and for `CreDtTm`. It can jump, so nothing expires by it. */
  wallMs(): number;
  monotonicMs(): number;
  after(delayMs: number, run: () => void): Timer;
}

export const DAY_MS = 86_400_000;

/** Node runs a timer with a longer delay at once. */
const LONGEST_DELAY_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  wallMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  after(delayMs, run) {
    const timeout = setTimeout(run, Math.min(delayMs, LONGEST_DELAY_MS));
    return { cancel: () => clearTimeout(timeout) };
  },
};

export const isoTime = memoised((wallMs: number): string => new Date(wallMs).toISOString());

export function pause(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** What `work` gives, or undefined if it takes longer than `limitMs`. */
export function within<T>(clock: Clock, limitMs: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = clock.after(limitMs, () => resolve(undefined));
    work.then(resolve, reject).finally(() => timer.cancel());
  });
}

const MAX_WAIT_MS = 3;
/** What is read in one turn of the event loop is often worked on only in the next. */
const QUIET_TURNS = 2;

/**
 * Runs `task` once `count` has stopped growing, or after a few milliseconds if it goes on. Work that is done together
 * shares its sync or its round trip, and stays in the processor's caches. With little traffic, nothing waits.
 */
export function atLull(clock: Clock, count: () => number, task: () => void): void {
  const endsAt = clock.monotonicMs() + MAX_WAIT_MS;
  let [last, quietTurns] = [count(), 0];
  const look = (): void => {
    const now = count();
    [last, quietTurns] = [now, now > last ? 0 : quietTurns + 1];
    if (quietTurns >= QUIET_TURNS || clock.monotonicMs() >= endsAt) task();
    else setImmediate(look);
  };
  setImmediate(look);
}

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
