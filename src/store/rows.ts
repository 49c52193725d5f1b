import { IN_FLIGHT_STATES, type Kind, KINDS, Listed, REACHED_HOST_STATES, type State } from '../ledger/entry.ts';
import type { StoreStatus } from './store.ts';

/** SQL that both databases take as it stands. */

const stateIn = (states: readonly State[]): string => `state IN (${states.map((state) => `'${state}'`).join(', ')})`;

/** The schemas have partial indexes on this very test. */
export const IS_IN_FLIGHT = stateIn(IN_FLIGHT_STATES);
export const MAY_BE_HELD = stateIn([...IN_FLIGHT_STATES, ...REACHED_HOST_STATES]);

/** SQLite has a partial index on this very test. */
export const IS_REPEATED = 'retransmissions > 0 OR stopped > 0 OR would_stop > 0 OR extra_forwards > 0';

export const SAVE_RETIRED_KEYS = `INSERT INTO retired_keys VALUES (1, $1, $2) ON CONFLICT (id)
  DO UPDATE SET revision = excluded.revision, sealed = excluded.sealed WHERE retired_keys.revision = excluded.revision - 1
  RETURNING id`;

export const LISTED_COUNTS =
  'SELECT listed, count(*) AS count, min(arrived_on) AS oldest FROM entries WHERE listed <> 0 GROUP BY listed';

export interface ListedCount {
  listed: number;
  count: number;
  oldest: number;
}

export function worklistOf(rows: ListedCount[]): Pick<StoreStatus, 'listed' | 'oldestListedAt'> {
  const listed: Record<Kind, number> = { unknown: 0, undelivered: 0, doubled: 0 };
  for (const row of rows) for (const kind of KINDS) if (row.listed & Listed[kind]) listed[kind] += row.count;
  return { listed, oldestListedAt: rows.length > 0 ? Math.min(...rows.map((row) => row.oldest)) : undefined };
}
