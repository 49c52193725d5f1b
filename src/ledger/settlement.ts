import type { Claim } from './claim.ts';
import { hasResponse } from './entry.ts';
import type { Folio } from './folio.ts';
import type { Outcome } from './outcome.ts';
import { KNOWN_TO_EXIST } from './poller.ts';
import { type MayList, answer, forget, leaveUnknown } from './transitions.ts';

export interface Terms {
  retentionMs: number;
  mayList: MayList;
}

/**
 * Writes the outcome of one try into its entry, unless a newer try has taken that over.
 * Gives the code of a resolution that the outcome contradicts, if there is one.
 */
export function settle(folio: Folio, claim: Claim, outcome: Outcome, terms: Terms): string | null | undefined {
  const { candidate, isResend } = claim;
  const entry = folio.sameTry(claim.entry);
  if (!entry) return undefined;
  if (outcome.kind === 'answered') {
    const { code } = outcome;
    if (hasResponse(entry) && entry.made && outcome.keep) {
      // It was resolved meanwhile, and what the sender may have been told must stand.
      folio.note(entry, { action: 'late_response', by: 'the host', reason: `it answered ${code}` });
      return code === entry.code ? undefined : entry.code;
    }
    const expiresAt = candidate.attended ? folio.nowMs + terms.retentionMs : undefined;
    answer(folio, entry, {
      code,
      response: outcome.keep && candidate.identity.seal(entry.key, outcome.keep),
      expiresAt,
    });
  } else if (outcome.kind === 'unknown' || isResend) {
    // A resend that fails says nothing of the first try.
    leaveUnknown(folio, entry);
    if (outcome.kind === 'unknown' && outcome.exists && entry.state === 'unknown')
      folio.change(entry, { poll: KNOWN_TO_EXIST });
  } else if (entry.state === 'sent' || entry.state === 'unknown') forget(folio, entry, outcome.kind, terms.mayList);
  return undefined;
}
