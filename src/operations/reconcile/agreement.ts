import { isApproved } from '../../ledger/entry.ts';
import { isBookable, typeOf, undoes } from '../../ledger/sale.ts';
import type { BriefRow, OutcomeRow } from '../../store/search.ts';
import { type Booking, type FileFacts, looksRounded } from './booking-file.ts';
import { type Comparison, Presence, type Terms, goesBack, hasSameMoney } from './compare.ts';
import { Readings } from './other-columns.ts';
import { offsetFrom } from './row-time.ts';
import { Witnesses, kindOf } from './witnesses.ts';

/** What the rows that agree with their advices show of the whole file (U6). It is pure. */
export class Agreement {
  readonly witnesses: Witnesses;
  /** For each row, whether it is proven to be one advice's. */
  private readonly isMatched: Uint8Array;
  private readonly kinds = new Set<string>();
  /** Terminals that have a row under a stored advice's reference which is not that advice's. */
  private readonly repeatingTerminals = new Set<string>();
  private readonly timeOffsets = new Readings();
  private readonly sales = { agreeing: 0, ofOtherSign: 0 };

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
    return this.sales.ofOtherSign > this.sales.agreeing;
  }

  add({ finding, entry, touched, presence, bookings, detail }: Comparison): void {
    const [booking] = bookings;
    if (!booking) return;
    if (finding === 'unseen' && detail) this.repeatingTerminals.add(this.witnesses.terminalOf(booking));
    if (!entry) return;
    if (presence === Presence.differing && goesBack(booking) && hasSameMoney(booking, entry, this.terms.inMinorUnits))
      this.sales.ofOtherSign += 1;
    const approved = touched.find((each) => this.isBooked(each));
    if (approved && (finding === 'agreed' || finding === 'doubled')) this.kinds.add(kindOf(approved));
    if (presence !== Presence.proven || (finding !== 'agreed' && !approved)) return;
    this.match(booking.row);
    const { sinceMs = Infinity, untilMs = -Infinity } = this.terms.period;
    const witness = touched.find(
      (each) => this.isBooked(each) && each.lastSentOn >= sinceMs && each.lastSentOn < untilMs,
    );
    if (witness) this.witnesses.has(witness, booking.row);
    if (finding !== 'agreed' || !approved) return;
    this.sales.agreeing += Number(!goesBack(booking));
    this.facts.otherColumns.agree(booking.row, typeOf(entry) ?? 'sale');
    if (booking.time) this.timeOffsets.add(offsetFrom(booking.time, entry));
  }

  match(row: number): void {
    this.isMatched[row] = 1;
  }

  *unmatchedRows(): Generator<number> {
    for (let row = this.isMatched.indexOf(0, 1); row > 0; row = this.isMatched.indexOf(0, row + 1)) yield row;
  }

  /** Whether the host approved it, and it is something that a host books and that this file can show. */
  isBooked(entry: OutcomeRow): boolean {
    return isApproved(entry, this.approvals) && isBookable(entry) && (this.terms.hasReversalTypes || !undoes(entry));
  }

  /** Whether the file has advices of this type and function at all. */
  hasKind(entry: OutcomeRow): boolean {
    return this.kinds.has(kindOf(entry));
  }

  /** Whether a row with another amount shows that the file has this advice, and not a sale that had its reference before. */
  takesDiffering(entry: BriefRow): boolean {
    return !this.repeatingTerminals.has(this.witnesses.terminalOf(entry));
  }

  /** Why a row that fits an advice may still be no booking of it. */
  doubtOfRow(booking: Booking, entry: BriefRow, isByDate: boolean): string | undefined {
    const { row, time, type, txRef } = booking;
    const { otherColumns, cutRow, mayBeRounded } = this.facts;
    if (this.hasSignsReversed) return 'the file writes sales as money that goes back';
    if (row === cutRow) return `the file may be cut in the middle of row ${row}`;
    if (mayBeRounded && looksRounded(txRef)) return `a spreadsheet may have rounded the reference in row ${row}`;
    if (time && this.timeOffsets.excludes(offsetFrom(time, entry)))
      return `row ${row} is further from its sale's time than the rows that agree`;
    if (isByDate && !this.timeOffsets.hasOnly(0))
      return "another advice has its reference and amount, and the file's dates are not always the sales' own";
    return otherColumns.doubt(row, typeOf(entry) ?? 'sale', type !== null);
  }
}
