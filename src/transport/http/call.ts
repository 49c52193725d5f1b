import { BROKE_OFF, SoleCall } from '../call.ts';
import { type HostConnection, type Pool, agrees } from '../hosts.ts';
import { logIncident } from '../incidents.ts';
import { inflated, isCompressed } from '../inflate.ts';
import { Link, type LinkEnd } from '../link.ts';
import { BufferList, MAX_REPLY_BYTES, REPLY_BUDGET, Reservation } from '../memory.ts';
import { runThisTurn } from '../scheduler.ts';
import {
  type HostReply,
  NOT_PARSED,
  type Outbound,
  type Parsed,
  type Payload,
  SMALL_MESSAGE_BYTES,
  headerValue,
  plain,
} from '../wire.ts';
import { HttpError, HttpParser, type ResponseHead, hasBody, readResponseHead } from './parser.ts';
import { formatRequestHead } from './writer.ts';

const METHODS_WITH_BODY = new Set(['POST', 'PUT', 'PATCH']);
const IN_REQUEST_LINE = Buffer.from('HTTP/');

/** A host may leave the body of a GET unread (RFC 9110, 9.3.1), or that of any request which it turns away. */
function mayPassForRequest({ method, body }: Outbound): boolean {
  return METHODS_WITH_BODY.has(method) ? body.includes(IN_REQUEST_LINE) : body.length > 0;
}

/** One request to an HTTP host, and its whole reply. */
export class HttpCall extends SoleCall {
  /**
   * Whether its connection may carry other exchanges (H6). Hosts close after HTTP/1.0, whatever they say. A frame,
   * which has no path, shares none if it cannot be read: its reply could not be checked (H10).
   */
  private readonly mayShare =
    this.caller.httpVersion !== '1.0' &&
    !this.request.rest &&
    !mayPassForRequest(this.request) &&
    (this.request.path !== '' || this.exchange !== undefined);
  protected readonly link: Link = new Link(this.hosts, this, this.mayShare);
  private readonly parser = new HttpParser('responses');
  private readonly body = new BufferList();
  private readonly reservation = new Reservation(REPLY_BUDGET);
  private connection: HostConnection | undefined;
  private pool: Pool | undefined;
  private askedToKeep = false;
  private head: ResponseHead | undefined;
  private isWhole = false;
  private isReusable = false;

  received(bytes: Buffer): void {
    const { parser, body } = this;
    // Bytes past the reply belong to no request.
    if (this.isWhole) return this.link.close();
    try {
      parser.push(bytes);
      this.head ??= this.readHead();
      if (!this.head) return;
      for (let piece = parser.readBody(); piece; piece = parser.readBody()) body.push(piece);
      if (body.length > MAX_REPLY_BYTES || !this.reservation.resize(body.length))
        throw new HttpError(502, "the host's reply is too large to hold");
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      this.link.close();
      return void this.fail(error.message);
    }
    if (!parser.isInBody) this.complete(this.head);
  }

  override ended(end: LinkEnd): void {
    if (this.isWhole) return;
    if (this.head && this.parser.endsAtClose && end.kind === 'closed') this.complete(this.head);
    else super.ended(end);
  }

  protected write(url: URL): void {
    const { request, link, caller } = this;
    this.connection = link.connection;
    this.pool = link.pool;
    this.askedToKeep = this.pool?.wantsConnection === true && !this.connection?.isFull;
    const length = request.body.length + (request.rest?.length ?? 0);
    const option = this.askedToKeep ? 'keep-alive' : 'close';
    const onWritten = request.rest && ((error?: Error | null) => error && this.fail(BROKE_OFF));
    link.write(formatRequestHead(request, length, url, caller.httpVersion, option), request, onWritten);
    // An advice's response is wanted even after its terminal has gone (H4).
    if (this.priority === 'request') caller.onFin?.(() => link.sendFin());
  }

  protected release(expected: boolean): void {
    this.reservation.release();
    const { connection } = this.link;
    // A host that answers before it has read the whole request would take the rest for the next one.
    const isSound = expected && this.isReusable && connection?.socket.writableLength === 0;
    const isUntouched = !this.contacted && (connection?.exchanges ?? 0) > 0;
    this.link.close(isSound || isUntouched);
  }

  private readHead(): ResponseHead | undefined {
    const { connection, askedToKeep } = this;
    const head = readResponseHead(this.parser, this.request.method, connection?.exchanges === 0);
    if (head && !(askedToKeep && head.keepsAlive)) this.link.expectsClose = true;
    if (head?.length !== 'until_close' || (askedToKeep && head.saysClose)) return head;
    this.pool?.sawNoLength();
    if (askedToKeep) this.link.onSilence(() => void this.endIfOver(head));
    return head;
  }

