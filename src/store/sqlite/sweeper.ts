import type { Database } from 'better-sqlite3';
import { NEVER } from '../../ledger/entry.ts';
import type { Swept } from '../backend.ts';
import { IS_IN_FLIGHT } from '../sql.ts';
import { prepareAll } from './file.ts';

/** Rows of each table in one step. */
const STEP_ROWS = 250;
/** How often the sweep of entries goes back over those that it had to keep. */
const REVISIT_MS = 3_600_000;

const oldest = (table: string): string => `(SELECT id, expires_at FROM ${table} ORDER BY id LIMIT ${STEP_ROWS})`;

/** For a table whose rows go as soon as they expire. */
const plainStatements = (table: string): Record<'due' | 'remove', string> => ({
  due: `SELECT min(expires_at) FROM ${oldest(table)} WHERE expires_at <= ?`,
  remove: `DELETE FROM ${table} WHERE id IN (SELECT id FROM ${oldest(table)} WHERE expires_at <= ?)`,
});

const STATEMENTS = {
  evict: `DELETE FROM request_marks WHERE id IN (SELECT id FROM ${oldest('request_marks')})`,
  entries: `SELECT id, expires_at, listed <> 0 OR ${IS_IN_FLIGHT} OR expires_at = ${NEVER} AND state = 'unknown',
    expires_at = ${NEVER} OR resolutions IS NOT NULL OR attempt <> id FROM entries WHERE id > ? ORDER BY id LIMIT ${STEP_ROWS}`,
  removeEntry: 'DELETE FROM entries WHERE id = ?',
  removeEvents: 'DELETE FROM sale_events WHERE entry_id = ?',
  removeBatchTimes: `DELETE FROM last_batches WHERE poi IN (SELECT poi FROM last_batches WHERE read_at <= ? LIMIT ${STEP_ROWS})`,
  removeAudit: 'DELETE FROM audit WHERE entry_id = ?',
};

type Candidate = [id: number, expiresAt: number, kept: number, isOutOfOrder: number];

/** Deletes from the old end of each table. Rows expire in about the order of their ids, so no index on time is needed. */
export class Sweeper {
  private readonly plain;
  private readonly sql;
  private passedId = 0;
  private revisitedAt = -Infinity;

  constructor(database: Database) {
    this.plain = ['responses', 'advice_marks', 'request_marks'].map((table) =>
      prepareAll(database, plainStatements(table)),
    );
    this.sql = prepareAll(database, STATEMENTS);
  }

  step(nowMs: number, summaryLifetimeMs: number, evictRequestMarks: boolean): Swept {
    let lagMs = this.sweepEntries(nowMs, summaryLifetimeMs);
    this.sql.removeBatchTimes.run(nowMs - summaryLifetimeMs);
    for (const { due, remove } of this.plain) {
      if (remove.run(nowMs).changes === 0) continue;
      const dueAt = due.pluck().get(nowMs);
      if (typeof dueAt === 'number') lagMs = Math.max(lagMs, nowMs - dueAt + 1);
    }
    const droppedMarks = evictRequestMarks ? this.sql.evict.run().changes : 0;
    return { lagMs: droppedMarks === STEP_ROWS ? Math.max(lagMs, 1) : lagMs, droppedMarks };
  }

  private sweepEntries(nowMs: number, summaryLifetimeMs: number): number {
    if (nowMs - this.revisitedAt >= REVISIT_MS) {
      this.revisitedAt = nowMs;
      this.passedId = 0;
    }
    const rows = this.sql.entries.raw().all(this.passedId) as Candidate[];
    let lagMs = 1;
    let reachedLive = false;
    for (const [id, expiresAt, kept, isOutOfOrder] of rows) {
      const overdueMs = nowMs - expiresAt - summaryLifetimeMs;
      // A resolution or a later try moves an expiry, which then says nothing of the entries after it.
      if (overdueMs < 0 && !isOutOfOrder) reachedLive = true;
      else if (!kept && overdueMs >= 0) {
        this.sql.removeEntry.run(id);
        this.sql.removeAudit.run(id);
        this.sql.removeEvents.run(id);
        lagMs = overdueMs + 1;
      }
      if (!reachedLive) this.passedId = id;
    }
    return reachedLive || rows.length < STEP_ROWS ? 0 : lagMs;
  }
}
