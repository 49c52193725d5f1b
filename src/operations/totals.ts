import { currencyOf, decimalOf } from '../ledger/money.ts';
import { ADVICE_TYPES, type AdviceType, type Summary, typeOf } from '../ledger/summary.ts';
import { fromMinorUnits } from './amounts.ts';

/** A number of things, and their exact sum by currency. */
export interface Sum {
  count: number;
  amounts: Record<string, string>;
}

/** `count` is of all types, and `amounts` of sales alone, which include what has no type (M4). */
export interface Money extends Sum {
  byType: Partial<Record<AdviceType, Sum>>;
}

type Counted = Pick<Summary, 'amount' | 'currency'> & Partial<Pick<Summary, 'type' | 'function'>>;

const PLURALS: Record<AdviceType, string> = {
  sale: 'sales',
  refund: 'refunds',
  reversal: 'reversals',
  cancellation: 'cancellations',
  failed: 'failed sales',
  no_money: 'advices that move no money',
  other: 'other advices',
};

/** Sums amounts as exact decimals. What is no decimal is counted, and adds nothing. */
class Adder {
  private count = 0;
  private readonly sums = new Map<string, { units: bigint; decimals: number }>();

  add({ amount, currency }: Counted, times: number): void {
    this.count += times;
    const decimal = decimalOf(amount);
    if (!decimal) return;
    const { sign, whole, fraction } = decimal;
    const code = currencyOf({ currency });
    let sum = this.sums.get(code);
    if (!sum) this.sums.set(code, (sum = { units: 0n, decimals: 0 }));
    if (fraction.length > sum.decimals) {
      sum.units *= 10n ** BigInt(fraction.length - sum.decimals);
      sum.decimals = fraction.length;
    }
    sum.units += BigInt(sign + whole + fraction.padEnd(sum.decimals, '0')) * BigInt(times);
  }

  sum(): Sum {
    const amounts = [...this.sums].map(([code, { units, decimals }]): [string, string] => [
      code,
      fromMinorUnits(String(units), decimals),
    ]);
    return { count: this.count, amounts: Object.fromEntries(amounts.sort(([a], [b]) => (a < b ? -1 : 1))) };
  }
}

/** Adds money up by type, so that no sale is ever added to its own reversal. */
export class Totals {
  private count = 0;
  private readonly adders = new Map<AdviceType, Adder>();

  add(counted: Counted, times = 1): void {
    if (times === 0) return;
    this.count += times;
    const type = typeOf({ type: null, function: null, ...counted }) ?? 'sale';
    const adder = this.adders.get(type) ?? new Adder();
    this.adders.set(type, adder);
    adder.add(counted, times);
  }

  money(): Money {
    const byType: Money['byType'] = {};
    for (const type of ADVICE_TYPES) if (this.adders.has(type)) byType[type] = this.adders.get(type)?.sum();
    return { count: this.count, amounts: byType.sale?.amounts ?? {}, byType };
  }
}

/** One `Totals` for each name. */
export function totalsFor<Name extends string>(names: readonly Name[]): Record<Name, Totals> {
  return Object.fromEntries(names.map((name) => [name, new Totals()])) as Record<Name, Totals>;
}

export function moneyOf<Name extends string>(totals: Record<Name, Totals>): Record<Name, Money> {
  const all = Object.entries<Totals>(totals).map(([name, each]) => [name, each.money()]);
  return Object.fromEntries(all) as Record<Name, Money>;
}

/** Such as `55.20 EUR and 3.00 GBP`. */
export function describeAmounts({ amounts }: Sum): string {
  return Object.entries(amounts)
    .map(([currency, total]) => `${total} ${currency}`)
    .join(' and ');
}

/** Such as `55.20 EUR in sales; 3.00 EUR in refunds`. Sales alone need no name. */
export function describeMoney({ byType }: Pick<Money, 'byType'>, describe = describeAmounts): string {
  const parts = ADVICE_TYPES.map((type) => [type, byType[type] && describe(byType[type])] as const).filter(
    ([, amounts]) => amounts,
  );
  const [first, second] = parts;
  if (first?.[0] === 'sale' && !second) return first[1] ?? '';
  return parts.map(([type, amounts]) => `${amounts} in ${PLURALS[type]}`).join('; ');
}

/** The part of it that is of these types. */
export function ofTypes({ byType }: Money, isWanted: (type: AdviceType) => boolean): Pick<Money, 'byType'> {
  return { byType: Object.fromEntries(ADVICE_TYPES.filter(isWanted).map((type) => [type, byType[type]])) };
}
