import type { Claim } from './incoming-record.ts';
import { isTech } from './entry.ts';
import type { MatchTransaction } from './match-transaction.ts';
import { type Outcome, isFinal } from '../protocols/outcome.ts';
import { KNOWN_TO_EXIST } from '../pipeline/poller.ts';
import { type MayList, answer, forget, leaveUnknown, listIfUndelivered } from './transitions.ts';

export interface Terms {
  retentionMs: number;
  mayList: MayList;
}

/**
 * Writes the outcome of one try into its entry, unless a newer try has taken that over.
 * Gives the code of a resolution that the outcome contradicts, if there is one.
 */
export function settle(
  match: MatchTransaction,
  claim: Claim,
  outcome: Outcome,
  terms: Terms,
): string | null | undefined {
  const { candidate, isResend } = claim;
  const entry = match.sameTry(claim.entry);
  if (!entry) return undefined;
  if (entry.made && entry.resolutions && isFinal(outcome)) {
    // It was resolved meanwhile, and what the sender may have been told must stand.
    const said = outcome.kind === 'answered' ? outcome.code : 'a refusal';
    match.note(entry, { action: 'late_response', by: 'the host', reason: `it answered ${said}` });
    return said === entry.code ? undefined : entry.code;
  }
  if (outcome.kind === 'answered') {
    const { code } = outcome;
    const expiresAt = candidate.attended ? match.nowMs + terms.retentionMs : undefined;
    answer(match, entry, {
      code,
      response: outcome.keep && candidate.identity.seal(entry.key, outcome.keep),
      expiresAt,
    });
    if (isTech(entry)) listIfUndelivered(match, entry, terms.mayList);
  } else if (outcome.kind === 'unknown' || isResend) {
    // A resend that fails says nothing of the first try.
    leaveUnknown(match, entry);
    if (outcome.kind === 'unknown' && outcome.exists && entry.state === 'unknown')
      match.change(entry, { poll: KNOWN_TO_EXIST });
  } else if (entry.state === 'sent' || entry.state === 'unknown') forget(match, entry, outcome.kind, terms.mayList);
  return undefined;
}
