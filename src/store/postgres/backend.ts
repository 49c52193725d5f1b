import type { Entry, Loss } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/incoming-record.ts';
import { type Clock, systemClock } from '../../runtime/clock.ts';
import {
  type Backend,
  type Batch,
  type BatchResult,
  type Change,
  type KeyRegister,
  STORE_FULL,
  roomFor,
} from '../backend.ts';
import { LAST_LOSS, NEXT_IN_SEQUENCE } from '../loss.ts';
import { ReadBatcher } from '../read-batcher.ts';
import {
  AMOUNT_AS_NUMBER,
  IS_IN_FLIGHT,
  JOBS,
  RECORD_SUCCESS,
  SAVE_RETIRED_KEYS,
  listedCounts,
  worklistOf,
} from '../rows.ts';
import { Search, type SqlValue } from '../search.ts';
import {
  type EntryRef,
  type Job,
  type ListedGroup,
  type MarkOwner,
  StoreError,
  type StoreStatus,
  type SummaryFilter,
  type SummaryRow,
} from '../store.ts';
import type { TrailWrite } from '../trail/head.ts';
import { Connection, HOT_PATH, LONG_QUERY, type Value } from './connection.ts';
import { jsonParameter } from './json.ts';
import { KEY_IS_MISSING, Lease } from './lease.ts';
import { PackedBatch } from './packed-batch.ts';
import { Reader } from './reader.ts';
import { MIGRATIONS } from './schema.ts';
import { COUNTED_ENTRIES, REPEATED_ENTRIES } from './tallies.ts';

const BATCH = `$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, ${MIGRATIONS.length}`;
const COMMIT = `SELECT true AS done, commit_batch(${BATCH}, $12, $13, $14) AS stale`;
const COMMIT_WHOLE = `SELECT commit_whole(${BATCH}, $12, $13, $14, $15, $16) AS done`;

/** A step's worth. The rest are found by the next. */
const ABANDONED = `SELECT id, encode(key, 'hex') AS key FROM entries WHERE ${IS_IN_FLIGHT}
  AND NOT EXISTS (SELECT FROM replicas WHERE replicas.id = owner AND leased_until > clock_timestamp()) LIMIT 2000`;

const STATUS = `SELECT (SELECT coalesce(json_agg(counts), '[]') FROM (${listedCounts(AMOUNT_AS_NUMBER.postgres)}) AS counts) AS counts,
  (SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
   WHERE relnamespace = 'nexo_once'::regnamespace AND relkind = 'r') AS bytes,
  used_bytes() AS "usedBytes", $1::text[] IS NULL OR keys_fit($1) AS "keysFit",
  (SELECT coalesce(json_agg(job), '[]') FROM (${JOBS}) AS job) AS jobs,
  (SELECT to_json(loss) FROM (${LAST_LOSS}) AS loss) AS "lastLoss"`;

interface Sent {
  done: boolean;
  stale?: number[];
}

export interface PostgresOptions {
  url: string;
  leaseMs: number;
  maxBytes: number;
}

/** It reads what every format has. */
export function keyRegisterOf(connection: Connection): KeyRegister {
  return {
    async fingerprints() {
      const rows = await connection.query<{ fingerprint: string }>('SELECT fingerprint FROM store_keys');
      return rows.map(({ fingerprint }) => fingerprint);
    },
    holdsUnder: async (tag) =>
      (await connection.row<{ holds: boolean }>('SELECT holds_under($1) AS holds', [tag])).holds,
  };
}

/** Reads, commits, the lease, maintenance and searches each have a connection, so that none waits behind another. */
export class PostgresBackend implements Backend {
  readonly amountAsNumber = AMOUNT_AS_NUMBER.postgres;
  readonly keyFromHex = (hex: string): string => `decode(${hex}, 'hex')`;
  readonly jsonItems = (list: string): string => `jsonb_array_elements(${list})`;
  readonly keyAsHex = "encode(key, 'hex')";
  readonly isAmong = (column: string, list: string): string =>
    `${column} = ANY (CAST(translate(${list}, '[]', '{}') AS bigint[]))`;
  readonly noteOrder = 'position';
  readonly countedEntries = COUNTED_ENTRIES;
  readonly repeatedEntries = REPEATED_ENTRIES;
  private readonly lease: Lease;
  private readonly reader: Reader;
  private readonly batcher = new ReadBatcher((batch) => this.reader.read(batch));
  private readonly writer: Connection;
  private readonly searches: Connection;
  /** As of the last sweep or look at the status. */
  private usedBytes: number;
  private commits = 0;

  static async open(options: PostgresOptions, clock: Clock): Promise<PostgresBackend> {
    const maintenance = new Connection(options.url, HOT_PATH);
    try {
      const start = await maintenance.row<{ nowMs: number; usedBytes: number }>(
        'SELECT now_ms() AS "nowMs", used_bytes() AS "usedBytes"',
      );
      return new PostgresBackend(options, clock, maintenance, start);
    } catch (error) {
      await maintenance.close();
      throw error;
    }
  }

  private constructor(
    private readonly options: PostgresOptions,
    private readonly clock: Clock,
    private readonly maintenance: Connection,
    start: { nowMs: number; usedBytes: number },
  ) {
    const { url, leaseMs } = options;
    this.lease = new Lease(new Connection(url, HOT_PATH), leaseMs);
    this.reader = new Reader(new Connection(url, HOT_PATH), this.lease, clock, start.nowMs);
    this.writer = new Connection(url, HOT_PATH);
    this.searches = new Connection(url, LONG_QUERY);
    this.usedBytes = start.usedBytes;
  }

