import type { LimitUser, Priority } from './scheduler.ts';
import type { HeaderList, HostReply, MessageBytes, Outbound, Parsed, Reply } from './wire.ts';

/** What the transport gives to whoever handles a message, and what it asks of them. */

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

/** What became of the bytes. `lost` means that some may have left. */
export type CallResult = { kind: 'replied'; reply: HostReply } | Unsent | { kind: 'lost'; cause: string };
export type Unsent = { kind: 'unsent'; cause: string };

/**
 * One message's way to the host. It is written at most once. A request is simply sent. An advice gets its connection
 * first, once it is `admitted`, and is sent only when its claim is on disk (H3).
 */
export interface Call extends LimitUser {
  readonly result: Promise<CallResult>;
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
  /** If there is no connection yet, or no longer, it waits for one, so `result` can still be `unsent`. */
  send(): void;
  /** The caller must call it. It gives up a call still under way. Only an expected reply frees the connection for reuse. */
  end(expected: boolean): void;
}

export interface Upstream {
  /** That of an HTTP terminal, in which the host is spoken to. */
  readonly httpVersion?: string | undefined;
  /** It does not touch the host yet. */
  call(request: Outbound, priority: Priority): Call;
}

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

export type BatchCallResult = { kind: 'unsent' | 'lost' } | { kind: 'replied'; status: number; reply: Copy };

/** Reads a batch transfer aside (M3), and gives the reason if it could not. */
export type BatchHandler = (request: Copy, result: Promise<BatchCallResult>) => Promise<string | undefined>;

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
