import { hash } from 'node:crypto';
import { closeSync, constants, existsSync, openSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Database } from 'better-sqlite3';
import { LOSS_CAUSES, extendLoss, idAfterLoss } from '../loss.ts';
import { giveToOwner } from './file.ts';

/** How far a store has come in time, ids and commits, and whether it has been set back. */

/** Only the date can tell for how long no proxy ran, and the date may be wrong, so no more than this counts (H5). */
const MAX_GAP_MS = 3_600_000;

/** A table that only a backup has, whatever its format. Its row names the file at which its restore was recorded. */
export const BACKUP_MARK = 'backup_mark';

/** The store's clock, the date and the highest id given out, read together. */
export interface Stamp {
  nowMs: number;
  wallMs: number;
  lastId: number;
}

export function momentIn(database: Database, wallMs: number): Stamp {
  const stamp = `SELECT read_at + max(0, min(@wallMs - read_on, ${MAX_GAP_MS})) AS nowMs, @wallMs AS wallMs,
    max(last_id, ifnull((SELECT max(id) FROM entries), 0)) AS lastId FROM progress`;
  return database.prepare(stamp).get({ wallMs }) as Stamp;
}

export function recordLoss(database: Database, cause: string, stamp: Stamp): void {
  // Too early a date would let forgotten advices pass for new ones.
  database
    .prepare('INSERT INTO losses (lost_at, lost_on, cause) SELECT @nowMs, max(@wallMs, read_on), @cause FROM progress')
    .run({ ...stamp, cause });
  database.prepare(`UPDATE progress SET last_id = max(last_id, @lastId, ${idAfterLoss('@wallMs')})`).run(stamp);
}

function isBackup(database: Database): boolean {
  return database.prepare('SELECT 1 FROM sqlite_schema WHERE name = ?').get(BACKUP_MARK) !== undefined;
}

/** For a proxy that is about to serve. */
export function endLoss(database: Database, wallMs: number): void {
  database.prepare(extendLoss('@nowMs', '@wallMs')).run(momentIn(database, wallMs));
  database.exec(`DROP TABLE IF EXISTS ${BACKUP_MARK}`);
}

/** The cause of a loss that the store does not know of yet (S5). */
export function unrecordedLoss(database: Database): string | undefined {
  // The note is read first, since a running proxy writes it last. Format 1 counted no commits.
  const note = readCommitNote(database.name);
  const { commits = 0 } = database.prepare('SELECT * FROM progress').get() as { commits?: number };
  if (isBackup(database)) {
    const place = database.prepare(`SELECT * FROM ${BACKUP_MARK}`).pluck().get();
    return place === database.name && note?.commits === commits ? undefined : LOSS_CAUSES.restored;
  }
  return note && note.commits > commits ? LOSS_CAUSES.behind : undefined;
}

/** Records a loss, and takes the store past the note, so that the same loss is not found again. */
export function catchUp(database: Database, storeFile: string, cause: string, wallMs: number): Progress {
  recordLoss(database, cause, momentIn(database, wallMs));
  if (isBackup(database))
    database.exec(`DELETE FROM ${BACKUP_MARK}`).prepare(`INSERT INTO ${BACKUP_MARK} VALUES (?)`).run(storeFile);
  return database
    .prepare(
      `UPDATE progress SET commits = max(commits, @commits), last_id = max(last_id, @lastId)
       RETURNING commits, last_id AS lastId`,
    )
    .get(readCommitNote(storeFile) ?? { commits: 0, lastId: 0 }) as Progress;
}

export interface Progress {
  commits: number;
  lastId: number;
}

/** Not named after the store, so that `rm store.db-*` leaves it. */
export const noteFileOf = (storeFile: string): string => join(dirname(storeFile), 'last-commit');

/**
 * A note of the store's last commit, in a file beside it (S5). It is written after the commit is durable and is never
 * synced, so it can be behind the store but never ahead, unless the store has lost something.
 */
export class CommitNote {
  private readonly descriptor: number;

  constructor(storeFile: string) {
    const { O_WRONLY, O_CREAT, O_NOFOLLOW } = constants;
    this.descriptor = openSync(noteFileOf(storeFile), O_WRONLY | O_CREAT | O_NOFOLLOW, 0o600);
    giveToOwner(noteFileOf(storeFile), storeFile);
  }

  write(progress: Progress): void {
    try {
      writeSync(this.descriptor, lineOf(progress), 0);
    } catch {
      // The commit is made, and must not be reported as failed. The next one writes the note again.
    }
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

/** Undefined if there is none, or a power cut has left only a part of it. */
function readCommitNote(storeFile: string): Progress | undefined {
  if (!existsSync(noteFileOf(storeFile))) return undefined;
  const text = readFileSync(noteFileOf(storeFile), 'latin1');
  const [commits = NaN, lastId = NaN] = text.split(' ').map(Number);
  return text.startsWith(lineOf({ commits, lastId })) ? { commits, lastId } : undefined;
}

/** Always of one length, so that each overwrites the last. */
function lineOf({ commits, lastId }: Progress): string {
  const numbers = [commits, lastId].map((number) => String(number).padStart(16, '0')).join(' ');
  return `${numbers} ${hash('sha256', numbers).slice(0, 16)}\n`;
}
