import type { JSX } from 'hono/jsx/jsx-runtime';
import { type PastRun, canBeUndone, runById } from '../../../operations/audit.ts';
import { describeToDeliver } from '../../../operations/kept.ts';
import { FINDINGS, FINDING_KINDS, type Finding, type FindingKind } from '../../../operations/reconcile/findings.ts';
import { layoutSettings } from '../../../operations/reconcile/layout.ts';
import type { Only } from '../../../operations/reconcile/reconciliation.ts';
import { worklistCounts } from '../../../operations/worklist.ts';
import { Confirm, CostOfMistake, type Reason } from '../../components/forms.tsx';
import { Badge, ButtonLink, Callout, Card, Empty, Tile, type Tone } from '../../components/surfaces.tsx';
import { Pager, Table, pageOf } from '../../components/table.tsx';
import { Amount, CountAndAmounts, EntryLink, Time, moneyText, text } from '../../components/values.tsx';
import { type PageContext, href } from '../../context.ts';
import { capitalised, counted, countedEntries, grouped, inOwnWords, sentence, wordsOf } from '../../wording.ts';
import { StepHeading, showStep } from './steps.tsx';
import type { ComparedFile } from './uploads.tsx';

const TONES: Record<FindingKind, Tone> = {
  booked: 'info',
  absent: 'info',
  doubled: 'bad',
  missing: 'bad',
  unseen: 'warn',
  differs: 'bad',
  ambiguous: 'warn',
};

function countOf({ result }: ComparedFile, kinds: readonly FindingKind[] = FINDING_KINDS): number {
  return kinds.reduce((sum, kind) => sum + result.summary.findings[kind].count, 0);
}

const NOTHING = 'Nothing';

const badge = (kind: FindingKind): JSX.Element => <Badge tone={TONES[kind]}>{capitalised(kind)}</Badge>;

export async function showFindings(c: PageContext, comparison: ComparedFile): Promise<Response> {
  const { advice, sender } = wordsOf(c.var.settings);
  const said = (line: string | null): string | null => text(line && sentence(inOwnWords(c.var.settings, line)));
  const { mayChange } = c.var.session.user;
  const kind = FINDING_KINDS.find((each) => each === c.req.query('finding') && countOf(comparison, [each]) > 0);
  const total = countOf(comparison, kind && [kind]);
  const page = pageOf(c.req.query('page'), total);
  const findings: Finding[] = [];
  const { run, open } = await c.var.books.use(async (books) => {
    for await (const finding of comparison.result.findings(books, { finding: kind, ...page })) findings.push(finding);
    const { run: id } = comparison;
    return { run: id === undefined ? undefined : await runById(books, id), open: await worklistCounts(books) };
  });
  const { summary } = comparison.result;
  const here = comparison.path;
  const applicable = countOf(comparison, ['booked', 'absent']);
  const notes = summary.notes.filter((note) => note !== summary.misfit).map(said);
  const tile = (each: FindingKind): JSX.Element => (
    <Tile
      label={badge(each)}
      figure={<CountAndAmounts money={summary.findings[each]} />}
      href={href(here, { finding: each === kind ? undefined : each })}
      isCurrent={each === kind}
    >
      {said(FINDINGS[each])}{' '}
      {each === 'doubled' && summary.closedDoubles > 0 && `Already closed: ${summary.closedDoubles}.`}
    </Tile>
  );
  return showStep(
    c,
    <>
      <StepHeading
        step="Findings"
        about={
          <>
            {text(summary.file)} has {counted(summary.rows, 'booking')}
            {summary.since &&
              summary.until && [', from ', <Time at={summary.since} />, ' until ', <Time at={summary.until} />]}
            . {stateOf(run)}
          </>
        }
      >
        <ButtonLink href={`${here}/columns`}>{run ? 'Compare again' : 'Change the columns'}</ButtonLink>
        {countOf(comparison) > 0 && <ButtonLink href={`${here}/findings.csv`}>Download CSV</ButtonLink>}
        {mayChange && !run && (applicable > 0 || summary.misfit === null) && (
          <a class="button primary" href={`${here}/apply`}>
            {applicable > 0 ? `Apply to ${countedEntries(applicable)}…` : 'Record as reconciled…'}
          </a>
        )}
        {mayChange && run && canBeUndone(run) && (
          <ButtonLink href={href('/resolve', { action: 'reopen', run: run.line.id, back: here })}>
            Undo this run…
          </ButtonLink>
        )}
      </StepHeading>
      {summary.misfit !== null && (
        <Callout tone="bad" title="Look at the file first" role="alert" lines={[said(summary.misfit)]} />
      )}
      {notes.length > 0 && <Callout tone="info" title="About this comparison" lines={notes} />}
      <div class="tiles explained">
        <Tile label={<Badge tone="good">Agreed</Badge>} figure={<CountAndAmounts money={summary.agreed} />}>
          The file and the proxy say the same.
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
                  cell: ({ id, txRef }) => (id === null ? text(txRef) : <EntryLink id={id} txRef={txRef} />),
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
                  class: 'prose',
                  cell: ({ detail }) => said(detail),
                },
              ]}
            />
            <footer>
              <Pager page={page} shown={findings.length} total={total} query={{ finding: kind }} />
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
          <a href="/worklist">The worklist</a> has {countedEntries(open.count)}, of any day.
        </p>
      </Card>
      <Card title="The layout, for the settings file">
        <pre class="body" tabindex={0}>
          {layoutSettings(summary.layout)}
        </pre>
      </Card>
    </>,
  );
}

