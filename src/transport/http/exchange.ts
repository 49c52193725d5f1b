import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { type HeaderList, MAX_MESSAGE_BYTES, type Payload, type Reply, headerValue, noAnswer } from '../wire.ts';
import { type ConnectionTracker, MAX_PIPELINED } from '../connection-tracker.ts';
import { BufferList } from '../buffer-list.ts';
import { endToEnd, forwarded, take } from '../headers.ts';
import { isCompressed, payloadOf } from '../inflate.ts';
import { type ListenerOptions, logBug } from '../listener.ts';
import type { PassThrough } from './pass-through.ts';

const EMPTY = Buffer.alloc(0);
const NO_ROOM = 'too many large messages at once';

export interface HttpContext extends ListenerOptions {
  tracker: ConnectionTracker;
  passThrough: PassThrough;
}

/** One HTTP request: reads as much of it as the protocol needs, then replies or streams it on. */
export class HttpExchange {
  private readonly socket: Socket;
  private readonly headers: HeaderList;
  private readonly contentEncoding: string | undefined;
  private bufferedBytes = 0;
  /** The exchange is in flight until its response has closed and the protocol has finished, in either order. */
  private holds = 0;
  private closed = false;
  private isOneTooMany = false;
  private onHangUp: (() => void) | undefined;
  private onClose: (() => void) | undefined;

  constructor(
    private readonly context: HttpContext,
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
  ) {
    this.socket = request.socket;
    this.headers = endToEnd(request.rawHeaders);
    if (context.protocol.role === 'gateway') forwarded(this.headers, this.socket);
    else take(this.headers, 'host');
    this.contentEncoding = headerValue(request.rawHeaders, 'content-encoding');
    this.hold();
    response.on('close', () => this.close());
    if (response.socket) return;
    this.watchWhileQueued();
    this.isOneTooMany = context.tracker.exchangesOn(this.socket) > MAX_PIPELINED;
  }

  start(): void {
    // Node stops reading a connection only once replies pile up on it.
    if (this.isOneTooMany) return this.refuse(503, 'too many requests at once on one connection');
    // Any other coding could hide an advice, and is this hop's to undo or refuse.
    const coding = headerValue(this.request.rawHeaders, 'transfer-encoding');
    if (coding !== undefined && coding.toLowerCase() !== 'chunked')
      return this.refuse(501, 'the only transfer coding is chunked');
    // A request that came whole is handled even if its sender has left: it may be an advice.
    if (this.request.complete) this.inspect(this.bufferedBody(), true);
    else if (!this.closed) this.collect();
  }

  /** For a request that asks to change protocols. A tunnel is not waited for in a drain. */
  upgrade(): void {
    this.pass(EMPTY, () => this.close());
  }

  /** Asked for by its length: without one, Node 26 gives only the first of the pieces. */
  private bufferedBody(): Buffer {
    const body = this.request.read(this.request.readableLength) as Buffer | null;
    return body ?? EMPTY;
  }

  /** Node does not close a response that is queued behind a pipelined one when the connection goes. */
  private watchWhileQueued(): void {
    const close = (): void => this.close();
    this.socket.setMaxListeners(0).once('close', close);
    this.response.once('close', () => this.socket.off('close', close));
  }

