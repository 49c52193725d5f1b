import { plainNumber } from '../../ledger/summary.ts';
import type { Exchange } from '../../transport/wire.ts';
import type { Layer } from './wrappers/layer.ts';
import { type Envelope, envelopeAround } from './wrappers/soap.ts';
import { type Location, type NoMessage, isMessage, unwrap } from './wrappers/unwrap.ts';
import { type Element, type ElementPath, type XmlReader, child, namespaceOf, value } from './xml/reader.ts';
import { oncePerShape } from './xml/templates.ts';

/** The message elements that the rules name. */
export const ADVICES = {
  AccptrCmpltnAdvc: {
    label: 'completion_advice',
    body: 'CmpltnAdvc',
    response: 'AccptrCmpltnAdvcRspn',
    responseBody: 'CmpltnAdvcRspn',
    responseNumber: '004',
    usualReply: 'CMPK',
  },
  AccptrCxlAdvc: {
    label: 'cancellation_advice',
    body: 'CxlAdvc',
    response: 'AccptrCxlAdvcRspn',
    responseBody: 'CxlAdvcRspn',
    responseNumber: '008',
    usualReply: 'CCAK',
  },
} as const;
export type AdviceElements = (typeof ADVICES)[keyof typeof ADVICES];
export const REJECTION = 'AccptrRjctn';
export const BATCH = 'AccptrBtchTrf';

export interface Header {
  function: string | undefined;
  protocolVersion: string | undefined;
  exchangeId: string | undefined;
  /** As written. Empty if the element is. */
  counter: string | undefined;
  createdAt: string | undefined;
  initiator: Element | undefined;
  recipient: Element | undefined;
}

/** A nexo message, read as far as the start of its body. */
export class Message {
  readonly element: Element;
  readonly name: string;
  readonly headerElement: Element | undefined;
  readonly header: Header;
  readonly xml: XmlReader;
  readonly elementPath: ElementPath;
  /** What is around `xml`, outermost first. */
  readonly layers: readonly Layer[];
  private knownBody: Element | undefined;

  constructor(readonly location: Location) {
    const { xml, elementPath, layers } = location;
    const [element] = elementPath;
    this.xml = xml;
    this.elementPath = elementPath;
    this.layers = layers;
    this.element = element;
    this.name = element.name;
    xml.readUntil(() => element.end >= 0 || (this.body !== undefined && (child(element, 'Hdr')?.end ?? -1) >= 0));
    const header = child(element, 'Hdr');
    this.headerElement = header;
    this.header = {
      function: value(header, 'MsgFctn'),
      protocolVersion: value(header, 'PrtcolVrsn'),
      exchangeId: value(header, 'XchgId'),
      counter: child(header, 'ReTrnsmssnCntr')?.text.trim(),
      createdAt: value(header, 'CreDtTm'),
      initiator: child(header, 'InitgPty'),
      recipient: child(header, 'RcptPty'),
    };
  }

  get namespace(): string | undefined {
    return namespaceOf(this.elementPath);
  }

  /** Whether it has no wrapper. */
  get isBare(): boolean {
    const { layers, elementPath } = this;
    return layers.length === 0 && elementPath.length <= (elementPath[1]?.name === 'Document' ? 2 : 1);
  }

  /** Set if that is its only wrapper. */
  get envelope(): Envelope | undefined {
    return this.layers.length === 0 ? envelopeAround(this.elementPath) : undefined;
  }

  /** Everything around its element, outermost first, unless it is bare. It must have been read whole. */
  get wrappers(): readonly Layer[] {
    const { xml, element, elementPath, layers } = this;
    if (this.isBare || element.end < 0) return layers;
    const before = Buffer.from(xml.source.slice(0, xml.startOf(element)), xml.encoding);
    const after = Buffer.from(xml.source.slice(element.end), xml.encoding);
    return [
      ...layers,
      { before, after, coding: { kind: 'element' }, name: elementPath.map(({ name }) => name).join() },
    ];
  }

  get body(): Element | undefined {
    return (this.knownBody ??= this.element.children.find((part) => isBodyOf(this.name, part)));
  }

  get trailer(): Element | undefined {
    return child(this.element, 'SctyTrlr');
  }

  /** Reads the rest, and gives the reason why the whole is not one clear message, if there is one. */
  readRest(): string | undefined {
    this.xml.readAll();
    return this.xml.fault ?? this.location.fault ?? ambiguityIn(this);
  }
}

