import { type Entry, isDelivered, isInFlight } from '../ledger/entry.ts';
import type { MatchTransaction } from '../ledger/match-transaction.ts';
import type { Claim, Outcome } from '../ledger/outcome.ts';
import {
  claim,
  countLimitFrom,
  holdIfForgotten,
  isExemptFromLimit,
  noteLateOriginal,
  reclaim,
  turnAway,
} from '../ledger/transitions.ts';
import type { Handled, Sent } from '../protocols/handled.ts';
import type { Action, Protocol, Refusal } from '../protocols/protocol.ts';
import { within } from '../runtime/clock.ts';
import { StoreError } from '../store/store.ts';
import { relay } from '../transport/relay.ts';
import type { BatchDelivery, Copy, Handler, HostReply, Inbound, Reply } from '../transport/wire.ts';
import { Admission, type Place } from './admission.ts';
import type { Attempt } from './attempt.ts';
import { BatchTransfer } from './batch-transfer.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import type { PipelineContext } from './context.ts';
import { type Arrival, Job } from './job.ts';
import { Pacer } from './pacer.ts';
import type { Recorder } from './recorder.ts';
import { report } from './report.ts';
import { carryRequest } from './requests.ts';
import { Unrecorded } from './unrecorded.ts';

/** An advice that has no connection by then is recorded as waiting, so that its retransmissions find it. */
const CONNECT_GRACE_MS = 100;
/** The schemas allow three digits, so this stands for any longer counter. */
const MAX_COUNTER = 1000;
const HOST_IS_SICK = 'the host has been losing responses';

interface Step {
  action: Action<unknown>;
  claim?: Claim;
  nowMs: number;
}

/** Carries each message of any protocol, in either mode: read, decide, claim, send, classify, record, reply. */
export class Pipeline {
  readonly admission: Admission;
  private readonly unrecorded: Unrecorded;
  private readonly pacer: Pacer;
  private readonly breakers: CircuitBreaker[] = [];
  private readonly batches = new Set<Promise<unknown>>();
  /** Undefined while the store cannot be opened (S4). */
  private recorder: Recorder | undefined;

  constructor(
    private readonly protocol: Protocol,
    private readonly context: PipelineContext,
  ) {
    this.admission = new Admission(context.maxInFlight);
    this.pacer = new Pacer(context.clock);
    this.unrecorded = new Unrecorded(context);
  }

  get isHostSick(): boolean {
    return this.breakers.some((breaker) => breaker.isOpen);
  }

  useRecorder(recorder: Recorder): void {
    this.recorder = recorder;
    void this.unrecorded.useRecorder(recorder);
  }

  /** For one route, whose host is well or sick by itself. */
  createHandler(): Handler {
    const breaker = new CircuitBreaker(this.context.clock);
    this.breakers.push(breaker);
    return (request) => this.read(request, breaker);
  }

  /** For a batch transfer, which passes whatever comes of this. Gives the reason if it could not be read. */
  async readBatch(request: Copy, delivery: Promise<BatchDelivery>): Promise<string | undefined> {
    const { protocol, recorder } = this;
    if (!protocol.batches || !recorder) return 'the store is not open';
    const reading = new BatchTransfer(protocol.batches, recorder).run(request, delivery);
    this.batches.add(reading);
    return reading.finally(() => this.batches.delete(reading));
  }

  /** Resolves once all is stored of the batches that have come so far. */
  batchesStored(): Promise<unknown> {
    return Promise.allSettled(this.batches);
  }

  /** Read. Undefined lets the message pass untouched. */
  private read(request: Inbound, breaker: CircuitBreaker): Promise<Reply> | undefined {
    const { context, recorder, protocol } = this;
    const startedAt = context.clock.monotonicMs();
    this.pacer.noteArrival();
    const reading = protocol.read(request, recorder?.keyring);
    if (!reading) return undefined;
    const arrival = { request, label: reading.label, observes: context.observes, breaker };
    if (reading.kind === 'request') {
      const carrying = carryRequest(reading, request, recorder, context);
      return carrying.then((handled) => report(context, arrival, startedAt, reading.fields, handled));
    }

    const replying = this.pacer.wait().then(async () => {
      const message = await reading.load();
      if (!('record' in message))
        return report(context, arrival, startedAt, message.summary, await this.refuse(arrival, message));
      if (!recorder) throw new Error('a message was identified with no store');
      const handled = await this.carry(new Job(arrival, message, recorder, protocol.waitMs));
      return report(context, arrival, startedAt, message.record.summary, handled);
    });
    // Only the listener can forward a message of which the proxy has just the start.
    return arrival.observes && request.truncated ? undefined : replying;
  }

