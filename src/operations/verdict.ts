import type { Settings } from '../config/schema.ts';
import { type BatchEntry, mayBookFromBatch } from '../ledger/doubles.ts';
import {
  APPROVALS,
  Listed,
  REACHED_HOST_STATES,
  hasResponse,
  isApproved,
  isInFlight,
  isTech,
  mayBeBooked,
  mayHaveReached,
  resolutionsOf,
} from '../ledger/entry.ts';
import { undoableAmong } from '../ledger/resolution.ts';
import {
  Fit,
  MAX_OF_A_SALE,
  booksMoney,
  captures,
  fitOf,
  haveOneTxId,
  isSameBooking,
  movesMoney,
  undoes,
  undoneBy,
} from '../ledger/sale.ts';
import { type AdviceType, typeOf } from '../ledger/summary.ts';
import type { EntryRow } from '../store/search.ts';
import type { History } from './history.ts';

/** What became of a sale, as far as the store knows. The words are a promise to users. */
export type Verdict = 'booked_once' | 'booked_twice' | 'reversed' | 'declined' | 'not_booked' | 'not_known';

/** The ways to each verdict, which the console puts into sentences. */
export const GROUNDS = {
  approved: 'booked_once',
  approvedInPart: 'booked_once',
  approvedUncaptured: 'booked_once',
  accepted: 'booked_once',
  batched: 'booked_once',
  reversalLacking: 'booked_once',
  twice: 'booked_twice',
  moreThanTwice: 'booked_twice',
  twiceInFile: 'booked_twice',
  reversed: 'reversed',
  reversedOtherAmount: 'reversed',
  reversedTwice: 'reversed',
  declined: 'declined',
  movesNoMoney: 'not_booked',
  lacking: 'not_booked',
  withdrawn: 'not_booked',
  maybeTwice: 'not_known',
  inFlight: 'not_known',
  unanswered: 'not_known',
  closed: 'not_known',
  refused: 'not_known',
  differing: 'not_known',
  missingInFile: 'not_known',
  differsInFile: 'not_known',
  reversalUnanswered: 'not_known',
  reversalCameFirst: 'not_known',
  reversalAlone: 'not_known',
  uncaptured: 'not_known',
  unidentified: 'not_known',
} as const satisfies Record<string, Verdict>;
export type Ground = keyof typeof GROUNDS;

export function codesOf({ protocol, qospay }: Settings): Record<'approved' | 'declined', readonly string[]> {
  return protocol === 'qospay'
    ? { approved: qospay.succeeded.map((code) => code.toUpperCase()), declined: qospay.failed }
    : { approved: APPROVALS, declined: ['DECL'] };
}

/** The advice whose fate is asked about: for a reversal, or one that moves no money, that of its sale. */
export function subjectOf({ entry, tries, sale }: History): EntryRow {
  const moving = sale.filter((row) => movesMoney(typeOf(row)));
  if (undoes(entry)) return undoneBy(entry, moving).find((row) => fitOf(entry, row, [row]) > Fit.none) ?? entry;
  if (!movesMoney(typeOf(entry))) return moving.find((row) => typeOf(row) === 'sale') ?? entry;
  // A payment that was refused can be sent again with another amount.
  return (!mayBeBooked(entry) && tries.find((row) => mayBeBooked(row) && row.amount !== entry.amount)) || entry;
}

/** `history` is that of the subject. Whatever fits none of the usual courses of a sale is not known. */
export function groundOf(history: History, settings: Settings): Ground {
  const near = history.sale.filter((other) => undoes(other) || haveOneTxId(history.entry, other));
  if (near.length > MAX_OF_A_SALE) return 'differing';
  const ground = groundOfAnswers(history, near, settings);
  return (GROUNDS[ground] !== 'booked_twice' && groundOfFile(history, near)) || ground;
}

/** The host's file outweighs its answers, and a person who has since said whether the host has it outweighs the file. */
function groundOfFile({ entry, tries, findings, ownNotes }: History, near: EntryRow[]): Ground | undefined {
  const said = undoableAmong(ownNotes, entry).findLast(({ action }) => action !== 'close');
  const foundOf = (rows: EntryRow[]): string[] =>
    findings
      .filter(
        ({ entry: id, finding, on }) =>
          rows.some((row) => row.id === id) && (finding === 'doubled' || id !== entry.id || on >= (said?.at ?? 0)),
      )
      .map(({ finding }) => finding);
  const own = foundOf([...tries, ...near.filter((other) => isSameBooking(entry, other))]);
  const back = foundOf(near.filter(undoes));
  if (own.includes('doubled')) return undoes(entry) ? 'reversedTwice' : 'twiceInFile';
  if (own.includes('missing')) return 'missingInFile';
  return own.length + back.length > 0 ? 'differsInFile' : undefined;
}

