import { Listed } from '../ledger/entry.ts';
import type { Protocol } from '../protocols/protocol.ts';
import type { Clock, Timer } from '../runtime/clock.ts';
import type { Recorder } from './recorder.ts';

const SCAN_EVERY_MS = 2000;

/** Gives the poller the unknown entries that an earlier run or another replica left (U3). */
export class UnknownScanner {
  private known = new Set<number>();
  private timer: Timer | undefined;
  private stopped = false;

  constructor(
    private readonly protocol: Protocol,
    private readonly recorder: Recorder,
    private readonly clock: Clock,
  ) {
    void this.scan();
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
  }

  private async scan(): Promise<void> {
    const { store, poller } = this.recorder;
    try {
      const listed = new Set<number>();
      for await (const summary of store.summaries({ listed: Listed.unknown })) {
        const { id, key } = summary;
        const call = this.known.has(id) ? undefined : this.protocol.statusCall(summary);
        if (call && key !== null) poller.watch({ id, keys: [key], summary, call });
        listed.add(id);
      }
      this.known = listed;
    } catch {
      // The store reports its own faults.
    }
    if (!this.stopped) this.timer = this.clock.after(SCAN_EVERY_MS, () => void this.scan());
  }
}
