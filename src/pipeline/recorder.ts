import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { type Entry, type IncomingRecord, type MatchTransaction, isInFlight } from '../ledger/entry.ts';
import type { Keyring, Keys } from '../ledger/identity.ts';
import { type SealedAdvice, keep } from '../ledger/kept.ts';
import { type Claim, type Outcome, recordOutcome } from '../ledger/outcome.ts';
import { namesOfSale } from '../ledger/sale.ts';
import { type Summary, isSameAdvice, summaryKeys } from '../ledger/summary.ts';
import { mayBeProcessed, turnAway } from '../ledger/transitions.ts';
import { causeOf } from '../runtime/cause.ts';
import { within } from '../runtime/clock.ts';
import type { SaleMark } from '../store/commit.ts';
import { StoreError } from '../store/faults.ts';
import type { Store } from '../store/store.ts';
import type { Call } from '../transport/handler.ts';
import type { HostReply } from '../transport/wire.ts';
import type { PipelineContext } from './context.ts';
import {
  type AttemptWrite,
  MAX_UNDELIVERED,
  NO_ROOM_TO_KEEP,
  type Note,
  type PendingWrite,
  reportUnkept,
} from './pending-writes.ts';
import { Poller } from './poller.ts';

const NEVER_CLAIMED = { kind: 'unsent', cause: 'the claim failed' } as const;
/** How long, and on how many connections, a response is still listened for once its hold is over (H4). */
const LATE_MS = 10 * 60_000;
const MAX_LATE_CALLS = 64;
/** After an outage of the store, the time that other replicas get to write what they could not. */
const OTHERS_NOTES_MS = 5000;

export interface RunningAttempt {
  extendHold(): void;
  /** Ends its waiting: what is with the host becomes unknown, and what waits for the host undelivered. */
  stop(): void;
}

/** The pipeline's side of an open store. It writes claims and outcomes, and loses none to a store that is failing. */
export class Recorder {
  readonly retentionMs: number;
  /** Emits a match's first key when this proxy has learnt one of its outcomes. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  readonly poller: Poller;
  /** The number of undelivered advices on the worklist, corrected by each look at the store. */
  undelivered = 0;
  /** How many more bytes may be kept, corrected likewise. */
  keptRoomBytes = Infinity;
  /** The entries whose sales are still to be checked for doubles. */
  readonly unchecked: number[] = [];
  /** By number. A Map links each table that it outgrows to the next, which keeps ended attempts until a full GC. */
  private readonly attempts: Record<number, RunningAttempt> = {};
  private running = 0;
  /** Oldest first. */
  private readonly lateCalls = new Set<Call>();
  private isClosed = false;
  private onLastEnded: (() => void) | undefined;

  constructor(
    readonly store: Store,
    readonly keyring: Keyring,
    private readonly context: PipelineContext,
  ) {
    this.retentionMs = context.retentionMs;
    store.onUnwrittenSaleMarks = () => void context.pending.noteUnwrittenMarks();
    this.poller = new Poller(store, context, ({ id, keys }, isSettled) => {
      this.changes.emit(keys[0]);
      if (isSettled) this.unchecked.push(id);
    });
  }

  /** Whether another replica may have seen something that the store does not show yet. */
  get mayOthersBeBehind(): boolean {
    return this.context.hasReplicas && this.store.sinceFailureMs < OTHERS_NOTES_MS;
  }

  /** As `Store.update`, on the entries of this very message, and with whatever of them the store has failed to take. */
  update<T>(record: IncomingRecord, change: (match: MatchTransaction) => T, expected?: Entry[]): Promise<T> {
    const { pending, monitor } = this.context;
    const bounded = (read: MatchTransaction): T => {
      const match = read.of(record.summary);
      const wasListed = match.lists('undelivered');
      // So that the rules do not decide on an entry that only looks as if it were in flight.
      if (pending.writes.size > 0)
        for (const entry of match.entries.filter(isInFlight))
          for (const write of pending.ofAttempt(entry.attempt)) if (isInFlight(entry)) this.apply(match, write);
      const result = change(match);
      if (!wasListed && match.lists('undelivered') && ++this.undelivered > MAX_UNDELIVERED) {
        match.unlist('undelivered');
        monitor.count('unlisted_undelivered');
      }
      return result;
    };
    return this.store.update(record.keys, bounded, expected);
  }

  begin({ entry }: Claim, attempt: RunningAttempt): void {
    this.attempts[entry.attempt] = attempt;
    this.running += 1;
    if (this.isClosed) attempt.stop();
  }

  end({ entry }: Claim): void {
    delete this.attempts[entry.attempt];
    if (--this.running === 0) this.onLastEnded?.();
  }

  /** It never rejects: what the store fails to take is left pending. */
  async recordOutcome(claim: Claim, outcome: Outcome, expected?: Entry[]): Promise<void> {
    const write = { kind: 'outcome', claim, outcome } as const;
    try {
      await this.write(write, expected);
    } catch (error) {
      const fields = { ...claim.record.summary, outcome: outcome.kind, cause: causeOf(error) };
      this.context.monitor.log.error(fields, 'the outcome is not stored yet; the write will be tried again');
      this.context.pending.add(write);
    }
    this.changes.emit(claim.record.keys[0]);
  }

  /** A commit that was reported as failed may have been made all the same. */
  takeBack(failed: Claim): void {
    // A copy, since the summary's strings keep the whole message alive.
    const claim = { ...failed, record: { ...failed.record, summary: structuredClone(failed.record.summary) } };
    this.context.pending.add({ kind: 'failed_claim', claim });
  }

