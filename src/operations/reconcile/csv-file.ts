/* oxlint-disable no-control-regex -- files are told apart by their first bytes */
import { isUtf8 } from 'node:buffer';
import { Readable, pipeline } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import { InputError } from '../input-error.ts';

/** A CSV file as a back office saves it, in any usual encoding, with any usual separator, and perhaps with a title. */

export interface FileSource {
  name: string;
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface CsvFile {
  headings: string[];
  /** The number of the row after the header, as a spreadsheet shows it. */
  firstRow: number;
  /** Empty rows are among them, so that the rows can be counted. */
  records: AsyncIterable<string[]>;
}

const SEPARATORS = [',', ';', '\t', '|'];
/** The header is looked for this far. */
const HEAD_ROWS = 50;
const PIECE_BYTES = 64 * 1024;
const MAX_ROW_BYTES = 64 * 1024;

const OTHER_FORMATS: [RegExp, string][] = [
  [/^PK[\x03\x05]/, 'an Excel workbook or a ZIP archive'],
  [/^\xd0\xcf\x11\xe0/, 'an Excel workbook'],
  [/^\x1f\x8b/, 'compressed with gzip'],
  [/^%PDF/, 'a PDF'],
  [/^(?:\xef\xbb\xbf)?\s*<[?!a-z]/i, 'XML or HTML'],
  [/^(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"/, 'JSON'],
];

const OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
  max_record_size: MAX_ROW_BYTES,
};

/** The header is the first row to which `scoreOf` gives the most. */
export async function openCsv(source: FileSource, scoreOf: (cells: string[]) => number): Promise<CsvFile> {
  const text = textOf(source);
  const { value: head = '' } = await text.next();
  if (head.trim() === '') throw new InputError(`${source.name} is empty`);
  let best = { score: -1, delimiter: ',', headings: [] as string[], row: 0, end: 0 };
  for (const delimiter of SEPARATORS) {
    // A cut or a wrong separator can leave a quote open, which only means that this is not the header.
    const options = { ...OPTIONS, delimiter, to: HEAD_ROWS, info: true, skip_records_with_error: true };
    const rows = parseAll(head, options) as unknown as { record: string[]; info: { bytes: number } }[];
    rows.forEach(({ record, info }, index) => {
      const headings = record.map((cell) => cell.trim());
      const score = scoreOf(headings);
      if (score > best.score) best = { score, delimiter, headings, row: index + 1, end: info.bytes };
    });
  }
  const { delimiter, headings, row, end } = best;

  async function* rest(): AsyncGenerator<string | Buffer> {
    yield Buffer.from(head).subarray(end);
    yield* text;
  }
  async function* records(): AsyncGenerator<string[]> {
    // The parser is slow on rows that differ in length from its first, so it gets one like the header, and no title.
    const parser = parse({ ...OPTIONS, delimiter, from: 2 });
    parser.write(`${headings.map(() => '""').join(delimiter)}\n`);
    try {
      yield* pipeline(Readable.from(rest(), { highWaterMark: 1 }), parser, () => undefined);
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      // Its own message quotes the file, which may hold card numbers.
      throw new InputError(
        `${source.name}, row ${row + parser.info.records}: a quote is not closed, or this is not CSV`,
      );
    }
  }
  return { headings, firstRow: row + 1, records: records() };
}

/** The file as text. The first piece is long enough to hold the header. */
async function* textOf({ name, chunks }: FileSource): AsyncGenerator<string, undefined> {
  let decode: ((bytes: Buffer, isLast: boolean) => string) | undefined;
  let held: Buffer = Buffer.alloc(0);
  const take = (length: number, isLast: boolean): string => {
    const bytes = held.subarray(0, length);
    held = held.subarray(length);
    const text = (decode ??= decoderFor(bytes, name))(bytes, isLast);
    if (text.includes('\0')) throw new InputError(`${name} is not text; save it as CSV`);
    return text;
  };
  for await (const chunk of chunks) {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    held = held.length > 0 ? Buffer.concat([held, bytes]) : bytes;
    while (held.length > PIECE_BYTES) {
      // No piece ends within a character of UTF-8.
      let length = PIECE_BYTES;
      while (length > PIECE_BYTES - 3 && ((held[length] ?? 0) & 0xc0) === 0x80) length -= 1;
      yield take(length, false);
    }
  }
  // DOS ends a file with Ctrl-Z.
  yield take(held.length, true).replace('\x1a', '');
}

function decoderFor(head: Buffer, name: string): (bytes: Buffer, isLast: boolean) => string {
  const start = head.toString('latin1', 0, 64);
  const other = OTHER_FORMATS.find(([signature]) => signature.test(start));
  if (other) throw new InputError(`${name} is ${other[1]}, not CSV; save it as CSV`);
  const isLittleEndian = /^(?:\xff\xfe|[^\0]\0[^\0]\0)/.test(start);
  const isBigEndian = /^(?:\xfe\xff|\0[^\0]\0[^\0])/.test(start);
  if (isLittleEndian || isBigEndian) {
    const decoder = new TextDecoder(isBigEndian ? 'utf-16be' : 'utf-16le');
    return (bytes, isLast) => decoder.decode(bytes, { stream: !isLast });
  }
  // As a stream, since some releases of Node otherwise take this code page for Latin-1, which has no euro sign.
  const windows = new TextDecoder('windows-1252');
  return (bytes) =>
    isUtf8(bytes) ? bytes.toString().replaceAll('\uFEFF', '') : windows.decode(bytes, { stream: true });
}
