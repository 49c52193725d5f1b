import { createCipheriv, createDecipheriv, hash, randomFillSync } from 'node:crypto';
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import type { HeldResponse, Identity, Keyring, Keys } from '../ledger/identity.ts';
import { memoised } from '../runtime/memo.ts';
import { StoreError, StoreFault } from './faults.ts';

const HASH_DIGITS = 28;
const MARK_DIGITS = 24;
const TAG_DIGITS = 4;
const NO_TIME = '00000000';

/** The store keys, newest first. */
export type Secrets = readonly [Uint8Array, ...Uint8Array[]];

interface StoreKey {
  secret: string;
  /** Names the key without giving it away. */
  fingerprint: string;
  tag: string;
}

interface Derived {
  key: string;
  sealingKey: string;
}

/**
 * Derives look-up keys from the store keys, and seals responses so that only a holder of the message can open them (S3).
 * A look-up key is, in hex: 4 bytes of the message's own time, 14 of keyed hash, and 2 that name the store key.
 * The keyed hash is SHA-2 over the key and then the text. No whole digest is ever stored, so none can be extended.
 */
export class StoreKeyring implements Keyring {
  private keys: [StoreKey, ...StoreKey[]];
  /** Keys to look up under though they have left the key file, if any are wanted. */
  private retired: StoreKey[] | undefined;

  constructor(secrets: Secrets) {
    this.keys = mapAll(secrets, storeKeyOf);
  }

  /** Newest first. */
  get fingerprints(): string[] {
    return this.keys.map(({ fingerprint }) => fingerprint);
  }

  identify(match: string, time: string | undefined): Identity {
    return this.identityOf(match, timePrefix(time));
  }

  markKeys(copy: string, time: string | undefined): Keys {
    return mapAll(this.lookUpKeys(), ({ secret }) => markKey(`${secret}mark${copy}`, time));
  }

  sealAdvice(plain: Buffer): { storeKey: string; sealed: Buffer } {
    const [key] = this.keys;
    return { storeKey: key.fingerprint, sealed: seal(keyFor('kept', key), plain) };
  }

  unsealAdvice(storeKey: string, sealed: Buffer): Buffer | undefined {
    const key = this.keys.find(({ fingerprint }) => fingerprint === storeKey);
    return key && opened(keyFor('kept', key), sealed);
  }

  replaceWith(next: StoreKeyring): void {
    this.retired &&= this.lookUpKeys();
    this.keys = next.keys;
  }

  /** From now on it also keeps each key that it loses. */
  lookUpAlsoUnder(secrets: Uint8Array[]): void {
    this.retired = secrets.map(storeKeyOf);
  }

  /** By fingerprint. */
  get secrets(): Map<string, Buffer> {
    return new Map(this.keys.map(({ fingerprint, secret }) => [fingerprint, Buffer.from(secret, 'hex')]));
  }

  /** Seals a secret under each store key, by fingerprint. */
  wrap(secret: Buffer): Record<string, string> {
    return Object.fromEntries(
      this.keys.map((key) => [key.fingerprint, seal(keyFor('wrap', key), secret).toString('hex')]),
    );
  }

  unwrap(seals: Record<string, string>): Buffer | undefined {
    const sealOf = ({ fingerprint }: StoreKey): Buffer => Buffer.from(seals[fingerprint] ?? '', 'hex');
    return this.keys.map((key) => opened(keyFor('wrap', key), sealOf(key))).find(Boolean);
  }

  /** Whether a claim under `keys`, which an earlier list may have given, and a claim under this list see each other. */
  admits(keys: Keys): boolean {
    return keys.some((key) => key.endsWith(this.keys[0].tag)) && this.keys.some(({ tag }) => keys[0].endsWith(tag));
  }

  /**
   * Throws unless these keys open everything that the store holds. `known` are the fingerprints that it has registered,
   * and `holdsUnder` says whether anything is still held under look-up keys that end in `tag`.
   */
  async verify(known: string[], holdsUnder: (tag: string) => boolean | Promise<boolean>): Promise<void> {
    const ours = this.fingerprints;
    const missing = known.filter((fingerprint) => !ours.includes(fingerprint));
    if (known.length > 0 && missing.length === known.length) {
      throw new StoreFault(
        'key',
        'the store key is different from the one that this store was written under; restore the right key',
      );
    }
    for (const fingerprint of missing) {
      if (await holdsUnder(fingerprint.slice(0, TAG_DIGITS))) {
        throw new StoreFault(
          'key',
          'a store key is missing from the key file while advices are still held under it; put it back',
        );
      }
    }
  }

