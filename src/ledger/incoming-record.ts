import type { Entry, Summary } from './entry.ts';
import type { MessageLabel } from '../monitoring/monitor.ts';
import type { Identity, Keys } from '../store/store.ts';

/** What an entry records of a message. */
export interface Arrival {
  /** Those of its own entry, newest first. */
  ownKeys: Keys;
  /** Its own, and then those of other entries that may be about the same message (U1). */
  keys: Keys;
  summary: Summary;
  fingerprint: string | null;
  credential: string | null;
  /** Null for an original. */
  retransmissionTime: string | null;
  /**
   * Its sender is a program that sees every refusal and may correct the message, not a terminal that gives up.
   * So it is never undelivered or held back from a sick host, and while it is unknown it does not expire.
   */
  attended?: true;
}

/** A message that a protocol wants recorded and sent. */
export interface Candidate extends Arrival {
  label: MessageLabel;
  identity: Identity;
}

/** The steps that a protocol's rules may take while they decide, inside the store's atomic step. */
export interface Pen {
  /** `regardless` passes over the limit in flight and a sick host. */
  claim(regardless?: boolean): Claim | TurnedAway;
  /** Claims an unknown entry again, once the host has shown that it does not have the message (Q4). */
  reclaim(entry: Entry): Claim;
  /** Records a message past its limit that matches nothing (U1). */
  overLimit(): void;
}

export interface TurnedAway {
  readonly kind: 'turned_away';
  readonly status: number;
  readonly cause: string;
}

export interface Claim {
  readonly kind: 'claimed';
  readonly candidate: Candidate;
  readonly entry: Entry;
  readonly isResend: boolean;
  /** Whether its entry is the match's only one, and unchanged, as far as this proxy knows. */
  isSole: boolean;
}
