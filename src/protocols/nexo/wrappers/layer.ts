import { escape, inAscii, unescaped } from '../xml/escaping.ts';
import type { Encoding } from '../xml/reader.ts';

/** How a wrapper writes what it holds. */
export type Coding =
  | { kind: 'element' }
  | { kind: 'text'; charset: Encoding; isCdata: boolean; escapesQuotes: boolean; escapesReturns: boolean }
  | { kind: 'field'; times: number }
  | { kind: 'base64'; lineLength: number; lineBreak: string; isUrlSafe: boolean; isPadded: boolean }
  | PartCoding;

export interface PartCoding {
  kind: 'part';
  /** Its Content-Transfer-Encoding. */
  encoding: string;
  lineBreak: string;
  /** Where its Content-Length has its value, in `before`. */
  length: Span | undefined;
  /** What all the parts hold, decoded, and the places among them of this one and of the root. */
  contents: readonly Buffer[];
  index: number;
  root: number;
  /** Whether there is a preamble, an epilogue, or a header that is not MIME's. */
  hasNotes: boolean;
  /** So many bytes of `after`, and then `closing`, would end the body with no further attachment. */
  toRootEnd: number;
  closing: string;
}

export interface Span {
  start: number;
  end: number;
}

/** One wrapper, with a gap where its content was. */
export interface Layer {
  before: Buffer;
  after: Buffer;
  coding: Coding;
  /** Tells it from other wrappers of its kind, as a field's name does. */
  name: string;
}

/** Something inside a wrapper that may be a message, or another wrapper. */
export interface Wrapped {
  content: Buffer;
  contentType?: string | undefined;
  layer: Layer;
}

const MIME_LINE = 76;
const NAME = String.raw`<(?:[\w.-]{1,64}:)?`;
const TAG_END = String.raw`(?:\s[^<>]{0,1024})?(?<!/)>`;
const MESSAGE_ID = new RegExp(`${NAME}(?:MessageID|BizMsgIdr)${TAG_END}([^<]{1,1024})<`);
/** WS-Addressing's, and that of ISO 20022's business application header. */
const RELATION = new RegExp(
  `(${NAME}RelatesTo${TAG_END}|${NAME}Rltd${TAG_END}[^]{0,4096}?${NAME}BizMsgIdr${TAG_END})[^<]*`,
);

/** What a request's wrappers call it, for the reply to refer to. */
export function messageIdIn(layers: readonly Layer[]): string | undefined {
  for (const { before, after } of layers) {
    const id = (MESSAGE_ID.exec(before.toString()) ?? MESSAGE_ID.exec(after.toString()))?.[1];
    if (id !== undefined) return unescaped(id.trim()).toString();
  }
  return undefined;
}

/** Puts content into wrappers, given outermost first. They then refer to the request with `messageId`, if it is given. */
export function wrap(layers: readonly Layer[], content: Buffer, messageId?: string): Buffer {
  return layers.reduceRight((inner, { before, after, coding }) => {
    const coded = encoded(inner, coding);
    const head = coding.kind === 'part' ? withLength(before, coding, coded.length) : before;
    return Buffer.concat([related(head, messageId), coded, related(after, messageId)]);
  }, content);
}

function related(bytes: Buffer, messageId: string | undefined): Buffer {
  if (messageId === undefined) return bytes;
  return edited(bytes, (text) => text.replace(RELATION, (_, start: string) => start + inAscii(escape(messageId))));
}

function withLength(before: Buffer, { length }: PartCoding, bytes: number): Buffer {
  return length ? edited(before, (text) => text.slice(0, length.start) + bytes + text.slice(length.end)) : before;
}

function encoded(content: Buffer, coding: Coding): Buffer {
  switch (coding.kind) {
    case 'element':
      return content;
    case 'part':
      if (coding.encoding === 'base64') return Buffer.from(inBase64(content, MIME_LINE, coding.lineBreak));
      return coding.encoding === 'quoted-printable'
        ? Buffer.from(inQuotedPrintable(content, coding.lineBreak))
        : content;
    case 'base64': {
      const padded = inBase64(content, coding.lineLength, coding.lineBreak);
      const text = coding.isPadded ? padded : padded.replaceAll('=', '');
      return Buffer.from(coding.isUrlSafe ? text.replaceAll('+', '-').replaceAll('/', '_') : text);
    }
    case 'field':
      for (let time = 0; time < coding.times; time++)
        content = edited(content, (text) => globalThis.escape(text).replaceAll('+', '%2B').replaceAll('/', '%2F'));
      return content;
    case 'text':
      return Buffer.from(asText(content.toString(), coding), coding.charset);
  }
}

function asText(xml: string, coding: Extract<Coding, { kind: 'text' }>): string {
  const fits = coding.charset === 'utf8' || !/[\u0100-\uFFFF]/.test(xml);
  if (coding.isCdata && fits) return `<![CDATA[${xml.replaceAll(']]>', ']]]]><![CDATA[>')}]]>`;
  let text = xml.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  if (coding.escapesQuotes) text = text.replaceAll('"', '&quot;');
  if (coding.escapesReturns) text = text.replaceAll('\r', '&#13;');
  return fits ? text : inAscii(text);
}

function edited(bytes: Buffer, edit: (text: string) => string): Buffer {
  return Buffer.from(edit(bytes.toString('latin1')), 'latin1');
}

function inBase64(content: Buffer, lineLength: number, lineBreak: string): string {
  const text = content.toString('base64');
  const lines: string[] = [];
  for (let at = 0; at < text.length; at += lineLength) lines.push(text.slice(at, at + lineLength));
  return lines.join(lineBreak);
}

export function inQuotedPrintable(content: Buffer, lineBreak: string): string {
  const escaped = content
    .toString('latin1')
    .replace(/[^ -<>-~]| $/g, (sign) => `=${sign.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
  return (escaped.match(/.{1,75}(?<!=|=.)/g) ?? []).join(`=${lineBreak}`);
}
