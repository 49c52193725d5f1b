import type { Message } from '../message.ts';
import { child, value } from '../xml.ts';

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
}

/** The message must have been read whole. */
export function trailerOf(message: Message): Trailer | undefined {
  const element = child(message.trailer, 'AuthntcdData');
  if (!element) return undefined;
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
  };
}
