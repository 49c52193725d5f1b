import Database from 'better-sqlite3';
import type { Presence } from './compare.ts';
import { FINDING_KINDS, type FindingKind } from './findings.ts';

/** A finding, less what its entry and its row can tell later. */
export interface Noted {
  finding: FindingKind;
  id: number | null;
  rows: number[];
  detail: string | null;
}

const PAGE_ROWS = 1000;

/** The findings, and what the file has of each entry. A database in memory holds a million of them in little room. */
export class Worksheet {
  private readonly database = new Database(':memory:').exec(`
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = MEMORY;
    CREATE TABLE findings (kind, number, entry_id, rows, detail, PRIMARY KEY (kind, number)) WITHOUT ROWID;
    CREATE TABLE touched (id INTEGER PRIMARY KEY, presence);
    BEGIN`);
  private readonly sql = {
    note: this.database.prepare('INSERT INTO findings VALUES (?, ?, ?, ?, ?)'),
    withdraw: this.database.prepare('DELETE FROM findings WHERE kind = ? AND number <= ?'),
    touch: this.database.prepare(
      `INSERT INTO touched SELECT value, ? FROM json_each(?) WHERE true
       ON CONFLICT DO UPDATE SET presence = max(presence, excluded.presence)`,
    ),
    presence: this.database
      .prepare<[string], string>(
        'SELECT json_group_array((SELECT presence FROM touched WHERE id = value)) FROM json_each(?)',
      )
      .pluck(),
  };
  private noted = 0;

  touch(ids: number[], presence: Presence): void {
    this.sql.touch.run(BigInt(presence), JSON.stringify(ids));
  }

  /** For each entry, or null if no row can be of it. */
  presenceOf(entries: { id: number }[]): (Presence | null)[] {
    return JSON.parse(
      this.sql.presence.get(JSON.stringify(entries.map(({ id }) => id))) ?? '[]',
    ) as (Presence | null)[];
  }

  note({ finding, id, rows, detail }: Noted): void {
    this.sql.note.run(BigInt(FINDING_KINDS.indexOf(finding)), BigInt(++this.noted), id, rows.join(), detail);
  }

  /** Gives the findings of one kind that have been noted so far, and takes them away. */
  *withdraw(finding: FindingKind, count: number): Generator<Noted[]> {
    const last = this.noted;
    yield* this.findings(finding, 0, count);
    this.sql.withdraw.run(FINDING_KINDS.indexOf(finding), last);
  }

  *findings(only: FindingKind | undefined, offset = 0, limit = Infinity): Generator<Noted[]> {
    const kinds = only === undefined ? '' : `AND kind = ${FINDING_KINDS.indexOf(only)}`;
    const page = this.database
      .prepare<number[], [kind: number, number: number, id: number | null, rows: string, detail: string | null]>(
        `SELECT * FROM findings WHERE (kind, number) > (?, ?) ${kinds} ORDER BY kind, number LIMIT ? OFFSET ?`,
      )
      .raw();
    for (
      let after = [only ? FINDING_KINDS.indexOf(only) : -1, 0], skip = offset, left = limit;
      left > 0;
      skip = 0, left -= PAGE_ROWS
    ) {
      const stored = page.all(...after, Math.min(left, PAGE_ROWS), skip);
      const last = stored.at(-1);
      if (!last) return;
      after = [last[0], last[1]];
      yield stored.map(([kind, , id, rows, detail]) => ({
        finding: FINDING_KINDS[kind] as FindingKind,
        id,
        rows: rows ? rows.split(',').map(Number) : [],
        detail,
      }));
    }
  }

  close(): void {
    this.database.close();
  }
}
