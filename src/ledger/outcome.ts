import type { HeldResponse } from './store.ts';
import type { Delivery, HostReply, Reply } from './wire.ts';

/** How one try at the host ended. Only `unsent` and `refused` prove that nothing was processed. */
export type Outcome =
  | {
      kind: 'answered';
      reply: Reply;
      code: string | null;
      /** What to hold for replays. Null if they are to be made from `code`. */
      keep: HeldResponse | null;
    }
  | { kind: 'refused'; reply: Reply }
  | { kind: 'unsent'; cause: string }
  | {
      kind: 'unknown';
      cause: string;
      reply?: Reply;
      timedOut?: true;
      /** The host said that it has the message. */
      exists?: true;
    };

/** A protocol's reading of a whole reply from the host. */
export type Judge = (reply: HostReply) => Outcome;

/** Whether the host has said what it did. */
export function isFinal(outcome: Outcome): outcome is Extract<Outcome, { kind: 'answered' | 'refused' }> {
  return outcome.kind === 'answered' || outcome.kind === 'refused';
}

export function failureOf(delivery: Exclude<Delivery, { kind: 'replied' }>): Extract<Outcome, { cause: string }> {
  return delivery.kind === 'unsent' ? delivery : { kind: 'unknown', cause: delivery.cause };
}
