import { useRequestContext } from 'hono/jsx-renderer';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { FINDINGS, FINDING_KINDS, type Finding, type FindingKind } from '../../../operations/reconcile/findings.ts';
import { Hidden, ReasonField } from '../../components/field.tsx';
import { Badge, Callout, Card, Empty, Tile, type Tone } from '../../components/surfaces.tsx';
import { Pager, Table, type pageOf } from '../../components/table.tsx';
import { Amount, CountAndAmounts, moneyText, text } from '../../components/values.tsx';
import { type Env, href } from '../../context.ts';
import { capitalised, costOfMistake, counted, sentence, useWords } from '../../wording.ts';
import { StepHeading } from './steps.tsx';
import type { Comparison, Upload } from './uploads.ts';

const TONES: Record<FindingKind, Tone> = {
  booked: 'info',
  absent: 'info',
  doubled: 'bad',
  missing: 'bad',
  unseen: 'warn',
  differs: 'bad',
  ambiguous: 'warn',
};

export function countOf({ result }: Comparison, kinds: readonly FindingKind[] = FINDING_KINDS): number {
  return kinds.reduce((sum, kind) => sum + result.summary.findings[kind].count, 0);
}

const APPLIED = { booked: 'processed', absent: 'not_processed' } as const;
const APPLIED_KINDS = ['booked', 'absent'] as const;

const NOTHING = 'Nothing';

const badge = (kind: FindingKind): JSX.Element => <Badge tone={TONES[kind]}>{capitalised(kind)}</Badge>;

interface FindingsProps {
  upload: Upload;
  comparison: Comparison;
  kind: FindingKind | undefined;
  page: ReturnType<typeof pageOf>;
  findings: Finding[];
}

export function FindingsPage({ upload, comparison, kind, page, findings }: FindingsProps): JSX.Element {
  const { advice, sender } = useWords();
  const { mayChange } = useRequestContext<Env>().var.session.user;
  const { summary } = comparison.result;
  const here = `/reconcile/${upload.id}`;
  const applicable = countOf(comparison, APPLIED_KINDS);
  const tile = (each: FindingKind): JSX.Element => (
    <Tile
      label={badge(each)}
      figure={<CountAndAmounts money={summary.findings[each]} />}
      href={href(here, { finding: each === kind ? undefined : each })}
      isCurrent={each === kind}
    >
      <small>{sentence(FINDINGS[each])}</small>
    </Tile>
  );
  return (
    <>
      <StepHeading
        step="Findings"
        about={`${text(upload.source.name)} has ${counted(summary.rows, 'booking')}. ${
          comparison.isApplied ? 'These findings have been applied.' : 'Nothing has been changed.'
        }`}
      >
        <a class="button" href={`${here}/columns`}>
          Change the columns
        </a>
        {countOf(comparison) > 0 && (
          <a class="button" href={`${here}/findings.csv`}>
            Download CSV
          </a>
        )}
        {mayChange && applicable > 0 && !comparison.isApplied && (
          <a class="button primary" href={`${here}/apply`}>
            Resolve {counted(applicable, 'entry', 'entries')}…
          </a>
        )}
      </StepHeading>
      {summary.notes.length > 0 && (
        <Callout tone="info" title="About this comparison">
          {summary.notes.map((note) => (
            <p>{text(sentence(note))}</p>
          ))}
        </Callout>
      )}
      <div class="tiles explained">
        <Tile label={<Badge tone="good">Agreed</Badge>} figure={<CountAndAmounts money={summary.agreed} />}>
          <small>The file and the proxy say the same.</small>
        </Tile>
        {FINDING_KINDS.filter((each) => countOf(comparison, [each]) > 0).map(tile)}
      </div>
      <Card>
        {findings.length > 0 ? (
          <>
            <Table
              caption="Findings"
              rows={findings}
              columns={[
                {
                  label: 'Reference',
                  cell: ({ id, txRef }) =>
                    id === null ? text(txRef) : <a href={`/advices/${id}`}>{text(txRef) ?? `Entry ${id}`}</a>,
                },
                { label: 'Finding', cell: ({ finding }) => badge(finding) },
                findings.some(({ poi }) => poi) && { label: capitalised(sender), cell: ({ poi }) => text(poi) },
                {
                  label: 'Proxy saw',
                  class: 'number',
                  cell: (row) => (row.id === null ? NOTHING : <Amount {...row} />),
                },
                {
                  label: 'File has',
                  class: 'number',
                  cell: ({ fileAmount, fileCurrency }) =>
                    fileAmount === null ? NOTHING : <Amount amount={fileAmount} currency={fileCurrency} />,
                },
                { label: 'Rows', cell: ({ rows }) => rows.join(', ') },
                findings.some(({ detail }) => detail) && {
                  label: 'Detail',
                  cell: ({ detail }) => text(detail && sentence(detail)),
                },
              ]}
            />
            <footer>
              <Pager
                page={page}
                shown={findings.length}
                total={countOf(comparison, kind && [kind])}
                hrefOf={(number) => href(here, { finding: kind, page: number })}
              />
            </footer>
          </>
        ) : (
          <Empty icon="good" tone="good" title="No differences were found">
            Each row of the file fits one {advice}.
          </Empty>
        )}
      </Card>
    </>
  );
}

interface ApplyProps extends Pick<FindingsProps, 'upload' | 'comparison'> {
  reason?: string | undefined;
  reasonError?: string;
}

export function ApplyPage({ upload, comparison, reason, reasonError }: ApplyProps): JSX.Element {
  const words = useWords();
  const { findings } = comparison.result.summary;
  const here = `/reconcile/${upload.id}`;
  const entries = (count: number): string => counted(count, 'entry', 'entries');
  return (
    <div class="stack narrow">
      <StepHeading
        step="Apply"
        about="All of these are resolved together, or none is. Other findings are left to you."
      />
      {APPLIED_KINDS.filter((kind) => findings[kind].count > 0).map((kind) => (
        <Card
          title={`${entries(findings[kind].count)} will be marked as ${APPLIED[kind].replace('_', ' ')}`}
          aside={<span class="figure">{moneyText(findings[kind])}</span>}
        >
          <div class="body">
            <Callout tone="warn" title={kind === 'booked' ? 'If the file is wrong' : 'If the file is not whole'}>
              <p>{costOfMistake(APPLIED[kind], findings[kind], moneyText, words)}</p>
            </Callout>
          </div>
        </Card>
      ))}
      <Card>
        <form class="body stack" method="post" action={`${here}/apply`}>
          <Hidden values={{ comparison: comparison.id }} />
          <ReasonField value={reason} error={reasonError} />
          <div class="row">
            <button class="button primary">Resolve {entries(countOf(comparison, APPLIED_KINDS))}</button>
            <a class="button" href={here}>
              Cancel
            </a>
          </div>
        </form>
      </Card>
    </div>
  );
}
