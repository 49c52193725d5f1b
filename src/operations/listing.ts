import { stringify } from 'csv-stringify/sync';
import { isoTime } from '../runtime/clock.ts';
import { KINDS, type Kind, Listed, SUMMARY_FIELDS } from '../ledger/entry.ts';
import type { SummaryRow } from '../store/store.ts';

/** Summaries as operators and their programs see them. The field names are a promise to users. */

export type Format = 'table' | 'json' | 'csv';

const CSV_COLUMNS = [
  'id',
  'kind',
  ...SUMMARY_FIELDS,
  'outcome',
  'rspn',
  'madeByProxy',
  'retransmissions',
  'arrivedAt',
  'changedAt',
  'audit',
] as const;
const TABLE_COLUMNS = [
  'id',
  'kind',
  'arrivedAt',
  'poi',
  'function',
  'xchgId',
  'txRef',
  'amount',
  'currency',
  'outcome',
  'rspn',
  'madeByProxy',
  'retransmissions',
] as const;
/** A table's columns are as wide as this many first rows need. */
const MEASURED_ROWS = 500;

interface AuditLine {
  at: string;
  by: string;
  action: string;
  reason: string;
}

export type Line = Record<Exclude<(typeof CSV_COLUMNS)[number], 'audit'>, string | number | boolean | null> & {
  audit: AuditLine[];
};

export function kindsOf({ listed }: SummaryRow): Kind[] {
  return KINDS.filter((kind) => listed & Listed[kind]);
}

export function lineOf(row: SummaryRow, kind: Kind | undefined): Line {
  const { id, poi, initiator, xchgId, txRef, txTime, amount, currency, retransmissions } = row;
  return {
    id,
    kind: kind ?? null,
    poi,
    initiator,
    function: row.function,
    xchgId,
    txRef,
    txTime,
    amount,
    currency,
    merchant: row.merchant,
    outcome: row.state === 'sent' ? 'in_flight' : row.state === 'answered_late' ? 'answered' : row.state,
    rspn: row.code,
    madeByProxy: row.made,
    retransmissions,
    arrivedAt: isoTime(row.arrivedAt),
    changedAt: isoTime(row.changedAt),
    audit: row.audit.map(({ at, by, action, reason }) => ({ at: isoTime(at), by, action, reason })),
  };
}

export function render(lines: AsyncIterable<Line>, format: Format, whenEmpty: string): AsyncGenerator<string> {
  return format === 'json' ? json(lines) : format === 'csv' ? csv(lines) : table(lines, whenEmpty);
}

async function* json(lines: AsyncIterable<Line>): AsyncGenerator<string> {
  let before = '[\n';
  for await (const line of lines) {
    yield before + JSON.stringify(line);
    before = ',\n';
  }
  yield before === '[\n' ? '[]\n' : '\n]\n';
}

async function* csv(lines: AsyncIterable<Line>): AsyncGenerator<string> {
  // Quoted so that a spreadsheet that splits on semicolons cannot start a formula in the middle of a cell.
  const record = (cells: readonly unknown[]): string =>
    stringify([cells], { escape_formulas: true, quoted_match: /[;\t\r\n]/, cast: { boolean: String } });
  yield record(CSV_COLUMNS);
  for await (const line of lines) {
    yield record(
      CSV_COLUMNS.map((column) => (column === 'audit' ? line.audit.map(sentence).join(' | ') : line[column])),
    );
  }
}

async function* table(lines: AsyncIterable<Line>, whenEmpty: string): AsyncGenerator<string> {
  const cellsOf = (line: Line): string[] => TABLE_COLUMNS.map((column) => printable(String(line[column] ?? '-')));
  let first: Line[] | undefined = [];
  let widths: number[] = [];
  const row = (cells: readonly string[]): string =>
    `${cells
      .map((cell, index) => cell.padEnd(widths[index] ?? 0))
      .join('  ')
      .trimEnd()}\n`;
  const block = (line: Line): string =>
    row(cellsOf(line)) + line.audit.map((note) => `    ${printable(sentence(note))}\n`).join('');
  const start = (measured: Line[]): string => {
    const all = [TABLE_COLUMNS, ...measured.map(cellsOf)];
    widths = TABLE_COLUMNS.map((_, index) => Math.max(...all.map((cells) => cells[index]?.length ?? 0)));
    return row(TABLE_COLUMNS) + measured.map(block).join('');
  };
  for await (const line of lines) {
    if (!first) yield block(line);
    else if (first.push(line) === MEASURED_ROWS) {
      yield start(first);
      first = undefined;
    }
  }
  if (first) yield first.length > 0 ? start(first) : `${whenEmpty}\n`;
}

function sentence({ at, by, action, reason }: AuditLine): string {
  return `${at} ${action} by ${by}: ${reason}`;
}

/** A terminal's text must not be able to move the operator's cursor, or start a row of its own. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
