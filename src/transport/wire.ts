import type { Readable } from 'node:stream';
import type { LimitUser, Priority } from './scheduler.ts';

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

export interface Inbound extends Outbound {
  content: Buffer;
  parsed: Parsed;
  /** Where this message goes, if the rules forward it. */
  upstream: Upstream;
  inFlight: InFlight;
}

/** A terminal's exchange, from when its head or its frame has come until its reply has been written. */
export interface InFlight {
  readonly hasHungUp: boolean;
  /** Runs `listener` if the terminal leaves before it has its reply, or has left already. */
  onHangUp(listener: () => void): void;
  /** Lets the terminal's connection make way for a request's, at the limit of connections (H14). */
  markAsAdvice(): void;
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

/** What became of the bytes. `lost` means that some may have left. */
export type Delivery = { kind: 'replied'; reply: HostReply } | Unsent | { kind: 'lost'; cause: string };
export type Unsent = { kind: 'unsent'; cause: string };

/**
 * One message's way to the host. It is written at most once. A request is simply sent. An advice gets its connection
 * first, once it is `admitted`, and is sent only when its claim is on disk (H3).
 */
export interface Call extends LimitUser {
  readonly delivery: Promise<Delivery>;
  /** Whether a byte may have left. */
  readonly contacted: boolean;
  /** Whether it would get an open connection at once, if it were admitted now. */
  readonly hasFreeConnection: boolean;
  /** Whether it has yet to be admitted, or waits for room among the host's connections. */
  readonly isQueued: boolean;
  /** Whether it has got its connection. */
  readonly isReady: boolean;
  /** Resolves once it has, or never will. It has no deadline while the call is queued. */
  whenReady(): Promise<{ kind: 'ready' } | Unsent>;
  /** If there is no connection yet, or no longer, it waits for one, so `delivery` can still be `unsent`. */
  send(): void;
  /** The caller must call it. It gives up a call still under way. Only an expected reply frees the connection for reuse. */
  end(expected: boolean): void;
}

export interface Upstream {
  /** It does not touch the host yet. */
  call(request: Outbound, priority: Priority): Call;
}

/** The largest message that a protocol is shown whole, after inflating (I3). */
export const MAX_MESSAGE_BYTES = 1024 * 1024;

/** A message up to this size is never refused for want of memory, so large ones cannot crowd out authorisations. */
export const SMALL_MESSAGE_BYTES = 16 * 1024;

/** Gives the reply to a message, or undefined for one that is to pass untouched. */
export type Handler = (request: Inbound) => Promise<Reply> | undefined;

/** A copy of a message that passes, with any content encoding undone. A slow reader slows the message. */
export interface Copy {
  readonly headers: HeaderList;
  readonly content: AsyncIterable<Buffer>;
  /** The first of what has been read from `content`. */
  readonly start: Buffer;
  /** Whether it ended before the message did. */
  readonly wasCut: boolean;
}

/** Why a copy cannot be read on. Its message quotes nothing. */
export class CopyError extends Error {}

export type BatchDelivery = { kind: 'unsent' | 'lost' } | { kind: 'replied'; status: number; reply: Copy };

/** Reads a batch transfer aside (M3), and gives the reason if it could not. */
export type BatchHandler = (request: Copy, delivery: Promise<BatchDelivery>) => Promise<string | undefined>;

/** What is known of an HTTP request before its body. */
export interface RequestStart extends Pick<Outbound, 'method' | 'path' | 'headers'> {
  /** A number if it is stated. */
  length: number | string;
}

/** Looks through one message, piece by piece. */
export interface NameSearch {
  add(piece: Buffer): void;
  /** If nothing more were to come. */
  holdsName(): boolean;
}

/** What a transport must know of a protocol's messages. */
export interface MessageFormat {
  /** A `gateway` stands in for its host, which gets the sender's Host and address. A `client` calls a remote service in its own name. */
  readonly role: 'gateway' | 'client';
  /** Puts an error of the proxy's own into the form that senders expect. */
  formatError?(noAnswer: Reply): Reply;
  /** True if the start of a request's content proves that the handler would leave it alone. */
  ignores(request: RequestStart, start: Buffer): boolean;
  /** Called once for each message that has come whole. It takes no longer than a small message does (H14). */
  parse(message: MessageBytes, side: 'request' | 'reply'): Parsed;
  /** For a message that passes unread (I6). */
  searchFor?(what: 'advice' | 'batch'): NameSearch;
}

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
