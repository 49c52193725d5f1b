import type { Summary } from '../ledger/summary.ts';
import type { Handled } from '../protocols/handled.ts';
import type { Protocol, RecordedMessage, RecordedReading, Refusal, UnrecordedRequest } from '../protocols/protocol.ts';
import { pause, within } from '../runtime/clock.ts';
import { type Relayed, relay } from '../transport/call.ts';
import type { BatchCallResult, Copy, Handler, Inbound } from '../transport/handler.ts';
import { ADVICE_REPLIES, ADVICE_WORK, Backlog } from '../transport/scheduler.ts';
import type { Reply } from '../transport/wire.ts';
import { BatchTransfer } from './batch-transfer.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import type { PipelineContext } from './context.ts';
import { enforce } from './enforce.ts';
import { type Arrival, Job } from './job.ts';
import { observe } from './observe.ts';
import type { Recorder } from './recorder.ts';
import type { Destination, PipelineRoute } from './routes.ts';

const FIRST_BACKOFF_MS = 200;

/**
 * Takes each message from the transport, and gives its reply. A request goes straight to the host unless it is an exact
 * copy. An advice or a payment is recorded on its way: see `enforce.ts`, and `observe.ts` for the other mode.
 */
export class Pipeline {
  readonly routes: PipelineRoute[] = [];
  private readonly backlog: Backlog;
  private readonly replies: Backlog;
  private readonly batches = new Set<Promise<unknown>>();
  /** Undefined while the store cannot be opened (S4). */
  private recorder: Recorder | undefined;
  /** Whether something that could hold back a delivery has passed meanwhile. */
  private hasGap = false;

  constructor(
    private readonly protocol: Protocol,
    private readonly context: PipelineContext,
  ) {
    this.backlog = new Backlog(context.clock, ADVICE_WORK);
    this.replies = new Backlog(context.clock, ADVICE_REPLIES);
  }

  get isHostSick(): boolean {
    return this.routes.some(({ breaker }) => breaker.isOpen);
  }

  useRecorder(recorder: Recorder): void {
    this.recorder = recorder;
    if (this.hasGap) recorder.markGap();
    // A process that left notes had a failing store, and so may have left marks unwritten.
    void this.context.pending.start(
      (write) => recorder.write(write),
      () => recorder.markGap(),
    );
  }

  /**
   * For one route, whose host is well or sick by itself. `store.handover` is set while the last proxy is ending and
   * still has the store. Advices then wait for it, and all else passes (H13).
   */
  createHandler(
    store: { readonly handover?: Promise<void> | undefined } = {},
    forDeliveries: Destination = {},
  ): Handler {
    const { clock } = this.context;
    const route = { ...forDeliveries, breaker: new CircuitBreaker(clock), deliveryBreaker: new CircuitBreaker(clock) };
    this.routes.push(route);
    return (request) => this.handle(request, route, request.truncated ? undefined : store.handover);
  }

  /** For a batch transfer, which passes whatever comes of this. Gives the reason if it could not be read. */
  async readBatch(request: Copy, result: Promise<BatchCallResult>): Promise<string | undefined> {
    const { protocol, recorder } = this;
    if (!recorder) this.markGap();
    if (!protocol.batches || !recorder) return 'the store is not open';
    const reading = new BatchTransfer(protocol.batches, recorder).run(request, result);
    this.batches.add(reading);
    return reading.finally(() => this.batches.delete(reading));
  }

  /** Something has passed that could have held back a delivery, and has left no trace of which (K2). */
  markGap(): void {
    if (this.recorder) return this.recorder.markGap();
    this.hasGap = true;
    if (this.context.delivery.mode !== 'off') void this.context.pending.noteUnwrittenMarks();
  }

  /** Resolves once all is stored of the batches that have come so far. */
  batchesStored(): Promise<unknown[]> {
    return Promise.allSettled(this.batches);
  }

  private handle(request: Inbound, route: PipelineRoute, handover?: Promise<void>): Promise<Reply> | undefined {
    const { clock, observes } = this.context;
    const startedAt = clock.monotonicMs();
    this.backlog.noteMessage();
    const reading = this.protocol.read(request, this.recorder?.keyring);
    if (this.context.delivery.mode !== 'off') this.markIfCancellation(request);
    if (!reading) return undefined;
    // A whole advice never passes untouched.
    if (handover && reading.kind === 'recorded')
      return handover.then(() => this.handle(request, route) as Promise<Reply>);
    const arrival = { request, label: reading.label, observes, route, startedAt };
    if (reading.kind === 'request')
      return this.carryRequest(reading, arrival).then((handled) => this.report(arrival, reading.fields, handled));
    const replying = this.carryRecorded(reading, arrival);
    // Only the listener can forward a message of which the proxy has just the start.
    return observes && request.truncated ? undefined : replying;
  }

