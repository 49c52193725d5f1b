import { statSync, statfsSync } from 'node:fs';
import Database, { type Statement } from 'better-sqlite3';
import { COUNTERS, type Entry, type Loss } from '../../ledger/entry.ts';
import type { Job, MarkOwner } from '../store.ts';
import {
  type Batch,
  type Marks,
  REMOVED,
  type BatchResult,
  type CommitResult,
  roomFor,
  versionOf,
} from '../backend.ts';
import { listOf } from '../columns.ts';
import { LAST_LOSS, NEXT_IN_SEQUENCE } from '../loss.ts';
import { RECORD_SUCCESS, SAVE_RETIRED_KEYS } from '../rows.ts';
import { CommitNote, type Progress } from './commit-note.ts';
import { type Stamp, recordLoss } from './progress.ts';
import { STATEMENTS, type Step, type ChangeSteps } from './steps.ts';
import { Sweeper } from './sweeper.ts';
import type { TrailWrite } from '../trail/head.ts';

const WAL_LIMIT_BYTES = 8 * 1024 * 1024;
const BUSY_TIMEOUT_MS = 4000;
const CLOCK_SAVE_MS = 60_000;
const CLOCK_JUMP_MS = 1000;

export interface WriterOptions {
  file: string;
  maxBytes: number;
  /** Only the proxy keeps the store's clock. */
  keepsTime: boolean;
}

/** Every write to the file. It blocks on the disk, so it runs in a thread of its own. */
export class Writer {
  private readonly database: Database.Database;
  private readonly sweeper: Sweeper;
  private readonly pageBytes: number;
  private readonly steps: Record<Step[0], Statement>;
  private readonly note: CommitNote;
  private readonly sql;
  private saved = { nowMs: -Infinity, wallMs: 0 };

  constructor(private readonly options: WriterOptions) {
    const database = new Database(options.file, { fileMustExist: true, timeout: BUSY_TIMEOUT_MS });
    this.database = database;
    database.pragma('synchronous = FULL');
    database.pragma('fullfsync = ON');
    database.pragma('cache_size = -4000');
    database.pragma(`journal_size_limit = ${WAL_LIMIT_BYTES}`);
    this.pageBytes = Number(database.pragma('page_size', { simple: true }));
    this.note = new CommitNote(options.file);
    this.sweeper = new Sweeper(database);
    const markStatements = (owner: MarkOwner): Record<'set' | 'remove', Statement> => ({
      set: database.prepare(`INSERT OR REPLACE INTO ${owner}_marks (key, expires_at) VALUES (unhex(?), ?)`),
      remove: database.prepare(`DELETE FROM ${owner}_marks WHERE key = unhex(?)`),
    });
    this.steps = Object.fromEntries(
      Object.entries(STATEMENTS).map(([name, text]) => [name, database.prepare(text)]),
    ) as Record<Step[0], Statement>;
    this.sql = {
      begin: database.prepare('BEGIN IMMEDIATE'),
      commit: database.prepare('COMMIT'),
      version: database.prepare<[string], Pick<Entry, 'revision' | 'attempt'>>(
        'SELECT revision, attempt FROM entries WHERE key = unhex(?)',
      ),
      tally: database.prepare(
        `UPDATE entries SET ${listOf(COUNTERS, (column, field) => `${column} = ${column} + @${field}`)},
           heard_at = iif(@retransmissions > 0, @nowMs, heard_at) WHERE id = @id`,
      ),
      countToday: database.prepare(
        `INSERT INTO daily_counts VALUES (date(? / 1000, 'unixepoch'), ?, ?)
         ON CONFLICT DO UPDATE SET count = count + excluded.count`,
      ),
      batchEntry: database.prepare(
        `INSERT INTO sale_events SELECT id, 'batch', ?, ?, ?, ? FROM entries WHERE id = ?
         ON CONFLICT DO UPDATE SET seen_on = excluded.seen_on, doubles = doubles OR excluded.doubles`,
      ),
      lastBatch: database.prepare('INSERT OR REPLACE INTO last_batches VALUES (?, ?)'),
      trail: {
        head: database.prepare(
          `INSERT INTO audit_head VALUES (1, @revision, @head, @mac)
           ON CONFLICT DO UPDATE SET revision = @revision, head = @head, mac = @mac WHERE revision = @revision - 1`,
        ),
        add: database.prepare(
          'INSERT INTO audit_trail VALUES (@id, @on, ?, @action, @user, @by, @reason, @entryId, @details, @hash)',
        ),
        prune: database.prepare('DELETE FROM audit_trail WHERE id < ?'),
      },
      countCommit: database.prepare<[number], Progress>(
        'UPDATE progress SET commits = commits + 1, last_id = max(last_id, ?) RETURNING commits, last_id AS lastId',
      ),
      lastLoss: database.prepare<[], Loss>(LAST_LOSS),
      nextInSequence: database.prepare<[object], number>(NEXT_IN_SEQUENCE).pluck(),
      saveClock: database.prepare('UPDATE progress SET read_at = ?, read_on = ?'),
      pages: database.prepare<[], number>('PRAGMA page_count').pluck(),
      freePages: database.prepare<[], number>('PRAGMA freelist_count').pluck(),
      marks: { advice: markStatements('advice'), request: markStatements('request') },
    };
  }

