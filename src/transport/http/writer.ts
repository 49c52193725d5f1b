import { STATUS_CODES } from 'node:http';
import type { TerminalConnection } from '../terminal.ts';
import { type HeaderList, type Outbound, type Reply, headerValue } from '../wire.ts';
import { type BodyLength, type HttpParser, type RequestHead, hasBody, isNamed } from './parser.ts';

const NOT_FOR_A_HEAD = /[^\x01-\x09\x0b\x0c\x0e-\xff]/g; // oxlint-disable-line no-control-regex

/**
 * Writes a head in the standard's strictest form, whatever was tolerated in reading it. `length` replaces any
 * Content-Length among the headers, in that one's place and spelling (H7). With no `length`, they stay as they are.
 */
function formatHead(startLine: string, headers: HeaderList, length: BodyLength | undefined, own: string): string {
  let head = `${startLine.replace(NOT_FOR_A_HEAD, ' ')}\r\n`;
  let unsaid = length;
  for (let index = 0; index < headers.length; index += 2) {
    const name = headers[index] ?? '';
    if (length === undefined || !isNamed(name, 'content-length'))
      head += `${name}: ${headers[index + 1]?.replace(NOT_FOR_A_HEAD, ' ')}\r\n`;
    else if (typeof unsaid === 'number') {
      head += `${name}: ${unsaid}\r\n`;
      unsaid = undefined;
    }
  }
  if (typeof unsaid === 'number') head += `Content-Length: ${unsaid}\r\n`;
  if (unsaid === 'chunked') head += 'Transfer-Encoding: chunked\r\n';
  return `${head}${own}\r\n`;
}

/** The head of a request to the host at `url`. A message that came with no path, in a frame, takes the URL's. */
export function formatRequestHead(
  { method, path, headers }: Pick<Outbound, 'method' | 'path' | 'headers'>,
  length: BodyLength,
  url: URL,
  version = '1.1',
  connection: 'close' | 'keep-alive' = 'close',
): string {
  const startLine = `${method} ${path || url.pathname + url.search} HTTP/${version}`;
  const all = headerValue(headers, 'host') === undefined ? ['Host', url.host, ...headers] : headers;
  const statesLength = length !== 0 || method === 'POST' || headerValue(headers, 'content-length') !== undefined;
  return formatHead(startLine, all, statesLength ? length : undefined, `Connection: ${connection}\r\n`);
}

/** An HTTP terminal's connection, as the exchange at hand sees it. */
export interface HttpTerminal extends TerminalConnection {
  readonly parser: HttpParser;
  /** Goes on with `next` once `work` is done. A fault in either fails the exchange. */
  after<T>(work: Promise<T>, next: (result: T) => void): void;
  /** Answers a request that no rule will see, and ends the connection. */
  refuse(status: number, cause: string): void;
  /** Makes a request's headers those that the host is to get. */
  addressToHost(head: RequestHead): void;
  close(): void;
}

/** Writes one response to a terminal, and decides whether its connection goes on. */
export class HttpResponse {
  hasStarted = false;
  private keepsAlive = false;
  private isChunked = false;

  /** `onEnd` runs once the response has left, or cannot. */
  constructor(
    private readonly terminal: HttpTerminal,
    private readonly request: RequestHead | undefined,
    private readonly onEnd: (keepsAlive: boolean) => void,
  ) {}

  send(given: Reply): void {
    const reply = (given.noAnswer && this.terminal.context.protocol.formatError?.(given)) || given;
    const body = hasBody(this.request?.method ?? '', reply.status) ? reply.body : '';
    this.terminal.write(this.headOf(reply, reply.body.length), body, () => this.onEnd(this.keepsAlive));
  }

  /** Writes the head. Then `write` and `end` stream the body. */
  start(head: Omit<Reply, 'body'>, length: BodyLength): void {
    this.terminal.write(this.headOf(head, length), '', () => undefined);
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

  private headOf({ status, reason, headers, endsAtClose }: Omit<Reply, 'body'>, given: BodyLength): string {
    const { request } = this;
    const { parser, context, terminals } = this.terminal;
    // A request that is pipelined behind this one needs the connection, though the host's own ends.
    const isChunked = request?.version === '1.1' && (given === 'chunked' || (!parser.isInBody && parser.hasMore));
    const length = typeof given === 'number' ? given : isChunked ? 'chunked' : 'until_close';
    // A terminal may count on the close that its host ends each reply with.
    const needsClose = length === 'until_close' || (endsAtClose === true && !parser.hasMore);
    // What follows a request that needed tolerance is never read, so it cannot be read in two ways (I7).
    const isReadable = !parser.neededTolerance && !parser.isInBody;
    this.keepsAlive = request?.keepsAlive === true && isReadable && !needsClose && !terminals.isDraining;
    this.isChunked = length === 'chunked';
    this.hasStarted = true;
    const own = this.keepsAlive
      ? `Connection: keep-alive\r\nKeep-Alive: timeout=${Math.floor(context.limits.idleMs / 1000)}\r\n`
      : 'Connection: close\r\n';
    const startLine = `HTTP/1.1 ${status} ${reason ?? STATUS_CODES[status] ?? ''}`;
    const stated = hasBody(request?.method ?? '', status) ? length : undefined;
    return formatHead(startLine, headers, stated, own);
  }
}

export const LAST_CHUNK = '0\r\n\r\n';

export function chunkOf(piece: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${piece.length.toString(16)}\r\n`), piece, Buffer.from('\r\n')]);
}
