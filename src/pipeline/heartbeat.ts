import { type Clock, RepeatingTask } from '../runtime/clock.ts';
import type { Heartbeat } from '../store/kept.ts';
import type { Store } from '../store/store.ts';
import type { PipelineContext } from './context.ts';

const BEAT_MS = 5000;
/** A proxy that has been silent for this long is not taken to be running. */
const SILENT_MS = 30_000;
/** With no proxy for this long, terminals may have been sent round it, or the store may be an old snapshot (K2). */
const GAP_MS = 15 * 60_000;

type Moment = Pick<Heartbeat, 'at' | 'on'>;

/** By whichever clock shows more. The store's stands still in a snapshot, and the date may be set back. */
const between = (from: Moment, to: Moment): number => Math.max(to.at - from.at, to.on - from.on);

const momentOf = ({ backend }: Store, clock: Clock): Moment => ({
  at: backend.nowMs(),
  on: Math.floor(clock.wallMs()),
});

/** By the store's clock alone, since a command may run on a machine with another date. */
export function isRecent(heartbeat: Heartbeat | undefined, { backend }: Store): boolean {
  return heartbeat !== undefined && backend.nowMs() - heartbeat.at < SILENT_MS;
}

/** Writes this proxy's heartbeat. While delivery is on, it marks the gap if there was one before it. */
export class HeartbeatWriter {
  readonly task: RepeatingTask;
  /** Since when this process has been running with delivery on and with no pause, and when it last found so. */
  private awake: { since: Moment; until: Moment } | undefined;
  private written: Moment | 'off' | undefined;

  constructor(
    private readonly store: Store,
    private readonly context: PipelineContext,
  ) {
    // The store reports its own faults.
    this.task = new RepeatingTask(context.clock, () => Promise.allSettled([this.beat()]).then(() => BEAT_MS));
  }

  /** Whether any gap so far has been marked. */
  get isCurrent(): boolean {
    const { written, store, context } = this;
    return typeof written === 'object' && between(written, momentOf(store, context.clock)) < SILENT_MS;
  }

  private async beat(): Promise<void> {
    const { store, context } = this;
    const { delivery, observes, clock } = context;
    const now = momentOf(store, clock);
    if (delivery.mode === 'off') {
      this.awake = undefined;
      if (this.written !== 'off' && (await store.kept.heartbeat())) await store.kept.removeHeartbeat();
      this.written = 'off';
      return store.kept.setHeartbeat({ ...now, ...delivery, observes });
    }
    const since = this.awake && between(this.awake.until, now) < GAP_MS ? this.awake.since : now;
    this.awake = { since, until: now };
    // A store that was away while this proxy ran is no gap.
    const last = await store.kept.heartbeat();
    if (!last || between(last, since) >= GAP_MS) {
      store.addSaleMark({ source: 'gap', name: '', seenAt: since.at - 1 });
      await store.saleMarksWritten();
    }
    await store.kept.setHeartbeat({ ...now, ...delivery, observes });
    this.written = now;
  }
}
