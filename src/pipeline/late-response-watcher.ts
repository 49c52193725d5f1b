import type { Clock } from '../runtime/clock.ts';
import type { Call, HostReply } from '../transport/wire.ts';

const LINGER_MS = 10 * 60_000;
const MAX_LINGERING = 64;

/** Calls whose hold is over. Their attempts are unknown, but their connections stay open in case a response still comes (H4). */
export class LateResponseWatcher {
  /** Oldest first. */
  private readonly stops = new Set<() => void>();
  private closed = false;

  constructor(private readonly clock: Clock) {}

  add(call: Call, onReply: (reply: HostReply) => void): void {
    if (this.closed) return call.end(false);
    const stop = (): void => {
      if (!this.stops.delete(stop)) return;
      timer.cancel();
      call.end(false);
    };
    const timer = this.clock.after(LINGER_MS, stop);
    this.stops.add(stop);
    if (this.stops.size > MAX_LINGERING) this.stops.values().next().value?.();
    void call.delivery.then((delivery) => {
      stop();
      if (delivery.kind === 'replied') onReply(delivery.reply);
    });
  }

  close(): void {
    this.closed = true;
    for (const stop of this.stops) stop();
  }
}
