import type { Caller } from '../call.ts';
import { Link, type LinkEnd, type LinkEvents } from '../link.ts';
import type { UnreadMessage } from '../unread.ts';
import { noAnswer } from '../wire.ts';
import { HttpError, HttpParser, type RequestHead, readResponseHead } from './parser.ts';
import { type HttpResponse, type HttpTerminal, LAST_CHUNK, chunkOf, formatRequestHead } from './writer.ts';

/**
 * Streams a request that the rules leave alone to an HTTP host, and its response back (D3).
 * Nothing shows whose the response is, so the connection is used for no other (H10).
 */
export class StreamedCall implements LinkEvents {
  private readonly link: Link;
  private readonly parser = new HttpParser('responses');
  private isRequestWhole = false;
  private isClosed = false;

  constructor(
    private readonly terminal: HttpTerminal,
    private readonly request: RequestHead,
    private readonly caller: Caller,
    private readonly response: HttpResponse,
    private readonly unread: UnreadMessage,
  ) {
    this.link = new Link(terminal.context.hosts, this);
    this.link.open('request');
  }

  get use(): LinkEvents['use'] {
    return this.caller.isWaiting ? 'needed' : 'abandoned';
  }

  get takesBody(): boolean {
    const { link } = this;
    if (this.isRequestWhole || this.unread.isBehind) return false;
    return link.isOpen && link.connection?.socket.writableNeedDrain === false;
  }

  get hasLeft(): boolean {
    return this.link.hasWritten;
  }

  opened(url: URL): void {
    const { request, link, terminal } = this;
    const socket = link.connection?.socket;
    link.startUsing();
    // Some hosts read a request with one call, so the head leaves together with what has come of the body.
    socket?.cork();
    socket?.on('drain', () => terminal.readSoon());
    socket?.write(formatRequestHead(request, request.length, url, request.version), 'latin1');
    terminal.read();
    socket?.uncork();
  }

  write(piece: Buffer, isLast: boolean): void {
    const socket = this.link.connection?.socket;
    const isChunked = this.request.length === 'chunked';
    if (piece.length > 0) socket?.write(isChunked ? chunkOf(piece) : piece);
    if (!isLast) return;
    if (isChunked) socket?.write(LAST_CHUNK);
    this.isRequestWhole = true;
    this.caller.onFin?.(() => this.link.sendFin());
  }

  received(bytes: Buffer): void {
    const { socket } = this.terminal;
    try {
      this.parser.push(bytes);
      this.relay();
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      this.ended({ kind: 'broken', cause: error.message });
    }
    if (socket.writableNeedDrain || this.unread.isReplyBehind) this.link.connection?.socket.pause();
    if (socket.writableNeedDrain) socket.once('drain', () => this.resume());
  }

  /** Reads on in the reply, unless the terminal or the copy is still behind. */
  resume(): void {
    if (!this.terminal.socket.writableNeedDrain && !this.unread.isReplyBehind) this.link.connection?.socket.resume();
  }

  ended({ kind, cause }: LinkEnd): void {
    this.finish(kind !== 'unsent' && this.hasLeft, () => {
      if (this.parser.endsAtClose && kind === 'closed') this.response.end();
      else this.response.fail(noAnswer(502, `no answer from the host: ${cause}`));
    });
  }

  close(): void {
    this.isClosed = true;
    this.link.close();
  }

  private relay(): void {
    const { parser, response } = this;
    if (!response.hasStarted) {
      const head = readResponseHead(parser, this.request.method);
      if (!head) return;
      this.unread.replied(head.status, head.headers);
      response.start(head, head.length);
    }
    const pieces: Buffer[] = [];
    for (let piece = parser.readBody(); piece; piece = parser.readBody()) pieces.push(piece);
    for (const piece of pieces) this.unread.addReply(piece);
    const write = (): void => pieces.forEach((piece) => response.write(piece));
    if (parser.isInBody) return write();
    this.finish(true, () => {
      write();
      response.end();
    });
  }

  private finish(hasLeft: boolean, endResponse: () => void): void {
    this.link.close();
    const storing = this.unread.close(hasLeft);
    if (storing) this.terminal.after(storing, () => this.isClosed || endResponse());
    else endResponse();
  }
}
