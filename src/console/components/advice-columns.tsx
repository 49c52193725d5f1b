import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Kind } from '../../ledger/entry.ts';
import type { Line } from '../../operations/listing.ts';
import { TYPE_LABELS, type Words, capitalised, meaningOf, text } from '../wording.ts';
import { Badge, type Tone } from './surfaces.tsx';
import type { Column } from './table.tsx';
import { Amount, Time } from './values.tsx';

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

type Name = 'reference' | 'status' | 'sender' | 'type' | 'amount' | 'arrived';

export function adviceColumns({ sender }: Words): Record<Name, Column<Line>> {
  return {
    reference: { label: 'Reference', cell: (line) => <a href={`/advices/${line.id}`}>{referenceOf(line)}</a> },
    status: { label: 'Status', cell: (line) => <Status line={line} /> },
    sender: {
      label: capitalised(sender),
      cell: ({ poi, merchant }) =>
        poi && (
          <>
            {text(poi)} {merchant !== poi && <small>{text(merchant)}</small>}
          </>
        ),
    },
    type: {
      label: 'Type',
      cell: (line) => (
        <>
          {typeText(line)} {restText(line) && <small>{restText(line)}</small>}
        </>
      ),
    },
    amount: { label: 'Amount', class: 'number', cell: (line) => <Amount {...line} /> },
    arrived: { label: 'Arrived', cell: ({ arrivedAt }) => <Time at={arrivedAt} /> },
  };
}
