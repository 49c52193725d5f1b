import {
  type Entry,
  IN_FLIGHT_STATES,
  KINDS,
  type Kind,
  Listed,
  type Loss,
  MatchTransaction,
  type Write,
} from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import { followWorklist } from '../ledger/kept.ts';
import { type Summary, parseTime } from '../ledger/summary.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Batch, BatchResult, Change, MatchVersion } from './commit.ts';
import { StoreError } from './faults.ts';
import { LAST_LOSS, NEXT_IN_SEQUENCE } from './loss.ts';
import { type MarkOwner, type ReadBatch, ReadBatcher, type ReadResult } from './read-batcher.ts';
import { type Dialect, type EntryFilter, type EntryRow, Search, type SqlReader, type SqlValue } from './search.ts';
import { KEYS_IN_USE, RECORD_SUCCESS } from './sql.ts';

export function versionOf(entries: Pick<Entry, 'revision' | 'attempt'>[]): MatchVersion {
  return [
    entries.length,
    entries.reduce((sum, { revision }) => sum + revision, 0),
    entries.reduce((highest, { attempt }) => Math.max(highest, attempt), 0),
  ];
}

/** `versionOf` in SQL. A change is refused as stale if this is no longer its version. */
export const MATCH_VERSION = 'count(*), coalesce(sum(revision), 0), coalesce(max(attempt), 0)';

/** Opens the entries that were read under `keys` for the rules. `close` gives all that they have written. */
export function openMatch(
  backend: Backend,
  keys: Keys,
  entries: Entry[],
): { match: MatchTransaction; close: () => Change } {
  entries.sort((a, b) => a.sentAt - b.sentAt || a.id - b.id);
  const version = versionOf(entries);
  const match = new MatchTransaction(entries, backend.nowMs(), () => backend.nextId(), backend.lastLoss);
  const close = (): Change => {
    for (const entry of entries) if (entry.kept) followWorklist(match, entry);
    return { keys, version, writes: match.writes };
  };
  return { match, close };
}

/** The sale's own time as a date, by which entries are indexed and searched. */
export function soldOn({ txTime }: Pick<Summary, 'txTime'>): number | null {
  return parseTime(txTime)?.ms ?? null;
}

const AUDITED = ['processed', 'not_processed', 'close', 'reopen', 'deliver', 'delivery', 'delivery_ended'];

/** Whether it is a resolution or a step of a delivery, which the audit trail must record. */
export function isAudited({ notes }: Write): boolean {
  return notes?.some(({ action }) => AUDITED.includes(action)) ?? false;
}

/** A full store takes no new entry and no new try, but does take the outcomes of those in flight. */
export function takesRoom({ writes }: Change): boolean {
  return writes.some(({ entry, summary }) => summary !== undefined || IN_FLIGHT_STATES.includes(entry.state));
}

/** Whether it begins a try, after which the message goes to the host. */
export function isClaim({ writes, version: [, , highestAttempt] }: Change): boolean {
  return writes.some(({ entry }) => entry.attempt > highestAttempt && IN_FLIGHT_STATES.includes(entry.state));
}
/** The expiry that takes a mark away. */
export const REMOVED = 0;

