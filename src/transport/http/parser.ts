import { type HeaderList, takeHeader } from '../wire.ts';

/** A little more than nginx takes. It bounds a chunked body's trailer too. */
const MAX_HEAD_BYTES = 34 * 1024;
const MAX_HEADERS = 500;
const CR = 13;
const LF = 10;
const EMPTY: Buffer = Buffer.alloc(0);
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const TOKEN = HEADER_NAME.source.slice(1, -1);
const QUOTED = String.raw`"(?:[\t !#-[\]-~\x80-\xff]|\\[\t -~\x80-\xff])*"`;
/** The standard's forms (RFC 9112, 7.1.1 and 7.1.2). */
const CHUNK_EXTENSIONS = new RegExp(`^(?:[ \t]*;[ \t]*${TOKEN}(?:[ \t]*=[ \t]*(?:${TOKEN}|${QUOTED}))?)+$`);
const TRAILER = new RegExp(`^(?!content-length:|transfer-encoding:)${TOKEN}:[\t -~\x80-\xff]*$`, 'i');
const CHUNK_SIZE = /^0*([\da-f]{1,12})([ \t][^\r]*|;[^\r]*)?$/i;

/** A message that cannot be read, or not in one way only. Its text never quotes the message. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    cause: string,
  ) {
    super(cause);
  }
}

const DECODED_AHEAD = 256;

/** A number of bytes, or how else the body ends. */
export type BodyLength = number | 'chunked' | 'until_close';

/**
 * Splits an HTTP/1 stream into heads and bodies, as tolerantly as nginx (I7).
 * Node's parser refuses what old peers write, and the tolerant libraries let one stream be read in two ways.
 */
export class HttpParser {
  /** Whether anything so far was outside the standard. */
  neededTolerance = false;
  /** The size of the latest head, or of as much of it as has been read. */
  headBytes = 0;
  private bytes = EMPTY;
  private offset = 0;
  /** The bytes from `textAt` on, as far as they have been decoded. */
  private text = '';
  private textAt = 0;
  private lines: string[] = [];
  private state: 'head' | 'sized' | 'until_close' | 'chunk_size' | 'chunk' | 'chunk_end' | 'trailer' = 'head';
  private remaining = 0;

  constructor(private readonly reads: 'requests' | 'responses') {}

  /** Bytes that have been pushed and not yet read. */
  get buffered(): number {
    return this.bytes.length - this.offset;
  }

  get isInBody(): boolean {
    return this.state !== 'head';
  }

  get endsAtClose(): boolean {
    return this.state === 'until_close';
  }

  /** Whether any of another message has come. */
  get hasMore(): boolean {
    return this.nextByte() !== undefined || this.lines.length > 0;
  }

  push(bytes: Buffer): void {
    this.bytes = this.buffered === 0 ? bytes : Buffer.concat([this.take(this.buffered), bytes]);
    this.offset = 0;
    this.text = '';
  }

  /** Gives out up to `count` bytes as they are. */
  take(count: number): Buffer {
    const taken = this.bytes.subarray(this.offset, this.offset + count);
    this.advanceTo(this.offset + taken.length);
    return taken;
  }

  /** The first byte of a head that has not been begun. Empty lines may come before it. */
  nextByte(): number | undefined {
    if (this.lines.length > 0 || this.isInBody) return undefined;
    while (this.bytes[this.offset] === CR || this.bytes[this.offset] === LF) this.advanceTo(this.offset + 1);
    return this.bytes[this.offset];
  }

  /** The next head, once it is whole. Call `startBody` next. */
  readHead(): { startLine: string; headers: HeaderList } | undefined {
    if (this.nextByte() !== undefined) this.headBytes = 0;
    for (let line = this.readLine(); line !== ''; line = this.readLine()) {
      if (line === undefined) return undefined;
      if (this.lines.push(line) > MAX_HEADERS) throw new HttpError(431, 'too many headers');
    }
    const [startLine = '', ...lines] = this.lines;
    this.lines = [];
    const headers: HeaderList = [];
    for (const line of lines) this.addHeader(headers, line);
    return { startLine, headers };
  }

  startBody(length: BodyLength): void {
    this.remaining = typeof length === 'number' ? length : Infinity;
    if (typeof length === 'number') this.state = length > 0 ? 'sized' : 'head';
    else this.state = length === 'chunked' ? 'chunk_size' : length;
  }

  /** The next piece of the body, not copied. After the last one, `isInBody` is false. */
  readBody(): Buffer | undefined {
    while (this.state === 'chunk_size' || this.state === 'chunk_end' || this.state === 'trailer') {
      if (this.state !== 'trailer') this.headBytes = 0;
      const line = this.readLine();
      if (line === undefined) return undefined;
      this.readChunkLine(line);
    }
    if (this.state === 'head' || this.buffered === 0) return undefined;
    const piece = this.take(Math.min(this.remaining, this.buffered));
    this.remaining -= piece.length;
    if (this.remaining === 0) this.state = this.state === 'chunk' ? 'chunk_end' : 'head';
    return piece;
  }

