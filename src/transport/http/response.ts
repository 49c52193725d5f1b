import { STATUS_CODES } from 'node:http';
import { batchWrites } from '../batch.ts';
import { REPLY_BUDGET, Reservation } from '../byte-budget.ts';
import type { Reply } from '../wire.ts';
import type { HttpConnection } from './connection.ts';
import { type RequestHead, formatHead, hasBody } from './head.ts';
import type { BodyLength } from './parser.ts';

/** Writes one response to a terminal, and decides whether its connection goes on. */
export class HttpResponse {
  hasStarted = false;
  private keepsAlive = false;
  private isChunked = false;

  /** `onEnd` runs once the response has left, or cannot. */
  constructor(
    private readonly terminal: HttpConnection,
    private readonly request: RequestHead | undefined,
    private readonly onEnd: (keepsAlive: boolean) => void,
  ) {}

  send(given: Reply): void {
    const { socket, context } = this.terminal;
    const reply = given.noAnswer ? context.protocol.formatError(given) : given;
    const reservation = new Reservation(REPLY_BUDGET);
    reservation.resize(reply.body.length);
    this.start(reply, reply.body.length);
    socket.write(hasBody(this.request?.method ?? '', reply.status) ? reply.body : '', () => {
      reservation.release();
      this.onEnd(this.keepsAlive);
    });
  }

  /** Writes the head. Then `write` and `end` stream the body. */
  start({ status, reason, headers, endsAtClose }: Omit<Reply, 'body'>, given: BodyLength): void {
    const { request } = this;
    const { socket, parser, context } = this.terminal;
    // A request that is pipelined behind this one needs the connection, though the host's own ends.
    const isChunked = request?.version === '1.1' && (given === 'chunked' || (!parser.isInBody && parser.hasMore));
    const length = typeof given === 'number' ? given : isChunked ? 'chunked' : 'until_close';
    // A terminal may count on the close that its host ends each reply with.
    const needsClose = length === 'until_close' || (endsAtClose === true && !parser.hasMore);
    // What follows a request that needed tolerance is never read, so it cannot be read in two ways (I7).
    const isReadable = !parser.neededTolerance && !parser.isInBody;
    this.keepsAlive = request?.keepsAlive === true && isReadable && !needsClose && !context.tracker.isDraining;
    this.isChunked = length === 'chunked';
    this.hasStarted = true;
    const own = this.keepsAlive
      ? `Connection: keep-alive\r\nKeep-Alive: timeout=${Math.floor(context.limits.idleMs / 1000)}\r\n`
      : 'Connection: close\r\n';
    const startLine = `HTTP/1.1 ${status} ${reason ?? STATUS_CODES[status] ?? ''}`;
    const stated = hasBody(request?.method ?? '', status) ? length : undefined;
    batchWrites(socket);
    socket.write(formatHead(startLine, headers, stated, own), 'latin1');
  }

  write(piece: Buffer): void {
    this.terminal.socket.write(this.isChunked ? chunkOf(piece) : piece);
  }

  end(): void {
    this.terminal.socket.write(this.isChunked ? LAST_CHUNK : '', () => this.onEnd(this.keepsAlive));
  }

  /** Sends `reply` or, if a response has been begun, cuts it off so that half a body does not look whole. */
  fail(reply: Reply): void {
    if (!this.hasStarted) return this.send(reply);
    this.terminal.socket.destroy();
    this.onEnd(false);
  }
}

export const LAST_CHUNK = '0\r\n\r\n';

export function chunkOf(piece: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${piece.length.toString(16)}\r\n`), piece, Buffer.from('\r\n')]);
}
