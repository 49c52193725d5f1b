import type { BatchEntry } from '../ledger/doubles.ts';
import { type Counter, type Entry, IN_FLIGHT_STATES, type Loss } from '../ledger/entry.ts';
import type { Keys } from '../ledger/incoming-record.ts';
import type { Write } from '../ledger/match-transaction.ts';
import type { SqlReader } from './search.ts';
import type { Job, MarkOwner, Store, StoreStatus } from './store.ts';
import type { TrailWrite } from './trail/head.ts';

/** Any write to the entries under some keys, and any entry that comes or goes, changes one of these. */
export type MatchVersion = [entries: number, sumOfRevisions: number, highestAttempt: number];

export function versionOf(entries: Pick<Entry, 'revision' | 'attempt'>[]): MatchVersion {
  return [
    entries.length,
    entries.reduce((sum, { revision }) => sum + revision, 0),
    entries.reduce((highest, { attempt }) => Math.max(highest, attempt), 0),
  ];
}

/** `versionOf` in SQL. A change is refused as stale if this is no longer its version. */
export const MATCH_VERSION = 'count(*), coalesce(sum(revision), 0), coalesce(max(attempt), 0)';

/** The writes to one match, to be made only if its entries are still as they were read. */
export interface Change {
  keys: Keys;
  version: MatchVersion;
  writes: Write[];
}

/** A full store takes no new entry and no new try, but does take the outcomes of those in flight. */
export function takesRoom({ writes }: Change): boolean {
  return writes.some(({ entry, summary }) => summary !== undefined || IN_FLIGHT_STATES.includes(entry.state));
}

/** Whether it begins a try, after which the message goes to the host. */
export function isClaim({ writes, version: [, , highestAttempt] }: Change): boolean {
  return writes.some(({ entry }) => entry.attempt > highestAttempt && IN_FLIGHT_STATES.includes(entry.state));
}

/** Marks by key, each with its expiry. */
export type Marks = Map<string, number>;
/** The expiry that takes a mark away. */
export const REMOVED = 0;

export type Counts = Record<Counter, number>;

export interface Batch {
  changes: Change[];
  marks: Record<MarkOwner, Marks>;
  /** What to add, by entry id. A retransmission also sets `heardAt` to now. */
  tallies: Map<number, Counts>;
  /** What to add to today's counts, by name. */
  dailyCounts: Map<string, number>;
  /** What batch transfers said of stored sales, and the terminals that sent them. */
  batchEntries: BatchEntry[];
  batchTerminals: string[];
}

export type CommitResult = 'committed' | 'stale' | 'full';

export interface BatchResult {
  /** One for each change, in order. */
  results: CommitResult[];
  droppedMarks: number;
}

/** The store keys that a database has been written under, by fingerprint. */
export interface KeyRegister {
  fingerprints(): Promise<string[]>;
  /** Whether anything is still held under keys that end in `tag`. */
  holdsUnder(tag: string): Promise<boolean>;
}

/** The fingerprints of the store keys that proxies have registered. */
export async function keysInUse(reader: SqlReader): Promise<string[]> {
  const rows = await reader.select<{ fingerprint: string }>('SELECT fingerprint FROM store_keys');
  return rows.map(({ fingerprint }) => fingerprint);
}

/** Drops the seal of each key that is not among `fingerprints` and that no replica writes under. */
export async function neededSeals(
  reader: SqlReader,
  fingerprints: string[],
  seals: Record<string, string>,
): Promise<Record<string, string>> {
  const needed = [...fingerprints, ...(await keysInUse(reader))];
  return Object.fromEntries(Object.entries(seals).filter(([name]) => needed.includes(name)));
}

/** What a database must do to be a store. It knows no rule. */
export interface Backend extends SqlReader, Pick<Store, 'abandoned' | 'summaries' | 'nextInSequence' | 'close'> {
  /** Makes this process a proxy that writes under the first of these store keys. It is called again when they change. */
  register(fingerprints: string[]): Promise<void>;
  /** False unless the stored revision is the one before. */
  saveRetiredKeys(revision: number, sealed: string): Promise<boolean>;
  recordSuccess(job: Job): Promise<void>;
  nowMs(): number;
  nextId(): number;
  /** Whether it has ids to give without a read, so that a new entry can be written without one. */
  readonly ownsIds?: boolean;
  /** How long ago another replica was last seen to be out of touch with the database. */
  readonly sinceSilentReplicaMs?: number;
  /** As of the last read of entries, or commit that needed none. */
  lastLoss(): Loss | undefined;
  readEntries(keys: Keys): Promise<Entry[]>;
  hasMark(keys: Keys, owner: MarkOwner): Promise<boolean>;
  /** One durable transaction. */
  commit(batch: Batch): Promise<BatchResult>;
  /** Makes all of the changes, which share no key, and the write to the audit trail; or else nothing, and is false. */
  commitWhole(changes: Change[], trail: TrailWrite): Promise<boolean>;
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
