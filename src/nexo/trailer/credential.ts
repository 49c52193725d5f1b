import { shortHash } from '../advice.ts';
import type { Trailer } from './trailer.ts';

/** What an entry remembers of the trailer that its advice came with. */
export function credentialOf(trailer: Trailer | undefined): string | null {
  if (!trailer) return null;
  const { keyId = '', derivationId = '', encryptedKey = '' } = trailer;
  return shortHash(`${keyId}\0${`${derivationId}.${encryptedKey}`.replace(/\s/g, '')}`);
}

/** Whether the host's trailer, made for the first credential, is still right for the second (S2). */
export function isSameKey(held: string | null, current: string | null): boolean {
  return held === current;
}
