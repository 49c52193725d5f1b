import type { Socket } from 'node:net';
import { runBatched } from '../batch.ts';
import { peerOf } from '../headers.ts';
import { OWN_FAULT, logBug, logIncident } from '../incidents.ts';
import { type ListenerContext, endGently } from '../listener.ts';
import { noteNewConnection, resumeInTurn } from '../pace.ts';
import { type Reply, SMALL_MESSAGE_BYTES, noAnswer } from '../wire.ts';
import { HttpExchange } from './exchange.ts';
import { type RequestHead, readRequestHead } from './head.ts';
import { HttpError, HttpParser } from './parser.ts';
import { HttpResponse } from './response.ts';
import { Tunnel } from './upgrade.ts';

/** Headers take about twice their length in memory. */
const HEAD_COST = 2;

/** An HTTP terminal's connection. Its requests are served one after another, as a host would serve them. */
export class HttpConnection {
  static readonly NO_ROOM =
    'HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 21\r\n\r\ntoo many connections\n';

  readonly parser = new HttpParser('requests');
  readonly peer: string;
  /** Whether the terminal has sent its FIN, or has gone. */
  hasEnded = false;
  private exchange: HttpExchange | undefined;
  private isClosing = false;
  private isReadDue = false;
  private slowSender: NodeJS.Timeout | undefined;

  constructor(
    readonly context: ListenerContext,
    readonly socket: Socket,
  ) {
    noteNewConnection();
    this.peer = peerOf(socket);
    socket.on('data', (bytes: Buffer) => {
      const isLarge = bytes.length > SMALL_MESSAGE_BYTES;
      if (this.isClosing) return isLarge ? resumeInTurn(socket) : undefined;
      if (isLarge) socket.pause();
      this.parser.push(bytes);
      this.readSoon();
    });
    const ended = (): void => {
      this.hasEnded = true;
      this.readSoon();
    };
    socket.on('end', ended).on('close', ended);
    socket.setTimeout(context.limits.idleMs).on('timeout', () => this.exchange?.isWithRules || socket.destroy());
  }

  readSoon(): void {
    if (this.isReadDue || (this.isClosing && !this.exchange)) return;
    this.isReadDue = true;
    runBatched(() => {
      this.isReadDue = false;
      this.read();
    });
  }

  /** The exchange has written its reply, or never will. */
  finished(exchange: HttpExchange, keepsAlive: boolean): void {
    if (exchange !== this.exchange) return;
    this.exchange = undefined;
    if (!keepsAlive) this.close();
    else if (this.parser.buffered > 0 || this.hasEnded || this.socket.isPaused()) this.readSoon();
  }

  /** Goes on with `next` once `work` is done. A fault in either fails the exchange at hand. */
  after<T>(work: Promise<T>, next: (result: T) => void): void {
    work.then(next).catch((error: unknown) => this.failed(error));
  }

  /** Answers a request that no rule will see, and ends the connection (I7). */
  refuse(status: number, cause: string): void {
    const { monitor } = this.context;
    monitor.decided('other', status === 503 ? 'unavailable' : 'invalid');
    logIncident(monitor, status === 503 ? 'refused_connections' : 'malformed_requests', this.peer, cause);
    this.endWith(noAnswer(status, cause));
  }

  read(): void {
    try {
      this.readOn();
    } catch (error) {
      if (error instanceof HttpError) this.refuse(error.status, error.message);
      else this.failed(error);
    }
  }

  close(): void {
    this.stopReading();
    endGently(this.socket, this.context.limits);
  }

  private readOn(): void {
    const { parser, socket } = this;
    if (!this.exchange && !this.isClosing) this.readHead();
    if (!this.isClosing) this.exchange?.readBody();
    const { exchange } = this;
    if (this.hasEnded) exchange?.terminalEnded();
    if (this.isClosing) return;
    if (this.hasEnded && !exchange) return this.close();
    if (exchange ? exchange.isCollecting : parser.hasMore) this.awaitRest();
    else this.stopAwaiting();
    if (exchange && !exchange.takesBody && parser.buffered > SMALL_MESSAGE_BYTES) socket.pause();
    else if (exchange?.isCollecting && exchange.collectedBytes > SMALL_MESSAGE_BYTES) resumeInTurn(socket);
    else socket.resume();
  }

  private failed(error: unknown): void {
    logBug(this.context.monitor, error);
    this.endWith(noAnswer(500, OWN_FAULT));
  }

  private endWith(reply: Reply): void {
    this.stopReading();
    if (this.exchange) this.exchange.abort(reply);
    else new HttpResponse(this, undefined, () => this.close()).send(reply);
  }

  private readHead(): void {
    const head = readRequestHead(this.parser);
    if (!head) return;
    this.stopAwaiting();
    if (head.upgrade === undefined) this.exchange = new HttpExchange(this, head);
    else this.upgrade(head);
  }

  private upgrade(head: RequestHead): void {
    const { socket, parser } = this;
    const early = parser.take(parser.buffered);
    socket.removeAllListeners('data');
    this.stopReading();
    this.after(new Tunnel(this, head, early).open(), () => undefined);
  }

  private awaitRest(): void {
    const { parser, socket } = this;
    const { tracker, limits } = this.context;
    this.slowSender ??= setTimeout(() => this.refuse(408, 'the message took too long to arrive'), limits.slowSenderMs);
    const bodyBytes = Math.min(this.exchange?.collectedBytes ?? 0, SMALL_MESSAGE_BYTES);
    tracker.arriving(socket, parser.headBytes * HEAD_COST + parser.buffered + bodyBytes);
  }

  private stopAwaiting(): void {
    if (!this.slowSender) return;
    clearTimeout(this.slowSender);
    this.slowSender = undefined;
    this.context.tracker.arrived(this.socket);
  }

  private stopReading(): void {
    this.isClosing = true;
    this.stopAwaiting();
    this.parser.take(this.parser.buffered);
  }
}
