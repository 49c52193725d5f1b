import { randomUUID } from 'node:crypto';
import { type IncomingRecord, type Keys, TERMINAL } from '../ledger/incoming-record.ts';
import { type Summary, isSameAdvice, summaryKeys, summaryText } from '../ledger/summary.ts';
import { causeOf } from '../runtime/cause.ts';
import { within } from '../runtime/clock.ts';
import { StoreError } from '../store/store.ts';
import type { PipelineContext } from './context.ts';
import { MAX_UNDELIVERED, type Recorder } from './recorder.ts';

/** The longest that a reply waits for its note to reach the disk. */
const NOTE_WAIT_MS = 1000;
const LISTED_AT_ONCE = 200;
/** After an outage of the store, the time that other replicas get to list their notes. */
const OTHERS_NOTES_MS = 5000;

/** What is kept of an advice that was turned away. It holds no card data, and no hash that is not keyed. */
export interface Note {
  state: 'unsent' | 'unreadable';
  summary: Summary;
  retransmissionTime: string | null;
  /** Of its match, if the advice could be read and the store key was at hand. */
  keys?: Keys | undefined;
}

export interface Notes {
  read(): Promise<Note[]>;
  append(note: Note): Promise<void>;
  clear(): Promise<void>;
}

/** Lists advices that were turned away with no entry. Until the store takes them, they are kept in notes (U1). */
export class Unrecorded {
  /** By anything that a note's retransmissions share. */
  private readonly waiting = new Map<string, Note>();
  /** The summary text of each note since `waiting` was last empty. */
  private readonly noted = new Set<string>();
  private reading: Promise<unknown> | undefined;
  private recorder: Recorder | undefined;
  private isRetrying = false;

  constructor(private readonly context: PipelineContext) {}

  /** Lists what earlier processes and this one have noted. */
  async useRecorder(recorder: Recorder): Promise<void> {
    const reading = this.context.notes.read().catch((error: unknown) => {
      this.context.monitor.log.error(
        { cause: causeOf(error) },
        'the notes of advices that were turned away cannot be read',
      );
      return [];
    });
    this.reading = reading;
    const earlier = await reading;
    this.reading = undefined;
    this.recorder = recorder;
    // They are older, and what the first transmission was decides what a loss means for an advice (S5).
    const own = [...this.waiting];
    this.waiting.clear();
    for (const note of earlier) this.add(randomUUID(), note);
    for (const [id, note] of own) this.add(id, note);
    if (this.waiting.size > 0) await this.listWaiting(recorder).catch(() => this.retryLater());
  }

  /** Whether a try of this advice may have been turned away, though the store does not show it yet (A8). */
  async mayHave(summary: Summary): Promise<boolean> {
    const { clock, hasReplicas } = this.context;
    if (this.reading && !(await within(clock, NOTE_WAIT_MS, this.reading))) return true;
    if (hasReplicas && this.recorder && this.recorder.store.sinceFailureMs < OTHERS_NOTES_MS) return true;
    return this.noted.size > 0 && this.noted.has(summaryText(summary));
  }

  /** Lists it now, or else keeps it. */
  async list(id: string, note: Note): Promise<void> {
    try {
      if (this.recorder) return await record(this.recorder, note);
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
    }
    await this.keep(id, note);
  }

  async keep(id: string, { state, summary, retransmissionTime, keys }: Note): Promise<void> {
    if (this.waiting.has(id)) return;
    if (this.waiting.size >= MAX_UNDELIVERED) return this.context.monitor.count('unlisted_undelivered');
    // A copy, since the summary's strings keep the whole message alive.
    const note = { state, summary: structuredClone(summary), retransmissionTime, keys };
    this.add(id, note);
    this.retryLater();
    await within(this.context.clock, NOTE_WAIT_MS, this.context.notes.append(note)).catch((error: unknown) =>
      this.context.monitor.log.warn({ ...summary, cause: causeOf(error) }, 'this advice is noted only in memory'),
    );
  }

  private add(id: string, note: Note): void {
    this.waiting.set(id, note);
    this.noted.add(summaryText(note.summary));
  }

  private retryLater(): void {
    const { recorder } = this;
    if (!recorder || this.isRetrying) return;
    this.isRetrying = true;
    recorder.retries.add(async () => {
      await this.listWaiting(recorder);
      this.isRetrying = false;
    });
  }

  private async listWaiting(recorder: Recorder): Promise<void> {
    // One note tests the store, so that a long outage costs little.
    for (let count = 1; this.waiting.size > 0; count = Math.min(4 * count, LISTED_AT_ONCE)) {
      const batch: Promise<unknown>[] = [];
      for (const [id, note] of this.waiting) {
        if (batch.push(record(recorder, note).then(() => this.waiting.delete(id))) === count) break;
      }
      const failure = (await Promise.allSettled(batch)).find((result) => result.status === 'rejected');
      if (!failure) continue;
      // The fault may be in the first note that is left, so it goes behind the others.
      const [first] = this.waiting;
      if (first && this.waiting.delete(first[0])) this.waiting.set(...first);
      throw failure.reason;
    }
    this.noted.clear();
    this.context.notes.clear().catch(() => undefined);
  }
}

async function record(recorder: Recorder, { state, summary, retransmissionTime, keys }: Note): Promise<void> {
  const bySummary = summaryKeys(summary, recorder.keyring);
  const ownKeys = keys ?? bySummary ?? recorder.keyring.identify(randomUUID(), undefined).keys;
  const keysNow = async (): Promise<Keys> => {
    const related = new Set(bySummary);
    // With no match to go by, an advice that the host has could be listed as undelivered, and then booked by hand.
    if (!keys && summary.txRef !== null) {
      for await (const row of recorder.store.summaries({ txRef: summary.txRef, poi: summary.poi ?? undefined }))
        if (row.key !== null && isSameAdvice(row, summary)) related.add(row.key);
    }
    return [...ownKeys, ...[...related].filter((key) => !ownKeys.includes(key))];
  };
  const incoming: IncomingRecord = {
    ownKeys,
    keys: await keysNow(),
    summary,
    counter: 0,
    retransmissionTime,
    fingerprint: null,
    credential: null,
    policy: TERMINAL,
  };
  await recorder.turnAway(incoming, state);
  // A retransmission may have been sent and answered between the look-up and the commit.
  const later = await keysNow();
  if (later.some((key) => !incoming.keys.includes(key))) await recorder.unlistIfSent({ ...incoming, keys: later });
}
