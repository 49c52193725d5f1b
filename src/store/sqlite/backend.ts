import Database, { type Statement } from 'better-sqlite3';
import { causeOf } from '../../ledger/cause.ts';
import type { Clock } from '../../ledger/clock.ts';
import type { Entry, State } from '../../ledger/entry.ts';
import {
  type EntryRef,
  type Keys,
  type MarkOwner,
  StoreError,
  type StoreStatus,
  type SummaryFilter,
  type SummaryRow,
} from '../../ledger/store.ts';
import { type Backend, type Batch, type Receipt, STORE_FULL } from '../backend.ts';
import { LISTED_COUNTS, type ListedCount, SUMMARY_COLUMNS, pagedSummaries, worklistOf } from '../rows.ts';
import { MIGRATIONS, migrate, versionOf } from './schema.ts';
import { stepsOf } from './steps.ts';
import { WriterThread } from './writer-thread.ts';
import { type Moment, type WriterOptions, roomIn, walBytes } from './writer.ts';

type EntryRow = [
  id: number,
  revision: number,
  attempt: number,
  state: State,
  listed: number,
  sentAt: number,
  expiresAt: number,
  fingerprint: string | null,
  credential: string | null,
  code: string | null,
  made: number,
  response: Buffer | null,
  poll: string | null,
  heardAt: number,
];

export interface SqliteOptions extends WriterOptions {
  /** Whether this process holds the folder's lock, so that no proxy but itself can be running. */
  alone: boolean;
}

/** Reads on the calling thread, where WAL mode never makes them wait for a sync, and writes on another. */
export class SqliteBackend implements Backend {
  private readonly reader: Database.Database;
  private readonly writer: WriterThread;
  private readonly sql;
  private readonly clockOffsetMs: number;
  private lastId: number;
  /** Tries that were in flight when the last proxy ended. */
  private orphans: EntryRef[];
  private damage: string | undefined;