function ambiguityIn({ elementPath: [element, parent] }: Message): string | undefined {
  return parent?.name === 'Document' && count(parent, isMessage) > 1
    ? 'the document holds two messages'
    : repeatIn(element);
}

const repeatIn = oncePerShape((element): string | undefined => {
  const bodies = count(element, (part) => isBodyOf(element.name, part));
  if (bodies !== 1) return bodies === 0 ? 'the message has no body' : 'the message has two bodies';
  if (count(element, ({ name }) => name === 'Hdr') > 1) return 'the message has two headers';
  for (const field of ['MsgFctn', 'XchgId', 'ReTrnsmssnCntr', 'CreDtTm', 'InitgPty']) {
    if (count(child(element, 'Hdr'), ({ name }) => name === field) > 1) return `the header has ${field} twice`;
  }
  return undefined;
});

/** A body is named as its message is, with or without `Accptr`. Only a rejection's is not. */
function isBodyOf(message: string, { name }: Element): boolean {
  if (message === REJECTION) return name === 'Rjct';
  return name.length >= message.length - 'Accptr'.length && message.endsWith(name);
}

/** Finds the message in some bytes, by its element's local name alone (A1), in any wrapper (I5). */
export function findMessage(content: Buffer, contentType?: string, moreMayCome = false): Message | NoMessage {
  const location = unwrap(content, contentType, moreMayCome);
  return typeof location === 'string' ? location : new Message(location);
}

/** What the first bytes show, of content that goes on. */
export function findInStart(content: Buffer, bytes: number, contentType?: string): Message | NoMessage {
  const start = content.subarray(0, bytes);
  // A character that is cut in two would make all of it read as ISO-8859-1.
  const uncut = start.subarray(0, start.findLastIndex((byte) => byte < 0x80) + 1);
  return findMessage(asciiFromUtf16(start) ?? uncut, contentType, true);
}

/** For bytes in which `findMessage` has found one before. */
export function reread(content: Buffer, contentType?: string): Message {
  const message = findMessage(content, contentType);
  if (message instanceof Message) return message;
  throw new Error('a message that was read once cannot be read again');
}

/** The ASCII characters of UTF-16 or UTF-32 text, or undefined if the text is neither. */
export function asciiFromUtf16(content: Buffer): Buffer | undefined {
  if (content[0] !== 0 && content[1] !== 0 && content[2] !== 0 && content[3] !== 0) return undefined;
  return Buffer.from(content.filter((byte) => byte !== 0 && byte < 0x80));
}

export function adviceTypeOf({ name }: Message): AdviceElements | undefined {
  return name === 'AccptrCmpltnAdvc' || name === 'AccptrCxlAdvc' ? ADVICES[name] : undefined;
}

function count(parent: Element | undefined, test: (element: Element) => boolean): number {
  let found = 0;
  if (parent) for (const element of parent.children) if (test(element)) found += 1;
  return found;
}

/** What ties a message to the other half of its exchange (H10). It reads no further than the transaction's id. */
export function exchangeOf(message: Message): Exchange {
  const { name, header, xml } = message;
  const transactionId = (): Element | undefined => child(child(message.body, 'Tx'), 'TxId');
  xml.readUntil(() => (transactionId()?.end ?? -1) >= 0 || (message.body?.end ?? 0) >= 0);
  const txRef = value(transactionId(), 'TxRef');
  const poi = poiIdOf(message.body) ?? child(child(message.body, 'Envt'), 'POIId');
  return {
    role: name === REJECTION ? 'rejection' : name.endsWith('Rspn') ? 'response' : 'request',
    kind: name === REJECTION ? undefined : name.replace(/(?:Req|Rspn)$/, ''),
    xchgId: header.exchangeId && plainNumber(header.exchangeId),
    txRef: txRef && plainNumber(txRef),
    poi: value(poi, 'Id') ?? value(header.initiator, 'Id'),
  };
}

export function poiIdOf(body: Element | undefined): Element | undefined {
  return child(child(child(body, 'Envt'), 'POI'), 'Id');
}

export function counterTextOf({ header: { counter } }: Message): string | undefined {
  return counter === undefined || /^\d{1,3}$/.test(counter) ? counter : plainNumber(counter);
}