/** The fingerprints of the store keys that proxies have registered. */
export async function keysInUse(reader: Pick<SqlReader, 'select'>): Promise<string[]> {
  const rows = await reader.select<{ fingerprint: string }>(KEYS_IN_USE);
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

export interface Swept {
  /** The age of the oldest row that is still overdue. */
  lagMs: number;
  droppedMarks: number;
}

export type Usage = Pick<StoreStatus, 'bytes' | 'walBytes' | 'isFull'> & { fault?: string | undefined; room: Room };

/** What a database must do to be a store, and what both do alike. It knows no rule. */
export abstract class Backend implements SqlReader {
  abstract readonly dialect: Dialect;
  /** Whether it has ids to give without a read, so that a new entry can be written without one. */
  abstract readonly ownsIds: boolean;
  /** How long ago another replica was last seen to be out of touch with the database. */
  abstract readonly sinceSilentReplicaMs: number;
  /** As of the last read of entries, or commit that needed none. */
  lastLoss: Loss | undefined;
  protected clockOffsetMs = 0;
  private readonly batcher = new ReadBatcher((batch) => this.read(batch));

  constructor(protected readonly clock: Clock) {}

  abstract nextId(): number;
  /** One durable transaction. */
  abstract commit(batch: Batch): Promise<BatchResult>;
  abstract select<Row>(statement: string, values?: SqlValue[]): Promise<Row[]>;
  /** Commits one statement that returns rows. A store that later lacks a `noted` one knows that it has lost something. */
  abstract execute<Row>(statement: string, values: SqlValue[], kind?: 'noted'): Promise<Row[]>;
  /** Makes this process a proxy that writes under the first of these store keys. It is called again when they change. */
  abstract register(fingerprints: string[]): Promise<void>;
  /** Entries in flight whose proxy is gone. */
  abstract abandoned(): Promise<EntryRef[]>;
  abstract sweep(summaryLifetimeMs: number): Promise<Swept>;
  abstract close(): Promise<void>;
  protected abstract read(batch: ReadBatch): Promise<ReadResult>;
  abstract usage(): Promise<Usage>;

  /** The date that the store would give to what it wrote now. */
  dateMs(): number {
    return this.clock.wallMs();
  }

  /** The store's own clock, which only moves forward. */
  nowMs(): number {
    return Math.floor(this.clockOffsetMs + this.clock.monotonicMs());
  }

  readEntries(keys: Keys): Promise<Entry[]> {
    return this.batcher.entries(keys);
  }

  hasMark(keys: Keys, owner: MarkOwner): Promise<boolean> {
    return this.batcher.hasMark(keys, owner);
  }

  async *summaries(filter: EntryFilter): AsyncIterable<EntryRow> {
    for await (const rows of new Search(this).entries(filter)) yield* rows;
  }

  async recordSuccess(job: NightlyJob): Promise<void> {
    await this.execute(RECORD_SUCCESS, [job, this.clock.wallMs()]);
  }

  /** The next number of a named sequence, from 1. It is durable, and no process gets it again. */
  async nextInSequence(name: string): Promise<number> {
    const [row] = await this.execute<{ last: number }>(NEXT_IN_SEQUENCE, [name, this.clock.wallMs()], 'noted');
    if (!row) throw new StoreError('the sequence gave no number');
    return row.last;
  }

  async status(): Promise<StoreStatus> {
    const [{ room: _, ...usage }, [lastLoss], jobs, listedGroups] = await Promise.all([
      this.usage(),
      this.select<Loss>(LAST_LOSS),
      this.select<StoreStatus['jobs'][number]>('SELECT name, succeeded_on AS "succeededOn" FROM jobs'),
      this.select<ListedGroup>(`SELECT listed, type, function, currency, count(*) AS count, min(arrived_on) AS oldest,
        coalesce(sum(abs(${this.dialect.amountAsNumber})), 0) AS amount FROM entries WHERE listed <> 0 GROUP BY 1, 2, 3, 4`),
    ]);
    const listed: Record<Kind, number> = { unknown: 0, undelivered: 0, doubled: 0 };
    let oldestListedAt: number | undefined;
    for (const group of listedGroups) {
      // PostgreSQL gives a decimal as text. The sums are for the metrics, which are not exact anyway.
      group.amount = Number(group.amount as unknown);
      for (const kind of KINDS) if (group.listed & Listed[kind]) listed[kind] += group.count;
      oldestListedAt = Math.min(group.oldest, oldestListedAt ?? Infinity);
    }
    const fault = usage.fault ?? (usage.isFull ? STORE_FULL : undefined);
    return { ...usage, fault, lastLoss, jobs, listed, listedGroups, oldestListedAt };
  }
}

/** What `work` gives. If it fails, nobody else will close the resource, so this does. */
export function closingOnFailure<T>(resource: { close(): Promise<void> }, work: Promise<T>): Promise<T> {
  return work.catch(async (error: unknown) => {
    await resource.close();
    throw error;
  });
}

/** What may still be written. */
export interface Room {
  advices: boolean;
  requestMarks: boolean;
  /** The most that kept advices may ever take, and how much more they may take now, which may be less than none. */
  kept: { maxBytes: number; spareBytes: number };
}

export function roomFor(freeBytes: number, capacityBytes: number): Room {
  const MiB = 1024 * 1024;
  // For the responses of advices in flight.
  const reserveBytes = Math.min(capacityBytes / 16, 32 * MiB);
  return {
    advices: freeBytes >= reserveBytes,
    requestMarks: freeBytes >= Math.min(capacityBytes / 4, 256 * MiB),
    kept: { maxBytes: Math.min(capacityBytes / 8, 512 * MiB), spareBytes: freeBytes - 2 * reserveBytes },
  };
}

export const STORE_FULL = 'the store is full';

/** Listed entries that are alike, and the sum of their amounts. */
export interface ListedGroup extends Pick<Summary, 'type' | 'function' | 'currency'> {
  listed: number;
  count: number;
  oldest: number;
  amount: number;
}

/** What is meant to be done every day. The names are stored. */
export type NightlyJob = 'reconciliation' | 'backup';

export interface StoreStatus {
  listed: Record<Kind, number>;
  listedGroups: ListedGroup[];
  /** The date on which the oldest entry on the worklist arrived. */
  oldestListedAt: number | undefined;
  bytes: number;
  walBytes: number;
  lastLoss: Loss | undefined;
  /** Those that have ever succeeded, with the last date. */
  jobs: { name: NightlyJob; succeededOn: number }[];
  isFull: boolean;
  /** Why advices cannot be recorded, if they cannot. */
  fault: string | undefined;
}

export interface EntryRef {
  id: number;
  key: string;
}
