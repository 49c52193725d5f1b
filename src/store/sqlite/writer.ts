import { statSync, statfsSync } from 'node:fs';
import Database from 'better-sqlite3';
import { COUNTERS, type Loss } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/identity.ts';
import { SUMMARY_FIELDS } from '../../ledger/summary.ts';
import { MATCH_VERSION, REMOVED, type Room, type Swept, roomFor } from '../backend.ts';
import { type Batch, type BatchResult, type CommitResult, type MatchVersion, saleMarksToWrite } from '../commit.ts';
import { LAST_LOSS } from '../loss.ts';
import { type Packed, type Span, bytesAt, unpack } from '../packed.ts';
import type { MarkOwner } from '../read-batcher.ts';
import type { SqlValue } from '../search.ts';
import { ENTRY_FIELDS, UPDATE_FIELDS, listOf } from '../sql.ts';
import type { TrailWrite } from '../trail/head.ts';
import { numbered, prepareAll, registerKeys } from './file.ts';
import { CommitNote, type Progress, type Stamp, recordLoss } from './progress.ts';
import { Sweeper } from './sweeper.ts';

const WAL_LIMIT_BYTES = 8 * 1024 * 1024;
const BUSY_TIMEOUT_MS = 4000;
const CLOCK_SAVE_MS = 60_000;
const CLOCK_JUMP_MS = 1000;

const STATEMENTS = {
  // A change is made of these. `stepsOf` in `backend.ts` gives their parameters.
  insert: `INSERT INTO entries (${listOf(ENTRY_FIELDS)}, changed_on, id, key, arrived_on, sold_on, is_repeat,
      ${listOf(SUMMARY_FIELDS)}, ${listOf(COUNTERS)})
    VALUES (${listOf(ENTRY_FIELDS, () => '?')}, ?, ?, unhex(?), ?, ?, ?, ${listOf(SUMMARY_FIELDS, () => '?')},
      ${listOf(COUNTERS, () => '0')})`,
  retry: 'UPDATE entries SET retried_on = ? WHERE id = ? AND attempt <> ?',
  rekey: 'UPDATE entries SET key = unhex(?) WHERE id = ?',
  respond: 'INSERT OR REPLACE INTO responses VALUES (?, ?, ?)',
  dropResponse: 'DELETE FROM responses WHERE id = ?',
  note: 'INSERT INTO audit VALUES (?, ?, ?, ?, ?)',
  keep: 'INSERT INTO kept_advices VALUES (?, zeroblob((SELECT page_size FROM pragma_page_size)), ?)',
  erase: 'DELETE FROM kept_advices WHERE id = ?',

  // What is written behind.
  adviceMark: 'INSERT OR REPLACE INTO advice_marks (key, expires_at) VALUES (unhex(?), ?)',
  requestMark: 'INSERT OR REPLACE INTO request_marks (key, expires_at) VALUES (unhex(?), ?)',
  adviceUnmark: 'DELETE FROM advice_marks WHERE key = unhex(?)',
  requestUnmark: 'DELETE FROM request_marks WHERE key = unhex(?)',
  tally: `UPDATE entries SET heard_at = iif(? > 0, ?, heard_at), ${listOf(COUNTERS, (column) => `${column} = ${column} + ?`)}
    WHERE id = ?`,
  countToday: `INSERT INTO daily_counts VALUES (date(? / 1000, 'unixepoch'), ?, ?)
    ON CONFLICT DO UPDATE SET count = count + excluded.count`,
  batchEntry: `INSERT INTO sale_events SELECT id, 'batch', ?, ?, ?, ?, ? FROM entries WHERE id = ?
    ON CONFLICT DO UPDATE SET seen_on = excluded.seen_on, doubles = doubles OR excluded.doubles, fit = max(fit, excluded.fit)`,
  lastBatch:
    'INSERT INTO last_batches VALUES (?, ?) ON CONFLICT DO UPDATE SET read_at = max(read_at, excluded.read_at)',
  saleMark:
    'INSERT INTO sale_marks VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET seen_at = max(seen_at, excluded.seen_at)',
  saleUnmark: 'DELETE FROM sale_marks WHERE source = ? AND name = ?',

  // The audit trail.
  moveHead: `INSERT INTO audit_head VALUES (1, @revision, @head, @mac)
    ON CONFLICT DO UPDATE SET revision = @revision, head = @head, mac = @mac WHERE revision = @revision - 1`,
  addRecord: 'INSERT INTO audit_trail VALUES (@id, @on, ?, @action, @user, @by, @reason, @entryId, @details, @hash)',
  pruneRecords: 'DELETE FROM audit_trail WHERE id < ?',

  // Around each commit.
  begin: 'BEGIN IMMEDIATE',
  lastLoss: LAST_LOSS,
  saveClock: 'UPDATE progress SET read_at = ?, read_on = ?',
  countErasure: 'UPDATE progress SET erasures = erasures + 1',
  erasures: 'SELECT erasures FROM progress',
  countCommit:
    'UPDATE progress SET commits = commits + 1, last_id = max(last_id, ?) RETURNING commits, last_id AS lastId',
  commit: 'COMMIT',
};

