import { escape, leaf } from '../xml/escaping.ts';
import { type Element, type ElementPath, XmlReader, child, localName, namespaceOf, value } from '../xml/reader.ts';

/** A SOAP envelope whose body is the message itself. Its reply is the only wrapped one that a request shows the form of. */
export interface Envelope {
  namespace: string | undefined;
  addressing: Addressing | undefined;
}

/** The version of WS-Addressing, and a message's own `MessageID` and `Action`. */
export interface Addressing {
  namespace: string;
  messageId: string | undefined;
  action: string | undefined;
}

/** The version of 2004 wants a `To` even in a reply. */
const OLD_ADDRESSING = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';

export function envelopeAround([, ...ancestors]: ElementPath): Envelope | undefined {
  const [body, root, ...more] = ancestors[0]?.name === 'Document' ? ancestors.slice(1) : ancestors;
  if (body?.name !== 'Body' || root?.name !== 'Envelope' || more.length > 0) return undefined;
  // Anything beside the message, such as an AppHdr, would have its own counterpart in the reply.
  if (body.children[0] !== ancestors.at(-3) && ancestors.length > 2) return undefined;
  return { namespace: namespaceOf([root]), addressing: addressingIn(root) };
}

export function addressingIn(root: Element | undefined): Addressing | undefined {
  const header = child(root, 'Header');
  if (root?.name !== 'Envelope' || !header) return undefined;
  const namespaceFor = (field: Element): string | undefined => namespaceOf([field, header, root]);
  const id = child(header, 'MessageID');
  const action = header.children.find(
    (field) => field.name === 'Action' && namespaceFor(field)?.includes('addressing'),
  );
  const field = action ?? id;
  const namespace = field && namespaceFor(field);
  return namespace === undefined ? undefined : { namespace, messageId: id?.text.trim(), action: action?.text.trim() };
}

/** As WSDL names the two halves of an operation by default. WCF leaves out `Request`. */
export function usualReplyAction(action: string): string {
  return `${action.replace(/Request$/, '')}Response`;
}

export function enveloped(reply: string, { namespace, addressing }: Envelope, action: string | undefined): string {
  if (namespace === undefined) return `<Envelope><Body>${reply}</Body></Envelope>`;
  const header = addressing ? replyHeader(addressing, action) : '';
  return `<soap:Envelope xmlns:soap="${escape(namespace)}">${header}<soap:Body>${reply}</soap:Body></soap:Envelope>`;
}

function replyHeader({ namespace, messageId }: Addressing, action: string | undefined): string {
  const to = namespace === OLD_ADDRESSING ? `${OLD_ADDRESSING}/role/anonymous` : undefined;
  const fields = leaf('wsa:Action', action) + leaf('wsa:RelatesTo', messageId) + leaf('wsa:To', to);
  return `<soap:Header xmlns:wsa="${escape(namespace)}">${fields}</soap:Header>`;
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
