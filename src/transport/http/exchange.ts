import type { Timer } from '../../runtime/clock.ts';
import { BufferList } from '../buffer-list.ts';
import { NO_ROOM, REQUEST_BUDGET, Reservation } from '../byte-budget.ts';
import type { Sender } from '../call.ts';
import { MAX_FRAME_BYTES } from '../frames/framing.ts';
import { forwarded, take } from '../headers.ts';
import { OWN_FAULT, logBug, logIncident } from '../incidents.ts';
import { cannotBeUndone, inflated, isCompressed, plain, startOnly } from '../inflate.ts';
import type { ListenerContext } from '../listener.ts';
import { relay } from '../relay.ts';
import { UnreadMessage } from '../unread.ts';
import { HostUpstream, refusing } from '../upstream.ts';
import {
  type Inbound,
  MAX_MESSAGE_BYTES,
  type Payload,
  type Reply,
  SMALL_MESSAGE_BYTES,
  headerValue,
  noAnswer,
} from '../wire.ts';
import type { HttpConnection } from './connection.ts';
import type { RequestHead } from './head.ts';
import { PassThrough } from './pass-through.ts';
import { HttpResponse } from './response.ts';

/** Headers past this size count as part of the message. */
const USUAL_HEAD_BYTES = 4096;
/** A sender that has written only plain text, and then nothing for this long, may be waiting for the host to answer. */
const DIALOGUE_PAUSE_MS = 1000;
/** More than blanks and a byte order mark, with no sign of XML, a form or a boundary. */
const PLAIN_TEXT = /^(?=.*[!-~])(?!.*--)[^<=%]+$/s;
const START_OF_XML = /^(?=.)[\xEF\xBB\xBF \t\r\n]*(?:<[?!\w]|<?$)/s;
const BASE64_LINES = /^(?:[\w+/-]{32,}\s+)*[\w+/-]*$/;