  constructor(
    private readonly options: SqliteOptions,
    private readonly clock: Clock,
  ) {
    const reader = new Database(options.file, { fileMustExist: true, timeout: 2000 });
    this.reader = reader;
    try {
      const version = versionOf(reader);
      reader.pragma('synchronous = FULL');
      if (options.alone) migrate(reader, version);
      else if (version < MIGRATIONS.length)
        throw new StoreError("the store has an older format; start this release's proxy on it first");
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
          .prepare<[string], EntryRow>(
            `SELECT id, revision, attempt, state, listed, sent_at, entries.expires_at, fingerprint, credential, code, made, sealed,
               poll, heard_at FROM entries LEFT JOIN responses USING (id) WHERE key = unhex(?)`,
          )
          .raw(),
        markExpiry: { advice: hasMark('advice'), request: hasMark('request') },
      };
      const [readAt, readOn, lastId] = reader
        .prepare<[], number[]>(
          'SELECT read_at, read_on, max(last_id, ifnull((SELECT max(id) FROM entries), 0)) FROM progress',
        )
        .raw()
        .get() as [number, number, number];
      // The date measures only the time for which no proxy ran (H5).
      this.clockOffsetMs = readAt + Math.max(0, clock.wallMs() - readOn) - clock.monotonicMs();
      this.lastId = lastId;
      this.orphans = options.alone
        ? reader.prepare<[], EntryRef>("SELECT id, lower(hex(key)) AS key FROM entries WHERE state = 'sent'").all()
        : [];
    } catch (error) {
      reader.close();
      throw this.explain(error);
    }
    this.writer = new WriterThread(options);
  }

  nowMs(): number {
    return Math.floor(this.clockOffsetMs + this.clock.monotonicMs());
  }

  nextId(): number {
    return (this.lastId += 1);
  }

  readEntries(keys: Keys): Entry[] {
    return this.reading(() => keys.flatMap((key) => this.sql.entries.all(key).map((row) => entryOf(key, row))));
  }

  hasMark(keys: Keys, owner: MarkOwner): boolean {
    return this.reading(() => keys.some((key) => (this.sql.markExpiry[owner].get(key) ?? 0) > this.nowMs()));
  }

  commit({ changes, marks, tallies }: Batch): Promise<Receipt> {
    const moment = this.moment();
    const steps = changes.map((change) => stepsOf(change, moment.wallMs));
    return this.writing(() => this.writer.call('commit', steps, { marks, tallies }, moment));
  }

  sweep(summaryLifetimeMs: number): Promise<{ lagMs: number; droppedMarks: number }> {
    return this.writing(() => this.writer.call('sweep', summaryLifetimeMs, this.moment()));
  }

  async abandoned(): Promise<EntryRef[]> {
    this.orphans = this.orphans.filter(({ id, key }) =>
      this.readEntries([key]).some((entry) => entry.id === id && entry.state === 'sent'),
    );
    return this.orphans;
  }

  async status(): Promise<StoreStatus> {
    const pragma = (name: string): number => Number(this.reader.pragma(name, { simple: true }));
    return this.reading(() => {
      const pageBytes = pragma('page_size');
      const bytes = pragma('page_count') * pageBytes;
      return {
        ...worklistOf(this.reader.prepare<[], ListedCount>(LISTED_COUNTS).all()),
        bytes,
        walBytes: walBytes(this.options.file),
        fault: roomIn(this.options, bytes, pragma('freelist_count') * pageBytes).advices ? undefined : STORE_FULL,
      };
    });
  }

  summaries(filter: SummaryFilter): AsyncIterable<SummaryRow> {
    const select = `SELECT ${SUMMARY_COLUMNS}, nullif(lower(hex(key)), '') AS key,
      (SELECT json_group_array(json_object('at', noted_on, 'action', action, 'by', who, 'reason', reason))
       FROM audit WHERE entry_id = entries.id) AS audit FROM entries`;
    return pagedSummaries(filter, (where, values) => {
      this.endSnapshot();
      return this.reader
        .prepare<[object], Omit<SummaryRow, 'audit'> & { audit: string }>(`${select} ${where}`)
        .all(Object.fromEntries(values.map((value, index) => [index + 1, value])))
        .map((row) =>
          Object.assign(row, { made: Boolean(row.made), audit: JSON.parse(row.audit) as SummaryRow['audit'] }),
        );
    });
  }

  async fingerprints(): Promise<string[]> {
    return this.reading(() => this.reader.prepare<[], string>('SELECT fingerprint FROM store_keys').pluck().all());
  }

  async holdsUnder(tag: string): Promise<boolean> {
    const held = `SELECT 1 FROM entries WHERE substr(key, -2) = unhex(?) AND expires_at > ?
      AND state IN ('sent', 'unknown', 'answered', 'answered_late') LIMIT 1`;
    return this.reading(() => this.reader.prepare(held).get(tag, this.nowMs()) !== undefined);
  }

  register(fingerprints: string[]): Promise<void> {
    return this.writing(() => this.writer.call('register', fingerprints));
  }

  nextInSequence(name: string): Promise<number> {
    return this.writing(() => this.writer.call('nextInSequence', name));
  }

  /** Reads the whole file, and throws if any of it is damaged. */
  verify(): void {
    const result = this.reading(() => String(this.reader.pragma('integrity_check(1)', { simple: true })));
    if (result !== 'ok') throw new StoreError(`the store is damaged: ${result.replaceAll('\n', ' ')}`);
  }

  async close(): Promise<void> {
    this.reader.close();
    await this.writer.close();
  }

  private moment(): Moment {
    return { nowMs: this.nowMs(), wallMs: this.clock.wallMs() };
  }

  /** The reads of one turn of the event loop share a transaction, which saves taking the file's locks for each. */
  private reading<T>(read: () => T): T {
    if (this.damage !== undefined) throw new StoreError(this.damage);
    try {
      if (!this.reader.inTransaction) {
        this.sql.begin.run();
        setImmediate(this.endSnapshot);
      }
      return read();
    } catch (error) {
      throw this.explain(error);
    }
  }

  private readonly endSnapshot = (): void => {
    if (this.reader.open && this.reader.inTransaction) this.sql.end.run();
  };

  private async writing<T>(write: () => Promise<T>): Promise<T> {
    if (this.damage !== undefined) throw new StoreError(this.damage);
    try {
      return await write();
    } catch (error) {
      throw this.explain(error);
    } finally {
      // The next read must see this write.
      this.endSnapshot();
    }
  }

  /** Damage anywhere could hide a held advice, so once seen it stops all use of the file. */
  private explain(error: unknown): StoreError {
    if (error instanceof StoreError) return error;
    if (!/^SQLITE_(CORRUPT|NOTADB)/.test(String((error as { code?: unknown }).code)))
      return new StoreError(causeOf(error));
    this.damage = `the store is damaged: ${causeOf(error)}`;
    return new StoreError(this.damage);
  }
}

/** The binding makes lists faster than objects. */
function entryOf(key: string, row: EntryRow): Entry {
  const [
    id,
    revision,
    attempt,
    state,
    listed,
    sentAt,
    expiresAt,
    fingerprint,
    credential,
    code,
    made,
    response,
    poll,
    heardAt,
  ] = row;
  return {
    id,
    key,
    revision,
    attempt,
    state,
    listed,
    sentAt,
    expiresAt,
    fingerprint,
    credential,
    code,
    made: made === 1,
    response,
    poll,
    heardAt,
  };
}
