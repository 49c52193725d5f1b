import type { Summary } from '../ledger/entry.ts';
import type { Ledger } from '../pipeline/recorder.ts';
import type { Decision, MessageLabel, Monitor } from '../monitoring/monitor.ts';
import type { Route } from '../transport/relay.ts';
import { type Reply, noAnswer } from '../transport/wire.ts';

export const RETRY_AFTER_SECONDS = 5;

/** What a protocol works with. */
export interface Context extends Route {
  /** Undefined while the store cannot be opened (S4). */
  ledger: Ledger | undefined;
  readonly monitor: Monitor;
  /** Rule R1: record and count, but forward everything. */
  readonly observes: boolean;
}

/** What was done with a message. `cause` and `outcome` are for the log. */
export interface Handled {
  decision: Decision;
  reply: Reply;
  /** Time spent waiting for the host. */
  hostMs?: number | undefined;
  outcome?: string | undefined;
  cause?: string | undefined;
}

/** A message on its way through, as the log and the metrics name it. */
export interface Subject {
  message: MessageLabel;
  fields: Partial<Summary>;
  startedAt: number;
}

/** For a recorded message that is safe to send again. */
export function unavailable(status: number, cause: string): Handled {
  return { decision: 'unavailable', reply: noAnswer(status, cause, RETRY_AFTER_SECONDS), cause };
}

export function invalid(status: number, cause: string): Handled {
  return { decision: 'invalid', reply: noAnswer(status, cause), cause };
}

export const STORE_NOT_OPEN = 'the store cannot be opened, so this was not sent to the host';

/** Counts and logs a message once it has been handled. */
export async function report(
  { monitor, clock }: Context,
  { message, fields, startedAt }: Subject,
  handling: Handled | Promise<Handled>,
): Promise<Reply> {
  const { decision, reply, hostMs = 0, outcome, cause } = await handling;
  monitor.decided(message, decision, clock.monotonicMs() - startedAt - hostMs);
  const level = outcome === 'answered' ? 'debug' : decision === 'replayed' || decision === 'pending' ? 'info' : 'warn';
  if (level !== 'debug' || monitor.log.isLevelEnabled(level)) {
    monitor.log[level]({ message, decision, outcome, cause, status: reply.status, ...fields }, decision);
  }
  return reply;
}

/** Refuses a message unrecorded; or, when only observing, counts that and lets it pass (R1). */
export function withhold(context: Context, subject: Subject, handled: Handled): Promise<Reply> | undefined {
  const replying = report(context, subject, handled);
  return context.observes ? undefined : replying;
}
