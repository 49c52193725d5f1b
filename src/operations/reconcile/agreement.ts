import { isApproved, mayBeApproved } from '../../ledger/entry.ts';
import { isBookable, undoes } from '../../ledger/sale.ts';
import { typeOf } from '../../ledger/summary.ts';
import type { BriefRow, OutcomeRow } from '../../store/search.ts';
import type { Money } from '../totals.ts';
import { type Booking, type FileFacts, looksRounded } from './booking-file.ts';
import { type Comparison, Presence, type Terms, goesBack, hasSameMoney } from './compare.ts';
import type { FindingKind } from './findings.ts';

import { FileTimes, isTimeOfSale } from './row-time.ts';
import { Witnesses, kindOf } from './witnesses.ts';

/** Fewer rows than this may be chance. */
const SEVERAL = 3;

/** What the rows that agree with their advices show of the whole file (U6). It is pure. */
export class Agreement {
  readonly witnesses: Witnesses;
  readonly times = new FileTimes();
  /** For each row, whether it is proven to be one advice's. */
  private readonly isMatched: Uint8Array;
  /** The first few that agree with advices from outside the period. */
  private readonly rowsOfOtherDays: number[] = [];
  private readonly kinds = new Set<string>();
  /** Terminals that have a row under a stored advice's reference which is not that advice's. */
  private readonly reusingReferences = new Set<string>();
  private readonly rows = { agreeing: 0, differing: 0, agreeingSales: 0, salesOfOtherSign: 0 };

  constructor(
    private readonly facts: FileFacts,
    private readonly terms: Terms,
    private readonly approvals: readonly string[],
    hasTerminals: boolean,
  ) {
    this.witnesses = new Witnesses(facts.lastRow, hasTerminals);
    this.isMatched = new Uint8Array(facts.lastRow + 1);
  }

  /** Whether more sales have their amount as money that goes back than as a sale's. */
  get hasSignsReversed(): boolean {
    return this.rows.salesOfOtherSign > this.rows.agreeingSales;
  }

  /** Whether most of its references have other amounts, so that one which has its advice's may have it by chance. */
  get isOfOtherSales(): boolean {
    return this.rows.differing >= SEVERAL && this.rows.differing > this.rows.agreeing;
  }

  add({ finding, entry, touched, presence, bookings, detail }: Comparison): void {
    const { rows, terms } = this;
    const [booking] = bookings;
    if (!booking) return;
    if (finding === 'unseen' && detail) this.reusingReferences.add(this.witnesses.terminalOf(booking));
    if (!entry || touched.length === 0) return;
    if (presence === Presence.differing) {
      rows.differing += 1;
      rows.salesOfOtherSign += Number(goesBack(booking) && hasSameMoney(booking, entry, terms.inMinorUnits));
      return;
    }
    if (finding !== 'agreed' && finding !== 'doubled' && presence !== Presence.proven) return;
    rows.agreeing += 1;
    const approved = touched.find((each) => this.isExpected(each));
    if (approved && (finding === 'agreed' || finding === 'doubled')) this.kinds.add(kindOf(approved));
    if (approved && finding === 'agreed') {
      rows.agreeingSales += Number(!goesBack(booking));
      this.facts.otherColumns.agree(booking.row, typeOf(entry) ?? 'sale');
    }
    if (presence !== Presence.proven || (finding !== 'agreed' && !approved)) return;
    // Once it is used, it must not confirm itself.
    if (booking.time && finding === 'agreed' && !terms.times) this.times.add(booking.time, entry);

    // The row may be from the first of its tries that the host may have.
    const tries = touched.filter((each) => mayBeApproved(each, this.approvals));
    const sentOn = Math.min(...(tries.length > 0 ? tries : touched).map(({ lastSentOn }) => lastSentOn));
    const { sinceMs = Infinity, untilMs = -Infinity } = terms.period;
    const isOfPeriod = sentOn >= sinceMs && sentOn < untilMs;
    if (isOfPeriod && approved) this.witnesses.has(approved, sentOn, booking.row);
    this.match(booking.row);
    const isTimed = booking.time?.[0] === 0 && isTimeOfSale(booking.time, entry);
    if (!isOfPeriod && !isTimed && this.rowsOfOtherDays.length < SEVERAL) this.rowsOfOtherDays.push(booking.row);
  }

  /** Where the file has hardly any rows of other days, such a row may be an unknown namesake's, with a tip. */
  get strayRows(): number[] {
    return this.rowsOfOtherDays.length < SEVERAL ? this.rowsOfOtherDays : [];
  }

  match(row: number): void {
    this.isMatched[row] = 1;
  }

