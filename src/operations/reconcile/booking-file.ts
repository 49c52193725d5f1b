import type { Settings } from '../../config/schema.ts';
import { currencyCode } from '../../ledger/money.ts';
import { maskCardNumbers } from '../../ledger/card-numbers.ts';
import { type DecimalMark, type WrittenAmount, readAmount, soleValue } from '../amounts.ts';
import { printable } from '../formats.ts';
import { InputError } from '../input-error.ts';
import { COLUMN_NAMES, type ColumnName, type Columns, parseColumns, placesIn } from './columns.ts';
import { type CsvFile, type FileSource, openCsv } from './csv-file.ts';

/** The host's file of bookings (U6). What could be read in two ways stops the reading, with its row. */

export type BookingSource = FileSource;

/** Each takes the place of its setting. */
export interface FileOptions {
  columns?: Partial<Columns> | undefined;
  /** The values of the type column that mark a reversal or a cancellation. */
  reversalTypes?: string[] | undefined;
  decimalMark?: DecimalMark | undefined;
}

export interface Booking {
  row: number;
  /** Null if the file needs no such column, and has none. */
  poi: string | null;
  txRef: string;
  /** A decimal; or the cell as it stands, if it takes the file's decimal mark to read it. */
  amount: string;
  needsMark: boolean;
  currency: string | null;
  /** Null if the file does not say. */
  isReversal: boolean | null;
}

/** What only the whole file shows. */
export interface FileFacts {
  decimalMark: DecimalMark;
  /** `unstated` if every amount is a bare whole number. */
  units: 'major' | 'minor' | 'unstated';
  hasTerminals: boolean;
  hasTypes: boolean;
  notes: string[];
}

const PREVIEW_ROWS = 5;
const SHOWN = 12;
const TOTAL =
  /^(?:grand |sub-? ?)?(?:totals?|totale|totaal|totaux|sum|summe|somme|gesamt(?:summe)?|zwischensumme|count)\b/i;

export async function previewColumns(
  source: BookingSource,
  settings: Settings,
): Promise<{ headings: string[]; rows: string[][]; columns: Partial<Columns> }> {
  const { columns: given } = withSettings({}, settings);
  const { headings, records } = await openBookings(source, given);
  const rows = [];
  for await (const cells of records)
    if (cells.some((cell) => cell.trim()) && rows.push(cells.map(maskCardNumbers)) === PREVIEW_ROWS) break;
  const found = Object.entries(placesIn(headings, given)).filter(([, places]) => places.length === 1);
  return { headings, rows, columns: Object.fromEntries(found.map(([name, [place = 0]]) => [name, headings[place]])) };
}