  get sinceSilentReplicaMs(): number {
    return systemClock.monotonicMs() - this.lease.sawSilentReplicaAtMs;
  }

  nowMs(): number {
    return this.reader.nowMs();
  }

  nextId(): number {
    return this.reader.nextId();
  }

  lastLoss(): Loss | undefined {
    return this.reader.lastLoss;
  }

  readEntries(keys: Keys): Promise<Entry[]> {
    return this.batcher.entries(keys);
  }

  hasMark(keys: Keys, owner: MarkOwner): Promise<boolean> {
    return this.batcher.hasMark(keys, owner);
  }

  async commit(batch: Batch): Promise<BatchResult> {
    const packed = new PackedBatch(batch, this.room());
    const counts = jsonParameter(Array.from(batch.dailyCounts, ([name, count]) => ({ name, count })));
    const transfers = [batch.batchEntries, batch.batchTerminals.map((poi) => ({ poi }))].map(jsonParameter);
    const { stale = [] } = await this.send(COMMIT, packed, batch.changes, [counts, ...transfers]);
    // After a pause of this process, its claims may have been listed as unknown and released already.
    if (packed.hasClaims && this.lease.hasLapsed) throw new StoreError('the lease of this replica has expired');
    return packed.batchResult(stale);
  }

  async commitWhole(changes: Change[], { revision, head, mac, records, firstId }: TrailWrite): Promise<boolean> {
    const nothing = { marks: { advice: new Map(), request: new Map() }, tallies: new Map() };
    const packed = new PackedBatch({ changes, ...nothing }, { advices: true, requestMarks: true });
    return (await this.send(COMMIT_WHOLE, packed, changes, [revision, head, mac, jsonParameter(records), firstId]))
      .done;
  }

  async sweep(summaryLifetimeMs: number): Promise<{ lagMs: number; droppedMarks: number }> {
    const { usedBytes, ...swept } = await this.maintenance.row<{
      lagMs: number;
      droppedMarks: number;
      usedBytes: number;
    }>('SELECT lag_ms AS "lagMs", dropped_marks AS "droppedMarks", used AS "usedBytes" FROM sweep($1, $2)', [
      Math.ceil(summaryLifetimeMs),
      !this.room().requestMarks,
    ]);
    this.usedBytes = usedBytes;
    return swept;
  }

  abandoned(): Promise<EntryRef[]> {
    return this.maintenance.query(ABANDONED);
  }

  async status(): Promise<StoreStatus> {
    const { counts, bytes, usedBytes, keysFit, lastLoss, jobs } = await this.maintenance.row<{
      counts: ListedGroup[];
      bytes: number;
      usedBytes: number;
      keysFit: boolean;
      lastLoss: Loss | null;
      jobs: StoreStatus['jobs'];
    }>(STATUS, [this.lease.fingerprints]);
    this.usedBytes = usedBytes;
    const roomFault = this.room().advices ? undefined : STORE_FULL;
    // The write-ahead log is the whole server's, and is its operator's to watch.
    return {
      ...worklistOf(counts),
      lastLoss: lastLoss ?? undefined,
      jobs,
      bytes,
      walBytes: 0,
      fault: keysFit ? roomFault : KEY_IS_MISSING,
    };
  }

  summaries(filter: SummaryFilter): AsyncIterable<SummaryRow> {
    return new Search(this).summaries(filter);
  }

  select<Row>(statement: string, values?: SqlValue[]): Promise<Row[]> {
    // Messages may wait for a replica's search, so it must not hang with the database.
    return (this.lease.fingerprints ? this.maintenance : this.searches).query(statement, values);
  }

  /** Makes this process a replica that writes under the first of the keys. */
  register(fingerprints: string[]): Promise<void> {
    return this.lease.take(fingerprints);
  }

  async saveRetiredKeys(revision: number, sealed: string): Promise<boolean> {
    return (await this.maintenance.query(SAVE_RETIRED_KEYS, [revision, sealed])).length > 0;
  }

  async recordSuccess(job: Job): Promise<void> {
    await this.maintenance.query(RECORD_SUCCESS, [job, this.clock.wallMs()]);
  }

  async nextInSequence(name: string): Promise<number> {
    return (await this.maintenance.row<{ last: number }>(NEXT_IN_SEQUENCE, [name, this.clock.wallMs()])).last;
  }

  async close(): Promise<void> {
    const { reader, writer, maintenance, searches, lease } = this;
    await Promise.all([reader.close(), writer.close(), maintenance.close(), searches.close(), lease.release()]);
  }

  private async send(statement: string, packed: PackedBatch, changes: Change[], more: Value[]): Promise<Sent> {
    const { lease } = this;
    const number = lease.fingerprints && changes.length > 0 ? ++this.commits : undefined;
    const values = [lease.replica, lease.epoch, lease.fingerprints, ...packed.parameters(), lease.lastCommit, number];
    const sent = await this.writer.row<Sent>(statement, [...values, ...more]).catch((error: unknown) => {
      lease.disownCommits();
      throw error;
    });
    if (sent.done) lease.lastCommit = number ?? lease.lastCommit;
    return sent;
  }

  /** The database does not tell how much of its disk is free, so only `maxBytes` counts. */
  private room(): ReturnType<typeof roomFor> {
    const { maxBytes } = this.options;
    return roomFor(maxBytes - this.usedBytes, maxBytes);
  }
}
