import { type Element, MAX_DEPTH, type XmlReader, child } from '../xml/reader.ts';
import { mayNameMessageInBase64 } from './base64.ts';

/** Messages that are elements of a document: its root, under `Document`, or anywhere in other XML. */

const MESSAGE_NAME = /^(?:Accptr|TxAdvc)/;

/** A message's element, and then its ancestors. */
export type ElementPath = [Element, ...Element[]];

export function isMessage({ name }: Element): boolean {
  return MESSAGE_NAME.test(name);
}

/** Whether a message's name may occur, however it is escaped. It spares other traffic the parser. */
export function mayNameMessage(content: string | Buffer): boolean {
  return content.includes('Accptr') || content.includes('TxAdvc');
}

export function mayHoldMessage(content: string | Buffer): boolean {
  return mayNameMessage(content) || mayNameMessageInBase64(content);
}

/** Reads as far as a message that has no wrapper. */
export function bareMessageIn(xml: XmlReader, root: Element): ElementPath | undefined {
  if (root.name === 'Document') {
    xml.readUntil(() => root.end >= 0 || root.children.some(isMessage));
    const message = root.children.find(isMessage);
    return message && [message, root];
  }
  if (!isMessage(root)) return undefined;
  xml.readUntil(() => child(root, 'Hdr') !== undefined);
  return child(root, 'Hdr') && [root];
}

/** Those in the part of a wrapper that has been read. An operation may be named after a message, but has no header. */
export function messagesUnder(elementPath: ElementPath): ElementPath[] {
  const [parent] = elementPath;
  if (elementPath.length > MAX_DEPTH) return [];
  return parent.children.flatMap((element) => {
    if (element.children.length === 0 || (element.name === 'Header' && parent.name === 'Envelope')) return [];
    const own: ElementPath = [element, ...elementPath];
    return isMessage(element) && (parent.name === 'Document' || child(element, 'Hdr')) ? [own] : messagesUnder(own);
  });
}

/** Reads as far as a wrapper's first message, and to its end if there may be another. */
export function wrappedMessagesIn(xml: XmlReader, root: Element): ElementPath[] {
  let found: ElementPath[] = [];
  xml.readUntil(() => (found = messagesUnder([root])).length > 0);
  const first = found[0]?.[0];
  if (first) {
    const end = xml.source.indexOf(`</${first.qualifiedName}>`, first.contentStart);
    if (end >= 0 && !mayNameMessage(xml.source.slice(end + first.qualifiedName.length))) return found;
    xml.readAll();
  }
  return messagesUnder([root]);
}