  commit(
    changes: ChangeSteps[],
    { marks, tallies, dailyCounts, batchEntries, batchTerminals }: Omit<Batch, 'changes'>,
    stamp: Stamp,
  ): BatchResult & { loss: Loss | undefined } {
    const isProbe = changes.length === 0 && marks.advice.size + marks.request.size === 0;
    return this.transaction(stamp, changes.length > 0 ? 'noted' : isProbe ? 'probe' : 'plain', () => {
      const room = this.room();
      const results = changes.map((change) => this.apply(change, room.advices));
      const droppedMarks =
        this.writeMarks('advice', marks.advice, room.advices) +
        this.writeMarks('request', marks.request, room.requestMarks);
      for (const [id, counts] of tallies) this.sql.tally.run({ ...counts, id, nowMs: stamp.nowMs });
      for (const [name, count] of dailyCounts) this.sql.countToday.run(stamp.wallMs, name, count);
      for (const { entryId, type, result, doubles } of batchEntries)
        this.sql.batchEntry.run(type, result, Number(doubles), stamp.wallMs, entryId);
      for (const terminal of batchTerminals) this.sql.lastBatch.run(terminal, stamp.nowMs);
      return { results, droppedMarks, loss: this.sql.lastLoss.get() };
    });
  }

  commitWhole(changes: ChangeSteps[], { records, firstId, ...head }: TrailWrite, stamp: Stamp): boolean {
    const { trail } = this.sql;
    return this.transaction(stamp, changes.length > 0 ? 'noted' : 'plain', () => {
      if (changes.some((change) => this.isStale(change)) || trail.head.run(head).changes === 0) return false;
      for (const change of changes) this.write(change);
      for (const record of records) trail.add.run(stamp.nowMs, record);
      trail.prune.run(firstId);
      return true;
    });
  }

  sweep(summaryLifetimeMs: number, stamp: Stamp): { lagMs: number; droppedMarks: number } {
    const swept = this.transaction(stamp, 'plain', () =>
      this.sweeper.step(stamp.nowMs, summaryLifetimeMs, !this.room().requestMarks),
    );
    if (walBytes(this.options.file) > WAL_LIMIT_BYTES) this.shrinkWal();
    return swept;
  }

  register(fingerprints: string[]): void {
    const insert = this.database.prepare('INSERT INTO store_keys VALUES (?)');
    this.database
      .transaction(() => {
        this.database.exec('DELETE FROM store_keys');
        for (const fingerprint of new Set(fingerprints)) insert.run(fingerprint);
      })
      .immediate();
  }

