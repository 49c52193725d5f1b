import type { Settings } from '../../config/schema.ts';
import { nameOfSeparator } from '../../config/values.ts';
import { maskCardNumbers } from '../../ledger/card-numbers.ts';
import { InputError } from '../input.ts';
import { type FileSource, OPEN_QUOTE, openCsv } from './csv-file.ts';
import {
  type Fault,
  type Figure,
  FileAmounts,
  type PendingAmount,
  currencyIn,
  figureOf,
  isFigure,
  isZero,
  pendingAmount,
} from './file-amounts.ts';
import { type Columns, type Layout, MAX_CELLS, columnAt, parseColumns, placesIn, quoted } from './layout.ts';
import {
  type Header,
  type Mapping,
  type StatedType,
  cellAt,
  hasTerminals,
  headerOf,
  mappingOf,
  plainValue,
} from './mapping.ts';
import { OtherColumns } from './other-columns.ts';
import { type RowTime, readRowTime } from './row-time.ts';

/** The host's file of bookings. Every row is accounted for, and one that cannot be stops the reading (U6). */

export interface Booking<Amount = string> {
  row: number;
  /** Null if the file needs no such column. */
  poi: string | null;
  txRef: string;
  /** A decimal, which is negative for money that goes back, if the file shows that. */
  amount: Amount;
  currency: string | null;
  type: StatedType | null;
  time: RowTime | null;
  /** All of a row whose cells may not be where the layout has them. */
  text?: string | undefined;
}

/** Takes each row but the headings and the empty ones. One that is no booking may still show that an advice is not absent. */
export type TakeRow = (row: Booking<PendingAmount>, isBooking: boolean) => void;

/** What only the whole file shows. */
export interface FileFacts {
  mapping: Mapping;
  amounts: FileAmounts;
  otherColumns: OtherColumns;
  /** How many rows are no bookings. */
  passedOver: { empty: number; headings: number; leftOut: number; titlesAndTotals: number };
  lastRow: number;
  /** The last row, if it ends in an id that may have been cut. */
  cutRow: number | undefined;
  /** Whether every long reference ends in the zeros that a spreadsheet puts after 15 digits. */
  mayBeRounded: boolean;
  notes: string[];
}

export interface Preview extends Pick<Header, 'headings' | 'width'> {
  /** The separator and the header's row. */
  layout: Layout;
  rows: string[][];
  columns: Columns;
}

const MAX_ROWS = 10_000_000;
const PREVIEW_ROWS = 5;
const SHOWN = 12;
const TOTAL =
  /(?<![\p{L}\d])(?:(?:grand|sub|sous|zwischen|gesamt)[- ]?)?(?:total[es]?|totaal|totaux|totalt|sum|suma|summa|summe|somme|gesamt|count)(?![\p{L}\d])/iu;
const IF_NO_BOOKING = 'if it is no booking, leave it out with --where';

/** The start of the file, as far as it can be read with this layout. */
export async function previewFile(source: FileSource, layout: Layout): Promise<Preview> {
  const given = parseColumns(layout.columns);
  const { separator, row, headings, width, below } = headerOf(await openCsv(source), source.name, layout, given);
  const rows = below.filter((cells) => cells.some(Boolean)).slice(0, PREVIEW_ROWS);
  const shownWidth = Math.max(width, headings.length);
  const found = Object.entries(placesIn(headings, given)).filter(
    ([, [place = Infinity, ...others]]) => others.length === 0 && place < shownWidth,
  );
  return {
    layout: { separator: nameOfSeparator(separator), headerRow: row },
    headings,
    width: shownWidth,
    rows: rows.map((cells) => cells.map(maskCardNumbers)),
    columns: Object.fromEntries(found.map(([name, [place = 0]]) => [name, columnAt(place, headings)])),
  };
}

export async function readBookings(
  source: FileSource,
  settings: Settings,
  layout: Layout,
  take: TakeRow,
): Promise<FileFacts> {
  const file = await openCsv(source);
  const header = headerOf(file, source.name, layout, parseColumns(layout.columns));
  const reader = new RowReader(source.name, header, layout, settings, take);
  for await (const cells of file.rows(header.separator)) reader.read(cells);
  return reader.facts(file.endsWithLineBreak());
}

