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

/** One attempt at the host. Times are the store's, which do not jump with the date. */
export interface Entry {
  readonly id: number;
  /** The keyed hash of the match. Null once only the summary is still wanted. */
  key: string | null;
  /** Counts writes, so that two processes never overwrite each other unseen. */
  revision: number;
  /** Unique to one attempt: an entry that was never delivered is taken over by the next. */
  attempt: number;
  state: State;
  listed: number;
  sentAt: number;
  expiresAt: number;
  /** Tells this transmission from others of the same match. */
  fingerprint: string | null;
  /** Names what the sender authenticated with, never the secret itself. */
  credential: string | null;
  /** The result in the protocol's own word, such as `APPR`. */
  code: string | null;
  /** Replays are made from `code`, since the host's response is not held. */
  isSynthesised: boolean;
  /** The host's response, sealed. */
  response: Buffer | null;
  /** The poller's notes, so that any replica can carry on. */
  poll: string | null;
  /** The `CreDtTm` of the retransmission that opened it, empty if that had none. Null if an original did (A12). */
  retransmissionTime: string | null;
  /** The fingerprint of the original that came behind that retransmission, once one has. */
  lateOriginal: string | null;
  /** What each resolution changed, as JSON, so that it can be undone (U2). */
  resolutions: string | null;
  /** The highest counter that came while the advice was not with the host. The limit counts on from it (A8). */
  limitFrom: number | null;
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

export function isTech(entry: Entry): boolean {
  return hasResponse(entry) && entry.code === TECH;
}

/** The host has said what it made of the message. */
export function isDelivered(entry: Entry): boolean {
  return hasResponse(entry) && !isTech(entry);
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
export function mayBeBooked(entry: Entry): boolean {
  return reachedHost(entry) && !isTech(entry);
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
