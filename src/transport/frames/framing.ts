import type { MessageFormat } from '../handler.ts';
import { BufferList, MAX_REPLY_BYTES, REPLY_BUDGET, Reservation } from '../memory.ts';
import { type HostReply, NOT_PARSED, type Outbound, SMALL_MESSAGE_BYTES, plain } from '../wire.ts';

/** The largest frame that a terminal may send, unless it is a batch (I3). */
export const MAX_FRAME_BYTES = 64 * 1024 * 1024;

const LENGTH_BYTES = 4;

/** What goes before a message: its length, as 4 bytes, big-endian, that do not count themselves. */
export function lengthOf(message: Buffer, bytesToCome = 0): Buffer {
  const length = Buffer.allocUnsafe(LENGTH_BYTES);
  length.writeUInt32BE(message.length + bytesToCome);
  return length;
}

export function frame(message: Buffer): Buffer {
  return Buffer.concat([lengthOf(message), message]);
}

/** A frame has no way to say that it is compressed. */
export function messageOf({ body, content, truncated }: Pick<Outbound, 'body' | 'content' | 'truncated'>): Buffer {
  return content && !truncated ? content : body;
}

/** A frame as the rules see a reply. */
export function replyOf(message: Buffer, format: Pick<MessageFormat, 'parse'>): HostReply {
  const reply = { status: 200, headers: ['Content-Type', 'application/xml'], ...plain(message) };
  return { ...reply, parsed: format.parse(reply, 'reply') };
}

/** Stands for the reply to a message that gets none. */
export function noReply(): HostReply {
  return { status: 204, headers: [], ...plain(Buffer.alloc(0)), parsed: NOT_PARSED };
}

/** Collects frames from bytes that may be split anywhere. */
export class FrameReader {
  private readonly bytes = new BufferList();
  private expected: number | undefined;
  private skipping = 0;

  constructor(private readonly maxBytes = MAX_FRAME_BYTES) {}

  /** Bytes pushed and not yet given out. */
  get buffered(): number {
    return this.bytes.length;
  }

  /** Whether some of a frame that was skipped is still to come. */
  get isSkipping(): boolean {
    return this.skipping > 0;
  }

  push(chunk: Buffer): void {
    const skipped = Math.min(this.skipping, chunk.length);
    this.skipping -= skipped;
    if (skipped < chunk.length) this.bytes.push(skipped > 0 ? chunk.subarray(skipped) : chunk);
  }

  /** The length of the next message, once that has come. */
  get nextLength(): number | undefined {
    if (this.bytes.length >= LENGTH_BYTES) this.expected ??= this.bytes.whole().readUInt32BE(0);
    return this.expected;
  }

  /** The next whole message, if there is one. `too_large` as soon as a length is past the limit. */
  next(): Buffer | 'too_large' | undefined {
    const { bytes, nextLength } = this;
    if (nextLength === undefined) return undefined;
    if (nextLength > this.maxBytes) return 'too_large';
    const end = LENGTH_BYTES + nextLength;
    if (bytes.length < end) return undefined;
    const message = bytes.whole().subarray(LENGTH_BYTES, end);
    bytes.drop(end);
    this.expected = undefined;
    return message;
  }

  /** The first bytes of the frame that `next` has found unfinished. */
  peek(count: number): Buffer {
    return this.bytes.start(LENGTH_BYTES + count).subarray(LENGTH_BYTES);
  }

  /** Gives all that has come of that frame. The caller must `take` the rest. */
  takeStart(): Buffer {
    this.expected = undefined;
    return this.take(Infinity).subarray(LENGTH_BYTES);
  }

  take(atMost: number): Buffer {
    const bytes = this.bytes.whole().subarray(0, atMost);
    this.bytes.drop(bytes.length);
    return bytes;
  }

  /** Gives up the frame that `next` has found unfinished, and gives a copy of its start. */
  skip(): Buffer {
    const { bytes } = this;
    const start = this.peek(SMALL_MESSAGE_BYTES);
    this.skipping = LENGTH_BYTES + (this.expected ?? 0) - bytes.length;
    this.expected = undefined;
    bytes.clear();
    return start;
  }
}

export const TOO_LARGE = "the host's frame is too large to hold";

/** Collects a host's frames, within the budget for replies. */
export class HostFrameReader {
  private readonly frames = new FrameReader(MAX_REPLY_BYTES);
  private readonly reservation = new Reservation(REPLY_BUDGET);

  /** Gives each frame that is now whole to `onFrame`. False if the next one cannot be held. */
  read(bytes: Buffer, onFrame: (message: Buffer) => void): boolean {
    const { frames } = this;
    frames.push(bytes);
    for (let message = frames.next(); message; message = frames.next()) {
      if (message === 'too_large') return false;
      onFrame(message);
    }
    return this.reservation.resize(frames.buffered);
  }

  release(): void {
    this.reservation.release();
  }
}
