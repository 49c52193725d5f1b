import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Money } from '../../operations/totals.ts';
import { usePage } from '../context.ts';
import { TimeZone } from '../time.ts';
import { amountText, grouped, moneyText } from '../wording.ts';

export function Time({ at }: { at: string | number }): JSX.Element {
  const date = new Date(at);
  return <time datetime={date.toISOString()}>{TimeZone.of(usePage()).format(date.getTime())}</time>;
}

export function Amount({ amount, currency }: { amount: string | null; currency: string | null }): JSX.Element {
  return <span class="money">{amountText(amount, currency)}</span>;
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
