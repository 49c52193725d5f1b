import { EventEmitter, once } from 'node:events';
import {
  type IncomingHttpHeaders,
  type IncomingMessage,
  type RequestListener,
  type ServerResponse,
  createServer,
} from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { type AddressInfo, type Server, type Socket, createServer as createTcpServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { type TlsOptions, createServer as createTlsServer } from 'node:tls';
import { addressOf, usesFrames } from '../transport/dialer.ts';
import { FrameReader, frame } from '../transport/frames/framing.ts';

const MAX_REMEMBERED = 1000;

export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Sent {
  status: number;
  headers: Record<string, string>;
  body: string | Buffer;
}

export interface Application {
  /** Undefined for a message that has no reply. */
  process(received: Received): Sent | undefined;
}

/**
 * What goes wrong with one exchange. `process` runs the application and gives its usual reply.
 * The result is what is sent, or `drop` to close the connection instead.
 */
export type Mishap = (
  process: () => Sent | undefined,
  received: Received,
) => Sent | undefined | 'drop' | Promise<Sent | undefined | 'drop'>;

export const dropResponse: Mishap = (process) => {
  process();
  return 'drop';
};

export const dropRequest: Mishap = () => 'drop';

/** Habits of old hosts, which apply to every exchange. */
export interface Quirks {
  /** Connections past this many are accepted and dropped. */
  maxConnections?: number | undefined;
  /** Serves one message on each connection, and closes it without notice. */
  oneMessage?: boolean | undefined;
  /** Over HTTP, ends lines with LF alone. */
  bareLf?: boolean | undefined;
  /** Before each reply, sends an empty frame, or over HTTP a `100 Continue` that nobody asked for. */
  interim?: boolean | undefined;
  /** Over TCP, handles a connection's messages side by side, so that replies can pass each other. */
  outOfOrder?: boolean | undefined;
}

/** Puts a simulated application on a local port, where it can be slow, lose a response or go down. */
export class SimulatedServer<App extends Application> extends EventEmitter<{ connection: [] }> {
  /** The latest requests, oldest first. */
  readonly received: Received[] = [];
  calls = 0;
  /** Applies to each exchange that has no mishap queued for it. */
  usually: Mishap = (process) => process();
  private readonly mishaps: Mishap[] = [];
  readonly sockets = new Set<Socket>();
  private readonly server: Server;
  private readonly place: URL;
  private readonly quirks: Quirks;

  /** `url` gives the scheme and address, or is `unix:PATH` for HTTP over a socket file. */
  constructor(
    readonly application: App,
    { url = 'http://127.0.0.1:0', tls, quirks = {} }: { url?: string; tls?: TlsOptions; quirks?: Quirks } = {},
  ) {
    super();
    this.place = new URL(url);
    this.quirks = quirks;
    const onRequest: RequestListener = (request, response) => this.answerHttp(request, response);
    const onConnection = (socket: Socket): void => void this.answerFrames(socket).catch(() => socket.destroy());
    const options = { keepAliveTimeout: 60_000, noDelay: true, allowHalfOpen: true, ...tls };
    if (usesFrames(this.place))
      this.server = tls ? createTlsServer(options, onConnection) : createTcpServer(options, onConnection);
    else this.server = tls ? createHttpsServer(options, onRequest) : createServer(options, onRequest);
    if (quirks.maxConnections) this.server.maxConnections = quirks.maxConnections;
    this.server.on('connection', (socket) => {
      this.sockets.add(socket.once('close', () => this.sockets.delete(socket)));
      this.emit('connection');
    });
  }

  get url(): string {
    return this.place.href.replace(/\/$/, '');
  }

  /** Comes back on the same port after `down`. */
  async up(): Promise<this> {
    const { place, server } = this;
    await once(server.listen(place.protocol === 'unix:' ? { path: place.pathname } : addressOf(place)), 'listening');
    if (place.protocol !== 'unix:') place.port = String((server.address() as AddressInfo).port);
    return this;
  }

  async down(): Promise<void> {
    if (!this.server.listening) return;
    const closed = once(this.server.close(), 'close');
    for (const socket of this.sockets) socket.destroy();
    await closed;
  }

  next(mishap: Mishap): void {
    this.mishaps.push(mishap);
  }

  /** Processes the next message at once, and holds back its response until `release`. */
  stallNext(): { arrived: Promise<void>; release: () => void } {
    let release = (): void => undefined;
    const released = new Promise<void>((resolve) => (release = resolve));
    const arrived = new Promise<void>((resolve) =>
      this.next((process) => {
        const sent = process();
        resolve();
        return released.then(() => sent);
      }),
    );
    return { arrived, release };
  }

  private answerHttp(request: IncomingMessage, response: ServerResponse): void {
    const { method = '', url: path = '', headers } = request;
    buffer(request)
      .then((body) => this.exchange({ method, path, headers, body }))
      .then((sent) => (sent === 'drop' ? void response.destroy() : this.writeHttp(response, sent)))
      .catch(() => response.destroy());
  }

  private writeHttp(response: ServerResponse, sent: Sent | undefined): void {
    const { status, headers, body } = sent ?? { status: 204, headers: {}, body: '' };
    const { bareLf, interim, oneMessage } = this.quirks;
    const { socket } = response;
    if (interim) response.writeContinue();
    if (!bareLf) return void response.writeHead(status, headers).end(body, () => oneMessage && socket?.end());
    const fields = Object.entries({ ...headers, 'Content-Length': Buffer.byteLength(body), Connection: 'close' });
    socket?.write(`HTTP/1.1 ${status} \n${fields.map((field) => `${field.join(': ')}\n`).join('')}\n`);
    socket?.end(body);
  }

  private async answerFrames(socket: Socket): Promise<void> {
    const { interim, oneMessage, outOfOrder } = this.quirks;
    const answer = async (body: Buffer): Promise<void> => {
      const sent = await this.exchange({ method: '', path: '', headers: {}, body });
      if (sent === 'drop') return void socket.destroy();
      if (interim) socket.write(frame(Buffer.alloc(0)));
      if (sent) socket.write(frame(Buffer.from(sent.body)));
    };
    const reader = new FrameReader();
    const answering = new Set<Promise<unknown>>();
    socket.on('error', () => undefined);
    for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      reader.push(chunk);
      for (let body = reader.next(); body !== undefined && !socket.destroyed; body = reader.next()) {
        if (body === 'too_large') return void socket.destroy();
        // An empty frame is a keep-alive.
        if (body.length === 0) continue;
        const answered: Promise<unknown> = answer(body).then(() => answering.delete(answered));
        answering.add(answered);
        if (!outOfOrder || oneMessage) await answered;
        if (oneMessage) return socket.destroySoon();
      }
    }
    await Promise.all(answering);
    socket.end();
  }

  protected async exchange(received: Received): Promise<Sent | undefined | 'drop'> {
    this.calls += 1;
    if (this.received.push(received) > MAX_REMEMBERED) this.received.shift();
    return (this.mishaps.shift() ?? this.usually)(() => this.application.process(received), received);
  }
}
