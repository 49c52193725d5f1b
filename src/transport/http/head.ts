import { endToEnd } from '../headers.ts';
import type { HeaderList } from '../wire.ts';
import { type BodyLength, HttpError, type HttpParser } from './parser.ts';

const REQUEST_LINE = /^([\w!#$%&'*+.^`|~-]+) +([!-~\x80-\xff]+) +HTTP\/1\.(\d{1,3}) *$/;
const STATUS_LINE = /^HTTP\/(\d+\.\d+) +([1-9]\d\d) ?(.*)$/s;
const LENGTH = /^0*\d{1,15}$/;
const NOT_FOR_A_HEAD = /[^\x01-\x09\x0b\x0c\x0e-\xff]/g; // oxlint-disable-line no-control-regex

interface Head {
  /** The end-to-end ones. */
  headers: HeaderList;
  length: BodyLength;
  /** Whether another message may follow on the connection. */
  keepsAlive: boolean;
}

export interface RequestHead extends Head {
  method: string;
  path: string;
  version: '1.0' | '1.1';
  expectsContinue: boolean;
  /** The protocol that the sender asks to change to. */
  upgrade: string | undefined;
}

export interface ResponseHead extends Head {
  status: number;
  reason: string;
  /** Whether the host has said outright that it will close. */
  saysClose: boolean;
}

/** Reads a request's head, if it is whole, and starts its body. A length that is ambiguous is refused (I7). */
export function readRequestHead(parser: HttpParser): RequestHead | undefined {
  const { startLine, headers } = parser.readHead() ?? {};
  if (startLine === undefined || !headers) return undefined;
  const [, method, path, minor] = REQUEST_LINE.exec(startLine) ?? [];
  if (!method || !path) throw new HttpError(400, 'the request line is not that of HTTP/1');
  if (method === 'CONNECT') throw new HttpError(405, 'CONNECT is not supported');
  // What is in front of the proxy could go by one, and the host by the other (RFC 9112, 3.2).
  if (headers.filter((text, index) => index % 2 === 0 && isNamed(text, 'host')).length > 1)
    throw new HttpError(400, 'the request has more than one Host header');
  const version = Number(minor) === 0 ? '1.0' : '1.1';
  const lengths = valuesOf(headers, 'content-length');
  const codings = valuesOf(headers, 'transfer-encoding');
  if (codings.length > 0 && (lengths.length > 0 || version === '1.0'))
    throw new HttpError(400, 'the length is ambiguous: a transfer coding comes with a Content-Length, or in HTTP/1.0');
  // Any other coding could hide an advice.
  if (codings.length > 0 && codings.join() !== 'chunked')
    throw new HttpError(501, 'the only transfer coding is chunked');
  if (!lengths.every((text) => LENGTH.test(text))) throw new HttpError(400, 'the Content-Length is no number');
  const length = codings.length > 0 ? 'chunked' : (soleLength(lengths) ?? 0);
  if (lengths.length > 1 || startLine.length !== `${method} ${path} HTTP/1.1`.length) parser.neededTolerance = true;
  parser.startBody(length);

  const options = valuesOf(headers, 'connection');
  // Java offers `h2c` on ordinary requests. No advice may get past unread that way, nor in a body.
  const upgrade = options.includes('upgrade') && length === 0 ? valuesOf(headers, 'upgrade').join(', ') : '';
  return {
    method,
    path,
    version,
    headers: endToEnd(headers),
    length,
    keepsAlive: keepsAlive(version, options),
    expectsContinue: version === '1.1' && valuesOf(headers, 'expect').includes('100-continue'),
    upgrade: upgrade === '' || /\bh2c?\b|http\/|tls\//.test(upgrade) ? undefined : upgrade,
  };
}

/** Reads the head of the final response to a request with this method, if it is whole, and starts its body. */
export function readResponseHead(parser: HttpParser, method: string, isFirst = true): ResponseHead | undefined {
  // Some hosts answer with the document alone, as in HTTP/0.9. After another reply, that would be its remainder.
  if (isFirst && parser.nextByte() === '<'.charCodeAt(0)) {
    parser.startBody('until_close');
    return { status: 200, reason: 'OK', headers: [], length: 'until_close', keepsAlive: false, saysClose: false };
  }
  for (let head = parser.readHead(); head; head = parser.readHead()) {
    const { startLine, headers } = head;
    const [, version, code, reason = ''] = STATUS_LINE.exec(startLine) ?? [];
    if (!version) throw new HttpError(502, "the host's reply is not HTTP");
    const status = Number(code);
    if (status === 101) throw new HttpError(502, 'the host changed protocols unasked');
    if (status < 200) continue;
    const length = hasBody(method, status) ? responseLength(headers) : 0;
    parser.startBody(length);
    const options = valuesOf(headers, 'connection');
    const isLasting = length !== 'until_close' && keepsAlive(version, options);
    return {
      status,
      reason,
      headers: endToEnd(headers),
      length,
      keepsAlive: isLasting,
      saysClose: options.includes('close'),
    };
  }
  return undefined;
}

export function hasBody(method: string, status: number): boolean {
  return method !== 'HEAD' && status !== 204 && status !== 304;
}

/**
 * Writes a head in the standard's strictest form, whatever was tolerated in reading it. `length` replaces any
 * Content-Length among the headers, in that one's place and spelling (H7). With no `length`, they stay as they are.
 */
export function formatHead(
  startLine: string,
  headers: HeaderList,
  length: BodyLength | undefined,
  own: string,
): string {
  let head = `${startLine.replace(NOT_FOR_A_HEAD, ' ')}\r\n`;
  let unsaid = length;
  for (let index = 0; index < headers.length; index += 2) {
    const name = headers[index] ?? '';
    if (length === undefined || !isNamed(name, 'content-length'))
      head += `${name}: ${headers[index + 1]?.replace(NOT_FOR_A_HEAD, ' ')}\r\n`;
    else if (typeof unsaid === 'number') {
      head += `${name}: ${unsaid}\r\n`;
      unsaid = undefined;
    }
  }
  if (typeof unsaid === 'number') head += `Content-Length: ${unsaid}\r\n`;
  if (unsaid === 'chunked') head += 'Transfer-Encoding: chunked\r\n';
  return `${head}${own}\r\n`;
}

function responseLength(headers: HeaderList): BodyLength {
  const codings = valuesOf(headers, 'transfer-encoding');
  if (codings.some((coding) => /gzip|deflate|compress/.test(coding)))
    throw new HttpError(502, 'the host used a transfer coding other than chunked');
  if (codings.some((coding) => coding.includes('chunked'))) return 'chunked';
  return soleLength(valuesOf(headers, 'content-length').filter((text) => LENGTH.test(text))) ?? 'until_close';
}

function soleLength(texts: string[]): number | undefined {
  if (texts.some((text) => Number(text) !== Number(texts[0])))
    throw new HttpError(400, 'the length is ambiguous: two Content-Lengths differ');
  return texts.length > 0 ? Number(texts[0]) : undefined;
}

function keepsAlive(version: string, options: string[]): boolean {
  return !options.includes('close') && (version === '1.1' || options.includes('keep-alive'));
}

/** The items of all the headers of this name, in lower case. */
function valuesOf(headers: HeaderList, lowerCaseName: string): string[] {
  const values: string[] = [];
  for (let index = 0; index < headers.length; index += 2) {
    if (!isNamed(headers[index] ?? '', lowerCaseName)) continue;
    const value = headers[index + 1]?.toLowerCase() ?? '';
    if (value.includes(',')) values.push(...value.split(',').map((item) => item.trim()));
    else values.push(value);
  }
  return values;
}

function isNamed(name: string, lowerCaseName: string): boolean {
  return name.length === lowerCaseName.length && name.toLowerCase() === lowerCaseName;
}
