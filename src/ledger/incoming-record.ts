import type { Summary } from './entry.ts';
import type { Keys } from './identity.ts';

/** How a protocol's senders behave when they get no answer, and so what the proxy owes them. */
export interface RetryPolicy {
  /** The sender may give up unseen, so a message that was not delivered goes on the worklist (U1). */
  listsUndelivered: boolean;
  /** Otherwise an unknown entry is held until it is resolved, and its retention starts with its answer (Q3). */
  expiresWhileUnknown: boolean;
  /** A message is held back while the host is sick (H8). */
  usesCircuitBreaker: boolean;
  /** With no room at the host a message waits, even after its sender has hung up (H11). */
  waitsInQueue: boolean;
  /** The sender's connection is held through an unknown outcome, for as long as the sender stays (Q5). */
  waitsForOutcome: boolean;
  /** In observe mode, a further copy gets an entry of its own while no response is held (R1). */
  recordsObservedCopies: boolean;
}

/** A terminal retransmits a few times, and then drops its advice. */
export const TERMINAL: RetryPolicy = {
  listsUndelivered: true,
  expiresWhileUnknown: true,
  usesCircuitBreaker: true,
  waitsInQueue: true,
  waitsForOutcome: false,
  recordsObservedCopies: true,
};

/** A merchant's application sees every refusal, and may correct its request. */
export const APPLICATION: RetryPolicy = {
  listsUndelivered: false,
  expiresWhileUnknown: false,
  usesCircuitBreaker: false,
  waitsInQueue: false,
  waitsForOutcome: true,
  recordsObservedCopies: false,
};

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
  policy: RetryPolicy;
}
