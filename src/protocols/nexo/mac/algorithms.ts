import { hash } from 'node:crypto';
import type { KeyUsage } from './dukpt.ts';
import { type Padding, pad } from './primitives.ts';
import type { Trailer } from './trailer.ts';

interface MacAlgorithm {
  primitive: MacOrder['primitive'];
  keyBytes: number;
  digest?: string;
  padding: Padding;
}

const MAC_ALGORITHMS = new Map<string | undefined, MacAlgorithm>([
  ['MACC', { primitive: 'retail', keyBytes: 16, padding: 'method1' }],
  ['MCCS', { primitive: 'retail', keyBytes: 16, digest: 'sha256', padding: 'method2' }],
  ['CMA1', { primitive: 'cmac', keyBytes: 16, digest: 'sha256', padding: 'none' }],
  ['CMA9', { primitive: 'cmac', keyBytes: 24, digest: 'sha384', padding: 'none' }],
  ['CMA5', { primitive: 'cmac', keyBytes: 32, digest: 'sha512', padding: 'none' }],
  ['CMA2', { primitive: 'cmac', keyBytes: 32, digest: 'sha256', padding: 'none' }],
  ['CCA1', { primitive: 'cmac', keyBytes: 16, padding: 'none' }],
  ['CCA2', { primitive: 'cmac', keyBytes: 24, padding: 'none' }],
  ['CCA3', { primitive: 'cmac', keyBytes: 32, padding: 'none' }],
]);

const DUKPT_SCHEMES = new Map<string, 'tdes' | 'aes'>([
  ['DKPT', 'tdes'],
  ['DKP9', 'tdes'],
  ['DA12', 'aes'],
  ['DA19', 'aes'],
  ['DA25', 'aes'],
]);

const KSN_BYTES = { tdes: 10, aes: 12 };

/** What the standards leave to each acquirer, set for each key. */
export interface Conventions {
  responseKey?: KeyUsage | undefined;
  padding?: Padding | undefined;
  macBytes?: number | undefined;
}

/** The MAC that `trailer`'s key data call for over `body`. Undefined for an algorithm that is not known here. */
export function orderFor(
  trailer: Trailer,
  body: Buffer,
  side: 'request' | 'response',
  conventions: Conventions,
): MacOrder | undefined {
  const { keyId, keyVersion, keyAlgorithm } = trailer;
  const algorithm = MAC_ALGORITHMS.get(trailer.macAlgorithm);
  if (!algorithm || keyId === undefined) return undefined;
  let dukpt: MacOrder['dukpt'];
  if (keyAlgorithm !== undefined) {
    const scheme = DUKPT_SCHEMES.get(keyAlgorithm);
    const ksn = ksnOf(trailer);
    if (!scheme || ksn.length !== KSN_BYTES[scheme]) return undefined;
    const responseKey = conventions.responseKey ?? (keyAlgorithm === 'DKPT' ? 'request' : 'response');
    dukpt = { scheme, ksn, usage: side === 'response' || responseKey === 'both' ? responseKey : 'request' };
  }
  const { primitive, keyBytes, digest } = algorithm;
  const padding = conventions.padding ?? algorithm.padding;
  const input = digest === undefined ? body : hash(digest, body, 'buffer');
  // The retail MAC takes whole blocks only.
  const data =
    primitive === 'retail' ? pad(input, padding === 'none' ? 'method1' : padding, 8) : pad(input, padding, 16);
  return { keyId, keyVersion, dukpt, primitive, keyBytes, data };
}

function ksnOf({ derivationId = '', encryptedKey = '' }: Trailer): Buffer {
  return Buffer.concat([Buffer.from(derivationId, 'base64'), Buffer.from(encryptedKey, 'base64')]);
}

/** The ways in which one trailer can be weaker than another: cipher, a key for each transaction, and MAC length. */
export function strengthOf({ macAlgorithm, keyAlgorithm, mac = '' }: Trailer): number[] {
  const algorithm = MAC_ALGORITHMS.get(macAlgorithm);
  const cipherBytes = algorithm?.primitive === 'cmac' ? algorithm.keyBytes : 0;
  return [cipherBytes, Number(keyAlgorithm !== undefined), Buffer.from(mac, 'base64').length];
}

/** All that is needed to make one MAC, but the key. */
export interface MacOrder {
  keyId: string;
  keyVersion: string | undefined;
  /** Undefined for a static key. */
  dukpt: { scheme: 'tdes' | 'aes'; ksn: Buffer; usage: KeyUsage } | undefined;
  primitive: 'retail' | 'cmac';
  keyBytes: number;
  /** Already digested and padded, as far as the algorithm asks. */
  data: Buffer;
}

export interface Signer {
  /** Whether it answers with no I/O, so that waiting for it delays nothing. */
  readonly isLocal: boolean;
  /** The whole MAC, or undefined if the key cannot be used that way. Rejects if the signer cannot be asked. */
  mac(order: MacOrder): Promise<Buffer | undefined>;
}

export class SignerError extends Error {}
