import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, type Server, type Socket, createServer } from 'node:net';
import { type TlsOptions, Server as TlsServer } from 'node:tls';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import type { Address } from './dialer.ts';
import { logIncident } from './incidents.ts';
import { type RouteContext, Terminals, type WireFormat, peerOf } from './terminal.ts';

const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true };

/** Takes terminals' connections, whatever is said on them. */
export class Listener {
  readonly server: Server;
  readonly terminals: Terminals;
  /** The sockets beneath TLS, with their peers, so that those still in their handshake can be cut and named. */
  private readonly beneathTls = new Map<Socket, string>();

  constructor(context: RouteContext, tls: TlsOptions | undefined, Connection: WireFormat) {
    const { limits, monitor } = context;
    const connections = Math.min(limits.connections, connectionsThatFit());
    this.terminals = new Terminals(context, connections, Connection);
    this.server = tls ? this.tlsServer(tls, monitor) : createServer(SOCKET_OPTIONS, this.terminals.accept);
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
    return this.beneathTls.size > this.terminals.connections.size || this.terminals.expectsMessage;
  }

  /** For new connections. */
  useCertificates(tls: TlsOptions): void {
    if (this.server instanceof TlsServer) this.server.setSecureContext(tls);
  }

  /** Connections that are open go on being served. */
  stopListening(): void {
    if (this.server.listening) this.server.close();
  }

  /** Cuts whatever is still connected. */
  close(): void {
    this.stopListening();
    for (const { socket } of this.terminals.connections) socket.destroy();
    for (const socket of this.beneathTls.keys()) socket.destroy();
  }

  private tlsServer(tls: TlsOptions, monitor: Monitor): TlsServer {
    const server = new TlsServer({ ...SOCKET_OPTIONS, ...tls }, this.terminals.accept);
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
