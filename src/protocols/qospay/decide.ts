import {
  CONFLICT,
  type Entry,
  type MatchView,
  hasResponse,
  isHeld,
  isInFlight,
  reachedHost,
} from '../../ledger/entry.ts';
import type { HeldResponse } from '../../ledger/identity.ts';
import { notesOf } from '../../ledger/poll-schedule.ts';
import { leading } from '../../ledger/transitions.ts';
import type { Reply } from '../../transport/wire.ts';
import type { Sent } from '../handled.ts';
import type { Action, History, StatusResult } from '../protocol.ts';

export interface Caller {
  /** The keyed hashes of its request and of its token, under each store key. */
  fingerprints: readonly string[];
  credentials: readonly string[];
  /** Whether QOSPAY took that token when it was last shown it. */
  isTokenAccepted: boolean | undefined;
}

export type Answer =
  | { kind: 'conflict' | 'no_status' | 'not_final' }
  | { kind: 'replay'; entry: Entry; isOwn: boolean }
  | { kind: 'status'; document: HeldResponse }
  | { kind: 'token_refused'; reply: Reply }
  | { kind: 'resend_refused'; sent: Sent };

const CONFLICTING: Action<Answer> = { kind: 'answer', decision: 'duplicate', answer: { kind: 'conflict' } };

/** Rules Q2 to Q6. A reference is remembered for as long as one of its entries is kept. */
export function decidePayment(caller: Caller, { entries, nowMs }: MatchView, history: History): Action<Answer> {
  const { lastSent, status, isWaiting, since = nowMs } = history;
  const entry = leading(entries.filter((each) => isHeld(each, nowMs))) ?? entries.findLast(reachedHost);
  if (!entry) return { kind: 'send' };
  if (!caller.fingerprints.includes(entry.fingerprint ?? '') || (entry.state === 'unknown' && entry.code === CONFLICT))
    return CONFLICTING;

  // Past its retention the response is gone, and only QOSPAY can say how the payment ended.
  if (!isHeld(entry, nowMs)) return status ? fromStatus(entry, status) : { kind: 'ask_status', entry };
  // Knowing a reference must not be enough to read its response. But a 401 would tell a caller whose own POST left
  // that nothing was paid.
  if (!lastSent && !isTrusted(caller, entry)) {
    if (!status) return { kind: 'ask_status', entry };
    if (status.kind === 'silent') return fromStatus(entry, status);
  }
  if (hasResponse(entry))
    return { kind: 'answer', entry, decision: 'replayed', answer: { kind: 'replay', entry, isOwn: !!lastSent } };

  // The later of the two answers must be newer than this caller: a payment may have surfaced since an old one.
  const notes = isInFlight(entry) ? undefined : notesOf(entry);
  if (!notes || notes.absences < 2 || notes.answeredAt < since) return { kind: 'wait', entry };
  if (lastSent?.outcome.kind === 'refused')
    return { kind: 'answer', decision: 'forwarded', answer: { kind: 'resend_refused', sent: lastSent } };
  // No money moves that the merchant may have given up on.
  return { kind: isWaiting ? 'resend' : 'wait', entry };
}

function isTrusted({ credentials, isTokenAccepted }: Caller, { credential, state }: Entry): boolean {
  if (isTokenAccepted) return true;
  return credentials.includes(credential ?? '') && (state !== 'unknown' || isTokenAccepted === undefined);
}

function fromStatus(entry: Entry, status: StatusResult): Action<Answer> {
  if (status.kind === 'conflict') return CONFLICTING;
  if (status.kind === 'final' && status.keep)
    return { kind: 'answer', entry, decision: 'replayed', answer: { kind: 'status', document: status.keep } };
  if (status.kind !== 'silent') return { kind: 'answer', entry, decision: 'pending', answer: { kind: 'not_final' } };
  return status.refusal
    ? { kind: 'answer', decision: 'invalid', answer: { kind: 'token_refused', reply: status.refusal } }
    : { kind: 'answer', decision: 'unavailable', answer: { kind: 'no_status' } };
}
