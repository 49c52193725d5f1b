import { type Entry, type MatchView, hasResponse, isDelivery, isHeld, isInFlight, isTech } from '../../ledger/entry.ts';
import { parseTime } from '../../ledger/summary.ts';
import { isExemptFromLimit, leading, limitFrom } from '../../ledger/transitions.ts';
import type { Action, History } from '../protocol.ts';
import { Release } from './compose.ts';

/** The settings that can differ from one POI to the next. */
export interface PoiSettings {
  retransmissionLimit: number;
  whenPending: 'auto' | 'susp' | 'wait';
  repeatedOriginal: 'auto' | 'forward' | 'replay';
  batchRepeatsAdvices: boolean;
}

/** Those of the POIs that have their own, by id, and those of all others. */
export interface PoiTable {
  own: ReadonlyMap<string | null, PoiSettings>;
  usual: PoiSettings;
}

export interface Transmission {
  counter: number;
  createdAt: string | undefined;
  fingerprint: string | null;
  namespace: string | undefined;
  hasBadMac: boolean;
}

export type Answer =
  | { kind: 'duplicate' }
  | { kind: 'over_limit' }
  /** `withhold` is for a POI that cannot be told SUSP. */
  | { kind: 'replay' | 'suspend' | 'withhold'; entry: Entry };

/** Forwards originals, replays retransmissions, and rejects exact copies and counters past the limit (A2 to A12, D1). */
export function decideAdvice(
  { counter, createdAt, fingerprint, namespace, hasBadMac }: Transmission,
  match: MatchView,
  history: Pick<History, 'isCopy' | 'wasTurnedAway' | 'lastAction'>,
  settings: PoiSettings,
): Action<Answer> {
  const { entries, nowMs } = match;
  const held = entries.filter((each) => isHeld(each, nowMs));
  const entry = leading(held);
  if (counter > limitFrom(entries) + settings.retransmissionLimit && !isExemptFromLimit(match, history.wasTurnedAway))
    return { kind: 'answer', entry, decision: 'over_limit', answer: { kind: 'over_limit' } };

  const overtaker = counter === 0 && settings.repeatedOriginal === 'auto' ? overtakenBy(held, createdAt) : undefined;
  // Only a retransmission is ever made to wait, so an original that has waited was found to be one.
  const isResentOriginal =
    counter === 0 && (isReplayed(held, settings) || !!overtaker || history.lastAction?.kind === 'wait');
  // A mark with no entry at all is that of a copy which a crash cut short, and DPMG would then lose the advice.
  const isCopy =
    (history.isCopy && entries.length > 0) ||
    (fingerprint !== null &&
      held.some((each) => each.fingerprint === fingerprint || each.lateOriginal === fingerprint));
  if (isCopy && !isResentOriginal)
    return { kind: 'answer', entry, decision: 'duplicate', answer: { kind: 'duplicate' } };
  if (!entry || (counter === 0 && !isResentOriginal)) return { kind: 'send' };

  // A copy with a bad MAC must not use up the real original's place.
  const matched = { entry, lateOriginalOf: hasBadMac ? undefined : overtaker };
  if (hasResponse(entry))
    return { kind: 'answer', ...matched, decision: 'replayed', answer: { kind: 'replay', entry } };
  const suspends = settings.whenPending === 'auto' ? new Release(namespace).knowsSusp : settings.whenPending === 'susp';
  if (!suspends && isInFlight(entry)) return { kind: 'wait', ...matched };
  return {
    kind: 'answer',
    ...matched,
    decision: 'pending',
    answer: { kind: suspends ? 'suspend' : 'withhold', entry },
  };
}

/** A terminal that never had an answer may send its original again, and a delivery must not make a double of that (K3). */
function isReplayed(held: readonly Entry[], { repeatedOriginal }: PoiSettings): boolean {
  const isOurs = (entry: Entry): boolean => isDelivery(entry) && entry.txTime !== null && !isTech(entry);
  return repeatedOriginal === 'replay' || (repeatedOriginal === 'auto' && held.some(isOurs));
}

/** The entry of the retransmission that was processed in this original's place, if there is one (A12). */
function overtakenBy(held: readonly Entry[], createdAt: string | undefined): Entry | undefined {
  if (held.length === 0 || held.some((entry) => entry.retransmissionTime === null || entry.lateOriginal !== null))
    return undefined;
  // A time that is absent or cannot be read shows no second sale.
  const createdMs = parseTime(createdAt)?.ms ?? -Infinity;
  return held.find((entry) => createdMs <= (parseTime(entry.retransmissionTime)?.ms ?? Infinity));
}
