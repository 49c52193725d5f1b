import { type Loss, isInFlight, mayBeApproved } from '../../ledger/entry.ts';
import { plainAmount } from '../../ledger/money.ts';
import { isKnownToExist } from '../../ledger/poll-schedule.ts';
import { isBookable, isSameBooking, undoes } from '../../ledger/sale.ts';
import { parseTime } from '../../ledger/summary.ts';
import { HELD_AFTER_LOSS, TERMINAL_CLOCK_ERROR_MS } from '../../ledger/transitions.ts';
import { type BriefRow, plainId } from '../../store/search.ts';
import { fromMinorUnits } from '../amounts.ts';
import { lastHeardOn } from '../find.ts';
import type { History } from '../history.ts';
import type { Booking } from './booking-file.ts';
import { magnitude } from './file-amounts.ts';
import type { Witnesses } from './witnesses.ts';

/** Whether the lack of a row proves that an unknown advice is not booked. A wrong yes books it twice (U6). It is pure. */

export interface WholePeriod {
  sinceMs: number;
  untilMs: number;
}

export interface Unknown extends History {
  /** The entries that have its terminal and reference. */
  namesakes: BriefRow[];
  /** Whether the file has a row of each other advice of its sale that the host may have approved. */
  hasRestOfSale: boolean;
}

export interface Evidence {
  period: WholePeriod;
  nowMs: number;
  holdMs: number;
  lastLoss: Loss | undefined;
  fits: boolean;
  hasTerminals: boolean;
  hasReversalTypes: boolean;
  /** They agree, or the run would have stopped. */
  hasControlTotals: boolean;
  witnesses: Witnesses;
  unmatched: UnmatchedRows;
}

/** Undefined if it is absent. */
export function doubtOfAbsence(unknown: Unknown, evidence: Evidence): string | undefined {
  const { entry } = unknown;
  const { witnesses, unmatched, period } = evidence;
  if (!evidence.fits) return 'the file does not fit the advices';
  const row = unmatched.like(entry);
  const [fromMs, toMs] = timeAtHost(unknown, evidence);
  return (
    doubtInAdvice(unknown, evidence) ??
    doubtInPeriod(unknown, toMs, evidence) ??
    (row === undefined ? undefined : `row ${row} may be it`) ??
    witnesses.doubt(entry, fromMs, toMs, period.untilMs) ??
    (evidence.hasControlTotals ? undefined : witnesses.doubtOfCut(entry))
  );
}

function doubtInAdvice(unknown: Unknown, { hasTerminals, hasReversalTypes }: Evidence): string | undefined {
  const { entry, tries, sale, namesakes } = unknown;
  if (entry.txRef === null || entry.amount === null || (hasTerminals && entry.poi === null))
    return 'it has no reference, terminal or amount to look for';
  if (!isBookable(entry)) return 'a host need not book such an advice';
  if (tries.some(isInFlight)) return 'it is on its way to the host again';
  if (entry.code !== null) return 'the host has said that it has this reference, with another amount';
  if (tries.some(isKnownToExist)) return 'the host has said that it has it';
  if (unknown.batchRows.length > 0) return 'a batch had it too';
  if (unknown.findings.some((found) => found.finding !== 'missing' && tries.some(({ id }) => id === found.entry)))
    return 'an earlier file had it more than once, or for another amount';
  if (sale.some((other) => isSameBooking(entry, other) && mayBeApproved(other)))
    return 'the sale came in another exchange too';
  if (undoes(entry)) {
    if (!hasReversalTypes) return 'the file does not say which rows are reversals';
    return unknown.hasRestOfSale ? undefined : 'the file lacks its sale too, and a host may leave out both';
  }
  const isUndone =
    [...sale, ...namesakes.filter(({ arrivedAt }) => arrivedAt >= entry.arrivedAt)].some(undoes) ||
    isUndoneNearby(entry, namesakes);
  return isUndone ? 'it has a reversal or a cancellation, and a host may leave out both' : undefined;
}

/** A reversal may have its sale's reference and a time of its own, and can overtake its sale. */
export function isUndoneNearby(entry: BriefRow, namesakes: BriefRow[]): boolean {
  return namesakes.some(
    (other) => undoes(other) && Math.abs(other.arrivedAt - entry.arrivedAt) <= TERMINAL_CLOCK_ERROR_MS,
  );
}

