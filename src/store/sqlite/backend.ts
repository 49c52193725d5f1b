import { type Entry, IN_FLIGHT_STATES, type Loss } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/incoming-record.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Backend, Batch, BatchResult, Change } from '../backend.ts';
import { READ_FIELDS } from '../columns.ts';
import { StoreFault } from '../faults.ts';
import { type ReadBatch, ReadBatcher, type ReadResult } from '../read-batcher.ts';
import { AMOUNT_AS_NUMBER, IS_REPEATED } from '../rows.ts';
import { Search, type SqlValue } from '../search.ts';
import type { EntryRef, Job, MarkOwner, StoreStatus, SummaryFilter, SummaryRow } from '../store.ts';
import type { TrailWrite } from '../trail/head.ts';
import { MarkFilter } from './mark-filter.ts';
import type { Stamp } from './progress.ts';
import type { EntryRow, MarkRow } from './reader.ts';
import { stepsOf } from './steps.ts';
import type { StoreThread } from './thread.ts';

/** A command uses one thread for both. */
export interface Threads {
  reads: StoreThread;
  writes: StoreThread;
}

/** Keeps the store's clock and ids, and leaves all use of the disk to its threads. */
export class SqliteBackend implements Backend {
  readonly amountAsNumber = AMOUNT_AS_NUMBER.sqlite;
  readonly keyFromHex = (hex: string): string => `unhex(${hex})`;
  readonly jsonItems = (list: string): string => `(SELECT value FROM json_each(${list}))`;
  readonly keyAsHex = "nullif(lower(hex(key)), '')";
  readonly isAmong = (column: string, list: string): string => `${column} IN (SELECT value FROM json_each(${list}))`;
  readonly noteOrder = 'rowid';
  readonly countedEntries = 'entries';
  readonly repeatedEntries = `(SELECT * FROM entries WHERE ${IS_REPEATED})`;
  private readonly batcher = new ReadBatcher((batch) => this.readBatch(batch));
  readonly ownsIds = true;
  private readonly marks = new MarkFilter();
  private damage: StoreFault | undefined;
  private loss: Loss | undefined;

  /** With the folder's lock, no other proxy can be running, so each try in flight is abandoned. */
  static async open(threads: Threads, clock: Clock, { hasLock }: { hasLock: boolean }): Promise<SqliteBackend> {
    const askedAt = clock.monotonicMs();
    const { nowMs, lastId } = await threads.reads.call('reader', 'stamp', clock.wallMs());
    const abandoned = hasLock ? await threads.reads.call('reader', 'inFlight') : [];
    const backend = new SqliteBackend(threads, clock, nowMs - askedAt, lastId, abandoned);
    // If this fails, every mark is looked up on disk.
    if (threads.reads !== threads.writes) backend.loadMarks().catch(() => undefined);
    return backend;
  }

  private constructor(
    private readonly threads: Threads,
    private readonly clock: Clock,
    private readonly clockOffsetMs: number,
    private lastId: number,
    private abandonedEntries: EntryRef[],
  ) {}

  nowMs(): number {
    return Math.floor(this.clockOffsetMs + this.clock.monotonicMs());
  }

  nextId(): number {
    return (this.lastId += 1);
  }

  lastLoss(): Loss | undefined {
    return this.loss;
  }

  readEntries(keys: Keys): Promise<Entry[]> {
    return this.batcher.entries(keys);
  }

  hasMark(keys: Keys, owner: MarkOwner): Promise<boolean> {
    return keys.some((key) => this.marks.mayHave(key)) ? this.batcher.hasMark(keys, owner) : Promise.resolve(false);
  }

  async commit({ changes, ...behind }: Batch): Promise<BatchResult> {
    const stamp = this.stamp();
    for (const owned of Object.values(behind.marks))
      for (const [key, expiresAt] of owned) this.marks.add(key, expiresAt, stamp.nowMs);
    const steps = changes.map((change) => stepsOf(change, stamp.wallMs));
    const result = await this.unlessDamaged(({ writes }) => writes.call('writer', 'commit', steps, behind, stamp));
    this.loss = result.loss;
    return result;
  }

  commitWhole(changes: Change[], trail: TrailWrite): Promise<boolean> {
    const stamp = this.stamp();
    const steps = changes.map((change) => stepsOf(change, stamp.wallMs));
    return this.unlessDamaged(({ writes }) => writes.call('writer', 'commitWhole', steps, trail, stamp));
  }

