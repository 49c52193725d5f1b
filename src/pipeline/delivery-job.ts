import { DELIVERY, type Entry, type MatchTransaction, THE_PROXY } from '../ledger/entry.ts';
import { keptOf, updateKept } from '../ledger/kept.ts';
import type { Claim, Outcome } from '../ledger/outcome.ts';
import { isSameAdvice } from '../ledger/summary.ts';
import { doubtIfBeforeLoss, mayBeProcessed } from '../ledger/transitions.ts';
import { type Handled, unavailable } from '../protocols/handled.ts';
import type { Action, Ending, Protocol, RecordedMessage } from '../protocols/protocol.ts';
import { causeOf } from '../runtime/cause.ts';
import type { EntryRow } from '../store/search.ts';
import type { InFlight, Inbound, Unsent } from '../transport/handler.ts';
import { inflated } from '../transport/inflate.ts';
import { headerValue } from '../transport/wire.ts';
import type { PipelineContext } from './context.ts';
import { type Arrival, Job, type Step } from './job.ts';
import { unpack } from './keep.ts';
import type { Recorder } from './recorder.ts';
import { type PipelineRoute, routeNamed } from './routes.ts';

const NO_TERMINAL: InFlight = { hasHungUp: false, onHangUp: () => undefined, markAsAdvice: () => undefined };
const NOT_NOW = { kind: 'answer', decision: 'unavailable', answer: undefined } as const;

/** A kept advice that is due, and that nothing held back when its entry was as `row` has it. */
export interface DueAdvice {
  row: EntryRow;
  /** False once the proxy is to deliver no more. */
  mayGo(): boolean;
  /** Looks at its sale again, and says why it must not go after all. */
  objection(claimedId: number): Promise<string | undefined>;
}

export interface DeliveryParts {
  protocol: Protocol;
  recorder: Recorder;
  context: PipelineContext;
  routes: readonly PipelineRoute[];
}

/** A kept advice on its way through the loop of `enforce.ts`, with no terminal behind it (K3). */
export class DeliveryJob extends Job {
  override readonly isDelivery = true;
  /** Undefined if it turned out not to be due. */
  outcome: Outcome | undefined;

  private constructor(
    private readonly due: DueAdvice,
    arrival: Arrival,
    message: RecordedMessage,
    { protocol, recorder, context }: DeliveryParts,
  ) {
    super(arrival, message, protocol, recorder, context);
  }

  /** Reads the kept advice as if it had just arrived, or says why it can never be delivered. */
  static async of(due: DueAdvice, parts: DeliveryParts): Promise<DeliveryJob | string> {
    const { protocol, recorder, context, routes } = parts;
    const { row } = due;
    const kept = keptOf(row);
    const sealed = kept && (await recorder.store.kept.sealed(kept.id));
    const packed = sealed && recorder.keyring.unsealAdvice(kept.storeKey, sealed);
    if (!packed) return 'what was kept of it is damaged, or its store key is gone';
    const { route: name, httpVersion, body, ...head } = unpack(packed);
    // Another replica's route may lead to another host altogether.
    const found = routeNamed(name, routes, !context.hasReplicas || kept.asked !== undefined);
    if (!found?.upstream) return 'the route that it came by is gone, or has other hosts';
    const route = { ...found, breaker: found.deliveryBreaker };

    const bytes = { ...head, ...(await inflated(body, headerValue(head.headers, 'content-encoding'))) };
    const start = protocol.parse(bytes, 'request');
    const parsed = (await start.parseAll?.()) ?? start;
    const request: Inbound = { ...bytes, parsed, upstream: found.upstream(httpVersion), inFlight: NO_TERMINAL };
    const reading = protocol.read(request, recorder.keyring);
    const message = reading?.kind === 'recorded' ? await reading.load() : undefined;
    if (!reading || !message || !('record' in message) || !isSameAdvice(message.record.summary, row))
      return 'what was kept of it cannot be read as this advice';

    // It is no retransmission, whatever its counter says: the host is known to lack it.
    const keys = [
      ...message.record.keys,
      ...(row.key && !message.record.keys.includes(row.key) ? [row.key] : []),
    ] as const;
    const record = { ...message.record, keys, fingerprint: DELIVERY, counter: 0, retransmissionTime: null };
    const arrival = { request, label: reading.label, observes: false, route, startedAt: context.clock.monotonicMs() };
    return new DeliveryJob(due, arrival, { ...message, record, mark: undefined }, parts);
  }

  override applyRules(match: MatchTransaction): Action<unknown> {
    const { row } = this.due;
    const entry = match.find(row.id);
    if (!entry) return NOT_NOW;
    doubtIfBeforeLoss(match, entry);
    if (entry.revision !== row.revision || entry.heardAt !== row.heardAt || !this.due.mayGo()) return NOT_NOW;
    if (!mayBeProcessed(match)) return { kind: 'send' };
    updateKept(match, entry, { fault: 'the host may have another try of it' });
    return NOT_NOW;
  }

  override stepOf(match: MatchTransaction, action: Action<unknown>, claimEntry: () => Entry | undefined): Step {
    const step = super.stepOf(match, action, claimEntry);
    const reason = keptOf(this.due.row)?.asked ? 'a person asked for it' : 'it was due';
    if (step.claim) match.note(step.claim.entry, { action: 'delivery', by: THE_PROXY, reason });
    return step;
  }

  /**
   * The rest of a sale has other keys, so the claim's commit cannot check it. Looking again once the claim is visible
   * is as good: whatever came before it is seen here, and whatever comes later is behind the delivery (K4).
   */
  override async objectionTo({ entry }: Claim): Promise<Unsent | undefined> {
    const cause = await this.due.objection(entry.id).catch(causeOf);
    return cause === undefined ? undefined : { kind: 'unsent', cause };
  }

  override async reply(ending: Ending<unknown>): Promise<Handled> {
    if (ending.kind === 'sent') this.outcome = ending.sent.outcome;
    if (ending.kind === 'store_failed') this.outcome = { kind: 'unsent', cause: 'the store is failing' };
    return unavailable(503, 'no terminal waits for this');
  }
}
