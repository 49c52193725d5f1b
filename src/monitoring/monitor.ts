import type { Outcome } from '../ledger/outcome.ts';

export const MESSAGES = [
  'completion_advice',
  'cancellation_advice',
  'authorisation',
  'request',
  'payment',
  'other',
] as const;
export type MessageLabel = (typeof MESSAGES)[number];

export const DECISIONS = [
  'forwarded',
  'replayed',
  'pending',
  'duplicate',
  'over_limit',
  'invalid',
  'unavailable',
  'passed',
  'unprotected',
] as const;
export type Decision = (typeof DECISIONS)[number];

export const DELIVERY_OUTCOMES = ['approved', 'declined', 'refused', 'unsent', 'unknown'] as const;
export type DeliveryOutcome = (typeof DELIVERY_OUTCOMES)[number];

/** Events with a counter each, named `nexo_once_<name>_total`. */
export const INCIDENTS = {
  store_errors: 'Reads and writes of the store that failed.',
  unchecked_requests: 'Requests that passed with no duplicate check, because the store was failing or slow.',
  dropped_marks:
    'Duplicate marks that were not written, or were deleted early, for want of room or of a working store.',
  unlisted_undelivered:
    'Undelivered advices that are only in the log, because the worklist was full or the store was failing.',
  unkept_advices: 'Transmissions that could not be kept for delivery, and kept advices erased while still listed.',
  stale_trailers: "Replays whose trailer was made for another KSN than the retransmission's.",
  unverified_originals: 'Advices that went to the host though their MAC did not verify under the configured key.',
  host_mac_matches: "Responses of the host whose MAC equals the proxy's own computation.",
  host_mac_mismatches: "Responses of the host whose MAC differs from the proxy's own computation.",
  signer_errors: 'Calls to the signer that failed or took too long.',
  approved_reversals: 'Declined reversals that were approved under `nothingToReverse`.',
  stray_replies: 'Replies of the host that belonged to another exchange, and were not delivered.',
  tech_responses: 'Advices that the host answered TECH, which are listed as undelivered.',
  refused_connections: "Terminals' connections that were turned away or cut off, for want of room.",
  failed_handshakes: "Terminals' TLS handshakes that failed.",
  dropped_frames: "Terminals' frames that were too large, too slow or could not be passed on.",
  abandoned_exchanges: 'Connections on which no terminal waited, given up to make room for a request.',
  malformed_requests: 'HTTP requests that were refused as ambiguous, malformed, too large or too slow.',
  failed_dials: 'Connections to a host that could not be made, failed handshakes included.',
  status_polls: 'Status calls made for unknown outcomes.',
  reload_failures: 'Changes of settings, keys or certificates that were refused.',
} as const;
export type Incident = keyof typeof INCIDENTS;

export type Level = 'debug' | 'info' | 'warn' | 'error';
type LogMethod = (fields: object, text: string) => void;

/** Where the proxy reports what it does. Nothing given to it may hold card data. */
export interface Monitor {
  readonly log: Record<Level, LogMethod> & { isLevelEnabled(level: Level): boolean };
  /** `addedMs` is the time that the message spent in the proxy and not with the host. */
  decided(message: MessageLabel, decision: Decision, addedMs?: number): void;
  hostEnded(message: MessageLabel, outcome: Outcome['kind'], elapsedMs: number): void;
  delivered(outcome: DeliveryOutcome): void;
  committed(elapsedMs: number): void;
  count(incident: Incident, amount?: number): void;
}

/** Neither the store nor the host has a say in this: without either, a proxy still has work to do. */
export type Phase = 'starting' | 'ready' | 'draining' | 'drained';

/** Tells `drain` which process to signal, as `PID@HOSTNAME`. */
export const PROCESS_HEADER = 'nexo-once-process';
