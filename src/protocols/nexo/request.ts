import { plainNumber } from '../../ledger/summary.ts';
import type { Message } from './message.ts';
import { value } from './xml/reader.ts';

/** Messages other than advices that get a duplicate check (D2, D3). */
export function isCheckedRequest({ name }: Message): boolean {
  return name !== 'AccptrDgnstcReq' && (name.endsWith('Req') || name.endsWith('Advc'));
}

/** The text that two copies of one request share (D1), or undefined if the request cannot be compared. */
export function copyOf(message: Message): string | undefined {
  const { xml, body, header } = message;
  if (!body || header.createdAt === undefined || xml.fault !== undefined) return undefined;
  // The body is not parsed: it ends at the last tag of its name.
  const end = xml.source.lastIndexOf(`</${body.qualifiedName}`);
  if (end < body.contentStart) return undefined;
  const { initiator, function: messageFunction = '', exchangeId = '', counter = '0', createdAt } = header;
  const sender = value(initiator, 'Id') ?? '';
  const content = xml.source.slice(xml.startOf(body), end);
  return `${sender}\0${messageFunction}\0${plainNumber(exchangeId)}\0${plainNumber(counter)}\0${createdAt}\0${content}`;
}
