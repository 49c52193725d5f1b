import { EventEmitter, once } from 'node:events';
import { type IncomingHttpHeaders, createServer } from 'node:http';
import type { AddressInfo, Server, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';

const MOST_REMEMBERED = 1000;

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

/** Puts a simulated application on a local port, where it can be slow, lose a response or go down. */
export class SimulatedServer<App extends Application> extends EventEmitter<{ connection: [] }> {
  /** The latest requests, oldest first. */
  readonly received: Received[] = [];
  calls = 0;
  /** Applies to each exchange that has no mishap queued for it. */
  usually: Mishap = (process) => process();
  private readonly mishaps: Mishap[] = [];
  private readonly sockets = new Set<Socket>();
  private readonly server: Server;
  private port = 0;

  constructor(readonly application: App) {
    super();
    this.server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
      const { method = '', url: path = '', headers } = request;
      buffer(request)
        .then((body) => this.exchange({ method, path, headers, body }))
        .then((sent) =>
          sent === 'drop' ? response.destroy() : response.writeHead(sent?.status ?? 204, sent?.headers).end(sent?.body),
        )
        .catch(() => response.destroy());
    });
    this.server.on('connection', () => this.emit('connection'));
    this.server.on('connection', (socket) => this.sockets.add(socket.once('close', () => this.sockets.delete(socket))));
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  get openConnections(): number {
    return this.sockets.size;
  }

  /** Comes back on the same port after `down`. */
  async up(): Promise<this> {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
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

  private async exchange(received: Received): Promise<Sent | undefined | 'drop'> {
    this.calls += 1;
    if (this.received.push(received) > MOST_REMEMBERED) this.received.shift();
    return (this.mishaps.shift() ?? this.usually)(() => this.application.process(received), received);
  }
}
