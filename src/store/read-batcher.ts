import type { Entry } from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import { atLull, systemClock } from '../runtime/clock.ts';
import { StoreError } from './faults.ts';

/** Bounds the size of one result. */
const MAX_MATCHES_A_BATCH = 1024;

/** Flat lists, which are cheap to send to a thread or a database. */
export interface ReadBatch {
  matchCount: number;
  entryKeys: string[];
  markKeys: string[];
  /** For each of `markKeys`. */
  isOfRequest: boolean[];
}

export interface ReadResult {
  entries: Entry[];
  /** Positions in `markKeys`. */
  marked: number[];
  /** Why finding no entry proves nothing. What is found can still be replayed or answered. */
  incomplete?: string | undefined;
}

interface Read<Answer> {
  keys: Keys;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/** Sends the reads that come close together as one, one batch at a time. */
export class ReadBatcher {
  private readonly matches: Read<Entry[]>[] = [];
  private readonly marks: (Read<boolean> & { owner: MarkOwner })[] = [];
  private isBusy = false;

  /** `read` must have a deadline, which also bounds the number of reads that wait. */
  constructor(private readonly read: (batch: ReadBatch) => Promise<ReadResult>) {}

  entries(keys: Keys): Promise<Entry[]> {
    return new Promise((resolve, reject) => {
      this.matches.push({ keys, resolve, reject });
      this.schedule();
    });
  }

  hasMark(keys: Keys, owner: MarkOwner): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.marks.push({ keys, owner, resolve, reject });
      this.schedule();
    });
  }

  private schedule(): void {
    if (this.isBusy || this.matches.length + this.marks.length === 0) return;
    this.isBusy = true;
    atLull(
      systemClock,
      () => this.matches.length + this.marks.length,
      () => void this.readWaiting(),
    );
  }

  private async readWaiting(): Promise<void> {
    const matches = this.matches.splice(0, MAX_MATCHES_A_BATCH);
    const marks = this.marks.splice(0);
    try {
      const result = await this.read({
        matchCount: matches.length,
        entryKeys: [...new Set(matches.flatMap(({ keys }) => keys))],
        markKeys: marks.flatMap(({ keys }) => keys),
        isOfRequest: marks.flatMap(({ keys, owner }) => keys.map(() => owner === 'request')),
      });
      answerMatches(matches, result);
      answerMarks(marks, result);
    } catch (error) {
      for (const read of [...matches, ...marks, ...this.matches.splice(0), ...this.marks.splice(0)]) read.reject(error);
    }
    this.isBusy = false;
    this.schedule();
  }
}

function answerMatches(reads: Read<Entry[]>[], { entries, incomplete }: ReadResult): void {
  const byKey = new Map<string | null, Entry[]>();
  for (const entry of entries) byKey.set(entry.key, [...(byKey.get(entry.key) ?? []), entry]);
  for (const read of reads) {
    // Copies, since two matches may share an entry, and rules change it in place.
    const found = read.keys.flatMap((key) => byKey.get(key) ?? []).map((entry) => ({ ...entry }));
    if (found.length === 0 && incomplete !== undefined) read.reject(new StoreError(incomplete));
    else read.resolve(found);
  }
}

function answerMarks(reads: Read<boolean>[], result: ReadResult): void {
  const marked = new Set(result.marked);
  let first = 0;
  for (const read of reads) {
    read.resolve(read.keys.some((_, index) => marked.has(first + index)));
    first += read.keys.length;
  }
}

/** When room is short, the duplicate marks of requests are dropped, and those of advices are not (D4). */
export type MarkOwner = 'advice' | 'request';