  saveRetiredKeys(revision: number, sealed: string): boolean {
    return this.database.prepare(SAVE_RETIRED_KEYS).all({ 1: revision, 2: sealed }).length > 0;
  }

  recordSuccess(job: Job, wallMs: number): void {
    this.database.prepare(RECORD_SUCCESS).run({ 1: job, 2: wallMs });
  }

  nextInSequence(name: string, stamp: Stamp): number {
    return this.transaction(stamp, 'noted', () => Number(this.sql.nextInSequence.get({ 1: name, 2: stamp.wallMs })));
  }

  recordLoss(cause: string, stamp: Stamp): void {
    this.transaction(stamp, 'noted', () => recordLoss(this.database, cause, stamp));
  }

  saveClock({ nowMs, wallMs }: Stamp): void {
    this.sql.saveClock.run(nowMs, wallMs);
  }

  close(): void {
    this.database.close();
    this.note.close();
  }

  /** A `probe` writes something, so that success proves the disk. The loss of a `noted` commit is noticed (S5). */
  private transaction<T>(stamp: Stamp, kind: 'plain' | 'probe' | 'noted', work: () => T): T {
    const elapsedMs = stamp.nowMs - this.saved.nowMs;
    const jumped = Math.abs(stamp.wallMs - this.saved.wallMs - elapsedMs) > CLOCK_JUMP_MS;
    const savesClock = this.options.keepsTime && (kind !== 'plain' || jumped || elapsedMs > CLOCK_SAVE_MS);
    this.sql.begin.run();
    try {
      const result = work();
      if (savesClock) this.sql.saveClock.run(stamp.nowMs, stamp.wallMs);
      const progress = kind === 'noted' ? this.sql.countCommit.get(stamp.lastId) : undefined;
      this.sql.commit.run();
      if (progress) this.note.write(progress);
      if (savesClock) this.saved = stamp;
      return result;
    } finally {
      if (this.database.inTransaction) this.database.exec('ROLLBACK');
    }
  }

  private apply(change: ChangeSteps, hasRoom: boolean): CommitResult {
    const [, , takesRoom] = change;
    if (takesRoom && !hasRoom) return 'full';
    if (this.isStale(change)) return 'stale';
    this.write(change);
    return 'committed';
  }

  private isStale([keys, version]: ChangeSteps): boolean {
    const found = versionOf([...new Set(keys)].flatMap((key) => this.sql.version.all(key)));
    return found.some((part, index) => part !== version[index]);
  }

  private write([, , , steps]: ChangeSteps): void {
    for (const [statement, parameters] of steps) this.steps[statement].run(...parameters);
  }

  private writeMarks(owner: MarkOwner, marks: Marks, hasRoom: boolean): number {
    const { set, remove } = this.sql.marks[owner];
    let dropped = 0;
    for (const [key, expiresAt] of marks) {
      if (expiresAt === REMOVED) remove.run(key);
      else if (hasRoom) set.run(key, expiresAt);
      else dropped += 1;
    }
    return dropped;
  }

  private room(): ReturnType<typeof roomFor> {
    return roomIn(
      this.options,
      (this.sql.pages.get() ?? 0) * this.pageBytes,
      (this.sql.freePages.get() ?? 0) * this.pageBytes,
    );
  }

  /** Gives up at once if a reader is in the way: claims must not wait behind it. */
  private shrinkWal(): void {
    this.database.pragma('busy_timeout = 0');
    try {
      this.database.pragma('wal_checkpoint(TRUNCATE)');
    } finally {
      this.database.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }
}

export function roomIn(
  { file, maxBytes }: WriterOptions,
  fileBytes: number,
  reusableBytes: number,
): ReturnType<typeof roomFor> {
  const { bsize, blocks, bavail } = statfsSync(file);
  return roomFor(Math.min(maxBytes - fileBytes, bavail * bsize) + reusableBytes, Math.min(maxBytes, blocks * bsize));
}

export function walBytes(file: string): number {
  return statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0;
}
