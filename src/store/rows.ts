import { IN_FLIGHT_STATES, type Kind, KINDS, Listed, REACHED_HOST_STATES, type State } from '../ledger/entry.ts';
import type { StoreStatus, SummaryFilter, SummaryRow } from './store.ts';

/** SQL that both databases take as it stands. */

export const SUMMARY_PAGE_ROWS = 1000;

const stateIn = (states: readonly State[]): string => `state IN (${states.map((state) => `'${state}'`).join(', ')})`;

/** The schemas have partial indexes on this very test. */
export const IS_IN_FLIGHT = stateIn(IN_FLIGHT_STATES);
export const MAY_BE_HELD = stateIn([...IN_FLIGHT_STATES, ...REACHED_HOST_STATES]);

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

/** Reads page by page, so that no reader stays open while its output is consumed. */
export async function* pagedSummaries(
  filter: SummaryFilter,
  read: (where: string, values: (string | number)[]) => Promise<SummaryRow[]>,
): AsyncGenerator<SummaryRow> {
  const tests: [string, string | number | undefined][] = [
    ['id =', filter.id],
    // A reference is the rarer of the two, so its index must be the one that is used.
    [filter.txRef === undefined ? 'poi =' : "poi || '' =", filter.poi],
    ['tx_ref =', filter.txRef],
    ['arrived_on >=', filter.sinceMs],
  ];
  let afterId = 0;
  for (;;) {
    const given = [['id >', afterId] as const, ...tests].filter(([, value]) => value !== undefined);
    const clauses = given.map(([test], index) => `${test} $${index + 1}`);
    if (filter.listed) clauses.push(`listed <> 0 AND (listed & ${filter.listed}) <> 0`);
    const rows = await read(
      `WHERE ${clauses.join(' AND ')} ORDER BY id LIMIT ${SUMMARY_PAGE_ROWS}`,
      given.map(([, value]) => value ?? ''),
    );
    yield* rows;
    const last = rows[SUMMARY_PAGE_ROWS - 1];
    if (!last) return;
    afterId = last.id;
  }
}
