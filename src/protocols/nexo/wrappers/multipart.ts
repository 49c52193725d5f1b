import { MultipartParseError, parseMultipart } from '@remix-run/multipart-parser';
import { MAX_MESSAGE_BYTES } from '../../../transport/wire.ts';
import type { Wrapped } from './layer.ts';

/** The boundary is taken from the body, since a frame has no content type. */
const FIRST_BOUNDARY = /^(?:[^<]*?\n)??--(?:([^\r\n]{1,70}?)[ \t]*\r\n|[^\r\n]{0,70}\r?$)/;
const INCLUDE =
  /<((?:[\w.-]{1,64}:)?Include)\s[^<>]{0,1024}?href=["']cid:([^"'<>]{1,1024})["'][^<>]{0,1024}?(?:\/>|>\s*<\/\1>)/g;

export interface Part extends Wrapped {
  id: string | undefined;
}

/** The parts of MTOM or any other multipart body, as far as it goes. Undefined if this is none. */
export function partsOf(body: Buffer): Part[] | undefined {
  const start = FIRST_BOUNDARY.exec(body.toString('latin1', 0, 1024));
  if (!start) return undefined;
  const [, boundary] = start;
  const parts: Part[] = [];
  if (boundary === undefined) return parts;
  const closing = `\r\n--${boundary}--\r\n`;
  // The parser gives only parts that end, and the body may have been cut short.
  const closed = Buffer.concat([body, Buffer.from(closing, 'latin1')]);
  const others: Buffer[] = [];
  try {
    for (const { headers, content } of parseMultipart(closed, { boundary })) {
      const [written] = content;
      if (!written) continue;
      const from = written.byteOffset - closed.byteOffset;
      const bytes = body.subarray(from, from + written.length);
      const encoding = headers['content-transfer-encoding']?.toLowerCase() ?? 'binary';
      const isBase64 = encoding === 'base64';
      const decoded = isBase64 ? Buffer.from(bytes.toString('latin1'), 'base64') : bytes;
      if (isBase64) others.push(decoded);
      // Read as it stands, it would be refused as broken.
      if (encoding === 'quoted-printable') continue;
      const coding = { kind: 'part', isBase64, isFirst: parts.length === 0, closing, others } as const;
      parts.push({
        id: headers['content-id']?.replace(/^<|>$/g, ''),
        content: decoded,
        layer: { before: body.subarray(0, from), after: body.subarray(from + bytes.length), coding, name: '' },
      });
    }
  } catch (error) {
    // A TypeError is for headers that are not UTF-8. The parts before the fault still count.
    if (!(error instanceof MultipartParseError || error instanceof TypeError)) throw error;
  }
  return parts;
}

/** XML with the values that MTOM moved to other parts put back. Their ids change with each transmission. */
export function withIncludes(xml: Buffer, parts: readonly Part[]): Buffer | 'oversize' {
  if (!xml.includes('cid:')) return xml;
  const byId = new Map(parts.map(({ id, content }) => [id, content]));
  let length = xml.length;
  const whole = xml.toString('latin1').replace(INCLUDE, (include, _name, id: string) => {
    const value = byId.get(unescape(id)) ?? byId.get(id);
    if (value) length += Math.ceil(value.length / 3) * 4 - include.length;
    return value && length <= MAX_MESSAGE_BYTES ? value.toString('base64') : include;
  });
  return length > MAX_MESSAGE_BYTES ? 'oversize' : Buffer.from(whole, 'latin1');
}
