import { WriteRetryQueue } from './write-retry-queue.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import { causeOf } from '../runtime/cause.ts';
import type { Arrival, Candidate, Claim, Pen, TurnedAway } from '../ledger/incoming-record.ts';
import { type Clock, pause } from '../runtime/clock.ts';
import type { Entry } from '../ledger/entry.ts';
import { Attempt } from './attempt.ts';
import type { MatchTransaction } from '../ledger/match-transaction.ts';
import { LateResponseWatcher } from './late-response-watcher.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { type Judge, type Outcome, failureOf, isFinal } from '../protocols/outcome.ts';
import { type PollSettings, Poller } from './poller.ts';
import { settle } from '../ledger/record-outcome.ts';
import { type Keyring, type Store, StoreError } from '../store/store.ts';
import { type MayList, claim, reclaim, turnAway } from '../ledger/transitions.ts';
import type { Call, Delivery, Inbound } from '../transport/wire.ts';

export const MAX_UNDELIVERED = 100_000;
/** How often to look whether another replica's try has ended. */
const WATCH_MS = 50;

export interface LedgerOptions {
  store: Store;
  keyring: Keyring;
  clock: Clock;
  monitor: Monitor;
  holdMs: number;
  retentionMs: number;
  mostInFlight: number;
  poll: PollSettings;
  random?: () => number;
}

/** Claims, sends and settles. It never sends before the claim is durable, and never sends a claim twice. */
export class Ledger {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly breaker: CircuitBreaker;
  readonly poller: Poller;
  readonly retentionMs: number;
  /** The number of undelivered advices on the worklist, corrected by each look at the store. */
  undelivered = 0;
  private inFlight = 0;
  /** By attempt. A Map links each table that it outgrows to the next, which keeps ended flights until a full GC. */
  private readonly flights: Record<number, Attempt> = {};
  private readonly lingering: LateResponseWatcher;
  private readonly retries: WriteRetryQueue;

  constructor(private readonly options: LedgerOptions) {
    this.store = options.store;
    this.keyring = options.keyring;
    this.retentionMs = options.retentionMs;
    this.breaker = new CircuitBreaker(options.clock);
    this.poller = new Poller(options.store, options.clock, options.monitor, options.poll, options.random);
    this.retries = new WriteRetryQueue(options.clock);
    this.lingering = new LateResponseWatcher(options.clock);
  }

  /** Runs `rules` on the candidate's match. If they claim it, the caller must `send` the claim. */
  async decide<T>(candidate: Candidate, rules: (match: MatchTransaction, pen: Pen) => T): Promise<T> {
    let claimed: Claim | undefined;
    const taken = (match: MatchTransaction, entry: Entry, isResend: boolean): Claim => {
      this.inFlight += 1;
      return (claimed = { kind: 'claimed', candidate, entry, isResend, isSole: match.entries.length === 1 });
    };
    try {
      return await this.store.update(candidate.keys, (match) => {
        // The rules run again if another process changed the match first.
        if (claimed) this.inFlight -= 1;
        claimed = undefined;
        if (this.retries.size > 0) this.catchUp(match);
        return rules(match, {
          claim: (regardless) =>
            (regardless ? undefined : this.refusal(match, candidate)) ??
            taken(match, claim(match, candidate, this.retentionMs), false),
          reclaim: (entry) => taken(match, reclaim(match, entry, candidate), true),
          overLimit: () => this.turnAway(match, candidate, 'over_limit'),
        });
      });
    } catch (error) {
      if (claimed) this.inFlight -= 1;
      if (claimed && error instanceof StoreError) this.takeBack(claimed);
      throw error;
    }
  }

  /** Resolves once the outcome is stored, or the store has failed to take it. */
  async send(claimed: Claim, request: Inbound, judge: Judge): Promise<{ outcome: Outcome; hostMs: number }> {
    const { clock, monitor, holdMs } = this.options;
    const flight = new Attempt(claimed, clock, holdMs);
    this.flights[claimed.entry.attempt] = flight;
    const startedAt = clock.monotonicMs();
    const call = request.upstream.send(request);
    const delivery = await flight.wait(call.delivery, () => this.silenceOf(claimed));
    const hostMs = clock.monotonicMs() - startedAt;

    const outcome = conclude(call, delivery, judge);
    flight.end(outcome);
    if (!claimed.candidate.attended) this.breaker.record(outcome.kind);
    this.inFlight -= 1;
    monitor.hostEnded(claimed.candidate.label, outcome.kind, hostMs);
    if (!delivery && outcome.kind === 'unknown')
      this.lingering.add(call, (reply) => void this.settleLate(claimed, judge(reply)));
    await this.settle(claimed, outcome);
    flight.land();
    return { outcome, hostMs };
  }

  /** Puts a message that was turned away on the worklist, unless its match is accounted for (U1). */
  list(arrival: Arrival, state: 'unsent' | 'unreadable'): Promise<void> {
    return this.store.update(arrival.keys, (match) => this.turnAway(match, arrival, state));
  }

  /** Runs `write` again and again, until the store takes it. */
  retryLater(write: () => Promise<void>): void {
    this.retries.add(write);
  }

