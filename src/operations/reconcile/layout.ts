import { safeParse } from 'valibot';
import type { Settings } from '../../config/schema.ts';
import { type Value, headerRow, nameOfSeparator, separator } from '../../config/values.ts';
import { maskCardNumbers } from '../../ledger/card-numbers.ts';
import { printable } from '../formats.ts';
import { InputError } from '../input.ts';

/** What is where in a booking file, as a person states it. The flags, the settings and the console all have this form. */
export type Layout = Settings['reconcile'];

export type TypedLayout = Omit<Layout, 'headerRow'> & { headerRow?: string | undefined };

export const COLUMN_NAMES = [
  'poi',
  'txRef',
  'amount',
  'minorAmount',
  'returnedAmount',
  'currency',
  'type',
  'time',
] as const;
export type ColumnName = (typeof COLUMN_NAMES)[number];

/** Each is a heading, or a position such as `#2`. */
export type Columns = Partial<Record<ColumnName, string>>;

export const MAX_CELLS = 1000;

/** Headings that need no mapping. A column `id` or `reference` could be the host's own number, so it is not here. */
const USUAL_HEADINGS: Record<ColumnName, string[]> = {
  poi: ['poi', 'poiid', 'terminal', 'terminalid', 'tid'],
  txRef: ['txref', 'transref', 'transactionreference', 'transactionref'],
  amount: ['amount', 'ttlamt', 'totalamount'],
  minorAmount: ['minoramount', 'amountminor', 'amountinminorunits', 'amountminorunits', 'amountcents', 'amountincents'],
  returnedAmount: [],
  currency: ['currency', 'ccy', 'currencycode'],
  type: ['type', 'transactiontype', 'txtype'],
  time: [],
};

export function layoutOf(typed: TypedLayout): Layout {
  const read = <T>(name: 'headerRow' | 'separator', kind: Value<T>): T | undefined => {
    if (typed[name] === undefined) return undefined;
    const { success, output, issues } = safeParse(kind, nameOfSeparator(typed[name]));
    if (success) return output;
    throw new InputError(issues[0].message, name);
  };
  const { columns, where, decimalMark, reversalTypes, refundTypes } = typed;
  const rest = { headerRow: read('headerRow', headerRow), separator: read('separator', separator) };
  return stated({ columns, where, ...rest, decimalMark, reversalTypes, refundTypes });
}

/** Without the parts that are not given, so that it can be laid over another. */
export function stated(layout: Layout): Layout {
  return Object.fromEntries(Object.entries(layout).filter(([, part]) => part !== undefined));
}

/** As lines for the settings file. */
export function layoutSettings(layout: Layout): string {
  return `reconcile:\n${Object.entries(layout)
    .map(([name, part]) => `  ${name}: ${JSON.stringify(part)}\n`)
    .join('')}`;
}

/** Reads text such as `poi=Terminal,txRef=#3`. A heading may hold a comma. */
export function parseColumns(text: string | undefined): Columns {
  const columns: Columns = {};
  for (const pair of text?.split(/,(?=[^,]*=)/) ?? []) {
    const [, given = '', column = ''] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    const name = COLUMN_NAMES.find((known) => plainHeading(known) === plainHeading(given));
    if (name === undefined || column.trim() === '' || name in columns) {
      const expected = `expected pairs such as poi=Terminal,txRef=#3, with each of ${COLUMN_NAMES.join(', ')} at most once`;
      throw new InputError(expected, 'columns');
    }
    columns[name] = column.trim();
  }
  return columns;
}

export function columnsText(columns: Columns): string {
  return COLUMN_NAMES.flatMap((name) => (columns[name] === undefined ? [] : `${name}=${columns[name]}`)).join();
}

export function isPosition(column: string | undefined): boolean {
  return /^# ?\d+$/.test(column ?? '');
}

/** The places that a heading or a position stands for. */
export function placesOf(column: string, headings: string[]): number[] {
  const position = Number(column.slice(1));
  if (isPosition(column)) return position >= 1 && position <= MAX_CELLS ? [position - 1] : [];
  const places = placesAmong([plainHeading(column)], headings);
  const exact = places.filter((place) => headings[place] === column);
  return exact.length > 0 ? exact : places;
}

/** For each name, the places that fit it: those of the column that is given, or else those of its usual headings. */
export function placesIn(headings: string[], given: Columns): Record<ColumnName, number[]> {
  const taken = Object.values(given).flatMap((column) => placesOf(column, headings));
  const hasAmount = (given.amount ?? given.minorAmount) !== undefined;
  const places = COLUMN_NAMES.map((name) => {
    const column = given[name];
    if (column !== undefined) return [name, placesOf(column, headings)];
    const usual = hasAmount && (name === 'amount' || name === 'minorAmount') ? [] : USUAL_HEADINGS[name];
    return [name, placesAmong(usual, headings).filter((place) => !taken.includes(place))];
  });
  return Object.fromEntries(places) as Record<ColumnName, number[]>;
}

/** How to name a column so that it is found again. */
export function columnAt(place: number, headings: string[]): string {
  const heading = headings[place] ?? '';
  const isPlain = /^[^=\p{C}]{1,60}$/u.test(heading) && maskCardNumbers(heading) === heading;
  return isPlain && placesOf(heading, headings).join() === String(place) ? heading : `#${place + 1}`;
}

/** A cell of the file, for a message. */
export function quoted(text: string): string {
  // A spreadsheet groups a card's digits as a number's.
  const ungrouped = text.replace(/\d{1,3}(?:[,.' ]\d{3}){4,}/g, (number) => number.replace(/\D/g, ''));
  return `"${printable(maskCardNumbers(ungrouped).slice(0, 40))}"`;
}

function placesAmong(wanted: string[], headings: string[]): number[] {
  return wanted.length === 0
    ? []
    : headings.flatMap((heading, place) => (wanted.includes(plainHeading(heading)) ? place : []));
}

function plainHeading(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\s\p{M}\p{Cf}_.:()'"-]/gu, '');
}
