import type { HeldResponse } from './identity.ts';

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
  | { kind: 'refused' }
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
