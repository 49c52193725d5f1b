import { Listed, mayBeApproved } from '../../ledger/entry.ts';
import { isSameMoney } from '../../ledger/money.ts';
import { isSameBooking, undoes, undoneBy } from '../../ledger/sale.ts';
import { Sales } from '../../store/sales.ts';
import { type BriefRow, type EntryRow, plainId } from '../../store/search.ts';
import type { Books } from '../books.ts';
import { historiesOf } from '../history.ts';
import {
  type Evidence,
  type Unknown,
  UnmatchedRows,
  type WholePeriod,
  doubtOfAbsence,
  isUndoneNearby,
} from './absence.ts';
import type { Agreement, Expected } from './agreement.ts';
import { Presence, type Terms } from './compare.ts';
import { hasTerminals } from './mapping.ts';
import type { RowTable } from './row-table.ts';
import type { Worksheet } from './worksheet.ts';

const AT_ONCE = 500;

/** Goes through the advices of the period that have no row, once every row has been compared. */
export class Lacking {
  readonly expected: Expected = { sought: 0, ofOtherKinds: 0 };
  private readonly hasTerminals: boolean;

  constructor(
    private readonly books: Books,
    private readonly sheet: Worksheet,
    private readonly agreement: Agreement,
    private readonly period: WholePeriod,
  ) {
    this.hasTerminals = hasTerminals(books.settings);
  }

  /** Gives the missing advices, and tells the witnesses of each that the file is not proven to have. */
  async *missing(onProgress: (advices: number) => Promise<void>): AsyncGenerator<EntryRow> {
    const { sheet, agreement, expected, period } = this;
    const { search } = this.books;
    let done = 0;
    for await (const entries of search.outcomes(period)) {
      const approved = entries.filter((entry) => agreement.isExpected(entry));
      const unproven = new Map<number, Presence | null>();
      for (const [index, presence] of sheet.presenceOf(approved).entries()) {
        const entry = approved[index];
        if (entry && agreement.hasKind(entry)) {
          expected.sought += 1;
          if (presence !== Presence.proven) unproven.set(entry.id, presence);
        } else if (entry && presence === null) {
          expected.ofOtherKinds += 1;
          agreement.witnesses.lacksKindOf(entry);
        }
      }
      const rows = await search.byIds([...unproven.keys()]);
      const [relativesOf, namesakes] = [await new Sales(search).relativesOf(rows), await this.namesakesOf(rows)];
      for (const [index, entry] of rows.entries()) {
        const { advice, sale } = relativesOf(entry);
        const presence = unproven.get(entry.id);
        if (entry.txRef === null || (this.hasTerminals && entry.poi === null)) continue;
        if (mayBeLeftOut(entry, sale, namesakes[index] ?? [])) continue;
        if (presence === Presence.differing && !agreement.reusesReferences(entry)) continue;
        agreement.witnesses.lacks(entry);
        const isNamedAlready = [...advice, ...sale.filter((other) => isSameBooking(entry, other))].some(
          (other) => agreement.isExpected(other) && other.id < entry.id && other.lastSentOn >= period.sinceMs,
        );
        if (presence === null && !isNamedAlready) yield entry;
      }
      await onProgress((done += entries.length));
    }
  }

  /** Gives each unknown that has no row, with why it is not absent, if it is not. It comes after `missing`. */
  async *unknowns(
    table: RowTable,
    { inMinorUnits, hasReversalTypes }: Terms,
    ofFile: Pick<Evidence, 'fits' | 'hasControlTotals'>,
  ): AsyncGenerator<[Unknown, doubt: string | undefined]> {
    const { sheet, agreement, period, hasTerminals: withTerminals } = this;
    const { search, store, settings, clock } = this.books;
    const rowless: Pick<EntryRow, 'id' | 'poi' | 'txRef' | 'amount'>[] = [];
    for await (const listed of search.entries({ listed: Listed.unknown, untilMs: period.untilMs })) {
      const presence = sheet.presenceOf(listed);
      for (const [index, { id, poi, txRef, amount, lastSentOn }] of listed.entries())
        if (presence[index] === null && lastSentOn >= period.sinceMs) rowless.push({ id, poi, txRef, amount });
    }
    if (rowless.length === 0) return;
    const { witnesses } = agreement;
    witnesses.conclude();
    const unmatched = new UnmatchedRows(rowless, withTerminals, inMinorUnits);
    for (const row of ofFile.fits ? agreement.unmatchedRows() : []) {
      const booking = table.row(row);
      if (booking) unmatched.add(booking);
    }
    for (const stray of agreement.strayRows.flatMap((row) => table.row(row) ?? []))
      unmatched.add({ ...stray, amount: '' });
    const { lastLoss } = await store.status();
    const times = { period, nowMs: clock.wallMs(), holdMs: settings.hold, lastLoss };
    const evidence = { ...ofFile, ...times, hasTerminals: withTerminals, hasReversalTypes, witnesses, unmatched };
    while (rowless.length > 0) {
      for (const unknown of await this.unknownsOf(rowless.splice(0, AT_ONCE).map(({ id }) => id)))
        yield [unknown, doubtOfAbsence(unknown, evidence)];
    }
  }

  private async unknownsOf(ids: number[]): Promise<Unknown[]> {
    const { search } = this.books;
    const entries = (await search.byIds(ids)).filter(({ listed }) => listed & Listed.unknown);
    const namesakes = await this.namesakesOf(entries);
    return (await historiesOf(search, entries)).map((history, index) => {
      const undone = undoneBy(history.entry, history.sale).filter((each) => mayBeApproved(each));
      const hasRestOfSale = this.sheet.presenceOf(undone).every((presence) => presence === Presence.proven);
      return { ...history, namesakes: namesakes[index] ?? [], hasRestOfSale };
    });
  }

  private namesakesOf(entries: EntryRow[]): Promise<BriefRow[][]> {
    return this.books.search.byReferences(
      entries.map(({ txRef, poi }) => ({
        txRef: plainId(txRef ?? ''),
        poi: this.hasTerminals ? plainId(poi ?? '') : null,
      })),
    );
  }
}

/** A host may leave out a sale that was taken back in full. It books a reversal for sure only if part of a sale stands. */
function mayBeLeftOut(entry: EntryRow, others: EntryRow[], namesakes: BriefRow[]): boolean {
  const sale = [entry, ...others].filter((each) => mayBeApproved(each));
  const isWhole = (undoing: BriefRow, undone: BriefRow): boolean =>
    undoing.amount === null || isSameMoney(undoing, undone);
  if (undoes(entry)) {
    const undone = undoneBy(entry, sale);
    return undone.length === 0 || undone.some((each) => isWhole(entry, each));
  }
  if (sale.some((undoing) => undoneBy(undoing, sale).includes(entry) && isWhole(undoing, entry))) return true;
  // A reversal that has only its reference may be another sale's.
  const alike = namesakes.filter((each) => mayBeApproved(each) && isWhole(each, entry));
  const isOnlySale = alike.every((each) => undoes(each) || each.txTime === entry.txTime);
  return isOnlySale && isUndoneNearby(entry, alike);
}
