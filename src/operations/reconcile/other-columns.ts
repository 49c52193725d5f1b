import { firstWhere } from '../../runtime/first-where.ts';
import { quoted } from './layout.ts';

/**
 * The columns that nobody has named. One of them may say, in any language, that a row is declined or pending. So where
 * the rows that agree read alike, a row is taken for a booking only if it reads so too (U6).
 */

/** A cell is kept as a number: one for each of a column's first texts, and a hash for any other. Empty is zero. */
interface Column {
  codes: Map<string, number>;
  texts: string[];
  pages: (Uint16Array | undefined)[];
}

const KEPT_TEXTS = 256;
const PAGE_ROWS = 4096;
/** So many rows must read alike, or so many have only a few words among them, to show what a booking looks like. */
const ALIKE_ROWS = 3;
const FEW_WORDS = 4;
const ROWS_WITH_FEW_WORDS = 20;
/** Such a row is doubted unless all that agree read so, since a payment that was accepted may have failed. */
const NO_BOOKING = /^(?:DECLINED?|DECL|DENIED|REFUSED|REJECTED|FAILED|PENDING|VOID(?:ED)?|CANCELL?ED|REVERSED|ERROR)$/;

/** What the rows that agree have in one place, for as long as that is only a few things. */
class Readings {
  private readonly counts = new Map<number, number>();

  get isVaried(): boolean {
    return this.counts.size > FEW_WORDS;
  }

  add(code: number): void {
    if (!this.isVaried) this.counts.set(code, (this.counts.get(code) ?? 0) + 1);
  }

  /** Whether there are enough rows, and alike enough, to show that this is not how a booking reads. */
  excludes(code: number, isWord: (code: number) => boolean): boolean {
    const counts = [...this.counts];
    if (this.isVaried || this.counts.has(code) || counts.length === 0) return false;
    if (counts.length === 1) return counts.every(([, rows]) => rows >= ALIKE_ROWS);
    return (
      counts.every(([each]) => isWord(each)) && counts.reduce((sum, [, rows]) => sum + rows, 0) >= ROWS_WITH_FEW_WORDS
    );
  }

  isAlways(code: number): boolean {
    return this.counts.size === 1 && (this.counts.get(code) ?? 0) >= ALIKE_ROWS;
  }
}

export class OtherColumns {
  private readonly columns = new Map<number, Column>();
  /** By place, of all the rows that agree, and of those of each type of advice. */
  private readonly all = new Map<number, Readings>();
  private readonly byType = new Map<string, Map<number, Readings>>();
  /** Each title that follows a booking begins one. */
  private readonly sections = [{ firstRow: 0, agrees: false }];
  private lastRow = 0;

  /** The column of types is among them, since its values that are not stated may be of fees or declines too. */
  constructor(
    private readonly named: ReadonlySet<number>,
    private readonly typePlace: number | undefined,
    private readonly nameOf: (place: number) => string,
  ) {}

  addTitle(row: number): void {
    if (this.lastRow > (this.sections.at(-1)?.firstRow ?? 0)) this.sections.push({ firstRow: row, agrees: false });
  }

  add(row: number, cells: string[]): void {
    this.lastRow = row;
    for (let place = 0; place < cells.length; place++) {
      const text = this.named.has(place) && place !== this.typePlace ? '' : cells[place]?.trim().toUpperCase();
      if (!text) continue;
      let column = this.columns.get(place);
      if (!column) this.columns.set(place, (column = { codes: new Map(), texts: [''], pages: [] }));
      (column.pages[Math.floor(row / PAGE_ROWS)] ??= new Uint16Array(PAGE_ROWS))[row % PAGE_ROWS] = codeOf(
        text,
        column,
      );
    }
  }

  agree(row: number, type: string): void {
    this.sectionOf(row).agrees = true;
    const ofType = this.byType.get(type) ?? new Map<number, Readings>();
    this.byType.set(type, ofType);
    for (const [place, column] of this.columns) {
      const code = codeAt(row, column);
      for (const readings of place === this.typePlace ? [ofType] : [ofType, this.all]) {
        if (!readings.has(place)) readings.set(place, new Readings());
        readings.get(place)?.add(code);
      }
    }
  }

  /** Why the row may be no booking of an advice of this type. Its own type need not be looked at if that was stated. */
  doubt(row: number, type: string, isTypeStated: boolean): string | undefined {
    for (const [place, column] of this.columns) {
      if (place === this.typePlace && isTypeStated) continue;
      const code = codeAt(row, column);
      const text = column.texts[code] ?? '0';
      const isWord = (each: number): boolean => !/\d/.test(column.texts[each] ?? '0');
      const readings = [this.all.get(place), this.byType.get(type)?.get(place)];
      const isOdd = readings.some((each) => each?.excludes(code, isWord));
      // What has digits may be part of a card's data.
      const shown = isWord(code) ? quoted(text) : 'something else';
      if (isOdd) return `row ${row} has ${shown} in ${this.nameOf(place)}, unlike the rows that agree`;
      if (NO_BOOKING.test(text) && !readings.some((each) => each?.isAlways(code)))
        return `row ${row} has ${shown} in ${this.nameOf(place)}`;
    }
    return undefined;
  }

  /** A title may say that the rows under it are declined. */
  doubtOfSection(row: number): string | undefined {
    const hasOthers = (this.sections[1]?.firstRow ?? Infinity) < this.lastRow;
    return hasOthers && !this.sectionOf(row).agrees ? `no row agrees in the section that has row ${row}` : undefined;
  }

  private sectionOf(row: number): { agrees: boolean } {
    const { sections } = this;
    return (
      sections[firstWhere(sections.length, (index) => (sections[index]?.firstRow ?? 0) > row) - 1] ?? { agrees: false }
    );
  }
}

function codeAt(row: number, { pages }: Column): number {
  return pages[Math.floor(row / PAGE_ROWS)]?.[row % PAGE_ROWS] ?? 0;
}

function codeOf(text: string, { codes, texts }: Column): number {
  const known = codes.get(text);
  if (known !== undefined) return known;
  if (texts.length < KEPT_TEXTS && text.length <= 100) {
    codes.set(text, texts.length);
    return texts.push(text) - 1;
  }
  let hash = 0;
  for (let index = 0; index < text.length; index++)
    hash = (hash * 31 + text.charCodeAt(index)) % (2 ** 16 - KEPT_TEXTS - 1);
  return KEPT_TEXTS + hash;
}