  /** Some hosts take no notice of a FIN and others drop their reply at one, so it is the last resort. */
  private async endIfOver(head: ResponseHead): Promise<void> {
    const body = this.body.whole();
    const payload = await inflated(body, headerValue(head.headers, 'content-encoding'));
    if (this.isWhole || this.hasEnded || this.body.length > body.length) return;
    const progress = progressOf(payload, headerValue(head.headers, 'content-type'));
    const isAnswerDue = head.status < 300 && this.exchange?.role === 'request';
    if (progress === 'whole') this.complete(head);
    else if (progress === 'unclear' || !isAnswerDue) this.link.sendFin();
  }

  private complete(head: ResponseHead): void {
    this.isWhole = true;
    const body = this.body.whole();
    const encoding = headerValue(head.headers, 'content-encoding');
    const parse = (payload: Payload): void => this.guarded(() => this.parse(head, payload));
    if (encoding !== undefined && isCompressed(encoding)) void inflated(body, encoding).then(parse);
    else runThisTurn(() => parse(plain(body)));
  }

  private parse(head: ResponseHead, { body, content, truncated }: Payload): void {
    const { status, reason, headers } = head;
    const endsAtClose = head.length === 'until_close';
    const reply = { status, reason, headers, body, content, truncated, endsAtClose, parsed: NOT_PARSED };
    const check = (parsed: Parsed): void => {
      reply.parsed = parsed;
      this.guarded(() => this.check(head, reply));
    };
    const parsed = this.hosts.format.parse(reply, 'reply');
    if (parsed.parseAll) void parsed.parseAll().then(check);
    else check(parsed);
  }

  /** The first reply on a connection can only be its request's. A later one must show that it is (H10). */
  private check({ status, length, keepsAlive }: ResponseHead, reply: HostReply): void {
    const { connection, hosts, exchange: asked } = this;
    if (!connection) return;
    const answered = reply.parsed.exchange;
    const isAgreed =
      asked && answered ? agrees(asked, answered) && !connection.isForEarlierPoi(asked, answered) : !asked && !answered;
    if (connection.exchanges > 0 && answered && !isAgreed) {
      logIncident(hosts.monitor, 'stray_replies', this.url?.host ?? '', 'it agrees with no request');
      return void this.fail("the host sent another exchange's reply");
    }
    connection.carried(asked);
    // Error pages often have a length where the application's own replies have none.
    if (isAgreed && status < 300 && length !== 'until_close' && hasBody(this.request.method, status))
      this.pool?.sawLength();
    this.isReusable = isAgreed && this.askedToKeep && keepsAlive && !this.parser.hasMore && !connection.isFull;
    this.replied(reply);
  }
}

const BOUNDARY = /^multipart\/.*boundary="?([^";]+)/i;
const BLANK_START = /^[\s\xef\xbb\xbf\xfe\xff]*/;
/** The first start tag, past any declarations and comments. */
const ROOT = /^(?:\s|<[?!](?!--)[^>]*>|<!--(?:(?!-->).)*-->)*<([^\s<>/!?]+)(?:\s[^<>]*?)?(\/?)>/s;

/** How far a body with no length has come, by its own account. Only XML and multipart mark their ends. */
function progressOf({ content, truncated }: Payload, contentType = ''): 'whole' | 'begun' | 'unclear' {
  if (truncated) return truncated === 'oversize' ? 'unclear' : 'begun';
  // With no NULs and no byte order mark, the tags of UTF-16 read as any others.
  const text = content.toString('latin1').replaceAll('\0', '').replace(BLANK_START, '');
  const boundary = BOUNDARY.exec(contentType)?.[1]?.trim();
  if (boundary) return text.includes(`--${boundary}--`) ? 'whole' : 'begun';
  if (text !== '' && !text.startsWith('<')) return 'unclear';
  const [, root, isEmpty] = ROOT.exec(text.slice(0, SMALL_MESSAGE_BYTES)) ?? [];
  const lastClosed = /^<\/([^\s>]+)\s*>/.exec(text.slice(text.lastIndexOf('</')))?.[1];
  if (root && (isEmpty || lastClosed === root)) return 'whole';
  // A page need not close its tags.
  return root?.toLowerCase() === 'html' ? 'unclear' : 'begun';
}
