const REMEMBERED_MS = 60_000;
/** A table is half full at most, so that a search ends soon. */
const SLOTS = 2 ** 16;

/** Pairs of a hash and its expiry, by open addressing. A Map of keys would take four times the memory. */
class Table {
  readonly slots = new Float64Array(2 * SLOTS);
  size = 0;
  expiresAt = -Infinity;

  constructor(readonly madeAt: number) {}

  /** Where the hash is, or would go. */
  find({ start, hash }: Place): number {
    let at = 2 * start;
    while (this.slots[at] !== 0 && this.slots[at] !== hash) at = (at + 2) % this.slots.length;
    return at;
  }
}

interface Place {
  start: number;
  hash: number;
}

/** The duplicate marks that this process has made in the last minute, which it knows however slow the database is (D4). */
export class RecentMarks {
  /** Oldest first. */
  private readonly tables: Table[] = [];

  has(key: string, nowMs: number): boolean {
    const place = placeOf(key);
    return this.tables.some((table) => (table.slots[table.find(place) + 1] ?? 0) > nowMs);
  }

  add(key: string, expiresAt: number, nowMs: number): void {
    while (this.tables[0] && this.tables[0].expiresAt <= nowMs) this.tables.shift();
    let table = this.tables.at(-1);
    if (!table || table.size >= SLOTS / 2 || table.madeAt + REMEMBERED_MS <= nowMs)
      this.tables.push((table = new Table(nowMs)));
    const place = placeOf(key);
    table.expiresAt = nowMs + REMEMBERED_MS;
    table.slots.set([place.hash, Math.min(expiresAt, table.expiresAt)], table.find(place));
    table.size += 1;
  }

  remove(key: string): void {
    const place = placeOf(key);
    for (const table of this.tables) table.slots[table.find(place) + 1] = 0;
  }
}

/** From the end of the key, which is its keyed hash. With 68 bits, two keys in a minute are never taken for one. */
function placeOf(key: string): Place {
  return { start: parseInt(key.slice(-17, -13), 16), hash: 1 + parseInt(key.slice(-13), 16) };
}