  private identityOf(match: string, prefix: string): Identity {
    return new MatchIdentity(
      mapAll(this.lookUpKeys(), ({ secret, tag }) => {
        const derived = hash('sha512', `${secret}match${match}`);
        return { key: prefix + derived.slice(0, HASH_DIGITS) + tag, sealingKey: derived.slice(64) };
      }),
      () => this.identityOf(match, prefix),
    );
  }

  private lookUpKeys(): [StoreKey, ...StoreKey[]] {
    const { keys, retired } = this;
    if (!retired) return keys;
    const all = new Map([...keys, ...retired].map((key) => [key.fingerprint, key]));
    return [...all.values()] as typeof keys;
  }
}

class MatchIdentity implements Identity {
  readonly keys: Keys;

  constructor(
    private readonly derived: [Derived, ...Derived[]],
    readonly renewed: () => Identity,
  ) {
    this.keys = mapAll(derived, ({ key }) => key);
  }

  seal(key: string | null, response: HeldResponse): Buffer {
    return seal(this.sealingKey(key), packResponse(response));
  }

  unseal(key: string | null, sealed: Buffer): HeldResponse {
    return unpackResponse(unseal(this.sealingKey(key), sealed));
  }

  markKeys(fingerprint: string, time: string | undefined): Keys {
    return mapAll(this.keys, (key) => markKey(key + fingerprint, time));
  }

  private sealingKey(key: string | null): Buffer {
    return Buffer.from((this.derived.find((found) => found.key === key) ?? this.derived[0]).sealingKey, 'hex');
  }
}

/** Whether two look-up keys cannot be of one advice. Its key changes with the store key, and has no time if its match is not known. */
export function areOfTwoAdvices(key: string, other: string): boolean {
  const hasTime = !key.startsWith(NO_TIME) && !other.startsWith(NO_TIME);
  return key !== other && hasTime && key.slice(-TAG_DIGITS) === other.slice(-TAG_DIGITS);
}

function storeKeyOf(bytes: Uint8Array): StoreKey {
  const secret = Buffer.from(bytes).toString('hex');
  const fingerprint = hash('sha256', `${secret}fingerprint`).slice(0, 32);
  return { secret, fingerprint, tag: fingerprint.slice(0, TAG_DIGITS) };
}

function keyFor(purpose: 'wrap' | 'kept', { secret }: StoreKey): Buffer {
  return hash('sha256', secret + purpose, 'buffer');
}

function opened(key: Buffer, sealed: Buffer): Buffer | undefined {
  try {
    return unseal(key, sealed);
  } catch {
    return undefined;
  }
}

function markKey(keyedText: string, time: string | undefined): string {
  return timePrefix(time) + hash('sha256', keyedText).slice(0, MARK_DIGITS);
}

function mapAll<From, To>(items: readonly [From, ...From[]], convert: (item: From) => To): [To, ...To[]] {
  return items.map(convert) as [To, ...To[]];
}

/** Messages in a burst share their second, and working it out costs half as much as their hash. */
const prefixOfSecond = memoised(secondsInHex);

function timePrefix(time: string | undefined): string {
  return time ? prefixOfSecond(time.slice(0, 'YYYY-MM-DDThh:mm:ss'.length)) : NO_TIME;
}

/** The seconds of an ISO date and time, with its zone ignored so that no machine's zone matters. */
function secondsInHex(time: string): string {
  const parts = /^(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)/.exec(time);
  if (!parts) return NO_TIME;
  const [, year, month, day, hour, minute, second] = parts;
  const seconds =
    Date.UTC(Number(year), Number(month) - 1, Number(day), Number(hour), Number(minute), Number(second)) / 1000;
  return (seconds >>> 0).toString(16).padStart(8, '0');
}

const NONCE_BYTES = 12;
const GCM_TAG_BYTES = 16;

// One call for many nonces: asking the system for each costs more than the encryption.
const nonces = Buffer.alloc(NONCE_BYTES * 256);
let nextNonce = nonces.length;

/** AES-256-GCM. The sealed form is the nonce, the ciphertext and the tag. */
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

/** The stored form is one of these bytes, the content's length in 4 bytes, the label, a line feed, and the content. */
const AS_IT_CAME = 1;
const WITHOUT_END_TAGS = 2;
const DEFLATED = 3;
const LABEL_START = 5;

