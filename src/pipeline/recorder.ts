import { type Entry, isInFlight } from '../ledger/entry.ts';
import type { IncomingRecord, Keyring } from '../ledger/incoming-record.ts';
import type { MatchTransaction } from '../ledger/match-transaction.ts';
import { type Claim, type Outcome, isFinal, recordOutcome } from '../ledger/outcome.ts';
import { isEntryOf } from '../ledger/summary.ts';
import { markSent, mayBeProcessed, turnAway } from '../ledger/transitions.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Store, StoreError } from '../store/store.ts';
import type { Call } from '../transport/wire.ts';
import { Attempt, type Classify } from './attempt.ts';
import type { PipelineContext } from './context.ts';
import { LateResponseWatcher } from './late-response-watcher.ts';
import { Poller } from './poller.ts';
import { Waiters } from './waiters.ts';
import { WriteRetryQueue } from './write-retry-queue.ts';

export const MAX_UNDELIVERED = 100_000;
const NEVER_CLAIMED = { kind: 'unsent', cause: 'the claim failed' } as const;

/** The pipeline's side of an open store. It writes claims and outcomes, and loses none to a store that is failing. */
export class Recorder {
  readonly retentionMs: number;
  readonly waiters: Waiters;
  readonly poller: Poller;
  readonly retries: WriteRetryQueue;
  /** The number of undelivered advices on the worklist, corrected by each look at the store. */
  undelivered = 0;
  /** The entries whose sales are still to be checked for doubles. */
  readonly unchecked: number[] = [];
  /** By number. A Map links each table that it outgrows to the next, which keeps ended attempts until a full GC. */
  private readonly attempts: Record<number, Attempt> = {};
  /** Claims that the store reported as failed, until they are taken back, by their attempt's number. */
  private readonly failedClaims = new Map<number, Claim>();
  private readonly lateResponses: LateResponseWatcher;
  /** Attempts whose outcome has not been offered to the store yet. */
  private unfinished = 0;
  private isClosed = false;
  private onFinished: (() => void) | undefined;

  constructor(
    readonly store: Store,
    readonly keyring: Keyring,
    private readonly context: PipelineContext,
  ) {
    this.retentionMs = context.retentionMs;
    this.waiters = new Waiters(context.clock);
    this.poller = new Poller(store, this.waiters, context, (id) => this.unchecked.push(id));
    this.retries = new WriteRetryQueue(context.clock);
    this.lateResponses = new LateResponseWatcher(context.clock);
  }

  /** Resolves once what `step` wrote is durable. If that holds a claim, the caller must `begin` it. */
  async decideAndClaim<Step extends { claim?: Claim }>(
    record: IncomingRecord,
    step: (match: MatchTransaction) => Step,
    isLikelyNew: boolean,
  ): Promise<Step> {
    let last: Step | undefined;
    try {
      return await this.update(record, (match) => (last = step(match)), isLikelyNew ? [] : undefined);
    } catch (error) {
      if (last?.claim && error instanceof StoreError) this.takeBack(last.claim);
      throw error;
    }
  }

  /** `credential` is what will be known of the sender later. Nothing waits for it, or needs it for safety. */
  begin(claim: Claim, credential: Promise<string | null> | undefined): Attempt {
    const attempt = new Attempt(claim, this, this.context.clock, this.context.holdMs);
    this.attempts[claim.entry.attempt] = attempt;
    this.unfinished += 1;
    if (this.isClosed) attempt.stop();
    credential?.then((checked) => this.reviseCredential(attempt, checked)).catch(() => undefined);
    return attempt;
  }

  /** For an attempt that has waited. Gives the reason if it must not be sent. */
  async markSent(attempt: Attempt): Promise<string | undefined> {
    const { record, entry, isOnlyEntry } = attempt.claim;
    const known = attempt.knownEntry;
    attempt.knownEntry = undefined;
    try {
      const sent = await this.update(record, (match) => markSent(match, entry), known && [known]);
      attempt.knownEntry = isOnlyEntry ? sent : undefined;
      return sent ? undefined : 'its claim lapsed while it waited';
    } catch (error) {
      return causeOf(error);
    }
  }

  /** Resolves once the outcome is stored, or the store has failed to take it and the write is queued (H3). */
  async recordOutcome(attempt: Attempt, outcome: Outcome): Promise<void> {
    attempt.outcome = outcome;
    await this.writeOutcome(attempt, outcome);
    if (--this.unfinished === 0) this.onFinished?.();
  }

  /** Puts a message that was not sent on the worklist, unless its match is accounted for (U1). */
  turnAway(record: IncomingRecord, state: 'unsent' | 'unreadable'): Promise<void> {
    return this.update(record, (match) => turnAway(match, record, this.retentionMs, state));
  }

  unlistIfSent(record: IncomingRecord): Promise<void> {
    return this.update(record, (match) => {
      if (mayBeProcessed(match)) match.unlist('undelivered');
    });
  }

  /** Counts a retransmission of `entry`, and starts its hold again (H4). */
  retransmitted(entry: Entry): void {
    this.attempts[entry.attempt]?.extendHold();
    this.store.tally(entry, ['retransmissions']);
  }

