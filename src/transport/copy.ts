import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { decoderFor } from './inflate.ts';
import { BufferList } from './memory.ts';
import { type Copy, CopyError, type HeaderList, MAX_MESSAGE_BYTES, SMALL_MESSAGE_BYTES, headerValue } from './wire.ts';

/** No real XML shrinks by more, and each byte that comes out must be parsed. */
const MAX_INFLATION = 1000;

/** A copy of a body that passes, for a reader that may be slower than the body's sender, or may give up. */
export class BodyCopy implements Copy {
  wasCut = false;
  readonly content = this.inflate();
  private readonly pieces = new PassThrough({ highWaterMark: 64 * 1024 });
  private readonly first = new BufferList();
  private writtenBytes = 0;

  /** `onDrain` is called when it ceases to be behind. */
  constructor(
    readonly headers: HeaderList,
    onDrain: () => void,
  ) {
    this.pieces.on('drain', onDrain).on('close', onDrain);
  }

  get isBehind(): boolean {
    return this.pieces.writableNeedDrain;
  }

  get start(): Buffer {
    return this.first.start(SMALL_MESSAGE_BYTES);
  }

  write(piece: Buffer): void {
    this.writtenBytes += piece.length;
    if (this.pieces.writable) this.pieces.write(piece);
  }

  /** The reader still gets all that was written. */
  end({ wasCut = false } = {}): void {
    if (!this.pieces.writable) return;
    this.wasCut = wasCut;
    this.pieces.end();
  }

  close(): void {
    this.pieces.destroy();
  }

  private async *inflate(): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const piece of this.decoded()) {
      if (bytes < SMALL_MESSAGE_BYTES) this.first.push(Buffer.from(piece.subarray(0, SMALL_MESSAGE_BYTES)));
      bytes += piece.length;
      if (bytes > MAX_MESSAGE_BYTES + MAX_INFLATION * this.writtenBytes)
        throw new CopyError(`it inflates more than ${MAX_INFLATION} times`);
      yield piece;
    }
  }

  private async *decoded(): AsyncGenerator<Buffer> {
    const createDecoder = decoderFor(headerValue(this.headers, 'content-encoding'));
    if (!createDecoder) return yield* this.pieces;
    try {
      await once(this.pieces, 'readable');
      const first = (this.pieces.read() as Buffer | null) ?? Buffer.alloc(0);
      const decoder = createDecoder(first);
      decoder.write(first);
      yield* this.pieces.pipe(decoder);
    } catch {
      throw new CopyError('its compressed body is damaged');
    } finally {
      this.close();
    }
  }
}