class RowReader {
  private readonly mapping: Mapping;
  private readonly amounts: FileAmounts;
  private readonly otherColumns: OtherColumns;
  private readonly needsTerminal: boolean;
  /** As far as the last heading. */
  private readonly headedWidth: number;
  private readonly passedOver = { empty: 0, headings: 0, leftOut: 0, titlesAndTotals: 0 };
  private readonly titleRows: number[] = [];
  private readonly otherTypes = new Map<string, number>();
  private row = 0;
  private last = { row: 0, cells: [] as string[], before: [] as string[] };
  private hasWholeLongReference = false;

  constructor(
    private readonly name: string,
    private readonly header: Header,
    private readonly stated: Layout,
    settings: Settings,
    private readonly take: TakeRow,
  ) {
    this.mapping = mappingOf(name, header, stated, settings);
    const { places, named } = this.mapping;
    this.amounts = new FileAmounts(places.minorAmount !== undefined, stated.decimalMark);
    this.otherColumns = new OtherColumns(named, places.type, (place) => `column ${columnAt(place, header.headings)}`);
    this.needsTerminal = hasTerminals(settings);
    this.headedWidth = header.row === 0 ? Infinity : header.headings.findLastIndex(Boolean) + 1;
  }

  read(cells: string[]): void {
    const { header, mapping, passedOver } = this;
    const { places } = mapping;
    if (++this.row > MAX_ROWS) throw new InputError(`${this.name} has more than ${MAX_ROWS} rows; split it by time`);
    if (cells.length > MAX_CELLS) throw this.fault(`it has more than ${MAX_CELLS} cells`);
    const hasLineBreak = cells.some((cell) => cell.includes('\n') || cell.includes('\r'));
    if (hasLineBreak) this.checkQuotes(cells);
    if (cells.every((cell) => /^[\s=_-]*$/.test(cell))) return void (passedOver.empty += 1);
    const [poi, txRef] = [cellAt(cells, places.poi), cellAt(cells, places.txRef)];
    const figures = this.figuresIn(cells);
    const [figure] = figures;
    if (this.row === header.row || (!figure && this.repeatsHeader(cells))) return void (passedOver.headings += 1);

    const hasIds = txRef !== '' && (poi !== '' || !this.needsTerminal);
    const isKept = mapping.keeps(cells);
    const kind = isKept ? this.kindOf(cells, poi, txRef, hasIds, figure !== undefined) : 'left out';
    const isUsual = !hasLineBreak && cells.length === header.width && (kind === 'booking' || kind === 'left out');
    const text = isUsual ? undefined : cells.join(' ');
    if (kind === 'booking') {
      if (!hasIds)
        throw this.fault(
          `it has no ${txRef === '' ? 'reference' : 'terminal'}, so it could be any advice's booking; ${IF_NO_BOOKING}`,
        );
      return this.take(Object.assign(this.bookingIn(cells, poi, txRef, figures), { text }), true);
    }
    passedOver[isKept ? 'titlesAndTotals' : 'leftOut'] += 1;
    if (isKept && this.titleRows.length < SHOWN) this.titleRows.push(this.row);
    if (kind === 'title') this.otherColumns.addTitle(this.row);
    const amount = figure ? pendingAmount(figure) : '';
    const ids = { poi: this.needsTerminal ? idText(poi) : null, txRef: idText(txRef) };
    this.take({ row: this.row, ...ids, amount, currency: null, type: null, time: null, text }, false);
  }

