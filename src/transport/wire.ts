import type { Readable } from 'node:stream';

/** Messages and replies as they travel, whether in HTTP or in frames. */

/** Header names and values in turn, as they were written. */
export type HeaderList = string[];

export interface Outbound extends Partial<Payload> {
  method: string;
  path: string;
  headers: HeaderList;
  body: Buffer;
  parsed?: Parsed;
  /** Set if `body` is only the start of a frame that is still arriving. */
  rest?: Rest | undefined;
}

export interface Rest {
  readonly length: number;
  /** How much of it has yet to arrive. */
  readonly left: number;
  /** It is destroyed before its end if its sender breaks off. */
  readonly pieces: Readable;
}

/** What ties a reply to its request. A part that the message lacks is undefined. */
export interface Exchange {
  /** A rejection answers a request of any kind, and gets no reply itself. */
  role: 'request' | 'response' | 'rejection';
  /** The same for a request and its response. */
  kind: string | undefined;
  xchgId: string | undefined;
  txRef: string | undefined;
  poi: string | undefined;
}

/** A body as it travels, and what it says once any content encoding is undone. */
export interface Payload {
  body: Buffer;
  content: Buffer;
  /** Why `content` is only the start of the message. */
  truncated?: 'oversize' | 'corrupt' | 'no_room';
}

/** What the protocol has made of a message. It travels with the message, and the transport reads only this much. */
export interface Parsed {
  /** Undefined if it is no message of the protocol. */
  readonly exchange: Exchange | undefined;
  /** Set if only the start of a large message has been parsed. It parses all in another thread, and never rejects. */
  readonly parseAll?: (() => Promise<Parsed>) | undefined;
}

/** For a protocol whose replies cannot be tied to their requests. */
export const NOT_PARSED: Parsed = { exchange: undefined };

export interface MessageBytes extends Payload {
  headers: HeaderList;
}

export interface Reply {
  status: number;
  headers: HeaderList;
  body: Buffer;
  /** The host's own words for its status. */
  reason?: string;
  /** Whether the host marked the end of its reply by closing the connection. */
  endsAtClose?: boolean;
  /** Set where the proxy has no answer in the protocol: a transport without status codes stays silent (H1). */
  noAnswer?: true;
}

export interface HostReply extends Reply, Payload {
  parsed: Parsed;
}

/** The largest message that a protocol is shown whole, after inflating (I3). */
export const MAX_MESSAGE_BYTES = 1024 * 1024;

/** A message up to this size is never refused for want of memory, so large ones cannot crowd out authorisations. */
export const SMALL_MESSAGE_BYTES = 16 * 1024;

export function headerValue(headers: HeaderList, lowerCaseName: string): string | undefined {
  for (let index = 0; index < headers.length; index += 2) {
    const name = headers[index];
    if (name?.length === lowerCaseName.length && name.toLowerCase() === lowerCaseName) return headers[index + 1];
  }
  return undefined;
}

/** One line of plain text that claims nothing about the message (H1). */
export function noAnswer(status: number, cause: string, retryAfterSeconds?: number): Reply {
  const headers = ['Content-Type', 'text/plain; charset=utf-8'];
  if (retryAfterSeconds !== undefined) headers.push('Retry-After', String(retryAfterSeconds));
  return { status, headers, body: Buffer.from(`${cause}\n`), noAnswer: true };
}

/** A body with no content encoding. */
export function plain(body: Buffer): Payload {
  return body.length > MAX_MESSAGE_BYTES
    ? { body, content: body.subarray(0, MAX_MESSAGE_BYTES), truncated: 'oversize' }
    : { body, content: body };
}

/** Removes a header, and gives its values. */
export function takeHeader(headers: HeaderList, lowerCaseName: string): string[] {
  const values: string[] = [];
  for (let index = 0; index < headers.length;) {
    const name = headers[index];
    if (name?.length === lowerCaseName.length && name.toLowerCase() === lowerCaseName)
      values.push(headers.splice(index, 2)[1] ?? '');
    else index += 2;
  }
  return values;
}
