import type { Exchange } from '../../transport/wire.ts';
import { exchangeOf } from './exchange.ts';
import { type Trailer, trailerOf } from './mac/trailer.ts';
import { Message, asciiFromUtf16, findMessage } from './message.ts';
import { isSensitive, isSensitiveWrapper, keptWrappers } from './sensitive.ts';
import type { Layer } from './wrappers/layer.ts';
import { guessedPartsOf, statedPartsOf } from './wrappers/multipart.ts';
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

/** With all that anything may ask of it later. */
export function readWholeReply(content: Buffer, contentType?: string): ReplyReading {
  const message = findMessage(content, contentType);
  const reading = readReply(message, content, contentType, true);
  return message instanceof Message ? { ...reading, exchange: exchangeOf(message) } : reading;
}

export function readReply(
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
  const mayNotBeKept = fault === undefined && (isSensitive(message) || wrappers.some(isSensitiveWrapper));
  return {
    kind: 'message',
    name,
    exchangeId: header.exchangeId,
    fault,
    code: value(child(body, 'Tx'), 'Rspn') ?? value(body, 'RjctRsn'),
    hostTxId: value(child(body, 'Tx'), 'RcptTxId'),
    trailer: needsTrailer && fault === undefined ? trailerOf(message) : undefined,
    action: addressingIn(message.xml.root)?.action,
    isSensitive: mayNotBeKept,
    isPlain: message.isBare || message.envelope !== undefined,
    layers: mayNotBeKept ? keptWrappers(wrappers) : wrappers,
  };
}
