import { unescaped } from '../xml/escaping.ts';
import type { XmlReader } from '../xml/reader.ts';
import { mayHoldMessage, mayNameMessageInBase64 } from './base64.ts';
import type { Span, Wrapped } from './layer.ts';

/**
 * XML that other XML holds as a string, escaped, in CDATA or in base64. It is found without the parser, which would take as
 * long again as the message does, and gives no text that has been cut short.
 */

export const CDATA_START = '<![CDATA[';
export const CDATA_END = ']]>';
const BLANK = String.raw`(?:[\s\uFEFF]|&#(?:x[aAdD9]|1[03]|9|xFEFF|65279);){0,256}`;
const BASE64_START = String.raw`\w{2}(?:${BLANK}(?:[\w+/-]|&#(?:4[37]|x2[bBfF]);)){60}`;
/** A comment, to be passed over, or the end of a tag before text that starts with `<` or as base64 does. */
const TEXT_START = new RegExp(
  String.raw`<!--[^]*?(?:-->|$)|>(?=${BLANK}(?:&lt;|&#0*60;|&#x0*3[cC];|${BASE64_START}|<!\[CDATA\[${BLANK}(?:<|${BASE64_START})))`,
  'g',
);

/** Where each is the whole text of an element, in the source. */
export function xmlTextsIn({ source }: XmlReader): Span[] {
  const spans: Span[] = [];
  if (!source.includes('&') && !source.includes(CDATA_START) && !mayNameMessageInBase64(source)) return spans;
  TEXT_START.lastIndex = 0;
  for (let match = TEXT_START.exec(source); match; match = TEXT_START.exec(source)) {
    if (match[0] !== '>') continue;
    const start = TEXT_START.lastIndex;
    const end = (TEXT_START.lastIndex = endOfText(source, start));
    if (mayHoldMessage(source.slice(start, end))) spans.push({ start, end });
  }
  return spans;
}

export function without({ source, encoding }: XmlReader, spans: readonly Span[]): Buffer {
  const kept = spans.map(({ start }, index) => source.slice(spans[index - 1]?.end ?? 0, start));
  return Buffer.from(kept.join('') + source.slice(spans.at(-1)?.end), encoding);
}

export function textAt({ source, encoding }: XmlReader, { start, end }: Span): Wrapped {
  const written = source.slice(start, end);
  const isCdata = written.trimStart().startsWith(CDATA_START);
  const pieces = Array.from(written.matchAll(/<!\[CDATA\[([^]*?)(?:\]\]>|$)|[^<]+/g), ([text, cdata]) =>
    cdata === undefined ? unescaped(text) : Buffer.from(cdata),
  );
  const content = Buffer.concat(pieces);
  return {
    content,
    layer: {
      before: Buffer.from(source.slice(0, start), encoding),
      after: Buffer.from(source.slice(end), encoding),
      coding: {
        kind: 'text',
        charset: encoding,
        isCdata,
        escapesQuotes: !isCdata && written.includes('&quot;'),
        escapesReturns: content.includes('\r') && !written.includes('\r'),
      },
      // The end tags name the parameter and the operation.
      name: source.slice(end, end + 256),
    },
  };
}

function endOfText(source: string, start: number): number {
  let end = source.indexOf('<', start);
  while (end >= 0 && source.startsWith(CDATA_START, end)) {
    end = source.indexOf(CDATA_END, end);
    if (end >= 0) end = source.indexOf('<', end);
  }
  return end < 0 ? source.length : end;
}
