import { DAY_MS } from '../runtime/clock.ts';

/** What both stores do once they know that they have forgotten something (S5). */

/** The stored form of each cause. Stores of every release have these very words, so they must never change. */
export const LOSS_CAUSES = {
  restored: 'it was restored from a backup',
  behind: 'it is behind its last commit, so its write-ahead log was lost or an older copy was put in its place',
  wentBack: 'the database went back behind a commit that a replica had seen, as after a failover or a restore',
  declared: 'an operator said so with init --after-loss',
} as const;

export function lossCodeOf(stored: string): keyof typeof LOSS_CAUSES | undefined {
  return (Object.keys(LOSS_CAUSES) as (keyof typeof LOSS_CAUSES)[]).find((code) => LOSS_CAUSES[code] === stored);
}

export const FORGOT =
  'the store has forgotten advices, so for `retention` a retransmission with no match is listed as unknown, not forwarded';

export const LAST_LOSS = `SELECT lost_at AS "at", coalesce(ended_at, lost_at) AS "endedAt", lost_on AS "on", cause
  FROM losses ORDER BY id DESC LIMIT 1`;

/** SQL for a proxy that starts. Until the store has recorded an advice after a loss, sales may be going elsewhere. */
export function extendLoss(nowMs: string, wallMs: string): string {
  return `UPDATE losses SET ended_at = ${nowMs}, lost_on = CASE WHEN lost_on < ${wallMs} THEN ${wallMs} ELSE lost_on END
    WHERE lost_at >= coalesce((SELECT sent_at FROM entries ORDER BY id DESC LIMIT 1), 0)`;
}

/**
 * SQL for an id above all that the store can have given out and forgotten: 50 for each millisecond since 2025, which
 * is more than any store uses. It has under 15 digits, so that a spreadsheet keeps it whole, whatever the date.
 */
export function idAfterLoss(wallMs: string): string {
  const id = `(${wallMs} - ${Date.UTC(2025, 0)}) * 50`;
  return `CASE WHEN ${id} < ${9e13} THEN ${id} ELSE ${9e13} END`;
}

/**
 * Takes a name and the date. A reference contains its date, so only the day of a loss can repeat one. That day goes on
 * from ten for each second that had passed, which is more than commands can take and still has six digits.
 */
export const NEXT_IN_SEQUENCE = `INSERT INTO sequences
  SELECT $1, 1 + coalesce(max(lost_on % ${DAY_MS} / 100), 0) FROM losses
  WHERE lost_on / ${DAY_MS} = CAST($2 AS bigint) / ${DAY_MS}
  ON CONFLICT (name) DO UPDATE SET last = CASE WHEN sequences.last < excluded.last THEN excluded.last ELSE sequences.last + 1 END
  RETURNING last`;