function stateOf(run: PastRun | undefined): string {
  if (!run) return 'Nothing has been changed.';
  const { line, count, standing } = run;
  if ((count > 0 || run.hasUndoneFindings) && !canBeUndone(run))
    return `Run ${line.id} has been undone, so nothing of it stands. To apply the file, compare it again.`;
  const undone = standing.length < count ? `, of which ${grouped(count - standing.length)} no longer stand` : '';
  return `These findings were applied as run ${line.id}, with ${counted(count, 'resolution')}${undone}.`;
}

const RESOLUTIONS = {
  booked: { action: 'processed', title: 'If the file is wrong' },
  absent: { action: 'not_processed', title: 'If the file is not whole' },
} as const;

export async function showApply(
  c: PageContext,
  comparison: ComparedFile,
  only: Only,
  reason: Reason,
): Promise<Response> {
  const words = wordsOf(c.var.settings);
  const outlook = await c.var.books.use((books) => comparison.result.outlook(books, only));
  const sending = describeToDeliver(await c.var.books.use((books) => comparison.result.toDeliver(books, only)));
  const { findings } = comparison.result.summary;
  const here = comparison.path;
  const kinds = only ? [only] : (['booked', 'absent'] as const);
  const count = countOf(comparison, kinds);
  const records = await c.var.books.use((books) => comparison.result.toRecord(books));
  const recorded = records.filter(({ finding }) => finding !== 'agreed').length;
  const others = countOf(comparison) - countOf(comparison, ['booked', 'absent']) - recorded;
  const label = count > 0 ? `Apply to ${countedEntries(count)}` : 'Record as reconciled';
  const values = { comparison: comparison.id, only };
  const fates = [
    { fate: 'Will leave the worklist', money: outlook.leaves },
    { fate: `Will stay as undelivered, since ${words.host} lacks them`, money: outlook.staysUndelivered },
    { fate: 'Will stay as they are', money: outlook.staysAsItIs },
  ];
  const page = (
    <div class="stack narrow">
      <StepHeading
        step="Apply"
        about="These are resolved as one run, which can be undone later from the audit trail."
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
            title={`${countedEntries(findings[kind].count)} will be marked as ${RESOLUTIONS[kind].action.replace('_', ' ')}`}
            aside={<span class="figure">{moneyText(findings[kind])}</span>}
            body
          >
            <CostOfMistake {...RESOLUTIONS[kind]} money={findings[kind]} />
          </Card>
        ))}
      {recorded > 0 && (
        <Callout tone="warn" title={`The file disagrees with ${counted(recorded, words.sale)}`}>
          <p>
            Each one's page will say so. None is put on the worklist, and no money moves, so settle them from{' '}
            <a href={`${here}/findings.csv`}>the findings</a>.
          </p>
        </Callout>
      )}
      {others > 0 && (
        <Callout tone="warn" title={`${counted(others, 'other finding')} will not be kept`}>
          <p>
            They are left to you, and neither the worklist nor a {words.sale}'s page will show them.{' '}
            <a href={`${here}/findings.csv`}>Download the findings</a> before you close the file.
          </p>
        </Callout>
      )}
      {sending && <Callout tone="warn" title="Some of these are kept" lines={[text(sending)]} />}
      {findings.absent.count > 0 && (
        <p>
          <a href={href(`${here}/apply`, { only: only ? undefined : 'booked' })}>
            {only ? `Resolve the ${grouped(findings.absent.count)} absent too` : 'Resolve only what is booked'}
          </a>
        </p>
      )}
      <Confirm action={`${here}/apply`} values={values} reason={reason} label={label} back={here} />
    </div>
  );
  return showStep(c, page, reason.error ? 400 : 200);
}
