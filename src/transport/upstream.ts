import type { Socket } from 'node:net';
import { causeOf } from '../ledger/cause.ts';
import type { Call, Delivery, HostReply, Outbound, Upstream } from '../ledger/wire.ts';
import type { Dialer } from './dialer.ts';
import { Pool } from './pool.ts';
import { atEndOfTurn } from './turn.ts';

/** The host's own word that the handshake failed, which in TLS 1.3 can come after we have written. */
const HANDSHAKE_REFUSED = /^ERR_SSL_.*ALERT_.*(?:CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/;

export interface ExchangeEvents {
  /** Must be called before the first byte is written. */
  leaving(): void;
  replied(reply: HostReply): void;
  failed(error: unknown): void;
}

/** One connection to the host, in one wire format, for one exchange at a time. */
export interface Link {
  readonly socket: Socket;
  exchange(request: Outbound, events: ExchangeEvents): void;
}

/** Sends each request at most once, and knows whether any of it left. */
export class PooledUpstream implements Upstream {
  readonly pool = new Pool<Link>();

  constructor(
    readonly dialer: Dialer,
    readonly linkOver: (socket: Socket) => Link,
  ) {}

  send(request: Outbound): Call {
    return new HostCall(this, request);
  }

  close(): void {
    this.pool.close();
  }
}

class HostCall implements Call, ExchangeEvents {
  readonly delivery: Promise<Delivery>;
  contacted = false;
  private deliver!: (delivery: Delivery) => void;
  private link: Link | undefined;
  private dialing: AbortController | undefined;
  private hasReply = false;
  private ended = false;

  constructor(
    private readonly upstream: PooledUpstream,
    private readonly request: Outbound,
  ) {
    this.delivery = new Promise((resolve) => (this.deliver = resolve));
    this.link = upstream.pool.take();
    if (this.link) this.link.exchange(request, this);
    else void this.dial();
  }

  leaving(): void {
    this.contacted = true;
  }

  replied(reply: HostReply): void {
    this.hasReply = true;
    atEndOfTurn(() => this.deliver({ kind: 'replied', reply }));
  }

  failed(error: unknown): void {
    if (this.ended) return;
    this.link?.socket.destroy();
    const wasReused = !this.dialing;
    if (wasReused) this.upstream.pool.distrust();
    else this.upstream.dialer.doubt();
    if (!wasReused && HANDSHAKE_REFUSED.test(String((error as { code?: unknown }).code))) this.contacted = false;
    if (this.contacted) this.deliver({ kind: 'lost', cause: causeOf(error) });
    else if (wasReused) void this.dial();
    else this.deliver({ kind: 'unsent', cause: causeOf(error) });
  }

  end(expected: boolean): void {
    if (this.ended) return;
    this.ended = true;
    if (this.link && this.hasReply && expected) return this.upstream.pool.give(this.link);
    if (this.link) this.link.socket.destroy();
    else this.dialing?.abort();
    if (!this.hasReply) this.deliver({ kind: this.contacted ? 'lost' : 'unsent', cause: 'the exchange was given up' });
  }

  private async dial(): Promise<void> {
    this.link = undefined;
    this.dialing = new AbortController();
    try {
      const socket = await this.upstream.dialer.dial(this.dialing.signal);
      if (this.ended) return void socket.destroy();
      this.link = this.upstream.linkOver(socket);
      this.upstream.pool.watch(this.link);
      this.link.exchange(this.request, this);
    } catch (error) {
      this.failed(error);
    }
  }
}
