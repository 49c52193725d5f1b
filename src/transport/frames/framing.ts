import { BufferList } from '../buffer-list.ts';

/** The largest frame, or reply of the host, that is held in memory (I3). */
export const MAX_FRAME_BYTES = 64 * 1024 * 1024;

const LENGTH_BYTES = 4;

/** A message behind its length, as 4 bytes, big-endian, that do not count themselves. */
export function frame(message: Buffer): Buffer {
  const framed = Buffer.allocUnsafe(LENGTH_BYTES + message.length);
  framed.writeUInt32BE(message.length);
  message.copy(framed, LENGTH_BYTES);
  return framed;
}

/** Gathers frames from bytes that may be split anywhere. */
export class FrameReader {
  private readonly bytes = new BufferList();
  private expected: number | undefined;

  /** Bytes pushed and not yet given out. */
  get buffered(): number {
    return this.bytes.length;
  }

  push(chunk: Buffer): void {
    this.bytes.push(chunk);
  }

  /** The next whole message, if there is one. `absurd` as soon as a length is past the limit. */
  next(): Buffer | 'too_large' | undefined {
    const { bytes } = this;
    if (bytes.length < LENGTH_BYTES) return undefined;
    this.expected ??= bytes.whole().readUInt32BE(0);
    if (this.expected > MAX_FRAME_BYTES) return 'too_large';
    const end = LENGTH_BYTES + this.expected;
    if (bytes.length < end) return undefined;
    const message = bytes.whole().subarray(LENGTH_BYTES, end);
    bytes.drop(end);
    this.expected = undefined;
    return message;
  }
}
