import type { Message } from '../message.ts';
import { declarationsOf, escape, inAscii } from '../xml/escaping.ts';
import { type Element, type Encoding, XmlReader, child, prefixOf, value } from '../xml/reader.ts';

/** The MAC of a message, and the key data that it names. */
export interface Trailer {
  keyId: string | undefined;
  keyVersion: string | undefined;
  /** Undefined for a static key. */
  keyAlgorithm: string | undefined;
  /** The two halves of a DUKPT KSN, in base64. */
  derivationId: string | undefined;
  encryptedKey: string | undefined;
  macAlgorithm: string | undefined;
  mac: string | undefined;
  covered: Covered;
  /** The trailer as it was written, so that a response can repeat it without reading the whole request again. */
  written: string;
}

/** What a MAC covers: the body element as it was written, and not the header. */
export interface Covered {
  text: string;
  encoding: Encoding;
}

/** The message must have been read whole. */
export function trailerOf(message: Message): Trailer | undefined {
  const { xml, trailer } = message;
  const element = child(trailer, 'AuthntcdData');
  if (!trailer || !element) return undefined;
  const recipient = child(element, 'Rcpt');
  const derived = child(recipient, 'KEK');
  const key = child(derived, 'KEKId') ?? child(recipient, 'KeyIdr');
  return {
    keyId: value(key, 'KeyId'),
    keyVersion: value(key, 'KeyVrsn'),
    keyAlgorithm: value(child(derived, 'KeyNcrptnAlgo'), 'Algo'),
    derivationId: value(key, 'DerivtnId'),
    encryptedKey: value(derived, 'NcrptdKey'),
    macAlgorithm: value(child(element, 'MACAlgo'), 'Algo'),
    mac: value(element, 'MAC'),
    covered: coveredIn(message),
    written: xml.source.slice(xml.startOf(trailer), trailer.end),
  };
}

export function coveredIn({ xml, body }: Message): Covered {
  return { text: body ? xml.source.slice(xml.startOf(body), body.end) : '', encoding: xml.encoding };
}

export function bytesOf({ text, encoding }: Covered): Buffer {
  return Buffer.from(text, encoding);
}

/** The response, read whole, with a trailer that repeats the request's key data in place of any that it has. */
export function withTrailer(response: Message, asked: Pick<Trailer, 'written'> | undefined, mac: Buffer): Buffer {
  const { xml, body = response.element, trailer: old } = response;
  const prefix = prefixOf(body);
  const write = ({ name, children, text }: Element, declarations = ''): string => {
    // `Cntt` would be a copy of the request's own body.
    if (name === 'Cntt') return '';
    const content =
      name === 'MAC'
        ? mac.toString('base64')
        : children.length > 0
          ? children.map((part) => write(part)).join('')
          : inAscii(escape(text.trim()));
    return `<${prefix}${name}${declarations}>${content}</${prefix}${name}>`;
  };
  const model = new XmlReader(Buffer.from(asked?.written ?? ''));
  model.readAll();
  const trailer = model.root ? write(model.root, declarationsOf(body)) : '';
  const [start, end] = old ? [xml.startOf(old), old.end] : [body.end, body.end];
  return Buffer.from(xml.source.slice(0, start) + trailer + xml.source.slice(end), xml.encoding);
}
