import { Backlog } from './backlog.ts';
import { Breaker } from './breaker.ts';
import { type Clock, pause } from './clock.ts';
import { type Entry, NEVER, type Summary, hasResponse } from './entry.ts';
import { Flight } from './flight.ts';
import type { Folio } from './folio.ts';
import type { MessageLabel, Monitor } from './monitor.ts';
import { type Judge, type Outcome, failureOf } from './outcome.ts';
import { type PollSettings, Poller } from './poller.ts';
import { type Identity, type Keyring, type Store, StoreError } from './store.ts';
import { type Arrival, answer, claim, forget, leaveUnknown, turnAway } from './transitions.ts';
import { type Call, type Delivery, type Outbound, type Upstream, causeOf } from './wire.ts';

/** After its hold a try is unknown, but its connection stays open this long in case the response still comes. */
const LINGER_MS = 10 * 60_000;
const MOST_LINGERING = 64;
const MOST_BACKLOG = 10_000;
const MOST_UNDELIVERED = 100_000;
/** How often to look whether another replica's try has ended. */
const WATCH_MS = 50;

export interface LedgerOptions {
  store: Store;
  keyring: Keyring;
  upstream: Upstream;
  clock: Clock;
  monitor: Monitor;
  holdMs: number;
  retentionMs: number;
  mostInFlight: number;
  poll: PollSettings;
  random?: () => number;
}

/** A message that a protocol wants recorded. */
export interface Candidate {
  label: MessageLabel;
  identity: Identity;
  summary: Summary;
  fingerprint: string | null;
  credential: string | null;
  /** Held for as long as its outcome is unknown, and for the retention only from its answer. */
  heldUntilResolved?: boolean;
}

/** The steps that a protocol's rules may take while they decide, inside the store's atomic step. */
export interface Pen {
  /** `regardless` passes over the limit in flight and a sick host. */
  claim(regardless?: boolean): Claim | TurnedAway;
  /** Records a message past its limit that matches nothing (U1). */
  overLimit(): void;
}

export interface TurnedAway {
  readonly kind: 'turned_away';
  readonly status: number;
  readonly cause: string;
}

export interface Claim {
  readonly kind: 'claimed';
  readonly candidate: Candidate;
  readonly entry: Entry;
}

/** Claims, sends and settles. It never sends before the claim is durable, and never sends twice. */
export class Ledger {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly breaker: Breaker;
  readonly poller: Poller;
  readonly retentionMs: number;
  /** The number of undelivered advices on the worklist, corrected by each look at the store. */
  undelivered = 0;
  private inFlight = 0;
  private readonly flights = new Map<number, Flight>();
  private readonly lingering = new Set<() => void>();
  private readonly backlog: Backlog;

  constructor(private readonly options: LedgerOptions) {
    this.store = options.store;
    this.keyring = options.keyring;
    this.retentionMs = options.retentionMs;
    this.breaker = new Breaker(options.clock);
    this.poller = new Poller(options.store, options.clock, options.monitor, options.poll, options.random);
    this.backlog = new Backlog(options.clock);
  }

  /** Runs `rules` on the candidate's match. If they claim it, the caller must `send` the claim. */
  async decide<T>(candidate: Candidate, rules: (folio: Folio, pen: Pen) => T): Promise<T> {
    let claimed: Entry | undefined;
    try {
      return await this.store.update(candidate.identity.keys, (folio) => {
        // The rules run again if another process changed the match first.
        if (claimed) this.inFlight -= 1;
        claimed = undefined;
        this.catchUp(folio, candidate);
        return rules(folio, {
          claim: (regardless = false) => {
            const admission = this.admit(folio, candidate, regardless);
            if (admission.kind === 'claimed') claimed = admission.entry;
            return admission;
          },
          overLimit: () => turnAway(folio, this.arrivalOf(candidate), 'over_limit', this.mayList),
        });
      });
    } catch (error) {
      if (claimed) this.inFlight -= 1;
      if (error instanceof StoreError) this.unsentLater(candidate, claimed);
      throw error;
    }
  }

