import { REMOVED } from '../backend.ts';

/** With 5 million marks, one new key in twenty is taken for a known one, and is looked up on disk. */
const BITS = 2 ** 25;
/** Where three words of a key's keyed hash start, behind the time. */
const WORDS = [8, 16, 24];

class Generation {
  readonly bits = new Uint8Array(BITS / 8);
  expiresAt = -Infinity;
}

/**
 * A Bloom filter of the duplicate marks on disk, which only this process writes. Nearly every message is new, and so
 * is checked with no read (D4). Bits cannot be taken out, so the older of two generations goes when all of it has expired.
 */
export class MarkFilter {
  /** Until the marks of earlier processes have been added, it can rule nothing out. */
  isComplete = false;
  private older = new Generation();
  private newer = new Generation();

  add(key: string, expiresAt: number, nowMs: number): void {
    if (expiresAt === REMOVED) return;
    if (this.older.expiresAt <= nowMs) [this.older, this.newer] = [this.newer, new Generation()];
    const { bits } = this.newer;
    for (const bit of bitsOf(key)) bits[bit >>> 3] = (bits[bit >>> 3] ?? 0) | (1 << (bit & 7));
    this.newer.expiresAt = Math.max(this.newer.expiresAt, expiresAt);
  }

  mayHave(key: string): boolean {
    const wanted = bitsOf(key);
    const isIn = ({ bits }: Generation): boolean => wanted.every((bit) => (bits[bit >>> 3] ?? 0) & (1 << (bit & 7)));
    return !this.isComplete || isIn(this.newer) || isIn(this.older);
  }
}

function bitsOf(key: string): number[] {
  return WORDS.map((start) => parseInt(key.slice(start, start + 7), 16) % BITS);
}