  private collect(): void {
    const { request } = this;
    const { tracker, limits } = this.context;
    const chunks = new BufferList();
    let shownBytes = 0;
    const deadline = setTimeout(() => refuse(408, 'the message took too long to arrive'), limits.slowSenderMs);
    const stop = (): Buffer => {
      clearTimeout(deadline);
      tracker.slowSenders.delete(this.socket);
      request.off('data', onData).off('end', onEnd).pause();
      const body = chunks.whole();
      // The closures here outlive a refusal, for as long as the sender stays.
      chunks.drop(body.length);
      tracker.free(this.bufferedBytes);
      this.bufferedBytes = 0;
      this.onClose = undefined;
      return body;
    };
    const refuse = (status: number, cause: string): void => {
      stop();
      this.refuse(status, cause);
    };
    const onEnd = (): void => this.inspect(stop(), true);
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      const total = (this.bufferedBytes += chunk.length);
      if (!tracker.buffer(chunk.length, total)) return refuse(503, NO_ROOM);
      if (total > MAX_MESSAGE_BYTES) return this.inspect(stop(), false);
      // Looking again only as the body doubles keeps the work linear however it is split.
      if ((total > 256 && total < shownBytes * 2) || isCompressed(this.contentEncoding)) return;
      shownBytes = total;
      if (!this.isIgnored(chunks.whole())) return;
      request.unshift(stop());
      this.pass(undefined);
    };
    this.onClose = stop;
    tracker.slowSenders.add(this.socket);
    request.on('data', onData).on('end', onEnd);
  }

  private isIgnored(start: Buffer): boolean {
    const { method = '', url: path = '' } = this.request;
    try {
      return this.context.protocol.ignores({ method, path }, start);
    } catch (error) {
      logBug(this.context.monitor, error);
      return false;
    }
  }

  private inspect(body: Buffer, isWhole: boolean): void {
    this.hold();
    // Counted first, since it may have to wait for its turn to be inflated.
    if (!this.makeRoom(body.length)) return;
    const payload = payloadOf(body, this.contentEncoding);
    if (payload instanceof Promise) void payload.then((inflated) => this.handle(inflated, isWhole));
    else this.handle(payload, isWhole);
  }

  private handle({ body, content, cut }: Payload, isWhole: boolean): void {
    const { request, headers } = this;
    const { protocol, monitor, upstream } = this.context;
    const finish = (reply: Reply): void => {
      this.reply(reply);
      this.release();
    };
    const fail = (error: unknown): void => {
      logBug(monitor, error);
      finish(noAnswer(500, 'the proxy failed'));
    };
    if (content.length > body.length && !this.makeRoom(content.length - body.length)) return;
    try {
      const onHangUp = (listener: () => void): void => void (this.onHangUp = listener);
      const replying = protocol.handle({
        method: request.method ?? '',
        path: request.url ?? '',
        headers,
        body,
        content,
        cut,
        upstream,
        onHangUp,
      });
      if (replying) return void replying.then(finish, fail);
    } catch (error) {
      return fail(error);
    }
    if (!isWhole) request.unshift(body);
    this.pass(isWhole ? body : undefined);
    this.release();
  }

  /** If there is no room, refuses the message and ends its handling. */
  private makeRoom(bytes: number): boolean {
    if (this.context.tracker.buffer(bytes, (this.bufferedBytes += bytes))) return true;
    this.refuse(503, NO_ROOM);
    this.release();
    return false;
  }

  private refuse(status: number, cause: string): void {
    this.context.monitor.decided('other', status === 503 ? 'unavailable' : 'invalid');
    this.reply(noAnswer(status, cause));
  }

  private pass(body: Buffer | undefined, upgraded?: () => void): void {
    const { request, response, headers } = this;
    const { passThrough, monitor, limits, tracker } = this.context;
    monitor.decided('other', 'passed');
    if (!upgraded) response.setTimeout(limits.idleMs, () => response.destroy());
    const reply = (answer: Reply): void => this.reply(answer);
    const buffer = (bytes: number): boolean => !this.closed && tracker.buffer(bytes, (this.bufferedBytes += bytes));
    passThrough({
      request,
      response,
      headers,
      body,
      upgraded,
      reply,
      buffer,
      ownHeaders: () => this.ownHeaders(),
    }).catch((error: unknown) => {
      logBug(monitor, error);
      response.destroy();
    });
  }

  private reply(reply: Reply): void {
    const { status, headers, body } = reply.noAnswer ? this.context.protocol.formatError(reply) : reply;
    const { request, response, socket } = this;
    if (this.closed) return;
    try {
      response.writeHead(status, [...headers, 'Content-Length', String(body.length), ...this.ownHeaders()]).end(body);
    } catch (error) {
      logBug(this.context.monitor, error);
      response.destroy();
    }
    if (request.complete) return;
    // Closing at once could reset the connection before the sender has read the reply.
    const deadline = setTimeout(
      () => socket.destroy(),
      status === 408 ? 1000 : this.context.limits.slowSenderMs,
    ).unref();
    request.once('close', () => clearTimeout(deadline)).resume();
  }

  private ownHeaders(): HeaderList {
    return this.context.tracker.draining ? ['Connection', 'close'] : [];
  }

  private close(): void {
    if (this.closed) return;
    this.closed = true;
    this.onClose?.();
    if (!this.response.writableEnded) this.onHangUp?.();
    this.release();
  }

  private hold(): void {
    if (this.holds++ === 0) this.context.tracker.begin(this.socket);
  }

  private release(): void {
    if (--this.holds > 0) return;
    this.context.tracker.free(this.bufferedBytes);
    this.bufferedBytes = 0;
    this.context.tracker.end(this.socket);
  }
}
