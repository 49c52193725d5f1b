import type { Socket } from 'node:net';
import { causeOf } from '../runtime/cause.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import {
  type Call,
  type Delivery,
  type HostReply,
  type Outbound,
  type Handler,
  type Upstream,
  agrees,
} from './wire.ts';
import type { Dialer } from './dialer.ts';
import { Pool } from './pool.ts';
import { runBatched } from './batch.ts';

/** The host's own word that the handshake failed, which in TLS 1.3 can come after we have written. */
const HANDSHAKE_REFUSED = /^ERR_SSL_.*ALERT_.*(?:CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/;

/** A connection that has carried messages of this many POIs is not used again, which bounds what it remembers. */
const MAX_POIS = 1000;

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
  /** The POIs of the exchanges that each connection has carried. */
  readonly carried = new WeakMap<Link, Set<string | undefined>>();

  constructor(
    readonly dialer: Dialer,
    readonly linkOver: (socket: Socket) => Link,
    readonly exchangeOf: Handler['exchangeOf'],
    readonly monitor: Monitor,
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
  private isReusable = false;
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
    runBatched(() => this.deliver(this.checked(reply)));
  }

  failed(error: unknown): void {
    if (this.ended) return;
    this.link?.socket.destroy();
    const wasReused = !this.dialing;
    if (wasReused) this.upstream.pool.stopReusing();
    else this.upstream.dialer.forgetSession();
    if (!wasReused && HANDSHAKE_REFUSED.test(String((error as { code?: unknown }).code))) this.contacted = false;
    if (this.contacted) this.deliver({ kind: 'lost', cause: causeOf(error) });
    else if (wasReused) void this.dial();
    else this.deliver({ kind: 'unsent', cause: causeOf(error) });
  }

  end(expected: boolean): void {
    if (this.ended) return;
    this.ended = true;
    if (this.link && this.isReusable && expected) return this.upstream.pool.give(this.link);
    if (this.link) this.link.socket.destroy();
    else this.dialing?.abort();
    if (!this.hasReply) this.deliver({ kind: this.contacted ? 'lost' : 'unsent', cause: 'the exchange was given up' });
  }

  /** The first reply on a connection can only be its request's. A later one must show that it is (H10). */
  private checked(reply: HostReply): Delivery {
    const { request, link } = this;
    const { carried, exchangeOf, monitor } = this.upstream;
    const earlier = link && carried.get(link);
    const asked = request.exchange ?? exchangeOf(request.content ?? request.body);
    const answered = exchangeOf(reply.content);
    const isAnothers = answered?.poi !== undefined && answered.poi !== asked?.poi && earlier?.has(answered.poi);
    const isAgreed = asked && answered ? agrees(asked, answered) && !isAnothers : !asked && !answered;
    if (earlier && answered && !isAgreed) {
      monitor.count('stray_replies');
      return { kind: 'lost', cause: "the host sent another exchange's reply" };
    }
    const pois = (earlier ?? new Set()).add(asked?.poi && detached(asked.poi));
    if (link) carried.set(link, pois);
    this.isReusable = isAgreed && pois.size < MAX_POIS;
    return { kind: 'replied', reply };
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

/** A copy, since a part of a string keeps the whole message alive. */
function detached(text: string): string {
  return Buffer.from(text).toString();
}