  private readChunkLine(line: string): void {
    if (this.state === 'chunk_size') {
      const [, size, extension] = CHUNK_SIZE.exec(line) ?? [];
      if (size === undefined) throw new HttpError(400, "a chunk's size is no number");
      if (extension !== undefined && !CHUNK_EXTENSIONS.test(extension)) this.neededTolerance = true;
      this.remaining = parseInt(size, 16);
      this.state = this.remaining > 0 ? 'chunk' : 'trailer';
    } else if (this.state === 'chunk_end') {
      if (line !== '') throw new HttpError(400, 'a chunk is longer than its size');
      this.state = 'chunk_size';
    } else if (line === '') this.state = 'head';
    // Trailers are dropped, and nothing after an odd one is trusted.
    else if (!TRAILER.test(line)) this.neededTolerance = true;
  }

  private readLine(): string | undefined {
    const { bytes, offset } = this;
    const lineFeed = this.nextLineFeed();
    const length = lineFeed < 0 ? this.buffered : lineFeed + 1 - offset;
    if (this.headBytes + length > MAX_HEAD_BYTES) throw new HttpError(431, 'the headers are too long');
    if (lineFeed < 0) return undefined;
    let end = lineFeed;
    while (end > offset && bytes[end - 1] === CR) end -= 1;
    if (end !== lineFeed - 1) this.neededTolerance = true;
    this.headBytes += length;
    const line = this.text.slice(offset - this.textAt, end - this.textAt);
    this.advanceTo(lineFeed + 1);
    return line;
  }

  /** Leaves the line in `text`. To decode a few lines together is much quicker than one by one. */
  private nextLineFeed(): number {
    const { bytes, offset } = this;
    const known = this.text.indexOf('\n', offset - this.textAt);
    if (known >= 0) return this.textAt + known;
    const lineFeed = bytes.indexOf(LF, offset);
    if (lineFeed >= 0) [this.text, this.textAt] = [bytes.toString('latin1', offset, lineFeed + DECODED_AHEAD), offset];
    return lineFeed;
  }

  private addHeader(headers: HeaderList, line: string): void {
    if (line.includes('\r') || line.includes('\0')) throw new HttpError(400, 'a header has a bare CR or a NUL');
    const colon = line.indexOf(':');
    const name = colon < 0 ? line : line.slice(0, colon);
    const value = colon < 0 ? '' : withoutSpaces(line.slice(colon + 1));
    if (colon > 0 && HEADER_NAME.test(name)) return void headers.push(name, value);

    // An odd line is mended or dropped, unless another reader could take it to say where a request ends.
    this.neededTolerance = true;
    const isFolded = isSpace(line[0]) && headers.length > 0;
    const isAboutLength = /content-length|transfer-encoding/i.test(isFolded ? `${headers.at(-2)} ${name}` : name);
    if (isAboutLength && this.reads === 'requests')
      throw new HttpError(400, 'a header that gives the length is malformed');
    if (isFolded) headers.push(withoutSpaces(`${headers.pop()} ${withoutSpaces(line)}`));
    else if (HEADER_NAME.test(withoutSpaces(name))) headers.push(withoutSpaces(name), value);
  }

  /** Lets go of a buffer that has been read, which an idle connection would otherwise keep. */
  private advanceTo(offset: number): void {
    if (offset < this.bytes.length) this.offset = offset;
    else [this.bytes, this.offset, this.text] = [EMPTY, 0, ''];
  }
}

const isSpace = (character: string | undefined): boolean => character === ' ' || character === '\t';

/** `trim` would also take bytes that are part of a value. */
function withoutSpaces(text: string): string {
  let [start, end] = [0, text.length];
  while (isSpace(text[start])) start += 1;
  while (end > start && isSpace(text[end - 1])) end -= 1;
  return text.slice(start, end);
}

/** Headers about one connection. */
const HOP_BY_HOP = new Set([
  'connection',
  'expect',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]);

/** The headers that cross the proxy, in their order and spelling (H7). */
export function endToEnd(headers: HeaderList): HeaderList {
  const kept: HeaderList = [];
  const named: string[] = [];
  for (let index = 0; index < headers.length; index += 2) {
    const name = headers[index] ?? '';
    const value = headers[index + 1] ?? '';
    const lowerCase = name.toLowerCase();
    if (!HOP_BY_HOP.has(lowerCase)) kept.push(name, value);
    else if (lowerCase === 'connection' && value !== 'keep-alive') named.push(...value.toLowerCase().split(','));
  }
  for (const name of named) takeHeader(kept, name.trim());
  return kept;
}

const REQUEST_LINE = /^([\w!#$%&'*+.^`|~-]+) +([!-~\x80-\xff]+) +HTTP\/1\.(\d{1,3}) *$/;
const STATUS_LINE = /^HTTP\/(\d+\.\d+) +([1-9]\d\d) ?(.*)$/s;
const LENGTH = /^0*\d{1,15}$/;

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

export function isNamed(name: string, lowerCaseName: string): boolean {
  return name.length === lowerCaseName.length && name.toLowerCase() === lowerCaseName;
}
