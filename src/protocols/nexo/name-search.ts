import type { NameSearch } from '../../transport/handler.ts';
import { onOneLine, signsOf } from './wrappers/base64.ts';

const RESPONSE_ENDINGS = ['Rspn', 'Resp'];
/** UTF-8, and UTF-16 of either byte order. */
const ENCODINGS = [(text: string) => text, (text: string) => text.split('').join('\0')];
/** At each of its three alignments. */
const IN_BASE64 = [0, 1, 2].map((offset) => (bytes: string) => onOneLine(signsOf(bytes, offset)));
const AS_IT_IS = (bytes: string): string => bytes;
/** Room for an ending, in any spelling. */
const ENDING_LENGTH = 16;
/** Room for a name and an ending, with line breaks in them. */
const KEPT_LENGTH = 1024;
const STEP_BYTES = 64 * 1024;

/** The element names of some messages, and not of their responses, however they are encoded. */
class Names {
  private readonly plain: RegExp;
  private readonly inBase64: RegExp;
  private readonly half: RegExp;

  /** Looking for `halves` is far quicker, and finds any name: a line of base64 is too long to end in both. */
  constructor(names: string[], halves: [string, string]) {
    this.plain = patternOf(names, [AS_IT_IS], RESPONSE_ENDINGS);
    this.inBase64 = patternOf(names, IN_BASE64, RESPONSE_ENDINGS);
    this.half = patternOf(halves, [AS_IT_IS, ...IN_BASE64], []);
  }

  /** With `moreMayCome`, a name near the end does not count, since it may turn out to be a response's. */
  occurIn(text: string, moreMayCome: boolean): boolean {
    const finds = (pattern: RegExp, within: string): boolean => {
      const found = pattern.exec(within);
      return found !== null && (!moreMayCome || found.index + found[0].length + ENDING_LENGTH <= within.length);
    };
    return this.half.test(text) && (finds(this.plain, text) || finds(this.inBase64, onOneLine(text)));
  }
}

function patternOf(names: string[], spellings: ((bytes: string) => string)[], notBefore: string[]): RegExp {
  const patterns = ENCODINGS.flatMap((encode) =>
    spellings.flatMap((spell) =>
      names.map((name) => {
        const pattern = spell(encode(name));
        return (
          pattern + notBefore.map((ending) => `(?!${spell(encode(name + ending)).slice(pattern.length)})`).join('')
        );
      }),
    ),
  );
  return new RegExp(patterns.join('|'));
}

/** Without their first letter, which JSON may write small. */
const NAMES = {
  advice: new Names(['ccptrCmpltnAdvc', 'ccptrCxlAdvc'], ['ccptrC', 'Advc']),
  batch: new Names(['ccptrBtchTrf'], ['ccptrB', 'tchTrf']),
};

/** Looks for a message's element name in bytes that may be split anywhere (I6). */
export class ElementNameSearch implements NameSearch {
  private text = '';
  private isFound = false;

  constructor(private readonly what: keyof typeof NAMES) {}

  add(piece: Buffer): void {
    for (let at = 0; at < piece.length && !this.isFound; at += STEP_BYTES) {
      this.text += piece.toString('latin1', at, at + STEP_BYTES);
      if (this.text.length < 4 * KEPT_LENGTH) continue;
      this.isFound = NAMES[this.what].occurIn(this.text, true);
      this.text = this.text.slice(-KEPT_LENGTH);
    }
  }

  holdsName(): boolean {
    return this.isFound || NAMES[this.what].occurIn(this.text, false);
  }
}

export function namesAdvice(bytes: Buffer): boolean {
  return NAMES.advice.occurIn(bytes.toString('latin1'), false);
}
