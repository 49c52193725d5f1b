import { type Entry, type MatchTransaction, isDelivered, isInFlight } from '../ledger/entry.ts';
import type { Claim } from '../ledger/outcome.ts';
import { claim, holdIfForgotten, reclaim, turnAway } from '../ledger/transitions.ts';
import type { Handled } from '../protocols/handled.ts';
import type { Action } from '../protocols/protocol.ts';
import { within } from '../runtime/clock.ts';
import { StoreError } from '../store/faults.ts';
import type { Call, Unsent } from '../transport/handler.ts';
import { REQUEST_BUDGET } from '../transport/memory.ts';
import { Attempt } from './attempt.ts';
import type { Job, Step } from './job.ts';
import { keep, sealed } from './keep.ts';

/** An advice that has no connection by then is stored as `waiting`, so that its retransmissions find it. */
const CONNECT_WAIT_MS = 100;
const HOST_IS_SICK = { kind: 'unsent', cause: 'the host has been losing responses' } as const;
const NO_ROOM_IN_TIME = { kind: 'unsent', cause: 'the host had no room for it in time' } as const;
const QUEUE_IS_FULL = { kind: 'unsent', cause: 'too many messages are waiting for the host already' } as const;

/** The sender's reply, unless something has changed that the rules must see first. */
type Next = Handled | 'decide_again';

/**
 * Carries an advice or a payment to the host at most once: decide, connect, claim, send, record, reply.
 * The rules decide on the entries of its match, and decide again after anything that the message has waited for.
 * The message is a terminal's or an application's, or else a kept advice that `deliverer.ts` has found to be due.
 */
export async function enforce(job: Job): Promise<Handled> {
  if (job.isAdvice) return loop(job);
  // An application has its reply in time, though an attempt that is under way goes on (Q5).
  const { clock } = job.context;
  const startedAt = clock.monotonicMs();
  job.request.inFlight.onHangUp(() => job.stopWaiting());
  const handled = await within(clock, job.protocol.waitMs, loop(job));
  job.stopWaiting();
  return { hostMs: clock.monotonicMs() - startedAt, ...(handled ?? (await job.reply({ kind: 'still_open' }))) };
}

async function loop(job: Job): Promise<Handled> {
  try {
    // An original is nearly always sent. If a connection is free, its first decision can be its claim too.
    if (job.isOriginal && !job.breaker.holdsBack(job.poi)) takeFreeConnection(job);
    await job.begin();
    for (;;) {
      const { call } = job;
      const { action, claim: claimed } = await job.decide((match) => decideAndClaim(job, match), call !== undefined);
      if (!claimed) job.releaseCall();
      const next = await (claimed && call ? send(job, claimed, call) : carryOut(job, action));
      if (next !== 'decide_again') return next;
    }
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    job.releaseCall();
    return { ...(await withoutStore(job)), cause: error.message };
  } finally {
    job.close();
  }
}

/**
 * One atomic step of the store, which runs again if another process changes the match first. A message is claimed only
 * once it has a call: as `sent` if that has its connection, and otherwise as `waiting`.
 */
function decideAndClaim(job: Job, match: MatchTransaction): Step {
  const { call, record, context } = job;
  holdIfForgotten(match, record, context.retentionMs);
  const action = job.applyRules(match);
  if (action.kind === 'answer' && action.decision === 'over_limit')
    turnAway(match, record, context.retentionMs, 'over_limit');
  return job.stepOf(match, action, () => {
    if (call && action.kind === 'resend') return reclaim(match, action.entry, record);
    if (!call || action.kind !== 'send') return undefined;
    return claim(match, record, context.retentionMs, call.isReady ? 'sent' : 'waiting');
  });
}

/** For an action that has led to no claim. */
async function carryOut(job: Job, action: Action<unknown>): Promise<Next> {
  switch (action.kind) {
    case 'send':
    case 'resend':
      return connect(job);
    case 'answer': {
      const handled = await job.reply(action);
      if (handled.decision !== 'invalid' && !(action.entry && isDelivered(action.entry))) await keep(job);
      return job.countAnswer(action.entry, handled);
    }
    case 'wait':
      return waitForOutcome(job, action.entry);
    case 'ask_status': {
      const call = job.protocol.statusCall(job.record.summary, job.message);
      job.status = call ? await job.recorder.poller.ask(call) : { kind: 'silent' };
      return 'decide_again';
    }
  }
}

function takeFreeConnection(job: Job): void {
  const call = job.request.upstream.call(job.request, 'advice');
  if (!call.hasFreeConnection || !job.context.advicesInFlight.hasRoomFor('advice')) return;
  job.acquire(call);
  if (!call.isReady) job.releaseCall();
}

/**
 * The connection comes before the claim, so that a crash while dialling leaves nothing unknown (H3). The call takes its
 * place in the queues of `transport/scheduler.ts`, and keeps it while the message is decided again.
 */
