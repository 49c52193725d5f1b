import { Listed } from '../../ledger/entry.ts';
import { currencyCode, decimalsOf, isSameMoney } from '../../ledger/money.ts';
import { undoes } from '../../ledger/sale.ts';
import { isSameAdvice } from '../../ledger/summary.ts';
import type { BriefRow, Period } from '../../store/search.ts';
import { fromMinorUnits } from '../amounts.ts';
import type { Booking } from './booking-file.ts';
import type { FindingKind } from './findings.ts';

/** Compares the rows and the entries that share one terminal and one reference (U6). It is pure. */

export interface Comparison {
  finding: FindingKind | 'agreed';
  /** The entry that stands for the advice, if the rows are of one. */
  entry: BriefRow | undefined;
  /** Every entry that the rows may be of. None of them is absent or missing. */
  touched: BriefRow[];
  bookings: Booking[];
  detail?: string;
}

export interface Terms {
  period: Period;
  inMinorUnits: boolean;
  /** The response codes that say that an advice is not booked. */
  declined: readonly string[];
}

/** The entries of one advice. The first stands for it. */
type Advice = [BriefRow, ...BriefRow[]];

const OPEN = Listed.unknown | Listed.undelivered;
const SHOWN_IDS = 10;

export function compare(bookings: Booking[], entries: BriefRow[], terms: Terms): Comparison[] {
  const advices = advicesOf(entries);
  const results: Comparison[] = [];
  const matched = new Map<Advice, Booking[]>();
  const doubted = new Set<Advice>();
  for (const booking of bookings) {
    const candidates = candidatesFor(booking, advices, terms);
    const [only] = candidates;
    if (!only) results.push({ finding: 'unseen', entry: undefined, touched: [], bookings: [booking] });
    else if (candidates.length === 1 && !(booking.isReversal === null && undoes(only[0]))) {
      if (!matched.get(only)?.push(booking)) matched.set(only, [booking]);
    } else {
      for (const advice of candidates) doubted.add(advice);
      results.push(ambiguity(booking, candidates));
    }
  }
  for (const [advice, own] of matched) results.push(verdictOn(advice, own, doubted.has(advice), terms));
  return results;
}

/** A row's amount as a decimal in major units. `entry` lends its currency to a row that has none. */
export function bookedAmount(
  booking: Booking,
  entry: Pick<BriefRow, 'currency'> | undefined,
  inMinorUnits: boolean,
): string {
  if (!inMinorUnits) return booking.amount;
  return fromMinorUnits(booking.amount, decimalsOf(booking.currency ?? currencyCode(entry?.currency ?? '')));
}

export function hasSameMoney(booking: Booking, entry: BriefRow, inMinorUnits: boolean): boolean {
  const amount = bookedAmount(booking, entry, inMinorUnits);
  // A host may or may not write a reversal as a negative amount.
  const signed = booking.isReversal !== false && undoes(entry) ? amount.replace('-', '') : amount;
  return isSameMoney({ amount: signed, currency: booking.currency }, entry);
}

function advicesOf(entries: BriefRow[]): Advice[] {
  if (entries.length < 2) return entries.map((entry) => [entry]);
  // Only those of one sale's time can be of one advice, which keeps this linear where a reference has come round.
  const byTime = new Map<string | null, Advice[]>();
  for (const entry of entries.toSorted((a, b) => (b.listed & OPEN) - (a.listed & OPEN) || b.id - a.id)) {
    const advices = byTime.get(entry.txTime) ?? [];
    byTime.set(entry.txTime, advices);
    if (!advices.find(([first]) => isSameAdvice(first, entry))?.push(entry)) advices.push([entry]);
  }
  return [...byTime.values()].flat();
}

function candidatesFor(booking: Booking, advices: Advice[], { period, inMinorUnits }: Terms): Advice[] {
  const { sinceMs = -Infinity, untilMs = Infinity } = period;
  // References come round again. One from another day is this row's only if nothing fits better.
  const isCurrent = ({ arrivedAt, changedAt, listed }: BriefRow): boolean =>
    arrivedAt < untilMs && (changedAt >= sinceMs || (listed & OPEN) !== 0);
  // An id that still has leading zeros has not lost any.
  const isSpelled = (written: string | null, id: string | null): boolean =>
    written === null || (written.startsWith('0') ? id : id?.replace(/^0+/, '')) === written;
  const preferences: ((advice: Advice) => boolean)[] = [
    ([entry]) => isSpelled(booking.poi, entry.poi) && isSpelled(booking.txRef, entry.txRef),
    (advice) => advice.some(isCurrent),
    ([entry]) => entry.amount === null || hasSameMoney(booking, entry, inMinorUnits),
  ];
  let candidates = advices.filter(([entry]) => booking.isReversal === null || booking.isReversal === undoes(entry));
  for (const isPreferred of candidates.length > 1 ? preferences : []) {
    const preferred = candidates.filter(isPreferred);
    if (preferred.length > 0) candidates = preferred;
  }
  return candidates;
}

function ambiguity(booking: Booking, candidates: Advice[]): Comparison {
  const ids = candidates.map(([{ id }]) => id).sort((a, b) => a - b);
  const which = `${ids.length > 1 ? 'any of the entries' : 'entry'} ${ids.slice(0, SHOWN_IDS).join(', ')}`;
  const needsTypes = booking.isReversal === null && candidates.some(([entry]) => undoes(entry));
  const detail = `it could be ${which}${needsTypes ? ', and the file does not say which rows are reversals' : ''}`;
  return { finding: 'ambiguous', entry: undefined, touched: candidates.flat(), bookings: [booking], detail };
}

function verdictOn(advice: Advice, bookings: Booking[], isDoubted: boolean, terms: Terms): Comparison {
  const [entry] = advice;
  const result = (finding: Comparison['finding'], detail?: string): Comparison => ({
    finding,
    entry,
    touched: advice,
    bookings,
    detail,
  });
  const isNegative = ({ amount }: Booking): boolean => amount.startsWith('-');
  if (bookings.some(isNegative) && !bookings.every(isNegative))
    return result('ambiguous', 'one of its rows is negative, so it may have been reversed');
  if (bookings.length > 1) return result('doubled', `it is in the file ${bookings.length} times`);
  if (entry.amount === null) return result('ambiguous', "the advice's amount is not known");
  if (!bookings.every((booking) => hasSameMoney(booking, entry, terms.inMinorUnits))) return result('differs');
  if (entry.listed & OPEN) return isDoubted ? result('ambiguous', 'another row could be it too') : result('booked');
  if (advice.every(({ code }) => code !== null && terms.declined.includes(code)))
    return result('differs', `the terminal was told ${entry.code}`);
  return result('agreed');
}
