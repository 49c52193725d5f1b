import type { Summary } from '../ledger/entry.ts';
import type { MessageLabel } from '../monitoring/monitor.ts';
import type { Handled } from '../protocols/handled.ts';
import type { Reply } from '../transport/wire.ts';
import type { PipelineContext } from './context.ts';

/** A message as the log and the metrics name it. */
interface Subject {
  label: MessageLabel;
  fields: Partial<Summary> | undefined;
  startedAt: number;
  observes: boolean;
}

/** Counts and logs a message once it has been handled, and gives its reply. */
export function report({ monitor, clock }: PipelineContext, subject: Subject, handled: Handled): Reply {
  const { label: message, fields, startedAt } = subject;
  const { decision, reply, hostMs = 0, outcome, cause } = handled;
  monitor.decided(message, decision, clock.monotonicMs() - startedAt - hostMs);
  const level = outcome === 'answered' ? 'debug' : decision === 'replayed' || decision === 'pending' ? 'info' : 'warn';
  if (level !== 'debug' || monitor.log.isLevelEnabled(level))
    monitor.log[level]({ message, decision, outcome, cause, status: reply.status, ...fields }, decision);
  return reply;
}
