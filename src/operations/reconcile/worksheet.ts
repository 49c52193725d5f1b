import Database from 'better-sqlite3';
import { plainId } from '../../store/search.ts';
import { type DecimalMark, readAmount } from '../amounts.ts';
import type { Booking } from './booking-file.ts';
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
  amount: string,
  needsMark: number,
  currency: string | null,
  isReversal: number | null,
];

const PAGE_ROWS = 1000;

/**
 * The file's rows and the findings. They are in a database in memory, where a row takes a fifth of what an object
 * does, and nothing of the file reaches a disk.
 */
export class Worksheet {
  rows = 0;
  decimalMark: DecimalMark = '.';
  private readonly database = new Database(':memory:').exec(`
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = MEMORY;
    CREATE TABLE bookings (row INTEGER PRIMARY KEY, reference, packed);
    CREATE TABLE findings (kind, number, entry_id, rows, detail, PRIMARY KEY (kind, number)) WITHOUT ROWID;
    CREATE TABLE touched (id INTEGER PRIMARY KEY);
    CREATE INDEX in_order ON bookings (reference);
    BEGIN`);
  private readonly sql = {
    add: this.database.prepare('INSERT INTO bookings VALUES (?, ?, ?)'),
    booking: this.database.prepare<[number], string>('SELECT packed FROM bookings WHERE row = ?').pluck(),
    note: this.database.prepare('INSERT INTO findings VALUES (?, ?, ?, ?, ?)'),
    touch: this.database.prepare('INSERT OR IGNORE INTO touched SELECT value FROM json_each(?)'),
    untouched: this.database
      .prepare<[string], number>('SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM touched)')
      .pluck(),
  };
  private noted = 0;

  add({ row, poi, txRef, amount, needsMark, currency, isReversal }: Booking): void {
    const packed: Packed = [
      row,
      poi,
      txRef,
      amount,
      Number(needsMark),
      currency,
      isReversal === null ? null : Number(isReversal),
    ];
    this.sql.add.run(row, JSON.stringify([plainId(txRef), poi && plainId(poi)]), JSON.stringify(packed));
    this.rows += 1;
  }

  booking(row: number | undefined): Booking | undefined {
    const stored = row === undefined ? undefined : this.sql.booking.get(row);
    return stored === undefined ? undefined : this.bookingOf(JSON.parse(stored) as Packed);
  }

  /** The rows of each terminal and reference together, in about the order of the store's index. */
  *groups(atOnce: number): Generator<Group[]> {
    const page = this.database
      .prepare<[string, number], [last: string | null, groups: string]>(
        `SELECT max(reference), '[' || group_concat('[' || reference || ',' || rows || ']') || ']' FROM (
           SELECT reference, group_concat(packed) AS rows FROM bookings WHERE reference > ?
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

  touch(ids: number[]): void {
    this.sql.touch.run(JSON.stringify(ids));
  }

  /** Those of the entries that no row can be of. */
  untouched<Row extends { id: number }>(entries: Row[]): Row[] {
    const ids = new Set(this.sql.untouched.all(JSON.stringify(entries.map(({ id }) => id))));
    return entries.filter(({ id }) => ids.has(id));
  }

  note({ finding, id, rows, detail }: Noted): void {
    this.sql.note.run(BigInt(FINDING_KINDS.indexOf(finding)), BigInt(++this.noted), id, rows.join(), detail);
  }

  *findings(only: FindingKind | undefined, offset = 0, limit = Infinity): Generator<Noted[]> {
    const kinds = only === undefined ? '' : `AND kind = ${FINDING_KINDS.indexOf(only)}`;
    const page = this.database
      .prepare<number[], [kind: number, number: number, id: number | null, rows: string, detail: string | null]>(
        `SELECT * FROM findings WHERE (kind, number) > (?, ?) ${kinds} ORDER BY kind, number LIMIT ? OFFSET ?`,
      )
      .raw();
    for (let after = [-1, 0], skip = offset, left = limit; left > 0; skip = 0, left -= PAGE_ROWS) {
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

  private bookingOf([row, poi, txRef, written, needsMark, currency, isReversal]: Packed): Booking {
    const amount = (needsMark && readAmount(written)?.[this.decimalMark]) || written;
    return {
      row,
      poi,
      txRef,
      amount,
      needsMark: false,
      currency,
      isReversal: isReversal === null ? null : isReversal === 1,
    };
  }
}
