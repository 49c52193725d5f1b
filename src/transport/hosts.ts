import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { Monitor } from '../monitoring/monitor.ts';
import { type Clock, RepeatingTask, systemClock } from '../runtime/clock.ts';
import { Dialer, usesFrames } from './dialer.ts';
import type { MessageFormat } from './handler.ts';
import { logBug } from './incidents.ts';
import { ConnectionLimit, Limit, type LimitUser } from './scheduler.ts';
import type { ClientTls } from './tls.ts';
import type { Exchange } from './wire.ts';

/** The hosts of a route, and the connections that are open to each. */

/** Bounds what a connection remembers. */
const MAX_POIS = 1000;

export interface ConnectionEvents {
  received(bytes: Buffer): void;
  /** With no error if the host closed it in good order. */
  closed(error: Error | undefined): void;
}

/** A socket to a host, whose events go to whoever has it at the time. */
export class HostConnection {
  /** Whether the host has written anything on it. */
  isAnswered = false;
  /** How many exchanges have had their replies on it. */
  exchanges = 0;
  /** When the last of them had its reply, by `performance.now`. */
  idleSince = -Infinity;
  private pois: Set<string> | undefined;

  constructor(
    readonly socket: Socket,
    public events: ConnectionEvents | undefined,
  ) {
    const closed = (error?: Error): void => {
      const { events } = this;
      this.close();
      events?.closed(error);
    };
    socket.on('data', (bytes: Buffer) => {
      this.events?.received(bytes);
      this.isAnswered = true;
    });
    socket.on('end', closed).on('error', closed);
    socket.on('close', () => this.events && closed(new Error('the connection was closed')));
  }

  /** Whether it can tell no more POIs apart. */
  get isFull(): boolean {
    return (this.pois?.size ?? 0) >= MAX_POIS;
  }

  /** Notes an exchange that has had its reply. */
  carried(request: Exchange | undefined): void {
    this.exchanges += 1;
    this.idleSince = performance.now();
    if (request?.poi === undefined || this.isFull || this.pois?.has(request.poi)) return;
    // A copy, since a part of a string keeps the whole message alive.
    (this.pois ??= new Set()).add(Buffer.from(request.poi).toString());
  }

  /** Whether a reply names, in place of its request's POI, one that this connection carried earlier (H10). */
  isForEarlierPoi(request: Exchange, reply: Exchange): boolean {
    return reply.poi !== undefined && reply.poi !== request.poi && this.pois?.has(reply.poi) === true;
  }

  /** No event follows. */
  close(): void {
    this.events = undefined;
    this.socket.destroy();
  }
}

/** Hosts may close a connection that has been idle for a second, so ours are used only for half of that (H6). */
const FRESH_MS = 500;
const CHECK_MS = 100;
/** How many connections are left idle to see whether the host keeps them open. */
const MAX_PROBES = 2;
/** After a reply with no length, the host is asked to close for this long, whatever its other replies are like. */
const DISTRUST_MS = 600_000;

/**
 * Idle connections to an HTTP host. A host that closes after each reply without saying so would lose whatever is
 * written in that moment, so none is reused until one has been seen to stay open, nor after one has not.
 * A host that states no length ends its reply only by closing, so it is not asked to keep a connection open.
 */
export class Pool {
  /** The longest idle first. */
  private readonly idle: HostConnection[] = [];
  private hostKeepsAlive = false;
  private hostStatesLengths = false;
  private lackedLengthAt = -Infinity;
  private readonly checks = new RepeatingTask(systemClock, () => this.closeStale());
  /** Whatever an idle connection does is a surprise. */
  private readonly watcher = { received: () => this.stopReusing(), closed: () => this.stopReusing() };

  constructor(private readonly clock: Clock) {}

  get size(): number {
    return this.idle.length;
  }

  get hasFresh(): boolean {
    const newest = this.idle.at(-1);
    return this.hostKeepsAlive && newest !== undefined && performance.now() - newest.idleSince < FRESH_MS;
  }

  /** Whether to ask the host for keep-alive: it states its lengths, and the connection would be taken. */
  get wantsConnection(): boolean {
    return this.hostStatesLengths && !this.checks.isStopped && (this.hostKeepsAlive || this.idle.length < MAX_PROBES);
  }

  sawLength(): void {
    this.hostStatesLengths ||= this.clock.monotonicMs() - this.lackedLengthAt >= DISTRUST_MS;
  }

  sawNoLength(): void {
    this.hostStatesLengths = false;
    this.lackedLengthAt = this.clock.monotonicMs();
    this.stopReusing();
  }

  take(): HostConnection | undefined {
    return this.hasFresh ? this.idle.pop() : undefined;
  }

  give(connection: HostConnection): void {
    if (!this.wantsConnection || !connection.socket.writable) return connection.close();
    connection.events = this.watcher;
    this.idle.splice(this.idle.findLastIndex((other) => other.idleSince <= connection.idleSince) + 1, 0, connection);
    this.checks.runIn(CHECK_MS);
  }

  /** Closes the oldest, until no more than `count` are left. */
  shrinkTo(count: number): void {
    while (this.idle.length > Math.max(count, 0)) this.idle.shift()?.close();
  }

