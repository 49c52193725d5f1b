import { type BatchEntry, NO_BATCH_RESULT, mayBookFromBatch } from '../ledger/doubles.ts';
import { KINDS, type Kind, Listed, type State, resolutionsOf } from '../ledger/entry.ts';
import { type AdviceType, type Summary, typeOf } from '../ledger/summary.ts';
import { isoTime } from '../runtime/clock.ts';
import type { EntryRow } from '../store/search.ts';
import type { Books } from './books.ts';
import type { Listing } from './formats.ts';
import { type History, historiesOf } from './history.ts';
import { type KeptFields, describeKept, keptFieldsOf } from './kept.ts';
import type { RecordedFinding } from './recorded-findings.ts';
import { GROUNDS, type Ground, type Verdict, groundOf, subjectOf } from './verdict.ts';

/** An advice as operators and their programs see it. The field names are a promise to users. */
export interface Line extends Pick<Summary, Shown>, KeptFields {
  id: number;
  type: AdviceType | null;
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
  inBatch: InBatch | null;
  /** Where an applied file of the host has disagreed with it. */
  inFile: Pick<RecordedFinding, 'run' | 'finding' | 'fileAmount' | 'fileCurrency'> | null;
  /** The other advices of its sale (M2). */
  sale: SaleLine[];
  /** What became of the whole sale. */
  verdict: Verdict;
  audit: Note[];
}

type Shown = Exclude<keyof Summary, 'type' | 'capture' | `original${string}` | 'completionNumber'>;

type SaleLine = Pick<
  Line,
  'id' | 'type' | 'xchgId' | 'txRef' | 'amount' | 'currency' | 'outcome' | 'rspn' | 'arrivedAt'
>;

/** The type of the batch's entry, and what the host answered to it (M3). */
export interface InBatch {
  at: string;
  type: string;
  result: string;
}

interface Note {
  at: string;
  by: string;
  action: string;
  reason: string;
}

const CSV_COLUMNS = [
  ...(['id', 'kind', 'poi', 'initiator', 'function', 'xchgId', 'txRef', 'txTime', 'amount', 'currency'] as const),
  ...(['outcome', 'rspn', 'madeByProxy', 'retransmissions', 'arrivedAt', 'changedAt', 'audit'] as const),
  ...(['merchant', 'forwarded', 'stopped', 'wouldStop', 'type', 'authCode', 'hostTxId', 'inBatch', 'sale'] as const),
  ...(['kept', 'dueAt', 'heldBack', 'verdict', 'merchantName'] as const),
];
const TABLE_COLUMNS = [
  ...(['id', 'kind', 'type', 'arrivedAt', 'txTime', 'poi', 'function', 'xchgId', 'txRef', 'amount'] as const),
  ...(['currency', 'outcome', 'rspn', 'madeByProxy', 'forwarded', 'stopped', 'verdict'] as const),
];

/** A refusal proves that the host did not process a copy. An operator's word that it did not is no proof. */
const FORWARDED_STATES: readonly State[] = ['sent', 'unknown', 'answered', 'answered_late', 'released'];

export function kindsOf({ listed }: Pick<EntryRow, 'listed'>): Kind[] {
  return KINDS.filter((kind) => listed & Listed[kind]);
}

function outcomeOf({ state }: Pick<EntryRow, 'state'>): Line['outcome'] {
  return state === 'sent' || state === 'waiting' ? 'in_flight' : state === 'answered_late' ? 'answered' : state;
}

/** Of several batches, the one that matters most: one that the host may have booked, and else the latest. */
export function inBatchOf(batchRows: BatchEntry[]): InBatch | null {
  const latest = batchRows.toSorted((a, b) => a.seenOn - b.seenOn);
  const booked = latest.filter(({ result }) => mayBookFromBatch(result));
  const row = booked.findLast(({ doubles }) => doubles) ?? booked.at(-1) ?? latest.at(-1);
  return row ? { at: isoTime(row.seenOn), type: row.type, result: row.result } : null;
}

function inFileOf(found: RecordedFinding | undefined): Line['inFile'] {
  if (!found) return null;
  const { run, finding, fileAmount, fileCurrency } = found;
  return { run, finding, fileAmount, fileCurrency };
}

/** One line for each row, in their order. */
export async function linesOf(books: Books, rows: EntryRow[]): Promise<Line[]> {
  return (await linesWithGrounds(books, rows)).map(({ line }) => line);
}

