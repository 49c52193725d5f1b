import { type Entry, type IncomingRecord, type MatchTransaction, isInFlight, isTech } from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import type { Claim } from '../ledger/outcome.ts';
import { countLimitFrom, isExemptFromLimit, noteLateOriginal } from '../ledger/transitions.ts';
import type { Decision, MessageLabel } from '../monitoring/monitor.ts';
import type { Handled, Sent } from '../protocols/handled.ts';
import type { Action, Ending, History, Protocol, RecordedMessage, StatusResult } from '../protocols/protocol.ts';
import { within } from '../runtime/clock.ts';
import { StoreError } from '../store/faults.ts';
import type { Call, Inbound, Unsent } from '../transport/handler.ts';
import type { CircuitBreaker } from './circuit-breaker.ts';
import type { PipelineContext } from './context.ts';
import type { Recorder } from './recorder.ts';
import type { PipelineRoute } from './routes.ts';

/** The schemas allow three digits, so this stands for any longer counter. */
const MAX_COUNTER = 1000;
/** An operator or another replica may change a match without this process hearing of it. */
const LOOK_AGAIN_MS = 1000;
const LOOK_AT_OTHER_REPLICA_MS = 50;

/** What is fixed when a message arrives. */
export interface Arrival {
  request: Inbound;
  label: MessageLabel;
  observes: boolean;
  route: PipelineRoute;
  startedAt: number;
}

/** What the rules have decided, and the claim that was committed with it. */
export interface Step {
  action: Action<unknown>;
  claim?: Claim;
  nowMs: number;
}

/** One transmission of an advice or a payment: what has happened to it so far, and what it holds until it is closed. */
export class Job implements History {
  readonly request: Inbound;
  readonly label: MessageLabel;
  readonly route: PipelineRoute;
  readonly breaker: CircuitBreaker;
  readonly record: IncomingRecord;
  readonly poi: string | null;
  readonly isAdvice: boolean;
  readonly isOriginal: boolean;
  /** Whether the proxy sends it by itself. It is listed and kept already, and waits for nothing. */
  readonly isDelivery: boolean = false;
  isCopy = false;
  wasTurnedAway = false;
  hasSent = false;
  hasWaited = false;
  since: number | undefined;
  lastAction: Action<unknown> | undefined;
  lastSent: Sent | undefined;
  status: StatusResult | undefined;
  /** Set while it has, or waits for, room among the advices in flight. */
  call: Call | undefined;
  /** Its duplicate mark, while that is ours to take back. */
  private mark: Keys | undefined;
  private isCounted = false;
  private polledAttempt: number | undefined;
  private waitsUntil: number;
  private wake: (() => void) | undefined;
  private missedChange = true;
  private resume: (() => void) | undefined;

  constructor(
    { request, label, route }: Arrival,
    readonly message: RecordedMessage,
    readonly protocol: Protocol,
    readonly recorder: Recorder,
    readonly context: PipelineContext,
  ) {
    this.request = request;
    this.label = label;
    this.route = route;
    this.breaker = route.breaker;
    this.record = message.record;
    this.poi = this.record.summary.poi;
    this.isAdvice = this.record.sender === 'terminal';
    this.isOriginal = this.record.retransmissionTime === null;
    this.mark = message.mark;
    this.waitsUntil = context.clock.monotonicMs() + protocol.waitMs;
  }

  /** Whether its sender is still kept waiting for another attempt's outcome (A6, Q5). */
  get isWaiting(): boolean {
    return this.context.clock.monotonicMs() <= this.waitsUntil;
  }

  /** Finds out what the rules need to know besides the entries. */
  async begin(): Promise<void> {
    const { record, context } = this;
    const { store } = this.recorder;
    if (record.counter > 0) {
      store.countToday(`counter_${Math.min(record.counter, MAX_COUNTER)}`);
      // Before the store is read, since a note goes only once its entry is there.
      const isNoted = await context.pending.mayHaveNote(record.summary);
      this.wasTurnedAway = isNoted || this.recorder.mayOthersBeBehind;
    }
    // It is marked first, so that of two copies that arrive together one is the duplicate.
    if (this.mark) this.isCopy = !(await store.addMark(this.mark, 'advice', context.retentionMs));
    if (this.isCopy) this.keepMark();
  }

