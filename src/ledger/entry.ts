import type { Keys } from './identity.ts';
import { type Summary, isEntryOf } from './summary.ts';

/** Where one attempt stands. From `sent` to `answered_late` the host may have the message. In the later states it has not. */
export type State =
  /** In flight, and waiting for room at the host. */
  | 'waiting'
  | 'sent'
  | 'unknown'
  | 'answered'
  /** Answered after another attempt of the same match, whose response keeps serving. */
  | 'answered_late'
  | 'unsent'
  | 'refused'
  | 'over_limit'
  | 'unreadable'
  /** An operator or the status call found that the host did not process it. */
  | 'released';

/** The stores have indexes on these, in this order. */
export const IN_FLIGHT_STATES: readonly State[] = ['sent', 'waiting'];
export const REACHED_HOST_STATES: readonly State[] = ['unknown', 'answered', 'answered_late'];

/** The code of an unknown entry whose reference the host has for another message. It stays on the worklist (Q6). */
export const CONFLICT = 'CONFLICT';

/** The worklist's kinds, as bits of `Entry.listed`. */
export const Listed = { unknown: 1, undelivered: 2, doubled: 4 } as const;
export type Kind = keyof typeof Listed;
export const KINDS: readonly Kind[] = ['unknown', 'undelivered', 'doubled'];

/** The expiry of an entry that is held until someone resolves it. */
export const NEVER = Number.MAX_SAFE_INTEGER;

/**
 * One attempt at the host. Times are the store's, which do not jump with the date.
 * Change it only through `MatchTransaction`: SQLite writes only the fields that were changed there.
 */
export interface Entry {
  readonly id: number;
  /** The keyed hash of the match. Null once only the summary is still wanted. */
  readonly key: string | null;
  /** Counts writes, so that two processes never overwrite each other unseen. */
  readonly revision: number;
  /** Unique to one attempt: an entry that was never delivered is taken over by the next. */
  readonly attempt: number;
  readonly state: State;
  readonly listed: number;
  readonly sentAt: number;
  readonly expiresAt: number;
  /** Tells this transmission from others of the same match. A delivery has `DELIVERY`. */
  readonly fingerprint: string | null;
  /** Names what the sender authenticated with, never the secret itself. */
  readonly credential: string | null;
  /** The result in the protocol's own word, such as `APPR`. */
  readonly code: string | null;
  /** Replays are made from `code`, since the host's response is not held. */
  readonly isSynthesised: boolean;
  /** The host's response, sealed. */
  readonly response: Buffer | null;
  /** The poller's notes, so that any replica can carry on. */
  readonly poll: string | null;
  /** The `CreDtTm` of the retransmission that opened it, empty if that had none. Null if an original did (A12). */
  readonly retransmissionTime: string | null;
  /** The fingerprint of the original that came behind that retransmission, once one has. */
  readonly lateOriginal: string | null;
  /** What each resolution changed, as JSON, so that it can be undone (U2). */
  readonly resolutions: string | null;
  /** The highest counter that came while the advice was not with the host. The limit counts on from it (A8). */
  readonly limitFrom: number | null;
  /** What is known of its kept advice, as JSON (K1). */
  readonly kept: string | null;
  /** When it was last retransmitted, or zero. Only `Store.tally` changes it. */
  readonly heardAt: number;
  /** From its summary. They tell apart advices that share a key because their match is not known (U1). */
  readonly txTime: string | null;
  readonly amount: string | null;
}

/** What is counted of the further copies of an entry's message (U4). */
export const COUNTERS = [
  'retransmissions',
  /** Kept from the host. */
  'stopped',
  /** Forwarded only because the mode was `observe`. */
  'wouldStop',
  /** May have reached the host, with no entry of their own. */
  'extraForwards',
] as const;
export type Counter = (typeof COUNTERS)[number];

/** The last time that the store is known to have forgotten something (S5). */
export interface Loss {
  /** On the store's clock: when it was recorded, and when a proxy took the store up again. */
  at: number;
  endedAt: number;
  /** The date of its end. */
  on: number;
  cause: string;
}

/** Who changed an entry by hand or by a status call, and why. */
export interface AuditNote {
  action: string;
  by: string;
  reason: string;
}

