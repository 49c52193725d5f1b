import type { Monitor } from '../monitoring/monitor.ts';
import { type Clock, pause, systemClock, within } from '../runtime/clock.ts';
import type { RunningRoute } from './route.ts';

/** For the exchanges that began while the proxy drained. */
export const LAST_EXCHANGES_MS = 10_000;
const LOOK_EVERY_MS = 10;

/** Serves on while the exchanges in flight end, and only then stops listening (H13). */
export async function drainRoutes(
  routes: RunningRoute[],
  drainMs: number,
  clock: Clock,
  { log }: Monitor,
): Promise<void> {
  for (const route of routes) route.startDraining();
  const current = await within(clock, drainMs, Promise.all(routes.map((route) => route.currentExchanges())));
  for (const route of routes) route.stopListening();
  const later = await within(clock, LAST_EXCHANGES_MS, Promise.all(routes.map(lastExchanges)));
  if (!current || !later) log.warn({}, 'stopping with messages still in flight');
  for (const route of routes) route.close();
}

/** A connection that has been accepted cannot go to the next process, so its message is waited for too. */
async function lastExchanges(route: RunningRoute): Promise<void> {
  await route.allExchanges();
  while (route.expectsMessage()) {
    await pause(systemClock, LOOK_EVERY_MS);
    await route.allExchanges();
  }
}
