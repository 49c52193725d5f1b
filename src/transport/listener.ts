import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { type TlsOptions, Server as TlsServer } from 'node:tls';
import { causeOf } from '../runtime/cause.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import type { Handler, Upstream } from './wire.ts';
import { ConnectionTracker, type Limits } from './connection-tracker.ts';
import type { Address } from './dialer.ts';
import { connectionsThatFit } from './open-files.ts';

export interface ListenerOptions {
  protocol: Handler;
  upstream: Upstream;
  limits: Limits;
  monitor: Monitor;
  tls: TlsOptions | undefined;
}

/** What every listener does with connections, whatever is said over them. */
export class Listener {
  readonly tracker: ConnectionTracker;
  /** Beneath TLS, so that those still in their handshake can be cut too. */
  private readonly transports = new Set<Socket>();

  constructor(
    readonly server: Server,
    { limits, monitor }: ListenerOptions,
    on: { admitted?(socket: Socket): unknown; refused(socket: Socket): unknown },
  ) {
    const connections = Math.min(limits.connections, connectionsThatFit());
    this.tracker = new ConnectionTracker(connections);
    server.once('listening', () => {
      if (connections < limits.connections)
        monitor.log.info({ connections }, 'the limit on open files allows fewer connections than limits.connections');
      server.on('error', (error) => monitor.log.warn({ cause: causeOf(error) }, 'a connection could not be accepted'));
    });
    server.on(server instanceof TlsServer ? 'secureConnection' : 'connection', (socket: Socket) => {
      if (this.tracker.admit(socket)) return void on.admitted?.(socket);
      monitor.decided('other', 'unavailable');
      on.refused(socket.on('error', () => undefined));
    });
    if (!(server instanceof TlsServer)) return;
    server.maxConnections = connections * 2;
    server.on('connection', (socket: Socket) =>
      this.transports.add(socket.once('close', () => this.transports.delete(socket))),
    );
    server.on('tlsClientError', (error, socket) => {
      // A probe that connects and leaves is not worth a line.
      const cause =
        socket.authorizationError ?? ((error as { code?: string }).code === 'ECONNRESET' ? undefined : causeOf(error));
      if (cause) monitor.log.warn({ cause }, "a terminal's TLS handshake failed");
      socket.destroy();
    });
  }

  /** For new connections. */
  useCertificates(tls: TlsOptions): void {
    if (this.server instanceof TlsServer) this.server.setSecureContext(tls);
  }

  /** Stops accepting, and resolves once every exchange in flight has ended. */
  drain(): Promise<void> {
    if (this.server.listening) this.server.close();
    return this.tracker.drain();
  }

  /** Cuts whatever is still connected. */
  close(): void {
    this.tracker.disconnectAll();
    for (const socket of this.transports) socket.destroy();
  }
}

/** Gives the address that was bound, as `host:port`. */
export async function bind(server: Server, address: Address): Promise<string> {
  await once(server.listen({ ...address, backlog: 4096 }), 'listening');
  const { address: host, port } = server.address() as AddressInfo;
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Says where a fault in the proxy's own code arose. Its message is left out, since it could quote card data. */
export function logBug({ log }: Monitor, error: unknown): void {
  const stack = error instanceof Error ? error.stack?.split('\n').filter((line) => /^\s+at /.test(line)) : undefined;
  log.error(
    { cause: error instanceof Error ? error.name : 'unknown', stack },
    'the proxy failed while handling a message',
  );
}
