import { useRequestContext } from 'hono/jsx-renderer';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { FINDINGS, FINDING_KINDS, type Finding, type FindingKind } from '../../../operations/reconcile/findings.ts';
import { layoutSettings } from '../../../operations/reconcile/layout.ts';
import type { PastRun } from '../../../operations/runs.ts';
import type { Money } from '../../../operations/totals.ts';
import { Badge, Callout, Card, Empty, Tile, type Tone } from '../../components/surfaces.tsx';
import { Pager, Table, type pageOf } from '../../components/table.tsx';
import { Amount, CountAndAmounts, moneyText, text } from '../../components/values.tsx';
import { type Env, href } from '../../context.ts';
import { capitalised, counted, sentence, useWords } from '../../wording.ts';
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

const NOTHING = 'Nothing';

const badge = (kind: FindingKind): JSX.Element => <Badge tone={TONES[kind]}>{capitalised(kind)}</Badge>;

interface FindingsProps {
  upload: Upload;
  comparison: Comparison;
  kind: FindingKind | undefined;
  page: ReturnType<typeof pageOf>;
  findings: Finding[];
  run: PastRun | undefined;
  /** The whole worklist. */
  open: Money;
}

export function FindingsPage({ upload, comparison, kind, page, findings, run, open }: FindingsProps): JSX.Element {
  const { advice, sender } = useWords();
  const { mayChange } = useRequestContext<Env>().var.session.user;
  const { summary } = comparison.result;
  const here = `/reconcile/${upload.id}`;
  const applicable = countOf(comparison, ['booked', 'absent']);
  const notes = summary.notes.filter((note) => note !== summary.misfit);
  const tile = (each: FindingKind): JSX.Element => (
    <Tile
      label={badge(each)}
      figure={<CountAndAmounts money={summary.findings[each]} />}
      href={href(here, { finding: each === kind ? undefined : each })}
      isCurrent={each === kind}
    >
      <small>
        {sentence(FINDINGS[each])}{' '}
        {each === 'doubled' && summary.closedDoubles > 0 && `Already closed: ${summary.closedDoubles}.`}
      </small>
    </Tile>
  );
  return (
    <>
      <StepHeading
        step="Findings"
        about={`${text(upload.source.name)} has ${counted(summary.rows, 'booking')}. ${stateOf(run)}`}
      >
        <a class="button" href={`${here}/columns`}>
          Change the columns
        </a>
        {countOf(comparison) > 0 && (
          <a class="button" href={`${here}/findings.csv`}>
            Download CSV
          </a>
        )}
        {mayChange && !run && (applicable > 0 || summary.misfit === null) && (
          <a class="button primary" href={`${here}/apply`}>
            {applicable > 0 ? `Resolve ${counted(applicable, 'entry', 'entries')}…` : 'Record as reconciled…'}
          </a>
        )}
        {mayChange && run && run.standing.length > 0 && (
          <a class="button" href={href('/resolve', { action: 'reopen', run: run.line.id, back: here })}>
            Undo this run…
          </a>
        )}
      </StepHeading>
      {summary.misfit !== null && (
        <Callout tone="bad" title="Look at the file first" role="alert">
          <p>{summary.misfit}</p>
        </Callout>
      )}
      {notes.length > 0 && (
        <Callout tone="info" title="About this comparison">
          {notes.map((note) => (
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
        ) : summary.misfit !== null ? (
          <Empty icon="clock" title="There are no findings">
            The file could not be compared.
          </Empty>
        ) : (
          <Empty icon="good" tone="good" title="No differences were found">
            Each row of the file fits one {advice}.
          </Empty>
        )}
      </Card>
      <Card title="Still open" aside={<span class="figure">{moneyText(open)}</span>}>
        <p class="body">
          <a href="/worklist">The worklist</a> has {counted(open.count, 'entry', 'entries')}, of any day.
        </p>
      </Card>
      <Card title="The layout, for the settings file">
        <pre class="body" tabindex={0}>
          {layoutSettings(summary.layout)}
        </pre>
      </Card>
    </>
  );
}

function stateOf(run: PastRun | undefined): string {
  if (!run) return 'Nothing has been changed.';
  const { line, count, standing } = run;
  const undone =
    standing.length === count
      ? ''
      : standing.length === 0
        ? ', which has been undone'
        : ', which has been partly undone';
  return `These findings were applied as run ${line.id}${undone}.`;
}
