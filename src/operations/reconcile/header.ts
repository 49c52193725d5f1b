import { separatorNamed } from '../../config/values.ts';
import { InputError } from '../input-error.ts';
import type { CsvFile } from './csv-file.ts';
import { isFigure } from './file-amounts.ts';
import { type Columns, type Layout, isPosition, placesIn, placesOf } from './layout.ts';

/** Finds a file's separator and header, where the layout does not state them. */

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