  /** Resolves once the outcome is stored, or the store has failed to take it. */
  async send(claimed: Claim, request: Outbound, judge: Judge): Promise<{ outcome: Outcome; hostMs: number }> {
    const { clock, upstream, monitor, holdMs } = this.options;
    const flight = new Flight(clock, holdMs);
    this.flights.set(claimed.entry.attempt, flight);
    const startedAt = clock.monotonicMs();
    const call = upstream.send(request);
    const delivery = await new Promise<Delivery | undefined>((resolve) => {
      void call.delivery.then(resolve);
      flight.hold(
        () => this.silenceOf(claimed),
        () => resolve(undefined),
      );
    });
    const hostMs = clock.monotonicMs() - startedAt;

    let outcome: Outcome;
    if (delivery) outcome = await conclude(call, delivery, judge);
    else if (call.contacted) outcome = { kind: 'unknown', cause: 'the host did not answer in time', timedOut: true };
    else {
      call.end(false);
      outcome = { kind: 'unsent', cause: 'no connection to the host in time' };
    }
    flight.end(outcome);
    this.breaker.record(outcome.kind);
    this.inFlight -= 1;
    monitor.hostEnded(claimed.candidate.label, outcome.kind, hostMs);
    if (!delivery && outcome.kind === 'unknown') this.linger(claimed, call, judge);
    await this.settle(claimed, outcome);
    flight.land();
    return { outcome, hostMs };
  }

  /** Records what has been learnt of a claim's sender since it left. Nothing waits for it, or depends on it for safety. */
  revise({ candidate, entry }: Claim, credential: string | null): void {
    this.store
      .update(candidate.identity.keys, (folio) => {
        const current = folio.sameTry(entry);
        if (current) folio.change(current, { credential });
      })
      .catch(() => undefined);
  }

  /** Counts a retransmission of `entry`, and starts its hold again (H4). */
  retransmitted(entry: Entry): void {
    this.flights.get(entry.attempt)?.extend();
    this.store.tally(entry);
  }

  /** Resolves when it is worth deciding afresh about an entry in flight. */
  landing(entry: Entry): Promise<void> {
    const flight = this.flights.get(entry.attempt);
    return flight && !flight.outcome ? flight.landing() : pause(this.options.clock, WATCH_MS);
  }

  async close(): Promise<void> {
    this.poller.stop();
    for (const stop of this.lingering) stop();
    const undone = await this.backlog.close();
    if (undone > 0) this.options.monitor.log.error({ undone }, 'outcomes could not be stored before the stop');
  }

  private admit(folio: Folio, candidate: Candidate, regardless: boolean): Claim | TurnedAway {
    const arrival = this.arrivalOf(candidate);
    const isCrowded = this.inFlight >= this.options.mostInFlight;
    if (!regardless && (isCrowded || !this.breaker.admits())) {
      turnAway(folio, arrival, 'unsent', this.mayList);
      return isCrowded
        ? { kind: 'turned_away', status: 503, cause: `${this.inFlight} messages are waiting for the host already` }
        : { kind: 'turned_away', status: 502, cause: 'the host has been losing responses' };
    }
    this.inFlight += 1;
    return { kind: 'claimed', candidate, entry: claim(folio, arrival) };
  }

  /** Puts a message that the store failed to record on the worklist, once the store is back. */
  private unsentLater(candidate: Candidate, claimed: Entry | undefined): void {
    if (!claimed && this.backlog.size >= MOST_BACKLOG) return this.options.monitor.count('unlisted_undelivered');
    this.backlog.add(() =>
      this.store.update(candidate.identity.keys, (folio) => {
        // A commit that was reported as failed may have been made all the same.
        const entry = claimed && folio.sameTry(claimed);
        if (entry) this.apply(folio, entry, candidate, { kind: 'unsent', cause: 'the claim failed' });
        else turnAway(folio, this.arrivalOf(candidate), 'unsent', this.mayList);
      }),
    );
  }