function groundOfAnswers(history: History, near: EntryRow[], settings: Settings): Ground {
  const { entry, tries } = history;
  const type = typeOf(entry);
  if (!movesMoney(type)) {
    const batched = inBatch(history, 'sale');
    if (!batched.some(mayBook)) return 'movesNoMoney';
    const isUndone = near.some(undoes) || inBatch(history, ...UNDOING).length > 0;
    return type === 'no_money' && !isUndone && batched.some(isApprovedInBatch) ? 'batched' : 'differing';
  }
  if (undoes(entry)) {
    const batched = inBatch(history, ...UNDOING).filter(fits);
    const { sure, maybe } = bookingsOf([...tries, ...near.filter(undoes)], batched, settings);
    return sure === 0 ? 'reversalAlone' : sure + maybe > 1 ? 'reversedTwice' : 'reversed';
  }

  const course = courseOf(history, near, settings);
  const { own, back } = course;
  const { sure, maybe } = own;
  if (booksMoney(entry) && sure + maybe > 1) return sure > 2 ? 'moreThanTwice' : sure > 1 ? 'twice' : 'maybeTwice';
  if (isUnusual(history, course, settings)) return 'differing';
  if (sure + maybe === 0 && own.isDeclined) return 'declined';
  if (back.sure > 0) return groundOfReversal(own, back);
  if (sure > 0) return groundOfBooked(entry, course, settings);
  if (maybe > 0) return own.entries.some(isInFlight) ? 'inFlight' : own.isOnlyClosed ? 'closed' : 'unanswered';
  return groundOfUnbooked(history, course, settings);
}

/** The messages that book a sale, and those that take it back. */
interface Course {
  near: EntryRow[];
  own: Bookings<EntryRow>;
  back: Bookings<Undoing>;
  /** Every try at taking it back, whatever came of it. */
  attemptsBack: Fitted[];
}

type Fitted = { fit: number };
type Undoing = EntryRow & Fitted;

function courseOf(history: History, near: EntryRow[], settings: Settings): Course {
  const { entry, tries, sale } = history;
  const twins = near.filter((other) => isSameBooking(entry, other));
  const batched = inBatch(history, typeOf(entry) ?? 'sale').filter((row) => fits(row) && !isDoubtful(row));
  const undoing = near.filter(undoes).map((row) => ({ ...row, fit: fitOf(row, entry, [entry, ...sale]) }));
  const back = bookingsOf(undoing.filter(fits), inBatch(history, ...UNDOING).filter(fits), settings);
  const own = bookingsOf([...tries, ...twins], batched, settings);
  return { near, own, back, attemptsBack: [...back.entries, ...back.batchRows] };
}

/** Whether only the host can say what its messages come to, as with the same sale again with a tip. */
function isUnusual(history: History, { near, own, back, attemptsBack }: Course, settings: Settings): boolean {
  const { entry, sale } = history;
  const isWhollyUndone = back.entries.some(({ completionNumber }) => completionNumber === null);
  const hasAkin = near.some(
    (other) =>
      typeOf(other) === typeOf(entry) &&
      !own.entries.includes(other) &&
      booksMoney(other) &&
      (mayHaveReached(other) || other.listed & Listed.undelivered) &&
      (fitOf(other, entry, [entry, ...sale]) > Fit.none || isWhollyUndone),
  );
  const { batchRepeatsAdvices = settings.batchRepeatsAdvices } = settings.pois[entry.poi ?? ''] ?? {};
  const booksItself = (captures(entry) || entry.capture === 'true') && own.entries.some(mayHaveReached);
  const isBatchedToo = booksItself && !batchRepeatsAdvices && own.batchRows.some(mayBook);
  const isBatchedOtherwise =
    own.sure > 0 && own.approved.length === 0 && !own.batchRows.filter(isApprovedInBatch).some(isWhole);
  const mayBeAnothers = [...attemptsBack, ...inBatch(history, typeOf(entry) ?? 'sale').filter(mayBook)].some(
    isDoubtful,
  );
  return hasAkin || isBatchedToo || isBatchedOtherwise || mayBeAnothers;
}

function groundOfBooked(entry: EntryRow, { own, back, attemptsBack }: Course, settings: Settings): Ground {
  if (back.maybe > 0) return 'reversalUnanswered';
  const isBatched = own.batchRows.some(isApprovedInBatch);
  if (!booksMoney(entry) && own.batchRows.length > 0 && !isBatched) return 'uncaptured';
  if (attemptsBack.length > 0) return 'reversalLacking';
  if (isBatched && (!booksMoney(entry) || own.approved.length === 0)) return 'batched';
  if (own.approved.some(({ code }) => code === 'PART')) return 'approvedInPart';
  if (!booksMoney(entry)) return 'approvedUncaptured';
  return settings.protocol === 'qospay' && own.approved.every(({ code }) => code === null) ? 'accepted' : 'approved';
}

