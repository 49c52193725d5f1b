import Database from 'better-sqlite3';
import { plainId } from '../../store/search.ts';
import type { Booking, TakeRow } from './booking-file.ts';
import type { Presence } from './compare.ts';
import type { FileAmounts, PendingAmount } from './file-amounts.ts';
import { FINDING_KINDS, type FindingKind } from './findings.ts';

/** A finding, less what its entry and its row can tell later. */
export interface Noted {
  finding: FindingKind;
  id: number | null;
  rows: number[];
  detail: string | null;
}

/** The rows of one terminal and reference, with both as plain ids. */
export interface Group {
  txRef: string;
  poi: string | null;
  bookings: Booking[];
}

type Packed = [
  row: number,
  poi: string | null,
  txRef: string,
  amount: PendingAmount,
  currency: string | null,
  type: Booking['type'] | 0,
  time: Booking['time'] | 0,
];

const PAGE_ROWS = 1000;

/**
 * The file's rows and the findings. They are in a database in memory, where a row takes a fifth of what an object
 * does, and nothing of the file reaches a disk.
 */
export class Worksheet {
  /** How many of the rows are bookings. */
  rows = 0;
  /** Set once the whole file has been read. */
  amounts: FileAmounts | undefined;
  private readonly database = new Database(':memory:').exec(`
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = MEMORY;
    CREATE TABLE rows (row INTEGER PRIMARY KEY, reference, packed);
    CREATE TABLE findings (kind, number, entry_id, rows, detail, PRIMARY KEY (kind, number)) WITHOUT ROWID;
    CREATE TABLE touched (id INTEGER PRIMARY KEY, presence);
    CREATE INDEX in_order ON rows (reference);
    BEGIN`);
  private readonly sql = {
    add: this.database.prepare('INSERT INTO rows VALUES (?, ?, ?)'),
    row: this.database.prepare<[number], string>('SELECT packed FROM rows WHERE row = ?').pluck(),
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

  readonly add: TakeRow = ({ row, poi, txRef, amount, currency, type, time }, isBooking) => {
    const packed: Packed = [row, poi, txRef, amount, currency, type ?? 0, time ?? 0];
    const reference = isBooking ? JSON.stringify([plainId(txRef), poi && plainId(poi)]) : null;
    this.sql.add.run(row, reference, JSON.stringify(packed));
    this.rows += Number(isBooking);
  };

  row(row: number | undefined): Booking | undefined {
    const stored = row === undefined ? undefined : this.sql.row.get(row);
    return stored === undefined ? undefined : this.bookingOf(JSON.parse(stored) as Packed);
  }

  /** The bookings of each terminal and reference together, in about the order of the store's index. */
  *groups(atOnce: number): Generator<Group[]> {
    const page = this.database
      .prepare<[string, number], [last: string | null, groups: string]>(
        `SELECT max(reference), '[' || group_concat('[' || reference || ',' || packed || ']') || ']' FROM (
           SELECT reference, group_concat(packed) AS packed FROM rows WHERE reference > ?
           GROUP BY reference ORDER BY reference LIMIT ?)`,
      )
      .raw();
    for (let after = ''; ;) {
      const [last = null, json = ''] = page.get(after, atOnce) ?? [];
      if (last === null) return;
      after = last;
      const groups = JSON.parse(json) as [[string, string | null], ...Packed[]][];
      yield groups.map(([[txRef, poi], ...rows]) => ({ txRef, poi, bookings: rows.map((row) => this.bookingOf(row)) }));
    }
  }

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

  private bookingOf([row, poi, txRef, amount, currency, type, time]: Packed): Booking {
    return {
      row,
      poi,
      txRef,
      amount: this.amounts?.settle(amount) ?? '',
      currency,
      type: type || null,
      time: time || null,
    };
  }
}
