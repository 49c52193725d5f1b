import type { BatchEntry } from '../ledger/doubles.ts';
import { COUNTERS } from '../ledger/entry.ts';
import type { Keys } from '../ledger/incoming-record.ts';
import { type Backend, type Batch, type Counts, REMOVED } from './backend.ts';
import { RecentMarks } from './recent-marks.ts';
import type { MarkOwner } from './store.ts';

/** How many marks of each owner stay in memory while the store is failing. */
const MAX_UNWRITTEN = 50_000;

type Unwritten = Omit<Batch, 'changes'>;

const nothing = (): Unwritten => ({
  marks: { advice: new Map(), request: new Map() },
  tallies: new Map(),
  dailyCounts: new Map(),
  batchEntries: [],
  batchTerminals: [],
});

/** Duplicate marks and counts that count at once and reach the database later (D4), and what batches said (M3). */
export class WriteBehind {
  private waiting = nothing();
  private committing = nothing();
  private onWritten: Record<'waiting' | 'committing', (() => void)[]> = { waiting: [], committing: [] };
  /** Marks that the database is being asked about. */
  private readonly lookingUp = new Set<string>();
  /** Of requests, which do not wait long for the database. */
  private readonly recent = new RecentMarks();

  constructor(
    private readonly backend: Backend,
    private readonly onChange: () => void,
  ) {}

  get isEmpty(): boolean {
    const { marks, tallies, dailyCounts } = this.waiting;
    return (
      marks.advice.size + marks.request.size + tallies.size + dailyCounts.size + this.onWritten.waiting.length === 0
    );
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

  tally(id: number, more: Partial<Counts>): void {
    const counts = this.waiting.tallies.get(id) ?? ({} as Counts);
    for (const counter of COUNTERS) counts[counter] = (counts[counter] ?? 0) + (more[counter] ?? 0);
    this.waiting.tallies.set(id, counts);
    this.onChange();
  }

  countToday(name: string, more = 1): void {
    const { dailyCounts } = this.waiting;
    dailyCounts.set(name, (dailyCounts.get(name) ?? 0) + more);
    this.onChange();
  }

  addBatch(entries: readonly BatchEntry[], terminals: readonly string[]): Promise<void> {
    this.waiting.batchEntries.push(...entries);
    this.waiting.batchTerminals.push(...terminals);
    return new Promise((resolve) => this.onWritten.waiting.push(resolve));
  }

  take(): Unwritten {
    this.onWritten = { waiting: [], committing: this.onWritten.waiting };
    this.committing = this.waiting;
    this.waiting = nothing();
    return this.committing;
  }

  committed(): void {
    for (const resolve of this.onWritten.committing.splice(0)) resolve();
    this.committing = nothing();
  }

  /** Keeps what a failed commit contained for the next one, and gives the number of marks that did not fit. */
  putBack(): number {
    const newer = this.waiting;
    this.waiting = this.committing;
    this.committing = nothing();
    for (const [id, counts] of newer.tallies) this.tally(id, counts);
    for (const [name, count] of newer.dailyCounts) this.countToday(name, count);
    this.waiting.batchEntries = this.waiting.batchEntries.concat(newer.batchEntries);
    this.waiting.batchTerminals = this.waiting.batchTerminals.concat(newer.batchTerminals);
    this.onWritten = { waiting: this.onWritten.committing.concat(this.onWritten.waiting), committing: [] };
    let dropped = 0;
    for (const owner of ['advice', 'request'] as const) {
      for (const [key, expiresAt] of newer.marks[owner]) this.waiting.marks[owner].set(key, expiresAt);
      dropped += this.trim(owner);
    }
    return dropped;
  }

  /** Drops the oldest marks past the limit, and gives their number. */
  trim(owner: MarkOwner): number {
    const marks = this.waiting.marks[owner];
    const excess = Math.max(0, marks.size - MAX_UNWRITTEN);
    for (const key of marks.keys()) {
      if (marks.size <= MAX_UNWRITTEN) break;
      marks.delete(key);
    }
    return excess;
  }

  private set(key: string, owner: MarkOwner, expiresAt: number): true {
    this.waiting.marks[owner].set(key, expiresAt);
    if (owner === 'request' && expiresAt === REMOVED) this.recent.remove(key);
    else if (owner === 'request') this.recent.add(key, expiresAt, this.backend.nowMs());
    this.onChange();
    return true;
  }
}