function groundOfUnbooked({ entry, tries }: History, { near, attemptsBack }: Course, settings: Settings): Ground {
  // QOSPAY also refuses a reference that it has already.
  if (settings.protocol === 'qospay' && tries.some(({ state }) => state === 'refused')) return 'refused';
  // Of one that was cut short or damaged this early, a whole copy may have been booked under another entry.
  if (entry.txRef === null && entry.amount === null) return 'unidentified';
  if (!booksMoney(entry)) return 'uncaptured';
  if (attemptsBack.some(isWhole) || near.some((other) => typeOf(other) === 'failed')) return 'withdrawn';
  return attemptsBack.length > 0 ? 'differing' : 'lacking';
}

const UNDOING = ['reversal', 'cancellation'] as const;

function inBatch({ batchRows, twinBatchRows }: History, ...types: AdviceType[]): BatchEntry[] {
  return [...batchRows, ...twinBatchRows].filter((row) => types.some((type) => type === row.type));
}

const fits = ({ fit }: Fitted): boolean => fit > Fit.none;
const isDoubtful = ({ fit }: Fitted): boolean => fit === Fit.perhaps;
const isWhole = ({ fit }: Fitted): boolean => fit === Fit.whole;

function groundOfReversal(own: Bookings<EntryRow>, back: Bookings<Undoing>): Ground {
  const lastOn = (entries: EntryRow[], batchRows: BatchEntry[]): number =>
    Math.max(...entries.map(reachedOn), ...batchRows.map(({ seenOn }) => seenOn));
  const inBatch = back.batchRows.filter(isApprovedInBatch);
  // A host can approve the reversal of a sale that it lacks, and then book the sale.
  if (lastOn(own.entries.filter(mayHaveReached), own.batchRows.filter(mayBook)) > lastOn(back.approved, inBatch))
    return 'reversalCameFirst';
  if (![...back.approved, ...inBatch].some(isWhole)) return 'reversedOtherAmount';
  return back.sure + back.maybe > 1 ? 'reversedTwice' : 'reversed';
}

interface Bookings<Row> {
  entries: Row[];
  batchRows: BatchEntry[];
  /** How often the host is known to have booked it, and how many more times it may have. */
  sure: number;
  maybe: number;
  approved: Row[];
  isDeclined: boolean;
  /** Whether the only way in which the host may have it is that someone keyed it in. */
  isOnlyClosed: boolean;
}

function bookingsOf<Row extends EntryRow>(entries: Row[], batchRows: BatchEntry[], settings: Settings): Bookings<Row> {
  const codes = codesOf(settings);
  const isDeclined = (row: EntryRow): boolean =>
    hasResponse(row) && codes.declined.some((code) => code.toUpperCase() === row.code?.toUpperCase());
  const approved = entries.filter((row) => isApproved(row, codes.approved));
  // "Processed" says that the host has the advice, and not how many of its tries it has.
  const heard = approved.filter((row) => !resolutionsOf(row).some(({ action }) => action === 'processed'));
  let sure = Math.max(heard.length, Math.min(approved.length, 1));
  let maybe = entries.filter((row) => mayHaveReached(row) && !isDeclined(row)).length - sure;
  for (const { extraForwards, wouldStop, retransmissions } of entries) {
    // QOSPAY is sent a payment again only once it has said that it lacks it. Format 1 did not count what it forwarded.
    maybe += (settings.protocol === 'qospay' ? wouldStop : extraForwards) ?? retransmissions;
  }
  // A batch's entry that does not double its advice is the same booking.
  const batched = batchRows.filter(mayBook);
  const further = batched.filter(({ doubles }) => doubles);
  if (further.some(isApprovedInBatch)) sure += 1;
  else if (further.length > 0) maybe += 1;
  else if (sure === 0 && batched.some(isApprovedInBatch)) [sure, maybe] = [1, Math.max(0, maybe - 1)];
  else if (sure + maybe === 0 && batched.length > 0) maybe = 1;
  if (entries.some(({ listed }) => listed & Listed.doubled)) maybe = Math.max(maybe, 2 - sure);
  // Whoever closed an undelivered entry may have keyed it in, unless they could see that the host had it.
  const firstOn = Math.min(...approved.map(reachedOn), ...batched.map(({ seenOn }) => seenOn));
  const isClosed = entries.some((row) => wasClosedUndelivered(row) && row.changedAt < firstOn);
  const isOnlyClosed = isClosed && sure + maybe === 0;
  maybe += Number(isClosed);
  return { entries, batchRows, sure, maybe, approved, isDeclined: entries.some(isDeclined), isOnlyClosed };
}

const mayBook = ({ result }: BatchEntry): boolean => mayBookFromBatch(result);
const isApprovedInBatch = ({ result }: BatchEntry): boolean => APPROVALS.includes(result);

function wasClosedUndelivered(row: EntryRow): boolean {
  const last = resolutionsOf(row).at(-1);
  return last?.action === 'close' && (last.listed & Listed.undelivered) !== 0;
}

/** One that the proxy did not get to the host was keyed in by the time that it was resolved as processed. */
function reachedOn(row: EntryRow): number {
  const before = resolutionsOf(row).findLast(({ action }) => action === 'processed');
  return before && (!REACHED_HOST_STATES.includes(before.state) || isTech(before)) ? row.changedAt : row.lastSentOn;
}
