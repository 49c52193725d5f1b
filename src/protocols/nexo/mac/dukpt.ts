import { aesEncrypt, desEncrypt, xor } from './primitives.ts';

/** Which of a transaction's MAC keys is meant. TDES has no key for `both`, and uses the request's. */
export type KeyUsage = 'request' | 'response' | 'both';

// ANSI X9.24-1: a KSN of 10 bytes, whose last 21 bits count transactions.

const KEY_MASK = Buffer.from('c0c0c0c000000000', 'hex');
const REQUEST_VARIANT = Buffer.from('000000000000ff00', 'hex');
const RESPONSE_VARIANT = Buffer.from('00000000ff000000', 'hex');
const COUNTER_BITS = 0x1fffff;

export function tdesInitialKey(bdk: Buffer, ksn: Buffer): Buffer {
  const device = Buffer.from(ksn.subarray(0, 8));
  device.writeUInt8(device.readUInt8(7) & 0xe0, 7);
  return Buffer.concat([desEncrypt(bdk, device), desEncrypt(xor(bdk, KEY_MASK), device)]);
}

export function tdesTransactionKey(bdk: Buffer, ksn: Buffer): Buffer {
  const register = Buffer.from(ksn.subarray(2));
  const tail = register.readUInt32BE(4);
  let reached = tail & ~COUNTER_BITS;
  let key = tdesInitialKey(bdk, ksn);
  for (let bit = 1 << 20; bit > 0; bit >>= 1) {
    if ((tail & bit) === 0) continue;
    register.writeInt32BE((reached |= bit), 4);
    key = Buffer.concat([oneWay(xor(key, KEY_MASK), register), oneWay(key, register)]);
  }
  return key;
}

export function tdesMacKey(transactionKey: Buffer, usage: KeyUsage): Buffer {
  return xor(transactionKey, usage === 'response' ? RESPONSE_VARIANT : REQUEST_VARIANT);
}

function oneWay(key: Buffer, register: Buffer): Buffer {
  const right = key.subarray(8);
  return xor(desEncrypt(key.subarray(0, 8), xor(register, right)), right);
}

// ANSI X9.24-3: a KSN of 12 bytes, whose last 4 count transactions.

const AES_USAGES = { request: 0x2000, response: 0x2001, both: 0x2002, derivation: 0x8000, initial: 0x8001 };

export function aesInitialKey(bdk: Buffer, ksn: Buffer): Buffer {
  return derive(bdk, AES_USAGES.initial, bdk.length, false, ksn.subarray(0, 8));
}

export function aesTransactionKey(bdk: Buffer, ksn: Buffer): Buffer {
  const counter = ksn.readUInt32BE(8);
  const register = Buffer.from(ksn.subarray(4));
  let reached = 0;
  let key = aesInitialKey(bdk, ksn);
  for (let bit = 2 ** 31; bit > 0; bit >>>= 1) {
    if ((counter & bit) === 0) continue;
    register.writeUInt32BE((reached += bit), 4);
    key = derive(key, AES_USAGES.derivation, bdk.length, false, register);
  }
  return key;
}

export function aesMacKey(
  transactionKey: Buffer,
  ksn: Buffer,
  usage: KeyUsage,
  keyBytes: number,
  forDes = false,
): Buffer {
  return derive(transactionKey, AES_USAGES[usage], keyBytes, forDes, ksn.subarray(4));
}

function derive(key: Buffer, usage: number, keyBytes: number, forDes: boolean, context: Buffer): Buffer {
  const blocks = Buffer.alloc(Math.ceil(keyBytes / 16) * 16);
  for (let at = 0; at < blocks.length; at += 16) {
    blocks.set([1, at / 16 + 1], at);
    blocks.writeUInt16BE(usage, at + 2);
    // The algorithm codes run 2TDEA, 3TDEA, AES-128, AES-192, AES-256.
    blocks.writeUInt16BE(keyBytes / 8 - (forDes ? 2 : 0), at + 4);
    blocks.writeUInt16BE(keyBytes * 8, at + 6);
    context.copy(blocks, at + 8);
  }
  return aesEncrypt(key, blocks).subarray(0, keyBytes);
}
