import { isoTime } from '../runtime/clock.ts';
import { KINDS, type Kind, Listed, type State, type Summary, resolutionsOf } from '../ledger/entry.ts';
import type { EntryRow, Search } from '../store/search.ts';
import { type Rows, csv, table } from './formats.ts';

/** An advice as operators and their programs see it. The field names are a promise to users. */
export interface Line extends Summary {
  id: number;
  kind: Kind | null;
  outcome: Exclude<State, 'sent' | 'waiting' | 'answered_late'> | 'in_flight';
  rspn: string | null;
  madeByProxy: boolean;
  retransmissions: number;
  /** These three count the copies of the whole advice, over all its entries. Null where format 1 did not count (U4). */
  forwarded: number | null;
  stopped: number | null;
  wouldStop: number | null;
  arrivedAt: string;
  changedAt: string;
  audit: Note[];
}

interface Note {
  at: string;
  by: string;
  action: string;
  reason: string;
}

/** A new column goes at the end, since a program may read them by position. */
const CSV_COLUMNS = [
  ...(['id', 'kind', 'poi', 'initiator', 'function', 'xchgId', 'txRef', 'txTime', 'amount', 'currency'] as const),
  ...(['outcome', 'rspn', 'madeByProxy', 'retransmissions', 'arrivedAt', 'changedAt', 'audit'] as const),
  ...(['merchant', 'forwarded', 'stopped', 'wouldStop'] as const),
];
const TABLE_COLUMNS = [
  ...(['id', 'kind', 'arrivedAt', 'txTime', 'poi', 'function', 'xchgId', 'txRef', 'amount', 'currency'] as const),
  ...(['outcome', 'rspn', 'madeByProxy', 'forwarded', 'stopped'] as const),
];

/** A refusal proves that the host did not process a copy. An operator's word that it did not is no proof. */
const FORWARDED_STATES: readonly State[] = ['sent', 'unknown', 'answered', 'answered_late', 'released'];

export function kindsOf({ listed }: Pick<EntryRow, 'listed'>): Kind[] {
  return KINDS.filter((kind) => listed & Listed[kind]);
}

/** For each of the rows, the other entries of its advice. */
export async function relatedTo(search: Search, rows: { id: number }[]): Promise<(id: number) => EntryRow[]> {
  const pairs = await search.related(rows.map(({ id }) => id));
  const others = await search.byIds([...new Set(pairs.map(({ otherId }) => otherId))]);
  const othersById = new Map(others.map((row) => [row.id, row]));
  const related = new Map<number, EntryRow[]>();
  for (const { id, otherId } of pairs) {
    const other = othersById.get(otherId);
    if (other && !related.get(id)?.push(other)) related.set(id, [other]);
  }
  return (id) => related.get(id) ?? [];
}

/** One line for each row, in their order. */
export async function linesOf(search: Search, rows: EntryRow[]): Promise<Line[]> {
  const othersOf = await relatedTo(search, rows);
  const notesOf = await search.notes(rows);
  return rows.map((row) => {
    const { id, poi, initiator, xchgId, txRef, txTime, amount, currency, merchant, state } = row;
    const advice = [row, ...othersOf(id)];
    const total = (countOf: (entry: EntryRow) => number | null): number | null =>
      advice.some(({ stopped }) => stopped === null) ? null : advice.reduce((sum, it) => sum + (countOf(it) ?? 0), 0);
    return {
      id,
      kind: kindsOf(row)[0] ?? null,
      poi,
      initiator,
      function: row.function,
      xchgId,
      txRef,
      txTime,
      amount,
      currency,
      merchant,
      outcome: state === 'sent' || state === 'waiting' ? 'in_flight' : state === 'answered_late' ? 'answered' : state,
      rspn: row.code,
      madeByProxy: row.made,
      retransmissions: row.retransmissions,
      forwarded: total((entry) => Number(wasForwarded(entry)) + (entry.extraForwards ?? 0)),
      stopped: total(({ stopped }) => stopped),
      wouldStop: total(({ wouldStop }) => wouldStop),
      arrivedAt: isoTime(row.arrivedAt),
      changedAt: isoTime(row.changedAt),
      audit: notesOf(id).map(({ at, by, action, reason }) => ({ at: isoTime(at), by, action, reason })),
    };
  });
}

/** One that was booked by hand counts as answered, though it never left. */
export function wasForwarded(entry: EntryRow): boolean {
  const bookedByHand = resolutionsOf(entry).find(({ action }) => action === 'processed');
  return FORWARDED_STATES.includes((bookedByHand ?? entry).state);
}

export function adviceCsv(lines: Rows<Line>): AsyncGenerator<string> {
  return csv(lines, CSV_COLUMNS, (line) =>
    CSV_COLUMNS.map((column) => (column === 'audit' ? line.audit.map(sentence).join(' | ') : line[column])),
  );
}

export function adviceTable(lines: Rows<Line>, whenEmpty: string): AsyncGenerator<string> {
  return table(lines, {
    headings: TABLE_COLUMNS,
    cellsOf: (line) => TABLE_COLUMNS.map((column) => line[column]),
    notesOf: (line) => line.audit.map(sentence),
    whenEmpty,
  });
}

function sentence({ at, by, action, reason }: Note): string {
  return `${at} ${action} by ${by}: ${reason}`;
}
