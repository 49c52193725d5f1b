import { type AdviceElements, type Header, type Message, REJECTION, counterTextOf, poiIdOf } from './message.ts';
import { type Envelope, enveloped } from './wrappers/soap.ts';
import { declarationsOf, escape, leaf } from './xml/escaping.ts';
import { type Element, child, prefixOf, value } from './xml/reader.ts';

/** Messages that the proxy writes itself. Each echoes only what its schema allows, as text (I4). */

export type RejectionReason = 'IMSG' | 'PARS' | 'DPMG' | 'SECU';

/** A message's element, in parts. */
export interface Composed {
  name: string;
  namespace: string | undefined;
  /** Of its namespace, as an attribute. */
  declaration: string;
  content: string;
}

const RESPONSE_FUNCTIONS = new Map([
  ['CMPV', 'CMPK'],
  ['FCMV', 'FCMK'],
  ['RVRA', 'RVRR'],
  ['FRVA', 'FRVR'],
  ['CCAV', 'CCAK'],
  ['CDDQ', 'CDDK'],
]);

const MAX_35_TEXT = /^[\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]{1,35}$/u;
const DATE_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?$/;
/** Stands in where a schema demands a value that the request lacks. */
const UNKNOWN = 'UNKNOWN';

export function composeRejection(echo: Echo, reason: RejectionReason, explanation: string, now: string): Composed {
  const release = new Release(echo.namespace);
  const strict = release.version === 1;
  return composed(
    release.rejectionNamespace,
    REJECTION,
    '<Hdr>' +
      leaf('MsgFctn', release.rejectionFunction) +
      protocolVersion(echo, release) +
      leaf('XchgId', fitting(echo.exchangeId, release.exchangeIdPattern) ?? (strict ? '0' : undefined)) +
      leaf('CreDtTm', now) +
      parties(echo, release, strict) +
      `</Hdr><Rjct>${leaf('RjctRsn', reason)}${leaf('AddtlInf', explanation.slice(0, 500))}</Rjct>`,
  );
}

/** An advice response with no trailer. */
export function composeResponse(echo: Echo, type: AdviceElements, code: string, now: string): Composed {
  const { poi: poiId, txTime: time, txRef: reference } = echo;
  const release = new Release(echo.namespace);
  const { version, isIso } = release;
  const isFirstCancellation = version === 1 && type.label === 'cancellation_advice';
  const bodyName = isFirstCancellation ? type.response : type.responseBody;
  const poi =
    version < 9
      ? party('POIId', poiId, release, { country: false, required: version < 7 })
      : wrapped('POI', party('Id', poiId, release, { country: true, required: false }));
  return composed(
    release.responseNamespace(type),
    type.response,
    '<Hdr>' +
      leaf('MsgFctn', RESPONSE_FUNCTIONS.get(echo.function ?? '') ?? type.usualReply) +
      protocolVersion(echo, release) +
      // Even one that is too long for the schema: without it the POI cannot tell what is being answered.
      leaf('XchgId', echo.exchangeId ?? (isIso ? '0' : undefined)) +
      leaf('ReTrnsmssnCntr', echo.counter) +
      leaf('CreDtTm', now) +
      parties(echo, release, isIso) +
      `</Hdr><${bodyName}><Envt>${poi}</Envt><Tx><TxId>` +
      leaf('TxDtTm', isIso ? (fitting(time, DATE_TIME) ?? now) : time) +
      leaf('TxRef', isIso ? (fitting(reference, MAX_35_TEXT) ?? UNKNOWN) : reference) +
      '</TxId>' +
      // That one response has no code, and means approval by being sent.
      (isFirstCancellation && code === 'APPR' ? '' : leaf('Rspn', code)) +
      `</Tx></${bodyName}>`,
  );
}

