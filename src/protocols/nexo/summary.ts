import { type Summary, canonicalTime, plainNumber, summaryField } from '../../ledger/summary.ts';
import { completionType, flagOf } from './completion-type.ts';
import type { Message } from './message.ts';
import { type Element, XmlReader, value } from './xml/reader.ts';

export type Path = readonly [string, ...string[]];

const CANCELLATION = 'AccptrCxlAdvc';
const ORIGINAL = /<(?:[\w.-]{1,64}:)?OrgnlTx[\s>][^]*?(?:<\/(?:[\w.-]{1,64}:)?OrgnlTx\s*>|$)/;

/** The text at a path under the header, the environment or the transaction. */
export type Reader = (part: 'Hdr' | 'Envt' | 'Tx', path: Path) => string | undefined;

export function summaryOf({ name, headerElement, body }: Message): Summary {
  const parts = { Hdr: headerElement, Envt: body?.child('Envt'), Tx: body?.child('Tx') };
  const read: Reader = (part, path) => textAt(parts[part], path);
  return summaryFrom(read, name === CANCELLATION);
}

/** For a request, whose body is not read. */
export function headerSummary({ header }: Message): Partial<Summary> {
  return {
    initiator: value(header.initiator, 'Id')?.slice(0, 35),
    function: header.function?.slice(0, 4),
    xchgId: header.exchangeId?.slice(0, 18),
  };
}

/** For XML that is broken or cut short: the fields are found by their tags alone (U1). */
export function salvagedSummary({ name, xml: { source } }: Message): Summary {
  // The earlier transaction has fields of the same names.
  const own = source.replace(ORIGINAL, '');
  const read: Reader = (part, path) => textBetweenTags(path.includes('OrgnlTx') ? source : own, [part, ...path]);
  const summary = summaryFrom(read, name === CANCELLATION);
  // The amount comes after the flags, so without it the message may have been cut before they were written.
  return summary.amount === null && summary.type === 'sale' ? { ...summary, type: 'other' } : summary;
}

export function salvagedCounter({ xml }: Message): string | undefined {
  return textBetweenTags(xml.source, ['Hdr', 'ReTrnsmssnCntr']);
}

export function summaryFrom(read: Reader, isCancellation: boolean): Summary {
  const header = (...path: Path): string | null => summaryField(read('Hdr', path));
  const environment = (...path: Path): string | null => summaryField(read('Envt', path));
  const tx = (...path: Path): string | null => summaryField(read('Tx', path));
  const initiator = header('InitgPty', 'Id');
  const messageFunction = header('MsgFctn');
  const originalTime = tx('OrgnlTx', 'TxId', 'TxDtTm');
  const completionNumber = tx('TxDtls', 'CmpltnSeqCntr');
  return {
    poi: environment('POI', 'Id', 'Id') ?? initiator,
    initiator,
    function: messageFunction,
    xchgId: header('XchgId'),
    txRef: tx('TxId', 'TxRef'),
    txTime: tx('TxId', 'TxDtTm'),
    amount: tx('TxDtls', 'TtlAmt'),
    currency: tx('TxDtls', 'Ccy'),
    merchant: environment('Mrchnt', 'Id', 'Id'),
    type: isCancellation ? 'cancellation' : completionType(messageFunction, tx),
    capture: flagOf(tx('TxCaptr'))?.toString() ?? null,
    authCode: tx('AuthstnRslt', 'AuthstnCd') ?? tx('OrgnlTx', 'TxRslt', 'AuthstnCd'),
    hostTxId: tx('RcptTxId'),
    originalRef: tx('OrgnlTx', 'TxId', 'TxRef'),
    originalTime: originalTime && canonicalTime(originalTime),
    originalHostTxId: tx('OrgnlTx', 'RcptTxId'),
    completionNumber: completionNumber && plainNumber(completionNumber),
  };
}

function textAt(root: Element | undefined, path: Path): string | undefined {
  let parent = root;
  for (let depth = 0; parent && depth < path.length - 1; depth++) parent = parent.child(path[depth] ?? '');
  return value(parent, path.at(-1) ?? '');
}

function textBetweenTags(source: string, path: Path): string | undefined {
  let rest = source;
  for (const name of path) {
    const start = new RegExp(`<(?:[\\w.-]{1,64}:)?${name}(?:\\s[^<>]{0,512})?>`).exec(rest);
    if (!start) return undefined;
    rest = rest.slice(start.index + start[0].length);
    // Its own end tag stays, so that a value that was cut short is not taken for a whole one.
    const end = new RegExp(`</(?:[\\w.-]{1,64}:)?${name}\\s*>`).exec(rest);
    if (end) rest = rest.slice(0, end.index + end[0].length);
  }
  const [, text] = /^\s*(<!\[CDATA\[[^<>]{0,512}\]\]>|[^<]{1,512})\s*<\//.exec(rest.slice(0, 2048)) ?? [];
  if (text === undefined) return undefined;
  const xml = new XmlReader(Buffer.from(`<a>${text}</a>`));
  xml.readAll();
  return (xml.fault === undefined ? xml.root?.text : text)?.trim() || undefined;
}
