import { COUNTERS, type Entry, IN_FLIGHT_STATES, type Loss, type Write } from '../../ledger/entry.ts';
import { type Clock, systemClock } from '../../runtime/clock.ts';
import {
  Backend,
  type EntryRef,
  REMOVED,
  type Room,
  type Swept,
  type Usage,
  closingOnFailure,
  roomFor,
  soldOn,
  takesRoom,
} from '../backend.ts';
import { type Batch, type BatchResult, type CommitResult, saleMarksToWrite } from '../commit.ts';
import { StoreError } from '../faults.ts';
import { Packer } from '../packed.ts';
import type { ReadBatch, ReadResult } from '../read-batcher.ts';
import type { Dialect, SqlValue } from '../search.ts';
import { ENTRY_FIELDS, IS_IN_FLIGHT, columnOf, jsonParameter, listOf } from '../sql.ts';
import { Connection, HOT_PATH, LONG_QUERY, type Value } from './connection.ts';
import { KEY_IS_MISSING, Lease } from './lease.ts';
import { MIGRATIONS } from './schema.ts';

const COUNTS = listOf(COUNTERS, (column, counter) =>
  counter === 'retransmissions'
    ? `coalesce(${column}, 0) AS ${column}`
    : `CASE WHEN counted IS NOT NULL THEN coalesce(${column}, 0) END AS ${column}`,
);

/** Only an entry that has met a further copy has a row in `tallies`. This puts its counts back beside it. */
const withCounts = (join: string): string =>
  `(SELECT entries.*, coalesce(heard_at, 0) AS heard_at, ${COUNTS} FROM entries ${join} tallies USING (id)) AS entries`;

const DIALECT: Dialect = {
  amountAsNumber: "CASE WHEN amount ~ '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)$' THEN CAST(amount AS numeric) END",
  fits: 'SIMILAR TO',
  anyText: '%',
  asHex: (column) => `encode(${column}, 'hex')`,
  keyFromHex: (hex) => `decode(${hex}, 'hex')`,
  jsonItems: (list) => `jsonb_array_elements(${list})`,
  isAmong: (column, list) => `${column} = ANY (CAST(translate(${list}, '[]', '{}') AS bigint[]))`,
  skipLocked: 'FOR UPDATE SKIP LOCKED',
  noteOrder: 'position',
  countedEntries: withCounts('LEFT JOIN'),
  repeatedEntries: withCounts('JOIN'),
};

const BATCH = `$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, ${MIGRATIONS.length}`;
const COMMIT = `SELECT commit_batch(${BATCH}, $12, $13, $14, $15) AS stale`;
const COMMIT_WHOLE = `SELECT NOT commit_whole(${BATCH}, $12, $13, $14, $15, $16) AS "isRefused"`;

/** A step's worth. The rest are found by the next. */
const ABANDONED = `SELECT id, encode(key, 'hex') AS key FROM entries WHERE ${IS_IN_FLIGHT}
  AND NOT EXISTS (SELECT FROM replicas WHERE replicas.id = owner AND leased_until > clock_timestamp()) LIMIT 2000`;

const USAGE = `SELECT used_bytes() AS "usedBytes", $1::text[] IS NULL OR keys_fit($1) AS "keysFit",
  (SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
   WHERE relnamespace = 'nexo_once'::regnamespace AND relkind = 'r') AS bytes`;

const SWEEP = 'SELECT lag_ms AS "lagMs", dropped_marks AS "droppedMarks", used AS "usedBytes" FROM sweep($1, $2)';

/** Each read brings one id. These are for a rule that takes more. */
const SPARE_IDS = 32;

/** A read writes nothing that it must wait for: the commit that uses an id makes the sequence durable. */
const READ = 'SET LOCAL synchronous_commit = off; SELECT read_batch($1, $2, $3, $4, $5, $6, $7) AS reading';

type EntryJson = Omit<Entry, 'response' | 'isSynthesised'> & { response: string | null; made: boolean };

interface Reading {
  nowMs: number;
  /** False while another replica may write what this one cannot find. */
  keysFit: boolean;
  lastLoss: Loss | null;
  ids: number[];
  entries: EntryJson[] | null;
  /** Positions among the keys of marks that were asked for. */
  marked: number[] | null;
}

type Used = Record<'usedBytes', number>;

export interface PostgresOptions {
  url: string;
  leaseMs: number;
  maxBytes: number;
}

/** Reads, commits, the lease, maintenance and searches each have a connection, so that none waits behind another. */
export class PostgresBackend extends Backend {
  readonly dialect = DIALECT;
  readonly ownsIds = false;
  private readonly lease: Lease;
  private readonly reader: Connection;
  private readonly writer: Connection;
  private readonly maintenance: Connection;
  private readonly searches: Connection;
  private ids: number[] = [];
  /** As of the last sweep or look at the status. */
  private usedBytes = 0;
  private commits = 0;

