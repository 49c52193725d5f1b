import type { Settings } from '../../config/schema.ts';
import { nameOfSeparator, separatorNamed } from '../../config/values.ts';
import { plainNumber } from '../../ledger/summary.ts';
import { InputError } from '../input.ts';
import type { CsvFile } from './csv-file.ts';
import { isFigure } from './file-amounts.ts';
import {
  COLUMN_NAMES,
  type ColumnName,
  type Columns,
  type Layout,
  columnAt,
  columnsText,
  isPosition,
  parseColumns,
  placesIn,
  placesOf,
  quoted,
  stated,
} from './layout.ts';

/** Finds a file's separator and header where the layout does not state them, and lays the layout over that header. */

export type StatedType = 'reversal' | 'refund';

export interface Mapping {
  places: Partial<Record<ColumnName, number>>;
  types: Map<string, StatedType>;
  /** Whether a row passes `where`. */
  keeps(cells: string[]): boolean;
  /** The places that are mapped, or in which `where` says what a booking has. */
  named: Set<number>;
  /** With all that was recognised in it, so that it can be saved. */
  layout: Layout;
}

const SHOWN_HEADINGS = 24;

/** A QOSPAY proxy with one merchant has no name for it. */
export function hasTerminals({ protocol, qospay }: Settings): boolean {
  return protocol !== 'qospay' || qospay.merchantHeader !== undefined;
}

/** Without what keeps a spreadsheet from taking a cell for a number: `="007"` or `'007`. */
export function cellAt(cells: string[], place: number | undefined): string {
  const text = place === undefined ? '' : (cells[place]?.trim() ?? '');
  return text.startsWith("'") ? text.slice(1) : text.startsWith('=') ? (/^="(.*)"$/.exec(text)?.[1] ?? text) : text;
}

export function mappingOf(fileName: string, header: Header, layout: Layout, settings: Settings): Mapping {
  const { headings } = header;
  const fault = (cause: string, field = 'columns'): InputError => {
    const cure =
      header.row === 0
        ? 'no row looks like a header, so name each column by its position, as in txRef=#3'
        : `its headings, in row ${header.row}, are ${headings.slice(0, SHOWN_HEADINGS).map(quoted).join(', ')}`;
    return new InputError(`${fileName} ${cause}; ${cure}`, field);
  };
  const types = typesOf(layout);
  const places = locate(headings, layout, hasTerminals(settings), types.size > 0, fault);
  if (isFigure(cellAt(headings, places.amount ?? places.minorAmount)))
    throw new InputError(
      `${fileName}, row ${header.row}: it has an amount, so it is no header; give 0 if there is none`,
      'headerRow',
    );

  // Values for one column are alternatives, however they were given.
  const filters = new Map<string, { place: number; excludes: boolean; values: Set<string> }>();
  for (const { column, values, excludes } of layout.where?.map(parseFilter) ?? []) {
    const [place, other] = placesOf(column, headings);
    if (place === undefined || other !== undefined)
      throw fault(`has ${place === undefined ? 'no column' : 'several columns'} ${quoted(column)}`, 'where');
    const filter = filters.get(`${place} ${excludes}`) ?? { place, excludes, values: new Set() };
    filters.set(`${place} ${excludes}`, filter);
    for (const value of values) filter.values.add(plainValue(value));
  }
  const tests = [...filters.values()];
  const columns = Object.fromEntries(Object.entries(places).map(([name, place]) => [name, columnAt(place, headings)]));
  // What seems to be the header may be a record whose cells change from day to day.
  const positions = Object.entries(parseColumns(layout.columns)).filter(([, column]) => isPosition(column));
  return {
    places,
    types,
    keeps: (cells) =>
      tests.every(({ place, excludes, values }) => values.has(plainValue(cellAt(cells, place))) !== excludes),
    named: new Set([...Object.values(places), ...tests.flatMap(({ place, excludes }) => (excludes ? [] : place))]),
    layout: stated({
      ...layout,
      columns: columnsText({ ...columns, ...Object.fromEntries(positions) }),
      headerRow: header.row,
      separator: nameOfSeparator(header.separator),
    }),
  };
}

function typesOf({ reversalTypes, refundTypes }: Layout): Mapping['types'] {
  const types: Mapping['types'] = new Map(parseTypes(reversalTypes).map((type) => [plainValue(type), 'reversal']));
  for (const type of parseTypes(refundTypes).map(plainValue)) {
    if (types.get(type) === 'reversal') throw new InputError(`${quoted(type)} is a reversal's type too`, 'refundTypes');
    types.set(type, 'refund');
  }
  return types;
}

