import { hash } from 'node:crypto';
import type { HeldResponse, Identity, Keyring, Keys } from '../ledger/incoming-record.ts';
import { memoised } from '../runtime/memo.ts';
import type { KeyRegister } from './backend.ts';
import { seal, unseal } from './cipher.ts';
import { StoreFault } from './faults.ts';
import { packResponse, unpackResponse } from './held-response.ts';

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
 * Derives look-up keys and sealing keys from the store keys (S3, S4).
 * A look-up key is, in hex: 4 bytes of the message's own time, 14 of keyed hash, and 2 that name the store key.
 * The keyed hash is SHA-2 over the key and then the text. No whole digest is ever stored, so none can be extended.
 */
export class StoreKeyring implements Keyring {
  private keys: [StoreKey, ...StoreKey[]];
  /** Keys to look up under though they have left the key file, if any are wanted. */
  private kept: StoreKey[] | undefined;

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

  replaceWith(next: StoreKeyring): void {
    this.kept &&= this.lookUpKeys();
    this.keys = next.keys;
  }

  /** From now on it also keeps each key that it loses. */
  lookUpAlsoUnder(secrets: Uint8Array[]): void {
    this.kept = secrets.map(storeKeyOf);
  }

  /** By fingerprint. */
  get secrets(): Map<string, Buffer> {
    return new Map(this.keys.map(({ fingerprint, secret }) => [fingerprint, Buffer.from(secret, 'hex')]));
  }

  /** Seals a secret under each store key, by fingerprint. */
  wrap(secret: Buffer): Record<string, string> {
    return Object.fromEntries(
      this.keys.map((key) => [key.fingerprint, seal(wrappingKeyOf(key), secret).toString('hex')]),
    );
  }

  unwrap(seals: Record<string, string>): Buffer | undefined {
    for (const key of this.keys) {
      try {
        return unseal(wrappingKeyOf(key), Buffer.from(seals[key.fingerprint] ?? '', 'hex'));
      } catch {
        // Another key may have a seal.
      }
    }
    return undefined;
  }

  /** Whether a claim under `keys`, which an earlier list may have given, and a claim under this list see each other. */
  admits(keys: Keys): boolean {
    return keys.some((key) => key.endsWith(this.keys[0].tag)) && this.keys.some(({ tag }) => keys[0].endsWith(tag));
  }

  /** Throws unless these keys open everything that the store holds. */
  async verify(register: KeyRegister): Promise<void> {
    const ours = this.fingerprints;
    const known = await register.fingerprints();
    const missing = known.filter((fingerprint) => !ours.includes(fingerprint));
    if (known.length > 0 && missing.length === known.length) {
      throw new StoreFault(
        'key',
        'the store key is different from the one that this store was written under; restore the right key',
      );
    }
    for (const fingerprint of missing) {
      if (await register.holdsUnder(fingerprint.slice(0, TAG_DIGITS))) {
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
    const { keys, kept } = this;
    if (!kept) return keys;
    const all = new Map([...keys, ...kept].map((key) => [key.fingerprint, key]));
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

function wrappingKeyOf({ secret }: StoreKey): Buffer {
  return hash('sha256', `${secret}wrap`, 'buffer');
}

function markKey(keyedText: string, time: string | undefined): string {
  return timePrefix(time) + hash('sha256', keyedText).slice(0, MARK_DIGITS);
}

function mapAll<From, To>(items: readonly [From, ...From[]], convert: (item: From) => To): [To, ...To[]] {
  return items.map(convert) as [To, ...To[]];
}

function timePrefix(time = ''): string {
  return prefixOfSecond(time.slice(0, 'YYYY-MM-DDThh:mm:ss'.length));
}

const prefixOfSecond = memoised(secondsInHex);

/** The seconds of an ISO date and time, with its zone ignored so that no machine's zone matters. */
function secondsInHex(time: string): string {
  const parts = /^(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)/.exec(time);
  if (!parts) return NO_TIME;
  const field = (index: number): number => Number(parts[index]);
  const seconds = Date.UTC(field(1), field(2) - 1, field(3), field(4), field(5), field(6)) / 1000;
  return (seconds >>> 0).toString(16).padStart(8, '0');
}
