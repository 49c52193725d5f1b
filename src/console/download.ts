import { ReadableStream } from 'node:stream/web';
import { setImmediate } from 'node:timers/promises';
import type { Books } from '../operations/books.ts';
import { type Listing, type Rows, csv } from '../operations/formats.ts';
import type { PageContext } from './context.ts';

const PIECE_LENGTH = 65_536;
/** Without it Excel takes the file for the machine's own code page. */
const BOM = '\uFEFF';

export const csvHeaders = (name: string): Record<string, string> => ({
  'Content-Type': 'text/csv; charset=utf-8',
  'Content-Disposition': `attachment; filename="${name}"`,
});

/** Sends CSV as it is read. A fault in the first piece gets its page, and a later one breaks the download. */
export function downloadCsv<Row>(
  c: PageContext,
  name: string,
  listing: Listing<Row>,
  rowsOf: (books: Books) => Rows<Row>,
): Promise<Response> {
  // Without this header the adapter takes an early fault for the end of the file.
  const headers = { ...csvHeaders(name), 'Transfer-Encoding': 'chunked' };
  return new Promise((resolve, reject) => {
    const send = async (books: Books): Promise<void> => {
      const pieces = inPieces(csv(rowsOf(books), listing));
      const first = await pieces.next();
      const { readable, writable } = new TextEncoderStream();
      resolve(c.body(readable, 200, headers));
      // Nothing would read the rest, and the store would stay open.
      if (c.req.method === 'HEAD') return;
      async function* all(): AsyncGenerator<string> {
        yield BOM + first.value;
        yield* pieces;
      }
      await ReadableStream.from(all()).pipeTo(writable, { signal: c.req.raw.signal });
    };
    c.var.books.use(send).catch(reject);
  });
}

async function* inPieces(rows: AsyncIterable<string>): AsyncGenerator<string> {
  let piece = '';
  for await (const row of rows) {
    piece += row;
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = '';
    // A fast reader would otherwise keep every other request waiting.
    await setImmediate();
  }
  yield piece;
}
