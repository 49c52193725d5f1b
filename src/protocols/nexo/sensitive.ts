import { reread } from './message.ts';
import { decodingsOf } from './wrappers/base64.ts';
import type { Layer } from './wrappers/layer.ts';
import { unescaped } from './xml/escaping.ts';
import type { Element } from './xml/reader.ts';
import { oncePerShape } from './xml/templates.ts';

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

const hasSensitiveName = ({ name, children }: Element): boolean =>
  SENSITIVE_NAMES.includes(name) || children.some(hasSensitiveName);

export const isSensitive = oncePerShape(hasSensitiveName);

export function isSensitiveWrapper(layer: Layer): boolean {
  const text = textOf(layer);
  return [text, ...decodingsOf(text)].some((each) => IN_WRAPPER.test(each));
}

function textOf({ before, after, coding }: Layer): string {
  const pieces = [before, after, ...(coding.kind === 'part' ? coding.contents.toSpliced(coding.index, 1) : [])];
  return pieces.map((bytes) => bytes.toString('latin1')).join('\n');
}

/** What others call such data, as an element, a field or a header; and track 2 as chips write it, with D for its mark. */
const IN_OTHER_WORDS =
  /(?:^|[<:&?"\n_-])(?:CSCVal|CV[VC]2?|PIN[_-]?Block|Track[_-]?[123](?:Data)?)(?:[=>\n]|":)|\d{15}D\d\d(?:0[1-9]|1[0-2])\d{3}/i;
/** EMV's tag 57 with its length, in the hex of a chip's data. */
const CHIP_TRACK = /57(?:0[b-f]|1[0-3])\d{12,19}d\d{7}/;

/** Whether an advice has such data anywhere: in an element, a comment, its wrappers or its HTTP head (K1). */
export function isSensitiveAdvice(content: Buffer, contentType: string | undefined, head: string): boolean {
  const message = reread(content, contentType);
  message.readRest();
  const written = [message.xml.source, head, ...message.wrappers.map(textOf)].join('\n');
  // With no NULs, UTF-16 reads as any other text.
  const text = unescaped(unescape(unescape(written.replaceAll('\0', '')))).toString('latin1');
  const decodings = decodingsOf(text);
  return (
    [text, ...decodings].some((each) => IN_WRAPPER.test(each) || IN_OTHER_WORDS.test(each)) ||
    decodings.some((each) => CHIP_TRACK.test(Buffer.from(each, 'latin1').toString('hex')))
  );
}
