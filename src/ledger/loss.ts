import { type Entry, reachedHost, resolutionsOf } from './entry.ts';
import type { IncomingRecord } from './incoming-record.ts';
import type { MatchTransaction } from './match-transaction.ts';
import { parseTime } from './terminal-time.ts';

/** A terminal's clock may be an hour out. Its zone may be 14 hours out, since many write local time with a Z. */
export const TERMINAL_CLOCK_ERROR_MS = 15 * 3_600_000;

/** The action of the note on an entry that is unknown because of a loss. */
export const HELD_AFTER_LOSS = 'held_after_loss';

/** Whether the store has forgotten something that it would still hold (S5). */
export function hasForgotten(
  { lastLoss, nowMs }: Pick<MatchTransaction, 'lastLoss' | 'nowMs'>,
  retentionMs: number,
): boolean {
  return lastLoss !== undefined && nowMs < lastLoss.endedAt + retentionMs;
}

/** Whether this is a retransmission whose original the host may have, though the store has forgotten it (S5). */
export function mayBeForgotten(
  match: MatchTransaction,
  { retransmissionTime, summary }: IncomingRecord,
  retentionMs: number,
): boolean {
  const loss = match.lastLoss;
  if (!loss || retransmissionTime === null || !hasForgotten(match, retentionMs)) return false;
  if (match.held().length > 0) return false;
  if (match.entries.some((entry) => !reachedHost(entry) && !isFromBeforeLoss(match, entry))) return false;
  return (parseTime(summary.txTime)?.ms ?? -Infinity) <= loss.on + TERMINAL_CLOCK_ERROR_MS;
}

/** Whether its last try and its last resolution came before the loss, so that a later try may have been forgotten. */
export function isFromBeforeLoss({ lastLoss }: MatchTransaction, entry: Entry): boolean {
  const knownAt = resolutionsOf(entry).findLast(({ action }) => action !== 'close')?.resolvedAt ?? entry.sentAt;
  return lastLoss !== undefined && knownAt < lastLoss.at;
}
