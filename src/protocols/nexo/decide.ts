import type { Entry } from '../../ledger/entry.ts';
import { parseTime } from '../../ledger/time.ts';
import { leading } from '../../ledger/transitions.ts';

/** The settings that can differ from one POI to the next. */
export interface Policy {
  retransmissionLimit: number;
  whenPending: 'auto' | 'susp' | 'wait';
  repeatedOriginal: 'auto' | 'forward' | 'replay';
}

export interface Transmission {
  counter: number;
  fingerprint: string | null;
  /** Whether the proxy itself has already answered a copy with this fingerprint. */
  answeredBefore: boolean;
  /** Whether it is an original that arrives behind its own retransmission (A12). */
  isLateOriginal: boolean;
  knowsSusp: boolean;
}

export type Ruling =
  | { kind: 'forward' }
  | { kind: 'duplicate' }
  | { kind: 'over_limit' }
  | { kind: 'replay'; entry: Entry }
  | { kind: 'suspend'; entry: Entry }
  /** In flight, for a POI that cannot be told so. */
  | { kind: 'wait'; entry: Entry }
  /** Of unknown outcome, for a POI that cannot be told so. */
  | { kind: 'withhold'; entry: Entry };

/** Rules A2 to A12 and D1, given the held advices that match. */
export function decide(held: readonly Entry[], transmission: Transmission, policy: Policy): Ruling {
  const { counter, fingerprint, isLateOriginal } = transmission;
  if (counter > policy.retransmissionLimit) return { kind: 'over_limit' };

  const isResentOriginal = counter === 0 && (policy.repeatedOriginal === 'replay' || isLateOriginal);
  const isCopy =
    transmission.answeredBefore ||
    (fingerprint !== null && held.some((entry) => [entry.fingerprint, entry.lateOriginal].includes(fingerprint)));
  if (isCopy && !isResentOriginal) return { kind: 'duplicate' };

  const entry = counter > 0 || isResentOriginal ? leading(held) : undefined;
  if (!entry) return { kind: 'forward' };
  if (entry.state !== 'sent' && entry.state !== 'unknown') return { kind: 'replay', entry };

  const suspends = policy.whenPending === 'auto' ? transmission.knowsSusp : policy.whenPending === 'susp';
  if (suspends) return { kind: 'suspend', entry };
  return { kind: entry.state === 'sent' ? 'wait' : 'withhold', entry };
}

/** The entry of the retransmission that was processed in this original's place, if there is one (A12). */
export function overtakenBy(held: readonly Entry[], createdAt: string | undefined): Entry | undefined {
  if (held.some((entry) => entry.retransmissionTime === null || entry.lateOriginal !== null)) return undefined;
  // A time that is absent or cannot be read shows no second sale.
  const createdMs = parseTime(createdAt)?.ms ?? -Infinity;
  return held.find((entry) => createdMs <= (parseTime(entry.retransmissionTime)?.ms ?? Infinity));
}