export type Parameter = string | number | null;
/** A number stands for an update of an entry, with a bit for each of `UPDATE_FIELDS` that it sets. Bytes are a statement's last parameter. */
export type Step = [statement: keyof typeof STATEMENTS | number, parameters: Parameter[], bytes?: Span];
export type ChangeSteps = [keys: Keys, version: MatchVersion, takesRoom: boolean, steps: Step[]];

/** The parts of a commit that every message adds to. */
export interface UsualWrites {
  changes: ChangeSteps[];
  marks: Record<MarkOwner, [key: string, expiresAt: number][]>;
  /** What to add to each of `COUNTERS`, and then the entry's id. */
  tallies: number[][];
}

/** Every write to the file. It blocks on the disk, so it runs in a thread of its own. */
export class Writer {
  private readonly database: Database.Database;
  private readonly sweeper: Sweeper;
  private readonly measure: ReturnType<typeof meterOf>;
  private readonly note: CommitNote;
  private readonly sql;
  /** By the number of keys. */
  private readonly versions: Database.Statement[] = [];
  /** By the fields that they set. */
  private readonly updates: Record<number, Database.Statement> = {};
  private saved = { nowMs: -Infinity, wallMs: 0 };
  /** The erasures of which the write-ahead log has no trace. */
  private wipedErasures = 0;

  constructor(
    file: string,
    maxBytes: number,
    private readonly keepsTime: boolean,
  ) {
    const database = new Database(file, { fileMustExist: true, timeout: BUSY_TIMEOUT_MS });
    this.database = database;
    database.pragma('synchronous = FULL');
    database.pragma('fullfsync = ON');
    database.pragma('cache_size = -4000');
    database.pragma(`journal_size_limit = ${WAL_LIMIT_BYTES}`);
    this.measure = meterOf(database, maxBytes);
    this.note = new CommitNote(file);
    this.sweeper = new Sweeper(database);
    this.sql = prepareAll(database, STATEMENTS);
  }

  commit(
    packed: Packed<UsualWrites>,
    { dailyCounts, batchEntries, batchTerminals, saleMarks, trail }: Omit<Batch, keyof UsualWrites>,
    stamp: Stamp,
  ): BatchResult & { loss: Loss | undefined } {
    const { changes, marks, tallies } = unpack(packed);
    const isProbe = !trail && changes.length === 0 && marks.advice.length + marks.request.length === 0;
    return this.transaction(stamp, changes.length > 0 ? 'noted' : isProbe ? 'probe' : 'plain', () => {
      const loss = this.sql.lastLoss.get() as Loss | undefined;
      if (trail && (changes.some((change) => this.isStale(change)) || !this.writeTrail(trail, stamp)))
        return { results: [], droppedMarks: 0, loss, isRefused: true };
      const { room } = this.measure();
      const results = changes.map((change) => this.apply(change, packed, room.advices || trail !== undefined));
      const droppedMarks =
        this.writeMarks('advice', marks.advice, room.advices) +
        this.writeMarks('request', marks.request, room.requestMarks);
      for (const tally of tallies)
        this.sql.tally.run(tally[COUNTERS.indexOf('retransmissions')], stamp.nowMs, ...tally);
      for (const [name, count] of dailyCounts) this.sql.countToday.run(stamp.wallMs, name, count);
      for (const { entryId, type, result, doubles, fit, seenOn } of batchEntries)
        this.sql.batchEntry.run(type, result, Number(doubles), fit, seenOn, entryId);
      for (const { poi, beganAt } of batchTerminals) this.sql.lastBatch.run(poi, beganAt);
      for (const { source, name, seenAt } of saleMarksToWrite(saleMarks, room.requestMarks)) {
        if (seenAt === null) this.sql.saleUnmark.run(source, name);
        else this.sql.saleMark.run(source, name, seenAt);
      }
      return { results, droppedMarks, loss };
    });
  }

  sweep(summaryLifetimeMs: number, stamp: Stamp): Swept {
    const swept = this.transaction(stamp, 'plain', () =>
      this.sweeper.step(stamp.nowMs, summaryLifetimeMs, !this.measure().room.requestMarks),
    );
    const erasures = this.sql.erasures.pluck().get() as number;
    const isWalDue = erasures !== this.wipedErasures || walBytes(this.database.name) > WAL_LIMIT_BYTES;
    if (isWalDue && this.emptyWal()) this.wipedErasures = erasures;
    return swept;
  }

  register(fingerprints: string[]): void {
    this.database.transaction(registerKeys).immediate(this.database, fingerprints);
  }

  execute(statement: string, values: SqlValue[], kind: 'plain' | 'noted', stamp: Stamp): unknown[] {
    return this.transaction(stamp, kind, () => this.database.prepare(statement).all(numbered(values)));
  }

  recordLoss(cause: string, stamp: Stamp): void {
    this.transaction(stamp, 'noted', () => recordLoss(this.database, cause, stamp));
  }

  close(): void {
    this.database.close();
    this.note.close();
  }

