import { crc32 } from 'node:zlib';
import { plainId } from '../../store/search.ts';
import type { Booking, TakeRow } from './booking-file.ts';
import type { FileAmounts, PendingAmount } from './file-amounts.ts';

/** The rows of one terminal and reference, with both as plain ids. */
export interface Group {
  txRef: string;
  poi: string | null;
  bookings: Booking[];
}

type Packed = [
  poi: string | null,
  txRef: string,
  amount: PendingAmount,
  currency: string | null,
  type: Booking['type'] | 0,
  time: Booking['time'] | 0,
  text?: string | undefined,
];

const PAGE_BYTES = 2 ** 20;
/** A row's number fits in 24 bits, and this much of a hash beside it still makes an exact number. */
const ROWS = 2 ** 24;
const HASHES = 2 ** 29;

/** Numbers by row, which grow with the file. */
class Numbers {
  values = new Uint32Array(1024);

  set(row: number, value: number): void {
    if (row >= this.values.length) {
      const old = this.values;
      this.values = new Uint32Array(2 * row);
      this.values.set(old);
    }
    this.values[row] = value;
  }
}

/** The file's rows, as bytes in memory. There a row takes a fifth of what an object does, and none reaches a disk. */
export class RowTable {
  /** How many of the rows are bookings. */
  count = 0;
  /** Set once the whole file has been read. */
  amounts: FileAmounts | undefined;
  private readonly pages: Buffer[] = [];
  private end = 0;
  /** Where each row begins, plus one; and for a booking, the hash of its ids, plus one. */
  private readonly starts = new Numbers();
  private readonly hashes = new Numbers();

  readonly add: TakeRow = ({ row, poi, txRef, amount, currency, type, time, text }, isBooking) => {
    const packed: Packed = [poi, txRef, amount, currency, type ?? 0, time ?? 0];
    if (text) packed.push(text);
    const line = `${JSON.stringify(packed)}\n`;
    if (this.end + Buffer.byteLength(line) > this.pages.length * PAGE_BYTES)
      this.end = (this.pages.push(Buffer.allocUnsafe(PAGE_BYTES)) - 1) * PAGE_BYTES;
    this.starts.set(row, this.end + 1);
    this.end += this.pages.at(-1)?.write(line, this.end % PAGE_BYTES) ?? 0;
    if (!isBooking) return;
    this.hashes.set(row, (crc32(keyOf({ poi, txRef })) % HASHES) + 1);
    this.count += 1;
  };

  /** Undefined for a row that was not kept, and for row 0, which ends each chain. */
  row(row = 0): Booking | undefined {
    const start = (this.starts.values[row] ?? 0) - 1;
    const page = this.pages[Math.floor(start / PAGE_BYTES)];
    if (!page) return undefined;
    const line = page.toString('utf8', start % PAGE_BYTES, page.indexOf(0x0a, start % PAGE_BYTES));
    const [poi, txRef, amount, currency, type, time, text] = JSON.parse(line) as Packed;
    return {
      row,
      poi,
      txRef,
      amount: this.amounts?.settle(amount) ?? '',
      currency,
      type: type || null,
      time: time || null,
      text,
    };
  }

  *bookings(): Generator<Booking> {
    const hashes = this.hashes.values;
    for (let row = 0; row < hashes.length; row++) if (hashes[row]) yield this.row(row) as Booking;
  }

  /** The bookings of each terminal and reference together, in the order of their first rows. `only` has some such rows. */
  *groups(atOnce: number, only?: number[]): Generator<Group[]> {
    if (only?.length === 0) return;
    const [next, isFirst] = this.chains();
    if (only) isFirst.fill(0);
    for (const row of only ?? []) isFirst[row] = 1;
    let groups = new Map<string, Group>();
    for (let first = isFirst.indexOf(1); first >= 0; first = isFirst.indexOf(1, first + 1)) {
      let firstKey: string | undefined;
      for (let booking = this.row(first); booking; booking = this.row(next[booking.row])) {
        const [key, { poi, txRef }] = [keyOf(booking), booking];
        // Other ids may have the same hash.
        if ((firstKey ??= key) !== key && only) continue;
        if (!groups.get(key)?.bookings.push(booking))
          groups.set(key, { txRef: plainId(txRef), poi: poi && plainId(poi), bookings: [booking] });
      }
      if (groups.size < atOnce) continue;
      yield [...groups.values()];
      groups = new Map();
    }
    if (groups.size > 0) yield [...groups.values()];
  }

  /** For each row, the next that has its hash, and whether none before it has. */
  private chains(): [next: Uint32Array, isFirst: Uint8Array] {
    const hashes = this.hashes.values;
    const sorted = new Float64Array(this.count);
    for (let row = 0, index = 0; index < this.count; row++)
      if (hashes[row]) sorted[index++] = ((hashes[row] ?? 0) - 1) * ROWS + row;
    const [next, isFirst] = [new Uint32Array(hashes.length), new Uint8Array(hashes.length)];
    let before = 0;
    for (const key of sorted.sort()) {
      const row = key % ROWS;
      if (hashes[row] === hashes[before]) next[before] = row;
      else isFirst[row] = 1;
      before = row;
    }
    return [next, isFirst];
  }
}

function keyOf({ poi, txRef }: Pick<Booking, 'poi' | 'txRef'>): string {
  return `${plainId(txRef)}\0${plainId(poi ?? '')}`;
}
