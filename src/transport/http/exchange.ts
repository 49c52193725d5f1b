import { BufferList } from '../buffer-list.ts';
import { REQUEST_BUDGET, Reservation } from '../byte-budget.ts';
import type { Sender } from '../call.ts';
import { MAX_FRAME_BYTES } from '../frames/framing.ts';
import { forwarded, take } from '../headers.ts';
import { logBug } from '../incidents.ts';
import { inflated, isCompressed, plain } from '../inflate.ts';
import type { ListenerContext } from '../listener.ts';
import { relay } from '../relay.ts';
import { HostUpstream } from '../upstream.ts';
import { type Inbound, MAX_MESSAGE_BYTES, type Payload, type Reply, headerValue, noAnswer } from '../wire.ts';
import type { HttpConnection } from './connection.ts';
import type { RequestHead } from './head.ts';
import { PassThrough } from './pass-through.ts';
import { HttpResponse } from './response.ts';

/** Headers past this size count as part of the message. */
const USUAL_HEAD_BYTES = 4096;
const NO_ROOM = 'too many large messages at once';

/** Makes a request's headers those that the host is to get. */
export function addressToHost({ context, socket, peer }: HttpConnection, { headers }: RequestHead): void {
  if (context.protocol.role === 'gateway') forwarded(headers, socket, peer);
  else take(headers, 'host');
}

/** One HTTP request: collects as much of it as the rules need, then has them answer it or streams it on. */
export class HttpExchange implements Sender {
  readonly httpVersion: string;
  private state: 'collecting' | 'with_rules' | 'streaming' | 'replying' = 'collecting';
  private readonly context: ListenerContext;
  private readonly response: HttpResponse;
  private readonly encoding: string | undefined;
  private readonly reservation = new Reservation(REQUEST_BUDGET);
  private readonly body = new BufferList();
  private readonly extraHeadBytes: number;
  private shownBytes = 0;
  /** Whether the rules have left the request alone. */
  private isPassing = false;
  private passThrough: PassThrough | undefined;
  private finListener: (() => void) | undefined;
  private hangUpListener: (() => void) | undefined;

  constructor(
    private readonly terminal: HttpConnection,
    private readonly head: RequestHead,
  ) {
    const { context, socket, parser } = terminal;
    this.context = context;
    this.httpVersion = head.version;
    this.extraHeadBytes = Math.max(0, parser.headBytes - USUAL_HEAD_BYTES);
    this.encoding = headerValue(head.headers, 'content-encoding');
    this.response = new HttpResponse(terminal, head, (keepsAlive) => this.finish(keepsAlive));
    addressToHost(terminal, head);
    context.tracker.begin(socket, this);
    if (head.expectsContinue && parser.isInBody) socket.write('HTTP/1.1 100 Continue\r\n\r\n');
  }

  get isWaiting(): boolean {
    return this.state !== 'replying' && !this.terminal.hasEnded;
  }

  get isCollecting(): boolean {
    return this.state === 'collecting';
  }

  get isWithRules(): boolean {
    return this.state === 'with_rules';
  }

  get takesBody(): boolean {
    return this.isCollecting || (this.state === 'streaming' && this.passThrough?.takesBody === true);
  }

  get collectedBytes(): number {
    return this.body.length;
  }

  /** Takes what has arrived of the body. */
  readBody(): void {
    const { parser } = this.terminal;
    if (!this.takesBody) return;
    for (let piece = parser.readBody(); piece; piece = parser.readBody()) this.body.push(piece);
    if (this.passThrough) this.passThrough.write(this.takeBody(), !parser.isInBody);
    else this.collect(!parser.isInBody);
  }

  onFin(listener: () => void): void {
    this.finListener = listener;
    if (this.terminal.hasEnded) this.terminal.readSoon();
  }

  /** The terminal has sent its FIN, or has gone. A request that came whole is still handled: it may be an advice. */
  terminalEnded(): void {
    const { socket, parser } = this.terminal;
    // For an application, a FIN is how giving up looks, and that must be noticed (Q5).
    if (this.context.protocol.role === 'client') socket.destroy();
    if (this.takesBody || (socket.destroyed && this.state === 'streaming'))
      this.abort(noAnswer(400, 'the request did not arrive whole'));
    else if (socket.destroyed) {
      this.hangUpListener?.();
      this.hangUpListener = undefined;
    } else if (!parser.hasMore) this.finListener?.();
  }

