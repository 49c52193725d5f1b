import { MAX_MESSAGE_BYTES } from '../../../transport/wire.ts';
import type { Coding, Span, Wrapped } from './layer.ts';
import {
  type MimePart,
  boundaryIn,
  fromQuotedPrintable,
  guessBoundary,
  idOf,
  rootIdIn,
  splitAt,
  withoutComments,
} from './mime.ts';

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
