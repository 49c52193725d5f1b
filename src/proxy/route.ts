import type { Server } from 'node:net';
import type { SecureContext, TlsOptions } from 'node:tls';
import type { Monitor } from '../monitoring/monitor.ts';
import type { Clock } from '../runtime/clock.ts';
import type { Limits } from '../transport/connection-tracker.ts';
import { Dialer, addressOf, usesFrames } from '../transport/dialer.ts';
import { FrameConnection } from '../transport/frames/connection.ts';
import { type HostState, Hosts } from '../transport/hosts/hosts.ts';
import { HttpConnection } from '../transport/http/connection.ts';
import { Listener, bind } from '../transport/listener.ts';
import { type CertificateExpiry, expiriesOf } from '../transport/tls.ts';
import { HostUpstream } from '../transport/upstream.ts';
import type { BatchHandler, Handler, MessageFormat, Upstream } from '../transport/wire.ts';

/** What can change under a running route. */
export interface LiveRouteOptions {
  /** A primary and its standbys: all HTTP, or all TCP. */
  hosts: URL[];
  /** To each host. */
  maxConnections?: number | undefined;
  /** From `serverTls`, for an `https` or `tls` listener. */
  tls?: TlsOptions | undefined;
  /** From `clientTls`. */
  upstreamTls?: SecureContext | undefined;
  serverName?: string | undefined;
}

export interface RouteOptions extends LiveRouteOptions {
  listen: URL;
  protocol: MessageFormat;
  handle: Handler;
  handleBatch: BatchHandler;
  limits: Limits;
  holdMs: number;
  clock: Clock;
  monitor: Monitor;
}

export interface RouteSnapshot {
  terminalConnections: number;
  hosts: HostState[];
  certificates: CertificateExpiry[];
}

/** A listener and its hosts. To drain it (H13), see `drainRoutes`. */
export interface RunningRoute {
  /** For the proxy's own calls. A terminal's message comes with an upstream of its own. */
  readonly upstream: Upstream;
  /** At its address, or on an inherited socket. Gives its URL. */
  listen(socket?: Server): Promise<string>;
  /** For new connections. Throws, and changes nothing, if the hosts change between HTTP and TCP. */
  update(options: LiveRouteOptions): void;
  snapshot(): RouteSnapshot;
  /** Goes on serving, with `Connection: close`. */
  startDraining(): void;
  /** Resolves once the exchanges that are in flight now have ended. */
  currentExchanges(): Promise<void>;
  /** From then on, what `currentExchanges` still waits for no longer counts as in flight. */
  stopListening(): void;
  /** Whether a message is on its way that is no exchange yet. */
  expectsMessage(): boolean;
  /** Resolves once nothing is in flight. */
  allExchanges(): Promise<void>;
  /** Cuts the terminals' connections, and the idle ones to hosts. */
  close(): void;
}

/** Each side's wire format follows from its URL, and any listener works with any host. */
export function createRoute(options: RouteOptions): RunningRoute {
  const { listen, protocol, handle, handleBatch, limits, holdMs, clock, monitor, tls } = options;
  let live: LiveRouteOptions = options;
  let dialers = options.hosts.map((url) => new Dialer(url, options.serverName));
  const hosts = new Hosts(dialers, protocol, monitor, clock);
  const upstream = new HostUpstream(hosts);
  const listener = new Listener(
    { protocol, handle, handleBatch, hosts, upstream, limits, holdMs, clock, monitor, tls },
    usesFrames(listen) ? FrameConnection : HttpConnection,
  );
  const update = (changed: LiveRouteOptions): void => {
    const fresh = changed.hosts.map(
      (url) =>
        dialers.find((dialer) => dialer.url.href === url.href && dialer.serverName === changed.serverName) ??
        new Dialer(url, changed.serverName),
    );
    hosts.use(fresh, changed.maxConnections ?? Infinity);
    [live, dialers] = [changed, fresh];
    if (changed.upstreamTls) for (const dialer of dialers) dialer.useCertificates(changed.upstreamTls);
    if (changed.tls) listener.useCertificates(changed.tls);
  };
  update(options);
  return {
    upstream,
    listen: async (socket) => `${listen.protocol}//${await bind(listener.server, socket ?? addressOf(listen))}`,
    update,
    snapshot: () => ({
      terminalConnections: listener.tracker.size,
      hosts: hosts.states(),
      certificates: [...expiriesOf(live.tls), ...expiriesOf(live.upstreamTls)],
    }),
    startDraining: () => listener.startDraining(),
    currentExchanges: () => listener.tracker.currentExchanges(),
    stopListening() {
      listener.stopListening();
      listener.tracker.ignoreOverdue();
    },
    expectsMessage: () => listener.expectsMessage,
    allExchanges: () => listener.tracker.allExchanges(),
    close() {
      listener.close();
      hosts.close();
    },
  };
}
