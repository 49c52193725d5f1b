import type { Entry, Loss } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/identity.ts';
import type { Clock } from '../../runtime/clock.ts';
import { type MarkOwner, StoreError } from '../store.ts';
import type { Connection } from './connection.ts';
import { KEY_IS_MISSING, type Lease } from './lease.ts';

/** Each read brings one id. These are for a rule that takes more. */
const SPARE_IDS = 32;
/** Bounds the size of one result. */
const MAX_MATCHES_A_READ = 1024;

/** A read writes nothing that it must wait for: the commit that uses an id makes the sequence durable. */
const READ = 'SET LOCAL synchronous_commit = off; SELECT read_batch($1, $2, $3, $4, $5, $6, $7) AS reading';

type EntryRow = Omit<Entry, 'key' | 'response'> & { key: string; response: string | null };

interface Reading {
  nowMs: number;
  /** False while another replica may write what this one cannot find. */
  keysFit: boolean;
  lastLoss: Loss | null;
  ids: number[];
  entries: EntryRow[] | null;
  /** Positions among the keys of marks that were asked for. */
  marked: number[] | null;
}

interface Question<Answer> {
  keys: Keys;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

type MarkQuestion = Question<boolean> & { owner: MarkOwner };

/** Asks the questions of one iteration of the event loop in one statement, which also brings the time and new ids. */
export class Reader {
  lastLoss: Loss | undefined;
  private readonly matches: Question<Entry[]>[] = [];
  private readonly marks: MarkQuestion[] = [];
  private isBusy = false;
  private clockOffsetMs: number;
  private ids: number[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly lease: Lease,
    private readonly clock: Clock,
    databaseNowMs: number,
  ) {
    this.clockOffsetMs = databaseNowMs - clock.monotonicMs();
  }

  nowMs(): number {
    return Math.floor(this.clockOffsetMs + this.clock.monotonicMs());
  }

  /**
   * It was drawn after the entries were read, so it is above all of their attempts. A block kept from earlier
   * could be below, and a match that lost one entry and gained another could then look unchanged.
   */
  nextId(): number {
    const id = this.ids.shift();
    if (id === undefined) throw new StoreError('one step of the store took too many ids');
    return id;
  }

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

  close(): Promise<void> {
    return this.connection.close();
  }

  private schedule(): void {
    if (this.isBusy || this.matches.length + this.marks.length === 0) return;
    this.isBusy = true;
    setImmediate(() => void this.answerWaiting());
  }

  private async answerWaiting(): Promise<void> {
    const matches = this.matches.splice(0, MAX_MATCHES_A_READ);
    const marks = this.marks.splice(0);
    try {
      if (matches.length > 0) await this.lease.confirm();
      const reading = await this.read(matches, marks);
      this.clockOffsetMs = reading.nowMs - this.clock.monotonicMs();
      // Ids from before a loss may have been given out again.
      if (reading.lastLoss?.at !== this.lastLoss?.at) this.ids = [];
      this.lastLoss = reading.lastLoss ?? undefined;
      this.ids = [...reading.ids, ...this.ids.slice(0, SPARE_IDS)];
      answerMatches(matches, reading);
      answerMarks(marks, reading);
    } catch (error) {
      // A database that crashed may hand these out again.
      this.ids = [];
      for (const question of [...matches, ...this.matches.splice(0), ...marks]) question.reject(error);
    }
    this.isBusy = false;
    this.schedule();
  }

  private async read(matches: Question<Entry[]>[], marks: MarkQuestion[]): Promise<Reading> {
    const { reading } = await this.connection.row<{ reading: Reading }>(READ, [
      this.lease.replica,
      this.lease.lastCommit,
      `{${[...new Set(matches.flatMap(({ keys }) => keys))].join()}}`,
      `{${marks.flatMap(({ keys }) => keys).join()}}`,
      `{${marks.flatMap(({ keys, owner }) => keys.map(() => owner === 'request')).join()}}`,
      matches.length + Math.max(0, SPARE_IDS - this.ids.length),
      this.lease.fingerprints,
    ]);
    return reading;
  }
}

function answerMatches(questions: Question<Entry[]>[], { entries, keysFit }: Reading): void {
  const rowsByKey = new Map<string, EntryRow[]>();
  for (const row of entries ?? []) rowsByKey.set(row.key, [...(rowsByKey.get(row.key) ?? []), row]);
  for (const question of questions) {
    const found = question.keys.flatMap((key) => rowsByKey.get(key) ?? []).map(entryOf);
    // Without every key, finding nothing proves nothing. What is found can still be replayed or settled.
    if (found.length === 0 && !keysFit) question.reject(new StoreError(KEY_IS_MISSING));
    else question.resolve(found);
  }
}

function answerMarks(questions: MarkQuestion[], reading: Reading): void {
  const marked = new Set(reading.marked);
  let first = 0;
  for (const question of questions) {
    question.resolve(question.keys.some((_, index) => marked.has(first + index)));
    first += question.keys.length;
  }
}

function entryOf(row: EntryRow): Entry {
  return { ...row, response: row.response === null ? null : Buffer.from(row.response, 'hex') };
}
