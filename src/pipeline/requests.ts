import type { Keys } from '../ledger/incoming-record.ts';
import type { Handled } from '../protocols/handled.ts';
import type { UnrecordedRequest } from '../protocols/protocol.ts';
import { pause, within } from '../runtime/clock.ts';
import { type Relayed, relay } from '../transport/relay.ts';
import type { Inbound } from '../transport/wire.ts';
import type { PipelineContext } from './context.ts';
import type { Recorder } from './recorder.ts';

const FIRST_BACKOFF_MS = 200;

/** Refuses an exact copy, and sends anything else to the host, whatever state the store is in. */
export async function carryRequest(
  reading: UnrecordedRequest,
  request: Inbound,
  recorder: Recorder | undefined,
  context: PipelineContext,
): Promise<Handled> {
  const { monitor, observes } = context;
  const { label, copies, retries } = reading;
  const mark = copies?.mark;
  const isNew = recorder && mark && (await placeMark(context, recorder, mark));
  if (copies && isNew === undefined) monitor.count('unchecked_requests');
  if (copies && isNew === false) {
    if (!observes) return copies.refuse();
    recorder?.store.countToday('duplicate');
    return { ...(await relay(context, request)), decision: 'duplicate' };
  }

  const relayed = await (retries > 0 && !observes ? retried(reading, request, context) : relay(context, request));
  const { reply, hostMs } = relayed;
  const outcome = relayed.kind === 'replied' ? reading.classify(relayed.reply) : relayed.kind;
  monitor.hostEnded(label, outcome, hostMs);
  if (mark && (outcome === 'unsent' || outcome === 'refused')) recorder?.store.removeMark(mark, 'request');
  const cause = relayed.kind === 'replied' ? undefined : relayed.cause;
  const isUnavailable = copies ? outcome === 'unsent' : cause !== undefined;
  return { decision: isUnavailable ? 'unavailable' : copies ? 'forwarded' : 'passed', reply, hostMs, outcome, cause };
}

/** Undefined if the store cannot say in time. */
async function placeMark(
  { clock, duplicateCheckMs }: PipelineContext,
  recorder: Recorder,
  mark: Keys,
): Promise<boolean | undefined> {
  try {
    return await within(clock, duplicateCheckMs, recorder.store.addMark(mark, 'request', recorder.retentionMs));
  } catch {
    return undefined;
  }
}

/** For a request that moves no money, a network error is worth another attempt (Q7). */
async function retried(
  { label, retries }: UnrecordedRequest,
  request: Inbound,
  context: PipelineContext,
): Promise<Relayed> {
  const { clock, random, monitor } = context;
  const startedAt = clock.monotonicMs();
  let hasLeft = false;
  let giveUp: (() => void) | undefined;
  request.onHangUp(() => {
    hasLeft = true;
    giveUp?.();
  });
  for (let retry = 0; ; retry++) {
    const relayed = await relay(context, { ...request, onHangUp: (listener) => (giveUp = listener) });
    const isLast = relayed.kind === 'replied' || relayed.reply.status === 504 || retry === retries;
    if (!isLast && !hasLeft) await pause(clock, FIRST_BACKOFF_MS * 2 ** retry * (0.5 + random() / 2));
    if (isLast || hasLeft) return { ...relayed, hostMs: clock.monotonicMs() - startedAt };
    monitor.hostEnded(label, relayed.kind, relayed.hostMs);
  }
}