async function connect(job: Job): Promise<Next> {
  if (job.isAdvice && !job.breaker.admits(job.poi)) return notSent(job, HOST_IS_SICK);
  const call = job.request.upstream.call(job.request, 'advice');
  job.acquire(call);
  // What waits is held in memory, so the queue ends where the memory does. A payment never waits,
  // and a delivery leaves the queue to live advices.
  const mayWait = job.isAdvice && !job.isDelivery && !REQUEST_BUDGET.isSpent && !job.context.advicesInFlight.isOverfull;
  if (call.isQueued) return mayWait ? 'decide_again' : notSent(job, QUEUE_IS_FULL);

  const dialled = await (mayWait ? within(job.context.clock, CONNECT_WAIT_MS, call.whenReady()) : call.whenReady());
  if (dialled?.kind !== 'unsent') return 'decide_again';
  job.context.monitor.hostEnded(job.label, 'unsent', 0);
  return notSent(job, dialled);
}

/**
 * The entry is on disk as `sent` before a byte leaves, and its outcome is before the reply leaves (H3). An advice that
 * ends as `unsent` is listed as undelivered, its terminal gets 502, and its next retransmission starts afresh.
 */
async function send(job: Job, claimed: Claim, call: Call): Promise<Next> {
  const attempt = new Attempt(job, claimed);
  const delay = claimed.entry.state === 'waiting' ? waitForRoom(job, attempt, call) : job.objectionTo?.(claimed);
  const unsent = delay && (await delay);
  const sent = await attempt.record(unsent ? { outcome: unsent } : await attempt.send(call));
  // A resend that fails says nothing of the first attempt.
  const isUnknown = sent.outcome.kind === 'unknown' || (claimed.isResend && sent.outcome.kind !== 'answered');
  if (isUnknown) job.poll(claimed.entry);
  if (!isUnknown || job.isAdvice) return job.reply({ kind: 'sent', sent });
  job.lastSent = sent;
  return job.isWaiting ? 'decide_again' : job.reply({ kind: 'still_open' });
}

/**
 * The host is full (H11). The advice stays in the queue even if its terminal hangs up, until it has a connection or its
 * hold is over: that is, until the terminal has not been heard from for `hold`. Its retransmissions meanwhile find the
 * entry in flight, so they are not sent; each starts the hold again, and is told SUSP or waits for the outcome.
 * A crash or a stop leaves a `waiting` entry undelivered, never unknown, and so does a store that fails to take `sent`.
 * Gives the reason if it is not to be sent.
 */
async function waitForRoom({ breaker, poi }: Job, attempt: Attempt, call: Call): Promise<Unsent | undefined> {
  // One that was let through to probe a sick host is not held back a second time.
  const isProbe = breaker.holdsBack(poi);
  const room = (await attempt.withinHold(call.whenReady())) ?? NO_ROOM_IN_TIME;
  if (room.kind === 'unsent') return room;
  return isProbe || breaker.admits(poi) ? attempt.markSent() : HOST_IS_SICK;
}

/** For a further copy of a message whose attempt has not ended, or has ended unknown. */
async function waitForOutcome(job: Job, entry: Entry): Promise<Next> {
  // The reply in case the wait runs out. It may be a refusal, which is given at once.
  const stillOpen = await job.reply({ kind: 'still_open', entry });
  if (stillOpen.decision !== 'pending') return stillOpen;
  job.countRetransmission(entry);
  if (!isInFlight(entry)) job.poll(entry);
  if (!job.hasWaited) await keep(job);
  job.hasWaited = true;
  await job.nextChange(entry);
  return job.isWaiting ? 'decide_again' : job.countAnswer(entry, stillOpen);
}

/** For a message that has no claim, and will get no connection. An advice is listed as undelivered. */
async function notSent(job: Job, outcome: Unsent): Promise<Handled> {
  job.releaseCall();
  // The first send is still in doubt, so its sender must not hear that nothing was sent.
  if (job.lastAction?.kind === 'resend') return job.reply({ kind: 'still_open' });
  if (!job.isDelivery) await job.recorder.turnAway(job.record, 'unsent');
  await keep(job);
  return job.reply({ kind: 'sent', sent: { outcome, isQueueFull: outcome === QUEUE_IS_FULL } });
}

/** Nothing is sent that cannot be recorded. An advice is noted outside the store, to be listed later. */
async function withoutStore(job: Job): Promise<Handled> {
  const { summary, retransmissionTime, ownKeys: keys } = job.record;
  const note = { state: 'unsent', summary, retransmissionTime, keys } as const;
  if (job.isAdvice && !job.isDelivery) await job.context.pending.keepNote(keys[0], note, await sealed(job));
  // A sender whose own message has left must not be told that it was not sent.
  return job.reply({ kind: job.lastSent ? 'still_open' : 'store_failed' });
}
