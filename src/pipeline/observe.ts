import { type Entry, type MatchTransaction, TECH, hasResponse, isDelivered } from '../ledger/entry.ts';
import type { Claim, Outcome } from '../ledger/outcome.ts';
import { claim } from '../ledger/transitions.ts';
import type { Decision } from '../monitoring/monitor.ts';
import type { Handled } from '../protocols/handled.ts';
import type { Action } from '../protocols/protocol.ts';
import { StoreError } from '../store/faults.ts';
import { relay } from '../transport/call.ts';
import type { Call, Inbound } from '../transport/handler.ts';
import type { HostReply } from '../transport/wire.ts';
import { Attempt } from './attempt.ts';
import { type Job, type Step, isRetransmissionDecision } from './job.ts';

/**
 * Forwards an advice or a payment whatever the rules decide, and gives its sender the host's own reply. It is recorded
 * as `enforce` would record it, and counted as what `enforce` would have done (R1).
 */
export async function observe(job: Job): Promise<Handled> {
  try {
    await job.begin();
    const { action, claim: claimed } = await job.decide((match) => decideAndClaim(job, match), true);
    countIfRejected(job, action);
    const [handled, outcome] = await (claimed ? send(job, claimed) : sendCopy(job));
    if (action.kind === 'send') return handled;
    const decision = action.kind === 'answer' ? action.decision : hasResponse(action.entry) ? 'replayed' : 'pending';
    if (action.entry) countCopy(job, action.entry, decision, outcome, claimed !== undefined);
    return { decision, reply: handled.reply, hostMs: handled.hostMs };
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    job.recorder.markGap();
    return { ...(await relay(job.context, job.request)), decision: 'unavailable', cause: error.message };
  } finally {
    job.close();
  }
}

/** While no response is held, a further copy of an advice gets an entry too, since it may be the one that is booked. */
function decideAndClaim(job: Job, match: MatchTransaction): Step {
  const action = job.applyRules(match);
  const getsEntry = action.kind === 'send' || (job.isAdvice && !match.held().some(isDelivered));
  return job.stepOf(match, action, () => (getsEntry ? claim(match, job.record, job.context.retentionMs) : undefined));
}

async function send(job: Job, claimed: Claim): Promise<[Handled, Outcome]> {
  const attempt = new Attempt(job, claimed);
  const sent = await attempt.record(await attempt.send(callWithNoWait(job.request)));
  if (sent.outcome.kind === 'unknown') job.poll(claimed.entry);
  const handled = await job.reply({ kind: 'sent', sent });
  return [{ ...handled, reply: sent.reply ?? handled.reply }, sent.outcome];
}

/** Nothing is held back, so where an advice would have to wait for a connection it goes as a request does. */
function callWithNoWait(request: Inbound): Call {
  const call = request.upstream.call(request, 'advice');
  call.admitted();
  if (!call.isQueued) return call;
  call.end(false);
  return request.upstream.call(request, 'request');
}

async function sendCopy({ context, request, protocol, message }: Job): Promise<[Handled, Outcome]> {
  const relayed = await relay(context, request);
  const classify = (reply: HostReply): Outcome =>
    protocol.classifyCopy?.(message, reply) ?? protocol.classify(message, reply, false);
  return [{ ...relayed, decision: 'forwarded' }, relayed.kind === 'replied' ? classify(relayed.reply) : relayed];
}

/** Makes the answer that enforcing would give, for the report alone. The message does not wait for it. */
function countIfRejected(job: Job, action: Action<unknown>): void {
  if (action.kind !== 'answer') return;
  const { store } = job.recorder;
  const count = ({ decision }: Handled): void => {
    if (decision === 'over_limit') store.countToday(decision);
    if (decision === 'invalid') store.countToday('bad_mac');
    if (decision === 'duplicate') store.countToday(job.isAdvice ? decision : 'conflict');
  };
  job.reply(action).then(count, () => undefined);
}

function countCopy(job: Job, first: Entry, decision: Decision, outcome: Outcome, hasOwnEntry: boolean): void {
  const { recorder } = job;
  if (isRetransmissionDecision(decision)) {
    recorder.retransmitted(first);
    job.keepMark();
  }
  const mayHaveArrived = outcome.kind === 'answered' || outcome.kind === 'unknown';
  if (mayHaveArrived && !hasOwnEntry) recorder.store.tally(first, 'extraForwards');
  if (mayDouble(first, outcome)) recorder.store.tally(first, 'wouldStop');
}

/** A copy that the host turned down, or never got, is no double (M4). */
function mayDouble(first: Entry, outcome: Outcome): boolean {
  if (outcome.kind !== 'answered') return outcome.kind === 'unknown' && !outcome.isDuplicate;
  return outcome.code !== TECH && (outcome.code !== 'DECL' || first.code === 'DECL');
}
