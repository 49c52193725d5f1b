import { type Entry, isHeld, isInFlight, mayBeBooked, resolutionsOf } from './entry.ts';
import type { MatchTransaction } from './match-transaction.ts';

/** A terminal drops an advice that is rejected, so tries that the proxy has wasted must not count against it (A8). */

/** Far above any real counter, and within what both stores take. */
const MAX_COUNTER = 1e9;

type MatchView = { entries: readonly Entry[]; nowMs: number };

/**
 * Whether the advice came in time and the host still lacks it, so that no counter is too high.
 * `wasTurnedAway` speaks for a try that a failing store has no entry of.
 */
export function isExemptFromLimit({ entries, nowMs }: MatchView, wasTurnedAway: boolean): boolean {
  if (entries.some(mayBeBooked)) return false;
  // The store may have committed a claim and reported a failure. Until that is taken back, it looks as if it was sent.
  if (entries.some(({ state }) => state === 'sent')) return wasTurnedAway;
  if (entries.some(isInFlight)) return true;
  if (entries.some((entry) => isHeld(entry, nowMs))) return false;
  const isOwed = (entry: Entry): boolean =>
    entry.state !== 'over_limit' || resolutionsOf(entry).some(({ action }) => action === 'not_processed');
  return entries.length === 0 ? wasTurnedAway : entries.some(isOwed);
}

/** The counter from which the limit counts. */
export function limitFrom(entries: readonly Entry[]): number {
  return entries.reduce((highest, entry) => Math.max(highest, entry.limitFrom ?? 0), 0);
}

export function countLimitFrom(match: MatchTransaction, counter: number): void {
  const entry = match.entries.findLast(isInFlight) ?? match.entries.at(-1);
  const from = Math.min(counter, MAX_COUNTER);
  if (entry && from > limitFrom(match.entries)) match.change(entry, { limitFrom: from });
}
