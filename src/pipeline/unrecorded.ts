import { randomUUID } from 'node:crypto';
import { causeOf } from '../runtime/cause.ts';
import type { Arrival } from '../ledger/incoming-record.ts';
import { type Clock, within } from '../runtime/clock.ts';
import type { Summary } from '../ledger/entry.ts';
import { type Ledger, MAX_UNDELIVERED } from './recorder.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { type Keys, StoreError } from '../store/store.ts';
import { isSameAdvice, summaryKeys } from '../protocols/nexo/summary.ts';

/** The longest that a reply waits for its note to reach the disk. */
const NOTE_WAIT_MS = 1000;
const LISTED_AT_ONCE = 200;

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
  private ledger: Ledger | undefined;
  private isRetrying = false;

  constructor(
    private readonly notes: Notes,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
  ) {}

  /** Lists what earlier processes and this one have noted. */
  async useLedger(ledger: Ledger): Promise<void> {
    const earlier = await this.notes.read().catch((error: unknown) => {
      this.monitor.log.error({ cause: causeOf(error) }, 'the notes of advices that were turned away cannot be read');
      return [];
    });
    this.ledger = ledger;
    // They are older, and what the first transmission was decides what a loss means for an advice (S5).
    const own = [...this.waiting];
    this.waiting.clear();
    for (const note of earlier) this.waiting.set(randomUUID(), note);
    for (const [id, note] of own) this.waiting.set(id, note);
    if (this.waiting.size > 0) await this.listWaiting(ledger).catch(() => this.retryLater());
  }

  /** Lists it now, or else keeps it. */
  async list(note: Note, ledger: Ledger | undefined): Promise<void> {
    try {
      if (ledger) return await record(ledger, note);
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
    }
    await this.keep(JSON.stringify(note.summary), note);
  }

  async keep(id: string, { summary, ...rest }: Note): Promise<void> {
    if (this.waiting.has(id)) return;
    if (this.waiting.size >= MAX_UNDELIVERED) return this.monitor.count('unlisted_undelivered');
    // A copy, since the summary's strings keep the whole message alive.
    const note = { ...rest, summary: structuredClone(summary) };
    this.waiting.set(id, note);
    this.retryLater();
    await within(this.clock, NOTE_WAIT_MS, this.notes.append(note)).catch((error: unknown) =>
      this.monitor.log.warn({ ...summary, cause: causeOf(error) }, 'this advice is noted only in memory'),
    );
  }

  private retryLater(): void {
    const { ledger } = this;
    if (!ledger || this.isRetrying) return;
    this.isRetrying = true;
    ledger.retryLater(async () => {
      await this.listWaiting(ledger);
      this.isRetrying = false;
    });
  }

  private async listWaiting(ledger: Ledger): Promise<void> {
    // One note tests the store, so that a long outage costs little.
    for (let count = 1; this.waiting.size > 0; count = LISTED_AT_ONCE) {
      const batch: Promise<unknown>[] = [];
      for (const [id, note] of this.waiting) {
        if (batch.push(record(ledger, note).then(() => this.waiting.delete(id))) === count) break;
      }
      await Promise.all(batch);
    }
    this.notes.clear().catch(() => undefined);
  }
}

async function record(ledger: Ledger, { state, summary, retransmissionTime, keys }: Note): Promise<void> {
  const bySummary = summaryKeys(summary, ledger.keyring);
  const ownKeys = keys ?? bySummary ?? ledger.keyring.identify(randomUUID(), undefined).keys;
  const related = new Set(bySummary);
  // With no match to go by, an advice that the host has could be listed as undelivered, and then booked by hand.
  if (!keys && summary.txRef !== null) {
    for await (const row of ledger.store.summaries({ txRef: summary.txRef, poi: summary.poi ?? undefined }))
      if (row.key !== null && isSameAdvice(row, summary)) related.add(row.key);
  }
  const arrival: Arrival = {
    ownKeys,
    keys: [...ownKeys, ...[...related].filter((key) => !ownKeys.includes(key))],
    summary,
    retransmissionTime,
    fingerprint: null,
    credential: null,
  };
  await ledger.list(arrival, state);
}
