import { createHmac, randomBytes } from 'node:crypto';
import type { StoreKeyring } from '../keyring.ts';

/** The audit trail's chain (U5). The key that it is hashed under is its own, and so outlives any store key. */

export interface TrailEvent {
  action: string;
  /** The signed-in or system user. */
  user: string;
  /** Whom they said that they were. */
  by?: string | null | undefined;
  reason: string;
  entryId?: number | null;
  details?: object;
}

export interface TrailRecord extends Required<Omit<TrailEvent, 'details' | 'by'>> {
  id: number;
  /** The date. */
  on: number;
  by: string | null;
  /** JSON. */
  details: string;
  /** Covers the record, and the hash of the one before. */
  hash: string;
}

/** The one row that says where the chain begins and ends, so that no record can go from either end unnoticed. */
export interface Head {
  /** The chain's key, sealed under each store key, by fingerprint. */
  seals: Record<string, string>;
  firstId: number;
  hashBeforeFirst: string;
  lastId: number;
  lastHash: string;
  /** The last record that a proxy has logged. */
  loggedId: number;
  /** How many of the store's losses the trail has. */
  losses: number;
  /** That in which a proxy last ran. */
  mode: string | null;
  /** Its store keys and the settings that bear on what it forwards, by name. */
  settings?: Record<string, string>;
}

export interface StoredHead {
  /** Counts writes, so that two processes never fork the chain. */
  revision: number;
  /** JSON. */
  head: string;
  mac: string;
}

/** What a commit does to the trail. If the head is not at the revision before, the commit does nothing at all. */
export interface TrailWrite extends StoredHead {
  records: TrailRecord[];
  /** Records before this one are deleted. */
  firstId: number;
}

export class Chain {
  private constructor(
    readonly head: Head,
    private readonly key: Buffer,
    /** False if the stored head is missing, or is not as it was written. */
    readonly isAuthentic: boolean,
  ) {}

  static open(stored: StoredHead | undefined, keyring: StoreKeyring): Chain {
    const head = parseHead(stored);
    const key = keyring.unwrap(head?.seals ?? {});
    if (key && head && stored?.mac === mac(key, ['head', stored?.revision, stored?.head])) {
      // Format 2 had retired store keys here, which must not outlast their time.
      Reflect.deleteProperty(head, 'keptKeys');
      return new Chain(head, key, true);
    }
    const ends = { firstId: 1, hashBeforeFirst: '', lastId: 0, lastHash: '', loggedId: 0 };
    return new Chain({ seals: {}, ...ends, losses: 0, mode: null }, key ?? randomBytes(32), false);
  }

  /** Lets each of these store keys open the chain. */
  sealUnder(keyring: StoreKeyring): void {
    this.head.seals = { ...keyring.wrap(this.key), ...this.head.seals };
  }

  add({ action, user, by, reason, entryId = null, details = {} }: TrailEvent, on: number): TrailRecord {
    const record = {
      id: this.head.lastId + 1,
      on,
      action,
      user: storable(user),
      by: by ? storable(by) : null,
      reason: storable(reason),
      entryId,
      details: JSON.stringify(details),
    };
    this.head.lastId = record.id;
    this.head.lastHash = this.hashOf(record, this.head.lastHash);
    return { ...record, hash: this.head.lastHash };
  }

  hashOf({ id, on, action, user, by, reason, entryId, details }: Omit<TrailRecord, 'hash'>, before: string): string {
    return mac(this.key, ['record', before, id, on, action, user, by, reason, entryId, details]);
  }

  stored(revision: number): StoredHead {
    const head = JSON.stringify(this.head);
    return { revision, head, mac: mac(this.key, ['head', revision, head]) };
  }

  /** Stands for a text that may be long or secret. */
  digest(text: string): string {
    return mac(this.key, ['digest', text]).slice(0, 12);
  }
}

/** It proves nothing, and needs no key. */
export function parseHead(stored: StoredHead | undefined): Head | undefined {
  try {
    return (JSON.parse(stored?.head ?? 'null') as Head | null) ?? undefined;
  } catch {
    return undefined;
  }
}

export function mac(key: Buffer, fields: unknown[]): string {
  return createHmac('sha256', key).update(JSON.stringify(fields)).digest('hex');
}

/** As both databases give it back. */
function storable(text: string): string {
  return Buffer.from(text).toString().replaceAll('\0', '\uFFFD');
}