/** Who signs the notes that no person has made. */
export const THE_PROXY = 'the proxy';

/** A resolution, with the entry as it was before. */
export interface PastResolution extends Pick<Entry, 'state' | 'listed' | 'code' | 'expiresAt'> {
  /** `isSynthesised`, under its stored name. */
  made: boolean;
  action: 'processed' | 'not_processed' | 'close';
  resolvedAt: number;
  /** The entry's count of them, and the match's latest attempt, at that time. */
  retransmissions: number;
  lastAttempt: number;
  /** The reconciliation or bulk resolution that it was part of. */
  run?: number | undefined;
}

/** Oldest first. */
export function resolutionsOf({ resolutions }: Pick<Entry, 'resolutions'>): PastResolution[] {
  return resolutions ? (JSON.parse(resolutions) as PastResolution[]) : [];
}

/** The code with which a host says that a technical fault kept it from processing the advice. */
export const TECH = 'TECH';

export function isTech(entry: Pick<Entry, 'state' | 'code'>): boolean {
  return hasResponse(entry) && entry.code === TECH;
}

/** The host has said what it made of the message. */
export function isDelivered(entry: Entry): boolean {
  return hasResponse(entry) && !isTech(entry);
}

/** The fingerprint of an attempt that the proxy made by itself, with a kept advice (K3). The stores have an index on it. */
export const DELIVERY = 'delivery';

export function isDelivery({ fingerprint }: Pick<Entry, 'fingerprint'>): boolean {
  return fingerprint === DELIVERY;
}

/** The codes with which a nexo host approves. */
export const APPROVALS: readonly string[] = ['APPR', 'PART'];

/** QOSPAY's own acceptance has no code, nor has the first version of a cancellation's response. */
export function isApproved(entry: Pick<Entry, 'state' | 'code'>, approvals = APPROVALS): boolean {
  return hasResponse(entry) && (entry.code === null || approvals.includes(entry.code));
}

/** The host has approved it, or has it with no answer yet. */
export function mayBeApproved(entry: Pick<Entry, 'state' | 'code'>, approvals = APPROVALS): boolean {
  return entry.state === 'sent' || entry.state === 'unknown' || isApproved(entry, approvals);
}

/** The host has booked it, or may have. */
export function mayBeBooked(entry: Pick<Entry, 'state' | 'code'>): boolean {
  return reachedHost(entry) && !isTech(entry);
}

/** The same, or it is on its way there. */
export function mayHaveReached(entry: Pick<Entry, 'state' | 'code'>): boolean {
  return isInFlight(entry) || mayBeBooked(entry);
}

export function hasResponse(entry: Pick<Entry, 'state'>): boolean {
  return entry.state === 'answered' || entry.state === 'answered_late';
}

export function reachedHost(entry: Pick<Entry, 'state'>): boolean {
  return REACHED_HOST_STATES.includes(entry.state);
}

export function isInFlight(entry: Pick<Entry, 'state'>): boolean {
  return IN_FLIGHT_STATES.includes(entry.state);
}

/** Whether later messages match this entry (H4, H5). */
export function isHeld(entry: Entry, nowMs: number): boolean {
  return isInFlight(entry) || (reachedHost(entry) && nowMs < entry.expiresAt);
}

export function isListed(entry: Entry, kind: Kind): boolean {
  return (entry.listed & Listed[kind]) !== 0;
}

/** What a store must write for one entry. */
export interface Write {
  readonly entry: Entry;
  /** Present for a new entry. */
  summary?: Summary;
  /** A new entry is a further try of an advice that has one already. */
  isRepeat?: boolean;
  /** From the host's response, for a summary that has none. */
  hostTxId?: string;
  /** The fields that have been given another value. A new entry has more to write than these. */
  readonly changed: (keyof Entry)[];
  /** The bytes of a kept advice to add, and the ids of those to erase. */
  added?: { id: number; sealed: Buffer };
  erased?: number[];
  notes?: AuditNote[];
}

/** The entries of one match, oldest first, for code that only reads them. */
export interface MatchView {
  readonly entries: readonly Entry[];
  readonly nowMs: number;
}

type Changeable = Exclude<keyof Entry, 'id' | 'revision' | 'heardAt' | 'txTime' | 'amount'>;

