import { counterTextOf, poiIdOf } from './advice.ts';
import { enveloped } from './envelope.ts';
import { type AdviceType, type Header, type Message, REJECTION } from './message.ts';
import { Release } from './versions.ts';
import { type Element, child, escape, leaf, value } from './xml/reader.ts';

/** Messages that the proxy writes itself. Each echoes only what its schema allows, as text (I4). */

export type RejectionReason = 'IMSG' | 'PARS' | 'DPMG' | 'SECU';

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

export function composeRejection(message: Message, reason: RejectionReason, explanation: string, now: string): Buffer {
  const release = new Release(message.namespace);
  const { header } = message;
  const strict = release.version === 1;
  return document(
    message,
    release.rejectionNamespace,
    REJECTION,
    '<Hdr>' +
      leaf('MsgFctn', release.rejectionFunction) +
      protocolVersion(header, release) +
      leaf('XchgId', fitting(header.exchangeId, release.exchangeIdPattern) ?? (strict ? '0' : undefined)) +
      leaf('CreDtTm', now) +
      parties(header, release, strict) +
      `</Hdr><Rjct>${leaf('RjctRsn', reason)}${leaf('AddtlInf', explanation.slice(0, 500))}</Rjct>`,
  );
}

/** An advice response with no trailer. */
export function composeResponse(message: Message, type: AdviceType, code: string, now: string): Buffer {
  message.xml.readAll();
  const { header, body } = message;
  const poiId = poiIdOf(body);
  const transactionId = child(child(body, 'Tx'), 'TxId');
  const release = new Release(message.namespace);
  const { version, isIso } = release;
  const isFirstCancellation = version === 1 && type.label === 'cancellation_advice';
  const bodyName = isFirstCancellation ? type.response : type.responseBody;
  const poi =
    version < 9
      ? party('POIId', poiId, release, { country: false, required: version < 7 })
      : wrapped('POI', party('Id', poiId, release, { country: true, required: false }));
  const time = value(transactionId, 'TxDtTm');
  const reference = value(transactionId, 'TxRef');
  return document(
    message,
    release.responseNamespace(type),
    type.response,
    '<Hdr>' +
      leaf('MsgFctn', RESPONSE_FUNCTIONS.get(header.function ?? '') ?? type.usualReply) +
      protocolVersion(header, release) +
      // Even one that is too long for the schema: without it the POI cannot tell what is being answered.
      leaf('XchgId', header.exchangeId ?? (isIso ? '0' : undefined)) +
      leaf('ReTrnsmssnCntr', counterTextOf(message)) +
      leaf('CreDtTm', now) +
      parties(header, release, isIso) +
      `</Hdr><${bodyName}><Envt>${poi}</Envt><Tx><TxId>` +
      leaf('TxDtTm', isIso ? (fitting(time, DATE_TIME) ?? now) : time) +
      leaf('TxRef', isIso ? (fitting(reference, MAX_35_TEXT) ?? UNKNOWN) : reference) +
      '</TxId>' +
      // That one response has no code, and means approval by being sent.
      (isFirstCancellation && code === 'APPR' ? '' : leaf('Rspn', code)) +
      `</Tx></${bodyName}>`,
  );
}

function document(request: Message, namespace: string | undefined, name: string, content: string): Buffer {
  const declaration = namespace === undefined ? '' : ` xmlns="${escape(namespace)}"`;
  const reply = `<Document${declaration}><${name}>${content}</${name}></Document>`;
  return Buffer.from(`<?xml version="1.0" encoding="UTF-8"?>${enveloped(reply, request.xml.root)}`);
}

function protocolVersion(header: Header, { isIso, version }: Release): string {
  return leaf('PrtcolVrsn', fitting(header.protocolVersion, /^[ -~]{1,6}$/) ?? `${isIso ? version % 1000 : 1}.0`);
}

function parties({ initiator, recipient }: Header, release: Release, required: boolean): string {
  const country = release.version >= 4;
  return (
    party('InitgPty', initiator, release, { country, required }) +
    party('RcptPty', recipient, release, { country, required: false })
  );
}

/** `RmotAccs` is left out, since it can hold an access code. */
function party(
  name: string,
  source: Element | undefined,
  release: Release,
  allow: { country: boolean; required: boolean },
): string {
  const id = fitting(value(source, 'Id'), MAX_35_TEXT) ?? (allow.required ? UNKNOWN : undefined);
  if (id === undefined) return '';
  const copy = (field: string, pattern: RegExp): string => leaf(field, fitting(value(source, field), pattern));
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