/** Each row's line, with the ground of its verdict. */
export async function linesWithGrounds(
  books: Books,
  rows: EntryRow[],
): Promise<{ row: EntryRow; line: Line; ground: Ground }[]> {
  const keptFields = await keptFieldsOf(books, rows);
  const histories = await historiesOf(books.search, rows);
  const subjectHistory = await subjectHistories(books, histories);
  return histories.map((history) => {
    const { entry: row, tries, sale, batchRows, ownNotes, findings } = history;
    const { id, poi, initiator, xchgId, txRef, txTime, amount, currency, merchant, authCode, hostTxId } = row;
    const total = (countOf: (entry: EntryRow) => number | null): number | null =>
      tries.some(({ stopped }) => stopped === null) ? null : tries.reduce((sum, it) => sum + (countOf(it) ?? 0), 0);
    const ground = groundOf(subjectHistory(history), books.settings);
    const line = {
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
      merchantName: row.merchantName,
      type: typeOf(row),
      authCode,
      hostTxId,
      outcome: outcomeOf(row),
      rspn: row.code,
      madeByProxy: row.isSynthesised,
      retransmissions: row.retransmissions,
      forwarded: total((entry) => Number(wasForwarded(entry)) + (entry.extraForwards ?? 0)),
      stopped: total(({ stopped }) => stopped),
      wouldStop: total(({ wouldStop }) => wouldStop),
      arrivedAt: isoTime(row.arrivedAt),
      changedAt: isoTime(row.changedAt),
      inBatch: inBatchOf(batchRows),
      inFile: inFileOf(findings.find(({ entry }) => entry === id)),
      ...keptFields(row),
      sale: sale.map(briefly),
      verdict: GROUNDS[ground],
      audit: ownNotes.map(({ at, by, action, reason }) => ({ at: isoTime(at), by, action, reason })),
    };
    return { row, line, ground };
  });
}

/** Gives for each history that of its subject, which is mostly itself. */
export async function subjectHistories({ search }: Books, histories: History[]): Promise<(of: History) => History> {
  const byId = new Map(histories.map((history) => [history.entry.id, history]));
  const others = histories.map(subjectOf).filter(({ id }) => !byId.has(id));
  for (const history of await historiesOf(search, others)) byId.set(history.entry.id, history);
  return (history) => byId.get(subjectOf(history).id) ?? history;
}

function briefly(row: EntryRow): SaleLine {
  const { id, xchgId, txRef, amount, currency, code: rspn } = row;
  const arrivedAt = isoTime(row.arrivedAt);
  return { id, type: typeOf(row), xchgId, txRef, amount, currency, outcome: outcomeOf(row), rspn, arrivedAt };
}

/** One that was booked by hand counts as answered, though it never left. */
function wasForwarded(entry: EntryRow): boolean {
  const bookedByHand = resolutionsOf(entry).find(({ action }) => action === 'processed');
  return FORWARDED_STATES.includes((bookedByHand ?? entry).state);
}

export const ADVICE_LISTING: Listing<Line> = {
  csvColumns: CSV_COLUMNS,
  tableColumns: TABLE_COLUMNS,
  cellsOf(line, columns) {
    const cells = {
      ...line,
      audit: line.audit.map(describeNote).join(' | '),
      inBatch: line.inBatch && describeBatch(line.inBatch),
      inFile: null,
      sale: line.sale.map(describeOther).join(' | '),
    };
    return columns.map((column) => cells[column]);
  },
  notesOf: (line) =>
    [describeKept(line) ?? [], restOfSale(line), describeFinding(line), line.audit.map(describeNote)].flat(),
  whenEmpty: 'Nothing was found.',
};

/** What else the host has been sent of its sale, a line for each. */
export function restOfSale({ sale, inBatch }: Line): string[] {
  const others = sale.map((other) => `same sale: ${describeOther(other)}`);
  return inBatch ? [...others, `in a batch: ${describeBatch(inBatch)}`] : others;
}

function describeFinding({ inFile }: Line): string[] {
  if (!inFile) return [];
  const { run, finding, fileAmount, fileCurrency } = inFile;
  return [[`in the file of run ${run}:`, finding, fileAmount, fileCurrency].filter(Boolean).join(' ')];
}

function describeOther({ id, type, amount, currency, outcome, rspn }: SaleLine): string {
  const parts = [`entry ${id}`, [type, amount, currency], [outcome, rspn]];
  return parts.map((words) => [words].flat().filter(Boolean).join(' ')).join(', ');
}

export function describeBatch({ at, type, result }: InBatch): string {
  return `${at} ${type}, ${result === NO_BATCH_RESULT ? 'outcome unknown' : `answered ${result}`}`;
}

function describeNote({ at, by, action, reason }: Note): string {
  return `${at} ${action} by ${by}: ${reason}`;
}
