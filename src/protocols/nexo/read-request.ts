import { type Summary, plainNumber } from '../../ledger/summary.ts';
import type { Inbound, RequestStart } from '../../transport/handler.ts';
import { type Exchange, MAX_MESSAGE_BYTES, type Parsed, type Payload, headerValue } from '../../transport/wire.ts';
import { type Advice, readAdvice, salvagedCounter, salvagedSummary } from './advice.ts';
import { type Echo, echoOf } from './compose.ts';
import {
  type AdviceElements,
  Message,
  adviceTypeOf,
  asciiFromUtf16,
  exchangeOf,
  findInStart,
  findMessage,
  reread,
} from './message.ts';
import { namesAdvice } from './name-search.ts';
import { mayHoldMessage } from './wrappers/base64.ts';
import { isEncoded } from './wrappers/unwrap.ts';
import { value } from './xml/reader.ts';

type Truncation = Payload['truncated'];

/** All that the rules need of a terminal's message. Only a large one has `echo`: a small one is read again. */
export type RequestReading = { exchange?: Exchange | undefined; echo?: Echo } & (
  | { kind: 'other' }
  /** It was cut short before it showed whether it is an advice. */
  | { kind: 'undecided' }
  | { kind: 'request'; name: string; copy: string; createdAt: string | undefined; fields: Partial<Summary> }
  | { kind: 'advice'; type: AdviceElements; problem: Truncation | 'wide'; advice?: Advice | UnreadableAdvice }
);
type Known = { exchange: Exchange; echo: Echo };
type AdviceReading = Extract<RequestReading, { kind: 'advice' }>;

export interface UnreadableAdvice {
  problem: 'wide' | 'oversize' | 'no_room' | { fault: string };
  summary: Summary;
  isRetransmission: boolean;
}

/** A terminal's message, which is read no further than it is asked about. */
export class ParsedRequest implements Parsed {
  constructor(
    readonly reading: RequestReading,
    /** Kept only while something is left to read, since a tree that outlives the host's answer is dear to collect. */
    private message?: Message,
    readonly parseAll?: () => Promise<ParsedRequest>,
  ) {}

  get exchange(): Exchange | undefined {
    return (this.reading.exchange ??= this.message && exchangeOf(this.message));
  }

  /** Most of the work on an advice. */
  readAdvice(): Advice | UnreadableAdvice {
    const { reading, message } = this;
    const advice = reading.kind === 'advice' && (reading.advice ??= message && adviceIn(message, reading));
    if (!advice) throw new Error('a message that is no advice was read as one');
    // To read on through the start of each advice that there is no room for would hold up authorisations.
    if (!reading.problem) [reading.exchange, this.message] = [this.exchange, undefined];
    return advice;
  }

  /** For an advice that must wait, and whose MAC is not checked. Each of its strings keeps the whole message's text alive. */
  dropText(): Advice {
    const reading = this.reading as AdviceReading & { advice: Advice };
    const { trailer } = reading.advice;
    if (trailer) trailer.written = trailer.covered.text = '';
    const [advice, exchange] = structuredClone([reading.advice, reading.exchange] as const);
    return Object.assign(reading, { advice: Object.assign(advice, { type: reading.type }), exchange }).advice;
  }
}

/** With `known`, which is for a large request, it is parsed no further than its header. */
export function readRequest(
  content: Buffer,
  truncated: Truncation,
  contentType?: string,
  known?: Known,
): ParsedRequest {
  const { reading, message } = readingOf(content, truncated, contentType, known?.exchange);
  if (known) Object.assign(reading, known);
  return new ParsedRequest(reading, reading.kind === 'request' ? undefined : message);
}

/** As plain data, with nothing left to read. */
export function readWholeRequest(content: Buffer, truncated: Truncation, contentType?: string): RequestReading {
  const { reading, message } = readingOf(content, truncated, contentType);
  if (!message) return reading;
  if (reading.kind === 'advice') reading.advice = adviceIn(message, reading);
  return { ...reading, exchange: exchangeOf(message), echo: echoOf(message) };
}

/** For a reply of the proxy's own. */
export function echoFor({ parsed, content, headers }: Inbound): Echo {
  const { echo } = (parsed as ParsedRequest).reading;
  if (echo) return echo;
  const message = reread(content, headerValue(headers, 'content-type'));
  // It reads as far as the last field that a reply needs.
  exchangeOf(message);
  return echoOf(message);
}

