import type { Clock } from './clock.ts';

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