export function documentOf({ name, declaration, content }: Composed, envelope?: Envelope, action?: string): string {
  const document = `<Document${declaration}><${name}>${content}</${name}></Document>`;
  return `<?xml version="1.0" encoding="UTF-8"?>${envelope ? enveloped(document, envelope, action) : document}`;
}

function composed(namespace: string | undefined, name: string, content: string): Composed {
  return { name, namespace, declaration: namespace === undefined ? '' : ` xmlns="${escape(namespace)}"`, content };
}

function protocolVersion(echo: Echo, { isIso, version }: Release): string {
  return leaf('PrtcolVrsn', fitting(echo.protocolVersion, /^[ -~]{1,6}$/) ?? `${isIso ? version % 1000 : 1}.0`);
}

function parties({ initiator, recipient }: Echo, release: Release, required: boolean): string {
  const country = release.version >= 4;
  return (
    party('InitgPty', initiator, release, { country, required }) +
    party('RcptPty', recipient, release, { country, required: false })
  );
}

function party(name: string, source: Party, release: Release, allow: { country: boolean; required: boolean }): string {
  const id = fitting(source.Id, MAX_35_TEXT) ?? (allow.required ? UNKNOWN : undefined);
  if (id === undefined) return '';
  const copy = (field: keyof Party, pattern: RegExp): string => leaf(field, fitting(source[field], pattern));
  return wrapped(
    name,
    leaf('Id', id) +
      copy('Tp', release.partyTypes) +
      copy('Issr', release.partyIssuers) +
      (allow.country ? copy('Ctry', /^[a-zA-Z]{2,3}$/) : '') +
      copy('ShrtNm', MAX_35_TEXT),
  );
}

function wrapped(name: string, content: string): string {
  return content === '' ? '' : `<${name}>${content}</${name}>`;
}

function fitting(text: string | undefined, pattern: RegExp): string | undefined {
  return text !== undefined && pattern.test(text) ? text : undefined;
}

export type Party = Record<'Id' | 'Tp' | 'Issr' | 'Ctry' | 'ShrtNm', string | undefined>;

/** All of a request that a reply of the proxy's own repeats. */
export interface Echo extends Omit<Header, 'initiator' | 'recipient'> {
  namespace: string | undefined;
  initiator: Party;
  recipient: Party;
  poi: Party;
  txTime: string | undefined;
  txRef: string | undefined;
  /** `unknown` where the request does not show how the host would wrap a reply (I5). */
  envelope: Envelope | 'none' | 'unknown';
}

/** The fields of the body are those that have been read. */
export function echoOf(message: Message): Echo {
  const { header, body } = message;
  const transactionId = child(child(body, 'Tx'), 'TxId');
  return {
    ...header,
    namespace: message.namespace,
    counter: counterTextOf(message),
    initiator: partyOf(header.initiator),
    recipient: partyOf(header.recipient),
    poi: partyOf(poiIdOf(body)),
    txTime: value(transactionId, 'TxDtTm'),
    txRef: value(transactionId, 'TxRef'),
    envelope: message.isBare ? 'none' : (message.envelope ?? 'unknown'),
  };
}

/** `RmotAccs` is left out, since it can hold an access code. */
function partyOf(party: Element | undefined): Party {
  const field = (name: keyof Party): string | undefined => value(party, name);
  return { Id: field('Id'), Tp: field('Tp'), Issr: field('Issr'), Ctry: field('Ctry'), ShrtNm: field('ShrtNm') };
}

const BEFORE_THE_COUNTER = new Set(['MsgFctn', 'PrtcolVrsn', 'XchgId']);

/**
 * A held response with the counter and `CreDtTm` of this exchange (A4).
 * Every other byte stays as the host wrote it, since its MAC covers the body's raw bytes.
 */
