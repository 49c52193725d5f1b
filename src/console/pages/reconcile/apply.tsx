import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Only, Outlook } from '../../../operations/reconcile/reconciliation.ts';
import { Hidden, ReasonField } from '../../components/field.tsx';
import { Callout, Card } from '../../components/surfaces.tsx';
import { Table } from '../../components/table.tsx';
import { moneyText } from '../../components/values.tsx';
import { href } from '../../context.ts';
import { costOfMistake, counted, grouped, useWords } from '../../wording.ts';
import { countOf } from './findings.tsx';
import { StepHeading } from './steps.tsx';
import type { Comparison, Upload } from './uploads.ts';

const ACTIONS = { booked: 'processed', absent: 'not_processed' } as const;

interface ApplyProps {
  upload: Upload;
  comparison: Comparison;
  only: Only;
  outlook: Outlook;
  reason: string | undefined;
  reasonError: string | undefined;
}

const entries = (count: number): string => counted(count, 'entry', 'entries');

export function ApplyPage({ upload, comparison, only, outlook, reason, reasonError }: ApplyProps): JSX.Element {
  const words = useWords();
  const { findings } = comparison.result.summary;
  const here = `/reconcile/${upload.id}`;
  const kinds = only ? [only] : (['booked', 'absent'] as const);
  const count = countOf(comparison, kinds);
  const fates = [
    { fate: 'Will leave the worklist', money: outlook.leaves },
    { fate: `Will stay as undelivered, since ${words.host} lacks them`, money: outlook.staysUndelivered },
    { fate: 'Will stay as they are', money: outlook.staysAsItIs },
  ];
  return (
    <div class="stack narrow">
      <StepHeading
        step="Apply"
        about="These are resolved as one run, which can be undone later from the audit trail. Other findings are left to you."
      />
      <Card title="The worklist">
        <Table
          caption="What will leave the worklist, and what will stay"
          rows={fates}
          columns={[
            { label: 'Afterwards', cell: ({ fate }) => fate },
            { label: 'Entries', class: 'number', cell: ({ money }) => grouped(money.count) },
            { label: 'Money', cell: ({ money }) => moneyText(money) },
          ]}
        />
      </Card>
      {kinds
        .filter((kind) => findings[kind].count > 0)
        .map((kind) => (
          <Card
            title={`${entries(findings[kind].count)} will be marked as ${ACTIONS[kind].replace('_', ' ')}`}
            aside={<span class="figure">{moneyText(findings[kind])}</span>}
          >
            <div class="body">
              <Callout tone="warn" title={kind === 'booked' ? 'If the file is wrong' : 'If the file is not whole'}>
                <p>{costOfMistake(ACTIONS[kind], findings[kind], moneyText, words)}</p>
              </Callout>
            </div>
          </Card>
        ))}
      {findings.absent.count > 0 && (
        <p>
          <a href={href(`${here}/apply`, { only: only ? undefined : 'booked' })}>
            {only ? `Resolve the ${grouped(findings.absent.count)} absent too` : 'Resolve only what is booked'}
          </a>
        </p>
      )}
      <Card>
        <form class="body stack" method="post" action={`${here}/apply`}>
          <Hidden values={{ comparison: comparison.id, only }} />
          <ReasonField value={reason} error={reasonError} />
          <div class="row">
            <button class="button primary">{count > 0 ? `Resolve ${entries(count)}` : 'Record as reconciled'}</button>
            <a class="button" href={here}>
              Cancel
            </a>
          </div>
        </form>
      </Card>
    </div>
  );
}
