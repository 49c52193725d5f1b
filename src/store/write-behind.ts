import type { BatchEntry } from '../ledger/doubles.ts';
import { COUNTERS, type Counter } from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import { type Backend, REMOVED } from './backend.ts';
import type { Batch, BatchTerminal, SaleMark } from './commit.ts';
import type { MarkOwner } from './read-batcher.ts';

/** How many marks of each owner stay in memory while the store is failing. */
const MAX_UNWRITTEN = 50_000;

type Behind = Omit<Batch, 'changes' | 'trail'>;

interface Unwritten extends Behind {
  /** Those who wait until what batch transfers said is durable. */
  onWritten: (() => void)[];
}

export const nothingBehind = (): Behind => ({
  marks: { advice: new Map(), request: new Map() },
  tallies: new Map(),
  dailyCounts: new Map(),
  batchEntries: [],
  batchTerminals: [],
  saleMarks: new Map(),
});

const nothing = (): Unwritten => Object.assign(nothingBehind(), { onWritten: [] });

/** What counts at once and reaches the database with a later commit: duplicate marks, counts, and what batch transfers said. */
export class WriteBehind {
  private waiting = nothing();
  private committing = nothing();
  /** Marks that the database is being asked about. */
  private readonly lookingUp = new Set<string>();
  /** Of requests, which do not wait long for the database. */
  private readonly recent = new RecentMarks();

  constructor(
    private readonly backend: Backend,
    private readonly onChange: () => void,
  ) {}

  get isEmpty(): boolean {
    const { marks, tallies, dailyCounts, saleMarks, onWritten } = this.waiting;
    const counts = tallies.size + dailyCounts.size;
    return marks.advice.size + marks.request.size + counts + saleMarks.size + onWritten.length === 0;
  }

  async addMark(keys: Keys, owner: MarkOwner, lifetimeMs: number): Promise<boolean> {
    const nowMs = this.backend.nowMs();
    const [newest] = keys;
    for (const key of keys) {
      const expiresAt = this.waiting.marks[owner].get(key) ?? this.committing.marks[owner].get(key);
      if (expiresAt !== undefined) return expiresAt <= nowMs && this.set(newest, owner, nowMs + lifetimeMs);
    }
    if (keys.some((key) => this.lookingUp.has(key) || (owner === 'request' && this.recent.has(key, nowMs))))
      return false;
    this.lookingUp.add(newest);
    // If the read fails, a request goes to the host all the same, so its copy is still a duplicate.
    let isNew = owner === 'request';
    try {
      isNew = !(await this.backend.hasMark(keys, owner));
      return isNew;
    } finally {
      if (this.lookingUp.delete(newest) && isNew) this.set(newest, owner, nowMs + lifetimeMs);
    }
  }

  removeMark([newest]: Keys, owner: MarkOwner): void {
    if (!this.lookingUp.delete(newest)) this.set(newest, owner, REMOVED);
  }

  tally(id: number, counter: Counter, more: number): void {
    const counts = this.waiting.tallies.get(id) ?? { retransmissions: 0, stopped: 0, wouldStop: 0, extraForwards: 0 };
    counts[counter] += more;
    this.waiting.tallies.set(id, counts);
    this.onChange();
  }

  countToday(name: string, more: number): void {
    const { dailyCounts } = this.waiting;
    dailyCounts.set(name, (dailyCounts.get(name) ?? 0) + more);
    this.onChange();
  }

  addBatch(entries: readonly BatchEntry[], terminals: readonly BatchTerminal[]): Promise<void> {
    this.waiting.batchEntries.push(...entries);
    this.waiting.batchTerminals.push(...terminals);
    return new Promise((resolve) => this.waiting.onWritten.push(resolve));
  }

  get hasSaleMarks(): boolean {
    return this.waiting.saleMarks.size + this.committing.saleMarks.size > 0;
  }

  addSaleMark(mark: SaleMark): void {
    const { saleMarks } = this.waiting;
    // A gap stands for any number of them.
    if (saleMarks.size >= MAX_UNWRITTEN) {
      saleMarks.clear();
      this.addSaleMark({ source: 'gap', name: '', seenAt: this.backend.nowMs() });
    }
    saleMarks.set(`${mark.source} ${mark.name}`, mark);
    this.onChange();
  }

