import { Listed, isInFlight } from '../../ledger/entry.ts';
import { currencyCode, decimalsOf, isSameMoney } from '../../ledger/money.ts';
import { isSameBooking, movesMoney, undoes } from '../../ledger/sale.ts';
import { isSameAdvice, typeOf } from '../../ledger/summary.ts';
import type { BriefRow, Period } from '../../store/search.ts';
import { fromMinorUnits } from '../amounts.ts';
import type { Booking } from './booking-file.ts';
import { magnitude } from './file-amounts.ts';
import type { FindingKind } from './findings.ts';
import { type FileTimes, isNear } from './row-time.ts';

/** Compares the rows and the entries that share one terminal and one reference (U6). It is pure. */

/** What the file has of an advice: a row that may be another's, a row with another amount, or a row of its own. */
export const Presence = { doubtful: 0, differing: 1, proven: 2 } as const;
export type Presence = (typeof Presence)[keyof typeof Presence];

export interface Comparison {
  finding: FindingKind | 'agreed';
  /** The entry that stands for the advice, if the rows are of one. */
  entry: BriefRow | undefined;
  /** Every entry that the rows may be of. None of them is absent or missing. */
  touched: BriefRow[];
  presence: Presence;
  bookings: Booking[];
  detail?: string | undefined;
}

export interface Terms {
  period: Period;
  inMinorUnits: boolean;
  /** How the file marks reversals and refunds, besides a minus sign. */
  hasReversalTypes: boolean;
  hasRefundTypes: boolean;
  hasReturnedAmounts: boolean;
  /** Known once the rows that have no rivals have been compared. */
  times: FileTimes | undefined;
  /** The response codes that say that an advice is not booked. */
  declined: readonly string[];
}

/** The entries that would make one booking: those of an advice, and of the same sale in another exchange (M2). */
interface Advice {
  /** It stands for them all. */
  entry: BriefRow;
  entries: BriefRow[];
  exchanges: number;
  /** The rows that have its type and amount. */
  own: Booking[];
  /** One of them is its own only by preference. */
  isPreferred?: true;
  /** A row could be its own or another's. */
  isDoubted?: true;
  /** The rows that are nobody's, and have its reference. */
  further: Booking[];
}

const OPEN = Listed.unknown | Listed.undelivered;
const SHOWN_IDS = 10;
/** Each row is compared with each advice under its reference, and no real file has so many pairs. */
const MAX_PAIRS = 100_000;

export function compare(bookings: Booking[], entries: BriefRow[], terms: Terms): Comparison[] {
  if (bookings.length * entries.length > MAX_PAIRS) {
    const detail = `${bookings.length} rows and ${entries.length} entries have this terminal and reference`;
    return [
      { finding: 'ambiguous', entry: undefined, touched: entries, presence: Presence.doubtful, bookings, detail },
    ];
  }
  const advices = advicesOf(entries);
  const results: Comparison[] = [];
  const leftOver: Booking[] = [];
  // An entry has one finding, however many rows could be its own.
  const doubt = (booking: Booking, rivals: Advice[]): void => {
    for (const result of ambiguity(booking, rivals, terms)) {
      const earlier = result.entry && results.find(({ entry }) => entry === result.entry);
      if (!earlier) results.push(result);
      else
        Object.assign(earlier, {
          bookings: [...earlier.bookings, booking],
          touched: [...new Set([...earlier.touched, ...result.touched])],
        });
    }
  };
  // Money that goes back comes first, so that an advice which has such a row is no rival for its sale's.
  for (const booking of bookings.toSorted((a, b) => Number(goesBack(b)) - Number(goesBack(a)))) {
    const fitting = advices.filter((advice) => fitsAdvice(booking, advice, terms));
    const byTime = (fitting.length > 1 && booking.time && terms.times?.tests(booking.time)) || [];
    const rivals = byTime.reduce((left, holds) => narrowed(left, ({ entry }) => holds(entry)), fitting);
    const isMoneyAtStake = rivals.some(isOpen);
    const [only, other] = isMoneyAtStake ? rivals : preferred(booking, rivals, terms);
    if (!only) leftOver.push(booking);
    else if (other) doubt(booking, rivals);
    else {
      only.own.push(booking);
      if (rivals.length > 1) only.isPreferred = true;
    }
  }
  for (const booking of leftOver) {
    // A minus sign alone may be what differs.
    const unsigned = { ...booking, amount: magnitude(booking.amount) };
    const possible = advices.filter((advice) => mayBeOf(booking, advice, terms) || mayBeOf(unsigned, advice, terms));
    const lacking = possible.filter(({ own }) => own.length === 0);
    const [only, other] = preferred(booking, lacking, terms);
    const undone = advices.find(({ own }) => own.some((sale) => takesBack(booking, sale)));
    if (undone && (isOpen(undone) || booking.type === null)) undone.further.push(booking);
    else if (!only) results.push(unseen(booking, advices));
    // A disputed row may be its own. A pending one still differs, since that keeps a later file from calling it absent.
    else if (other || (only.isDoubted && !only.entries.some(isPending))) doubt(booking, lacking);
    else only.further.push(booking);
  }
  for (const advice of advices.filter(({ own, further }) => own.length + further.length > 0)) {
    const earlier = advice.isDoubted && results.find(({ entry }) => entry === advice.entry);
    if (earlier) earlier.entry = undefined;
    results.push(verdictOn(advice, terms));
  }
  // No listed exchange of a sale may go unnamed.
  for (const advice of advices.filter(({ exchanges }) => exchanges > 1)) {
    const named = results.find(({ entry }) => entry === advice.entry);
    const detail = `the same sale came in another exchange too, as entry ${advice.entry.id}`;
    for (const entry of named ? advice.entries.slice(1).filter(isUnsettled) : [])
      results.push({
        finding: 'ambiguous',
        entry,
        touched: [],
        presence: Presence.doubtful,
        bookings: named?.bookings ?? [],
        detail,
      });
  }
  return results;
}

