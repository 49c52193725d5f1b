import { REQUEST_BUDGET } from '../transport/byte-budget.ts';
import type { Call, Inbound, PreparedCall } from '../transport/wire.ts';

/** What one attempt needs before it is sent: room among those in flight, and a connection to the host (H3, H11). */
export interface Place {
  readonly isReady: boolean;
  /** Whether it has to wait for other attempts to end. */
  readonly isQueued: boolean;
  /** Resolves once it is ready, or else with the reason why it will not be. */
  wait(): Promise<string | undefined>;
  send(): Call;
  /** Gives back whatever it has. It may be called again, but not while its call is under way. */
  release(): void;
}

/** Lets `limits.advicesInFlight` attempts go on at once. The others wait in their order (H11). */
export class Admission {
  private readonly admitted = new Set<HostPlace>();
  private readonly queue = new Set<HostPlace>();

  constructor(private readonly maxInFlight: number) {}

  get inFlight(): number {
    return this.admitted.size - this.countQueuedAtHost();
  }

  get waiting(): number {
    return this.queue.size + this.countQueuedAtHost();
  }

  /** What waits is held in memory, so only the budget of bytes ends the queue. */
  get canQueue(): boolean {
    return !REQUEST_BUDGET.isSpent;
  }

  /** For a message that may not need it: only if an open connection is free now. */
  takeIfReady(request: Inbound): Place | undefined {
    const call = this.hasRoom ? request.upstream.prepareIfConnected(request) : undefined;
    return call && this.admit(new HostPlace(request, this.leave), call, true);
  }

  take(request: Inbound): Place {
    const place = new HostPlace(request, this.leave);
    if (this.hasRoom) return this.admit(place, request.upstream.prepare(request));
    this.queue.add(place);
    return place;
  }

  /** Observe mode holds nothing back, and touches the host only when it sends (R1). */
  bypass(request: Inbound): Place {
    const send = (): Call => {
      const call = request.upstream.prepare(request);
      if (!call.isQueued) return (call.send(), call);
      call.end(false);
      return request.upstream.send(request);
    };
    return { isReady: true, isQueued: false, wait: () => Promise.resolve(undefined), send, release: () => undefined };
  }

  private get hasRoom(): boolean {
    return this.admitted.size < this.maxInFlight;
  }

  private admit(place: HostPlace, call: PreparedCall, isConnected = false): HostPlace {
    this.admitted.add(place);
    place.use(call, isConnected);
    return place;
  }

  private readonly leave = (place: HostPlace): void => {
    this.queue.delete(place);
    this.admitted.delete(place);
    for (const next of this.queue) {
      if (!this.hasRoom) return;
      this.queue.delete(next);
      this.admit(next, next.request.upstream.prepare(next.request));
    }
  };

  private countQueuedAtHost(): number {
    return [...this.admitted].filter((place) => place.isQueued).length;
  }
}

class HostPlace implements Place {
  isReady = false;
  private call: PreparedCall | undefined;
  private isSpent = false;
  private settle: ((whyNot: string | undefined) => void) | undefined;
  private settled: Promise<string | undefined> | undefined;

  constructor(
    readonly request: Inbound,
    private readonly leave: (place: HostPlace) => void,
  ) {}

  get isQueued(): boolean {
    return !this.isReady && (this.call?.isQueued ?? true);
  }

  use(call: PreparedCall, isConnected: boolean): void {
    this.call = call;
    this.isReady = isConnected;
    if (isConnected) return;
    void this.wait();
    void call.ready.then(async (isReady) => {
      this.isReady = isReady;
      const delivery = isReady ? undefined : await call.delivery;
      this.settle?.(delivery && 'cause' in delivery ? delivery.cause : undefined);
    });
  }

  wait(): Promise<string | undefined> {
    if (this.isReady) return Promise.resolve(undefined);
    return (this.settled ??= new Promise((resolve) => (this.settle = resolve)));
  }

  send(): Call {
    if (!this.call) throw new Error('a place that is not ready cannot send');
    this.isSpent = true;
    this.call.send();
    return this.call;
  }

  release(): void {
    if (!this.isSpent) this.call?.end(false);
    this.isSpent = true;
    this.leave(this);
  }
}
