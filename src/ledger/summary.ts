import type { Entry, Summary } from './entry.ts';
import type { Keyring, Keys } from './identity.ts';
import { isSameAmount } from './money.ts';

/** Hosts that keep a number as a number give it back without its leading zeros. */
export function plainNumber(text: string): string {
  return /^\+?\d+$/.test(text) ? text.replace(/^\+?0*(?=\d)/, '') : text;
}

/**
 * The keys of an entry whose match is not known, since its advice could not be read or the store key was away (U1).
 * None if the summary could be any advice's.
 */
export function summaryKeys(summary: Summary, keyring: Keyring): Keys | undefined {
  if (summary.txRef === null && summary.xchgId === null) return undefined;
  return keyring.identify(summaryText(summary), undefined).keys;
}

/** What the summaries of one advice's transmissions share, even those of a damaged one. */
export function summaryText(summary: Known): string {
  const { poi, xchgId, txRef, txTime, amount } = summary;
  const transaction = txRef ?? `\0${txTime}\0${amount}`;
  return `summary\0${poi}\0${summary.function}\0${plainNumber(xchgId ?? '')}\0${transaction}`;
}

/** A stored entry has these too. */
type Known = Pick<Summary, 'poi' | 'initiator' | 'function' | 'xchgId' | 'txRef' | 'txTime' | 'amount'> &
  Partial<Pick<Entry, 'key' | 'fingerprint'>>;

/**
 * Whether two summaries are of one advice. Its entries share a key, unless the store key has changed or one could not
 * be read. Exchange ids and references wrap, so the time and amount count too.
 */
export function isSameAdvice(one: Known, other: Known): boolean {
  if (one.key && one.key === other.key) return isEntryOf(one, other);
  // Weeks of stored entries cannot be told apart without their times. A payment's reference is never used again.
  const isPayment = one.initiator === null && one.xchgId === null && Boolean(one.fingerprint);
  const needsTime = one.key !== undefined && other.key !== undefined && !isPayment;
  return (
    (['poi', 'function', 'txRef'] as const).every((field) => one[field] === other[field]) &&
    plainNumber(one.xchgId ?? '') === plainNumber(other.xchgId ?? '') &&
    (!needsTime || (one.txTime !== null && other.txTime !== null)) &&
    agreeInTimeAndAmount(one, other)
  );
}

type TimeAndAmount = Pick<Summary, 'txTime' | 'amount'>;

/** Where both have them. */
function agreeInTimeAndAmount(one: TimeAndAmount, other: TimeAndAmount): boolean {
  const isSameTime = !one.txTime || !other.txTime || one.txTime === other.txTime;
  return isSameTime && (!one.amount || !other.amount || isSameAmount(one.amount, other.amount));
}

/** Whether an entry that shares a key with an advice is that advice's. Only one whose match is not known may not be. */
export function isEntryOf(advice: TimeAndAmount, entry: TimeAndAmount & Pick<Known, 'fingerprint'>): boolean {
  return Boolean(entry.fingerprint) || agreeInTimeAndAmount(advice, entry);
}
