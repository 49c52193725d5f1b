import { COUNTERS, type Entry, IN_FLIGHT_STATES, type Write } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/identity.ts';
import { SUMMARY_FIELDS, type Summary } from '../../ledger/summary.ts';
import { type Clock } from '../../runtime/clock.ts';
import { Backend, type EntryRef, REMOVED, type Swept, type Usage, soldOn, takesRoom } from '../backend.ts';
import type { Batch, BatchResult, Change } from '../commit.ts';
import { StoreFault } from '../faults.ts';
import { type Packed, Packer, bytesAt, unpack } from '../packed.ts';
import type { MarkOwner, ReadBatch, ReadResult } from '../read-batcher.ts';
import { type Dialect, type SqlValue, pagesOf } from '../search.ts';
import { ENTRY_FIELDS, IS_IN_FLIGHT, IS_REPEATED, READ_FIELDS, UPDATE_FIELDS } from '../sql.ts';
import { nothingBehind } from '../write-behind.ts';
import type { Stamp } from './progress.ts';
import type { EntryValues } from './reader.ts';
import type { StoreThread } from './thread.ts';
import type { ChangeSteps, Parameter, Step, UsualWrites } from './writer.ts';

const DIALECT: Dialect = {
  amountAsNumber:
    "CAST(CASE WHEN ltrim(amount, '+-') NOT GLOB '*[^0-9.]*' AND amount NOT GLOB '*.*.*' THEN amount END AS REAL)",
  fits: 'GLOB',
  anyText: '*',
  asHex: (column) => `nullif(lower(hex(${column})), '')`,
  keyFromHex: (hex) => `unhex(${hex})`,
  jsonItems: (list) => `(SELECT value FROM json_each(${list}))`,
  isAmong: (column, list) => `${column} IN (SELECT value FROM json_each(${list}))`,
  skipLocked: '',
  noteOrder: 'rowid',
  countedEntries: 'entries',
  repeatedEntries: `(SELECT * FROM entries WHERE ${IS_REPEATED})`,
};

type MarkRow = EntryRef & { expiresAt: number };

const IN_FLIGHT = `SELECT id, lower(hex(key)) AS key FROM entries WHERE ${IS_IN_FLIGHT}`;

/** Keeps the store's clock and ids, and leaves all use of the disk to its threads. A command has one thread for both. */
export class SqliteBackend extends Backend {
  readonly dialect = DIALECT;
  readonly ownsIds = true;
  readonly sinceSilentReplicaMs = Infinity;
  private readonly marks = new MarkFilter();
  private lastId = 0;
  private abandonedEntries: EntryRef[] = [];
  private damage: StoreFault | undefined;

  constructor(
    private readonly reads: StoreThread,
    private readonly writes: StoreThread,
    clock: Clock,
  ) {
    super(clock);
  }

  /** With the folder's lock, no other proxy can be running, so each try in flight is abandoned. */
  async open({ hasLock }: { hasLock: boolean }): Promise<this> {
    const askedAt = this.clock.monotonicMs();
    const { nowMs, lastId } = await this.reads.call('reader', 'stamp', this.clock.wallMs());
    this.clockOffsetMs = nowMs - askedAt;
    this.lastId = lastId;
    if (hasLock) this.abandonedEntries = await this.select(IN_FLIGHT);
    // If this fails, every mark is looked up on disk.
    if (this.reads !== this.writes) this.loadMarks().catch(() => undefined);
    return this;
  }

  nextId(): number {
    return (this.lastId += 1);
  }

  override hasMark(keys: Keys, owner: MarkOwner): Promise<boolean> {
    return keys.some((key) => this.marks.mayHave(key)) ? super.hasMark(keys, owner) : Promise.resolve(false);
  }

  async commit({ changes, marks, tallies, ...rest }: Batch): Promise<BatchResult> {
    const stamp = this.stamp();
    for (const owned of Object.values(marks))
      for (const [key, expiresAt] of owned) this.marks.add(key, expiresAt, stamp.nowMs);
    const packer = new Packer();
    const packed = packer.pack<UsualWrites>({
      changes: changes.map((change) => stepsOf(change, stamp.wallMs, packer)),
      marks: { advice: [...marks.advice], request: [...marks.request] },
      tallies: Array.from(tallies, ([id, counts]) => [...COUNTERS.map((name) => counts[name]), id]),
    });
    const result = await this.unlessDamaged(() => this.writes.call('writer', 'commit', packed, rest, stamp));
    this.lastLoss = result.loss;
    return result;
  }

  async select<Row>(statement: string, values: SqlValue[] = []): Promise<Row[]> {
    return JSON.parse(await this.unlessDamaged(() => this.reads.call('reader', 'select', statement, values))) as Row[];
  }

  execute<Row>(statement: string, values: SqlValue[], kind: 'plain' | 'noted' = 'plain'): Promise<Row[]> {
    const call = (): Promise<unknown[]> => this.writes.call('writer', 'execute', statement, values, kind, this.stamp());
    return this.unlessDamaged(call) as Promise<Row[]>;
  }

  register(fingerprints: string[]): Promise<void> {
    return this.unlessDamaged(() => this.writes.call('writer', 'register', fingerprints));
  }

  recordLoss(cause: string): Promise<void> {
    return this.unlessDamaged(() => this.writes.call('writer', 'recordLoss', cause, this.stamp()));
  }

