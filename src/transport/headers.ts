import type { HeaderList } from '../ledger/wire.ts';

/** Headers about one connection, and those that each hop writes afresh. */
const HOP_BY_HOP = new Set([
  'connection',
  'content-length',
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

export interface Sender {
  address: string | undefined;
}

/** Adds who is calling. */
export function forwarded(headers: HeaderList, sender: Sender): HeaderList {
  const earlier = take(headers, 'x-forwarded-for');
  const address = sender.address?.replace(/^::ffff:(?=\d+\.)/, '') ?? 'unknown';
  headers.push('X-Forwarded-For', earlier.length === 0 ? address : [...earlier, address].join(', '));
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