  /** Whether another replica has it in flight. */
  isElsewhere(entry: Entry): boolean {
    return isInFlight(entry) && !this.attempts[entry.attempt];
  }

  silenceMs({ claim: { record, entry } }: Attempt): Promise<number> {
    return this.store
      .update(record.keys, (match) => match.nowMs - (match.sameAttempt(entry)?.heardAt || -Infinity))
      .catch(() => Infinity);
  }

  watchLate(attempt: Attempt, call: Call, classify: Classify): void {
    this.lateResponses.add(call, (reply) => {
      const outcome = classify(reply);
      if (!isFinal(outcome)) return;
      this.context.monitor.log.info({ ...attempt.claim.record.summary, outcome: outcome.kind }, 'late response');
      // The store keys may have changed meanwhile, and a later attempt may have moved its entry to a new one.
      const { claim } = attempt;
      const identity = claim.identity.renewed();
      const keys = [...identity.keys, ...claim.record.keys.filter((key) => !identity.keys.includes(key))] as const;
      void this.writeOutcome(attempt, outcome, { ...claim, identity, record: { ...claim.record, keys } });
    });
  }

  /** What is with the host becomes unknown, and what waits for it undelivered. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.lateResponses.close();
    const polling = this.poller.stop();
    for (const attempt of Object.values(this.attempts)) attempt.stop();
    if (this.unfinished > 0) await new Promise<void>((resolve) => (this.onFinished = resolve));
    await polling;
    const undone = await this.retries.close();
    if (undone > 0) this.context.monitor.log.error({ undone }, 'outcomes could not be stored before the stop');
  }

  private update<T>(record: IncomingRecord, change: (match: MatchTransaction) => T, expected?: Entry[]): Promise<T> {
    const bounded = (read: MatchTransaction): T => {
      const match = read.only((entry) => isEntryOf(record.summary, entry));
      const wasListed = match.lists('undelivered');
      if (this.retries.size > 0) this.catchUp(match);
      const result = change(match);
      if (!wasListed && match.lists('undelivered') && ++this.undelivered > MAX_UNDELIVERED) {
        match.unlist('undelivered');
        this.context.monitor.count('unlisted_undelivered');
      }
      return result;
    };
    return this.store.update(record.keys, bounded, expected);
  }

  private async writeOutcome(attempt: Attempt, outcome: Outcome, claim = attempt.claim): Promise<void> {
    const { keys, summary } = claim.record;
    const write = async (): Promise<void> => {
      const known = attempt.knownEntry;
      attempt.knownEntry = undefined;
      await this.update(claim.record, (match) => this.apply(match, claim, outcome), known && [known]);
      delete this.attempts[claim.entry.attempt];
      this.unchecked.push(claim.entry.id);
    };
    try {
      await write();
    } catch (error) {
      const fields = { ...summary, outcome: outcome.kind, cause: causeOf(error) };
      this.context.monitor.log.error(fields, 'the outcome is not stored yet; the write will be tried again');
      this.retries.add(write);
    }
    this.waiters.wake(keys[0]);
  }

  /** Stores now what the store failed to take before, so that the rules do not decide on an outdated entry. */
  private catchUp(match: MatchTransaction): void {
    for (const entry of match.entries) {
      const attempt = this.attempts[entry.attempt];
      const failed = this.failedClaims.get(entry.attempt);
      if (isInFlight(entry) && attempt?.outcome) this.apply(match, attempt.claim, attempt.outcome);
      // A database that has crashed may give the number to another attempt.
      else if (isInFlight(entry) && !attempt && failed?.entry.key === entry.key && failed.entry.sentAt === entry.sentAt)
        this.apply(match, failed, NEVER_CLAIMED);
    }
  }

  private apply(match: MatchTransaction, claim: Claim, outcome: Outcome): void {
    const resolvedAs = recordOutcome(match, claim, outcome, this.retentionMs);
    if (resolvedAs !== undefined)
      this.context.monitor.log.error(
        { ...claim.record.summary, resolvedAs },
        'a late response contradicts the resolution',
      );
  }

  /** A commit that was reported as failed may have been made all the same. */
  private takeBack(failed: Claim): void {
    if (this.retries.size >= MAX_UNDELIVERED) return;
    // A copy, since the summary's strings keep the whole message alive.
    const claim = { ...failed, record: { ...failed.record, summary: structuredClone(failed.record.summary) } };
    this.failedClaims.set(claim.entry.attempt, claim);
    this.retries.add(async () => {
      await this.update(claim.record, (match) => this.apply(match, claim, NEVER_CLAIMED));
      this.failedClaims.delete(claim.entry.attempt);
    });
  }

  private async reviseCredential(attempt: Attempt, credential: string | null): Promise<void> {
    const { record, entry } = attempt.claim;
    if (credential === record.credential) return;
    attempt.knownEntry = undefined;
    await this.store.update(record.keys, (match) => {
      const current = match.sameAttempt(entry);
      if (current) match.change(current, { credential });
    });
  }
}
