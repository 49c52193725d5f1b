import { type Entry, reachedHost, resolutionsOf } from './entry.ts';
import type { IncomingRecord } from './incoming-record.ts';
import type { MatchTransaction } from './match-transaction.ts';
import { parseTime } from './terminal-time.ts';

const HOUR_MS = 3_600_000;

/** Whether this is a retransmission whose original the host may have, though the store has forgotten it (S5). */
export function mayBeForgotten(
  match: MatchTransaction,
  { retransmissionTime, summary }: IncomingRecord,
  retentionMs: number,
): boolean {
  const loss = match.lastLoss;
  if (!loss || retransmissionTime === null || match.nowMs >= loss.at + retentionMs) return false;
  if (match.held().length > 0) return false;
  if (match.entries.some((entry) => !reachedHost(entry) && knownUndeliveredAt(entry) >= loss.at)) return false;
  // The terminal's clock may be an hour out, and a time with no zone 14 hours more.
  const sale = parseTime(summary.txTime);
  return !sale || sale.ms <= loss.on + (sale.hasZone ? 1 : 15) * HOUR_MS;
}

function knownUndeliveredAt(entry: Entry): number {
  return resolutionsOf(entry).findLast(({ action }) => action === 'not_processed')?.resolvedAt ?? entry.sentAt;
}