function readingOf(
  content: Buffer,
  truncated: Truncation,
  contentType: string | undefined,
  knownExchange?: Exchange,
): { reading: RequestReading; message?: Message } {
  const wide = asciiFromUtf16(content);
  const message = findMessage(wide ?? content, contentType);
  if (!(message instanceof Message)) {
    // An advice could be hiding behind so much padding, or in the rest of a wrapper that there is no room for.
    const mayHide = message === 'undecided' || (message === 'empty' && truncated === 'no_room');
    return { reading: { kind: mayHide && truncated && truncated !== 'corrupt' ? 'undecided' : 'other' } };
  }
  const type = adviceTypeOf(message);
  if (type) {
    const problem = wide ? 'wide' : message.location.isOversize ? 'oversize' : truncated;
    return { message, reading: { kind: 'advice', type, problem } };
  }
  const copy = !wide && !truncated && isCheckedRequest(message) ? copyOf(message) : undefined;
  if (copy === undefined) return { message, reading: { kind: 'other' } };
  const { name, header } = message;
  const [fields, exchange] = [headerSummary(message), knownExchange ?? exchangeOf(message)];
  return { message, reading: { kind: 'request', name, copy, createdAt: header.createdAt, fields, exchange } };
}

function adviceIn(message: Message, { type, problem }: AdviceReading): Advice | UnreadableAdvice {
  if (problem === 'corrupt') return unreadable(message, { fault: 'the compressed body is damaged' });
  if (problem) return unreadable(message, problem);
  const advice = readAdvice(message, type);
  return typeof advice === 'string' ? unreadable(message, { fault: advice }) : advice;
}

function unreadable(message: Message, problem: UnreadableAdvice['problem']): UnreadableAdvice {
  return { problem, summary: salvagedSummary(message), isRetransmission: Number(salvagedCounter(message) ?? 0) !== 0 };
}

/** Messages other than advices that get a duplicate check (D2, D3). */
export function isCheckedRequest({ name }: Message): boolean {
  return name !== 'AccptrDgnstcReq' && (name.endsWith('Req') || name.endsWith('Advc'));
}

/** The text that two copies of one request share (D1), or undefined if the request cannot be compared. */
export function copyOf(message: Message): string | undefined {
  const { xml, body, header } = message;
  if (!body || header.createdAt === undefined || xml.fault !== undefined) return undefined;
  // The body is not parsed: it ends at the last tag of its name.
  const end = xml.source.lastIndexOf(`</${body.qualifiedName}`);
  if (end < body.contentStart) return undefined;
  const { initiator, function: messageFunction = '', exchangeId = '', counter = '0', createdAt } = header;
  const sender = value(initiator, 'Id') ?? '';
  const content = xml.source.slice(xml.startOf(body), end);
  return `${sender}\0${messageFunction}\0${plainNumber(exchangeId)}\0${plainNumber(counter)}\0${createdAt}\0${content}`;
}

/** For a request, whose body is not read. */
function headerSummary({ header }: Message): Partial<Summary> {
  return {
    initiator: value(header.initiator, 'Id')?.slice(0, 35),
    function: header.function?.slice(0, 4),
    xchgId: header.exchangeId?.slice(0, 18),
  };
}

/** Each look is on the thread that carries authorisations, so it parses no more than this (H14). */
const PARSED_BYTES = 4096;
/** A body that is too long to be protected is searched only this far for an advice to refuse, and then streamed (D3). */
const SEARCHED_BYTES = 64 * 1024;

/**
 * Whether the start of a request shows that it is neither an advice nor a request that gets a duplicate check,
 * whatever follows. Where the network cuts a message must never decide.
 */
export function provesNoRuleApplies({ headers, length }: RequestStart, start: Buffer): boolean {
  // Too short to show a whole byte order mark, or the width of a character.
  if (start.length < 4) return false;
  const found = findInStart(start, PARSED_BYTES, headerValue(headers, 'content-type'));
  if (found instanceof Message) return !adviceTypeOf(found) && !isCheckedRequest(found) && isFinal(found, start);
  if (found === 'foreign') return true;
  if (found === 'undecided' || typeof length !== 'number' || length <= MAX_MESSAGE_BYTES) return false;
  return start.length >= SEARCHED_BYTES && !mayHoldMessage(start.subarray(0, SEARCHED_BYTES));
}

/** In a wrapper, it may yet turn out to be an operation that is named like a message, or a quotation. */
function isFinal(message: Message, start: Buffer): boolean {
  if (message.isBare) return true;
  return message.headerElement !== undefined && !isEncoded(message) && !namesAdvice(start.subarray(0, PARSED_BYTES));
}
