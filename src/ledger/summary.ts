import { hash } from 'node:crypto';
import type { Keyring, Keys } from './identity.ts';
import { isSameAmount } from './money.ts';

/** What is stored in clear of an advice, and when two of these are of the same advice. */

export const SUMMARY_FIELDS = [
  'poi',
  'initiator',
  'function',
  'xchgId',
  'txRef',
  'txTime',
  'amount',
  'currency',
  'merchant',
  'type',
  /** `TxCaptr`, as `true` or `false`. */
  'capture',
  'authCode',
  'hostTxId',
  /** The earlier transaction that it names. The time is in its canonical spelling. */
  'originalRef',
  'originalTime',
  'originalHostTxId',
  /** Which of an authorisation's several completions it is. */
  'completionNumber',
  'merchantName',
] as const;

/** What people need to find a message again. It holds no card data. */
export type Summary = Record<(typeof SUMMARY_FIELDS)[number], string | null>;

export const EMPTY_SUMMARY = Object.fromEntries(SUMMARY_FIELDS.map((field) => [field, null])) as Summary;

export const MAX_SUMMARY_FIELD = 140;

/** Some terminals pad a field with NUL, which PostgreSQL cannot store. */
export function summaryField(text: string | undefined): string | null {
  const field = text?.slice(0, MAX_SUMMARY_FIELD) ?? null;
  return field?.includes('\0') ? field.replaceAll('\0', '') : field;
}

export const ADVICE_TYPES = ['sale', 'refund', 'reversal', 'cancellation', 'failed', 'no_money', 'other'] as const;
export type AdviceType = (typeof ADVICE_TYPES)[number];

const TYPE_OF_FUNCTION = new Map<string | undefined, AdviceType>([
  ['CCAV', 'cancellation'],
  ['RVRA', 'reversal'],
  ['FRVA', 'reversal'],
]);

/** A payment has no type, nor has a record from before types were stored, unless its function tells it (M1). */
export function typeOf(summary: Pick<Summary, 'type' | 'function'>): AdviceType | null {
  return (summary.type as AdviceType | null) ?? TYPE_OF_FUNCTION.get(summary.function?.toUpperCase()) ?? null;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(Z|[+-]\d\d:?\d\d)?$/i;

/** A time that a terminal wrote. One with no zone is read as UTC, so that no machine's zone matters. */
export function parseTime(text: string | null | undefined): { ms: number; hasZone: boolean } | undefined {
  const [, date, time, zone] = ISO_TIME.exec(text ?? '') ?? [];
  const ms = Date.parse(`${date}T${time}${zone?.toUpperCase() ?? 'Z'}`);
  return Number.isNaN(ms) ? undefined : { ms, hasZone: zone !== undefined };
}

/** One spelling for each instant. A time that cannot be read stays as it is. */
export function canonicalTime(text: string): string {
  const time = parseTime(text);
  return time ? new Date(time.ms).toISOString() : text;
}

/** Stands for the text that two messages share if they match. It is not keyed, so it must never be stored. */
export function matchOf(text: string): string {
  return hash('sha256', text);
}

/** Hosts that keep a number as a number give it back without its leading zeros. */
export function plainNumber(text: string): string {
  return (text[0] === '0' || text[0] === '+') && /^\+?\d+$/.test(text) ? text.replace(/^\+?0*(?=\d)/, '') : text;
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
type Known = Pick<Summary, 'poi' | 'initiator' | 'function' | 'xchgId' | 'txRef' | 'txTime' | 'amount'> & {
  key?: string | null;
  fingerprint?: string | null;
};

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