function doubtInPeriod(unknown: Unknown, toMs: number, { period, nowMs, lastLoss }: Evidence): string | undefined {
  const { entry, tries } = unknown;
  if (tries.some(({ state, arrivedAt }) => state === 'unknown' && arrivedAt < period.sinceMs))
    return 'it was first sent before the period begins';
  if (forgottenAt(unknown) !== undefined && soldOn(entry) - TERMINAL_CLOCK_ERROR_MS < period.sinceMs)
    return 'the store forgot its original, which may have come before the period begins';
  // No file is whole for a time that has not come.
  if (toMs <= Math.min(period.untilMs, nowMs)) return undefined;
  return forgottenAt(unknown) !== undefined || isFromBefore(lastLoss, unknown)
    ? 'the store may have forgotten a try from after the period ends'
    : 'the hold after its last try or retransmission does not end within the period';
}

/** From when until when the host may have booked it. */
function timeAtHost(unknown: Unknown, { holdMs, lastLoss }: Evidence): [fromMs: number, toMs: number] {
  const { entry, tries } = unknown;
  const forgotten = forgottenAt(unknown);
  const starts = tries.filter(({ state }) => state === 'unknown').map(({ arrivedAt }) => arrivedAt);
  const ends = tries.map(lastHeardOn);
  if (forgotten !== undefined) starts.push(soldOn(entry));
  if (lastLoss && isFromBefore(lastLoss, unknown)) ends.push(lastLoss.on);
  return [Math.min(...starts), Math.max(...ends, forgotten ?? 0) + holdMs];
}

/** When it was listed because the store may have forgotten a try of it (S5). */
function forgottenAt({ notes }: Unknown): number | undefined {
  return notes.findLast(({ action }) => action === HELD_AFTER_LOSS)?.at;
}

function isFromBefore(loss: Loss | undefined, { tries }: Unknown): boolean {
  return loss !== undefined && tries.some(({ sentAt }) => sentAt < loss.at);
}

function soldOn({ txTime }: BriefRow): number {
  return parseTime(txTime)?.ms ?? -Infinity;
}

type Advice = Pick<BriefRow, 'poi' | 'txRef' | 'amount'>;

/** A row that is not proven to be another advice's may be an unknown one's own, with a spoilt id or another type (U6). */
export class UnmatchedRows {
  /** The first row that has each of the things that are looked for. */
  private readonly rows = new Map<string, number | undefined>();
  private readonly references: Set<string>;

  constructor(
    unknowns: Advice[],
    private readonly hasTerminals: boolean,
    private readonly inMinorUnits: boolean,
  ) {
    this.references = new Set(unknowns.map(({ txRef }) => blurred(txRef)));
    for (const advice of unknowns) for (const key of this.keysOf(advice)) this.rows.set(key, undefined);
  }

  add({ row, poi, txRef, amount, text }: Booking): void {
    // Its cells may not be where the layout has them.
    const words = text?.split(/[\s,;|"~]+/).map(blurred) ?? [];
    for (const reference of words.filter((word) => this.references.has(word)))
      for (const terminal of this.hasTerminals ? words : ['']) this.found(`${terminal} ${reference} *`, row);
    // Such a row may not say its currency.
    const amounts = this.inMinorUnits ? [0, 2, 3].map((decimals) => fromMinorUnits(amount, decimals)) : [amount];
    for (const key of amounts.flatMap((each) => this.keysOf({ poi, txRef, amount: each }))) this.found(key, row);
  }

  /** A row that has two of its terminal, its reference and its amount. */
  like(advice: Advice): number | undefined {
    return this.keysOf(advice)
      .map((key) => this.rows.get(key))
      .find((row) => row !== undefined);
  }

  private found(key: string, row: number): void {
    if (this.rows.has(key)) this.rows.set(key, this.rows.get(key) ?? row);
  }

  private keysOf({ poi, txRef, amount }: Advice): string[] {
    const [terminal, reference] = [this.hasTerminals ? blurred(poi) : '', blurred(txRef)];
    const money = plainAmount(magnitude(amount ?? ''));
    return [`${terminal} ${reference} *`, `${terminal} * ${money}`, `* ${reference} ${money}`];
  }
}

/** A spreadsheet keeps 15 digits of a number and may group them, and a wrong code page spoils accented letters. */
function blurred(id: string | null): string {
  return plainId((id ?? '').replace(/[^a-z\d]/gi, '')).replace(/^(\d{15})\d+$/, '$1');
}