  stopReusing(): void {
    this.hostKeepsAlive = false;
    this.shrinkTo(0);
  }

  close(): void {
    void this.checks.stop();
    this.stopReusing();
  }

  private async closeStale(): Promise<number | undefined> {
    // A close that has already arrived is read first.
    await setImmediate();
    const now = performance.now();
    while (this.idle[0] && now - this.idle[0].idleSince >= FRESH_MS) {
      this.idle.shift()?.close();
      this.hostKeepsAlive = true;
    }
    return this.idle.length > 0 ? CHECK_MS : undefined;
  }
}

const TRIED_LAST_MS = 5000;
/** A host shakes hands in the order of arrival, so a request's handshake waits behind about this many of advices. */
const MAX_ADVICE_HANDSHAKES = 32;

/** One host, with what is known of it. */
export class Host {
  readonly pool: Pool;
  readonly limit: ConnectionLimit;
  readonly handshakes = new Limit(MAX_ADVICE_HANDSHAKES);
  /** Those that have room under `limit`, but have not had their turn to dial. */
  readonly undialled = new Set<LimitUser>();
  isRemoved = false;
  /** Whether the last try to connect succeeded. */
  isUp = true;
  private failedAt = -Infinity;

  constructor(
    readonly dialer: Dialer,
    private readonly clock: Clock,
  ) {
    this.pool = new Pool(clock);
    this.limit = new ConnectionLimit(clock);
  }

  get connections(): number {
    return this.limit.users.size - this.undialled.size + this.pool.size;
  }

  get hasJustFailed(): boolean {
    return !this.isUp && this.clock.monotonicMs() - this.failedAt < TRIED_LAST_MS;
  }

  failed(): void {
    this.isUp = false;
    this.failedAt = this.clock.monotonicMs();
  }
}

export interface HostOptions {
  /** A primary and its standbys: all HTTP, or all TCP. */
  hosts: URL[];
  /** To each host. */
  maxConnections?: number | undefined;
  /** From `clientTls`. */
  upstreamTls?: ClientTls | undefined;
  serverName?: string | undefined;
}

export interface HostState {
  url: string;
  /** Whether the last try to connect succeeded. */
  isUp: boolean;
  connections: number;
  /** Messages, or TCP terminals' connections, that wait for room. */
  waiting: number;
  /** Set or learnt. Infinity if there is none. */
  adviceCap: number;
}

/** A primary host and its standbys (H12). */
export class Hosts {
  readonly usesFrames: boolean;
  private list: Host[] = [];

  constructor(
    options: HostOptions,
    readonly format: Pick<MessageFormat, 'parse'>,
    readonly monitor: Monitor,
    readonly clock: Clock,
  ) {
    this.usesFrames = options.hosts.some(usesFrames);
    this.use(options);
  }

  /** For new connections. A host that stays keeps its connections. Throws, and changes nothing, if wrong. */
  use({ hosts: urls, maxConnections = Infinity, upstreamTls, serverName }: HostOptions): void {
    if (urls.some((url) => usesFrames(url) !== this.usesFrames))
      throw new Error(
        `upstream: expected only ${this.usesFrames ? 'tcp or tls' : 'http or https'} hosts on this route`,
      );
    const before = this.list;
    this.list = urls.map(
      (url) =>
        before.find(({ dialer }) => dialer.url.href === url.href && dialer.serverName === serverName) ??
        new Host(new Dialer(url, serverName, this.clock), this.clock),
    );
    for (const { limit, dialer } of this.list) {
      limit.max = maxConnections;
      if (upstreamTls) dialer.useCertificates(upstreamTls);
    }
    for (const host of before.filter((old) => !this.list.includes(old))) {
      host.isRemoved = true;
      host.pool.close();
      for (const user of host.limit.waiting) user.giveUp();
    }
  }

  /** The host to try next: the first, but one that has just failed comes last. */
  next(tried: readonly Host[]): Host | undefined {
    return (
      this.list.find((host) => !host.hasJustFailed && !tried.includes(host)) ??
      this.list.find((host) => !tried.includes(host))
    );
  }

  states(): HostState[] {
    return this.list.map(({ dialer, isUp, connections, limit }) => ({
      url: dialer.url.href,
      isUp,
      connections,
      waiting: limit.waiting.length,
      adviceCap: limit.maxFor('advice'),
    }));
  }

  /** Runs work that has no caller to throw to, such as a socket's event. A fault is logged, and fails only that work. */
  contain(work: () => void, onFault: () => void): void {
    try {
      work();
    } catch (error) {
      logBug(this.monitor, error);
      onFault();
    }
  }

  /** Closes the idle connections. The others close as their calls end. */
  close(): void {
    for (const host of this.list) host.pool.close();
  }
}

/** Whether `reply` could answer `request` (H10). Where several requests agree with one reply, the POI decides. */
export function agrees(request: Exchange, reply: Exchange): boolean {
  const fits = (asked?: string, answered?: string): boolean =>
    asked === undefined || answered === undefined || asked === answered;
  return (
    reply.role !== 'request' &&
    fits(request.kind, reply.kind) &&
    fits(request.xchgId, reply.xchgId) &&
    fits(request.txRef, reply.txRef)
  );
}