export async function readBookings(
  source: BookingSource,
  settings: Settings,
  options: FileOptions,
  take: (booking: Booking) => void,
): Promise<FileFacts> {
  const { columns, reversalTypes } = withSettings(options, settings);
  const { headings, firstRow, records } = await openBookings(source, columns);
  // A QOSPAY proxy with one merchant has no name for it.
  const hasTerminals = settings.protocol !== 'qospay' || settings.qospay.merchantHeader !== undefined;
  const places = locate(source.name, headings, columns, hasTerminals, reversalTypes.length > 0);
  const reversals = new Set(reversalTypes.map((type) => type.trim().toUpperCase()));
  const marks = new DecimalMarks(source.name);
  const types = new Map<string, number>();
  const skipped: number[] = [];
  let units: FileFacts['units'] = places.minorAmount === undefined ? 'unstated' : 'minor';
  const width = headings.findLastIndex(Boolean) + 1;
  let row = firstRow - 1;
  const fault = (cause: string): InputError => new InputError(`${source.name}, row ${row}: ${cause}`);

  for await (const cells of records) {
    row += 1;
    const cell = (place: number | undefined): string => (place === undefined ? '' : cellText(cells[place] ?? ''));
    const [poi, txRef, amountText] = [cell(places.poi), cell(places.txRef), cell(places.amount ?? places.minorAmount)];
    const lacksId = txRef === '' || (hasTerminals && poi === '');
    // So many digits are more likely a card's.
    const written = /[1-9](?: ?\d){14}/.test(amountText) ? undefined : readAmount(amountText);
    if (lacksId || !written || (poi || txRef).replace(TOTAL, '').match(/^[\s:]*$/)) {
      if (cells.every((text) => /^[\s=_-]*$/.test(text)) || cellText(headings[places.txRef ?? 0] ?? '') === txRef)
        continue;
      if (isTotalOrRemark(cells, poi + txRef !== '', written !== undefined)) {
        skipped.push(row);
        continue;
      }
      if (lacksId)
        throw fault(`it has no ${txRef === '' ? 'reference' : 'terminal'}, so it could be any advice's booking`);
      if (!written) throw fault(`expected an amount, and found ${quoted(amountText)}`);
    }
    if (cells.slice(width).some((text) => text.trim()))
      throw fault('it has more cells than the header; a cell that holds the separator must be in quotes');
    const rounded = [poi, txRef].find((id) => /^\d[.,]\d+E\+\d+$|^\dE\+\d+$/i.test(id));
    if (rounded) throw fault(`a spreadsheet has rounded an id to ${rounded}; export the file again, with ids as text`);

    let amount = soleValue(written);
    if (units === 'minor') {
      amount = [written['.'], written[',']].find((value) => value?.includes('.') === false);
      if (amount === undefined) throw fault(`expected a whole number of minor units, and found ${quoted(amountText)}`);
    } else {
      marks.note(written, amountText, row);
      if (units === 'unstated' && !/^-?\d+$/.test(amountText)) units = 'major';
      if (options.decimalMark && !written[options.decimalMark])
        throw fault(`${quoted(amountText)} does not have the decimal mark that was given`);
    }
    // A dollar sign names no one currency.
    const currency = cell(places.currency) || (written.currency ?? '').replace(/^[A-Z]{0,2}[$¥]$/, '');
    const code = currency ? currencyCode(currency) : null;
    if (code !== null && !/^[A-Z]{3}$/.test(code))
      throw fault(`expected a currency such as EUR or 978, and found ${quoted(currency)}`);
    const type = cell(places.type).toUpperCase();
    if (types.has(type) || types.size < SHOWN) types.set(type, (types.get(type) ?? 0) + 1);
    take({
      row,
      poi: hasTerminals ? idText(poi) : null,
      txRef: idText(txRef),
      amount: amount ?? amountText,
      needsMark: amount === undefined,
      currency: code,
      isReversal: places.type === undefined ? null : reversals.has(type),
    });
  }

  const notes = [];
  if (skipped.length > 0)
    notes.push(
      `Rows taken for totals or remarks: ${skipped.slice(0, SHOWN).join(', ')}${skipped.length > SHOWN ? ', …' : ''}.`,
    );
  const others = [...types].filter(([type]) => !reversals.has(type));
  if (places.type !== undefined && others.length > 0)
    notes.push(
      `Types not taken for reversals: ${others.map(([type, count]) => `${quoted(type)} (${count})`).join(', ')}.`,
    );
  if (places.currency === undefined) notes.push('The file has no currency column.');
  const decimalMark = options.decimalMark ?? marks.ofFile();
  return { decimalMark, units, hasTerminals, hasTypes: places.type !== undefined, notes };
}

/** Tells what `1,234` is from the file's other amounts. */
class DecimalMarks {
  private readonly firstRows = new Map<DecimalMark, number>();
  private doubtful: { text: string; row: number } | undefined;

  constructor(private readonly fileName: string) {}

  note(written: WrittenAmount, text: string, row: number): void {
    const mark = written[','] === undefined ? '.' : written['.'] === undefined ? ',' : undefined;
    if (mark && !this.firstRows.has(mark)) this.firstRows.set(mark, row);
    if (soleValue(written) === undefined) this.doubtful ??= { text, row };
  }

