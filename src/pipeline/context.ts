import type { PollSettings } from '../ledger/poll-schedule.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Upstream } from '../transport/wire.ts';
import type { Notes } from './unrecorded.ts';

/** What the parts of the pipeline are given. Time and chance come only from here, so that a simulation can repeat. */
export interface PipelineContext {
  readonly clock: Clock;
  readonly random: () => number;
  readonly monitor: Monitor;
  readonly notes: Notes;
  /** Where status calls go. Each message brings its own way to the host. */
  readonly upstream: Upstream;
  /** Rule R1: record and count, but forward everything. */
  observes: boolean;
  /** Whether other proxies may use the same store. */
  readonly hasReplicas: boolean;
  readonly holdMs: number;
  readonly retentionMs: number;
  readonly maxInFlight: number;
  /** The longest that a request waits for the store (D4). */
  readonly duplicateCheckMs: number;
  readonly poll: PollSettings;
}
