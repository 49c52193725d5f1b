import { plainAmount } from '../../ledger/money.ts';
import { type BriefRow, plainId } from '../../store/search.ts';
import { fromMinorUnits } from '../amounts.ts';
import type { Booking } from './booking-file.ts';
import { magnitude } from './file-amounts.ts';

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
