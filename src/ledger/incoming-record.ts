import type { Summary } from './summary.ts';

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

/** The keyed hashes of one thing, under the newest store key first. */
export type Keys = readonly [string, ...string[]];

/** The host's response as it is kept for replays. */
export interface HeldResponse {
  /** One line of what the protocol needs besides the content, such as its type. */
  label: string;
  content: Buffer;
}

/** What only the holder of both a message and the store key can derive (S3). */
export interface Identity {
  readonly keys: Keys;
  /** The same message's, under the store keys as they are now. */
  renewed(): Identity;
  /** Encrypts for an entry stored under `key`. */
  seal(key: string | null, response: HeldResponse): Buffer;
  unseal(key: string | null, sealed: Buffer): HeldResponse;
  /** The duplicate mark of one transmission of this match. */
  markKeys(fingerprint: string, time: string | undefined): Keys;
}

export interface Keyring {
  /** `match` is from `matchOf`, and `time` is a date and time inside its text. That keeps messages of one moment together on disk. */
  identify(match: string, time: string | undefined): Identity;
  markKeys(copy: string, time: string | undefined): Keys;
}
