import { randomUUID } from 'node:crypto';
import type { Keys } from '../ledger/identity.ts';
import type { SealedAdvice } from '../ledger/kept.ts';
import type { Claim, Outcome } from '../ledger/outcome.ts';
import { EMPTY_SUMMARY, type Summary, summaryText } from '../ledger/summary.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Clock, RepeatingTask, within } from '../runtime/clock.ts';
import { StoreError } from '../store/faults.ts';
import type { NoteFile } from '../store/note-file.ts';

/** The most undelivered advices that are listed. It bounds the notes that wait to be, and the failed claims, too. */
export const MAX_UNDELIVERED = 100_000;
const RETRY_MS = 250;
const RETRIED_AT_ONCE = 200;
/** The longest that a reply waits for its note to reach the disk. */
const NOTE_WAIT_MS = 1000;
const NOTES_AT_STOP_MS = 3000;
/** A stop gives up after so many tries in a row that store nothing. One may fail only for a dead connection. */
const FAILURES_AT_STOP = 3;
/** Of the kept advices in notes, which are in memory too. */
const MAX_SEALED_BYTES = 64 * 1024 * 1024;

/** What is noted of an advice that was turned away. It holds no card data in clear, and no hash that is not keyed. */
export interface Note {
  /** With `kept`, only the advice itself is still to be kept. `marks` is of no advice: see `noteUnwrittenMarks`. */
  state: 'unsent' | 'unreadable' | 'kept' | 'marks';
  summary: Summary;
  retransmissionTime: string | null;
  /** Of its match, if the advice could be read and the store key was at hand. */
  keys?: Keys | undefined;
  /** With its bytes in base64. */
  advice?: (Omit<SealedAdvice, 'sealed'> & { sealed: string }) | undefined;
}

export type AttemptWrite =
  | { kind: 'outcome'; claim: Claim; outcome: Outcome }
  /** Nothing was sent, but the store may have the claim. */
  | { kind: 'failed_claim'; claim: Claim };

/** `id` is anything that the retransmissions of a note's advice share. */
export type PendingWrite = AttemptWrite | { kind: 'note'; id: string; note: Note };

export const NO_ROOM_TO_KEEP = 'there is no room for it';

export function reportUnkept(monitor: Monitor, summary: Summary, cause: string): undefined {
  monitor.count('unkept_advices');
  monitor.log.warn({ ...summary, cause }, 'this transmission is not kept for delivery');
}

/** What the store has failed to take, or came before it was open. Each is tried again until the store takes it. */
export class PendingWrites {
  /** In the order in which they are tried. */
  readonly writes = new Map<string, PendingWrite>();
  private notesLeft = 0;
  private sealedBytes = 0;
  private readonly onlyInMemory = new Set<Note>();
  /** The summary text of each note since there were last none left. */
  private readonly noted = new Set<string>();
  /** Set while the notes of earlier processes are being read. None is listed until then, since those come first. */
  private reading: Promise<unknown> | undefined;
  private store: ((write: PendingWrite) => Promise<void>) | undefined;
  private readonly retries: RepeatingTask;

  constructor(
    /** Beside the store, so that notes outlast the process. */
    private readonly notes: NoteFile<Note>,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
  ) {
    this.retries = new RepeatingTask(clock, async () =>
      (await this.retry(() => !this.retries.isStopped)) ? undefined : RETRY_MS,
    );
  }

  /** The store is open. Lists what earlier processes and this one have noted. */
  async start(store: (write: PendingWrite) => Promise<void>, onEarlierNotes?: () => void): Promise<void> {
    const reading = this.notes.read().catch((error: unknown) => {
      this.monitor.log.error({ cause: causeOf(error) }, 'the notes of advices that were turned away cannot be read');
      return [];
    });
    [this.store, this.reading] = [store, reading];
    const earlier = await reading;
    this.reading = undefined;
    if (earlier.length > 0) onEarlierNotes?.();
    // They are older, and what an advice's first transmission was decides what a loss of the store means for it (S5).
    const own = [...this.writes];
    for (const note of earlier) this.add({ kind: 'note', id: randomUUID(), note });
    for (const [key, write] of own) this.moveToBack(key, write);
    await this.retries.runNow();
  }

  /** A later outcome of an attempt takes the place of an earlier one. */
  add(write: PendingWrite): void {
    if (write.kind === 'failed_claim' && this.writes.size - this.notesLeft >= MAX_UNDELIVERED) return;
    this.writes.set(`${write.kind} ${write.kind === 'note' ? write.id : write.claim.entry.attempt}`, write);
    if (write.kind === 'note') {
      this.notesLeft += 1;
      this.noted.add(summaryText(write.note.summary));
    }
    if (this.store) this.retries.runIn(RETRY_MS);
  }

