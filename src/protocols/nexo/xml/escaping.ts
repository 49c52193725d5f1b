import type { Element } from './reader.ts';

/** Text as XML writes it, both ways. */
/** The element's own namespace declarations, as attributes for a new sibling. */
export function declarationsOf({ attributes = [] }: Element): string {
  return attributes
    .map(({ name, value: uri }) => (name.startsWith('xmlns') ? ` ${name}="${escape(uri)}"` : ''))
    .join('');
}

const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', '\r': '&#13;' };

/** Safe between tags and between double quotes. */
export function escape(text: string): string {
  return text.replace(/[&<>"\r]/g, (character) => ESCAPES[character] ?? character);
}

/** An element that holds text, or nothing if there is no text. */
export function leaf(name: string, text: string | undefined): string {
  return text === undefined ? '' : `<${name}>${escape(text)}</${name}>`;
}

const REFERENCE = /^&(?:(quot|apos|amp)|#(\d{1,7}|x[\da-fA-F]{1,6}));/;
const ENTITIES: Record<string, string> = { quot: '"', apos: "'", amp: '&' };
const [AMPERSAND, SEMICOLON, G, L, T, LESS, GREATER] = [0x26, 0x3b, 0x67, 0x6c, 0x74, 0x3c, 0x3e];

/**
 * The UTF-8 of text whose references are replaced. One that XML does not know stays as it is.
 * An escaped document has two in each tag, and `replaceAll` would take half as long as parsing it does.
 */
export function unescaped(text: string | Buffer): Buffer {
  const bytes = Buffer.from(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    const next = byte === AMPERSAND ? bytes[at + 1] : undefined;
    if ((next === L || next === G) && bytes[at + 2] === T && bytes[at + 3] === SEMICOLON) {
      bytes[length++] = next === L ? LESS : GREATER;
      at += 3;
      continue;
    }
    const reference = next === undefined ? null : REFERENCE.exec(bytes.toString('latin1', at, at + 10));
    const code = reference?.[2] === undefined ? 0 : Number(`0${reference[2]}`);
    if (!reference || code > 0x10ffff) bytes[length++] = byte;
    else {
      // No character takes more bytes than its reference.
      length += bytes.write(ENTITIES[reference[1] ?? ''] ?? String.fromCodePoint(code), length);
      at += reference[0].length - 1;
    }
  }
  return bytes.subarray(0, length);
}

/** Text that is right in any encoding. */
export function inAscii(xml: string): string {
  return xml.replace(/[^\t-~]/gu, (character) => `&#${character.codePointAt(0)};`);
}
