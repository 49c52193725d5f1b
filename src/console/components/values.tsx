import { useRequestContext } from 'hono/jsx-renderer';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { printable } from '../../operations/formats.ts';
import { type Money, type Sum, describeMoney } from '../../operations/totals.ts';
import type { Env } from '../context.ts';
import { TimeZone } from '../time.ts';
import { grouped } from '../wording.ts';

/** A sender chooses the currency, so there can be any number of them. */
const MAX_CURRENCIES = 12;

/** Someone else's text, with what is invisible or would reorder its neighbours spelt out. */
export function text(given: string | null | undefined): string | null {
  return given ? printable(given) : null;
}

export function Time({ at }: { at: string | number }): JSX.Element {
  const date = new Date(at);
  return <time datetime={date.toISOString()}>{TimeZone.of(useRequestContext<Env>()).format(date.getTime())}</time>;
}

/** Digit for digit as it was sent: thousands are set apart by a narrow space, which no reader takes for a decimal mark. */
export function amountText(amount: string | null, currency: string | null): string {
  const digits = (text(amount) ?? '').replace(/^-?\d{5,}(?=\.\d*$|$)/, (whole) =>
    whole.replace(/\B(?=(?:\d{3})+$)/g, '\u202F'),
  );
  return `${digits} ${text(currency) ?? ''}`.trim();
}

export function Amount({ amount, currency }: { amount: string | null; currency: string | null }): JSX.Element {
  return <span class="money">{amountText(amount, currency)}</span>;
}

export function amountsText({ amounts }: Sum): string {
  const all = Object.entries(amounts).map(([currency, amount]) => amountText(amount, currency));
  const more = all.length > MAX_CURRENCIES ? [`${all.length - MAX_CURRENCIES} more currencies`] : [];
  return [...all.slice(0, MAX_CURRENCIES), ...more].join(' + ');
}

/** Each type by itself. */
export function moneyText(money: Pick<Money, 'byType'>): string {
  return describeMoney(money, amountsText);
}

/** The word between them keeps the two numbers from being read as one. */
export function CountAndAmounts({ money }: { money: Money }): JSX.Element {
  const amounts = moneyText(money);
  return (
    <>
      <b>{grouped(money.count)}</b> {amounts && <small>for {amounts}</small>}
    </>
  );
}