  ofFile(): DecimalMark {
    const [mark = '.'] = this.firstRows.keys();
    if (!this.doubtful || this.firstRows.size === 1) return mark;
    const { text, row } = this.doubtful;
    const why =
      this.firstRows.size === 0
        ? 'no other row shows which'
        : `rows ${[...this.firstRows.values()].join(' and ')} disagree`;
    throw new InputError(
      `${this.fileName}, row ${row}: ${quoted(text)} has a decimal mark or a thousands mark, and ${why}; say which the decimal mark is`,
      'decimalMark',
    );
  }
}

function withSettings(
  options: FileOptions,
  settings: Settings,
): { columns: Partial<Columns>; reversalTypes: string[] } {
  const { columns, reversalTypes } = settings.reconcile;
  return {
    columns: options.columns ?? (columns === undefined ? {} : parseColumns(columns)),
    reversalTypes: (options.reversalTypes ?? reversalTypes?.split(',') ?? []).filter((type) => type.trim() !== ''),
  };
}

/** The header is the row that names most of the columns, or else the first of those with most cells. */
function openBookings(source: BookingSource, given: Partial<Columns>): Promise<CsvFile> {
  return openCsv(source, (cells) => {
    const named = Object.values(placesIn(cells, given)).filter((places) => places.length > 0).length;
    const words = cells.filter((cell) => /\p{L}/u.test(cell)).length;
    return (named > 1 ? named * 1000 : 0) + Math.min(words, 999);
  });
}

function locate(
  fileName: string,
  headings: string[],
  given: Partial<Columns>,
  hasTerminals: boolean,
  hasTypes: boolean,
): Partial<Record<ColumnName, number>> {
  const places = placesIn(headings, given);
  const fault = (cause: string): InputError => {
    const shown = headings.slice(0, 2 * SHOWN).map(quoted);
    return new InputError(`${fileName} ${cause}; its headings are ${shown.join(', ')}`, 'columns');
  };
  if (given.type !== undefined && !hasTypes)
    throw new InputError(
      `expected the values of ${quoted(given.type)} that mark a reversal, such as REV,VOID`,
      'reversalTypes',
    );
  if (!hasTypes) places.type = [];
  if (!hasTerminals) places.poi = [];
  const needed = { poi: hasTerminals, txRef: true, amount: places.minorAmount.length === 0, type: hasTypes };
  for (const name of COLUMN_NAMES) {
    const heading = name === 'poi' && !hasTerminals ? undefined : given[name];
    if (places[name].length > 1) throw fault(`has several columns that could be ${name}`);
    if (places[name].length > 0) continue;
    if (heading !== undefined) throw fault(`has no column ${quoted(heading)}, which was named for ${name}`);
    if (needed[name as keyof typeof needed])
      throw fault(`has no column known as ${name}, so name it as ${name}=HEADING`);
  }
  if (places.amount.length > 0 && places.minorAmount.length > 0)
    throw fault('has both amount and minorAmount, so name one');
  return Object.fromEntries(COLUMN_NAMES.map((name) => [name, places[name][0]]));
}

/** For a row that lacks an id or an amount. One that may be a booking must not be passed over. */
function isTotalOrRemark(cells: string[], hasId: boolean, hasAmount: boolean): boolean {
  const filled = cells.map((cell) => cell.trim()).filter(Boolean);
  // A shop may be named Total too, but its name does not come first in a full row.
  if (TOTAL.test(filled[0] ?? '') || (!hasId && filled.some((cell) => TOTAL.test(cell)))) return true;
  if (hasAmount) return !hasId && filled.length <= 2;
  return !hasId || (filled.length <= 2 && /^#|^\p{L}{2,}[\s:]/u.test(filled[0] ?? ''));
}

/** Without what keeps a spreadsheet from taking a cell for a number: `="007"` or `'007`. */
function cellText(cell: string): string {
  const text = cell.trim();
  return text.startsWith("'") ? text.slice(1) : (/^="(.*)"$/.exec(text)?.[1] ?? text);
}

/** A program that took a column for numbers writes `12003.0`. */
function idText(cell: string): string {
  return cell.replace(/^(\d+)\.0$/, '$1');
}

function quoted(text: string): string {
  return `"${printable(maskCardNumbers(text).slice(0, 40))}"`;
}