  constructor(
    private readonly options: PostgresOptions,
    clock: Clock,
  ) {
    super(clock);
    const { url, leaseMs } = options;
    this.lease = new Lease(new Connection(url, HOT_PATH), leaseMs);
    this.reader = new Connection(url, HOT_PATH);
    this.writer = new Connection(url, HOT_PATH);
    this.maintenance = new Connection(url, HOT_PATH);
    this.searches = new Connection(url, LONG_QUERY);
  }

  async open(): Promise<this> {
    const start = 'SELECT now_ms() AS "nowMs", used_bytes() AS "usedBytes"';
    const { nowMs, usedBytes } = await closingOnFailure(this, this.maintenance.row<Used & { nowMs: number }>(start));
    this.clockOffsetMs = nowMs - this.clock.monotonicMs();
    this.usedBytes = usedBytes;
    return this;
  }

  get sinceSilentReplicaMs(): number {
    return systemClock.monotonicMs() - this.lease.sawSilentReplicaAtMs;
  }

  /**
   * It was drawn after the entries were read, so it is above all of their attempts. A block kept from earlier
   * could be below, and a match that lost one entry and gained another could then look unchanged.
   */
  nextId(): number {
    const id = this.ids.shift();
    if (id === undefined) throw new StoreError('one step of the store took too many ids');
    return id;
  }

  override dateMs(): number {
    return Math.round(this.nowMs());
  }

  async commit(batch: Batch): Promise<BatchResult> {
    const { lease } = this;
    const { changes, trail } = batch;
    const packed = pack(batch, trail ? roomFor(Infinity, Infinity) : this.room());
    const number = lease.fingerprints && changes.length > 0 ? ++this.commits : undefined;
    const values = [lease.replica, lease.epoch, lease.fingerprints, ...packed.first, lease.lastCommit, number];
    const { stale = [], isRefused = false } = await this.writer
      .row<{ stale?: number[]; isRefused?: boolean }>(trail ? COMMIT_WHOLE : COMMIT, [...values, ...packed.last])
      .catch((error: unknown) => {
        lease.disownCommits();
        throw error;
      });
    if (!isRefused) lease.lastCommit = number ?? lease.lastCommit;
    // After a pause of this process, its claims may have been listed as unknown and released already.
    if (packed.hasClaims && lease.hasLapsed) throw new StoreError('the lease of this replica has expired');
    for (const index of stale) packed.results[index] = 'stale';
    return { results: packed.results, droppedMarks: packed.droppedMarks, isRefused };
  }

  select<Row>(statement: string, values?: SqlValue[]): Promise<Row[]> {
    // Messages may wait for a replica's search, so it must not hang with the database.
    return (this.lease.fingerprints ? this.maintenance : this.searches).query(statement, values);
  }

  execute<Row>(statement: string, values: SqlValue[]): Promise<Row[]> {
    return this.maintenance.query(statement, values);
  }

  register(fingerprints: string[]): Promise<void> {
    return this.lease.take(fingerprints);
  }

  abandoned(): Promise<EntryRef[]> {
    return this.maintenance.query(ABANDONED);
  }

  async sweep(summaryLifetimeMs: number): Promise<Swept> {
    const values = [Math.ceil(summaryLifetimeMs), !this.room().requestMarks];
    const { usedBytes, ...swept } = await this.maintenance.row<Swept & Used>(SWEEP, values);
    this.usedBytes = usedBytes;
    return swept;
  }

  async close(): Promise<void> {
    const { reader, writer, maintenance, searches, lease } = this;
    await Promise.all([reader.close(), writer.close(), maintenance.close(), searches.close(), lease.release()]);
  }

  /** One statement, which also brings the time and new ids. */
  protected async read({ matchCount, entryKeys, markKeys, isOfRequest }: ReadBatch): Promise<ReadResult> {
    try {
      if (matchCount > 0) await this.lease.confirm();
      const { reading } = await this.reader.row<{ reading: Reading }>(READ, [
        this.lease.replica,
        this.lease.lastCommit,
        `{${entryKeys.join()}}`,
        `{${markKeys.join()}}`,
        `{${isOfRequest.join()}}`,
        matchCount + Math.max(0, SPARE_IDS - this.ids.length),
        this.lease.fingerprints,
      ]);
      this.clockOffsetMs = reading.nowMs - this.clock.monotonicMs();
      // Ids from before a loss may have been given out again.
      if (reading.lastLoss?.at !== this.lastLoss?.at) this.ids = [];
      this.lastLoss = reading.lastLoss ?? undefined;
      this.ids = [...reading.ids, ...this.ids.slice(0, SPARE_IDS)];
      return {
        entries: (reading.entries ?? []).map(entryOf),
        marked: reading.marked ?? [],
        incomplete: reading.keysFit ? undefined : KEY_IS_MISSING,
      };
    } catch (error) {
      // A database that crashed may hand these out again.
      this.ids = [];
      throw error;
    }
  }

