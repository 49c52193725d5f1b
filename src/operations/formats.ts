import { stringify } from 'csv-stringify/sync';

/** Rows as text, piece by piece, so that a long list is never held whole. */

export type Cell = string | number | boolean | null;
export type Rows<Row> = AsyncIterable<Row> | Iterable<Row>;

interface Table<Row, Column extends string> {
  tableColumns: readonly Column[];
  cellsOf(row: Row, columns: readonly Column[]): Cell[];
  /** Lines to put under a row. */
  notesOf?(row: Row): string[];
  whenEmpty?: string;
}

/** How one kind of row is printed, as a table or as CSV. */
export interface Listing<Row> extends Table<Row, keyof Row & string> {
  /** A new column goes at the end, since a program may read them by position. */
  csvColumns: readonly (keyof Row & string)[];
}

/** A table's columns are as wide as this many first rows need. */
const MEASURED_ROWS = 500;

export async function* json(rows: Rows<object>): AsyncGenerator<string> {
  let before = '[\n';
  for await (const row of rows) {
    yield before + JSON.stringify(row);
    before = ',\n';
  }
  yield before === '[\n' ? '[]\n' : '\n]\n';
}

export async function* csv<Row>(rows: Rows<Row>, listing: Listing<Row>): AsyncGenerator<string> {
  // Quoted so that a spreadsheet that splits on semicolons cannot start a formula in the middle of a cell.
  const record = (cells: readonly Cell[]): string =>
    stringify([cells], { escape_formulas: true, quoted_match: /[;\t\r\n]/, cast: { boolean: String } });
  yield record(listing.csvColumns);
  for await (const row of rows) yield record(listing.cellsOf(row, listing.csvColumns));
}

export async function* table<Row, Column extends string>(
  rows: Rows<Row>,
  layout: Table<Row, Column>,
): AsyncGenerator<string> {
  const { tableColumns: headings, whenEmpty = '' } = layout;
  const cellsOf = (row: Row): string[] => layout.cellsOf(row, headings).map((cell) => printable(String(cell ?? '-')));
  let first: Row[] | undefined = [];
  let widths: number[] = [];
  const line = (cells: readonly string[]): string =>
    `${cells
      .map((cell, index) => cell.padEnd(widths[index] ?? 0))
      .join('  ')
      .trimEnd()}\n`;
  const block = (row: Row): string =>
    line(cellsOf(row)) + (layout.notesOf?.(row) ?? []).map((note) => `    ${printable(note)}\n`).join('');
  const start = (measured: Row[]): string => {
    const all = [headings, ...measured.map(cellsOf)];
    widths = headings.map((_, index) => Math.max(...all.map((cells) => cells[index]?.length ?? 0)));
    return line(headings) + measured.map(block).join('');
  };
  for await (const row of rows) {
    if (!first) yield block(row);
    else if (first.push(row) === MEASURED_ROWS) {
      yield start(first);
      first = undefined;
    }
  }
  if (first) yield first.length > 0 ? start(first) : `${whenEmpty}\n`;
}

/** A terminal's text must not be able to move the operator's cursor, or start a row of its own. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Such as `1 entry` and `2 entries`. */
export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}
