import type { Server } from 'node:net';
import type { TlsOptions } from 'node:tls';
import type { Monitor } from '../monitoring/monitor.ts';
import { type Clock, pause, systemClock } from '../runtime/clock.ts';
import { addressOf, usesFrames } from '../transport/dialer.ts';
import { FrameConnection } from '../transport/frames/connection.ts';
import { type HostOptions, type HostState, Hosts } from '../transport/hosts.ts';
import { HttpConnection } from '../transport/http/connection.ts';
import { Listener, bind } from '../transport/listener.ts';
import type { InFlight, RouteContext } from '../transport/terminal.ts';
import type { CertificateExpiry, WithExpiries } from '../transport/tls.ts';

/** What can change under a running route. */
export interface LiveRouteOptions extends HostOptions {
  /** From `serverTls`, for an `https` or `tls` listener. */
  tls?: WithExpiries<TlsOptions> | undefined;
}

export interface RouteOptions extends LiveRouteOptions, Omit<RouteContext, 'hosts'> {
  listen: URL;
}

export interface RouteSnapshot {
  terminalConnections: number;
  hosts: HostState[];
  certificates: CertificateExpiry[];
}

/** A listener and its hosts. Each side's wire format follows from its URL, and any listener works with any host. */
export class Route {
  readonly hosts: Hosts;
  readonly listener: Listener;
  private live: LiveRouteOptions;

  constructor(private readonly options: RouteOptions) {
    const { listen, protocol, monitor, clock, tls } = options;
    this.live = options;
    this.hosts = new Hosts(options, protocol, monitor, clock);
    const Connection = usesFrames(listen) ? FrameConnection : HttpConnection;
    this.listener = new Listener({ ...options, hosts: this.hosts }, tls, Connection);
  }

  /** At its address, or on an inherited socket. Gives its URL. */
  async listen(socket?: Server): Promise<string> {
    const { listen } = this.options;
    return `${listen.protocol}//${await bind(this.listener.server, socket ?? addressOf(listen))}`;
  }

  /** For new connections. Throws, and changes nothing, if the hosts change between HTTP and TCP. */
  update(live: LiveRouteOptions): void {
    this.hosts.use(live);
    this.live = live;
    if (live.tls) this.listener.useCertificates(live.tls);
  }

  snapshot(): RouteSnapshot {
    return {
      terminalConnections: this.listener.terminals.connections.size,
      hosts: this.hosts.states(),
      certificates: [this.live.tls, this.live.upstreamTls].flatMap((tls) => tls?.expiries ?? []),
    };
  }

  /** Cuts the terminals' connections, and the idle ones to hosts. */
  close(): void {
    this.listener.close();
    this.hosts.close();
  }
}

/** For the exchanges that began while the proxy drained. */
export const LAST_EXCHANGES_MS = 10_000;
const LOOK_EVERY_MS = 10;

/** Serves on while the exchanges in flight end, and only then stops listening (H13). */
export async function drainRoutes(routes: Route[], drainMs: number, clock: Clock, { log }: Monitor): Promise<void> {
  const listeners = routes.map(({ listener }) => listener);
  const inFlight = (): InFlight[] => listeners.flatMap(({ terminals }) => [...terminals.exchanges]);
  const endsWithin = async (limitMs: number, goesOn: () => boolean): Promise<boolean> => {
    const endsAt = clock.monotonicMs() + limitMs;
    while (goesOn() && clock.monotonicMs() < endsAt) await pause(systemClock, LOOK_EVERY_MS);
    return !goesOn();
  };
  for (const { terminals } of listeners) terminals.isDraining = true;
  const first = new Set(inFlight());
  const firstEnded = await endsWithin(drainMs, () => inFlight().some((exchange) => first.has(exchange)));
  for (const listener of listeners) listener.stopListening();
  // A connection that has been accepted cannot go to the next process, so its message is waited for too.
  const laterEnded = await endsWithin(
    LAST_EXCHANGES_MS,
    () => inFlight().some((exchange) => !first.has(exchange)) || listeners.some((each) => each.expectsMessage),
  );
  if (!firstEnded || !laterEnded) log.warn({}, 'stopping with messages still in flight');
  for (const route of routes) route.close();
}
