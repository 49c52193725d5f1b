import { IN_FLIGHT_STATES, type Kind, KINDS, Listed, REACHED_HOST_STATES, type State } from '../ledger/entry.ts';
import type { ListedGroup, StoreStatus } from './store.ts';

/** SQL that both databases share. */

const stateIn = (states: readonly State[]): string => `state IN (${states.map((state) => `'${state}'`).join(', ')})`;

/** The schemas have partial indexes on this very test. */
export const IS_IN_FLIGHT = stateIn(IN_FLIGHT_STATES);
export const MAY_BE_HELD = stateIn([...IN_FLIGHT_STATES, ...REACHED_HOST_STATES]);

/** SQLite has a partial index on this very test. */
export const IS_REPEATED = 'retransmissions > 0 OR stopped > 0 OR would_stop > 0 OR extra_forwards > 0';

/** An entry's amount, or null if it is no decimal. Sums that people see are made by `Totals`. */
export const AMOUNT_AS_NUMBER = {
  sqlite:
    "CAST(CASE WHEN ltrim(amount, '+-') NOT GLOB '*[^0-9.]*' AND amount NOT GLOB '*.*.*' THEN amount END AS REAL)",
  postgres: "CASE WHEN amount ~ '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)$' THEN CAST(amount AS numeric) END",
};

export const SAVE_RETIRED_KEYS = `INSERT INTO retired_keys VALUES (1, $1, $2) ON CONFLICT (id)
  DO UPDATE SET revision = excluded.revision, sealed = excluded.sealed WHERE retired_keys.revision = excluded.revision - 1
  RETURNING id`;

export const JOBS = 'SELECT name, succeeded_on AS "succeededOn" FROM jobs';
export const RECORD_SUCCESS =
  'INSERT INTO jobs VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET succeeded_on = excluded.succeeded_on';

/** Part of format 3 in both schemas. The look-ups in `sales.ts` are written for these. */
export const SALE_INDEXES = `
  CREATE INDEX entries_by_reference ON entries (upper(ltrim(tx_ref, '0')), upper(ltrim(poi, '0')), coalesce(sold_on, 0));
  CREATE INDEX entries_by_original ON entries (upper(ltrim(original_ref, '0')), upper(ltrim(poi, '0')), original_time)
    WHERE original_ref IS NOT NULL;
  CREATE INDEX entries_by_host_tx_id ON entries (host_tx_id, upper(ltrim(poi, '0'))) WHERE host_tx_id IS NOT NULL;
  CREATE INDEX entries_by_original_host_tx_id ON entries (original_host_tx_id, upper(ltrim(poi, '0')))
    WHERE original_host_tx_id IS NOT NULL;
  CREATE INDEX entries_tried_again ON entries (arrived_on) WHERE is_repeat = 1;
  CREATE INDEX entries_retried ON entries (retried_on) WHERE retried_on IS NOT NULL;`;

/** The sums are for the metrics, which are not exact anyway. */
export function listedCounts(amountAsNumber: string): string {
  return `SELECT listed, type, function, currency, count(*) AS count, min(arrived_on) AS oldest,
    coalesce(sum(abs(${amountAsNumber})), 0) AS amount FROM entries WHERE listed <> 0 GROUP BY 1, 2, 3, 4`;
}

export function worklistOf(groups: ListedGroup[]): Pick<StoreStatus, 'listed' | 'listedGroups' | 'oldestListedAt'> {
  const listed: Record<Kind, number> = { unknown: 0, undelivered: 0, doubled: 0 };
  let oldestListedAt: number | undefined;
  for (const group of groups) {
    for (const kind of KINDS) if (group.listed & Listed[kind]) listed[kind] += group.count;
    oldestListedAt = Math.min(group.oldest, oldestListedAt ?? Infinity);
  }
  return { listed, listedGroups: groups, oldestListedAt };
}
