import type { Outcome } from '../ledger/outcome.ts';
import type { Decision } from '../monitoring/monitor.ts';
import { type HostReply, type Reply, noAnswer } from '../transport/wire.ts';

export const RETRY_AFTER_SECONDS = 5;
export const STORE_NOT_OPEN = 'the store cannot be opened, so this was not sent to the host';

/** What was done with a message. `cause` and `outcome` are for the log. */
export interface Handled {
  decision: Decision;
  reply: Reply;
  /** Time spent waiting for the host. */
  hostMs?: number | undefined;
  outcome?: string | undefined;
  cause?: string | undefined;
}

/** One attempt, as its sender is to hear of it. */
export interface Sent {
  outcome: Outcome;
  reply?: HostReply | undefined;
  hostMs?: number;
  /** It was not sent because the proxy had no room for it, and not because of the host. */
  isQueueFull?: boolean;
}

/** For a recorded message that is safe to send again. */
export function unavailable(status: number, cause: string): Handled {
  return { decision: 'unavailable', reply: noAnswer(status, cause, RETRY_AFTER_SECONDS), cause };
}

export function invalid(status: number, cause: string): Handled {
  return { decision: 'invalid', reply: noAnswer(status, cause), cause };
}

/** The sender's reply for each outcome. `subject` starts a sentence, as "the advice" does. */
export function afterAttempt(subject: string, { outcome, reply, hostMs, isQueueFull }: Sent): Handled {
  if (outcome.kind === 'unsent') {
    const refusal = unavailable(isQueueFull ? 503 : 502, `${subject} was not sent: ${outcome.cause}`);
    return { ...refusal, hostMs, outcome: outcome.kind };
  }
  const doubt = outcome.kind === 'unknown' ? outcome : undefined;
  return {
    decision: 'forwarded',
    reply:
      reply && !doubt?.isAnothers
        ? reply
        : noAnswer(doubt?.timedOut ? 504 : 502, `the outcome is unknown: ${doubt?.cause}`, RETRY_AFTER_SECONDS),
    hostMs,
    outcome: outcome.kind,
    cause: doubt?.cause,
  };
}