  /**
   * A `probe` saves the clock, so that its success proves the disk.
   * A `noted` commit is counted in the note beside the store, so that its loss is noticed (S5).
   */
  private transaction<T>(stamp: Stamp, kind: 'plain' | 'probe' | 'noted', work: () => T): T {
    const elapsedMs = stamp.nowMs - this.saved.nowMs;
    const jumped = Math.abs(stamp.wallMs - this.saved.wallMs - elapsedMs) > CLOCK_JUMP_MS;
    const savesClock = this.keepsTime && (kind !== 'plain' || jumped || elapsedMs > CLOCK_SAVE_MS);
    this.sql.begin.run();
    try {
      const result = work();
      if (savesClock) this.sql.saveClock.run(stamp.nowMs, stamp.wallMs);
      const progress = kind === 'noted' ? (this.sql.countCommit.get(stamp.lastId) as Progress) : undefined;
      this.sql.commit.run();
      if (progress) this.note.write(progress);
      if (savesClock) this.saved = stamp;
      return result;
    } finally {
      if (this.database.inTransaction) this.database.exec('ROLLBACK');
    }
  }

  private apply(change: ChangeSteps, packed: Packed<unknown>, hasRoom: boolean): CommitResult {
    const [, , takesRoom, steps] = change;
    if (takesRoom && !hasRoom) return 'full';
    if (this.isStale(change)) return 'stale';
    for (const [statement, parameters, bytes] of steps) {
      if (typeof statement === 'number') (this.updates[statement] ??= this.prepareUpdate(statement)).run(...parameters);
      else if (statement === 'erase') this.erase(parameters);
      else if (bytes) this.sql[statement].run(...parameters, bytesAt(packed, bytes));
      else this.sql[statement].run(...parameters);
    }
    return 'committed';
  }

  /** Overwrites a kept advice with zeros. To do so for all that is deleted would double the sweep's writes. */
  private erase(parameters: Parameter[]): void {
    this.database.pragma('secure_delete = ON');
    this.sql.erase.run(...parameters);
    this.database.pragma('secure_delete = OFF');
    this.sql.countErasure.run();
  }

  private isStale([keys, version]: ChangeSteps): boolean {
    // Not a Set, which would intern each key, at the cost of a hundredth of the proxy's time.
    const unique = keys.filter((key, index) => keys.indexOf(key) === index);
    const found = (this.versions[unique.length] ??= this.prepareVersion(unique)).get(...unique) as MatchVersion;
    return found.some((part, index) => part !== version[index]);
  }

  private prepareVersion(keys: string[]): Database.Statement {
    const each = keys.map(() => 'SELECT revision, attempt FROM entries WHERE key = unhex(?)');
    return this.database.prepare(`SELECT ${MATCH_VERSION} FROM (${each.join(' UNION ALL ')})`).raw();
  }

  private prepareUpdate(bits: number): Database.Statement {
    const fields = UPDATE_FIELDS.filter((_, index) => bits & (1 << index));
    const set = listOf(fields, (column) => `${column} = ?`);
    return this.database.prepare(`UPDATE entries SET ${set}, changed_on = ? WHERE id = ?`);
  }

  /** False, with nothing written, unless the head is at the revision before. */
  private writeTrail({ records, firstId, ...head }: TrailWrite, stamp: Stamp): boolean {
    if (this.sql.moveHead.run(head).changes === 0) return false;
    for (const record of records) this.sql.addRecord.run(stamp.nowMs, record);
    this.sql.pruneRecords.run(firstId);
    return true;
  }

  private writeMarks(owner: MarkOwner, marks: UsualWrites['marks'][MarkOwner], hasRoom: boolean): number {
    const [set, remove] = [this.sql[`${owner}Mark`], this.sql[`${owner}Unmark`]];
    let dropped = 0;
    for (const [key, expiresAt] of marks) {
      if (expiresAt === REMOVED) remove.run(key);
      else if (hasRoom) set.run(key, expiresAt);
      else dropped += 1;
    }
    return dropped;
  }

  /** False at once if a reader is in the way: claims must not wait behind it. */
  private emptyWal(): boolean {
    this.database.pragma('busy_timeout = 0');
    try {
      return this.database.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) === 0;
    } finally {
      this.database.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }
}

/** Gives a function that measures the store's file, and the room that is left in it and on its disk. */
export function meterOf(database: Database.Database, maxBytes: number): () => { bytes: number; room: Room } {
  const pageBytes = Number(database.pragma('page_size', { simple: true }));
  const pages = database.prepare<[], number>('PRAGMA page_count').pluck();
  const freePages = database.prepare<[], number>('PRAGMA freelist_count').pluck();
  return () => {
    const bytes = (pages.get() ?? 0) * pageBytes;
    const { bsize, blocks, bavail } = statfsSync(database.name);
    const freeBytes = Math.min(maxBytes - bytes, bavail * bsize) + (freePages.get() ?? 0) * pageBytes;
    return { bytes, room: roomFor(freeBytes, Math.min(maxBytes, blocks * bsize)) };
  };
}

export function walBytes(file: string): number {
  return statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0;
}
