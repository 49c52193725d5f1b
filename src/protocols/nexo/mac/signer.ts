import type { KeyUsage } from './dukpt.ts';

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
