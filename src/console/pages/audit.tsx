import { Hono } from 'hono';
import { AUDIT_LISTING, type AuditLine, auditPage, auditTrail, verifyTrail } from '../../operations/audit.ts';
import { Filters } from '../components/forms.tsx';
import { Badge, ButtonLink, Callout, Card, Empty, Heading } from '../components/surfaces.tsx';
import { PAGE_ROWS, Pager, Table, pageOf } from '../components/table.tsx';
import { Time, text, withNote } from '../components/values.tsx';
import { type Env, href } from '../context.ts';
import { downloadCsv } from '../download.ts';
import { only, readFilter, requireFilter, typedIn } from '../form.ts';
import { capitalised, counted } from '../wording.ts';

const FILTERS = ['id', 'since', 'until'] as const;

export const audit = new Hono<Env>();

audit.get('/audit.csv', async (c) => {
  const { id, sinceMs, untilMs } = requireFilter(c, await typedIn(c));
  return downloadCsv(c, 'audit.csv', AUDIT_LISTING, (books) => auditTrail(books, { entry: id, sinceMs, untilMs }));
});

audit.get('/audit', async (c) => {
  const typed = await typedIn(c);
  const asked = only(typed, [...FILTERS, 'runs']);
  const actions = typed.runs ? (['reconcile', 'bulk_resolution'] as const) : undefined;
  const { filter, mistakes } = readFilter(c, asked);
  const page = pageOf(typed.page);
  const { lines, hasMore, verified } = await c.var.books.use(async (books) => ({
    ...(filter
      ? await auditPage(books, { entry: filter.id, sinceMs: filter.sinceMs, untilMs: filter.untilMs, actions }, page)
      : { lines: [], hasMore: false }),
    verified: typed.verify ? await verifyTrail(books) : undefined,
  }));

  const faults = verified?.faults.slice(0, PAGE_ROWS).map(capitalised) ?? [];

  if (!filter) c.status(400);
  return c.render(
    <>
      <Heading title="Audit trail" about="Who changed what, when and why. Records are only ever added.">
        <ButtonLink href={href('/audit', { ...asked, runs: actions ? undefined : 'yes' })}>
          {actions ? 'Show all records' : 'Show only runs'}
        </ButtonLink>
        <ButtonLink href={href('/audit', { ...asked, verify: 'yes' })}>Verify the trail</ButtonLink>
        {lines.length > 0 && !actions && <ButtonLink href={href('/audit.csv', asked)}>Download CSV</ButtonLink>}
      </Heading>
      {verified?.faults.length === 0 && (
        <Callout tone="good" title="The trail is whole" role="status">
          <p>Of {counted(verified.records, 'record')}, none has been changed or removed.</p>
        </Callout>
      )}
      {faults.length > 0 && <Callout tone="bad" title="The trail does not verify" role="alert" lines={faults} />}
      <Card>
        <Filters names={FILTERS} typed={typed} mistakes={mistakes} kept={only(typed, ['runs'])} />
        {lines.length > 0 ? (
          <>
            <Table
              caption="Records"
              rows={lines}
              columns={[
                { label: 'When', cell: ({ time }) => <Time at={time} /> },
                {
                  label: 'What',
                  cell: ({ action }) => <Badge tone="plain">{text(capitalised(action.replaceAll('_', ' ')))}</Badge>,
                },
                {
                  label: 'About',
                  cell: (line) => (
                    <>
                      {line.entry !== null && (
                        <a href={`/advices/${line.entry}`}>
                          {text(String(line.details.txRef ?? `Entry ${line.entry}`))}
                        </a>
                      )}
                      {line.details.run === line.id &&
                        (c.var.session.user.mayChange ? (
                          <a href={href('/resolve', { action: 'reopen', run: line.id, back: '/audit' })}>
                            Undo run {line.id}…
                          </a>
                        ) : (
                          `Run ${line.id}`
                        ))}
                      <small>{text(detailsOf(line))}</small>
                    </>
                  ),
                },
                { label: 'Who', cell: ({ user, by }) => withNote(text(user), by && by !== user && `for ${text(by)}`) },
                { label: 'Why', cell: ({ reason }) => text(reason) },
              ]}
            />
            <footer>
              <Pager page={page} shown={lines.length} hasMore={hasMore} query={asked} />
            </footer>
          </>
        ) : (
          <Empty icon="clock" title={Object.keys(asked).length > 0 ? 'No record fits' : 'Nothing has been changed yet'}>
            Each resolution, undo, reconciliation, restore and change of mode is recorded here.
          </Empty>
        )}
      </Card>
    </>,
    { title: 'Audit trail' },
  );
});

function detailsOf({ entry, details }: AuditLine): string {
  const { poi, amount, currency, rspn, run } = details;
  const parts =
    entry === null
      ? Object.entries(details).map(
          ([name, value]) => value !== null && !['run', 'layout'].includes(name) && `${name} ${value}`,
        )
      : [poi, amount && `${amount} ${currency ?? ''}`, rspn, run && `run ${run}`];
  return parts.filter(Boolean).join(' · ');
}
