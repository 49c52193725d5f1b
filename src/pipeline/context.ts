import type { DeliverySettings } from '../ledger/delivery.ts';
import type { PollSettings } from '../ledger/poll-schedule.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Call, Upstream } from '../transport/handler.ts';
import type { Limit } from '../transport/scheduler.ts';
import type { PendingWrites } from './pending-writes.ts';

/** What the parts of the pipeline are given. Time and chance come only from here, so that a simulation can repeat. */
export interface PipelineContext {
  readonly clock: Clock;
  readonly random: () => number;
  readonly monitor: Monitor;
  readonly pending: PendingWrites;
  readonly advicesInFlight: Limit<Call>;
  /** Where status calls go. Each message brings its own way to the host. */
  readonly upstream: Upstream;
  /** Whether to record and count, but forward everything (R1). */
  observes: boolean;
  delivery: DeliverySettings;
  /** Whether other proxies may use the same store. */
  readonly hasReplicas: boolean;
  readonly holdMs: number;
  readonly retentionMs: number;
  /** The longest that a request waits for the store (D4). */
  readonly duplicateCheckMs: number;
  readonly poll: PollSettings;
}
