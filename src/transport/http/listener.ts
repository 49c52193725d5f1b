import { IncomingMessage, type Server, ServerResponse, createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Socket } from 'node:net';
import { headerValue } from '../wire.ts';
import { Listener, type ListenerOptions } from '../listener.ts';
import { runBatched } from '../batch.ts';
import { type HttpContext, HttpExchange } from './exchange.ts';
import type { PassThrough } from './pass-through.ts';

const TOO_MANY_CONNECTIONS =
  'HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 21\r\n\r\ntoo many connections\n';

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

export function httpListener(options: ListenerOptions, passThrough: PassThrough): Listener {
  const { limits, tls } = options;
  const httpOptions = {
    IncomingMessage: Request,
    keepAliveTimeout: limits.idleMs,
    headersTimeout: limits.slowSenderMs,
    connectionsCheckingInterval: Math.min(limits.slowSenderMs, 5000),
    // What passes through may be of any size. What is read here has a deadline of its own.
    requestTimeout: 0,
    requireHostHeader: false,
    maxHeaderSize: 64 * 1024,
  };
  const server: Server<typeof Request> = tls
    ? createTlsServer({ ...httpOptions, ...tls, allowHalfOpen: true })
    : createServer(httpOptions);
  // Node would otherwise drop the reply to a terminal that closes its sending side after the request.
  // For an application, that is how giving up looks, and it must be noticed (Q5).
  Object.assign(server, { httpAllowHalfOpen: options.protocol.role === 'gateway' });
  const listener = new Listener(server, options, {
    refused: (socket) => socket.end(TOO_MANY_CONNECTIONS, () => socket.destroy()),
  });
  const context = { ...options, tracker: listener.tracker, passThrough };
  server.on('request', (request, response) => {
    const exchange = new HttpExchange(context, request, response);
    // By then most bodies are whole.
    runBatched(() => exchange.start());
  });
  server.on('upgrade', (request, socket, early) => upgrade(context, request, socket as Socket, early));
  return listener;
}

function upgrade(context: HttpContext, request: IncomingMessage, socket: Socket, early: Buffer): void {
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
  new HttpExchange(context, request, response).upgrade();
}
