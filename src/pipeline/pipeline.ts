import { type Entry, isDelivered, isInFlight } from '../ledger/entry.ts';
import type { MatchTransaction } from '../ledger/match-transaction.ts';
import type { Outcome } from '../ledger/outcome.ts';
import type { Claim } from '../ledger/record-outcome.ts';
import { claim, holdIfForgotten, noteLateOriginal, reclaim, turnAway } from '../ledger/transitions.ts';
import type { MessageLabel } from '../monitoring/monitor.ts';
import type { Handled, Sent } from '../protocols/handled.ts';
import type { Action, History, Protocol, RecordedMessage, Refusal } from '../protocols/protocol.ts';
import { within } from '../runtime/clock.ts';
import { StoreError } from '../store/store.ts';
import { relay } from '../transport/relay.ts';
import type { HostReply, Inbound, Reply } from '../transport/wire.ts';
import { Admission, type Slot } from './admission.ts';
import type { PipelineContext } from './context.ts';
import { CopyTally } from './copy-tally.ts';
import type { Recorder } from './recorder.ts';
import { report } from './report.ts';
import { carryRequest } from './requests.ts';
import { Unrecorded } from './unrecorded.ts';
import type { Waiter } from './waiters.ts';

/** An advice or a payment on its way through, with what serves it alone. */
interface Job {
  request: Inbound;
  label: MessageLabel;
  message: RecordedMessage;
  recorder: Recorder;
  observes: boolean;
  waiter: Waiter;
  tally: CopyTally;
}

interface Step {
  action: Action<unknown>;
  claim: Claim | undefined;
  nowMs: number;
}

/** Carries each message of any protocol, in either mode: read, decide, claim, send, classify, record, reply. */
export class Pipeline {
  readonly admission: Admission;
  private readonly unrecorded: Unrecorded;
  /** Undefined while the store cannot be opened (S4). */
  private recorder: Recorder | undefined;

  constructor(
    private readonly protocol: Protocol,
    private readonly context: PipelineContext,
  ) {
    this.admission = new Admission(context);
    this.unrecorded = new Unrecorded(context);
  }

  useRecorder(recorder: Recorder): void {
    this.recorder = recorder;
    void this.unrecorded.useRecorder(recorder);
  }

  /** Read. Undefined lets the message pass untouched. */
  handle(request: Inbound): Promise<Reply> | undefined {
    const { context, recorder } = this;
    const { observes, clock } = context;
    const startedAt = clock.monotonicMs();
    const reading = this.protocol.read(request, recorder?.keyring);
    if (!reading) return undefined;
    const { label } = reading;
    if (reading.kind === 'request') {
      const carrying = carryRequest(reading, request, recorder, context);
      return carrying.then((handled) =>
        report(context, { label, fields: reading.fields, startedAt, observes }, handled),
      );
    }

    const replying = reading.message.then(async (message) => {
      const fields = 'record' in message ? message.record.summary : message.summary;
      const handled = await (recorder && 'record' in message
        ? this.carry(request, label, message, recorder, observes)
        : this.refuse(request, message as Refusal, observes));
      return report(context, { label, fields, startedAt, observes }, handled);
    });
    // Only the listener can forward a message of which the proxy has just the start.
    return observes && request.truncated ? undefined : replying;
  }

  /** Runs the loop, and sees that the sender has a reply whatever the store and the host do. */
  private async carry(
    request: Inbound,
    label: MessageLabel,
    message: RecordedMessage,
    recorder: Recorder,
    observes: boolean,
  ): Promise<Handled> {
    const { protocol } = this;
    const { clock } = this.context;
    const waiter = recorder.waiters.create(message.record.keys[0], protocol.waitMs);
    const job = { request, label, message, recorder, observes, waiter, tally: new CopyTally(recorder, message.mark) };
    if (observes || !message.record.policy.waitsForOutcome) return this.loop(job);

    // An attempt under way goes on after its sender has been told that the outcome is open.
    request.onHangUp(() => waiter.leave());
    const startedAt = clock.monotonicMs();
    const handled = await within(clock, protocol.waitMs, this.loop(job));
    waiter.leave();
    return {
      hostMs: clock.monotonicMs() - startedAt,
      ...(handled ?? (await protocol.reply(message, { kind: 'still_open' }))),
    };
  }

