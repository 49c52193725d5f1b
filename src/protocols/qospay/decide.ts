import { type Entry, hasResponse, isHeld, reachedHost } from '../../ledger/entry.ts';
import { notesOf } from '../../pipeline/poller.ts';
import { leading } from '../../ledger/transitions.ts';

/** The code of an unknown entry whose reference QOSPAY has with another amount. It stays on the worklist. */
export const CONFLICT = 'CONFLICT';

export interface Caller {
  /** The request's keyed hash, under each store key. */
  fingerprints: readonly string[];
  /** Whether QOSPAY is known to take this caller's token. */
  isTrusted(entry: Entry): boolean;
  /** When it began to wait, on the store's clock. */
  waitingSince: number;
}

export type Ruling =
  | { kind: 'send' }
  | { kind: 'conflict' }
  | { kind: 'check_token' }
  | { kind: 'replay'; entry: Entry }
  /** Answered, and past its retention, so that only QOSPAY can say how. */
  | { kind: 'ask_status'; entry: Entry }
  | { kind: 'join'; entry: Entry }
  | { kind: 'poll'; entry: Entry }
  | { kind: 'resend'; entry: Entry };

/** Rules Q2 to Q6, given the entries of a reference. It is remembered for as long as one is kept. */
export function decide(entries: readonly Entry[], nowMs: number, caller: Caller): Ruling {
  const entry = leading(entries.filter((each) => isHeld(each, nowMs))) ?? entries.findLast(reachedHost);
  if (!entry) return { kind: 'send' };
  if (!caller.fingerprints.includes(entry.fingerprint ?? '') || (entry.state === 'unknown' && entry.code === CONFLICT))
    return { kind: 'conflict' };
  if (!isHeld(entry, nowMs)) return { kind: 'ask_status', entry };
  if (!caller.isTrusted(entry)) return { kind: 'check_token' };
  if (hasResponse(entry)) return { kind: 'replay', entry };
  if (entry.state === 'sent') return { kind: 'join', entry };

  // The later of the two answers must be newer than this caller: a payment may have surfaced since an old one.
  const notes = notesOf(entry);
  const isAbsent = notes !== undefined && notes.absences >= 2 && notes.answeredAt >= caller.waitingSince;
  return { kind: isAbsent ? 'resend' : 'poll', entry };
}