  take(): Behind {
    this.committing = this.waiting;
    this.waiting = nothing();
    const { onWritten: _, ...behind } = this.committing;
    return behind;
  }

  committed(): void {
    for (const resolve of this.committing.onWritten) resolve();
    this.committing = nothing();
  }

  /** Keeps what a failed commit contained for the next one, and gives the number of marks that did not fit. */
  putBack(): number {
    const [older, newer] = [this.committing, this.waiting];
    this.waiting = older;
    this.committing = nothing();
    for (const [id, counts] of newer.tallies) for (const counter of COUNTERS) this.tally(id, counter, counts[counter]);
    for (const [name, count] of newer.dailyCounts) this.countToday(name, count);
    for (const owner of ['advice', 'request'] as const)
      for (const [key, expiresAt] of newer.marks[owner]) older.marks[owner].set(key, expiresAt);
    for (const mark of newer.saleMarks.values()) this.addSaleMark(mark);
    older.batchEntries = older.batchEntries.concat(newer.batchEntries);
    older.batchTerminals = older.batchTerminals.concat(newer.batchTerminals);
    older.onWritten = older.onWritten.concat(newer.onWritten);
    return this.trim();
  }

  /** Drops the oldest marks past the limit, and gives their number. */
  trim(): number {
    let dropped = 0;
    for (const marks of Object.values(this.waiting.marks)) {
      for (const key of marks.keys()) {
        if (marks.size <= MAX_UNWRITTEN) break;
        marks.delete(key);
        dropped += 1;
      }
    }
    return dropped;
  }

  private set(key: string, owner: MarkOwner, expiresAt: number): true {
    this.waiting.marks[owner].set(key, expiresAt);
    if (owner === 'request' && expiresAt === REMOVED) this.recent.remove(key);
    else if (owner === 'request') this.recent.add(key, expiresAt, this.backend.nowMs());
    this.onChange();
    return true;
  }
}

const REMEMBERED_MS = 60_000;
/** A table is half full at most, so that a search ends soon. */
const SLOTS = 2 ** 16;

/** Pairs of a hash and its expiry, by open addressing. A Map of keys would take four times the memory. */
class MarkTable {
  readonly slots = new Float64Array(2 * SLOTS);
  size = 0;
  expiresAt = -Infinity;

  constructor(readonly madeAt: number) {}

  /** Where the hash is, or would go. */
  find({ start, hash }: Probe): number {
    let at = 2 * start;
    while (this.slots[at] !== 0 && this.slots[at] !== hash) at = (at + 2) % this.slots.length;
    return at;
  }
}

interface Probe {
  start: number;
  hash: number;
}

/** The duplicate marks that this process has made in the last minute, which it knows however slow the database is (D4). */
export class RecentMarks {
  /** Oldest first. */
  private readonly tables: MarkTable[] = [];

  has(key: string, nowMs: number): boolean {
    const probe = probeOf(key);
    return this.tables.some((table) => (table.slots[table.find(probe) + 1] ?? 0) > nowMs);
  }

  add(key: string, expiresAt: number, nowMs: number): void {
    while (this.tables[0] && this.tables[0].expiresAt <= nowMs) this.tables.shift();
    let table = this.tables.at(-1);
    if (!table || table.size >= SLOTS / 2 || table.madeAt + REMEMBERED_MS <= nowMs)
      this.tables.push((table = new MarkTable(nowMs)));
    const probe = probeOf(key);
    table.expiresAt = nowMs + REMEMBERED_MS;
    table.slots.set([probe.hash, Math.min(expiresAt, table.expiresAt)], table.find(probe));
    table.size += 1;
  }

  remove(key: string): void {
    const probe = probeOf(key);
    for (const table of this.tables) table.slots[table.find(probe) + 1] = 0;
  }
}

/** From the end of the key, which is its keyed hash. With 68 bits, two keys in a minute are never taken for one. */
function probeOf(key: string): Probe {
  return { start: parseInt(key.slice(-17, -13), 16), hash: 1 + parseInt(key.slice(-13), 16) };
}