  facts(endsWithLineBreak: boolean): FileFacts {
    const { mapping, amounts, otherColumns, passedOver, titleRows, last } = this;
    const { poi, txRef, currency } = mapping.places;
    amounts.conclude(this.name);
    const end = last.cells.length - 1;
    const isShort = (end === poi || end === txRef) && cellAt(last.cells, end).length < cellAt(last.before, end).length;
    const types = [...this.otherTypes].map(([type, count]) => `${quoted(type)} (${count})`);
    const notes = [
      titleRows.length > 0 &&
        `Rows taken for titles or totals: ${titleRows.join(', ')}${passedOver.titlesAndTotals > SHOWN ? ', …' : ''}.`,
      types.length > 0 && `Types not taken for reversals or refunds: ${types.join(', ')}.`,
      amounts.sideOfSales !== '' && `Amounts with ${amounts.sideOfSales} are taken for sales, since most rows have it.`,
      currency === undefined && 'The file has no currency column.',
    ].filter((note) => note !== false);
    const cutRow = !endsWithLineBreak && last.row === this.row && isShort ? last.row : undefined;
    const mayBeRounded = !this.hasWholeLongReference;
    return { mapping, amounts, otherColumns, passedOver, lastRow: this.row, cutRow, mayBeRounded, notes };
  }

  private readonly fault: Fault = (cause, field) => new InputError(`${this.name}, row ${this.row}: ${cause}`, field);

  /** The amount and the returned amount. A zero gives way to the other. */
  private figuresIn(cells: string[]): (Figure & { isReturned?: true })[] {
    const { amount, minorAmount, returnedAmount } = this.mapping.places;
    const own = figureOf(cellAt(cells, amount ?? minorAmount));
    const returned = returnedAmount === undefined ? undefined : figureOf(cellAt(cells, returnedAmount));
    if (!returned || (own && isZero(returned))) return own ? [own] : [];
    return [...(own && !isZero(own) ? [own] : []), { ...returned, isReturned: true }];
  }

  private bookingIn(
    cells: string[],
    poi: string,
    txRef: string,
    figures: ReturnType<RowReader['figuresIn']>,
  ): Booking<PendingAmount> {
    const { row, fault } = this;
    const { places, types } = this.mapping;
    const [figure, second] = figures;
    const unread = [places.amount ?? places.minorAmount, places.returnedAmount]
      .map((place) => cellAt(cells, place))
      .find((text) => text !== figure?.text && !/^[-–]?$/.test(text) && !isFigure(text));
    if (!figure || unread !== undefined)
      throw fault(`expected an amount, and found ${quoted(unread ?? '')}; ${IF_NO_BOOKING}`);
    if (second) throw fault('it has both an amount and a returned amount, so what it books is not clear');
    if (cells.length > this.headedWidth && cells.slice(this.headedWidth).some((text) => text.trim()))
      throw fault('it has more cells than the header; a cell that holds the separator must be in quotes');
    const rounded = [poi, txRef].find((id) => /^\d(?:[.,]\d+)?E\+\d+$/i.test(id));
    if (rounded)
      throw fault(`a spreadsheet has rounded an id, as in 1.23457E+11; export the file again, with ids as text`);
    this.hasWholeLongReference ||= txRef.length > 15 && !looksRounded(txRef) && /^\d+$/.test(txRef);

    const written = cellAt(cells, places.currency);
    const currency = written ? currencyIn({ ...figure, currency: written }) : currencyIn(figure);
    if (written && !currency && !isFigure(`1 ${written}`))
      throw fault(`expected a currency such as EUR or 978, and found ${quoted(written)}`);
    const timeText = cellAt(cells, places.time);
    const time = timeText === '' ? null : readRowTime(timeText);
    if (time === undefined)
      throw fault(`expected a date, with or without a time, such as 2027-01-31 09:30, and found ${quoted(timeText)}`);
    const typeText = places.type === undefined ? undefined : plainValue(cellAt(cells, places.type));
    const type = types.get(typeText ?? '') ?? null;
    if (typeText !== undefined && !type && (this.otherTypes.has(typeText) || this.otherTypes.size < SHOWN))
      this.otherTypes.set(typeText, (this.otherTypes.get(typeText) ?? 0) + 1);

    this.otherColumns.add(row, cells);
    this.last = { row, cells, before: this.last.cells };
    const amount = this.amounts.read(figure, figure.isReturned === true, row, fault);
    return { row, poi: this.needsTerminal ? idText(poi) : null, txRef: idText(txRef), amount, currency, type, time };
  }

