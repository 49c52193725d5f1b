import { type Element, XmlReader, child, escape, localName, namespaceOf, value } from './xml/reader.ts';

/** Where a document keeps its messages: as its root, under `Document`, or anywhere in the body of a SOAP envelope. */

/** Other SOAP traffic must still be streamed, so only this much of an envelope is searched. */
const SEARCHED_CHARACTERS = 64 * 1024;

const MESSAGE_NAME = /^(?:Accptr|TxAdvc)/;

/** A message's element, and then its ancestors. */
export type ElementPath = [Element, ...Element[]];

/** Reads as far as the first message. `undecided` is a document that ends before showing what it holds. */
export function firstMessageIn(
  xml: XmlReader,
  root: Element,
  moreMayCome: boolean,
): ElementPath | 'foreign' | 'undecided' {
  const isSoap = root.name === 'Envelope';
  if (!isSoap && root.name !== 'Document') return isMessage(root) ? [root] : 'foreign';
  xml.readUntil(() => root.end >= 0 || messagesIn(root).length > 0, isSoap ? SEARCHED_CHARACTERS : Infinity);
  const [first] = messagesIn(root);
  if (first) return first;
  if (root.end >= 0) return 'foreign';
  if (isSoap) return xml.source.length > SEARCHED_CHARACTERS ? 'foreign' : 'undecided';
  // An element with a header of its own is another ISO 20022 message, not an extension before ours.
  const isOtherMessage = root.children.some((other) => other.children.some(({ name }) => name.endsWith('Hdr')));
  return isOtherMessage && !moreMayCome ? 'foreign' : 'undecided';
}

/** Those of the part that has been read. */
export function messagesIn(root: Element): ElementPath[] {
  if (root.name === 'Document') return root.children.filter(isMessage).map((message) => [message, root]);
  if (root.name !== 'Envelope') return [[root]];
  const body = child(root, 'Body');
  return body ? messagesUnder([body, root]) : [];
}

/** Puts a reply into the kind of envelope that its request came in. */
export function enveloped(reply: string, requestRoot: Element | undefined): string {
  if (requestRoot?.name !== 'Envelope') return reply;
  const namespace = namespaceOf([requestRoot]);
  return namespace === undefined
    ? `<Envelope><Body>${reply}</Body></Envelope>`
    : `<soap:Envelope xmlns:soap="${escape(namespace)}"><soap:Body>${reply}</soap:Body></soap:Envelope>`;
}

/** Whether this is a SOAP fault with the code `Client` (SOAP 1.1) or `Sender` (1.2). */
export function blamesSender(content: Buffer): boolean {
  if (!content.includes('Fault')) return false;
  const xml = new XmlReader(content);
  xml.readAll();
  const fault = xml.root?.name === 'Envelope' ? child(child(xml.root, 'Body'), 'Fault') : undefined;
  const code = value(fault, 'faultcode') ?? value(child(fault, 'Code'), 'Value') ?? '';
  return xml.fault === undefined && /^(?:Client|Sender)(?:\.|$)/.test(localName(code));
}

/** An operation may be named after the message that it wraps, but has no header. */
function messagesUnder(elementPath: ElementPath): ElementPath[] {
  return elementPath[0].children.flatMap((element) => {
    if (element.children.length === 0) return [];
    const own: ElementPath = [element, ...elementPath];
    return isMessage(element) && child(element, 'Hdr') ? [own] : messagesUnder(own);
  });
}

function isMessage({ name }: Element): boolean {
  return MESSAGE_NAME.test(name);
}
