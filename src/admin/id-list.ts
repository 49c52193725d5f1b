import { parse } from 'csv-parse/sync';

export function parseId(text: string): number | undefined {
  return /^\d{1,15}$/.test(text.trim()) ? Number(text) : undefined;
}

/** The ids in a file from the back office: one a line, or a CSV with an `id` column. Throws on anything doubtful. */
export function idsIn(text: string, name: string): number[] {
  if (text.includes('\0')) throw new Error(`${name}: expected UTF-8 text or CSV; save it in that form`);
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
    const headerAt = rows.findIndex(({ record }) => record.some(isIdHeading));
    return { header: rows[headerAt]?.record ?? [], rows: rows.slice(headerAt + 1) };
  });
  // The right delimiter is the one that splits the heading into the most columns.
  const { header, rows } = readings.reduce((best, reading) =>
    reading.header.length > best.header.length ? reading : best,
  );
  if (header.filter(isIdHeading).length > 1) throw new Error(`${name}: there are two columns named id`);
  const column = Math.max(0, header.findIndex(isIdHeading));
  return rows.map(({ record, info }) => {
    const fits = record.slice(Math.max(1, header.length)).every((cell) => cell.trim() === '');
    const id = fits ? parseId(record[column] ?? '') : undefined;
    if (id === undefined)
      throw new Error(`${name}, line ${info.lines}: expected one id a line, or a CSV with a column named id`);
    return id;
  });
}

function isIdHeading(cell: string): boolean {
  return cell.trim().toLowerCase() === 'id';
}