  async usage(): Promise<Usage> {
    const row = await this.maintenance.row<Used & { bytes: number; keysFit: boolean }>(USAGE, [
      this.lease.fingerprints,
    ]);
    this.usedBytes = row.usedBytes;
    // The write-ahead log is the whole server's, and is its operator's to watch.
    return {
      bytes: row.bytes,
      walBytes: 0,
      room: this.room(),
      isFull: row.keysFit && !this.room().advices,
      fault: row.keysFit ? undefined : KEY_IS_MISSING,
    };
  }

  /** The database does not tell how much of its disk is free, so only `maxBytes` counts. */
  private room(): Room {
    const { maxBytes } = this.options;
    return roomFor(maxBytes - this.usedBytes, maxBytes);
  }
}

function entryOf({ made, response, ...row }: EntryJson): Entry {
  return Object.assign(row, { isSynthesised: made, response: response === null ? null : Buffer.from(response, 'hex') });
}

const COLUMNS = ENTRY_FIELDS.map((field) => [field, columnOf(field)] as const);

/** A batch as the parameters of `commit_batch` or `commit_whole`, less what can be refused without asking. */
interface PackedBatch extends BatchResult {
  /** Those that both routines have, and those that only one has. */
  first: Value[];
  last: Value[];
  /** Whether it leaves any try in flight. */
  hasClaims: boolean;
}

function pack(batch: Batch, room: Room): PackedBatch {
  const [seen, rows, notes, marks]: [object[], object[], object[], object[]] = [[], [], [], []];
  // Responses and kept advices travel as bytes, end to end, rather than as text in the JSON.
  const sealed = new Packer();
  const taken = new Set<string>();
  let [droppedMarks, hasClaims] = [0, false];

  const results = batch.changes.map((each, change): CommitResult => {
    const { keys, version, writes } = each;
    if (!room.advices && takesRoom(each)) return 'full';
    // All changes are checked before any is made, so two that reach one match by different keys must not go together.
    if (keys.some((key) => taken.has(key))) return 'stale';
    for (const key of keys) taken.add(key);
    seen.push({ change, keys, version });
    for (const write of writes) {
      const { id, state } = write.entry;
      hasClaims ||= IN_FLIGHT_STATES.includes(state);
      rows.push(rowOf(write, change, sealed));
      for (const note of write.notes ?? []) notes.push({ change, id, ...note });
    }
    return 'committed';
  });

  for (const ofRequest of [false, true]) {
    for (const [key, expiresAt] of batch.marks[ofRequest ? 'request' : 'advice']) {
      if (expiresAt === REMOVED) marks.push({ key, of_request: ofRequest });
      else if (!(ofRequest ? room.requestMarks : room.advices)) droppedMarks += 1;
      else marks.push({ key, of_request: ofRequest, expires_at: Math.ceil(expiresAt) });
    }
  }

  const tallies = Array.from(batch.tallies, ([id, counts]) => ({ id, ...counts }));
  const entries = [jsonParameter(seen), jsonParameter(rows), sealed.joined()];
  const first = [...entries, ...[notes, marks, tallies].map(jsonParameter)];
  return { first, last: lastParameters(batch, room), results, droppedMarks, hasClaims };
}

function rowOf(write: Write, change: number, sealed: Packer): object {
  // PostgreSQL counts bytes from 1.
  const placeOf = (bytes: Buffer): number[] => [sealed.add(bytes)[0] + 1, bytes.length];
  const { entry, summary, isRepeat, hostTxId, changed, added, erased } = write;
  const changedResponse = changed.includes('response');
  const { id, key, response } = entry;
  const row: Record<string, unknown> = { change, id, key, summary: summary ?? (hostTxId && { hostTxId }) };
  if (summary) row.sold_on = soldOn(summary);
  if (isRepeat) row.is_repeat = 1;
  // What is left out is null, and saves both sides its text.
  for (const [field, column] of COLUMNS) if (entry[field] !== null) row[column] = entry[field];
  row.expires_at = Math.ceil(entry.expiresAt);
  if (changedResponse && response) [row.sealed_from, row.sealed_length] = placeOf(response);
  else if (changedResponse) row.drops_response = true;
  if (added ?? erased) Object.assign(row, { changes_kept: true, added_id: added?.id, erased });
  if (added) [row.added_from, row.added_length] = placeOf(added.sealed);
  return row;
}

function lastParameters({ trail, dailyCounts, batchEntries, batchTerminals, saleMarks }: Batch, room: Room): Value[] {
  if (trail) return [trail.revision, trail.head, trail.mac, jsonParameter(trail.records), trail.firstId];
  const counts = Array.from(dailyCounts, ([name, count]) => ({ name, count }));
  return [counts, batchEntries, batchTerminals, saleMarksToWrite(saleMarks, room.requestMarks)].map(jsonParameter);
}
