import type { Transform } from 'node:stream';
import { createBrotliDecompress, createInflateRaw, createUnzip } from 'node:zlib';
import { MAX_MESSAGE_BYTES, type Payload } from '../ledger/wire.ts';

const DECODERS = new Map<string, (body: Buffer) => Transform>([
  ['gzip', () => createUnzip()],
  ['x-gzip', () => createUnzip()],
  // .NET sends `deflate` without its zlib wrapper.
  ['deflate', (body) => (((body[0] ?? 0) & 0x0f) === 8 ? createUnzip() : createInflateRaw())],
  ['br', () => createBrotliDecompress()],
]);

export function isCompressed(contentEncoding: string | undefined): boolean {
  return contentEncoding !== undefined && DECODERS.has(contentEncoding.trim().toLowerCase());
}

/** A body with its content, of which no more than the size limit is ever inflated. */
export function payloadOf(body: Buffer, contentEncoding: string | undefined): Payload | Promise<Payload> {
  const createDecoder = contentEncoding === undefined ? undefined : DECODERS.get(contentEncoding.trim().toLowerCase());
  return createDecoder && body.length > 0 ? inflate(body, createDecoder(body)) : plain(body);
}

export function plain(body: Buffer): Payload {
  return body.length > MAX_MESSAGE_BYTES
    ? { body, content: body.subarray(0, MAX_MESSAGE_BYTES), cut: 'oversize' }
    : { body, content: body };
}

function inflate(body: Buffer, decoder: Transform): Promise<Payload> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let length = 0;
    const finish = (cut?: Payload['cut']): void => {
      decoder.destroy();
      resolve({ body, content: Buffer.concat(chunks), cut: body.length > MAX_MESSAGE_BYTES ? 'oversize' : cut });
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
