import { createCipheriv } from 'node:crypto';

const ZERO_IV = Buffer.alloc(8);

/** OpenSSL 3 has single DES only as triple DES with one key three times. */
function tripleDesKey(key: Buffer): Buffer {
  return key.length === 8
    ? Buffer.concat([key, key, key])
    : key.length === 16
      ? Buffer.concat([key, key.subarray(0, 8)])
      : key;
}

/** DES or triple DES, by the key's length, over whole blocks. */
export function desEncrypt(key: Buffer, blocks: Buffer): Buffer {
  return createCipheriv('des-ede3', tripleDesKey(key), null).update(blocks);
}

export function aesEncrypt(key: Buffer, blocks: Buffer): Buffer {
  return createCipheriv(`aes-${key.length * 8}-ecb`, key, null).update(blocks);
}

export function macUnder(key: Buffer, primitive: 'retail' | 'cmac', data: Buffer): Buffer {
  return primitive === 'retail' ? retailMac(key, data) : cmac('aes', key, data);
}

/** ISO 9797-1 algorithm 3, over data that is already padded. */
export function retailMac(key: Buffer, padded: Buffer): Buffer {
  const chained = createCipheriv('des-ede3-cbc', tripleDesKey(key.subarray(0, 8)), ZERO_IV).update(
    padded.subarray(0, -8),
  );
  return desEncrypt(key, xor(padded.subarray(-8), chained.length > 0 ? chained.subarray(-8) : ZERO_IV));
}

/** NIST SP 800-38B. Node has no CMAC, and building it on OpenSSL's CBC keeps the key out of JavaScript cipher code. */
export function cmac(cipher: 'aes' | 'tdes', key: Buffer, data: Buffer): Buffer {
  const size = cipher === 'aes' ? 16 : 8;
  const zeros = Buffer.alloc(size);
  const [name, fullKey] = cipher === 'aes' ? [`aes-${key.length * 8}-cbc`, key] : ['des-ede3-cbc', tripleDesKey(key)];
  const chain = (blocks: Buffer): Buffer => createCipheriv(name, fullKey, zeros).update(blocks).subarray(-size);
  const isWhole = data.length > 0 && data.length % size === 0;
  const first = doubled(chain(zeros));
  const blocks = isWhole ? data : pad(data, 'method2', size);
  return chain(
    Buffer.concat([blocks.subarray(0, -size), xor(blocks.subarray(-size), isWhole ? first : doubled(first))]),
  );
}

function doubled(block: Buffer): Buffer {
  const reduction = ((block[0] ?? 0) >> 7) * (block.length === 16 ? 0x87 : 0x1b);
  return Buffer.from(
    block.map((byte, index) => (byte << 1) ^ (index + 1 < block.length ? (block[index + 1] ?? 0) >> 7 : reduction)),
  );
}

/** The padding methods of ISO 9797-1: zeros only, or 0x80 and then zeros. */
export type Padding = 'none' | 'method1' | 'method2';

export function pad(data: Buffer, padding: Padding, blockBytes: number): Buffer {
  if (padding === 'none') return data;
  const marked = padding === 'method2' ? 1 : 0;
  const padded = Buffer.alloc(Math.max(1, Math.ceil((data.length + marked) / blockBytes)) * blockBytes);
  data.copy(padded);
  if (marked) padded[data.length] = 0x80;
  return padded;
}

/** `mask` repeats if it is the shorter. */
export function xor(bytes: Buffer, mask: Buffer): Buffer {
  const result = Buffer.allocUnsafe(bytes.length);
  for (let index = 0; index < bytes.length; index++)
    result[index] = (bytes[index] ?? 0) ^ (mask[index % mask.length] ?? 0);
  return result;
}
