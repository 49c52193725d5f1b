import { COUNTERS } from '../../ledger/entry.ts';
import { listOf } from '../columns.ts';

/** Only an entry that has met a further copy has a row in `tallies`. These put its counts back beside it. */

const COUNTS = listOf(COUNTERS, (column, counter) =>
  counter === 'retransmissions'
    ? `coalesce(${column}, 0) AS ${column}`
    : `CASE WHEN counted IS NOT NULL THEN coalesce(${column}, 0) END AS ${column}`,
);

const joined = (join: string): string =>
  `(SELECT entries.*, coalesce(heard_at, 0) AS heard_at, ${COUNTS} FROM entries ${join} tallies USING (id)) AS entries`;

export const COUNTED_ENTRIES = joined('LEFT JOIN');
export const REPEATED_ENTRIES = joined('JOIN');
