import { shortHash } from '../advice.ts';
import { strengthOf } from './algorithms.ts';
import type { Trailer } from './trailer.ts';

/** `open`: the key is ours, but the signer has not said whether the MAC is right. */
export type MacStatus = 'unverified' | 'open' | 'verified';

/** What an entry remembers of the trailer that its advice came with. It holds no MAC and no key. */
export interface Credential {
  /** Stands for the key and KSN, to tell whether the host's trailer is right for another transmission (S2). */
  keyData: string | undefined;
  status: MacStatus;
  keyId?: string | undefined;
  keyVersion?: string | undefined;
  strength: number[];
}

export function keyDataOf(trailer: Trailer | undefined): string | undefined {
  if (!trailer) return undefined;
  const { keyId = '', derivationId = '', encryptedKey = '' } = trailer;
  return shortHash(`${keyId}\0${`${derivationId}.${encryptedKey}`.replace(/\s/g, '')}`);
}

/** The stored form: the hash alone, or for a key of ours a JSON array. */
export function writeCredential(trailer: Trailer | undefined, status: MacStatus): string | null {
  const keyData = keyDataOf(trailer) ?? null;
  if (!trailer || status === 'unverified') return keyData;
  return JSON.stringify([keyData, status, trailer.keyId, trailer.keyVersion?.slice(0, 140), strengthOf(trailer)]);
}

export function readCredential(stored: string | null): Credential {
  if (!stored?.startsWith('[')) return { keyData: stored ?? undefined, status: 'unverified', strength: [] };
  const [keyData, status, keyId, keyVersion, strength] = JSON.parse(stored) as [
    string,
    MacStatus,
    string,
    string | null,
    number[],
  ];
  return { keyData, status, keyId, keyVersion: keyVersion ?? undefined, strength };
}