function locate(
  headings: string[],
  layout: Layout,
  needsTerminal: boolean,
  needsType: boolean,
  fault: (cause: string) => InputError,
): Mapping['places'] {
  const given = parseColumns(layout.columns);
  if (given.type !== undefined && !needsType)
    throw new InputError(
      `expected the values of ${quoted(given.type)} that mark a reversal or a refund, such as REV,VOID`,
      'reversalTypes',
    );
  const found = placesIn(headings, given);
  const needed = { poi: needsTerminal, txRef: true, amount: found.minorAmount.length === 0, type: needsType };
  const places: Mapping['places'] = {};
  for (const name of COLUMN_NAMES) {
    if ((name === 'poi' || name === 'type') && !needed[name]) continue;
    const [place, other] = found[name];
    if (other !== undefined) throw fault(`has several columns that could be ${name}`);
    if (Object.values(places).includes(place ?? -1)) throw fault(`has one column named for ${name} and for another`);
    if (place !== undefined) places[name] = place;
    else if (given[name] !== undefined)
      throw fault(`has no column ${quoted(given[name])}, which was named for ${name}`);
    else if (needed[name as keyof typeof needed]) throw fault(`has no column known as ${name}, so name it`);
  }
  if (places.amount !== undefined && places.minorAmount !== undefined)
    throw fault('has both amount and minorAmount, so name one');
  return places;
}

/** A spreadsheet makes 0 of the code 00. */
export function plainValue(text: string): string {
  return plainNumber(text.trim().normalize().toUpperCase());
}

export interface Header {
  /** One character. */
  separator: string;
  /** Zero if the file has none, and then there are no headings. */
  row: number;
  headings: string[];
  /** How many cells most of the first rows have. */
  width: number;
  /** The first rows after it. */
  below: string[][];
}

const SEPARATORS = [',', ';', '\t', '|'];
const HEAD_ROWS = 50;

export function headerOf(file: CsvFile, name: string, layout: Layout, given: Columns): Header {
  const separators = layout.separator === undefined ? SEPARATORS : [separatorNamed(layout.separator)];
  const readings = separators.map((separator) => {
    const rows = file.head(separator, (layout.headerRow ?? 0) + HEAD_ROWS).map((row) => row.map((cell) => cell.trim()));
    const row = layout.headerRow ?? likelyHeader(rows, given);
    const headings = rows[row - 1] ?? [];
    const [width, times] = commonest(rows.slice(Math.max(0, row - 1)).map(({ length }) => length));
    const score = namedIn(headings, given) * 1e6 + (width - 1) * times;
    return { separator, row, headings, width, below: rows.slice(row), score };
  });
  const best = readings.reduce((one, other) => (other.score > one.score ? other : one));
  if (best.row > 0 && best.headings.length === 0)
    throw new InputError(`the start of ${name} has no row ${best.row}`, 'headerRow');
  return best;
}

/**
 * The first row that names most columns, or else the row of words that has most rows of figures right under it.
 * Neither can be a booking, which has a figure in its amount's place.
 */
function likelyHeader(rows: string[][], given: Columns): number {
  const isWords = rows.map((cells) => cells.filter(Boolean).length > 1 && !cells.some(isFigure));
  const [amountPlace = -1] = placesOf(given.amount ?? given.minorAmount ?? '', []);
  let best = { row: 0, score: 0 };
  rows.forEach((cells, index) => {
    const named = namedIn(cells, given);
    if (named === 0 && !isWords[index]) return;
    const next = isWords.indexOf(true, index + 1);
    const figures = rows.slice(index + 1, next < 0 ? undefined : next).filter((row) => row.some(isFigure));
    // A title may be shorter than the rows under it, and a header is not.
    const covered = figures.filter((row) => row.findLastIndex(Boolean) < cells.length).length;
    const isAboveBookings = !rows
      .slice(0, index)
      .some((row) => (figures.length > 0 ? isFigure(row[amountPlace] ?? '') : row.some(isFigure)));
    const score = named > 0 ? named * HEAD_ROWS : isAboveBookings && covered * 2 >= figures.length ? covered + 1 : 0;
    if (score > best.score) best = { row: index + 1, score };
  });
  return best.row;
}

/** How many of the columns it has by their headings. One alone may be a title's. */
function namedIn(cells: string[], given: Columns): number {
  const places = Object.entries(placesIn(cells, given)).filter(([name]) => !isPosition(given[name as keyof Columns]));
  const found = places.filter(([, own]) => own.length > 0);
  const isBooking = found.some(
    ([name, own]) => /amount/i.test(name) && own.some((place) => isFigure(cells[place] ?? '')),
  );
  return found.length > 1 && !isBooking ? found.length : 0;
}

/** The greatest of those that come most often, leaving aside rows of one cell, and how often that is. */
function commonest(lengths: number[]): [length: number, times: number] {
  const counted = lengths.map((length): [number, number] => [length, lengths.filter((it) => it === length).length]);
  return counted.filter(([length]) => length > 1).sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [1, 0];
}

/** Reads a test that a row must pass to be a booking. */
function parseFilter(text: string): { column: string; values: string[]; excludes: boolean } {
  const [, column = '', not, values = ''] = /^([^=]*?)(!?)=(.*)$/s.exec(text) ?? [];
  if (column.trim() === '')
    throw new InputError('expected a column and its values, such as Status=OK,SETTLED or #1!=T', 'where');
  if (/^=|,[^,]*=/.test(values)) throw new InputError(`expected one test in ${quoted(text)}; give each apart`, 'where');
  return { column: column.trim(), values: values.split(','), excludes: not === '!' };
}

function parseTypes(text: string | undefined): string[] {
  return (text?.split(',') ?? []).map((type) => type.trim().toUpperCase()).filter(Boolean);
}
