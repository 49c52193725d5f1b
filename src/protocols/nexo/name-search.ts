import type { AdviceSearch } from '../../transport/wire.ts';
import { acrossLines, signsOf } from './wrappers/base64.ts';

/** As JSON spells them too, which may start with a small letter. */
const NAMES = ['ccptrCmpltnAdvc', 'ccptrCxlAdvc'];
const RESPONSE_ENDINGS = ['Rspn', 'Resp'];
/** UTF-8, and UTF-16 of either byte order. */
const ENCODINGS = [(text: string) => text, (text: string) => text.split('').join('\0')];
const OFFSETS = [0, 1, 2];
/** As they are, and in base64 at each of its three alignments. */
const SPELLINGS = [
  (bytes: string) => bytes,
  ...OFFSETS.map((offset) => (bytes: string) => acrossLines(signsOf(bytes, offset))),
];

const ADVICE_NAME = new RegExp(
  ENCODINGS.flatMap((encode) =>
    SPELLINGS.flatMap((spell) =>
      NAMES.map((name) => {
        const pattern = spell(encode(name));
        const endings = RESPONSE_ENDINGS.map((ending) => spell(encode(name + ending)).slice(pattern.length));
        return `${pattern}(?!${endings.join('|')})`;
      }),
    ),
  ).join('|'),
  'g',
);
/** Ten times quicker, and true of any name: a line of base64 is too long to end in both of its halves. */
const HALF_A_NAME = new RegExp(
  ENCODINGS.flatMap((encode) => ['ccptrC', 'Advc'].map(encode))
    .flatMap((half) => [half, ...OFFSETS.map((offset) => signsOf(half, offset))])
    .join('|'),
);
/** Room for a name or an ending, with line breaks in it. */
const MARGIN = 512;
const STEP_BYTES = 64 * 1024;

/** Looks for an advice's element name in bytes that may be split anywhere (I6). */
export class AdviceNameSearch implements AdviceSearch {
  private text = '';
  private isFound = false;

  add(piece: Buffer): void {
    for (let at = 0; at < piece.length && !this.isFound; at += STEP_BYTES) {
      this.text += piece.toString('latin1', at, at + STEP_BYTES);
      if (this.text.length < 8 * MARGIN) continue;
      // A name near the end may yet turn out to be a response's.
      this.isFound = holdsName(this.text, MARGIN);
      this.text = this.text.slice(-2 * MARGIN);
    }
  }

  holdsAdvice(): boolean {
    return this.isFound || holdsName(this.text, 0);
  }
}

export function namesAdvice(bytes: Buffer): boolean {
  return holdsName(bytes.toString('latin1'), 0);
}

function holdsName(text: string, margin: number): boolean {
  ADVICE_NAME.lastIndex = 0;
  return HALF_A_NAME.test(text) && ADVICE_NAME.test(text) && ADVICE_NAME.lastIndex + margin <= text.length;
}
