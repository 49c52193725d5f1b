import type { Timer } from '../../runtime/clock.ts';
import { type Caller, relay } from '../call.ts';
import { FrameCall } from '../frames/channel.ts';
import { MAX_FRAME_BYTES } from '../frames/framing.ts';
import type { Call, Inbound, Upstream } from '../handler.ts';
import { OWN_FAULT, logBug, logIncident } from '../incidents.ts';
import { cannotBeUndone, inflated, isCompressed, startOnly } from '../inflate.ts';
import { BufferList, NO_ROOM, REQUEST_BUDGET, Reservation } from '../memory.ts';
import type { Priority } from '../scheduler.ts';
import { type RouteContext, TerminalExchange } from '../terminal.ts';
import { UnreadMessage } from '../unread.ts';
import {
  MAX_MESSAGE_BYTES,
  type Outbound,
  type Parsed,
  type Payload,
  type Reply,
  SMALL_MESSAGE_BYTES,
  headerValue,
  noAnswer,
  plain,
} from '../wire.ts';
import { HttpCall } from './call.ts';
import type { RequestHead } from './parser.ts';
import { StreamedCall } from './streamed-call.ts';
import { HttpResponse, type HttpTerminal } from './writer.ts';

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

/** One HTTP request: collects as much of it as the rules need, then has them answer it or streams it on. */
export class HttpExchange implements Caller, Upstream {
  readonly httpVersion: string;
  state: 'collecting' | 'with_rules' | 'streaming' | 'replying' = 'collecting';
  private readonly context: RouteContext;
  private readonly response: HttpResponse;
  private readonly inFlight: TerminalExchange;
  private readonly encoding: string | undefined;
  private readonly isCompressed: boolean;
  private readonly reservation = new Reservation(REQUEST_BUDGET);
  private readonly body = new BufferList();
  private readonly extraHeadBytes: number;
  private shownBytes = 0;
  /** Set once the rules have left the request alone. */
  private unread: UnreadMessage | undefined;
  private streamed: StreamedCall | undefined;
  private pause: Timer | undefined;
  /** It is streamed though its start could be a wrapper's, so it is cut off if an advice follows. */
  private isOnTrust = false;
  private finListener: (() => void) | undefined;

  /** `onEnd` runs once it has written its reply, or never will. */
  constructor(
    private readonly terminal: HttpTerminal,
    private readonly head: RequestHead,
    private readonly onEnd: (keepsAlive: boolean) => void,
  ) {
    const { context, socket, parser } = terminal;
    this.context = context;
    this.httpVersion = head.version;
    this.extraHeadBytes = Math.max(0, parser.headBytes - USUAL_HEAD_BYTES);
    this.encoding = headerValue(head.headers, 'content-encoding');
    this.isCompressed = this.encoding !== undefined && isCompressed(this.encoding);
    this.response = new HttpResponse(terminal, head, (keepsAlive) => this.finish(keepsAlive));
    terminal.addressToHost(head);
    this.inFlight = new TerminalExchange(terminal);
    if (head.expectsContinue && parser.isInBody) socket.write('HTTP/1.1 100 Continue\r\n\r\n');
  }

  get isWaiting(): boolean {
    return this.state !== 'replying' && !this.terminal.hasEnded;
  }

  get isCollecting(): boolean {
    return this.state === 'collecting';
  }

  get takesBody(): boolean {
    return this.isCollecting || (this.state === 'streaming' && this.streamed?.takesBody === true);
  }

  get collectedBytes(): number {
    return this.body.length;
  }

  call(request: Outbound, priority: Priority): Call {
    const { hosts } = this.context;
    const call = new (hosts.usesFrames ? FrameCall : HttpCall)(hosts, request, this, priority);
    return request.truncated === 'no_room' ? call.fail(NO_ROOM) : call;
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
    if (this.streamed) this.streamed.write(this.takeBody(), !parser.isInBody);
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
    else if (!socket.destroyed && !parser.hasMore) this.finListener?.();
  }

