import { createCipheriv, createDecipheriv, randomFillSync } from 'node:crypto';
import { StoreError } from './store.ts';

/** AES-256-GCM. The sealed form is the nonce, the ciphertext and the tag. */

const NONCE_BYTES = 12;
const GCM_TAG_BYTES = 16;

// One call for many nonces: asking the system for each costs more than the encryption.
const nonces = Buffer.alloc(NONCE_BYTES * 256);
let nextNonce = nonces.length;

export function seal(key: Buffer, plain: Buffer): Buffer {
  if (nextNonce === nonces.length) {
    randomFillSync(nonces);
    nextNonce = 0;
  }
  const nonce = nonces.subarray(nextNonce, (nextNonce += NONCE_BYTES));
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

export function unseal(key: Buffer, sealed: Buffer): Buffer {
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, sealed.subarray(0, NONCE_BYTES), {
      authTagLength: GCM_TAG_BYTES,
    });
    decipher.setAuthTag(sealed.subarray(-GCM_TAG_BYTES));
    const plain = decipher.update(sealed.subarray(NONCE_BYTES, -GCM_TAG_BYTES));
    decipher.final();
    return plain;
  } catch {
    throw new StoreError('a held response is damaged');
  }
}