  private async carryRecorded(reading: RecordedReading<RecordedMessage>, arrival: Arrival): Promise<Reply> {
    const { protocol, context, recorder } = this;
    await new Promise<void>((resolve) => this.backlog.add(resolve));
    const message = await reading.load(!context.advicesInFlight.hasRoomFor('advice'));
    if (!('record' in message)) return this.report(arrival, message.summary, await this.refuse(arrival, message));
    if (!recorder) throw new Error('a message was identified with no store');
    const job = new Job(arrival, message, protocol, recorder, context);
    const handled = await (arrival.observes ? observe(job) : enforce(job));
    if (!this.backlog.isEmpty || !this.replies.isEmpty) await new Promise<void>((resolve) => this.replies.add(resolve));
    return this.report(arrival, message.record.summary, handled);
  }

  /** For an advice or a payment that cannot be read, or comes while the store is not open. */
  private async refuse({ request, observes }: Arrival, { handled, summary, note }: Refusal): Promise<Handled> {
    if (!observes && summary && note) await this.context.pending.listNote(note.id, { ...note, summary });
    if (observes && handled.decision === 'invalid')
      this.recorder?.store.countToday(request.truncated === 'oversize' ? 'too_large' : 'unreadable');
    if (observes) this.markGap();
    if (!observes || request.truncated) return handled;
    return { ...handled, ...(await relay(this.context, request)), cause: handled.cause };
  }

  /** The request does not wait for it. It is written at once, since a crash until then would lose it. */
  private markIfCancellation(request: Inbound): void {
    const mark = (summary: Summary): Promise<void> | void => {
      if (!this.recorder) return this.markGap();
      this.recorder.markSale('cancellation_request', summary);
      return this.recorder.store.saleMarksWritten();
    };
    this.protocol.saleCancelledBy?.(request)?.then(mark, () => this.markGap());
  }

  /** Refuses an exact copy, and sends anything else to the host, whatever state the store is in. */
  private async carryRequest(reading: UnrecordedRequest, { request, observes }: Arrival): Promise<Handled> {
    const { context, recorder } = this;
    const { label, copies, retries } = reading;
    const mark = copies?.mark;
    const marking = mark && recorder?.store.addMark(mark, 'request', context.retentionMs);
    // Undefined if the store cannot say in time.
    const isNew = marking && (await within(context.clock, context.duplicateCheckMs, marking).catch(() => undefined));
    if (copies && isNew === undefined) context.monitor.count('unchecked_requests');
    if (copies && isNew === false) {
      if (!observes) return copies.refuse();
      recorder?.store.countToday('duplicate');
      return { ...(await relay(context, request)), decision: 'duplicate' };
    }

    const relayed = await (retries > 0 && !observes
      ? this.relayWithRetries(reading, request)
      : relay(context, request));
    const { reply, hostMs } = relayed;
    const outcome = relayed.kind === 'replied' ? reading.classify(relayed.reply) : relayed.kind;
    context.monitor.hostEnded(label, outcome, hostMs);
    if (mark && (outcome === 'unsent' || outcome === 'refused')) recorder?.store.removeMark(mark, 'request');
    const cause = relayed.kind === 'replied' ? undefined : relayed.cause;
    const isUnavailable = copies ? outcome === 'unsent' : cause !== undefined;
    return { decision: isUnavailable ? 'unavailable' : copies ? 'forwarded' : 'passed', reply, hostMs, outcome, cause };
  }

  /** For a request that moves no money, a network error is worth another attempt (Q7). */
  private async relayWithRetries({ label, retries }: UnrecordedRequest, request: Inbound): Promise<Relayed> {
    const { clock, random, monitor } = this.context;
    const startedAt = clock.monotonicMs();
    for (let retry = 0; ; retry++) {
      const relayed = await relay(this.context, request);
      const isLast = relayed.kind === 'replied' || relayed.reply.status === 504 || retry === retries;
      if (!isLast && !request.inFlight.hasHungUp)
        await pause(clock, FIRST_BACKOFF_MS * 2 ** retry * (0.5 + random() / 2));
      if (isLast || request.inFlight.hasHungUp) return { ...relayed, hostMs: clock.monotonicMs() - startedAt };
      monitor.hostEnded(label, relayed.kind, relayed.hostMs);
    }
  }

  /** Counts and logs a message once it has been handled, and gives its reply. */
  private report(arrival: Arrival, fields: Partial<Summary> | undefined, handled: Handled): Reply {
    const { monitor, clock } = this.context;
    const { label: message, observes, startedAt } = arrival;
    const { decision, reply, hostMs = 0, outcome, cause } = handled;
    monitor.decided(message, decision, clock.monotonicMs() - startedAt - hostMs);
    const level =
      outcome === 'answered' ? 'debug' : decision === 'replayed' || decision === 'pending' ? 'info' : 'warn';
    if (level === 'debug' && !monitor.log.isLevelEnabled(level)) return reply;
    const mode = observes ? 'observe' : undefined;
    const text =
      observes && decision !== 'forwarded' ? `passed in observe mode; enforce would decide ${decision}` : decision;
    monitor.log[level]({ message, mode, decision, outcome, cause, status: reply.status, ...fields }, text);
    return reply;
  }
}
