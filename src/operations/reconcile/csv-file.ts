/* oxlint-disable no-control-regex -- files are told apart by their first bytes */
import { isUtf8 } from 'node:buffer';
import { Readable, pipeline } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import { InputError } from '../input.ts';

/** A CSV file as a back office saves it, in any usual encoding. */

export interface FileSource {
  name: string;
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface CsvFile {
  /** As many of its first rows as its first piece holds. */
  head(separator: string, rows: number): string[][];
  /** Every row, the empty ones too, so that they are numbered as in a spreadsheet. */
  rows(separator: string): AsyncIterable<string[]>;
  /** Once the rows have been read. */
  endsWithLineBreak(): boolean;
}

const PIECE_BYTES = 64 * 1024;
const MAX_ROW_BYTES = 64 * 1024;

export const OPEN_QUOTE = 'a quote is not closed; remove it, or export the file with each cell in quotes';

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

export async function openCsv(source: FileSource): Promise<CsvFile> {
  const text = textOf(source);
  const { value: start = '' } = await text.next();
  if (start.trim() === '') throw new InputError(`${source.name} is empty`);
  let last = start;

  async function* pieces(): AsyncGenerator<string> {
    yield start;
    for await (const piece of text) {
      // The parser's own limit does not count separators.
      if (piece.length > 0 && !/[\r\n]/.test(last + piece) && last.length + piece.length > MAX_ROW_BYTES)
        throw new InputError(`${source.name} has a row of more than ${MAX_ROW_BYTES} bytes`);
      last = piece || last;
      yield piece;
    }
  }
  async function* rows(delimiter: string): AsyncGenerator<string[]> {
    let count = 0;
    const parser = parse({ ...OPTIONS, delimiter });
    // The parser is ten times slower on a row that differs in length from its first, so to it each row is the first.
    Object.defineProperty(parser.info, 'records', {
      get: () => 0,
      set() {
        count += 1;
      },
    });
    try {
      yield* pipeline(Readable.from(pieces(), { highWaterMark: 1 }), parser, () => undefined);
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      // Its own message quotes the file, which may hold card numbers.
      throw new InputError(`${source.name}, row ${count + 1}: ${OPEN_QUOTE}`);
    }
  }
  return {
    // A cut or a wrong separator can leave a quote open, which only reading the whole file can tell.
    head: (delimiter, to) => parseAll(start, { ...OPTIONS, delimiter, to, skip_records_with_error: true }),
    rows,
    endsWithLineBreak: () => /[\r\n]$/.test(last),
  };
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
