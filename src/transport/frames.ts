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
  /** Bytes pushed and not yet given out. */
  buffered = 0;
  private chunks: Buffer[] = [];
  private expected: number | undefined;

  push(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.buffered += chunk.length;
  }

  /** The next whole message, if there is one. `absurd` as soon as a length is past the limit. */
  next(): Buffer | 'absurd' | undefined {
    if (this.buffered < LENGTH_BYTES) return undefined;
    this.expected ??= this.joined().readUInt32BE(0);
    if (this.expected > MAX_FRAME_BYTES) return 'absurd';
    const end = LENGTH_BYTES + this.expected;
    if (this.buffered < end) return undefined;
    const bytes = this.joined();
    this.chunks = end < bytes.length ? [bytes.subarray(end)] : [];
    this.buffered -= end;
    this.expected = undefined;
    return bytes.subarray(LENGTH_BYTES, end);
  }

  private joined(): Buffer {
    const bytes = this.chunks.length === 1 && this.chunks[0] ? this.chunks[0] : Buffer.concat(this.chunks);
    this.chunks = [bytes];
    return bytes;
  }
}