export function spliceHeader({ xml, headerElement }: Message, counter: string | undefined, now: string): Buffer {
  const { source } = xml;
  const fields = headerElement?.children ?? [];
  const anchor = fields.findLast(({ name }) => BEFORE_THE_COUNTER.has(name));
  const model = anchor ?? fields[0];
  if (!model) return Buffer.from(source, xml.encoding);

  const fresh =
    (counter === undefined ? '' : sibling(model, 'ReTrnsmssnCntr', counter)) + sibling(model, 'CreDtTm', now);
  const insertAt = anchor ? anchor.end : xml.startOf(model);
  const edits = fields
    .filter(({ name }) => name === 'ReTrnsmssnCntr' || name === 'CreDtTm')
    .map((old) => ({ start: xml.startOf(old), end: old.end, text: '' }));
  edits.push({ start: insertAt, end: insertAt, text: fresh });
  edits.sort((a, b) => a.start - b.start || a.end - b.end);

  let spliced = '';
  let position = 0;
  for (const { start, end, text } of edits) {
    spliced += source.slice(position, start) + text;
    position = end;
  }
  return Buffer.from(spliced + source.slice(position), xml.encoding);
}

/** An element in the same namespace as `model`, however that is declared. */
function sibling(model: Element, name: string, text: string): string {
  const tag = prefixOf(model) + name;
  return `<${tag}${declarationsOf(model)}>${escape(text)}</${tag}>`;
}

const ISO_PREFIX = 'urn:iso:std:iso:20022:tech:xsd:caaa.';
const ISO_NAMESPACE = /^urn:iso:std:iso:20022:tech:xsd:caaa\.(\d{3})\.001\.(\d+)$/i;

/** Reconciliation requests skipped a release: their version 08 came out with the advices' 09. */
const RECONCILIATION = '009';
/** For messages that are younger than the advices: the advices' version in the release before their first. */
const FIRST_RELEASED_AFTER: Record<string, number> = { '016': 2, '018': 5, '020': 7, '022': 9, '024': 9 };

/** What the schemas of one release allow in the replies to its messages. */
export class Release {
  /** The version of that release's advices. Infinite for a dialect, which is answered in the newest shape. */
  readonly version: number;

  constructor(private readonly namespace: string | undefined) {
    const [, number = '', digits] = ISO_NAMESPACE.exec(namespace ?? '') ?? [];
    const own = digits === undefined ? Infinity : Number(digits);
    this.version = own + (number === RECONCILIATION ? Number(own >= 8) : (FIRST_RELEASED_AFTER[number] ?? 0));
  }

  get isIso(): boolean {
    return this.version !== Infinity;
  }

  /** Version 09 gets SUSP though its response schema lacks the code, as the usage guide's gateway does (A6). */
  get knowsSusp(): boolean {
    return this.version >= 9;
  }

  responseNamespace({ responseNumber }: AdviceElements): string | undefined {
    return this.isoNamespace(responseNumber, this.version < 8 ? this.version : this.version - 1);
  }

  get rejectionNamespace(): string | undefined {
    return this.isoNamespace('015', this.version < 5 ? this.version : this.version < 9 ? 5 : 6);
  }

  get rejectionFunction(): string {
    return this.version < 5 ? 'RJCT' : 'RJCQ';
  }

  get exchangeIdPattern(): RegExp {
    return this.version < 5 ? /^\d{1,3}$/ : /^0*\d{1,18}$/;
  }

  get partyTypes(): RegExp {
    return this.version < 9
      ? /^(?:OPOI|MERC|ACCP|ITAG|ACQR|CISS|DLIS)$/
      : /^(?:OPOI|MERC|ACCP|ITAG|ACQR|CISS|DLIS|MTMG|TAXH|TMGT)$/;
  }

  get partyIssuers(): RegExp {
    return this.version < 9 ? /^(?:MERC|ACCP|ITAG|ACQR|CISS|TAXH)$/ : this.partyTypes;
  }

  private isoNamespace(number: string, version: number): string | undefined {
    return this.isIso ? `${ISO_PREFIX}${number}.001.${String(version).padStart(2, '0')}` : this.namespace;
  }
}
