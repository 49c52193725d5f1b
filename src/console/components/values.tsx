import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Kind } from '../../ledger/entry.ts';
import { printable } from '../../operations/formats.ts';
import type { KeptFields } from '../../operations/kept.ts';
import type { Line } from '../../operations/listing.ts';
import { type Money, type Sum, describeMoney } from '../../operations/totals.ts';
import { usePage } from '../context.ts';
import { TimeZone } from '../time.ts';
import { TYPE_LABELS, type Words, capitalised, grouped, meaningOf } from '../wording.ts';
import { Badge, type Tone } from './surfaces.tsx';
import type { Column } from './table.tsx';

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
  return withNote(<b>{grouped(money.count)}</b>, amounts && `for ${amounts}`);
}

/** A value, and beside it in small print its note, if it has one. */
export function withNote(value: Child, note: string | false | null): JSX.Element {
  return (
    <>
      {value} {note && <small>{note}</small>}
    </>
  );
}

const KIND_TONES: Record<Kind, Tone> = { unknown: 'warn', undelivered: 'info', doubled: 'bad' };

const OUTCOMES: Record<Line['outcome'], [Tone, string]> = {
  in_flight: ['info', 'On its way'],
  unknown: ['warn', 'No response'],
  answered: ['good', 'Answered'],
  unsent: ['plain', 'Not sent'],
  refused: ['plain', 'Refused'],
  over_limit: ['plain', 'Past the limit'],
  unreadable: ['plain', 'Unreadable'],
  released: ['plain', 'Not processed'],
};

export const referenceOf = ({ id, txRef }: { id: number; txRef?: string | null }): string =>
  text(txRef) ?? `Entry ${id}`;

/** What else the host has been sent of its sale. */
function restText({ sale, inBatch, type }: Line): string {
  const others = sale.map((other) => (other.type && other.type !== type ? TYPE_LABELS[other.type] : 'another advice'));
  const parts = [...new Set(others), ...(inBatch ? ['batch'] : [])];
  return parts.length > 0 ? `with ${parts.join(', ').toLowerCase()}` : '';
}

const typeText = (line: Line): string | null =>
  line.type ? TYPE_LABELS[line.type] : text(line.function && meaningOf(line.function));

export function KindBadge({ kind }: { kind: Kind }): JSX.Element {
  return <Badge tone={KIND_TONES[kind]}>{capitalised(kind)}</Badge>;
}

/** Its kind while it is on the worklist, and else how it ended. */
export function Status({ line: { kind, outcome, rspn } }: { line: Line }): JSX.Element {
  if (kind) return <KindBadge kind={kind} />;
  const [tone, label] = OUTCOMES[outcome];
  if (outcome !== 'answered' || rspn === null) return <Badge tone={tone}>{label}</Badge>;
  return <Badge tone={['APPR', 'SUCCESSFUL'].includes(rspn) ? 'good' : 'plain'}>{text(meaningOf(rspn))}</Badge>;
}

export function Delivery({ kept, dueAt, heldBack }: KeptFields): JSX.Element {
  if (dueAt === null) return withNote(heldBack ? 'Held back' : kept && 'Kept', heldBack && `since ${heldBack}`);
  return (
    <>
      Due <Time at={dueAt} />
    </>
  );
}

type Name = 'reference' | 'status' | 'sender' | 'type' | 'amount' | 'arrived' | 'delivery';

export function adviceColumns({ sender }: Words): Record<Name, Column<Line>> {
  return {
    reference: { label: 'Reference', cell: (line) => <a href={`/advices/${line.id}`}>{referenceOf(line)}</a> },
    status: { label: 'Status', cell: (line) => <Status line={line} /> },
    sender: {
      label: capitalised(sender),
      cell: ({ poi, merchant }) => poi && withNote(text(poi), merchant !== poi && text(merchant)),
    },
    type: { label: 'Type', cell: (line) => withNote(typeText(line), restText(line)) },
    amount: { label: 'Amount', class: 'number', cell: (line) => <Amount {...line} /> },
    arrived: { label: 'Arrived', cell: ({ arrivedAt }) => <Time at={arrivedAt} /> },
    delivery: { label: 'Delivery', cell: (line) => <Delivery {...line} /> },
  };
}

/** A sender chooses the currency, so there can be any number of them. */
const MAX_CURRENCIES = 12;

/** Someone else's text, with what is invisible or would reorder its neighbours spelt out. */
export function text(given: string | null | undefined): string | null {
  return given ? printable(given) : null;
}

/** Digit for digit as it was sent: thousands are set apart by a narrow space, which no reader takes for a decimal mark. */
export function amountText(amount: string | null, currency: string | null): string {
  const digits = (text(amount) ?? '').replace(/^-?\d{5,}(?=\.\d*$|$)/, (whole) =>
    whole.replace(/\B(?=(?:\d{3})+$)/g, '\u202F'),
  );
  return `${digits} ${text(currency) ?? ''}`.trim();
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
