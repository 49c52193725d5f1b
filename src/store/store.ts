import type { BatchEntry } from '../ledger/doubles.ts';
import type { Counter, Entry, Kind, Loss, MatchTransaction } from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import type { Summary } from '../ledger/summary.ts';
import type { EntryFilter, EntryRow, Search } from './search.ts';

/** When room is short, the duplicate marks of requests are dropped, and those of advices are not (D4). */
export type MarkOwner = 'advice' | 'request';

/** Why enforce mode rejects a message. They are stored, and shown to users. */
export type Rejection = 'duplicate' | 'over_limit' | 'unreadable' | 'too_large' | 'bad_mac' | 'conflict';

/** What is counted by day, for the report. The names are stored. */
export type DailyCount =
  | Rejection
  | `counter_${number}`
  | `batch_${'transfers' | 'entries' | 'repeats' | 'repeats_of_captures' | 'unreadable'}`;

/** Listed entries that are alike, and the sum of their amounts. */
export interface ListedGroup extends Pick<Summary, 'type' | 'function' | 'currency'> {
  listed: number;
  count: number;
  oldest: number;
  amount: number;
}

/** What is meant to be done every day. The names are stored. */
export type Job = 'reconciliation' | 'backup';

export interface StoreStatus {
  listed: Record<Kind, number>;
  listedGroups: ListedGroup[];
  /** The date on which the oldest entry on the worklist arrived. */
  oldestListedAt: number | undefined;
  bytes: number;
  walBytes: number;
  lastLoss: Loss | undefined;
  /** Those that have ever succeeded, with the last date. */
  jobs: { name: Job; succeededOn: number }[];
  /** Why advices cannot be recorded, if they cannot. */
  fault: string | undefined;
}

export interface EntryRef {
  id: number;
  key: string;
}

export interface Store {
  readonly search: Search;
  /**
   * Runs `change` on the entries under `keys` and commits its writes durably, as one atomic step.
   * The first key names the match. Later ones may be shared with other matches.
   * `change` may run more than once. After a rejection the writes may or may not have been committed.
   * `expected` is what the caller takes the match's entries to be. If it is right, it saves a read.
   */
  update<T>(keys: Keys, change: (match: MatchTransaction) => T, expected?: Entry[]): Promise<T>;
  /** False if the mark was there already. It counts at once and is written behind. */
  addMark(keys: Keys, owner: MarkOwner, lifetimeMs: number): Promise<boolean>;
  removeMark(keys: Keys, owner: MarkOwner): void;
  /** Adds one to each counter, written behind. */
  tally(entry: Entry, counters: readonly Counter[]): void;
  /** Adds to a count of today's, written behind. */
  countToday(name: DailyCount, more?: number): void;
  /** Stores what a batch said of stored sales, and that these terminals sent one. It keeps trying, and never rejects. */
  recordBatch(entries: readonly BatchEntry[], terminals: readonly string[]): Promise<void>;
  /** Entries in flight whose proxy is gone. */
  abandoned(): Promise<EntryRef[]>;
  /** Deletes a small number of expired rows, and gives the age of the oldest that is overdue. */
  sweep(summaryLifetimeMs: number): Promise<{ lagMs: number }>;
  status(): Promise<StoreStatus>;
  /** Whether it has forgotten something that it would still hold, as of its last read or commit of entries (S5). */
  hasForgotten(retentionMs: number): boolean;
  /** How long ago a read or a write last failed, or another replica was last seen to be out of touch. */
  readonly sinceFailureMs: number;
  /** The entries that fit, one at a time. */
  summaries(filter: EntryFilter): AsyncIterable<EntryRow>;
  /** The next number of a named sequence, from 1. It is durable, and no process gets it again. */
  nextInSequence(name: string): Promise<number>;
  close(): Promise<void>;
}

/** The store cannot do what was asked. Its message names the cause, and contains no message data. */
export class StoreError extends Error {}
