import type { Coding, Wrapped } from './layer.ts';

/** Messages in base64, and how to tell that text holds one without decoding it. */

/** A line break with its indent, as it is or as XML, JSON or a form escapes it, perhaps one inside another. */
const REFERENCE = String.raw`&(?:amp;)?#\w{1,4};|%26%23\w{1,4}%3[Bb]`;
const BLANK = String.raw`[\s+]|${REFERENCE}|\\[nrt]|%(?:25)?(?:0[9ADad]|20)`;
const BLANKS = new RegExp(BLANK, 'g');
const GAP = `(?:${BLANK}){0,128}`;
/** A text that was cut at the size limit may end in half an escape. */
const BASE64 = /^[\w+/\s-]+(?:=[=\s]*)?(?:[&%][#\w]{0,8}|\0*)$/;
/** Byte order marks and blanks, and then `<`. */
export const XML_START = /^(?:\xEF\xBB\xBF)*\s*</;

/** The characters that `text` has in base64 whatever is around it, if it starts `offset` bytes into a group of three. */
export function signsOf(text: string, offset: number): string {
  const coded = Buffer.from('\0'.repeat(offset) + text, 'latin1').toString('base64');
  return coded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + text.length) * 4) / 3));
}

/** A pattern for these characters, with a line break after any of them. */
function acrossLines(signs: string): string {
  return Array.from(signs, (sign) => `[${sign}]`).join(GAP);
}

export function onOneLine(text: string): string {
  return text.replace(BLANKS, '');
}

const MESSAGE_NAME = new RegExp(
  ['Accptr', 'TxAdvc'].flatMap((name) => [0, 1, 2].map((offset) => acrossLines(signsOf(name, offset)))).join('|'),
);

export function mayNameMessageInBase64(content: string | Buffer): boolean {
  return MESSAGE_NAME.test(typeof content === 'string' ? content : content.toString('latin1'));
}

/** Whether all of the text could be base64. */
export function isBase64(text: string): boolean {
  return BASE64.test(text);
}

/** The XML that the whole of `content` is the base64 of, if it is. */
export function xmlInBase64(content: Buffer): Wrapped | undefined {
  const text = content.toString('latin1');
  if (!isBase64(text)) return undefined;
  const xml = Buffer.from(text, 'base64');
  if (!XML_START.test(xml.toString('latin1', 0, 512))) return undefined;
  const [, line = '', lineBreak = ''] = /^(\S+)(\s*)/.exec(text.trim()) ?? [];
  const isUrlSafe = /[-_]/.test(text);
  const isPadded = text.includes('=') || xml.length % 3 === 0;
  const coding: Coding = { kind: 'base64', lineLength: line.length, lineBreak, isUrlSafe, isPadded };
  const before = content.subarray(0, text.length - text.trimStart().length);
  return { content: xml, layer: { before, after: content.subarray(text.trimEnd().length), coding, name: '' } };
}

/** Whatever the text holds in base64 is in one of these, wherever it starts. The rest is noise. */
export function decodingsOf(text: string): string[] {
  const signs = unescape(unescape(text)).replace(/&#\w{1,4};|[^\w+/-]/g, '');
  return [0, 1, 2, 3].map((start) => Buffer.from(signs.slice(start), 'base64').toString('latin1'));
}

/** Whether a message's name may occur, however it is escaped. It spares other traffic the parser. */
export function mayNameMessage(content: string | Buffer): boolean {
  return content.includes('Accptr') || content.includes('TxAdvc');
}

export function mayHoldMessage(content: string | Buffer): boolean {
  return mayNameMessage(content) || mayNameMessageInBase64(content);
}
