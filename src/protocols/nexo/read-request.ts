import type { Summary } from '../../ledger/summary.ts';
import type { Exchange, Payload } from '../../transport/wire.ts';
import { type Advice, readAdvice } from './advice.ts';
import { type Echo, echoOf } from './echo.ts';
import { exchangeOf } from './exchange.ts';
import { type AdviceType, Message, adviceTypeOf, asciiFromUtf16, findMessage, reread } from './message.ts';
import { copyOf, isCheckedRequest } from './request.ts';
import { headerSummary, salvagedCounter, salvagedSummary } from './summary.ts';

type Truncation = Payload['truncated'];

/** All that the rules need of a terminal's message. Only a large one has `echo`: a small one is read again. */
export type RequestReading = { exchange?: Exchange | undefined; echo?: Echo } & (
  | { kind: 'other' }
  /** It was cut short before it showed whether it is an advice. */
  | { kind: 'undecided' }
  | { kind: 'request'; name: string; copy: string; createdAt: string | undefined; fields: Partial<Summary> }
  /** Most of the work is left to the function, until it is called. */
  | { kind: 'advice'; type: AdviceType; rest: AdviceReading | (() => AdviceReading) }
);

export type AdviceReading = { advice: Advice; exchange: Exchange } | UnreadableAdvice;

export interface UnreadableAdvice {
  problem: 'wide' | 'oversize' | 'no_room' | { fault: string };
  summary: Summary;
  isRetransmission: boolean;
}

export function readRequest(content: Buffer, truncated: Truncation, contentType?: string): RequestReading {
  return readingOf(content, truncated, contentType).reading;
}

/** As plain data, with nothing left to read. */
export function readWholeRequest(content: Buffer, truncated: Truncation, contentType?: string): RequestReading {
  const { reading, message } = readingOf(content, truncated, contentType);
  if (!message) return reading;
  if (reading.kind === 'advice') reading.rest = restOf(reading);
  return { ...reading, exchange: exchangeOf(message), echo: echoOf(message) };
}

export function restOf({ rest }: Extract<RequestReading, { kind: 'advice' }>): AdviceReading {
  return typeof rest === 'function' ? rest() : rest;
}

export function echoIn(content: Buffer, contentType: string | undefined): Echo {
  const message = reread(content, contentType);
  // It reads as far as the last field that a reply needs.
  exchangeOf(message);
  return echoOf(message);
}

function readingOf(
  content: Buffer,
  truncated: Truncation,
  contentType: string | undefined,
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
    const problem = wide ? 'wide' : message.isOversize ? 'oversize' : truncated;
    return { message, reading: { kind: 'advice', type, rest: () => adviceIn(message, type, problem) } };
  }
  const copy = !wide && !truncated && isCheckedRequest(message) ? copyOf(message) : undefined;
  if (copy === undefined) return { message, reading: { kind: 'other' } };
  const { name, header } = message;
  const [fields, exchange] = [headerSummary(message), exchangeOf(message)];
  return { message, reading: { kind: 'request', name, copy, createdAt: header.createdAt, fields, exchange } };
}

function adviceIn(message: Message, type: AdviceType, problem: Truncation | 'wide'): AdviceReading {
  if (problem === 'corrupt') return unreadable(message, { fault: 'the compressed body is damaged' });
  if (problem) return unreadable(message, problem);
  const advice = readAdvice(message, type);
  return typeof advice === 'string'
    ? unreadable(message, { fault: advice })
    : { advice, exchange: exchangeOf(message) };
}

function unreadable(message: Message, problem: UnreadableAdvice['problem']): UnreadableAdvice {
  return { problem, summary: salvagedSummary(message), isRetransmission: Number(salvagedCounter(message) ?? 0) !== 0 };
}