  /** Puts a message that was not sent on the worklist, unless its match is accounted for (U1). */
  turnAway(record: IncomingRecord, state: 'unsent' | 'unreadable'): Promise<void> {
    return this.update(record, (match) => turnAway(match, record, this.retentionMs, state));
  }

  /** Keeps a transmission with its advice's entry, if that is listed or in flight (K1). */
  keep(record: IncomingRecord, advice: SealedAdvice): Promise<void> {
    const takeRoom = (bytes: number): boolean => {
      const fits = bytes <= Math.max(0, this.keptRoomBytes);
      if (fits) this.keptRoomBytes -= bytes;
      else reportUnkept(this.context.monitor, record.summary, NO_ROOM_TO_KEEP);
      return fits;
    };
    return this.update(record, (match) => keep(match, advice, takeRoom));
  }

  /** For what passes with no entry, and must hold back the delivery of its sale (K4). */
  markSale(source: 'batch' | 'cancellation_request', summary: Summary): void {
    if (this.context.delivery.mode !== 'off') for (const name of namesOfSale(summary)) this.mark({ source, name });
  }

  /** Something has reached the host unseen, so all that is kept by now is left to a person (K2). */
  markGap(): void {
    this.mark({ source: 'gap', name: '' });
    void this.store.saleMarksWritten();
  }

  mark({ source, name, seenAt = this.store.backend.nowMs() }: Omit<SaleMark, 'seenAt'> & Partial<SaleMark>): void {
    if (this.context.delivery.mode !== 'off') this.store.addSaleMark({ source, name, seenAt });
  }

  async write(write: PendingWrite, expected?: Entry[]): Promise<void> {
    if (write.kind === 'note') return this.listNote(write.note);
    await this.update(write.claim.record, (match) => this.apply(match, write), expected);
    if (write.kind === 'outcome') this.unchecked.push(write.claim.entry.id);
  }

  /** Counts a retransmission of `entry`, and starts its hold again (H4). */
  retransmitted(entry: Entry): void {
    this.attempts[entry.attempt]?.extendHold();
    this.store.tally(entry, 'retransmissions');
  }

  /** Whether another replica has it in flight. */
  isElsewhere(entry: Entry): boolean {
    return isInFlight(entry) && !this.attempts[entry.attempt];
  }

  /** Keeps listening on a call whose attempt has ended as unknown, and then ends the call. */
  async lateReply(call: Call): Promise<HostReply | undefined> {
    const [oldest] = this.lateCalls.add(call);
    if (oldest && (this.isClosed || this.lateCalls.size > MAX_LATE_CALLS)) this.endLateCall(oldest);
    const result = await within(this.context.clock, LATE_MS, call.result);
    this.endLateCall(call);
    return result?.kind === 'replied' ? result.reply : undefined;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    for (const call of this.lateCalls) this.endLateCall(call);
    const polling = this.poller.stop();
    for (const attempt of Object.values(this.attempts)) attempt.stop();
    if (this.running > 0) await new Promise<void>((resolve) => (this.onLastEnded = resolve));
    await polling;
    if (this.store.hasUnwrittenSaleMarks) await this.context.pending.noteUnwrittenMarks();
    // A replica's folder often ends with it.
    await this.context.pending.close(!this.context.hasReplicas);
  }

  private endLateCall(call: Call): void {
    if (this.lateCalls.delete(call)) call.end(false);
  }

  private apply(match: MatchTransaction, write: AttemptWrite): void {
    const { claim } = write;
    if (write.kind === 'failed_claim') {
      // A database that has crashed may give the number to another attempt.
      const stored = this.attempts[claim.entry.attempt] ? undefined : match.sameAttempt(claim.entry);
      if (stored?.sentAt !== claim.entry.sentAt) return;
    }
    const resolvedAs = recordOutcome(
      match,
      claim,
      'outcome' in write ? write.outcome : NEVER_CLAIMED,
      this.retentionMs,
    );
    if (resolvedAs === undefined) return;
    this.context.monitor.log.error(
      { ...claim.record.summary, resolvedAs },
      'a late response contradicts the resolution',
    );
  }

  private async listNote({ state, summary, retransmissionTime, keys, advice }: Note): Promise<void> {
    if (state === 'marks' && this.store.hasUnwrittenSaleMarks) throw new StoreError('sale marks are still unwritten');
    if (state === 'marks') return;
    const bySummary = summaryKeys(summary, this.keyring);
    const ownKeys = keys ?? bySummary ?? this.keyring.identify(randomUUID(), undefined).keys;
    const keysNow = async (): Promise<Keys> => {
      const related = new Set(bySummary);
      // With no match to go by, an advice that the host has could be listed as undelivered, and then booked by hand.
      if (!keys && summary.txRef !== null) {
        for await (const row of this.store.backend.summaries({ txRef: summary.txRef, poi: summary.poi ?? undefined }))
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
      sender: 'terminal',
    };
    if (state !== 'kept') await this.turnAway(incoming, state);
    if (advice && this.context.delivery.mode !== 'off')
      await this.keep(incoming, { ...advice, sealed: Buffer.from(advice.sealed, 'base64') });
    // A retransmission may have been sent and answered between the look-up and the commit.
    const later = await keysNow();
    if (later.some((key) => !incoming.keys.includes(key)))
      await this.update({ ...incoming, keys: later }, (match) => mayBeProcessed(match) && match.unlist('undelivered'));
  }
}