  private async loop(job: Job): Promise<Handled> {
    const { protocol, admission } = this;
    const { request, message, recorder, observes, waiter, tally } = job;
    const { record } = message;
    // An original is nearly always sent, so it takes a free slot now and is claimed with its first decision.
    let slot = observes ? admission.force() : record.retransmissionTime === null ? admission.takeIfFree() : undefined;
    let history: History = { isCopy: false, isWaiting: true };
    try {
      history = { ...history, isCopy: await tally.placeMark() };
      for (;;) {
        // Decide, and claim: one atomic step of the store.
        const before = { ...history, isWaiting: waiter.isWaiting };
        const mayClaim = slot !== undefined;
        const step = await recorder.decideAndClaim(record, (match) => this.step(match, job, before, mayClaim));
        const { action } = step;
        history = { ...history, since: history.since ?? step.nowMs, lastAction: action };

        if (step.claim && slot) {
          const sent = await this.send(job, step.claim, slot);
          slot = undefined;
          if (observes || !record.policy.waitsForOutcome || !leavesUnknown(step.claim, sent.outcome)) {
            const handled = await protocol.reply(message, { kind: 'sent', sent });
            return observes
              ? tally.observed(action, { ...handled, reply: sent.reply ?? handled.reply }, false)
              : handled;
          }
          if (!waiter.isWaiting) return await protocol.reply(message, { kind: 'still_open' });
          history = { ...history, lastSent: sent };
        } else if (observes) {
          const relayed = await relay(this.context, request);
          return tally.observed(action, { ...relayed, decision: 'forwarded' }, relayed.kind !== 'unsent');
        } else if (action.kind === 'send' || action.kind === 'resend') {
          const admitted = action.kind === 'resend' ? admission.force() : admission.take(record.policy);
          if ('outcome' in admitted) return await this.turnAway(job, admitted);
          slot = admitted;
          continue;
        } else {
          slot?.release();
          slot = undefined;
          if (action.kind === 'answer') return tally.answered(action, await protocol.reply(message, action));
          if (action.kind === 'ask_status') {
            const call = protocol.statusCall(record.summary, message);
            history = { ...history, status: call ? await recorder.poller.ask(call) : { kind: 'silent' } };
            continue;
          }
          // The reply in case the wait runs out. It may be a refusal, which is given at once.
          const stillOpen = await protocol.reply(message, { kind: 'still_open', entry: action.entry });
          if (stillOpen.decision !== 'pending') return stillOpen;
          tally.waiting(action.entry);
          if (!isInFlight(action.entry)) this.poll(job, action.entry);
          await waiter.nextChange(recorder.isElsewhere(action.entry));
          if (!waiter.isWaiting) return tally.answered(action, stillOpen);
        }
      }
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      return { ...(await this.withoutStore(job, history)), cause: error.message };
    } finally {
      slot?.release();
      waiter.close();
      tally.withdrawMark();
    }
  }

  /** Decide, and write what the action needs. It runs again if another process changes the match first. */
  private step(match: MatchTransaction, { message, observes }: Job, history: History, mayClaim: boolean): Step {
    const { record, identity } = message;
    const { retentionMs } = this.context;
    if (!observes) holdIfForgotten(match, record, retentionMs);
    const action = this.protocol.decide(message, match, history);
    if (action.lateOriginalOf) noteLateOriginal(match, action.lateOriginalOf, record);
    if (action.kind === 'answer' && action.decision === 'over_limit' && !observes)
      turnAway(match, record, retentionMs, 'over_limit');

    const isResend = action.kind === 'resend' && !observes;
    const isObservedCopy = observes && record.policy.recordsObservedCopies && !match.held().some(isDelivered);
    if (!mayClaim || !(action.kind === 'send' || isResend || isObservedCopy))
      return { action, claim: undefined, nowMs: match.nowMs };
    const entry = isResend ? reclaim(match, action.entry, record) : claim(match, record, retentionMs);
    return {
      action,
      claim: { record, identity, entry, isResend, isOnlyEntry: match.entries.length === 1 },
      nowMs: match.nowMs,
    };
  }

  /** Send, classify and record. The claim is on disk before this starts, and the outcome before it ends. */
  private async send(job: Job, claimed: Claim, slot: Slot): Promise<Sent> {
    const { request, label, message, recorder, tally } = job;
    const classify = (reply: HostReply): Outcome => this.protocol.classify(message, reply, claimed.isResend);
    tally.withdrawMark();
    const attempt = recorder.begin(claimed, message.checkedCredential?.());

    const sent = await attempt.send(request, classify);
    slot.release();
    this.admission.learn(claimed.record, sent.outcome);
    this.context.monitor.hostEnded(label, sent.outcome.kind, sent.hostMs);
    await recorder.recordOutcome(attempt, sent.outcome);

    tally.sent(claimed, sent.outcome);
    if (leavesUnknown(claimed, sent.outcome)) this.poll(job, claimed.entry);
    return sent;
  }

  private poll({ message, recorder, waiter }: Job, entry: Entry): void {
    if (!waiter.startsPolling(entry)) return;
    const { record, identity } = message;
    const call = this.protocol.statusCall(record.summary, message);
    if (call)
      recorder.poller.watch({ id: entry.id, keys: record.ownKeys, summary: record.summary, identity, call }, true);
  }

  /** For a message that gets no slot. */
  private async turnAway({ message, recorder }: Job, sent: Sent): Promise<Handled> {
    await recorder.turnAway(message.record, 'unsent');
    return this.protocol.reply(message, { kind: 'sent', sent });
  }

  /** For a message that cannot be read, or comes while the store is not open. */
  private async refuse(request: Inbound, { handled, summary, note }: Refusal, observes: boolean): Promise<Handled> {
    if (observes)
      return request.truncated
        ? handled
        : { ...handled, ...(await relay(this.context, request)), cause: handled.cause };
    if (summary && note) await this.unrecorded.list(note.id, { ...note, summary });
    return handled;
  }

  /** A sender whose own message has left must not be told that it was not sent. */
  private async withoutStore({ request, message, observes }: Job, { lastSent }: History): Promise<Handled> {
    if (observes) return { ...(await relay(this.context, request)), decision: 'unavailable' };
    const { summary, retransmissionTime, ownKeys: keys, policy } = message.record;
    if (policy.listsUndelivered)
      await this.unrecorded.keep(keys[0], { state: 'unsent', summary, retransmissionTime, keys });
    return this.protocol.reply(message, { kind: lastSent ? 'still_open' : 'store_failed' });
  }
}

/** A resend that fails says nothing of the first attempt. */
function leavesUnknown({ isResend }: Claim, { kind }: Outcome): boolean {
  return kind === 'unknown' || (isResend && kind !== 'answered');
}
