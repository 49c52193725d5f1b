import type { Summary } from '../ledger/summary.ts';
import type { Handled } from '../protocols/handled.ts';
import type { Reply } from '../transport/wire.ts';
import type { PipelineContext } from './context.ts';
import type { Arrival } from './job.ts';

/** Counts and logs a message once it has been handled, and gives its reply. */
export function report(
  { monitor, clock }: PipelineContext,
  { label: message, observes }: Arrival,
  startedAt: number,
  fields: Partial<Summary> | undefined,
  { decision, reply, hostMs = 0, outcome, cause }: Handled,
): Reply {
  monitor.decided(message, decision, clock.monotonicMs() - startedAt - hostMs);
  const level = outcome === 'answered' ? 'debug' : decision === 'replayed' || decision === 'pending' ? 'info' : 'warn';
  if (level === 'debug' && !monitor.log.isLevelEnabled(level)) return reply;
  const mode = observes ? 'observe' : undefined;
  const text =
    observes && decision !== 'forwarded' ? `passed in observe mode; enforce would decide ${decision}` : decision;
  monitor.log[level]({ message, mode, decision, outcome, cause, status: reply.status, ...fields }, text);
  return reply;
}
