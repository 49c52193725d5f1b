import { SMALL_MESSAGE_BYTES } from './wire.ts';

const MIB = 1024 * 1024;

export const NO_ROOM = 'too many large messages at once';

/** The largest reply of the host that is held in memory. One that is streamed can be of any size. */
export const MAX_REPLY_BYTES = 16 * MIB;

/** How many bytes the messages in memory may take together (I3). */
export class ByteBudget {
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
