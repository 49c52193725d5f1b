import { IncomingMessage, type Server, ServerResponse, createServer } from 'node:http';
import type { Socket } from 'node:net';
import { headerValue } from '../ledger/wire.ts';
import { Crowd } from './crowd.ts';
import { type HttpContext, HttpExchange } from './http-exchange.ts';
import type { Listener, ListenerOptions } from './listener.ts';
import type { PassThrough } from './pass-through.ts';
import { atEndOfTurn } from './turn.ts';

const TOO_MANY_CONNECTIONS = 'too many connections\n';

/**
 * Java's HTTP client offers `Upgrade: h2c` on ordinary requests, and Node would hand those over unread.
 * An advice must not get past that way, so only a request with no body, for another protocol than HTTP/2, upgrades.
 */
class Request extends IncomingMessage {
  declare private asksUpgrade: boolean;

  get upgrade(): boolean {
    if (!this.asksUpgrade || this.method === 'CONNECT') return this.asksUpgrade;
    const header = (name: string): string | undefined => headerValue(this.rawHeaders, name);
    const hasBody = header('transfer-encoding') !== undefined || Number(header('content-length') ?? 0) > 0;
    return !hasBody && !/\bh2c?\b|HTTP\/|TLS\//i.test(header('upgrade') ?? '');
  }

  set upgrade(asks: boolean) {
    this.asksUpgrade = asks;
  }
}

export class HttpListener implements Listener {
  readonly server: Server<typeof Request>;
  private readonly context: HttpContext;

  constructor(options: ListenerOptions, passThrough: PassThrough) {
    const { limits } = options;
    const crowd = new Crowd(limits.connections);
    this.context = { ...options, crowd, passThrough };
    this.server = createServer({
      IncomingMessage: Request,
      keepAliveTimeout: limits.idleMs,
      headersTimeout: limits.slowSenderMs,
      connectionsCheckingInterval: Math.min(limits.slowSenderMs, 5000),
      // What passes through may be of any size. What is read here has a deadline of its own.
      requestTimeout: 0,
      requireHostHeader: false,
      maxHeaderSize: 64 * 1024,
    });
    // Node would otherwise drop the reply to a terminal that closes its sending side after the request.
    Object.assign(this.server, { httpAllowHalfOpen: true });
    this.server.on('connection', (socket) => {
      if (crowd.admit(socket)) return;
      options.monitor.decided('other', 'unavailable');
      const head = `HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: ${TOO_MANY_CONNECTIONS.length}`;
      socket.end(`${head}\r\n\r\n${TOO_MANY_CONNECTIONS}`, () => socket.destroy());
    });
    this.server.on('request', (request, response) => {
      const exchange = new HttpExchange(this.context, request, response);
      // By then most bodies are whole.
      atEndOfTurn(() => exchange.start());
    });
    this.server.on('upgrade', (request, socket, early) => this.upgrade(request, socket as Socket, early));
  }

  drain(): Promise<void> {
    this.server.close();
    return this.context.crowd.drain();
  }

  close(): void {
    this.context.crowd.disconnectAll();
  }

  private upgrade(request: IncomingMessage, socket: Socket, early: Buffer): void {
    socket.on('error', () => socket.destroy());
    socket.unshift(early);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    try {
      response.assignSocket(socket);
    } catch {
      // It was pipelined behind a request that has no reply yet.
      return void socket.destroy();
    }
    response.on('finish', () => socket.destroySoon());
    new HttpExchange(this.context, request, response).upgrade();
  }
}
