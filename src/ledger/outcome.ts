import {
  type Entry,
  type IncomingRecord,
  type MatchTransaction,
  THE_PROXY,
  isDelivery,
  isInFlight,
  isTech,
} from './entry.ts';
import type { HeldResponse, Identity } from './identity.ts';
import { keptOf, updateKept } from './kept.ts';
import { KNOWN_TO_EXIST } from './poll-schedule.ts';
import { answer, leaveUnknown, listIfUndelivered, markNotProcessed } from './transitions.ts';

/** How one attempt at the host ended. Only `unsent` and `refused` prove that nothing was processed. */
export type Outcome =
  | {
      kind: 'answered';
      code: string | null;
      /** What to hold for replays. Null if they are to be made from `code`. */
      keep: HeldResponse | null;
      /** The sender gets `code` in place of the host's own (D5). */
      isOverruled?: true;
      hostTxId?: string | null;
    }
  | { kind: 'refused'; answer?: string }
  | { kind: 'unsent'; cause: string }
  | {
      kind: 'unknown';
      cause: string;
      /** The host's reply was meant for another sender. */
      isAnothers?: true;
      timedOut?: true;
      /** The host answered properly, and said that it has no result yet (H8). */
      isHostWell?: true;
      /** The host said that it has the message. */
      exists?: true;
      /** The host rejected it as a copy of one that it has. */
      isDuplicate?: true;
    };

/** Whether the host has said what it did. */
export function isFinal(outcome: Outcome): outcome is Extract<Outcome, { kind: 'answered' | 'refused' }> {
  return outcome.kind === 'answered' || outcome.kind === 'refused';
}

/** Redirects that ask for the same request again, and each 4xx that an RFC defines but 408 and 409. */
const REFUSAL_STATUSES = new Set([
  307, 308, 400, 401, 402, 403, 404, 405, 406, 407, 410, 411, 412, 413, 414, 415, 416, 417, 418, 421, 422, 423, 424,
  425, 426, 428, 429, 431, 451,
]);

/** Whether a status proves that the request was not processed. A balancer's own, such as 499, does not. */
export function isRefusalStatus(status: number): boolean {
  return REFUSAL_STATUSES.has(status);
}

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
  const isAdvice = claim.record.sender === 'terminal';
  const entry = match.sameAttempt(claim.entry);
  if (!entry) return undefined;
  if (entry.isSynthesised && entry.resolutions && isFinal(outcome)) {
    // It was resolved meanwhile, and what the sender may have been told must stand.
    const said = outcome.kind === 'answered' ? outcome.code : 'a refusal';
    match.note(entry, { action: 'late_response', by: 'the host', reason: `it answered ${said}` });
    if (!isTech(entry) || outcome.kind === 'refused' || said === entry.code)
      return said === entry.code ? undefined : entry.code;
    // TECH promised nothing, and would leave a booked advice listed as undelivered.
    match.change(entry, { state: 'released' });
  }

  const before = entry.state;
  if (outcome.kind === 'answered') {
    const response = outcome.keep && claim.identity.seal(entry.key, outcome.keep);
    // An entry that was resolved with TECH may have been let expire early.
    const expiresAt = isAdvice ? Math.max(entry.expiresAt, entry.sentAt + retentionMs) : match.nowMs + retentionMs;
    answer(match, entry, { code: outcome.code, response, expiresAt });
    if (outcome.hostTxId && !claim.record.summary.hostTxId) match.learnHostTxId(entry, outcome.hostTxId);
  } else if (outcome.kind === 'unknown' || claim.isResend) {
    // A resend that fails says nothing of the first attempt.
    leaveUnknown(match, entry);
    if (outcome.kind === 'unknown' && outcome.exists && entry.state === 'unknown')
      match.change(entry, { poll: KNOWN_TO_EXIST });
  } else if (isInFlight(entry) || entry.state === 'unknown') {
    markNotProcessed(match, entry, outcome.kind);
    if (isAdvice) listIfUndelivered(match, entry);
  }
  if (isDelivery(entry) && entry.state !== before) endDelivery(match, entry, outcome);
  return undefined;
}

function endDelivery(match: MatchTransaction, entry: Entry, outcome: Outcome): void {
  match.note(entry, { action: 'delivery_ended', by: THE_PROXY, reason: describeOutcome(outcome) });
  if (outcome.kind === 'answered') listIfUndelivered(match, entry);
  if (outcome.kind !== 'unsent') updateKept(match, entry, { sends: (keptOf(entry)?.sends ?? 0) + 1 });
}

export function describeOutcome(outcome: Outcome): string {
  if (outcome.kind === 'answered') return `the host answered ${outcome.code ?? 'with no code'}`;
  if (outcome.kind === 'refused') return `the host refused it with ${outcome.answer}`;
  return `${outcome.kind === 'unsent' ? 'it was not sent' : 'the outcome is unknown'}: ${outcome.cause}`;
}