  /** A sender that waits for its outcome has its reply in time, though an attempt under way goes on (Q5). */
  private async carry(job: Job): Promise<Handled> {
    const { protocol } = this;
    const { clock } = this.context;
    const { arrival, message, waiter } = job;
    if (arrival.observes || !message.record.policy.waitsForOutcome) return this.loop(job);
    arrival.request.onHangUp(() => waiter.leave());
    const startedAt = clock.monotonicMs();
    const handled = await within(clock, protocol.waitMs, this.loop(job));
    waiter.leave();
    const hostMs = clock.monotonicMs() - startedAt;
    return { hostMs, ...(handled ?? (await protocol.reply(message, { kind: 'still_open' }))) };
  }

  private async loop(job: Job): Promise<Handled> {
    const { record } = job.message;
    const { request, observes, breaker } = job.arrival;
    if (record.counter > 0) job.recorder.store.countToday(`counter_${Math.min(record.counter, MAX_COUNTER)}`);
    // An original is nearly always sent. With a place at hand, its first decision is its claim too.
    if (observes) job.place = this.admission.bypass(request);
    else if (record.retransmissionTime === null && !breaker.holdsBack(record.summary.poi))
      job.place = this.admission.takeIfReady(request);
    try {
      // Before the store is read, since a note goes only once its entry is there.
      job.wasTurnedAway = record.counter > 0 && (await this.unrecorded.mayHave(record.summary));
      job.isCopy = await job.tally.placeMark();
      for (;;) {
        const isLikelyNew = job.place !== undefined && record.retransmissionTime === null;
        const step = await job.recorder.decideAndClaim(record, (match) => this.decideAndClaim(match, job), isLikelyNew);
        job.since ??= step.nowMs;
        job.lastAction = step.action;
        const handled = await this.carryOut(job, step);
        if (handled) return handled;
      }
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      job.releasePlace();
      return { ...(await this.withoutStore(job)), cause: error.message };
    } finally {
      job.close();
    }
  }

  /** Decide and claim: one atomic step of the store, which runs again if another process changes the match first. */
  private decideAndClaim(match: MatchTransaction, job: Job): Step {
    const { record, identity } = job.message;
    const { observes } = job.arrival;
    const { retentionMs } = this.context;
    const { nowMs } = match;
    if (!observes) holdIfForgotten(match, record, retentionMs);
    const action = this.protocol.decide(job.message, match, job);
    if (action.lateOriginalOf) noteLateOriginal(match, action.lateOriginalOf, record);
    if (action.kind === 'answer' && action.decision === 'over_limit' && !observes)
      turnAway(match, record, retentionMs, 'over_limit');

    const isResend = action.kind === 'resend' && !observes;
    const isObservedCopy = observes && record.policy.recordsObservedCopies && !match.held().some(isDelivered);
    const isExempt = record.counter > 0 && isExemptFromLimit(match, job.wasTurnedAway);
    const place = action.kind === 'send' || isResend || isObservedCopy ? job.place : undefined;
    const entry =
      place &&
      (isResend
        ? reclaim(match, action.entry, record)
        : claim(match, record, retentionMs, place.isReady ? 'sent' : 'waiting'));
    // One that has yet to get a place is counted with its claim, which saves a commit.
    if (isExempt && match.entries.some(isInFlight)) countLimitFrom(match, record.counter);
    if (!entry) return { action, nowMs };
    return { action, nowMs, claim: { record, identity, entry, isResend, isOnlyEntry: match.entries.length === 1 } };
  }

