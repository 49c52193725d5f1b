import { type Message, reread } from './message.ts';
import { decodingsOf } from './wrappers/base64.ts';
import type { Layer } from './wrappers/layer.ts';
import { containsAny } from './xml/templates.ts';

/** PCI DSS forbids keeping these after authorisation, even encrypted (S3). */
const SENSITIVE_NAMES = [
  'Trck1',
  'Trck2',
  'Trck3',
  'TrckVal',
  'TrckData',
  'CrdhldrOnLinePIN',
  'NcrptdPINBlck',
  'CardSctyCd',
  'AuthntcnVal',
  'PrtctdAuthntcnVal',
];

/** A wrapper has no schema, so a name counts wherever it stands, and so does a track with no name. */
const IN_WRAPPER = new RegExp(
  String.raw`${SENSITIVE_NAMES.join('|')}|\d{12}(?:=|%(?:25)?3D)\d{7}|\d{12}(?:\^|%(?:25)?5E)[^^]{2,80}?(?:\^|%(?:25)?5E)\d{7}`,
);

export function isSensitive({ element }: Message): boolean {
  return containsAny(element, SENSITIVE_NAMES);
}

export function isSensitiveWrapper({ before, after, coding }: Layer): boolean {
  const pieces = [before, after, ...(coding.kind === 'part' ? coding.contents.toSpliced(coding.index, 1) : [])];
  return isSensitiveText(pieces.map((bytes) => bytes.toString('latin1')).join('\n'));
}

function isSensitiveText(text: string): boolean {
  return IN_WRAPPER.test(text) || decodingsOf(text).some((decoded) => IN_WRAPPER.test(decoded));
}

/** Whether an advice has such data anywhere: in an element, a comment, its wrappers or its HTTP head (K1). */
export function isSensitiveAdvice(content: Buffer, contentType: string | undefined, head: string): boolean {
  const message = reread(content, contentType);
  message.readRest();
  const isAround = message.wrappers.some(isSensitiveWrapper) || isSensitiveText(head);
  return isAround || isSensitive(message) || IN_WRAPPER.test(message.xml.source);
}