  sweep(summaryLifetimeMs: number): Promise<{ lagMs: number; droppedMarks: number }> {
    return this.unlessDamaged(({ writes }) => writes.call('writer', 'sweep', summaryLifetimeMs, this.stamp()));
  }

  async abandoned(): Promise<EntryRef[]> {
    const entries = await Promise.all(this.abandonedEntries.map(({ key }) => this.readEntries([key])));
    const inFlight = new Set(entries.flat().flatMap(({ id, state }) => (IN_FLIGHT_STATES.includes(state) ? id : [])));
    this.abandonedEntries = this.abandonedEntries.filter(({ id }) => inFlight.has(id));
    return this.abandonedEntries;
  }

  status(): Promise<StoreStatus> {
    return this.unlessDamaged(({ reads }) => reads.call('reader', 'status'));
  }

  summaries(filter: SummaryFilter): AsyncIterable<SummaryRow> {
    return new Search(this).summaries(filter);
  }

  async select<Row>(statement: string, values: SqlValue[] = []): Promise<Row[]> {
    return JSON.parse(
      await this.unlessDamaged(({ reads }) => reads.call('reader', 'select', statement, values)),
    ) as Row[];
  }

  register(fingerprints: string[]): Promise<void> {
    return this.unlessDamaged(({ writes }) => writes.call('writer', 'register', fingerprints));
  }

  saveRetiredKeys(revision: number, sealed: string): Promise<boolean> {
    return this.unlessDamaged(({ writes }) => writes.call('writer', 'saveRetiredKeys', revision, sealed));
  }

  recordSuccess(job: Job): Promise<void> {
    return this.unlessDamaged(({ writes }) => writes.call('writer', 'recordSuccess', job, this.clock.wallMs()));
  }

  nextInSequence(name: string): Promise<number> {
    return this.unlessDamaged(({ writes }) => writes.call('writer', 'nextInSequence', name, this.stamp()));
  }

  recordLoss(cause: string): Promise<void> {
    return this.unlessDamaged(({ writes }) => writes.call('writer', 'recordLoss', cause, this.stamp()));
  }

  async close(): Promise<void> {
    const { reads, writes } = this.threads;
    // Only a proxy has two threads. If this fails, its next start counts less time than has passed, which is safe.
    if (reads !== writes)
      await this.unlessDamaged(() => writes.call('writer', 'saveClock', this.stamp())).catch(() => undefined);
    await reads.close();
    await writes.close();
  }

  private async loadMarks(): Promise<void> {
    for (const owner of ['advice', 'request'] as const) {
      for (let afterId: number | undefined = 0; afterId !== undefined;) {
        const page: MarkRow[] = await this.threads.reads.call('reader', 'marks', owner, afterId);
        const nowMs = this.nowMs();
        for (const [, key, expiresAt] of page) if (expiresAt > nowMs) this.marks.add(key, expiresAt, nowMs);
        afterId = page.at(-1)?.[0];
      }
    }
    this.marks.isComplete = true;
  }

  private stamp(): Stamp {
    return { nowMs: this.nowMs(), wallMs: this.clock.wallMs(), lastId: this.lastId };
  }

  private async readBatch(batch: ReadBatch): Promise<ReadResult> {
    const { rows, marked, loss } = await this.unlessDamaged(({ reads }) =>
      reads.call('reader', 'read', batch, this.nowMs()),
    );
    if (loss) {
      this.loss = { at: loss.at, endedAt: loss.endedAt, on: loss.on, cause: loss.cause };
      this.lastId = Math.max(this.lastId, loss.lastId);
    }
    return { entries: rows.map(entryOf), marked };
  }

  /** Damage anywhere could hide a held advice, so once seen it stops all use of the file. */
  private async unlessDamaged<T>(work: (threads: Threads) => Promise<T>): Promise<T> {
    if (this.damage) throw this.damage;
    try {
      return await work(this.threads);
    } catch (error) {
      if (error instanceof StoreFault && error.kind === 'damaged') this.damage = error;
      throw error;
    }
  }
}

function entryOf([key, sealed, ...fields]: EntryRow): Entry {
  const response = sealed && Buffer.from(sealed.buffer, sealed.byteOffset, sealed.length);
  const entry: Record<string, unknown> = { key, response };
  READ_FIELDS.forEach((field, index) => (entry[field] = fields[index]));
  entry.isSynthesised = entry.isSynthesised === 1;
  return entry as unknown as Entry;
}