  /** Undefined means that the message is to be decided again. */
  private async carryOut(job: Job, { action, claim: claimed }: Step): Promise<Handled | undefined> {
    const { message, tally } = job;
    if (job.arrival.observes) this.countIfRejected(job, action);
    if (claimed && job.place) return this.replyAfter(job, action, claimed, await this.send(job, claimed, job.place));
    job.releasePlace();
    if (job.arrival.observes) {
      const relayed = await relay(this.context, job.arrival.request);
      const outcome = relayed.kind === 'replied' ? this.classifyCopy(job, relayed.reply) : relayed;
      return tally.observed(action, { ...relayed, decision: 'forwarded' }, outcome, false);
    }
    switch (action.kind) {
      case 'send':
      case 'resend':
        return this.takePlace(job, action.kind === 'resend');
      case 'answer':
        return tally.answered(action, await this.protocol.reply(message, action));
      case 'wait':
        return this.wait(job, action);
      case 'ask_status': {
        const call = this.protocol.statusCall(message.record.summary, message);
        job.status = call ? await job.recorder.poller.ask(call) : { kind: 'silent' };
        return undefined;
      }
    }
  }

  /** The connection comes before the claim, so that a crash while dialling leaves nothing unknown (H3). */
  private async takePlace(job: Job, isResend: boolean): Promise<Handled | undefined> {
    const { policy, summary } = job.message.record;
    const { request, breaker, label } = job.arrival;
    if (policy.usesCircuitBreaker && !breaker.admits(summary.poi)) return this.turnAway(job, HOST_IS_SICK);
    const place = (job.place = this.admission.take(request));
    const mayQueue = policy.waitsInQueue && this.admission.canQueue;
    if (place.isQueued && mayQueue) return undefined;

    const connecting = place.isQueued ? undefined : place.wait();
    const whyNot = connecting
      ? await (mayQueue ? within(this.context.clock, CONNECT_GRACE_MS, connecting) : connecting)
      : 'too many messages are waiting for the host already';
    if (whyNot === undefined) return undefined;
    if (connecting) this.context.monitor.hostEnded(label, 'unsent', 0);
    // The first send is still in doubt, so its sender must not hear that nothing was sent.
    if (isResend) return this.protocol.reply(job.message, { kind: 'still_open' });
    return this.turnAway(job, whyNot, !connecting);
  }

  /** Send, classify and record. "Sent" is on disk before a byte leaves, and the outcome before the reply does (H3). */
  private async send(job: Job, claimed: Claim, place: Place): Promise<Sent> {
    const { message, recorder, tally } = job;
    const { label, breaker } = job.arrival;
    const { clock, monitor } = this.context;
    const startedAt = clock.monotonicMs();
    tally.withdrawMark();
    const attempt = recorder.begin(claimed, message.checkedCredential?.());

    const mayBeRepeat = claimed.isResend || recorder.store.hasForgotten(recorder.retentionMs);
    const whyNot = claimed.entry.state === 'waiting' ? await this.leaveQueue(job, attempt, place) : undefined;
    const { outcome, reply }: Sent =
      whyNot === undefined
        ? await attempt.send(place, (answer) => this.protocol.classify(message, answer, mayBeRepeat))
        : { outcome: { kind: 'unsent', cause: whyNot } };
    const hostMs = clock.monotonicMs() - startedAt;
    if (claimed.record.policy.usesCircuitBreaker) breaker.record(claimed.record.summary.poi, outcome);
    job.releasePlace();
    monitor.hostEnded(label, outcome.kind, hostMs);

    await recorder.recordOutcome(attempt, outcome);
    tally.sent(claimed, outcome);
    return { outcome, reply, hostMs };
  }

  /** Waits for the place, and records "sent" (H11). Gives the reason if the advice is not to be sent after all. */
  private async leaveQueue({ arrival, recorder }: Job, attempt: Attempt, place: Place): Promise<string | undefined> {
    const { breaker } = arrival;
    const { poi } = attempt.claim.record.summary;
    const isProbe = breaker.holdsBack(poi);
    const whyNot = await attempt.waitFor(place);
    if (whyNot !== undefined) return whyNot;
    return isProbe || breaker.admits(poi) ? recorder.markSent(attempt) : HOST_IS_SICK;
  }

