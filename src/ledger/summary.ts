import type { Entry, Summary } from './entry.ts';
import type { Keyring, Keys } from './identity.ts';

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
export function summaryText(summary: Summary): string {
  const { poi, xchgId, txRef, txTime, amount } = summary;
  const transaction = txRef ?? `\0${txTime}\0${amount}`;
  return `summary\0${poi}\0${summary.function}\0${plainNumber(xchgId ?? '')}\0${transaction}`;
}

/** Whether two summaries may be of one advice. Exchange ids and references wrap, so the time and amount count too. */
export function isSameAdvice(one: Summary, other: Summary): boolean {
  return (
    (['poi', 'function', 'txRef'] as const).every((field) => one[field] === other[field]) &&
    plainNumber(one.xchgId ?? '') === plainNumber(other.xchgId ?? '') &&
    agreeInTimeAndAmount(one, other)
  );
}

type TimeAndAmount = Pick<Summary, 'txTime' | 'amount'>;

/** Where both have them. */
function agreeInTimeAndAmount(one: TimeAndAmount, other: TimeAndAmount): boolean {
  return (['txTime', 'amount'] as const).every((field) => !one[field] || !other[field] || one[field] === other[field]);
}

/** Whether an entry that shares a key with an advice is that advice's. Only one whose match is not known may not be. */
export function isEntryOf(advice: TimeAndAmount, entry: Entry): boolean {
  return entry.fingerprint !== null || agreeInTimeAndAmount(advice, entry);
}