  /** Ends an exchange that is not with the rules. */
  abort(reply: Reply): void {
    this.state = 'replying';
    void this.unread?.close(this.streamed?.hasLeft === true);
    this.body.clear();
    this.reservation.release();
    this.streamed?.close();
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
    if (!isDue || this.unread || this.isCompressed) return;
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
    if (!this.isCompressed) return this.parse(plain(body));
    this.terminal.after(inflated(body, this.encoding), (payload) => {
      if (this.reservation.resize(body.length + payload.content.length)) this.parse(payload);
      else this.showStart(payload.content);
    });
  }

  private lackRoom(): void {
    const start = this.body.start(SMALL_MESSAGE_BYTES);
    this.state = 'with_rules';
    if (!this.isCompressed) this.showStart(start);
    else this.terminal.after(inflated(start, this.encoding), ({ content }) => this.showStart(content));
  }

  /** With no room for a message, the rules list it if it is an advice. One that they leave alone needs no room. */
  private showStart(content: Buffer): void {
    this.reservation.resize(this.body.length);
    // An application keeps its own payment until it has an answer.
    if (this.unread || this.context.protocol.role === 'client') this.terminal.refuse(503, NO_ROOM);
    else this.parse(startOnly(content));
  }

  private parse(payload: Payload): void {
    const parsed = this.parsedOf(payload);
    if (!parsed.parseAll || this.unread) this.handle(payload, parsed);
    else this.terminal.after(parsed.parseAll(), (whole) => this.handle(payload, whole));
  }

  private parsedOf({ body, content, truncated }: Payload): Parsed {
    return this.context.protocol.parse({ body, content, truncated, headers: this.head.headers }, 'request');
  }

  private handle({ body, content, truncated }: Payload, parsed: Parsed): void {
    const { terminal, context, inFlight } = this;
    const { method, path, headers } = this.head;
    const hasRoom = truncated !== 'no_room';
    const request = { method, path, headers, body, content, truncated, parsed, upstream: this, inFlight };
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
      this.streamed = new StreamedCall(terminal, this.head, this, this.response, this.unread);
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
    const isInflated = this.isCompressed && !request?.content.subarray(0, 16).equals(body.subarray(0, 16));
    const content = (isInflated && request?.content) || body;
    unread.add(body, content);
    if (isInflated && request?.truncated && !unread.isBatch) unread.end('it could not be inflated whole');
    // Some senders name their character set as the encoding.
    else if (
      content.length > 0 &&
      cannotBeUndone(encoding) &&
      !(request?.parsed ?? this.parsedOf(plain(content))).exchange
    )
      unread.end('its content encoding cannot be undone');
    else if (!terminal.parser.isInBody) unread.end();
    return unread;
  }

  private passAsFrame(request: Inbound): void {
    if (request.body.length === 0) this.reply(noAnswer(501, 'the host takes only messages, and this request has none'));
    else if (request.truncated && this.isCompressed) this.reply(noAnswer(415, 'send this message uncompressed'));
    else this.terminal.after(this.relay(request), (reply) => this.reply(reply));
  }

  private async relay(request: Inbound): Promise<Reply> {
    const relayed = await relay(this.context, request);
    await this.unread?.closeAfter(relayed);
    return relayed.reply;
  }

  private drained(): void {
    this.streamed?.resume();
    this.terminal.readSoon();
  }

  private takeBody(): Buffer {
    const bytes = this.body.whole();
    this.body.clear();
    return bytes;
  }

  private reply(reply: Reply): void {
    this.state = 'replying';
    this.finListener = undefined;
    this.response.send(reply);
  }

  private finish(keepsAlive: boolean): void {
    this.state = 'replying';
    void this.unread?.close(false);
    this.reservation.release();
    this.onEnd(keepsAlive);
    this.inFlight.end();
  }
}