/** Text that most responses contain. It is part of the form DEFLATED, so other text needs another form. */
const dictionary = Buffer.from(
  '<AccptrCxlAdvcRspn><CxlAdvcRspn></CxlAdvcRspn></AccptrCxlAdvcRspn><SctyTrlr><CnttTp>AUTH</CnttTp><AuthntcdData>' +
    '<Rcpt><KEK><KEKId><KeyId></KeyId><KeyVrsn></KeyVrsn><DerivtnId></DerivtnId></KEKId><KeyNcrptnAlgo><Algo>DKP9' +
    '</Algo></KeyNcrptnAlgo><NcrptdKey></NcrptdKey></KEK></Rcpt><MACAlgo><Algo>MCCS</Algo></MACAlgo><NcpsltdCntt>' +
    '<CnttTp>DATA</CnttTp></NcpsltdCntt><MAC></MAC></AuthntcdData></SctyTrlr><?xml version="1.0" encoding="UTF-8"?>' +
    '<Document xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns="urn:iso:std:iso:20022:tech:xsd:caaa.004.001.' +
    '"><AccptrCmpltnAdvcRspn><Hdr><MsgFctn>FCMK</MsgFctn><PrtcolVrsn></PrtcolVrsn><XchgId></XchgId><CreDtTm></CreDtTm>' +
    '<InitgPty><Id></Id><Tp>OPOI</Tp><Issr>ACQR</Issr></InitgPty><RcptPty><Id></Id></RcptPty></Hdr><CmpltnAdvcRspn>' +
    '<Envt><AcqrrId><Id></Id></AcqrrId><MrchntId><Id></Id></MrchntId><POIId><Id></Id></POIId></Envt><Tx><TxId><TxDtTm>' +
    '</TxDtTm><TxRef></TxRef></TxId><RcncltnId></RcncltnId><Rspn>APPR</Rspn></Tx></CmpltnAdvcRspn>' +
    '</AccptrCmpltnAdvcRspn></Document>',
);

/** Setting up costs more than a usual response does, so the window and the tables are small. */
const FAST = { dictionary, level: constants.Z_BEST_SPEED, windowBits: 12, memLevel: 4, chunkSize: 2048 };

/** To compress a smaller one would save a kilobyte until `retention` is over, for a tenth of the proxy's speed. */
const MIN_DEFLATED_BYTES = 2048;

export function packResponse({ label, content }: HeldResponse): Buffer {
  const head = Buffer.allocUnsafe(LABEL_START + label.length + 1);
  const isSmall = content.length < MIN_DEFLATED_BYTES;
  head[0] = isSmall ? AS_IT_CAME : DEFLATED;
  head.writeUInt32BE(content.length, 1);
  head.write(`${label}\n`, LABEL_START, 'latin1');
  return Buffer.concat([head, isSmall ? content : deflateRawSync(content, FAST)]);
}

export function unpackResponse(packed: Buffer): HeldResponse {
  const lineEnd = packed.indexOf(0x0a, LABEL_START);
  const label = packed.toString('latin1', LABEL_START, lineEnd);
  const rest = packed.subarray(lineEnd + 1);
  switch (packed[0]) {
    case DEFLATED:
      return { label, content: inflateRawSync(rest, FAST) };
    case WITHOUT_END_TAGS:
      return { label, content: restoreEndTags(rest, packed.readUInt32BE(1)) };
    case AS_IT_CAME:
      return { label, content: rest };
    default:
      throw new StoreError('a held response is in a form that this release does not know');
  }
}

const END_TAG = 0x01;
const LESS = 0x3c;
const GREATER = 0x3e;
const SLASH = 0x2f;

const endsName = (byte = 0): boolean => byte <= 0x20 || byte === GREATER || byte === SLASH || byte === LESS;

/** Reads a response of format 1, which has one byte in place of each end tag that repeats its start tag. */
function restoreEndTags(shortened: Buffer, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const open: number[] = [];
  let at = 0;
  for (let read = 0; read < shortened.length; read++) {
    const byte = shortened[read] ?? 0;
    if (byte === END_TAG) {
      const end = at;
      bytes[at++] = LESS;
      bytes[at++] = SLASH;
      for (let from = open.pop() ?? end; from < end && !endsName(bytes[from]); from++) bytes[at++] = bytes[from] ?? 0;
      bytes[at++] = GREATER;
    } else {
      bytes[at] = byte;
      if (byte === GREATER || (at > 0 && bytes[at - 1] === LESS)) track(open, bytes, at);
      at += 1;
    }
  }
  return bytes;
}

/** Follows which elements are open, from the byte at `at` and the one before. */
function track(open: number[], bytes: Buffer, at: number): void {
  const before = bytes[at - 1];
  if (before === LESS && (bytes[at] ?? 0) >= 0x41) open.push(at);
  else if (before === SLASH) open.pop();
}
