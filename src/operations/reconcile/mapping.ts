import type { Settings } from '../../config/schema.ts';
import { nameOfSeparator } from '../../config/values.ts';
import { plainNumber } from '../../ledger/summary.ts';
import { InputError } from '../input-error.ts';
import { isFigure } from './file-amounts.ts';
import type { Header } from './header.ts';
import {
  COLUMN_NAMES,
  type ColumnName,
  type Layout,
  columnAt,
  columnsText,
  isPosition,
  parseColumns,
  parseFilter,
  parseTypes,
  placesIn,
  placesOf,
  quoted,
  stated,
} from './layout.ts';

/** A layout, laid over one file's header. */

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
