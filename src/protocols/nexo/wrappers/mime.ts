import { MIMEType } from 'node:util';
import { type MultipartHeaders, MultipartPart, getMultipartBoundary } from '@remix-run/multipart-parser';
import { MAX_MESSAGE_BYTES } from '../../../transport/wire.ts';
import type { Coding, Span, Wrapped } from './layer.ts';

/**
 * The syntax of a multipart body (RFC 2045, 2046). The library reads the headers. Its splitter is made for browsers:
 * it takes no LF alone, no folded header and no part without headers, and it does not say where a part is.
 */

const MAX_PARTS = 1000;
/** Where no boundary is stated, its first line must start within so many bytes. */
const MAX_PREAMBLE_BYTES = 1024;
const MAX_GUESSES = 16;
/** XML and JSON, which need not be held back in case parts follow. */
const DOCUMENT_START = /^(?:\xEF\xBB\xBF)*\s*(?:[<{]|\[\s*[{"])/;
const BINARY = /[^\t-\r -\xFF]/;
const [TAB, LF, CR, SPACE, DASH] = [0x09, 0x0a, 0x0d, 0x20, 0x2d];

/** Its headers begin at `start`, and its content at `contentStart`. */
export interface MimePart {
  headers: MultipartHeaders;
  start: number;
  contentStart: number;
  end: number;
}

export interface MimeBody {
  parts: MimePart[];
  preamble: Buffer;
  epilogue: Buffer;
  lineBreak: string;
}

/** A line that starts a part or, if it `closes`, ends the last. */
interface Delimiter {
  start: number;
  end: number;
  closes: boolean;
}

export function boundaryIn(contentType: string | undefined): string | undefined {
  return getMultipartBoundary(withoutComments(contentType ?? '')) || undefined;
}

/** The id of the root part, where that is not simply the first (RFC 2387). */
function rootIdIn(contentType: string | undefined): string | undefined {
  try {
    return idOf(new MIMEType(withoutComments(contentType ?? '')).params.get('start') ?? undefined);
  } catch {
    return undefined;
  }
}

export function idOf(header: string | undefined): string | undefined {
  return header && withoutComments(header).replace(/[<>\s]/g, '');
}

/** For a frame, which has no content type, and for a sender that states a wrong one. */
function guessBoundary(body: Buffer): string | undefined {
  const guesses = new Map<string, { closesAt: number; hasHeader: boolean }>();
  const start = body.toString('latin1', 0, 2 * MAX_PREAMBLE_BYTES);
  if (DOCUMENT_START.test(start)) return undefined;
  const lines = start.split('\n');
  for (let index = 0, at = 0; at < MAX_PREAMBLE_BYTES && guesses.size < MAX_GUESSES; index++) {
    const line = lines[index];
    if (line === undefined || BINARY.test(line)) break;
    const boundary = line.startsWith('--') && line.slice(2).trimEnd();
    if (boundary && !guesses.has(boundary)) {
      const closesAt = body.lastIndexOf(`\n--${boundary}--`, -1, 'latin1');
      guesses.set(boundary, { closesAt, hasHeader: lines[index + 1]?.includes(':') === true });
    }
    at += line.length + 1;
  }
  // A preamble may have lines that look like a boundary's, but the real one is closed last.
  return [...guesses].sort(([, a], [, b]) => b.closesAt - a.closesAt || +b.hasHeader - +a.hasHeader)[0]?.[0];
}

/** Whether a boundary could still be guessed once more has come. Half of a form's first name looks the same. */
export function mayBePreamble(start: Buffer): boolean {
  if (start.length >= MAX_PREAMBLE_BYTES + '--b'.length) return false;
  const text = start.toString('latin1');
  return !DOCUMENT_START.test(text) && !BINARY.test(text);
}

/** As far as the body goes, for it may have been cut short. Undefined if the boundary does not occur. */
function splitAt(boundary: string, body: Buffer): MimeBody | undefined {
  const dashed = Buffer.from(`--${boundary}`, 'latin1');
  const first = delimiterFrom(0, body, dashed);
  if (!first) return undefined;
  const lineBreak = body[first.end - 2] === CR ? '\r\n' : '\n';
  const parts: MimePart[] = [];
  let last: Delimiter | undefined = first;
  while (last && !last.closes && parts.length < MAX_PARTS) {
    const start: number = last.end;
    last = delimiterFrom(start, body, dashed);
    // The line break before a delimiter is part of it.
    const end = last ? last.start - (lineBreak === '\r\n' && body[last.start - 2] === CR ? 2 : 1) : body.length;
    parts.push(partAt(body, start, Math.max(start, end)));
  }
  return { parts, lineBreak, preamble: body.subarray(0, first.start), epilogue: body.subarray(last?.end ?? Infinity) };
}

function delimiterFrom(from: number, body: Buffer, dashed: Buffer): Delimiter | undefined {
  for (let start = body.indexOf(dashed, from); start >= 0;) {
    let end = start + dashed.length;
    if (start === 0 || body[start - 1] === LF) {
      if (body[end] === DASH && body[end + 1] === DASH) return { start, end: end + 2, closes: true };
      while (body[end] === SPACE || body[end] === TAB || body[end] === CR) end += 1;
      if (body[end] === LF || end === body.length) return { start, end: Math.min(end + 1, body.length), closes: false };
    }
    const lineEnd = body.indexOf(LF, end);
    start = lineEnd < 0 ? -1 : body.indexOf(dashed, lineEnd);
  }
  return undefined;
}

function partAt(body: Buffer, start: number, end: number): MimePart {
  let unfolded = '';
  let at = start;
  while (at < end) {
    const found = body.indexOf(LF, at);
    const lineEnd = found < 0 ? end : Math.min(found, end);
    const line = body.toString('latin1', at, lineEnd).replaceAll('\r', '');
    const isFolded = body[at] === SPACE || body[at] === TAB;
    at = Math.min(lineEnd + 1, end);
    if (line === '') break;
    unfolded += isFolded ? line : `\r\n${line}`;
  }
  return { headers: new MultipartPart(Buffer.from(unfolded), []).headers, start, contentStart: at, end };
}

/** A structured header may have comments in brackets, which nest, anywhere but in quotes or in an id (RFC 822). */
function withoutComments(value: string): string {
  if (!value.includes('(')) return value.trim();
  let kept = '';
  let depth = 0;
  let closer: string | undefined;
  for (let at = 0; at < value.length; at++) {
    const sign = value[at] === '\\' ? value.slice(at, ++at + 1) : value.charAt(at);
    if (closer) closer = sign === closer ? undefined : closer;
    else if (sign === '(') depth += 1;
    else if (depth === 0 && (sign === '"' || sign === '<')) closer = sign === '<' ? '>' : sign;
    if (depth === 0) kept += sign;
    else if (sign === ')') depth -= 1;
  }
  return kept.trim();
}

export function fromQuotedPrintable(written: Buffer): Buffer {
  const byteOf = (_: string, hex?: string): string => (hex ? String.fromCharCode(parseInt(hex, 16)) : '');
  return Buffer.from(written.toString('latin1').replace(/=(?:([\da-f]{2})|[ \t]*(?:\r?\n|$))/gi, byteOf), 'latin1');
}

const INCLUDE =
  /<((?:[\w.-]{1,64}:)?Include)\s[^<>]{0,1024}?href=["']cid:([^"'<>]{1,1024})["'][^<>]{0,1024}?(?:\/>|>\s*<\/\1>)/g;

export interface Part extends Wrapped {
  id: string | undefined;
  isRoot: boolean;
}

/** The parts by the boundary that `contentType` states. Undefined if it states none that occurs. */
export function statedPartsOf(body: Buffer, contentType: string | undefined): Part[] | undefined {
  return partsAt(boundaryIn(contentType), body, contentType);
}

/** The parts of what looks like a multipart body. Undefined if it does not. */
export function guessedPartsOf(body: Buffer): Part[] | undefined {
  return partsAt(guessBoundary(body), body);
}

function partsAt(boundary: string | undefined, body: Buffer, contentType?: string): Part[] | undefined {
  const mime = boundary === undefined ? undefined : splitAt(boundary, body);
  if (!mime) return undefined;
  const { parts, lineBreak, preamble, epilogue } = mime;
  const ids = parts.map(({ headers }) => idOf(headers['content-id']));
  const rootId = parts.length > 1 ? rootIdIn(contentType) : undefined;
  const root = rootId === undefined ? 0 : Math.max(0, ids.indexOf(rootId));
  const contents: Buffer[] = [];
  const notes = [preamble.toString(), epilogue.toString(), ...parts.flatMap(ownHeaderValues)];
  const whole = { contents, root, lineBreak, hasNotes: notes.some((text) => text.trim() !== '') };
  const closing = `${lineBreak}--${boundary}--${lineBreak}`;
  return parts.map((part, index) => {
    const { headers, contentStart, end } = part;
    const encoding = withoutComments(headers['content-transfer-encoding'] ?? '').toLowerCase();
    const content = decoded(body.subarray(contentStart, end), encoding);
    contents.push(content);
    const toRootEnd = Math.max(0, (parts[root]?.end ?? 0) - end);
    const coding: Coding = {
      kind: 'part',
      ...whole,
      index,
      encoding,
      closing,
      toRootEnd,
      length: lengthIn(body, part),
    };
    return {
      id: ids[index],
      isRoot: index === root,
      content,
      contentType: headers['content-type'],
      layer: { before: body.subarray(0, contentStart), after: body.subarray(end), coding, name: '' },
    };
  });
}

/** Those of headers that are not MIME's. */
function ownHeaderValues({ headers }: MimePart): string[] {
  const isMime = (name: string): boolean => name.startsWith('content-') || name === 'mime-version';
  return Object.entries(headers).flatMap(([name, value = '']) => (isMime(name) ? [] : value));
}

function decoded(written: Buffer, encoding: string): Buffer {
  if (encoding === 'base64') return Buffer.from(written.toString('latin1'), 'base64');
  return encoding === 'quoted-printable' ? fromQuotedPrintable(written) : written;
}

function lengthIn(body: Buffer, { headers, start, contentStart }: MimePart): Span | undefined {
  const stated = headers['content-length'];
  if (!stated) return undefined;
  const head = body.toString('latin1', start - 1, contentStart).toLowerCase();
  const at = head.indexOf(stated, head.indexOf('\ncontent-length'));
  return at < 0 ? undefined : { start: start - 1 + at, end: start - 1 + at + stated.length };
}

/** XML with the values that MTOM moved to other parts put back. Their ids change with each transmission. */
export function withIncludes(xml: Buffer, parts: readonly Part[]): Buffer | 'oversize' {
  if (!xml.includes('cid:')) return xml;
  const byId = new Map(parts.map(({ id, content }) => [id, content]));
  let length = xml.length;
  const whole = xml.toString('latin1').replace(INCLUDE, (include, _name, id: string) => {
    const value = byId.get(idOf(`<${unescape(id)}>`)) ?? byId.get(id);
    if (value) length += Math.ceil(value.length / 3) * 4 - include.length;
    return value && length <= MAX_MESSAGE_BYTES ? value.toString('base64') : include;
  });
  return length > MAX_MESSAGE_BYTES ? 'oversize' : Buffer.from(whole, 'latin1');
}
