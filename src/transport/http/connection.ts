import { OWN_FAULT, logBug, logIncident } from '../incidents.ts';
import { TerminalConnection } from '../terminal.ts';
import { type Reply, SMALL_MESSAGE_BYTES, noAnswer, takeHeader } from '../wire.ts';
import { HttpExchange } from './exchange.ts';
import { HttpError, HttpParser, type RequestHead, readRequestHead } from './parser.ts';
import { Tunnel } from './upgrade.ts';
import { HttpResponse, type HttpTerminal } from './writer.ts';

/** Headers take about twice their length in memory. */
const HEAD_COST = 2;

/** An HTTP terminal's connection. Its requests are served one after another, as a host would serve them. */
export class HttpConnection extends TerminalConnection implements HttpTerminal {
  static readonly NO_ROOM =
    'HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 21\r\n\r\ntoo many connections\n';

  readonly parser = new HttpParser('requests');
  private exchange: HttpExchange | undefined;
  private isClosing = false;

  override readSoon(): void {
    if (!this.isClosing || this.exchange) super.readSoon();
  }

  after<T>(work: Promise<T>, next: (result: T) => void): void {
    work.then(next).catch((error: unknown) => this.failed(error));
  }

  refuse(status: number, cause: string): void {
    const { monitor } = this.context;
    monitor.decided('other', status === 503 ? 'unavailable' : 'invalid');
    logIncident(monitor, status === 503 ? 'refused_connections' : 'malformed_requests', this.peer, cause);
    this.endWith(noAnswer(status, cause));
  }

  addressToHost({ headers }: RequestHead): void {
    if (this.context.protocol.role === 'gateway') this.addCaller(headers);
    else takeHeader(headers, 'host');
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
    this.endGently();
  }

  protected received(bytes: Buffer): void {
    if (!this.isClosing) this.parser.push(bytes);
    else if (this.socket.isPaused()) this.resumeInTurn();
  }

  protected get maySayNothing(): boolean {
    return this.exchange?.state === 'with_rules';
  }

  private readOn(): void {
    const { parser, socket } = this;
    if (!this.exchange && !this.isClosing) this.readHead();
    if (!this.isClosing) this.exchange?.readBody();
    const { exchange } = this;
    if (this.hasEnded) exchange?.terminalEnded();
    if (this.isClosing) return;
    if (this.hasEnded && !exchange) return this.close();
    if (exchange ? exchange.isCollecting : parser.hasMore) this.awaitRequest();
    else this.stopAwaiting();
    if (exchange && !exchange.takesBody && parser.buffered > SMALL_MESSAGE_BYTES) socket.pause();
    else if (exchange?.isCollecting && exchange.collectedBytes > SMALL_MESSAGE_BYTES) this.resumeInTurn();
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
    if (head.upgrade !== undefined) return this.upgrade(head);
    const exchange: HttpExchange = new HttpExchange(this, head, (keepsAlive) => {
      if (exchange !== this.exchange) return;
      this.exchange = undefined;
      if (!keepsAlive) this.close();
      else if (this.parser.buffered > 0 || this.hasEnded || this.socket.isPaused()) this.readSoon();
    });
    this.exchange = exchange;
  }

  private upgrade(head: RequestHead): void {
    const { socket, parser } = this;
    const early = parser.take(parser.buffered);
    socket.removeAllListeners('data');
    this.stopReading();
    this.after(new Tunnel(this, head, early).open(), () => undefined);
  }

  private awaitRequest(): void {
    const { parser } = this;
    this.awaitRest(() => this.refuse(408, 'the message took too long to arrive'));
    const bodyBytes = Math.min(this.exchange?.collectedBytes ?? 0, SMALL_MESSAGE_BYTES);
    this.terminals.arriving(this, parser.headBytes * HEAD_COST + parser.buffered + bodyBytes);
  }

  private stopReading(): void {
    this.isClosing = true;
    this.stopAwaiting();
    this.parser.take(this.parser.buffered);
  }
}
