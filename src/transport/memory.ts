import { PassThrough } from 'node:stream';
import { SMALL_MESSAGE_BYTES } from './wire.ts';

/** What messages take in memory, and the bounds on that. Past them, large messages are refused and small ones pass. */

/** A piece costs some hundred bytes of memory however short it is, so short ones are joined this many at a time. */
const RUN = 64;
const SHORT_RUN_BYTES = RUN * 1024;
const EMPTY = Buffer.alloc(0);

/** Bytes that arrive in pieces, kept in memory proportional to their length however they are split (I3). */
export class BufferList {
  length = 0;
  private pieces: Buffer[] = [];
  private runPieces = 0;
  private runBytes = 0;

  push(piece: Buffer): void {
    this.pieces.push(piece);
    this.length += piece.length;
    this.runBytes += piece.length;
    if (++this.runPieces < RUN) return;
    if (this.runBytes < SHORT_RUN_BYTES) {
      // Not from Node's shared pool, of which a few bytes would keep a whole slab alive.
      const joined = Buffer.allocUnsafeSlow(this.runBytes);
      let offset = 0;
      for (const short of this.pieces.splice(-RUN)) offset += short.copy(joined, offset);
      this.pieces.push(joined);
    }
    this.runPieces = this.runBytes = 0;
  }

  /** All of it, in one buffer. */
  whole(): Buffer {
    if (this.pieces.length === 1 && this.pieces[0]) return this.pieces[0];
    const bytes = Buffer.concat(this.pieces, this.length);
    this.replace(bytes);
    return bytes;
  }

  /** A copy of the first `count` bytes. */
  start(count: number): Buffer {
    return Buffer.concat(this.pieces, Math.min(count, this.length));
  }

  clear(): void {
    this.replace(EMPTY);
  }

  /** Forgets the first `count` bytes. */
  drop(count: number): void {
    if (count === this.length) return this.clear();
    const rest = this.whole().subarray(count);
    // A short rest would keep the whole of a large message alive.
    this.replace(count > SHORT_RUN_BYTES && rest.length < count ? Buffer.from(rest) : rest);
  }

  private replace(bytes: Buffer): void {
    this.pieces = bytes.length > 0 ? [bytes] : [];
    this.length = bytes.length;
    this.runPieces = this.runBytes = 0;
  }
}

const MIB = 1024 * 1024;

export const NO_ROOM = 'too many large messages at once';

/** The largest reply of the host that is held in memory. One that is streamed can be of any size. */
export const MAX_REPLY_BYTES = 16 * MIB;

/** How many bytes the messages in memory may take together (I3). */
class ByteBudget {
  usedBytes = 0;

  constructor(readonly maxBytes: number) {}

  get isSpent(): boolean {
    return this.usedBytes > this.maxBytes;
  }

  get isHalfSpent(): boolean {
    return this.usedBytes > this.maxBytes / 2;
  }
}

// Memory is the process's, so all routes share these. They are apart so that senders cannot use up the replies' room.
export const REQUEST_BUDGET = new ByteBudget(72 * MIB);
export const REPLY_BUDGET = new ByteBudget(32 * MIB);

/** What the process takes with no connection and no waiting advice, with the budgets above as good as spent. */
const BASE_BYTES = 240 * MIB;
const CONNECTION_BYTES = { plain: 6 * 1024, tls: 72 * 1024 };
/** Apart from its message. */
const WAITING_ADVICE_BYTES = 14 * 1024;
/** Memory that connections have given back is of no use to advices, so each has a share of its own. */
const SHARE_OF_CONNECTIONS = 0.6;
const AT_LEAST = 512;

/** How many connections on each listener, and how many advices that wait for the host, fit in this much memory. */
export function whatFitsIn(
  memoryBytes: number,
  listeners: (keyof typeof CONNECTION_BYTES)[],
  maxConnections: number,
): { connections: number; waitingAdvices: number } {
  const fitting = (bytes: number, each: number): number => Math.max(AT_LEAST, Math.floor(bytes / each));
  const roomBytes = memoryBytes - BASE_BYTES;
  const bytesOfOneEach = listeners.reduce((sum, kind) => sum + CONNECTION_BYTES[kind], 0);
  const connections = fitting(roomBytes * SHARE_OF_CONNECTIONS, bytesOfOneEach);
  const leftBytes = roomBytes - Math.min(connections, maxConnections) * bytesOfOneEach;
  return { connections, waitingAdvices: fitting(leftBytes, WAITING_ADVICE_BYTES) };
}

/** One message's share of a budget. */
export class Reservation {
  private bytes = 0;

  constructor(private readonly budget: ByteBudget) {}

  /** Counts the message as this long. False if there is no room for that, and it must be released. */
  resize(bytes: number): boolean {
    this.budget.usedBytes += bytes - this.bytes;
    this.bytes = bytes;
    return bytes <= SMALL_MESSAGE_BYTES || !this.budget.isSpent;
  }

  release(): void {
    this.resize(0);
  }
}

/** Pieces on their way to a reader that may be slower. While it needs a drain, the socket behind it is not read. */
export function piecesFor(onDrain: () => void): PassThrough {
  return new PassThrough({ highWaterMark: 64 * 1024 }).on('drain', onDrain).on('close', onDrain);
}
