import type { Socket } from 'node:net';
import { clientCertificateOf } from './tls.ts';
import type { HeaderList } from './wire.ts';

const CERTIFICATE = 'x-forwarded-client-cert';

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
  for (const name of named) take(kept, name.trim());
  return kept;
}

/** Ask while the socket is open: it forgets afterwards. */
export function peerOf(socket: Socket): string {
  return socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '') ?? 'unknown';
}

/** Adds who is calling. A certificate header that the sender wrote itself is dropped (H9). */
export function forwarded(headers: HeaderList, socket: Socket, address: string): HeaderList {
  const earlier = take(headers, 'x-forwarded-for');
  headers.push('X-Forwarded-For', earlier.length === 0 ? address : [...earlier, address].join(', '));
  // CGI-style hosts read an underscore as a hyphen.
  for (let index = headers.length - 2; index >= 0; index -= 2) {
    if (
      headers[index]?.length === CERTIFICATE.length &&
      headers[index]?.toLowerCase().replaceAll('_', '-') === CERTIFICATE
    )
      headers.splice(index, 2);
  }
  const certificate = clientCertificateOf(socket);
  if (certificate !== undefined) headers.push('X-Forwarded-Client-Cert', certificate);
  return headers;
}

/** Removes a header, and gives its values. */
export function take(headers: HeaderList, lowerCaseName: string): string[] {
  const values: string[] = [];
  for (let index = 0; index < headers.length;) {
    const name = headers[index];
    if (name?.length === lowerCaseName.length && name.toLowerCase() === lowerCaseName)
      values.push(headers.splice(index, 2)[1] ?? '');
    else index += 2;
  }
  return values;
}
