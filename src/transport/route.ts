import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, type Server, createServer } from 'node:net';
import type { TlsOptions } from 'node:tls';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Clock, pause, systemClock } from '../runtime/clock.ts';
import { type Address, addressOf, usesFrames } from './dialer.ts';
import { FrameCall } from './frames/channel.ts';
import { FrameConnection } from './frames/connection.ts';
import type { InFlight, Upstream } from './handler.ts';
import { type HostOptions, Hosts } from './hosts.ts';
import { HttpCall } from './http/call.ts';
import { HttpConnection } from './http/connection.ts';
import { logIncident } from './incidents.ts';
import { type RouteContext, Terminals } from './terminal.ts';
import { TlsListener } from './tls-listener.ts';
import type { CertificateExpiry, WithExpiries } from './tls.ts';

const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true };

/** For the exchanges that began while the proxy drained. */
export const LAST_EXCHANGES_MS = 10_000;
const LOOK_EVERY_MS = 10;

/** What can change under a running route. */
export interface LiveRouteOptions extends HostOptions {
  /** From `serverTls`, for an `https` or `tls` listener. */
  tls?: WithExpiries<TlsOptions> | undefined;
}

export interface RouteOptions extends LiveRouteOptions, Omit<RouteContext, 'hosts'> {
  listen: URL;
}

/** A listener and its hosts. Each side's wire format follows from its URL, and any listener works with any host. */
export class Route {
  readonly server: Server;
  readonly terminals: Terminals;
  readonly hosts: Hosts;
  /** Those in use now. */
  certificates: CertificateExpiry[];
  private readonly address: URL;
  private readonly tls: TlsListener | undefined;

  constructor(options: RouteOptions) {
    const { listen, protocol, limits, monitor, clock, tls } = options;
    const connections = Math.min(limits.connections, connectionsThatFit());
    const Connection = usesFrames(listen) ? FrameConnection : HttpConnection;
    this.address = listen;
    this.certificates = expiriesOf(options);
    this.hosts = new Hosts(options, protocol, monitor, clock);
    const held = Math.min(connections, limits.inMemory ?? Infinity);
    this.terminals = new Terminals({ ...options, hosts: this.hosts }, held, Connection);
    this.tls = tls && new TlsListener({ ...SOCKET_OPTIONS, ...tls }, this.terminals);
    this.server = createServer(SOCKET_OPTIONS, (this.tls ?? this.terminals).accept);
    if (tls) this.server.maxConnections = connections * 2;
    this.server.on('drop', (dropped) =>
      logIncident(monitor, 'refused_connections', dropped?.remoteAddress ?? 'unknown', 'too many handshakes'),
    );
    this.server.once('listening', () => {
      if (connections < limits.connections)
        monitor.log.info({ connections }, 'the limit on open files allows fewer connections than limits.connections');
      this.server.on('error', (error) =>
        monitor.log.warn({ cause: causeOf(error) }, 'a connection could not be accepted'),
      );
    });
  }

  /** Whether a message is on its way that is no exchange yet, be it behind a TLS handshake. */
  get expectsMessage(): boolean {
    return (this.tls?.sockets.size ?? 0) > this.terminals.connections.size || this.terminals.expectsMessage;
  }

  /** At its address, or on an inherited socket. Gives its URL. */
  async listen(socket?: Server): Promise<string> {
    return `${this.address.protocol}//${await bind(this.server, socket ?? addressOf(this.address))}`;
  }

  /** For new connections. Throws, and changes nothing, if the hosts change between HTTP and TCP. */
  update(live: LiveRouteOptions): void {
    this.hosts.use(live);
    this.certificates = expiriesOf(live);
    if (live.tls) this.tls?.use(live.tls);
  }

  /** Connections that are open go on being served. */
  stopListening(): void {
    if (this.server.listening) this.server.close();
  }

  /** Cuts the terminals' connections, and the idle ones to hosts. */
  close(): void {
    this.stopListening();
    for (const { socket } of this.terminals.connections) socket.destroy();
    for (const socket of this.tls?.sockets ?? []) socket.destroy();
    this.hosts.close();
  }
}

/** For the proxy's own calls, which no terminal can give up. */
export function ownUpstream(hosts: Hosts, httpVersion?: string): Upstream {
  const OwnCall = hosts.usesFrames ? FrameCall : HttpCall;
  return { call: (request, priority) => new OwnCall(hosts, request, { isWaiting: true, httpVersion }, priority) };
}

function expiriesOf({ tls, upstreamTls }: LiveRouteOptions): CertificateExpiry[] {
  return [...(tls?.expiries ?? []), ...(upstreamTls?.expiries ?? [])];
}

/** Serves on while the exchanges in flight end, and only then stops listening (H13). */
export async function drainRoutes(routes: Route[], drainMs: number, clock: Clock, { log }: Monitor): Promise<void> {
  const inFlight = (): InFlight[] => routes.flatMap(({ terminals }) => [...terminals.inFlight]);
  const endsWithin = async (limitMs: number, goesOn: () => boolean): Promise<boolean> => {
    const endsAt = clock.monotonicMs() + limitMs;
    while (goesOn() && clock.monotonicMs() < endsAt) await pause(systemClock, LOOK_EVERY_MS);
    return !goesOn();
  };
  for (const { terminals } of routes) terminals.isDraining = true;
  const first = new Set(inFlight());
  const firstEnded = await endsWithin(drainMs, () => inFlight().some((exchange) => first.has(exchange)));
  for (const route of routes) route.stopListening();
  // A connection that has been accepted cannot go to the next process, so its message is waited for too.
  const laterEnded = await endsWithin(
    LAST_EXCHANGES_MS,
    () => inFlight().some((exchange) => !first.has(exchange)) || routes.some((each) => each.expectsMessage),
  );
  if (!firstEnded || !laterEnded) log.warn({}, 'stopping with messages still in flight');
  for (const route of routes) route.close();
}

/** Listens at an address, or takes over another server's socket. Gives the address, as `host:port`. */
export async function bind(server: Server, place: Address | Server): Promise<string> {
  await once(server.listen(place, 4096), 'listening');
  const { address: host, port } = server.address() as AddressInfo;
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/**
 * How many terminals' connections fit under the process's limit on open files, with a quarter left for the host and
 * the store. Past that limit nothing is accepted, so no idle connection would ever make way for an authorisation.
 */
export function connectionsThatFit(): number {
  try {
    const most = /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1];
    return Math.floor(Number(most ?? Infinity) * 0.75);
  } catch {
    // Only Linux tells.
    return Infinity;
  }
}
