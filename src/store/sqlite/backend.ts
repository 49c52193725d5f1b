import Database, { type Statement } from 'better-sqlite3';
import type { Entry, Loss } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/identity.ts';
import type { Clock } from '../../runtime/clock.ts';
import { type Backend, type Batch, type BatchResult, STORE_FULL } from '../backend.ts';
import { READ_COLUMNS, READ_FIELDS, SUMMARY_COLUMNS } from '../columns.ts';
import { OLDER_FORMAT, StoreFault } from '../faults.ts';
import { LAST_LOSS } from '../loss.ts';
import {
  IN_FLIGHT_STATES,
  IS_IN_FLIGHT,
  LISTED_COUNTS,
  type ListedCount,
  pagedSummaries,
  worklistOf,
} from '../rows.ts';
import {
  type EntryRef,
  type MarkOwner,
  StoreError,
  type StoreStatus,
  type SummaryFilter,
  type SummaryRow,
} from '../store.ts';
import { toStoreError } from './file.ts';
import { type Stamp, momentIn } from './progress.ts';
import { MIGRATIONS, formatOf } from './schema.ts';
import { stepsOf } from './steps.ts';
import { WriterThread } from './writer-thread.ts';
import { type WriterOptions, roomIn, walBytes } from './writer.ts';

const SUMMARIES = `SELECT ${SUMMARY_COLUMNS}, nullif(lower(hex(key)), '') AS key,
  (SELECT json_group_array(json_object('at', noted_on, 'action', action, 'by', who, 'reason', reason))
   FROM audit WHERE entry_id = entries.id) AS audit FROM entries`;

type StoredSummary = Omit<SummaryRow, 'audit'> & { audit: string };

export interface SqliteOptions extends WriterOptions {
  /** Whether this process has the folder's lock, so that no proxy but itself can be running. */
  hasLock: boolean;
}

/** Reads on the calling thread, where WAL mode never makes them wait for a sync, and writes on another. */
export class SqliteBackend implements Backend {
  private readonly reader: Database.Database;
  private readonly writer: WriterThread;
  private readonly sql;
  private readonly clockOffsetMs: number;
  private lastId: number;
  /** Tries that were in flight when the last proxy ended. */
  private abandonedEntries: EntryRef[];
  private damage: StoreError | undefined;
  private loss: Loss | undefined;
  /** By their WHERE clause, of which there are few. */
  private readonly searches = new Map<string, Statement<[object], StoredSummary>>();

  constructor(
    private readonly options: SqliteOptions,
    private readonly clock: Clock,
  ) {
    const reader = new Database(options.file, { fileMustExist: true, timeout: 2000 });
    this.reader = reader;
    try {
      if (formatOf(reader) < MIGRATIONS.length) throw new StoreError(OLDER_FORMAT);
      reader.pragma('synchronous = FULL');
      // Reads wait only while SQLite recovers after another process has died, and authorisations wait with them.
      if (options.keepsTime) reader.pragma('busy_timeout = 15');
      // Each commit of the writer empties this cache, so a large one only costs time.
      reader.pragma('cache_size = -512');
      const hasMark = (owner: MarkOwner): Statement<[string], number> =>
        reader.prepare<[string], number>(`SELECT expires_at FROM ${owner}_marks WHERE key = unhex(?)`).pluck();
      this.sql = {
        begin: reader.prepare('BEGIN'),
        // Not COMMIT, which throws again whatever a read has thrown.
        end: reader.prepare('ROLLBACK'),
        entries: reader
          .prepare<[string], unknown[]>(
            `SELECT ${READ_COLUMNS}, sealed FROM entries LEFT JOIN responses USING (id) WHERE key = unhex(?)`,
          )
          .raw(),
        lastLoss: reader.prepare<[], Loss>(LAST_LOSS),
        lastId: reader.prepare<[], number>('SELECT last_id FROM progress').pluck(),
        markExpiry: { advice: hasMark('advice'), request: hasMark('request') },
      };
      const { nowMs, lastId } = momentIn(reader, clock.wallMs());
      this.clockOffsetMs = nowMs - clock.monotonicMs();
      this.lastId = lastId;
      this.abandonedEntries = options.hasLock
        ? reader.prepare<[], EntryRef>(`SELECT id, lower(hex(key)) AS key FROM entries WHERE ${IS_IN_FLIGHT}`).all()
        : [];
    } catch (error) {
      reader.close();
      throw this.toStoreError(error);
    }
    this.writer = new WriterThread(options);
  }

  nowMs(): number {
    return Math.floor(this.clockOffsetMs + this.clock.monotonicMs());
  }

  nextId(): number {
    return (this.lastId += 1);
  }

  lastLoss(): Loss | undefined {
    return this.loss;
  }

  async readEntries(keys: Keys): Promise<Entry[]> {
    return this.reading(() => {
      this.readLoss();
      return keys.flatMap((key) => this.sql.entries.all(key).map((row) => entryOf(key, row)));
    });
  }

