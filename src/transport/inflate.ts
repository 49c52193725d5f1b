import type { Transform } from 'node:stream';
import zlib, { createBrotliDecompress, createInflateRaw, createUnzip } from 'node:zlib';
import pLimit from 'p-limit';
import { MAX_MESSAGE_BYTES, type Payload, SMALL_MESSAGE_BYTES, plain } from './wire.ts';

const DECODERS = new Map<string, (body: Buffer) => Transform>([
  ['gzip', () => createUnzip()],
  ['x-gzip', () => createUnzip()],
  // .NET sends `deflate` without its zlib wrapper.
  ['deflate', (body) => (((body[0] ?? 0) & 0x0f) === 8 ? createUnzip() : createInflateRaw())],
  ['br', () => createBrotliDecompress()],
]);

/** Node has it from 22.15. HTTP allows it a window of 8 MiB, where its own limit is 128. */
const { createZstdDecompress } = zlib as { createZstdDecompress?: (options: object) => Transform };
const ZSTD_WINDOW_LOG_MAX = 100;
if (createZstdDecompress) DECODERS.set('zstd', () => createZstdDecompress({ params: { [ZSTD_WINDOW_LOG_MAX]: 23 } }));

/** A kilobyte can inflate to the size limit before anything counts it, so only a few bodies are inflated at once. */
const limited = pLimit(4);

function codingsIn(contentEncoding: string): string {
  const codings = contentEncoding.toLowerCase().split(/[\s,]+/);
  return codings.filter((coding) => coding !== '' && coding !== 'identity').join();
}

export function decoderFor(contentEncoding: string | undefined): ((body: Buffer) => Transform) | undefined {
  return contentEncoding === undefined ? undefined : DECODERS.get(codingsIn(contentEncoding));
}

export function cannotBeUndone(contentEncoding: string | undefined): boolean {
  return codingsIn(contentEncoding ?? '') !== '' && !isCompressed(contentEncoding);
}

export function isCompressed(contentEncoding: string | undefined): boolean {
  return decoderFor(contentEncoding) !== undefined;
}

/** A compressed body with its content, of which no more than the size limit is ever inflated. It never rejects. */
export async function inflated(body: Buffer, contentEncoding: string | undefined): Promise<Payload> {
  const createDecoder = decoderFor(contentEncoding);
  if (!createDecoder || body.length === 0) return plain(body);
  const unread = { body, content: Buffer.alloc(0), truncated: 'corrupt' } as const;
  return limited(() => inflate(body, createDecoder(body))).catch(() => unread);
}

/** What the rules are shown of a message that there is no room for, so that an advice is still listed (U1). */
export function startOnly(content: Buffer): Payload {
  const start = Buffer.from(content.subarray(0, SMALL_MESSAGE_BYTES));
  return { body: start, content: start, truncated: 'no_room' };
}

function inflate(body: Buffer, decoder: Transform): Promise<Payload> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let length = 0;
    const finish = (truncated?: Payload['truncated']): void => {
      decoder.destroy();
      resolve({
        body,
        content: Buffer.concat(chunks),
        truncated: body.length > MAX_MESSAGE_BYTES ? 'oversize' : truncated,
      });
    };
    decoder.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      if ((length += chunk.length) > MAX_MESSAGE_BYTES) finish('oversize');
    });
    decoder.on('end', finish);
    // A body that only claims to be compressed is read as it is, since the host may do the same.
    decoder.on('error', () => (length === 0 && body[0] !== 0x1f ? resolve(plain(body)) : finish('corrupt')));
    decoder.end(body);
  });
}
