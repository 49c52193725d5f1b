import type { Echo, Party } from './echo.ts';
import { type AdviceElements, REJECTION } from './message.ts';
import { Release } from './versions.ts';
import { type Envelope, enveloped } from './wrappers/soap.ts';
import { escape, leaf } from './xml/reader.ts';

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