/** The entries, listed or in flight, that one of these rows may be, though `results` need not prove that. */
export function mayBeInFile(bookings: Booking[], entries: BriefRow[], results: Comparison[], terms: Terms): BriefRow[] {
  if (!entries.some(isPending)) return [];
  const advices = advicesOf(entries);
  // A row that takes money is its sale's and not the reversal's, even if that sale had no advice.
  const sales = advices.filter(({ entry }) => !undoes(entry));
  const ofPeriod = sales.filter(({ entry }) => entry.lastSentOn >= (terms.period.sinceMs ?? -Infinity));
  const mayGoBack = bookings.some(goesBack) || bookings.length > (sales.length === 0 ? 1 : ofPeriod.length);
  // Unlike a listed advice, one in flight can lose a row that fits it to a rival that is preferred.
  const inFlight = advices
    .filter(
      (advice) => advice.entries.some(isInFlight) && bookings.some((booking) => fitsAdvice(booking, advice, terms)),
    )
    .flatMap((advice) => advice.entries);
  return [...results.flatMap(({ touched }) => touched), ...inFlight].filter(
    (entry) => isPending(entry) && (mayGoBack || !undoes(entry)),
  );
}

/** Whether it is listed as something that a booking would settle. */
export function isUnsettled({ listed }: Pick<BriefRow, 'listed'>): boolean {
  return (listed & OPEN) !== 0;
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

/** In either sign. */
export function hasSameMoney(booking: Booking, entry: BriefRow, inMinorUnits: boolean): boolean {
  return isSameMoney(
    { amount: magnitude(bookedAmount(booking, entry, inMinorUnits)), currency: booking.currency },
    entry,
  );
}

export function goesBack({ type, amount }: Booking): boolean {
  return type !== null || amount.startsWith('-');
}

function takesBack(booking: Booking, sale: Booking): boolean {
  return goesBack(booking) && !goesBack(sale) && isSameMoney({ ...booking, amount: magnitude(booking.amount) }, sale);
}

function fitsAdvice(booking: Booking, advice: Advice, terms: Terms): boolean {
  return mayBeOf(booking, advice, terms) && fits(booking, advice.entry, terms);
}

/** Listed as unsettled, or in flight and so perhaps about to be. */
function isPending(entry: BriefRow): boolean {
  return isUnsettled(entry) || isInFlight(entry);
}

function isOpen({ entry }: Advice): boolean {
  return isUnsettled(entry);
}

function advicesOf(entries: BriefRow[]): Advice[] {
  const advices: Advice[] = [];
  const ranked = entries.toSorted(
    (a, b) => (b.listed & OPEN) - (a.listed & OPEN) || b.listed - a.listed || b.id - a.id,
  );
  for (const entry of ranked) {
    const same = advices.find((advice) => advice.entries.some((other) => isSameAdvice(other, entry)));
    const advice = same ?? advices.find((other) => isSameBooking(other.entry, entry));
    if (!advice) advices.push({ entry, entries: [entry], exchanges: 1, own: [], further: [] });
    else {
      advice.entries.push(entry);
      advice.exchanges += Number(!same);
    }
  }
  return advices;
}

/** Whether the row's type and time leave room for it to be this advice's. */
function mayBeOf(booking: Booking, { entry, entries, own }: Advice, terms: Terms): boolean {
  const { time } = booking;
  if (time && !entries.some((each) => isNear(time, each))) return false;
  const type = typeOf(entry);
  if (booking.type === 'reversal') return undoes(entry);
  if (type !== 'refund' && !undoes(entry)) return type === 'other' || !goesBack(booking);
  if (type === 'refund' ? terms.hasRefundTypes : terms.hasReversalTypes) return booking.type === type;
  // A file may write money that goes back as it writes a sale.
  return goesBack(booking) || (!terms.hasReturnedAmounts && !own.some(goesBack));
}

function fits(booking: Booking, entry: BriefRow, { inMinorUnits }: Terms): boolean {
  return entry.amount === null || hasSameMoney(booking, entry, inMinorUnits);
}

function narrowed(advices: Advice[], isWanted: (advice: Advice) => boolean): Advice[] {
  const wanted = advices.length > 1 ? advices.filter(isWanted) : advices;
  return wanted.length > 0 ? wanted : advices;
}

/** The likeliest. That is no proof, so nothing is resolved by it, and it makes no witness. */
function preferred(booking: Booking, advices: Advice[], { period }: Terms): Advice[] {
  if (advices.length < 2) return advices;
  const { sinceMs = -Infinity, untilMs = Infinity } = period;
  const isCurrent = (entry: BriefRow): boolean =>
    entry.arrivedAt < untilMs && (entry.lastSentOn >= sinceMs || isUnsettled(entry));
  // An id that still has leading zeros has not lost any.
  const isSpelled = (written: string | null, id: string | null): boolean =>
    written === null || (written.startsWith('0') ? id : id?.replace(/^0+/, '')) === written;
  const spelled = narrowed(
    advices,
    ({ entry }) => isSpelled(booking.poi, entry.poi) && isSpelled(booking.txRef, entry.txRef),
  );
  const current = narrowed(spelled, ({ entries }) => entries.some(isCurrent));
  return narrowed(current, ({ entry }) => movesMoney(typeOf(entry)) && entry.code !== 'DECL');
}

function unseen(booking: Booking, [namesake]: Advice[]): Comparison {
  const detail = namesake && `it has the reference of entry ${namesake.entry.id}, and is not its booking`;
  return { finding: 'unseen', entry: undefined, touched: [], presence: Presence.doubtful, bookings: [booking], detail };
}

/** One finding for each advice that is left on the worklist by it. */
function ambiguity(booking: Booking, rivals: Advice[], { hasReversalTypes, hasRefundTypes }: Terms): Comparison[] {
  for (const advice of rivals) advice.isDoubted = true;
  const ids = rivals.map(({ entry }) => entry.id).sort((a, b) => a - b);
  const hints = [
    !hasReversalTypes && rivals.some(({ entry }) => undoes(entry)) && 'which rows are reversals',
    !hasRefundTypes &&
      !goesBack(booking) &&
      rivals.some(({ entry }) => entry.type === 'refund') &&
      'which rows are refunds',
    booking.time === null && 'when its sales were made',
  ];
  const hint = hints.find(Boolean);
  const detail = `it could be any of the entries ${ids.slice(0, SHOWN_IDS).join(', ')}${hint ? `, and the file does not say ${hint}` : ''}`;
  const open = rivals.filter((advice) => isOpen(advice) && advice.own.length === 0).map(({ entry }) => entry);
  const touched = rivals.flatMap(({ entries }) => entries);
  return (open.length > 0 ? open : [undefined]).map((entry) => ({
    finding: 'ambiguous',
    entry,
    touched,
    presence: Presence.doubtful,
    bookings: [booking],
    detail,
  }));
}

function verdictOn(advice: Advice, terms: Terms): Comparison {
  const { entry, entries, own, further, isPreferred } = advice;
  const [booking] = own;
  const isProven = booking && !isPreferred && entry.amount !== null;
  const result = (finding: Comparison['finding'], detail?: string): Comparison => ({
    finding,
    entry,
    touched: entries,
    presence: isProven ? Presence.proven : booking ? Presence.doubtful : Presence.differing,
    bookings: further.length > 0 ? [...own, ...further] : own,
    detail,
  });
  if (!booking) return result('differs');
  if (further.length > 0 || own.some((other) => goesBack(other) !== goesBack(booking)))
    return result('ambiguous', 'one of its rows gives money back, so it may have been reversed');
  if (entry.amount === null) return result('ambiguous', "the advice's amount is not known");
  if (own.length > 1 && isPreferred)
    return result('ambiguous', 'its rows could be of earlier or later sales with the same reference and amount');
  if (own.length > 1) return result('doubled', `it is in the file ${own.length} times`);
  if (isOpen(advice)) {
    const doubt = doubtOf(booking, advice, terms);
    return doubt === undefined ? result('booked') : result('ambiguous', doubt);
  }
  if (entries.every(({ code }) => code !== null && terms.declined.includes(code)))
    return result('differs', `the terminal was told ${entry.code}`);
  return result('agreed');
}

/** Why the only row that fits a listed advice does not prove that it was booked. */
function doubtOf(
  booking: Booking,
  { entry, entries, exchanges, isDoubted }: Advice,
  { period }: Terms,
): string | undefined {
  if (entries.some(isInFlight)) return 'it is on its way to the host again';
  if (isDoubted) return 'another row could be it too';
  if (exchanges > 1) return 'the sale came in several exchanges, and the row could be of any';
  if (entries.every(({ arrivedAt }) => arrivedAt >= (period.untilMs ?? Infinity)))
    return "it arrived after the period's end";
  if (!movesMoney(typeOf(entry))) return 'it moves no money, so the row is not its booking';
  if (undoes(entry) && booking.type !== 'reversal') return 'the file does not say which rows are reversals';
  if (entry.type === 'other' && goesBack(booking)) return 'the row gives money back, and the advice may not';
  if (entry.type === 'refund' && !goesBack(booking)) return 'the file does not say which rows are refunds';
  return undefined;
}
