import { type Outcome, isRefusalStatus } from '../../ledger/outcome.ts';
import { plainNumber, summaryField } from '../../ledger/summary.ts';
import { type Exchange, type HostReply, type Parsed, SMALL_MESSAGE_BYTES, headerValue } from '../../transport/wire.ts';
import type { Advice } from './advice.ts';
import { type Trailer, trailerOf } from './mac/trailer.ts';
import { Message, REJECTION, asciiFromUtf16, exchangeOf, findInStart, findMessage } from './message.ts';
import { isSensitive, isSensitiveWrapper } from './sensitive.ts';
import type { Layer } from './wrappers/layer.ts';
import { guessedPartsOf, statedPartsOf } from './wrappers/mime.ts';
import { addressingIn, blamesSender } from './wrappers/soap.ts';
import type { NoMessage } from './wrappers/unwrap.ts';
import { child, value } from './xml/reader.ts';

/** All that the rules need of a host's reply. */
export type ReplyReading = (Response | NoResponse) & { exchange?: Exchange | undefined };

export interface Response {
  kind: 'message';
  name: string;
  exchangeId: string | undefined;
  fault: string | undefined;
  /** Its `Rspn`, or a rejection's reason. */
  code?: string | undefined;
  hostTxId?: string | undefined;
  trailer?: Trailer | undefined;
  /** Its `wsa:Action`. */
  action?: string | undefined;
  /** Whether it holds track or PIN data, in the message or around it (S3). */
  isSensitive: boolean;
  /** Whether it is bare, or the whole body of a SOAP envelope. */
  isPlain: boolean;
  /** Its wrappers, unless they hold such data themselves. */
  layers?: readonly Layer[] | undefined;
}

export interface NoResponse {
  kind: 'none';
  /** Whether it may hold a nexo answer all the same. */
  isUnclear: boolean;
  blamesSender: boolean;
}

/** A host's reply. Most are a request's, and are read no further than their exchange. */
export interface ParsedReply extends Parsed {
  read(needsTrailer: boolean): ReplyReading;
}

export function parseReply(content: Buffer, contentType?: string): ParsedReply {
  const message = findMessage(content, contentType);
  // One in UTF-16 is never an answer, but it still shows whose it is.
  const shown = asciiFromUtf16(content) ? findInStart(content, SMALL_MESSAGE_BYTES, contentType) : message;
  return {
    exchange: shown instanceof Message ? exchangeOf(shown) : undefined,
    read: (needsTrailer) => readReply(message, content, contentType, needsTrailer),
  };
}

/** As plain data, with all that anything may ask of it later. */
export function readWholeReply(content: Buffer, contentType?: string): ReplyReading {
  const message = findMessage(content, contentType);
  const reading = readReply(message, content, contentType, true);
  return message instanceof Message ? { ...reading, exchange: exchangeOf(message) } : reading;
}

function readReply(
  message: Message | NoMessage,
  content: Buffer,
  contentType: string | undefined,
  needsTrailer: boolean,
): ReplyReading {
  if (!(message instanceof Message)) {
    const wide = asciiFromUtf16(content);
    const parts = statedPartsOf(content, contentType) ?? guessedPartsOf(content);
    return {
      kind: 'none',
      isUnclear: message === 'several' || (wide !== undefined && findMessage(wide) instanceof Message),
      blamesSender: blamesSender(parts?.find(({ isRoot }) => isRoot)?.content ?? content),
    };
  }
  const fault = message.readRest();
  const { name, header, body, wrappers } = message;
  const mayNotBeKept = fault === undefined && (isSensitive(message.element) || wrappers.some(isSensitiveWrapper));
  return {
    kind: 'message',
    name,
    exchangeId: header.exchangeId,
    fault,
    code: value(child(body, 'Tx'), 'Rspn') ?? value(body, 'RjctRsn'),
    hostTxId: value(child(body, 'Tx'), 'RcptTxId'),
    trailer: needsTrailer && fault === undefined ? trailerOf(message) : undefined,
    action: message.isBare ? undefined : addressingIn(message.xml.root)?.action,
    isSensitive: mayNotBeKept,
    isPlain: message.isBare || message.envelope !== undefined,
    layers: mayNotBeKept ? keptWrappers(wrappers) : wrappers,
  };
}

