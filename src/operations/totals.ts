import type { Summary } from '../ledger/entry.ts';

/** A number of things, and their exact sum by currency. */
export interface Money {
  count: number;
  amounts: Record<string, string>;
}

/** ISO 4217's code for no currency. */
const NO_CURRENCY = 'XXX';

/** Sums amounts as exact decimals. What is no decimal is counted, and adds nothing. */
export class Totals {
  private count = 0;
  private readonly sums = new Map<string, { units: bigint; decimals: number }>();

  add({ amount, currency }: Pick<Summary, 'amount' | 'currency'>, times = 1): void {
    this.count += times;
    const [, whole, fraction = ''] = /^(?=.*\d)([+-]?\d*)(?:\.(\d*))?$/.exec(amount ?? '') ?? [];
    if (whole === undefined || times === 0) return;
    const code = currency ?? NO_CURRENCY;
    let sum = this.sums.get(code);
    if (!sum) this.sums.set(code, (sum = { units: 0n, decimals: 0 }));
    if (fraction.length > sum.decimals) {
      sum.units *= 10n ** BigInt(fraction.length - sum.decimals);
      sum.decimals = fraction.length;
    }
    sum.units += BigInt(whole + fraction.padEnd(sum.decimals, '0')) * BigInt(times);
  }

  money(): Money {
    const amounts = [...this.sums].map(([currency, { units, decimals }]): [string, string] => {
      const digits = String(units < 0n ? -units : units).padStart(decimals + 1, '0');
      const point = digits.length - decimals;
      return [
        currency,
        `${units < 0n ? '-' : ''}${digits.slice(0, point)}${decimals ? '.' : ''}${digits.slice(point)}`,
      ];
    });
    return { count: this.count, amounts: Object.fromEntries(amounts.sort(([a], [b]) => (a < b ? -1 : 1))) };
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
export function describeAmounts({ amounts }: Money): string {
  return Object.entries(amounts)
    .map(([currency, total]) => `${total} ${currency}`)
    .join(' and ');
}