  /** Ends an exchange that is not with the rules. */
  abort(reply: Reply): void {
    this.state = 'replying';
    this.body.clear();
    this.reservation.release();
    this.passThrough?.close();
    this.response.fail(reply);
  }

  private collect(isWhole: boolean): void {
    const { body, terminal } = this;
    if (!this.reservation.resize(this.extraHeadBytes + body.length)) return terminal.refuse(503, NO_ROOM);
    if (body.length > MAX_FRAME_BYTES) return terminal.refuse(413, `a frame may be at most ${MAX_FRAME_BYTES} bytes`);
    if (isWhole || (!this.isPassing && body.length > MAX_MESSAGE_BYTES)) return this.inflate(body.whole());
    // Looking again only as the body doubles keeps the work linear however it is split.
    const isDue = body.length > this.shownBytes && (body.length <= 256 || body.length >= this.shownBytes * 2);
    if (!isDue || this.isPassing || isCompressed(this.encoding)) return;
    this.shownBytes = body.length;
    if (this.isIgnored(body.whole())) this.pass();
  }

  private isIgnored(start: Buffer): boolean {
    try {
      return this.context.protocol.ignores(this.head, start);
    } catch (error) {
      logBug(this.context.monitor, error);
      return false;
    }
  }

  private inflate(body: Buffer): void {
    this.state = 'with_rules';
    if (!isCompressed(this.encoding)) return this.handle(plain(body));
    void inflated(body, this.encoding).then((payload) => {
      if (this.reservation.resize(body.length + payload.content.length)) this.handle(payload);
      else this.terminal.refuse(503, NO_ROOM);
    });
  }

  private handle({ body, content, truncated }: Payload): void {
    const { terminal, context } = this;
    const { method, path, headers } = this.head;
    const upstream = new HostUpstream(context.hosts, this);
    const onHangUp = (listener: () => void): void => {
      this.hangUpListener = listener;
      if (terminal.hasEnded) terminal.readSoon();
    };
    const request: Inbound = { method, path, headers, body, content, truncated, upstream, onHangUp };
    const fail = (error: unknown): void => {
      logBug(context.monitor, error);
      this.reply(noAnswer(500, 'the proxy failed'));
    };
    try {
      const replying = this.isPassing ? undefined : context.handle(request);
      if (replying) replying.then((reply) => this.reply(reply), fail);
      else this.pass(request);
    } catch (error) {
      fail(error);
    }
  }

  private pass(request?: Inbound): void {
    const { context, terminal } = this;
    if (!this.isPassing) context.monitor.decided('other', 'passed');
    this.isPassing = true;
    if (!context.hosts.usesFrames) {
      this.state = 'streaming';
      this.passThrough = new PassThrough(terminal, this.head, this, this.response);
    } else if (request && !terminal.parser.isInBody) return this.passAsFrame(request);
    // A frame starts with its length, so nothing can be streamed to a TCP host.
    else this.state = 'collecting';
    terminal.readSoon();
  }

  private passAsFrame(request: Inbound): void {
    if (request.body.length === 0) this.reply(noAnswer(501, 'the host takes only messages, and this request has none'));
    else if (request.truncated && isCompressed(this.encoding))
      this.reply(noAnswer(415, 'send this message uncompressed'));
    else void relay(this.context, request).then(({ reply }) => this.reply(reply));
  }

  private takeBody(): Buffer {
    const bytes = this.body.whole();
    this.body.clear();
    return bytes;
  }

  private reply(reply: Reply): void {
    this.state = 'replying';
    this.finListener = this.hangUpListener = undefined;
    this.response.send(reply);
  }

  private finish(keepsAlive: boolean): void {
    this.state = 'replying';
    this.reservation.release();
    this.terminal.finished(this, keepsAlive);
    this.context.tracker.end(this.terminal.socket, this);
  }
}
