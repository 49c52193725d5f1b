import type { Entry } from '../ledger/entry.ts';
import type { Write } from '../ledger/folio.ts';
import type { Keys, MarkOwner, Store, StoreStatus } from '../ledger/store.ts';

/** The writes to one match, to be made only if its entries are still as they were read. */
export interface Change {
  keys: Keys;
  /** The sum of the revisions that were read. */
  revisions: number;
  /** The highest attempt that was read, or zero. */
  lastAttempt: number;
  writes: Write[];
}

/** A full store takes no new entry and no new try, but does take the outcomes of those in flight. */
export function takesRoom({ writes }: Change): boolean {
  return writes.some(({ entry, summary }) => summary !== undefined || entry.state === 'sent');
}

/** Marks by key, each with its expiry. */
export type Marks = Map<string, number>;
/** The expiry that takes a mark away. */
export const REMOVED = 0;

export interface Batch {
  changes: Change[];
  marks: Record<MarkOwner, Marks>;
  /** Retransmissions to add, by entry id. Each also sets `heardAt` to now. */
  tallies: Map<number, number>;
}

export type Verdict = 'committed' | 'stale' | 'full';

export interface Receipt {
  /** One for each change, in order. */
  verdicts: Verdict[];
  droppedMarks: number;
}

/** The store keys that a database has been written under, by fingerprint. */
export interface KeyRegister {
  fingerprints(): Promise<string[]>;
  /** Whether anything is still held under keys that end in `tag`. */
  holdsUnder(tag: string): Promise<boolean>;
  register(fingerprints: string[]): Promise<void>;
}

/** What a database must do to be a store. It knows no rule. */
export interface Backend extends KeyRegister, Pick<Store, 'abandoned' | 'summaries' | 'nextInSequence' | 'close'> {
  nowMs(): number;
  nextId(): number;
  readEntries(keys: Keys): Entry[] | Promise<Entry[]>;
  hasMark(keys: Keys, owner: MarkOwner): boolean | Promise<boolean>;
  /** One durable transaction. */
  commit(batch: Batch): Promise<Receipt>;
  sweep(summaryLifetimeMs: number): Promise<{ lagMs: number; droppedMarks: number }>;
  status(): Promise<StoreStatus>;
}

/** How much room is left, and what may still be written into it. */
export function roomFor(freeBytes: number, capacityBytes: number): { advices: boolean; requestMarks: boolean } {
  const MiB = 1024 * 1024;
  return {
    // The remainder is for the responses of advices in flight.
    advices: freeBytes >= Math.min(capacityBytes / 16, 32 * MiB),
    requestMarks: freeBytes >= Math.min(capacityBytes / 4, 256 * MiB),
  };
}

export const STORE_FULL = 'the store is full';