const REJECTION_NAME = Buffer.from(REJECTION.slice('Accptr'.length));

/** Which of the four outcomes the host's reply to an advice is. */
export function classifyResponse(advice: Advice, reply: HostReply, reading: ReplyReading): Outcome {
  if (reading.kind === 'message') return outcomeOf(advice, reply, reading);
  const answer = `HTTP ${reply.status}`;
  return refuses(reply, reading) ? { kind: 'refused', answer } : unknown(`${answer} with no nexo message`);
}

function outcomeOf(advice: Advice, reply: HostReply, response: Response): Outcome {
  const { name, code } = response;
  if (!isSameExchange(advice.exchangeId, response.exchangeId))
    return { kind: 'unknown', cause: "the host sent another exchange's response", isAnothers: true };
  if (name !== REJECTION && name !== advice.type.response)
    return { kind: 'unknown', cause: 'the host sent a response of another kind', isAnothers: true };
  const fault = reply.truncated ?? response.fault;
  if (fault !== undefined) return unknown(`the host's response cannot be read: ${fault}`);
  if (name === REJECTION && code === 'DPMG')
    return { kind: 'unknown', cause: 'the host rejected it as a duplicate', isDuplicate: true };
  const plainCode = code !== undefined && /^[A-Za-z]{1,8}$/.test(code) ? code : null;
  if (name === REJECTION) return { kind: 'refused', answer: plainCode ?? 'a rejection' };

  if (code === 'SUSP') return { kind: 'unknown', cause: 'the host answered SUSP', isHostWell: true };
  return {
    kind: 'answered',
    code: plainCode,
    hostTxId: summaryField(response.hostTxId),
    keep: response.isSensitive ? null : { label: contentTypeOf(reply), content: reply.content },
  };
}

export function readingOf({ parsed }: HostReply, needsTrailer: boolean): ReplyReading {
  return (parsed as ParsedReply).read(needsTrailer);
}

export function contentTypeOf({ headers }: HostReply): string {
  return headerValue(headers, 'content-type') ?? '';
}

/** For a message other than an advice. A usual response is not read at all. */
export function classifyRequestReply(reply: HostReply): Outcome['kind'] {
  if (reply.status < 300 && !reply.content.includes(REJECTION_NAME)) return 'answered';
  const reading = readingOf(reply, false);
  const isRefused =
    reading.kind === 'none'
      ? refuses(reply, reading)
      : reading.name === REJECTION && reading.fault === undefined && reading.code !== 'DPMG';
  return isRefused ? 'refused' : reply.status < 500 ? 'answered' : 'unknown';
}

function refuses({ status, truncated }: HostReply, { isUnclear, blamesSender }: NoResponse): boolean {
  if (!isRefusalStatus(status)) return !truncated && blamesSender;
  // A body that cannot be read here may be a nexo answer all the same.
  return truncated !== 'corrupt' && !isUnclear;
}

/** Dialects leave `XchgId` out. */
function isSameExchange(asked: string | undefined, answered: string | undefined): boolean {
  return asked === undefined || answered === undefined || plainNumber(asked) === plainNumber(answered);
}

function unknown(cause: string): Outcome {
  return { kind: 'unknown', cause };
}

/** The wrappers of a response that is not kept, if they can be kept themselves. Attachments go with the response. */
function keptWrappers(layers: readonly Layer[]): Layer[] | undefined {
  const kept = layers.map((layer): Layer => {
    const { coding } = layer;
    if (coding.kind !== 'part') return layer;
    const { contents, index, root, toRootEnd, closing } = coding;
    const after = Buffer.concat([layer.after.subarray(0, toRootEnd), Buffer.from(closing, 'latin1')]);
    return { ...layer, after, coding: { ...coding, contents: contents.slice(0, Math.max(index, root) + 1) } };
  });
  return kept.some(isSensitiveWrapper) ? undefined : kept;
}