/** In base64, XML begins with a P, and a byte order mark with a 7. */
function isPlainText(text: string): boolean {
  if (!PLAIN_TEXT.test(text) || /^[P7]$/.test(text)) return false;
  return !BASE64_LINES.test(text) || !START_OF_XML.test(Buffer.from(text, 'base64').toString('latin1'));
}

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
  /** Set once the rules have left the request alone. */
  private unread: UnreadMessage | undefined;
  private passThrough: PassThrough | undefined;
  private pause: Timer | undefined;
  /** It is streamed though its start could be a wrapper's, so it is cut off if an advice follows. */
  private isOnTrust = false;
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
    this.pause?.cancel();
    for (let piece = parser.readBody(); piece; piece = parser.readBody()) {
      this.body.push(piece);
      this.unread?.add(piece);
    }
    if (this.isOnTrust && this.unread?.holdsAdvice) {
      this.unread = undefined;
      return this.terminal.refuse(408, 'the body paused before it showed an advice, which was not sent; send it again');
    }
    if (!parser.isInBody) this.unread?.end();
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
    void this.unread?.close(this.passThrough?.hasLeft === true);
    this.body.clear();
    this.reservation.release();
    this.passThrough?.close();
    this.response.fail(reply);
  }

  private collect(isWhole: boolean): void {
    const { body, terminal } = this;
    if (!this.reservation.resize(this.extraHeadBytes + body.length)) return this.lackRoom();
    if (body.length > MAX_FRAME_BYTES) return terminal.refuse(413, `a frame may be at most ${MAX_FRAME_BYTES} bytes`);
    if (isWhole || (!this.unread && body.length > MAX_MESSAGE_BYTES)) return this.inflate(body.whole());
    if (body.length <= SMALL_MESSAGE_BYTES) this.passAfterPause();
    // Looking again only as the body doubles keeps the work linear however it is split.
    const isDue = body.length > this.shownBytes && (body.length <= 256 || body.length >= this.shownBytes * 2);
    if (!isDue || this.unread || isCompressed(this.encoding)) return;
    this.shownBytes = body.length;
    if (this.isIgnored(body.whole())) this.pass();
  }

  /** Plain text may be the start of a form's field name or of a preamble, but its sender must not wait for ever (D3). */
  private passAfterPause(): void {
    const { context, head, body } = this;
    if (head.length !== 'chunked' || this.encoding || context.hosts.usesFrames || !context.protocol.searchFor) return;
    this.pause = context.clock.after(DIALOGUE_PAUSE_MS, () => {
      if (!this.isCollecting || !isPlainText(body.whole().toString('latin1'))) return;
      this.isOnTrust = true;
      this.pass();
    });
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
    if (!isCompressed(this.encoding)) return this.preread(plain(body));
    this.terminal.after(inflated(body, this.encoding), (payload) => {
      if (this.reservation.resize(body.length + payload.content.length)) this.preread(payload);
      else this.showStart(payload.content);
    });
  }

  private lackRoom(): void {
    const start = this.body.start(SMALL_MESSAGE_BYTES);
    this.state = 'with_rules';
    if (!isCompressed(this.encoding)) this.showStart(start);
    else this.terminal.after(inflated(start, this.encoding), ({ content }) => this.showStart(content));
  }

  /** With no room for a message, the rules list it if it is an advice. One that they leave alone needs no room. */
  private showStart(content: Buffer): void {
    this.reservation.resize(this.body.length);
    // An application keeps its own payment until it has an answer.
    if (this.unread || this.context.protocol.role === 'client') this.terminal.refuse(503, NO_ROOM);
    else this.handle(startOnly(content));
  }

  private preread(payload: Payload): void {
    const reading = this.unread
      ? undefined
      : this.context.protocol.preread?.({ ...payload, headers: this.head.headers }, 'request');
    if (reading) this.terminal.after(reading, () => this.handle(payload));
    else this.handle(payload);
  }

  private handle({ body, content, truncated }: Payload): void {
    const { terminal, context } = this;
    const { method, path, headers } = this.head;
    const hasRoom = truncated !== 'no_room';
    const upstream = hasRoom ? new HostUpstream(context.hosts, this) : refusing(NO_ROOM);
    const onHangUp = (listener: () => void): void => {
      this.hangUpListener = listener;
      if (terminal.hasEnded) terminal.readSoon();
    };
    const markAsAdvice = (): void => context.tracker.markAsAdvice(terminal.socket, this);
    const request: Inbound = { method, path, headers, body, content, truncated, upstream, onHangUp, markAsAdvice };
    const fail = (error: unknown): void => {
      logBug(context.monitor, error);
      this.reply(noAnswer(500, OWN_FAULT));
    };
    try {
      const replying = this.unread ? undefined : context.handle(request);
      if (!replying) return hasRoom || !context.hosts.usesFrames ? this.pass(request) : terminal.refuse(503, NO_ROOM);
      replying.then((reply) => this.reply(reply)).catch(fail);
      if (hasRoom) return;
      logIncident(context.monitor, 'refused_connections', terminal.peer, NO_ROOM);
      this.body.clear();
      this.reservation.release();
    } catch (error) {
      fail(error);
    }
  }

  private pass(request?: Inbound): void {
    const { context, terminal } = this;
    this.unread ??= this.startUnread(request);
    if (!context.hosts.usesFrames) {
      this.state = 'streaming';
      this.passThrough = new PassThrough(terminal, this.head, this, this.response, this.unread);
    } else if (request && !terminal.parser.isInBody) return this.passAsFrame(request);
    // A frame starts with its length, so nothing can be streamed to a TCP host.
    else this.state = 'collecting';
    terminal.readSoon();
  }

  private startUnread(request: Inbound | undefined): UnreadMessage {
    const { context, terminal, encoding } = this;
    const unread = new UnreadMessage(context, terminal.peer, this.head.headers, () => this.drained());
    const body = this.body.whole();
    // A body may only claim to be compressed.
    const isInflated = isCompressed(encoding) && !request?.content.subarray(0, 16).equals(body.subarray(0, 16));
    const content = (isInflated && request?.content) || body;
    unread.add(body, content);
    if (isInflated && request?.truncated && !unread.isBatch) unread.end('it could not be inflated whole');
    // Some senders name their character set as the encoding.
    else if (content.length > 0 && cannotBeUndone(encoding) && !context.protocol.exchangeOf(content))
      unread.end('its content encoding cannot be undone');
    else if (!terminal.parser.isInBody) unread.end();
    return unread;
  }

  private passAsFrame(request: Inbound): void {
    if (request.body.length === 0) this.reply(noAnswer(501, 'the host takes only messages, and this request has none'));
    else if (request.truncated && isCompressed(this.encoding))
      this.reply(noAnswer(415, 'send this message uncompressed'));
    else this.terminal.after(this.relay(request), (reply) => this.reply(reply));
  }

  private async relay(request: Inbound): Promise<Reply> {
    const relayed = await relay(this.context, request);
    await this.unread?.closeAfter(relayed);
    return relayed.reply;
  }

  private drained(): void {
    this.passThrough?.resume();
    this.terminal.readSoon();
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
    void this.unread?.close(false);
    this.reservation.release();
    this.terminal.finished(this, keepsAlive);
    this.context.tracker.end(this.terminal.socket, this);
  }
}