  private async settle({ candidate, entry }: Claim, outcome: Outcome): Promise<void> {
    const write = async (): Promise<void> => {
      await this.store.update(candidate.identity.keys, (folio) => {
        const current = folio.sameTry(entry);
        if (current) this.apply(folio, current, candidate, outcome);
      });
      this.flights.delete(entry.attempt);
    };
    try {
      await write();
    } catch (error) {
      const fields = { ...candidate.summary, outcome: outcome.kind, cause: causeOf(error) };
      this.options.monitor.log.error(fields, 'the outcome is not stored yet; the write will be tried again');
      this.backlog.add(write);
    }
  }

  private silenceOf({ candidate, entry }: Claim): Promise<number> {
    return this.store
      .update(candidate.identity.keys, (folio) => folio.nowMs - (folio.sameTry(entry)?.heardAt || -Infinity))
      .catch(() => Infinity);
  }

  /** Lets a message see a response that the store has so far failed to take. */
  private catchUp(folio: Folio, candidate: Candidate): void {
    if (this.backlog.size === 0) return;
    for (const entry of folio.entries) {
      const outcome = this.flights.get(entry.attempt)?.outcome;
      if (entry.state !== 'sent' || !outcome) continue;
      if (outcome.kind === 'unknown') entry.state = 'unknown';
      if (outcome.kind !== 'answered') continue;
      const response = outcome.keep && candidate.identity.seal(entry.key, outcome.keep);
      Object.assign(entry, { state: 'answered', code: outcome.code, made: !response, response });
    }
  }

  private apply(folio: Folio, entry: Entry, candidate: Candidate, outcome: Outcome): void {
    switch (outcome.kind) {
      case 'answered':
        if (hasResponse(entry) && entry.made && outcome.keep)
          return this.overruled(folio, entry, candidate, outcome.code);
        return answer(folio, entry, {
          code: outcome.code,
          response: outcome.keep && candidate.identity.seal(entry.key, outcome.keep),
          expiresAt: candidate.heldUntilResolved ? folio.nowMs + this.retentionMs : undefined,
        });
      case 'unknown':
        return leaveUnknown(folio, entry);
      case 'refused':
      case 'unsent':
        if (entry.state === 'sent' || entry.state === 'unknown') forget(folio, entry, outcome.kind, this.mayList);
    }
  }

  /** The entry was resolved before this response came, and what the POI may have been told must stand. */
  private overruled(folio: Folio, entry: Entry, { summary }: Candidate, code: string | null): void {
    folio.note(entry, { action: 'late_response', by: 'the host', reason: `it answered ${code}` });
    if (code === entry.code) return;
    this.options.monitor.log.error(
      { ...summary, resolvedAs: entry.code, answered: code },
      'a late response contradicts the resolution',
    );
  }

  private linger(claimed: Claim, call: Call, judge: Judge): void {
    const stop = (): void => {
      if (!this.lingering.delete(stop)) return;
      timer.cancel();
      call.end(false);
    };
    const timer = this.options.clock.after(LINGER_MS, stop);
    this.lingering.add(stop);
    if (this.lingering.size > MOST_LINGERING) this.lingering.values().next().value?.();
    void call.delivery.then(async (delivery) => {
      stop();
      const outcome = delivery.kind === 'replied' ? await judge(delivery.reply) : undefined;
      if (outcome?.kind !== 'answered' && outcome?.kind !== 'refused') return;
      this.options.monitor.log.info({ ...claimed.candidate.summary, outcome: outcome.kind }, 'late response');
      await this.settle(claimed, outcome);
    });
  }

  private arrivalOf({ identity, summary, fingerprint, credential, heldUntilResolved }: Candidate): Arrival {
    const retentionMs = heldUntilResolved ? NEVER : this.retentionMs;
    return { key: identity.keys[0], summary, fingerprint, credential, retentionMs };
  }

  private readonly mayList = (): boolean => {
    const hasRoom = this.undelivered < MOST_UNDELIVERED;
    if (hasRoom) this.undelivered += 1;
    else this.options.monitor.count('unlisted_undelivered');
    return hasRoom;
  };
}

async function conclude(call: Call, delivery: Delivery, judge: Judge): Promise<Outcome> {
  const outcome = delivery.kind === 'replied' ? await judge(delivery.reply) : failureOf(delivery);
  call.end(outcome.kind === 'answered' || outcome.kind === 'refused');
  return outcome;
}
