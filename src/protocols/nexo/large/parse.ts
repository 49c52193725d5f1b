import { plainNumber } from '../../../ledger/summary.ts';
import type { Monitor } from '../../../monitoring/monitor.ts';
import { causeOf } from '../../../runtime/cause.ts';
import { type Parsed, type Payload, SMALL_MESSAGE_BYTES } from '../../../transport/wire.ts';
import { echoOf } from '../compose.ts';
import { BATCH, Message, adviceTypeOf, asciiFromUtf16, exchangeOf, findInStart } from '../message.ts';
import { namesAdvice } from '../name-search.ts';
import type { ParsedReply, ReplyReading } from '../read-reply.ts';
import { ParsedRequest, isCheckedRequest, readRequest, readWholeRequest } from '../read-request.ts';
import { child } from '../xml/reader.ts';
import { run } from './thread.ts';

/** Of a large message only the start is parsed on the main thread. If the rules need more, another thread parses it all. */

export function parseLargeRequest({ content, truncated }: Payload, type: string | undefined, monitor: Monitor): Parsed {
  const first = findInStart(content, SMALL_MESSAGE_BYTES, type);
  const start = first instanceof Message ? first : undefined;
  const isBareNonAdvice = start?.isBare && !adviceTypeOf(start);
  // A batch's copy is read aside.
  const isBatch = truncated && start?.name === BATCH && !namesAdvice(content);
  if (first === 'foreign' || isBatch || (isBareNonAdvice && !isCheckedRequest(start)))
    return new ParsedRequest({ kind: 'other' }, start);
  // A request is parsed only as far as its reference, so it need not wait behind an advice.
  if (isBareNonAdvice && !asciiFromUtf16(content.subarray(0, 4))) {
    const exchange = exchangeOf(start);
    if (exchange.txRef !== undefined) return readRequest(content, truncated, type);
    const txRef = truncated || (child(start.body, 'Envt')?.end ?? -1) < 0 ? undefined : soleReferenceIn(content);
    if (txRef) return readRequest(content, truncated, type, { exchange: { ...exchange, txRef }, echo: echoOf(start) });
  }
  return new ParsedRequest({ kind: 'undecided' }, start, () =>
    run(content.length, 'readWholeRequest', content, truncated, type)
      .catch(instead(monitor, () => readWholeRequest(content.subarray(0, SMALL_MESSAGE_BYTES), 'no_room', type)))
      .then((reading) => new ParsedRequest(reading)),
  );
}

const REFERENCE =
  /<(?:\w+:)?TxDtTm>[^<]*<\/(?:\w+:)?TxDtTm>\s*<(?:\w+:)?TxRef>([\w./-]+)<\/(?:\w+:)?TxRef>\s*<\/(?:\w+:)?TxId>/;

/** A reference that comes late is found without the parser, where nothing else in the message could be taken for it. */
function soleReferenceIn(content: Buffer): string | undefined {
  const [first, last] = [content.indexOf('TxRef>'), content.lastIndexOf('TxRef>')];
  if (content.indexOf('TxRef>', first + 1) !== last || content.indexOf('<?', 8) >= 0) return undefined;
  if (content.includes('<!') || content.includes('OrgnlTx')) return undefined;
  const txRef = REFERENCE.exec(
    content.toString('latin1', Math.max(0, first - 256), Math.min(last, first + 256) + 256),
  )?.[1];
  return txRef && plainNumber(txRef);
}

export function parseLargeReply(content: Buffer, type: string | undefined, monitor: Monitor): ParsedReply {
  const first = findInStart(content, SMALL_MESSAGE_BYTES, type);
  const exchange = first instanceof Message ? exchangeOf(first) : undefined;
  const unread: ReplyReading = { kind: 'none', isUnclear: first !== 'foreign', blamesSender: false, exchange };
  if (first === 'foreign') return parsedAs(unread);
  // Of a request's response, only whose it is matters.
  if (first instanceof Message && !/Advc|Rjctn/.test(first.name) && exchange?.txRef !== undefined) {
    const rest = { fault: 'it was not read', isSensitive: true, isPlain: false };
    return parsedAs({ kind: 'message', name: first.name, exchangeId: first.header.exchangeId, exchange, ...rest });
  }
  const parseAll = (): Promise<ParsedReply> =>
    run(content.length, 'readWholeReply', content, type)
      .catch(instead(monitor, () => unread))
      .then(parsedAs);
  return { ...parsedAs(unread), parseAll };
}

function parsedAs(reading: ReplyReading): ParsedReply {
  return { exchange: reading.exchange, read: () => reading };
}

function instead<Reading>({ log }: Monitor, fallback: () => Reading): (error: unknown) => Reading {
  return (error) => {
    log.error({ cause: causeOf(error) }, 'a large message could not be read');
    return fallback();
  };
}
