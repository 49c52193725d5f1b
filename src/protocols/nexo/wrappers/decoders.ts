import { unescaped } from '../xml/escaping.ts';
import type { Coding, Layer } from './layer.ts';
import { fromQuotedPrintable } from './mime.ts';
import { CDATA_END, CDATA_START } from './texts.ts';

/** Takes wrappers off a message that comes in pieces. Text here has a character for each byte. */

/** What follows the message may come out as noise, so its reader must know where to stop. */
export type Decoder = (piece: string) => string;

/** Longer than any escape or marker. */
const TAIL = 16;

/** For the whole body, of which the wrappers were found in the start. The message begins `offset` bytes into the last. */
export function decoderFor(layers: readonly Layer[], offset: number): Decoder {
  const steps = layers.flatMap(({ before, coding }, index) => [
    skipping(before.length),
    ...stepsFor(coding, layers[index + 1]?.coding),
  ]);
  steps.push(skipping(offset));
  return (piece) => steps.reduce((text, step) => step(text), piece);
}

function stepsFor(coding: Coding, inner: Coding | undefined): Decoder[] {
  switch (coding.kind) {
    case 'element':
      return [];
    case 'base64':
      return [fromBase64()];
    case 'text':
      return [fromXmlText()];
    case 'field':
      // As in `fieldsOf`, a `+` in base64 is no space.
      return Array.from({ length: coding.times }, () =>
        holding(/%\w?$/, (text) => unescape(inner?.kind === 'base64' ? text : text.replaceAll('+', ' '))),
      );
    case 'part':
      if (coding.encoding === 'base64') return [fromBase64()];
      if (coding.encoding !== 'quoted-printable') return [];
      return [holding(/=(?:\w|[ \t]*\r?)$/, (text) => onBytes(text, fromQuotedPrintable))];
  }
}

function skipping(count: number): Decoder {
  return (piece) => {
    const rest = piece.slice(count);
    count -= piece.length - rest.length;
    return rest;
  };
}

/** Keeps back an escape that the end of a piece has cut in two. */
function holding(unfinished: RegExp, decode: Decoder): Decoder {
  let held = '';
  return (piece) => {
    const text = held + piece;
    held = unfinished.exec(text.slice(-TAIL))?.[0] ?? '';
    return decode(text.slice(0, text.length - held.length));
  };
}

function fromBase64(): Decoder {
  let signs = '';
  let given = 0;
  return (piece) => {
    signs += piece.replace(/[^\w+/-]+/g, '');
    // The last group may have no padding, so its bytes are given at once, and not again when it is whole.
    const bytes = Buffer.from(signs, 'base64');
    const text = bytes.toString('latin1', given);
    const whole = Math.floor(signs.length / 4);
    [signs, given] = [signs.slice(4 * whole), bytes.length - 3 * whole];
    return text;
  };
}

/** Escaped, in CDATA sections, or both in turn. */
function fromXmlText(): Decoder {
  let isInCdata = false;
  return holding(/&[#\w]*$|<[![CDAT]*$|\]\]?$/, (text) => {
    let decoded = '';
    for (let at = 0; at < text.length;) {
      const marker = isInCdata ? CDATA_END : CDATA_START;
      const found = text.indexOf(marker, at);
      const part = text.slice(at, found < 0 ? undefined : found);
      decoded += isInCdata ? part : onBytes(part, unescaped);
      if (found < 0) break;
      at = found + marker.length;
      isInCdata = !isInCdata;
    }
    return decoded;
  });
}

function onBytes(text: string, decode: (bytes: Buffer) => Buffer): string {
  return decode(Buffer.from(text, 'latin1')).toString('latin1');
}