  *unmatchedRows(): Generator<number> {
    for (let row = this.isMatched.indexOf(0, 1); row > 0; row = this.isMatched.indexOf(0, row + 1)) yield row;
  }

  /** Whether the host approved it, and it is something that a host books and that this file can show. */
  isExpected(entry: OutcomeRow): boolean {
    return isApproved(entry, this.approvals) && isBookable(entry) && (this.terms.hasReversalTypes || !undoes(entry));
  }

  /** Whether the file has advices of this type and function at all. */
  hasKind(entry: OutcomeRow): boolean {
    return this.kinds.has(kindOf(entry));
  }

  /** If it does, a row with an advice's reference and another amount may be an earlier sale's, and not that advice with a tip. */
  reusesReferences(entry: Pick<BriefRow, 'poi'>): boolean {
    return this.reusingReferences.has(this.witnesses.terminalOf(entry));
  }

  /** Why a row that fits an advice may be no booking at all. */
  doubtOfRow({ row, type, txRef }: Booking, entry: BriefRow): string | undefined {
    const { otherColumns, cutRow, mayBeRounded } = this.facts;
    if (this.hasSignsReversed) return 'the file writes sales as money that goes back';
    if (this.isOfOtherSales) return "most rows differ from their advices, so this one's amount may agree by chance";
    if (row === cutRow) return `the file may be cut in the middle of row ${row}`;
    if (mayBeRounded && looksRounded(txRef)) return `a spreadsheet may have rounded the reference in row ${row}`;
    return otherColumns.doubt(row, typeOf(entry) ?? 'sale', type !== null);
  }

  /** Why the only row that fits a listed advice does not prove that it was booked. */
  doubtOfBooked(booking: Booking, entry: BriefRow): string | undefined {
    const { row, time } = booking;
    if (time && this.times.excludes(time, entry)) return `row ${row} has another time than its sale`;
    return this.doubtOfRow(booking, entry) ?? this.facts.otherColumns.doubtOfSection(row);
  }
}

/** The approved advices of the period: those of a type and function that the file has, and the others that it lacks. */
export interface Expected {
  sought: number;
  ofOtherKinds: number;
}

interface Signs {
  rows: number;
  facts: FileFacts;
  agreement: Agreement;
  /** Undefined if no period was given. */
  expected: Expected | undefined;
}

/** So many doubles, and more than rows that agree, are the file's fault rather than the host's. */
const MANY_DOUBLES = 10;

/** Says that the file as a whole does not fit the advices, and why that may be. Null if it does. */
export function misfitOf(
  found: Record<FindingKind | 'agreed', Money>,
  { rows, facts, agreement, expected }: Signs,
): string | null {
  const { agreed, booked, missing, differs, unseen, doubled } = found;
  const { sought = 0, ofOtherKinds = 0 } = expected ?? {};
  const isEmptyDay = rows === 0 && expected !== undefined;
  const noneAgrees = agreed.count + doubled.count === 0 && (ofOtherKinds > 0 || (booked.count === 0 && !isEmptyDay));
  const isTwice = doubled.count >= MANY_DOUBLES && doubled.count > agreed.count;
  const fact = firstThatApplies([
    [missing.count * 2 > sought, `it lacks ${missing.count} of the ${sought} approved advices of its period`],
    [noneAgrees, 'no row agrees with an approved advice'],
    [agreement.hasSignsReversed, 'most of its sales have the wrong sign'],
    [agreement.isOfOtherSales, 'most rows differ from their advices'],
    [isTwice, 'it has most bookings twice'],
  ]);
  if (fact === undefined) return null;

  const isMost = ({ count }: Money): boolean => count * 2 > rows - agreed.count;
  const time = facts.mapping.places.time === undefined ? '' : ', or for the time';
  const cause = firstThatApplies([
    [rows === 0 && facts.passedOver.leftOut > 0, 'The filter leaves out every row'],
    [rows === 0, 'The export may have failed, or been cut after its header'],
    [
      agreement.hasSignsReversed,
      'It writes sales as money that goes back, so export it with sales as positive amounts',
    ],
    [isTwice, 'It may be two exports, or have a second row for each payout'],
    [isMost(differs), "The column may be of net amounts or of minor units, or the file may be another day's"],
    [
      isMost(unseen),
      `The wrong column may be named for the terminal or the reference${time}; or the file is another day's, or of other terminals`,
    ],
    [true, 'It may be cut short or lack some terminals, or the period may be another than its own, as by a time zone'],
  ]);
  return `The file does not fit: ${fact}. ${cause}. Nothing is taken to be absent.`;
}

function firstThatApplies(texts: [applies: boolean, text: string][]): string | undefined {
  return texts.find(([applies]) => applies)?.[1];
}