  async hasMark(keys: Keys, owner: MarkOwner): Promise<boolean> {
    return this.reading(() => keys.some((key) => (this.sql.markExpiry[owner].get(key) ?? 0) > this.nowMs()));
  }

  commit({ changes, marks, tallies }: Batch): Promise<BatchResult> {
    const stamp = this.stamp();
    const steps = changes.map((change) => stepsOf(change, stamp.wallMs));
    return this.writing(() => this.writer.call('commit', steps, { marks, tallies }, stamp));
  }

  sweep(summaryLifetimeMs: number): Promise<{ lagMs: number; droppedMarks: number }> {
    return this.writing(() => this.writer.call('sweep', summaryLifetimeMs, this.stamp()));
  }

  async abandoned(): Promise<EntryRef[]> {
    const entries = await Promise.all(this.abandonedEntries.map(({ key }) => this.readEntries([key])));
    const inFlight = new Set(entries.flat().flatMap(({ id, state }) => (IN_FLIGHT_STATES.includes(state) ? id : [])));
    this.abandonedEntries = this.abandonedEntries.filter(({ id }) => inFlight.has(id));
    return this.abandonedEntries;
  }

  async status(): Promise<StoreStatus> {
    const pragma = (name: string): number => Number(this.reader.pragma(name, { simple: true }));
    return this.reading(() => {
      const pageBytes = pragma('page_size');
      const bytes = pragma('page_count') * pageBytes;
      return {
        ...worklistOf(this.reader.prepare<[], ListedCount>(LISTED_COUNTS).all()),
        lastLoss: this.readLoss(),
        bytes,
        walBytes: walBytes(this.options.file),
        fault: roomIn(this.options, bytes, pragma('freelist_count') * pageBytes).advices ? undefined : STORE_FULL,
      };
    });
  }

  summaries(filter: SummaryFilter): AsyncIterable<SummaryRow> {
    return pagedSummaries(filter, async (where, values) => {
      this.endSnapshot();
      const rows = this.reading(() => {
        const search =
          this.searches.get(where) ?? this.reader.prepare<[object], StoredSummary>(`${SUMMARIES} ${where}`);
        this.searches.set(where, search);
        return search.all(Object.fromEntries(values.map((value, index) => [index + 1, value])));
      });
      return rows.map((row) =>
        Object.assign(row, { made: Boolean(row.made), audit: JSON.parse(row.audit) as SummaryRow['audit'] }),
      );
    });
  }

  register(fingerprints: string[]): Promise<void> {
    return this.writing(() => this.writer.call('register', fingerprints));
  }

  nextInSequence(name: string): Promise<number> {
    return this.writing(() => this.writer.call('nextInSequence', name, this.stamp()));
  }

  recordLoss(cause: string): Promise<void> {
    return this.writing(() => this.writer.call('recordLoss', cause, this.stamp()));
  }

  async close(): Promise<void> {
    // If this fails, the next start counts a little less time than has passed, which is safe.
    if (this.options.keepsTime)
      await this.writing(() => this.writer.call('saveClock', this.stamp())).catch(() => undefined);
    this.reader.close();
    await this.writer.close();
  }

  private stamp(): Stamp {
    return { nowMs: this.nowMs(), wallMs: this.clock.wallMs(), lastId: this.lastId };
  }

  /** A command may have marked a loss, and moved the ids on with it. */
  private readLoss(): Loss | undefined {
    this.loss = this.sql.lastLoss.get();
    if (this.loss) this.lastId = Math.max(this.lastId, this.sql.lastId.get() ?? 0);
    return this.loss;
  }

  /** The reads of one iteration of the event loop share a transaction, which saves taking the file's locks for each. */
  private reading<T>(read: () => T): T {
    if (this.damage) throw this.damage;
    try {
      if (!this.reader.inTransaction) {
        this.sql.begin.run();
        setImmediate(this.endSnapshot);
      }
      return read();
    } catch (error) {
      throw this.toStoreError(error);
    }
  }

  private readonly endSnapshot = (): void => {
    if (this.reader.open && this.reader.inTransaction) this.sql.end.run();
  };

  private async writing<T>(write: () => Promise<T>): Promise<T> {
    if (this.damage) throw this.damage;
    try {
      return await write();
    } catch (error) {
      throw this.toStoreError(error);
    } finally {
      // The next read must see this write.
      this.endSnapshot();
    }
  }

  /** Damage anywhere could hide a held advice, so once seen it stops all use of the file. */
  private toStoreError(error: unknown): StoreError {
    const explained = toStoreError(error);
    if (explained instanceof StoreFault && explained.kind === 'damaged') this.damage = explained;
    return explained;
  }
}

/** The binding makes lists faster than objects. */
function entryOf(key: string, row: unknown[]): Entry {
  const entry: Record<string, unknown> = { key, response: row.at(-1) };
  READ_FIELDS.forEach((field, index) => (entry[field] = row[index]));
  entry.made = entry.made === 1;
  return entry as unknown as Entry;
}