  /** Records what has been learnt of a claim's sender since it left. Nothing waits for it, or needs it for safety. */
  revise(claimed: Claim, credential: string | null): void {
    const { candidate, entry } = claimed;
    claimed.isSole = false;
    this.store
      .update(candidate.keys, (match) => {
        const current = match.sameTry(entry);
        if (current) match.change(current, { credential });
      })
      .catch(() => undefined);
  }

  /** Counts a retransmission of `entry`, and starts its hold again (H4). */
  retransmitted(entry: Entry): void {
    this.flights[entry.attempt]?.extend();
    this.store.tally(entry, ['retransmissions']);
  }

  /** Resolves when it is worth deciding afresh about an entry in flight. */
  landing(entry: Entry): Promise<void> {
    const flight = this.flights[entry.attempt];
    return flight && !flight.outcome ? flight.landing() : pause(this.options.clock, WATCH_MS);
  }

  /** Whatever is still in flight becomes unknown. */
  async close(): Promise<void> {
    this.lingering.close();
    const polling = this.poller.stop();
    await Promise.all(
      Object.values(this.flights)
        .filter(({ outcome }) => !outcome)
        .map((flight) => flight.cutShort()),
    );
    await polling;
    const undone = await this.retries.close();
    if (undone > 0) this.options.monitor.log.error({ undone }, 'outcomes could not be stored before the stop');
  }

  /** A commit that was reported as failed may have been made all the same. */
  private takeBack(failed: Claim): void {
    if (this.retries.size >= MAX_UNDELIVERED) return;
    // A copy, since the summary's strings keep the whole message alive.
    const candidate = { ...failed.candidate, summary: structuredClone(failed.candidate.summary) };
    const unsent = { kind: 'unsent', cause: 'the claim failed' } as const;
    this.retries.add(() =>
      this.store.update(candidate.keys, (match) => this.record(match, { ...failed, candidate }, unsent)),
    );
  }

  private refusal(match: MatchTransaction, candidate: Candidate): TurnedAway | undefined {
    const isCrowded = this.inFlight >= this.options.mostInFlight;
    if (!isCrowded && (candidate.attended || this.breaker.admits())) return undefined;
    this.turnAway(match, candidate, 'unsent');
    return isCrowded
      ? { kind: 'turned_away', status: 503, cause: `${this.inFlight} messages are waiting for the host already` }
      : { kind: 'turned_away', status: 502, cause: 'the host has been losing responses' };
  }

  private turnAway(match: MatchTransaction, candidate: Arrival, state: 'unsent' | 'over_limit' | 'unreadable'): void {
    if (!candidate.attended) turnAway(match, candidate, this.retentionMs, state, this.mayList);
  }

  private async settle(claimed: Claim, outcome: Outcome): Promise<void> {
    const { candidate, entry } = claimed;
    const write = async (): Promise<void> => {
      const sole = claimed.isSole ? entry : undefined;
      claimed.isSole = false;
      await this.store.update(candidate.keys, (match) => this.record(match, claimed, outcome), sole);
      delete this.flights[entry.attempt];
    };
    try {
      await write();
    } catch (error) {
      const fields = { ...candidate.summary, outcome: outcome.kind, cause: causeOf(error) };
      this.options.monitor.log.error(fields, 'the outcome is not stored yet; the write will be tried again');
      this.retries.add(write);
    }
  }

  /** Stores now what the store failed to take before, so that the rules do not decide on an outdated entry. */
  private catchUp(match: MatchTransaction): void {
    for (const entry of match.entries) {
      const flight = this.flights[entry.attempt];
      if (entry.state === 'sent' && flight?.outcome) this.record(match, flight.claim, flight.outcome);
    }
  }

  private record(match: MatchTransaction, claimed: Claim, outcome: Outcome): void {
    const { summary, attended } = claimed.candidate;
    const resolvedAs = settle(match, claimed, outcome, {
      retentionMs: this.retentionMs,
      mayList: attended ? never : this.mayList,
    });
    if (resolvedAs !== undefined)
      this.options.monitor.log.error({ ...summary, resolvedAs }, 'a late response contradicts the resolution');
  }

  private silenceOf({ candidate, entry }: Claim): Promise<number> {
    return this.store
      .update(candidate.keys, (match) => match.nowMs - (match.sameTry(entry)?.heardAt || -Infinity))
      .catch(() => Infinity);
  }

  private async settleLate(claimed: Claim, outcome: Outcome): Promise<void> {
    if (!isFinal(outcome)) return;
    this.options.monitor.log.info({ ...claimed.candidate.summary, outcome: outcome.kind }, 'late response');
    await this.settle(claimed, outcome);
  }

  private readonly mayList: MayList = () => {
    const hasRoom = this.undelivered < MAX_UNDELIVERED;
    if (hasRoom) this.undelivered += 1;
    else this.options.monitor.count('unlisted_undelivered');
    return hasRoom;
  };
}

const never: MayList = () => false;

/** Ends the call, unless its hold is over and a response may still come. */
function conclude(call: Call, delivery: Delivery | undefined, judge: Judge): Outcome {
  if (!delivery && call.contacted) return { kind: 'unknown', cause: 'the host did not answer in time', timedOut: true };
  const ending = delivery ?? { kind: 'unsent', cause: 'no connection to the host in time' };
  const outcome = ending.kind === 'replied' ? judge(ending.reply) : failureOf(ending);
  call.end(isFinal(outcome));
  return outcome;
}
