import { type Entry, isInFlight, isTech } from './entry.ts';
import type { Identity } from './identity.ts';
import type { IncomingRecord } from './incoming-record.ts';
import type { MatchTransaction } from './match-transaction.ts';
import { type Outcome, isFinal } from './outcome.ts';
import { KNOWN_TO_EXIST } from './poll-schedule.ts';
import { answer, forget, leaveUnknown, listIfUndelivered } from './transitions.ts';

/** The right to send one message once. It holds from the moment that its entry is committed. */
export interface Claim {
  readonly record: IncomingRecord;
  readonly identity: Identity;
  /** As it was committed. */
  readonly entry: Entry;
  readonly isResend: boolean;
  /** Whether the match had no other entry. */
  readonly isOnlyEntry: boolean;
}

/**
 * Writes the outcome of one attempt into its entry, unless a newer attempt has taken that over.
 * Gives the code of a resolution that the outcome contradicts, if there is one.
 */
export function recordOutcome(
  match: MatchTransaction,
  claim: Claim,
  outcome: Outcome,
  retentionMs: number,
): string | null | undefined {
  const { policy } = claim.record;
  const entry = match.sameAttempt(claim.entry);
  if (!entry) return undefined;
  if (entry.made && entry.resolutions && isFinal(outcome)) {
    // It was resolved meanwhile, and what the sender may have been told must stand.
    const said = outcome.kind === 'answered' ? outcome.code : 'a refusal';
    match.note(entry, { action: 'late_response', by: 'the host', reason: `it answered ${said}` });
    if (!isTech(entry) || outcome.kind === 'refused' || said === entry.code)
      return said === entry.code ? undefined : entry.code;
    // TECH promised nothing, and would leave a booked advice listed as undelivered.
    match.change(entry, { state: 'released' });
  }

  if (outcome.kind === 'answered') {
    const response = outcome.keep && claim.identity.seal(entry.key, outcome.keep);
    // An entry that was resolved with TECH may have been let expire early.
    const expiresAt = policy.expiresWhileUnknown
      ? Math.max(entry.expiresAt, entry.sentAt + retentionMs)
      : match.nowMs + retentionMs;
    answer(match, entry, { code: outcome.code, response, expiresAt });
    if (outcome.hostTxId && !claim.record.summary.hostTxId) match.learnHostTxId(entry, outcome.hostTxId);
  } else if (outcome.kind === 'unknown' || claim.isResend) {
    // A resend that fails says nothing of the first attempt.
    leaveUnknown(match, entry);
    if (outcome.kind === 'unknown' && outcome.exists && entry.state === 'unknown')
      match.change(entry, { poll: KNOWN_TO_EXIST });
  } else if (isInFlight(entry) || entry.state === 'unknown') {
    forget(match, entry, outcome.kind);
    if (policy.listsUndelivered) listIfUndelivered(match, entry);
  }
  return undefined;
}