  ofAttempt(attempt: number): AttemptWrite[] {
    const writes = [this.writes.get(`outcome ${attempt}`), this.writes.get(`failed_claim ${attempt}`)];
    return writes.filter((write) => write !== undefined && write.kind !== 'note');
  }

  /** Whether a try of this advice may have been turned away, though the store does not show it yet (A8). */
  async mayHaveNote(summary: Summary): Promise<boolean> {
    if (this.reading && !(await within(this.clock, NOTE_WAIT_MS, this.reading))) return true;
    return this.noted.size > 0 && this.noted.has(summaryText(summary));
  }

  /** Lists the advice now, or else keeps its note. */
  async listNote(id: string, note: Note): Promise<void> {
    try {
      if (this.store && !this.reading) return await this.store({ kind: 'note', id, note });
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
    }
    await this.keepNote(id, note);
  }

  async keepNote(id: string, { state, summary, retransmissionTime, keys }: Note, kept?: SealedAdvice): Promise<void> {
    if (this.writes.has(`note ${id}`)) return;
    if (this.notesLeft >= MAX_UNDELIVERED) return this.monitor.count('unlisted_undelivered');
    // A copy, since the summary's strings keep the whole message alive.
    const note: Note = { state, summary: structuredClone(summary), retransmissionTime, keys };
    if (kept && (this.sealedBytes += kept.sealed.length) > MAX_SEALED_BYTES)
      reportUnkept(this.monitor, summary, NO_ROOM_TO_KEEP);
    else if (kept) note.advice = { ...kept, sealed: kept.sealed.toString('base64') };
    this.add({ kind: 'note', id, note });
    this.onlyInMemory.add(note);
    const appending = this.notes.append(note).then(
      () => this.onlyInMemory.delete(note),
      (error: unknown) =>
        this.monitor.log.warn({ ...summary, cause: causeOf(error) }, 'this advice is noted only in memory'),
    );
    await within(this.clock, NOTE_WAIT_MS, appending);
  }

  /** If this process ends before it has stored its sale marks, the next one finds this note, and so knows of the gap. */
  noteUnwrittenMarks(): Promise<void> {
    return this.keepNote('marks', { state: 'marks', summary: EMPTY_SUMMARY, retransmissionTime: null });
  }

  /**
   * Stores what it still can, outcomes first. With `hasSuccessor`, the next proxy on this folder may be waiting, and
   * will find the notes there. A long backlog of those that are on disk is then left to it.
   */
  async close(hasSuccessor: boolean): Promise<void> {
    const { clock, monitor } = this;
    await this.retries.stop();
    await this.retry(({ kind }) => kind !== 'note');
    const endsAt = hasSuccessor ? clock.monotonicMs() + NOTES_AT_STOP_MS : Infinity;
    const isDue = (write: PendingWrite): boolean =>
      write.kind !== 'note' || this.onlyInMemory.has(write.note) || clock.monotonicMs() < endsAt;
    for (let failures = 0, left = this.writes.size; failures < FAILURES_AT_STOP; left = this.writes.size) {
      if (await this.retry(isDue)) break;
      failures = this.writes.size < left ? 0 : failures + 1;
    }
    const [undone, notes] = [this.writes.size - this.notesLeft, this.notesLeft];
    if (undone > 0) monitor.log.error({ undone }, 'outcomes could not be stored before the stop');
    if (notes > 0) monitor.log.error({ notes }, 'notes of advices that were turned away are not listed yet');
  }

  /** False if one has failed. One write tests the store first, so that a long outage costs little. */
  private async retry(isDue: (write: PendingWrite) => boolean): Promise<boolean> {
    for (let count = 1; ; count = Math.min(4 * count, RETRIED_AT_ONCE)) {
      const batch: [string, PendingWrite][] = [];
      for (const [key, write] of this.store ? this.writes : [])
        if (isDue(write) && !(this.reading && write.kind === 'note') && batch.push([key, write]) === count) break;
      if (batch.length === 0) return true;
      const results = await Promise.allSettled(batch.map(([key, write]) => this.tryOne(key, write)));
      const failed = batch[results.findIndex(({ status }) => status === 'rejected')];
      if (!failed) continue;
      // The fault may be in that write, which must not hold up the others.
      this.moveToBack(...failed);
      return false;
    }
  }

  private async tryOne(key: string, write: PendingWrite): Promise<void> {
    await this.store?.(write);
    if (this.writes.get(key) === write) this.writes.delete(key);
    if (write.kind !== 'note') return;
    this.onlyInMemory.delete(write.note);
    if (--this.notesLeft > 0) return;
    this.noted.clear();
    this.sealedBytes = 0;
    this.notes.clear().catch(() => undefined);
  }

  private moveToBack(key: string, write: PendingWrite): void {
    if (this.writes.get(key) === write && this.writes.delete(key)) this.writes.set(key, write);
  }
}