/**
 * One match's entries, oldest first, and the changes made to them.
 * Transitions work on it synchronously, and the store commits all of its writes or none.
 */
export class MatchTransaction {
  constructor(
    readonly entries: Entry[],
    readonly nowMs: number,
    readonly nextId: () => number,
    readonly lastLoss?: Loss,
    readonly writes: Write[] = [],
  ) {}

  /** The same transaction, as it is for some of the entries that were read. */
  only(isWanted: (entry: Entry) => boolean): MatchTransaction {
    if (this.entries.every(isWanted)) return this;
    return new MatchTransaction(this.entries.filter(isWanted), this.nowMs, this.nextId, this.lastLoss, this.writes);
  }

  /** The same, without the entries of other advices that share a key with this one. */
  of(advice: Pick<Summary, 'txTime' | 'amount'>): MatchTransaction {
    return this.only((entry) => isEntryOf(advice, entry));
  }

  held(): Entry[] {
    return this.entries.filter((entry) => isHeld(entry, this.nowMs));
  }

  find(id: number): Entry | undefined {
    return this.entries.find((entry) => entry.id === id);
  }

  /** The entry of that very attempt, unless a newer attempt has taken it over. */
  sameAttempt({ id, attempt }: Entry): Entry | undefined {
    return this.entries.find((entry) => entry.id === id && entry.attempt === attempt);
  }

  add(entry: Entry, summary: Summary): Entry {
    this.writes.push({ entry, summary, isRepeat: this.entries.length > 0, changed: [] });
    this.entries.push(entry);
    return entry;
  }

  change<Field extends Changeable>(entry: Entry, patch: Pick<Entry, Field>): void {
    const { changed } = this.writeOf(entry);
    for (const field of Object.keys(patch) as Field[]) if (patch[field] !== entry[field]) changed.push(field);
    Object.assign(entry, patch);
  }

  learnHostTxId(entry: Entry, hostTxId: string): void {
    this.writeOf(entry).hostTxId = hostTxId;
  }

  addSealed(entry: Entry, id: number, sealed: Buffer): void {
    this.writeOf(entry).added = { id, sealed };
  }

  eraseSealed(entry: Entry, id: number): void {
    (this.writeOf(entry).erased ??= []).push(id);
  }

  note(entry: Entry, note: AuditNote): void {
    (this.writeOf(entry).notes ??= []).push(note);
  }

  /** A match is on the worklist at most once for each kind (U1). */
  list(entry: Entry, kind: Kind): void {
    if (!this.lists(kind)) this.change(entry, { listed: entry.listed | Listed[kind] });
  }

  lists(kind: Kind): boolean {
    return this.entries.some((entry) => isListed(entry, kind));
  }

  unlist(kind: Kind): void {
    for (const entry of this.entries) {
      if (isListed(entry, kind)) this.change(entry, { listed: entry.listed & ~Listed[kind] });
    }
  }

  private writeOf(entry: Entry): Write {
    let write = this.writes.find((candidate) => candidate.entry === entry);
    if (!write) {
      Object.assign(entry, { revision: entry.revision + 1 });
      write = { entry, changed: ['revision'] };
      this.writes.push(write);
    }
    return write;
  }
}

/**
 * Who sends a protocol's messages, and so what the proxy owes them when they get no answer.
 *
 * A `terminal` retransmits a few times and then drops its advice, with nobody watching. So its advice waits for room at
 * the host, is held back from a host that is sick, and goes on the worklist if it is not delivered.
 *
 * A merchant's `application` sees every refusal and may correct its payment, which is therefore neither queued nor
 * listed. It keeps its connection through an unknown outcome, and that entry is held until the outcome is known.
 */
export type SenderKind = 'terminal' | 'application';

/** What an entry records of a message that has arrived. */
export interface IncomingRecord {
  /** Those of its own entry, newest first. */
  ownKeys: Keys;
  /** Its own, and then those of other entries that may be about the same message (U1). */
  keys: Keys;
  summary: Summary;
  fingerprint: string | null;
  credential: string | null;
  /** Zero for an original, and where it is not known. */
  counter: number;
  /** Null for an original. */
  retransmissionTime: string | null;
  sender: SenderKind;
}
