import { type Summary, summaryField } from '../../ledger/entry.ts';
import type { Message } from './message.ts';
import { type Element, XmlReader, child, value } from './xml/reader.ts';

type Path = readonly [string, ...string[]];

/** Where each field is, under the header and under the body. */
const IN_HEADER = { initiator: ['InitgPty', 'Id'], function: ['MsgFctn'], xchgId: ['XchgId'] } as const;
const IN_BODY = {
  poi: ['Envt', 'POI', 'Id', 'Id'],
  merchant: ['Envt', 'Mrchnt', 'Id', 'Id'],
  txRef: ['Tx', 'TxId', 'TxRef'],
  txTime: ['Tx', 'TxId', 'TxDtTm'],
  amount: ['Tx', 'TxDtls', 'TtlAmt'],
  currency: ['Tx', 'TxDtls', 'Ccy'],
} as const;

export function summaryOf({ headerElement, body }: Message): Summary {
  return summaryFrom((part, path) => textAt(part === 'header' ? headerElement : body, path));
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
export function salvagedSummary({ xml }: Message): Summary {
  return summaryFrom((part, path) => textBetweenTags(xml.source, part === 'header' ? ['Hdr', ...path] : path));
}

export function salvagedCounter({ xml }: Message): string | undefined {
  return textBetweenTags(xml.source, ['Hdr', 'ReTrnsmssnCntr']);
}

function summaryFrom(read: (part: 'header' | 'body', path: Path) => string | undefined): Summary {
  const header = (path: Path): string | null => summaryField(read('header', path));
  const body = (path: Path): string | null => summaryField(read('body', path));
  const initiator = header(IN_HEADER.initiator);
  return {
    poi: body(IN_BODY.poi) ?? initiator,
    initiator,
    function: header(IN_HEADER.function),
    xchgId: header(IN_HEADER.xchgId),
    txRef: body(IN_BODY.txRef),
    txTime: body(IN_BODY.txTime),
    amount: body(IN_BODY.amount),
    currency: body(IN_BODY.currency),
    merchant: body(IN_BODY.merchant),
  };
}

function textAt(root: Element | undefined, path: Path): string | undefined {
  let parent = root;
  for (let depth = 0; depth < path.length - 1; depth++) parent = child(parent, path[depth] ?? '');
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