  /** Resolves once what `step` wrote is durable. If that holds a claim, the caller must begin its `Attempt`. */
  async decide(step: (match: MatchTransaction) => Step, mayClaim: boolean): Promise<Step> {
    const { recorder, record } = this;
    let last: Step | undefined;
    try {
      // An original that is about to be claimed is taken to have no entries yet, which saves a read.
      last = await recorder.update(
        record,
        (match) => (last = step(match)),
        mayClaim && this.isOriginal ? [] : undefined,
      );
    } catch (error) {
      if (last?.claim && error instanceof StoreError) recorder.takeBack(last.claim);
      throw error;
    }
    this.since ??= last.nowMs;
    this.lastAction = last.action;
    return last;
  }

  applyRules(match: MatchTransaction): Action<unknown> {
    const action = this.protocol.decide(this.message, match, this);
    if (action.lateOriginalOf) noteLateOriginal(match, action.lateOriginalOf, this.record);
    return action;
  }

  /** Ends a step. `claimEntry` gives the entry that it has claimed, if any. */
  stepOf(match: MatchTransaction, action: Action<unknown>, claimEntry: () => Entry | undefined): Step {
    const { record, identity } = this.message;
    const { nowMs } = match;
    const isExempt = record.counter > 0 && isExemptFromLimit(match, this.wasTurnedAway);
    const isResend = action.kind === 'resend';
    const entry = claimEntry();
    // One that has yet to get a call is counted with its claim, which saves a commit.
    if (isExempt && match.entries.some(isInFlight)) countLimitFrom(match, record.counter);
    if (!entry) return { action, nowMs };
    return { action, nowMs, claim: { record, identity, entry, isResend, isOnlyEntry: match.entries.length === 1 } };
  }

  /** The last word on a claim, before its message is sent. */
  objectionTo?(claim: Claim): Promise<Unsent | undefined>;

  reply(ending: Ending<unknown>): Promise<Handled> {
    return this.protocol.reply(this.message, ending);
  }

  acquire(call: Call): void {
    this.call = call;
    this.context.advicesInFlight.acquire(call);
  }

  /** A call that has reached the host is its attempt's to end, since a late response may still come on it. */
  releaseCall(): void {
    const { call } = this;
    if (!call) return;
    this.call = undefined;
    if (!call.contacted) call.end(false);
    this.context.advicesInFlight.release(call);
  }

  keepMark(): void {
    this.mark = undefined;
  }

  /** Only a copy that the proxy has answered keeps its mark. */
  withdrawMark(): void {
    if (this.mark) this.recorder.store.removeMark(this.mark, 'advice');
    this.mark = undefined;
  }

  /** It counts once, however often it is decided. */
  countRetransmission(entry: Entry): void {
    if (!this.isCounted && !this.hasSent) this.recorder.retransmitted(entry);
    this.isCounted = true;
  }

  /** For a copy of `entry` that the proxy has answered itself, and so has kept from the host (U4). */
  countAnswer(entry: Entry | undefined, handled: Handled): Handled {
    const { decision, reply } = handled;
    if (!entry || decision === 'invalid' || decision === 'unavailable') return handled;
    if (isRetransmissionDecision(decision)) this.countRetransmission(entry);
    if (isRetransmissionDecision(decision) && !reply.noAnswer) this.keepMark();
    if (!this.hasSent && !isTech(entry)) this.recorder.store.tally(entry, 'stopped');
    return handled;
  }

  /** Has the host asked about an unknown entry at once. One sender hurries the poller only once for each attempt. */
  poll({ id, attempt }: Entry): void {
    if (this.polledAttempt === attempt) return;
    this.polledAttempt = attempt;
    const { summary, ownKeys: keys } = this.record;
    const call = this.protocol.statusCall(summary, this.message);
    if (call) this.recorder.poller.watch({ id, keys, summary, identity: this.message.identity, call }, true);
  }

  /** Resolves when it is worth deciding again. The first call does at once, since a change may have come unheard. */
  async nextChange(entry: Entry): Promise<void> {
    const { recorder, context } = this;
    if (!this.wake) {
      this.wake = () => ((this.missedChange = true), this.resume?.());
      recorder.changes.on(this.record.keys[0], this.wake);
    }
    if (!this.missedChange && this.isWaiting) {
      const pauseMs = recorder.isElsewhere(entry) ? LOOK_AT_OTHER_REPLICA_MS : LOOK_AGAIN_MS;
      await within(context.clock, pauseMs, new Promise<void>((resolve) => (this.resume = resolve)));
    }
    this.missedChange = false;
  }

  stopWaiting(): void {
    this.waitsUntil = -Infinity;
    this.wake?.();
  }

  close(): void {
    this.releaseCall();
    this.withdrawMark();
    if (this.wake) this.recorder.changes.off(this.record.keys[0], this.wake);
  }
}

export function isRetransmissionDecision(decision: Decision): boolean {
  return decision === 'replayed' || decision === 'pending';
}