  private repeatsHeader(cells: string[]): boolean {
    const { places } = this.mapping;
    const isSame = (place: number | undefined): boolean => cellAt(cells, place) === cellAt(this.header.headings, place);
    const heading = cellAt(this.header.headings, places.txRef);
    if (heading === '' || this.row < this.header.row || !cells.some((cell) => cell.trim() === heading)) return false;
    if (Object.values(places).every(isSame)) return true;
    // Unless `where` leaves it out, and so presumably the rows under it.
    if (!this.mapping.keeps(cells)) return false;
    throw this.fault('it is a header with other columns than the first; export each part as a file of its own');
  }

  /** What is not plainly a title or a total must be a booking. */
  private kindOf(
    cells: string[],
    poi: string,
    txRef: string,
    hasIds: boolean,
    hasAmount: boolean,
  ): 'booking' | 'title' | 'total' {
    if (this.row < this.header.row) {
      const isLikeBooking = hasIds && hasAmount && [txRef, poi || txRef].every((id) => /^\S*\d\S*$/.test(id));
      if (!isLikeBooking || this.stated.headerRow !== undefined || cells.length < this.headedWidth) return 'title';
      throw this.fault(
        `it looks like a booking, and stands above the header; say which row that is, or 0`,
        'headerRow',
      );
    }
    // A shop or a terminal may be named Total too.
    const isLabel = (cell: string): boolean => TOTAL.test(cell) && /^(?:[\p{L}\s:()]*|\S+-total:?)$/iu.test(cell);
    if (hasIds && hasAmount) return isLabel(poi || txRef) ? 'total' : 'booking';
    const filled = cells.map((cell) => cell.trim()).filter(Boolean);
    const [first = ''] = filled;
    const hasId = poi + txRef !== '';
    const hasNumberedIds = /\d/.test(txRef) && /\d/.test(poi) && !TOTAL.test(poi) && !/\s/.test(txRef);
    if ((hasId ? [first, poi, txRef] : filled).some((cell) => TOTAL.test(cell)) && !hasNumberedIds) return 'total';
    if (hasAmount) return !hasId && filled.length <= 2 ? 'total' : 'booking';
    if (
      !hasIds &&
      filled.some((cell) => cell.split(/[,;\t|]/).length > 2 && cell.split(/[,;\t|]/).filter(isFigure).length > 1)
    )
      throw this.fault(`it seems to be a whole row in one cell, or to have another separator; ${IF_NO_BOOKING}`);
    return !hasId ||
      (filled.length <= 2 && /^#|^\p{L}{2,}(?:[\s:=]|$)/u.test(first) && (filled.length === 1 || /[\s:=#]/.test(first)))
      ? 'title'
      : 'booking';
  }

  /** A name that was cut after its opening quote takes in the rows that follow, as far as the next quote. */
  private checkQuotes(cells: string[]): void {
    const { separator, width } = this.header;
    const { txRef } = this.mapping.places;
    const isComplete = (own: string[]): boolean => /^\S+$/.test(cellAt(own, txRef)) && this.figuresIn(own).length > 0;
    const isLikeRow = (own: string[]): boolean =>
      isComplete(own) ||
      (own.length >= width && own.some(isFigure) && own.filter((cell) => /\d/.test(cell)).length > 2);
    const lines = cells.join(separator).split(/[\r\n]+/);
    const rows = lines.filter((line) => isLikeRow(line.replaceAll('"', '').split(separator))).length;
    if (rows > Number(isComplete(cells))) throw this.fault(OPEN_QUOTE);
  }
}

export function looksRounded(txRef: string): boolean {
  return /^\d{15}0+$/.test(txRef);
}

/** A program that took a column for numbers writes `12003.0`. */
function idText(cell: string): string {
  return cell.endsWith('.0') ? cell.replace(/^(\d+)\.0$/, '$1') : cell;
}
