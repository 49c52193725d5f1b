import type { Message } from './message.ts';
import { decodingsOf } from './wrappers/base64.ts';
import type { Layer } from './wrappers/layer.ts';
import { containsAny } from './xml/document.ts';

/** PCI DSS forbids keeping these after authorisation, even encrypted (S3). */
const NAMES = [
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
  String.raw`${NAMES.join('|')}|\d{12}(?:=|%(?:25)?3D)\d{7}|\d{12}(?:\^|%(?:25)?5E)[^^]{2,80}?(?:\^|%(?:25)?5E)\d{7}`,
);

export function isSensitive({ element }: Message): boolean {
  return containsAny(element, NAMES);
}

export function isSensitiveWrapper({ before, after, coding }: Layer): boolean {
  const pieces = [before, after, ...(coding.kind === 'part' ? coding.contents.toSpliced(coding.index, 1) : [])];
  const text = pieces.map((bytes) => bytes.toString('latin1')).join('\n');
  return IN_WRAPPER.test(text) || decodingsOf(text).some((decoded) => IN_WRAPPER.test(decoded));
}

/** The wrappers of a response that is not kept, if they can be kept themselves. Attachments go with the response. */
export function keptWrappers(layers: readonly Layer[]): Layer[] | undefined {
  const kept = layers.map((layer): Layer => {
    const { coding } = layer;
    if (coding.kind !== 'part') return layer;
    const { contents, index, root, toRootEnd, closing } = coding;
    const after = Buffer.concat([layer.after.subarray(0, toRootEnd), Buffer.from(closing, 'latin1')]);
    return { ...layer, after, coding: { ...coding, contents: contents.slice(0, Math.max(index, root) + 1) } };
  });
  return kept.some(isSensitiveWrapper) ? undefined : kept;
}
