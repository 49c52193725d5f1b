import type { Settings } from '../config/schema.ts';
import type { Kind } from '../ledger/entry.ts';
import type { Resolution } from '../ledger/resolution.ts';
import { givesMoneyBack, movesMoney } from '../ledger/sale.ts';
import type { AdviceType } from '../ledger/summary.ts';
import { printable } from '../operations/formats.ts';
import { type Money, type Sum, describeMoney, ofTypes } from '../operations/totals.ts';
import { usePage } from './context.ts';

export type Action = Resolution['action'];

const WORDS = {
  nexo: { advice: 'advice', host: 'the host', sender: 'terminal', retransmission: 'retransmission' },
  qospay: { advice: 'payment', host: 'QOSPAY', sender: 'merchant', retransmission: 'repeat' },
};

/** Each protocol's own nouns. */
export type Words = (typeof WORDS)['nexo'];

export const wordsOf = ({ protocol }: Settings): Words => WORDS[protocol];
export const useWords = (): Words => wordsOf(usePage().var.settings);

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A message of the operations as a sentence. One that begins with a file's name keeps its spelling. */
export const sentence = (text: string): string => text.replace(/^[a-z]+[ ,]/, capitalised).replace(/[^.]$/, '$&.');

export const grouped = (count: number): string => count.toLocaleString('en-GB');

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${grouped(count)} ${count === 1 ? one : many}`;
}

export const countedEntries = (count: number): string => counted(count, 'entry', 'entries');

export function explainKind(kind: Kind, { host }: Words): string {
  return {
    unknown: `It was sent and no response came, so ${host} may or may not have booked it.`,
    undelivered: `${capitalised(host)} has not processed it, so the money has not moved.`,
    doubled: `It reached ${host} more than once, so the customer may have been charged twice.`,
  }[kind];
}

export const ACTION_LABELS: Record<Action, string> = {
  processed: 'Mark as processed',
  not_processed: 'Mark as not processed',
  close: 'Close',
  reopen: 'Undo the last resolution',
};

export function costOfMistake(action: Action, money: Money, { host, sender, retransmission }: Words): string {
  const taken = moneyText(ofTypes(money, (type) => movesMoney(type) && !givesMoneyBack(type)));
  const returned = moneyText(ofTypes(money, givesMoneyBack));
  const cost = (ofSales: string, ofMoneyBack: string): string =>
    (taken && ` Up to ${taken} ${ofSales}.`) + (returned && ` Up to ${returned} ${ofMoneyBack}.`);
  return {
    processed: `The ${sender} is told that all is well and stops trying, though ${host} never booked it.${cost('is lost, and only reconciling will show it', 'never goes back to customers')}`,
    not_processed: `The next ${retransmission} is booked a second time.${cost('is charged to customers twice', 'goes back to customers twice')}`,
    close: `Nobody is reminded of it again.${cost('stays uncollected, or charged twice', 'stays with the merchant, or goes back twice')}`,
    reopen: `What the proxy has answered or forwarded since cannot be called back. The next page says what that was.`,
  }[action];
}

export const TYPE_LABELS: Record<AdviceType, string> = {
  sale: 'Sale',
  refund: 'Refund',
  reversal: 'Reversal',
  cancellation: 'Cancellation',
  failed: 'Failed sale',
  no_money: 'No money',
  other: 'Other',
};

const CODES = new Map([
  ['APPR', 'Approved'],
  ['DECL', 'Declined'],
  ['PART', 'Partly approved'],
  ['TECH', 'Technical fault'],
  ['FCMV', 'Financial completion'],
  ['CMPV', 'Completion'],
  ['FRVA', 'Financial reversal'],
  ['RVRA', 'Reversal'],
  ['CCAV', 'Cancellation'],
]);

/** A response code or a message function in words, if it has any. */
export const meaningOf = (code: string): string => CODES.get(code) ?? code;
export const nameOfCode = (code: string): string => (CODES.has(code) ? `${meaningOf(code)} (${code})` : code);

/** A sender chooses the currency, so there can be any number of them. */
const MAX_CURRENCIES = 12;

/** Someone else's text, with what is invisible or would reorder its neighbours spelt out. */
export function text(given: string | null | undefined): string | null {
  return given ? printable(given) : null;
}

/** Digit for digit as it was sent: thousands are set apart by a narrow space, which no reader takes for a decimal mark. */
export function amountText(amount: string | null, currency: string | null): string {
  const digits = (text(amount) ?? '').replace(/^-?\d{5,}(?=\.\d*$|$)/, (whole) =>
    whole.replace(/\B(?=(?:\d{3})+$)/g, '\u202F'),
  );
  return `${digits} ${text(currency) ?? ''}`.trim();
}

export function amountsText({ amounts }: Sum): string {
  const all = Object.entries(amounts).map(([currency, amount]) => amountText(amount, currency));
  const more = all.length > MAX_CURRENCIES ? [`${all.length - MAX_CURRENCIES} more currencies`] : [];
  return [...all.slice(0, MAX_CURRENCIES), ...more].join(' + ');
}

/** Each type by itself. */
export function moneyText(money: Pick<Money, 'byType'>): string {
  return describeMoney(money, amountsText);
}