  /** Reply, unless the sender waits on through an unknown outcome. */
  private async replyAfter(
    job: Job,
    action: Action<unknown>,
    claimed: Claim,
    sent: Sent,
  ): Promise<Handled | undefined> {
    const { message } = job;
    const { observes } = job.arrival;
    const isUnknown = leavesUnknown(claimed, sent.outcome);
    if (isUnknown) this.poll(job, claimed.entry);
    if (isUnknown && message.record.policy.waitsForOutcome && !observes) {
      job.lastSent = sent;
      return job.isWaiting ? undefined : this.protocol.reply(message, { kind: 'still_open' });
    }
    const handled = await this.protocol.reply(message, { kind: 'sent', sent });
    if (!observes) return handled;
    return job.tally.observed(action, { ...handled, reply: sent.reply ?? handled.reply }, sent.outcome, true);
  }

  private classifyCopy({ message }: Job, reply: HostReply): Outcome {
    return this.protocol.classifyCopy?.(message, reply) ?? this.protocol.classify(message, reply, false);
  }

  private async wait(job: Job, action: Action<unknown> & { entry: Entry }): Promise<Handled | undefined> {
    const { entry } = action;
    // The reply in case the wait runs out. It may be a refusal, which is given at once.
    const stillOpen = await this.protocol.reply(job.message, { kind: 'still_open', entry });
    if (stillOpen.decision !== 'pending') return stillOpen;
    job.tally.waiting(entry);
    if (!isInFlight(entry)) this.poll(job, entry);
    await job.waiter.nextChange(job.recorder.isElsewhere(entry));
    return job.isWaiting ? undefined : job.tally.answered(action, stillOpen);
  }

  private poll({ message, recorder, waiter }: Job, entry: Entry): void {
    const { summary, ownKeys: keys } = message.record;
    const call = waiter.startsPolling(entry) && this.protocol.statusCall(summary, message);
    if (call) recorder.poller.watch({ id: entry.id, keys, summary, identity: message.identity, call }, true);
  }

  /** Makes the answer that enforcing would give, for the report alone. The message does not wait for it (R1). */
  private countIfRejected({ arrival, message, recorder }: Job, action: Action<unknown>): void {
    if (action.kind !== 'answer') return;
    const count = ({ decision }: Handled): void => {
      if (decision === 'over_limit') recorder.store.countToday(decision);
      if (decision === 'invalid') recorder.store.countToday('bad_mac');
      if (decision === 'duplicate') recorder.store.countToday(arrival.label === 'payment' ? 'conflict' : decision);
    };
    this.protocol.reply(message, action).then(count, () => undefined);
  }

  /** For a message that gets no place. */
  private async turnAway(job: Job, cause: string, isOverLimit = false): Promise<Handled> {
    job.releasePlace();
    await job.recorder.turnAway(job.message.record, 'unsent');
    return this.protocol.reply(job.message, {
      kind: 'sent',
      sent: { outcome: { kind: 'unsent', cause }, isOverLimit },
    });
  }

  /** For a message that cannot be read, or comes while the store is not open. */
  private async refuse({ request, observes }: Arrival, { handled, summary, note }: Refusal): Promise<Handled> {
    if (!observes && summary && note) await this.unrecorded.list(note.id, { ...note, summary });
    if (observes && handled.decision === 'invalid')
      this.recorder?.store.countToday(request.truncated === 'oversize' ? 'too_large' : 'unreadable');
    if (!observes || request.truncated) return handled;
    return { ...handled, ...(await relay(this.context, request)), cause: handled.cause };
  }

  private async withoutStore({ arrival, message, lastSent }: Job): Promise<Handled> {
    if (arrival.observes) return { ...(await relay(this.context, arrival.request)), decision: 'unavailable' };
    const { summary, retransmissionTime, ownKeys: keys, policy } = message.record;
    if (policy.listsUndelivered)
      await this.unrecorded.keep(keys[0], { state: 'unsent', summary, retransmissionTime, keys });
    // A sender whose own message has left must not be told that it was not sent.
    return this.protocol.reply(message, { kind: lastSent ? 'still_open' : 'store_failed' });
  }
}

/** A resend that fails says nothing of the first attempt. */
function leavesUnknown({ isResend }: Claim, { kind }: Outcome): boolean {
  return kind === 'unknown' || (isResend && kind !== 'answered');
}
