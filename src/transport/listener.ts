import { once } from 'node:events';
import { type AddressInfo, type Server, type Socket, createServer } from 'node:net';
import { type TlsOptions, Server as TlsServer } from 'node:tls';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import { ConnectionTracker, type Limits } from './connection-tracker.ts';
import type { Address } from './dialer.ts';
import { peerOf } from './headers.ts';
import type { Hosts } from './hosts/hosts.ts';
import { logIncident } from './incidents.ts';
import { connectionsThatFit } from './open-files.ts';
import type { Route } from './relay.ts';
import type { BatchHandler, Handler, MessageFormat } from './wire.ts';

const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true };
/** How long a connection that we have ended may stay silent before it is cut. */
const LINGER_MS = 2000;

export interface ListenerOptions extends Route {
  protocol: MessageFormat;
  handle: Handler;
  handleBatch: BatchHandler;
  hosts: Hosts;
  limits: Limits;
  monitor: Monitor;
  tls: TlsOptions | undefined;
}

export interface ListenerContext extends ListenerOptions {
  tracker: ConnectionTracker;
}

/** What is said on a terminal's connection: HTTP, or frames. */
export interface WireFormat {
  new (context: ListenerContext, socket: Socket): unknown;
  /** What a terminal is told when there is no room for its connection. */
  readonly NO_ROOM: string;
}

/** Takes terminals' connections, whatever is said on them. */
export class Listener {
  readonly server: Server;
  readonly tracker: ConnectionTracker;
  /** The sockets beneath TLS, with their peers, so that those still in their handshake can be cut and named. */
  private readonly beneathTls = new Map<Socket, string>();

  constructor(options: ListenerOptions, Connection: WireFormat) {
    const { limits, monitor, tls } = options;
    const connections = Math.min(limits.connections, connectionsThatFit());
    const refuse = (peer: string, cause: string): void => logIncident(monitor, 'refused_connections', peer, cause);
    this.tracker = new ConnectionTracker(connections, options.clock, (socket, cause) => refuse(peerOf(socket), cause));
    const context = { ...options, tracker: this.tracker };
    const accept = (socket: Socket): void => {
      socket.on('error', () => socket.destroy());
      if (this.tracker.admit(socket)) {
        new Connection(context, socket);
        return;
      }
      monitor.decided('other', 'unavailable');
      refuse(peerOf(socket), 'too many connections');
      socket.end(Connection.NO_ROOM, () => socket.destroy());
    };
    this.server = tls ? this.tlsServer(tls, monitor, accept) : createServer(SOCKET_OPTIONS, accept);
    if (tls) this.server.maxConnections = connections * 2;
    this.server.on('drop', (dropped) => refuse(dropped?.remoteAddress ?? 'unknown', 'too many handshakes'));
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
    return this.beneathTls.size > this.tracker.size || this.tracker.expectsMessage;
  }

  /** For new connections. */
  useCertificates(tls: TlsOptions): void {
    if (this.server instanceof TlsServer) this.server.setSecureContext(tls);
  }

  /** Goes on serving, but ends each HTTP connection after its reply. */
  startDraining(): void {
    this.tracker.isDraining = true;
  }

  /** Connections that are open go on being served. */
  stopListening(): void {
    if (this.server.listening) this.server.close();
  }

  /** Cuts whatever is still connected. */
  close(): void {
    this.stopListening();
    this.tracker.disconnectAll();
    for (const socket of this.beneathTls.keys()) socket.destroy();
  }

  private tlsServer(tls: TlsOptions, monitor: Monitor, accept: (socket: Socket) => void): TlsServer {
    const server = new TlsServer({ ...SOCKET_OPTIONS, ...tls }, accept);
    server.prependListener('connection', (socket: Socket) => {
      this.beneathTls.set(socket, peerOf(socket));
      socket.on('close', () => setImmediate(() => this.beneathTls.delete(socket)));
    });
    return server.on('tlsClientError', (error: Error & { code?: string }, socket) => {
      // Node has closed the socket by now, and has no public way back to the one that knew the peer.
      const beneath = (socket as unknown as { _parent: Socket })._parent;
      // A probe that connects and leaves is not worth a line.
      const cause = socket.authorizationError ?? (error.code === 'ECONNRESET' ? undefined : causeOf(error));
      if (cause) logIncident(monitor, 'failed_handshakes', this.beneathTls.get(beneath) ?? 'unknown', String(cause));
      socket.destroy();
    });
  }
}

/** Listens at an address, or takes over another server's socket. Gives the address, as `host:port`. */
export async function bind(server: Server, place: Address | Server): Promise<string> {
  await once(server.listen(place, 4096), 'listening');
  const { address: host, port } = server.address() as AddressInfo;
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Ends a terminal's connection. It is read for a while longer: closing on unread bytes could discard the last reply. */
export function endGently(socket: Socket, { slowSenderMs }: Limits): void {
  if (!socket.writable) return;
  socket.resume().end(() => {
    if (socket.destroyed) return;
    const deadline = setTimeout(() => socket.destroy(), Math.max(slowSenderMs, LINGER_MS)).unref();
    socket.on('close', () => clearTimeout(deadline)).setTimeout(LINGER_MS, () => socket.destroy());
  });
}
