import type { Summary } from '../ledger/entry.ts';

/** ISO 20022 amounts have up to five decimals. */
const SCALE = 5;

/** Sums amounts by currency, as exact decimals. What is no plain decimal is left out. */
export class Totals {
  private readonly sums = new Map<string, { units: bigint; decimals: number }>();

  add({ amount, currency }: Pick<Summary, 'amount' | 'currency'>): void {
    const [, whole, fraction = ''] = /^(\d+)(?:\.(\d{0,5}))?$/.exec(amount ?? '') ?? [];
    if (whole === undefined) return;
    const { units, decimals } = this.sums.get(currency ?? '') ?? { units: 0n, decimals: 0 };
    this.sums.set(currency ?? '', {
      units: units + BigInt(whole + fraction.padEnd(SCALE, '0')),
      decimals: Math.max(decimals, fraction.length),
    });
  }

  byCurrency(): Record<string, string> {
    return Object.fromEntries(
      [...this.sums].map(([currency, { units, decimals }]) => {
        const digits = String(units).padStart(SCALE + 1, '0');
        const fraction = digits.slice(-SCALE).slice(0, decimals);
        return [currency, digits.slice(0, -SCALE) + (fraction && `.${fraction}`)];
      }),
    );
  }
}
