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