  async abandoned(): Promise<EntryRef[]> {
    const entries = await Promise.all(this.abandonedEntries.map(({ key }) => this.readEntries([key])));
    const inFlight = new Set(entries.flat().flatMap(({ id, state }) => (IN_FLIGHT_STATES.includes(state) ? id : [])));
    this.abandonedEntries = this.abandonedEntries.filter(({ id }) => inFlight.has(id));
    return this.abandonedEntries;
  }

  sweep(summaryLifetimeMs: number): Promise<Swept> {
    return this.unlessDamaged(() => this.writes.call('writer', 'sweep', summaryLifetimeMs, this.stamp()));
  }

  async close(): Promise<void> {
    const { reads, writes } = this;
    // Only a proxy has two threads. An empty commit saves its clock. If that fails, the next start counts less time
    // than has passed, which is safe.
    if (reads !== writes) await this.commit({ changes: [], ...nothingBehind() }).catch(() => undefined);
    await reads.close();
    await writes.close();
  }

  protected async read(batch: ReadBatch): Promise<ReadResult> {
    const { rows, marked, loss } = await this.unlessDamaged(() =>
      this.reads.call('reader', 'read', batch, this.nowMs()),
    );
    if (loss) {
      this.lastLoss = { at: loss.at, endedAt: loss.endedAt, on: loss.on, cause: loss.cause };
      this.lastId = Math.max(this.lastId, loss.lastId);
    }
    return { entries: unpack(rows).map((row) => entryOf(row, rows)), marked };
  }

  usage(): Promise<Usage> {
    return this.unlessDamaged(() => this.reads.call('reader', 'usage'));
  }

  private async loadMarks(): Promise<void> {
    for (const table of ['advice_marks', 'request_marks']) {
      const marks = `SELECT id, lower(hex(key)) AS key, expires_at AS "expiresAt" FROM ${table} WHERE id > $1 ORDER BY id`;
      for await (const page of pagesOf<MarkRow>(this, (last) => [marks, [last?.id ?? 0]])) {
        const nowMs = this.nowMs();
        for (const { key, expiresAt } of page) if (expiresAt > nowMs) this.marks.add(key, expiresAt, nowMs);
      }
    }
    this.marks.isComplete = true;
  }

  private stamp(): Stamp {
    return { nowMs: this.nowMs(), wallMs: this.clock.wallMs(), lastId: this.lastId };
  }

  /** Damage anywhere could hide a held advice, so once seen it stops all use of the file. */
  private async unlessDamaged<T>(work: () => Promise<T>): Promise<T> {
    if (this.damage) throw this.damage;
    try {
      return await work();
    } catch (error) {
      if (error instanceof StoreFault && error.kind === 'damaged') this.damage = error;
      throw error;
    }
  }
}

/** V8 makes a slow dictionary of an object that gets this many fields one by one. */
const BLANK_ENTRY = Object.fromEntries(['key', 'response', ...READ_FIELDS].map((field) => [field, null]));

function entryOf([key, sealed, ...fields]: EntryValues, packed: Packed<unknown>): Entry {
  const response = sealed && bytesAt(packed, sealed);
  const entry: Record<string, unknown> = { ...BLANK_ENTRY, key, response };
  READ_FIELDS.forEach((field, index) => (entry[field] = fields[index]));
  entry.isSynthesised = entry.isSynthesised === 1;
  return entry as unknown as Entry;
}

/** A change as statements with their parameters. */
function stepsOf(change: Change, wallMs: number, packer: Packer): ChangeSteps {
  const steps: Step[] = [];
  for (const write of change.writes) addSteps(steps, write, wallMs, packer);
  return [change.keys, change.version, takesRoom(change), steps];
}

function addSteps(steps: Step[], write: Write, wallMs: number, packer: Packer): void {
  const { entry, summary, changed, added, erased, notes } = write;
  const { id, key, expiresAt } = entry;
  if (entry.attempt !== id) steps.push(['retry', [wallMs, id, entry.attempt]]);
  steps.push(summary ? insertOf(write, summary, wallMs) : updateOf(write, wallMs));
  if (changed.includes('key')) steps.push(['rekey', [key, id]]);
  if (changed.includes('response'))
    steps.push(entry.response ? ['respond', [id, expiresAt], packer.add(entry.response)] : ['dropResponse', [id]]);
  if (added) steps.push(['keep', [added.id], packer.add(added.sealed)]);
  for (const keptId of erased ?? []) steps.push(['erase', [keptId]]);
  for (const { action, by, reason } of notes ?? []) steps.push(['note', [id, wallMs, action, by, reason]]);
}

function insertOf({ entry, isRepeat }: Write, summary: Summary, wallMs: number): Step {
  const row = ENTRY_FIELDS.map((field) => parameterOf(entry[field]));
  row.push(wallMs, entry.id, entry.key, wallMs, soldOn(summary), isRepeat ? 1 : null);
  for (const field of SUMMARY_FIELDS) row.push(summary[field] ?? null);
  return ['insert', row];
}

/** It sets only what has changed, so that SQLite leaves the indexes on other columns alone. */
function updateOf({ entry, changed, hostTxId }: Write, wallMs: number): Step {
  const row: Parameter[] = [];
  let bits = 0;
  UPDATE_FIELDS.forEach((field, index) => {
    const value = field === 'hostTxId' ? hostTxId : changed.includes(field) ? entry[field] : undefined;
    if (value === undefined) return;
    row.push(parameterOf(value));
    bits |= 1 << index;
  });
  row.push(wallMs, entry.id);
  return [bits, row];
}

function parameterOf(value: Parameter | boolean): Parameter {
  return typeof value === 'boolean' ? Number(value) : value;
}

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
