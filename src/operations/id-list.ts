import { parse } from 'csv-parse/sync';
import { SUMMARY_FIELDS, type Summary, plainNumber } from '../ledger/summary.ts';
import type { Books } from './books.ts';
import { printable } from './formats.ts';
import { InputError, parseId } from './input.ts';

/** The columns that say which advice a row is about. Others, such as times, a spreadsheet rewrites at will. */
const COMPARED = SUMMARY_FIELDS.filter((field) => ['txRef', 'poi', 'function', 'xchgId'].includes(field));

export interface IdRow {
  id: number;
  line: number;
  /** What the row says of its entry. */
  says: Partial<Summary>;
}

export function idOf(text: string): number {
  const id = parseId(text);
  if (id === undefined)
    throw new InputError(`${printable(text)} is not an id; expected a number from \`unresolved list\``);
  return id;
}

/** The ids in a file from the back office: one a line, or a CSV with `id` and `txRef`. Throws on anything doubtful. */
export function idsIn(text: string, name: string): IdRow[] {
  if (text.includes('\0')) throw new InputError(`${name}: expected UTF-8 text or CSV; save it in that form`);
  const readings = [',', ';', '\t'].map((delimiter) => {
    const options = {
      delimiter,
      bom: true,
      info: true,
      relax_column_count: true,
      relax_quotes: true,
      record_delimiter: ['\r\n', '\n', '\r'],
    };
    const all = parse(text, options) as unknown as { record: string[]; info: { lines: number } }[];
    const rows = all.filter(({ record }) => record.some((cell) => cell.trim() !== ''));
    const headerAt = rows.findIndex(({ record }) => record.some((cell) => headingOf(cell) === 'id'));
    return { header: rows[headerAt]?.record.map(headingOf) ?? [], rows: rows.slice(headerAt + 1) };
  });
  // The right delimiter is the one that splits the heading into the most columns.
  const { header, rows } = readings.reduce((best, reading) =>
    reading.header.length > best.header.length ? reading : best,
  );
  if (header.indexOf('id') !== header.lastIndexOf('id'))
    throw new InputError(`${name}: there are two columns named id`);
  const column = Math.max(0, header.indexOf('id'));
  const hasOtherColumns = header.filter(Boolean).length > 1;
  if (hasOtherColumns && !header.includes('txref')) {
    throw new InputError(
      `${name}: expected a txRef column beside id, to show that these are the worklist's ids and not another system's`,
    );
  }
  const compared = COMPARED.filter((field) => header.includes(field.toLowerCase()));
  return rows.map(({ record, info }) => {
    const fits = record.every(
      (cell, index) => index === column || cell.trim() === '' || (hasOtherColumns && index < header.length),
    );
    const id = fits ? parseId(record[column] ?? '') : undefined;
    if (id === undefined)
      throw new InputError(
        `${name}, line ${info.lines}: expected one id a line, or a CSV with columns named id and txRef`,
      );
    const says = compared.map((field) => [field, record[header.indexOf(field.toLowerCase())] ?? '']);
    return { id, line: info.lines, says: Object.fromEntries(says) as IdRow['says'] };
  });
}

/** Another system's numbers can look like ours, so one row that disagrees stops them all (U2). */
export async function checkRows({ search }: Books, rows: IdRow[], file: string): Promise<void> {
  const telling = rows.filter(({ says }) => says.txRef !== undefined);
  const entries = new Map((await search.byIds(telling.map(({ id }) => id))).map((entry) => [entry.id, entry]));
  const faults = telling.flatMap((row) => {
    const entry = entries.get(row.id);
    if (!entry) return `line ${row.line}: there is no entry ${row.id}`;
    const field = disagreement(row, entry);
    return field ? `line ${row.line}: the ${field} of entry ${row.id} is ${printable(entry[field] ?? 'empty')}` : [];
  });
  if (faults.length === 0) return;
  const shown = faults.slice(0, 10).map((fault) => `${file}, ${fault}`);
  const verdict = `${faults.length} of ${rows.length} rows disagree with their entries, so nothing was changed`;
  throw new InputError([...shown, verdict].join('\n'));
}

/** The first field in which a row is about another advice than its entry. */
function disagreement({ says }: IdRow, entry: Summary): keyof Summary | undefined {
  return COMPARED.find((field) => says[field] !== undefined && plain(says[field]) !== plain(entry[field]));
}

/** Without what a spreadsheet drops (leading zeros) and what our own CSV adds for its sake (a leading quote). */
function plain(cell: string | null): string {
  return plainNumber((cell ?? '').replace(/^'/, '').trim());
}

function headingOf(cell: string): string {
  return cell.toLowerCase().replace(/[\s_-]/g, '');
}
