import { type Element, XmlReader, child, escape, leaf, localName, namespaceOf, value } from '../xml/reader.ts';
import type { ElementPath } from './elements.ts';

/** A SOAP envelope whose body is the message itself. Its reply is the only wrapped one that a request shows the form of. */
export interface Envelope {
  namespace: string | undefined;
  /** The version of WS-Addressing, and the request's `MessageID`. */
  addressing: { namespace: string; messageId: string } | undefined;
}

export function envelopeAround([, ...ancestors]: ElementPath): Envelope | undefined {
  const [body, root, ...more] = ancestors[0]?.name === 'Document' ? ancestors.slice(1) : ancestors;
  if (body?.name !== 'Body' || root?.name !== 'Envelope' || more.length > 0) return undefined;
  // Anything beside the message, such as an AppHdr, would have its own counterpart in the reply.
  if (body.children[0] !== ancestors.at(-3) && ancestors.length > 2) return undefined;
  const header = child(root, 'Header');
  const id = child(header, 'MessageID');
  const addressing = id && header && namespaceOf([id, header, root]);
  return {
    namespace: namespaceOf([root]),
    addressing: addressing === undefined ? undefined : { namespace: addressing, messageId: id?.text.trim() ?? '' },
  };
}

export function enveloped(reply: string, { namespace, addressing }: Envelope): string {
  if (namespace === undefined) return `<Envelope><Body>${reply}</Body></Envelope>`;
  const header = addressing
    ? `<soap:Header xmlns:wsa="${escape(addressing.namespace)}">${leaf('wsa:RelatesTo', addressing.messageId)}</soap:Header>`
    : '';
  return `<soap:Envelope xmlns:soap="${escape(namespace)}">${header}<soap:Body>${reply}</soap:Body></soap:Envelope>`;
}

export function faultIn(root: Element | undefined): Element | undefined {
  return root?.name === 'Envelope' ? child(child(root, 'Body'), 'Fault') : undefined;
}

/** Whether this is a SOAP fault with the code `Client` (SOAP 1.1) or `Sender` (1.2). */
export function blamesSender(content: Buffer): boolean {
  if (!content.includes('Fault')) return false;
  const xml = new XmlReader(content);
  xml.readAll();
  const fault = faultIn(xml.root);
  const code = value(fault, 'faultcode') ?? value(child(fault, 'Code'), 'Value') ?? '';
  return xml.fault === undefined && /^(?:Client|Sender)(?:\.|$)/.test(localName(code));
}
