import { Hono } from 'hono';
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import {
  AUDIT_LISTING,
  type AuditFilter,
  type AuditLine,
  auditPage,
  auditTrail,
  undoableRecords,
  undoneAmong,
  verifyTrail,
} from '../../operations/audit.ts';
import type { AdviceFilter } from '../../operations/find.ts';
import { parseId } from '../../operations/input.ts';
import { Filters } from '../components/filters.tsx';
import { Badge, ButtonLink, Callout, Card, Empty, Heading } from '../components/surfaces.tsx';
import { PAGE_ROWS, Pager, PastTheEnd, Table, pageOf } from '../components/table.tsx';
import { EntryLink, Time, amountText, text, withNote } from '../components/values.tsx';
import { type Env, href } from '../context.ts';
import { downloadCsv } from '../download.ts';
import { readFilter, requireFilter } from '../filter.ts';
import { type Typed, only, typedIn } from '../form.ts';
import { PERIOD, settlingPeriod } from '../period.ts';
import { capitalised, counted } from '../wording.ts';

const FILTERS = ['txRef', 'person', 'id', 'record', 'run', ...PERIOD] as const;

function auditFilterOf(
  { id, sinceMs, untilMs }: AdviceFilter,
  { txRef, person, record, run, runs }: Typed,
): AuditFilter {
  const entries = id === undefined ? undefined : [id];
  const actions = runs ? (['reconcile', 'bulk_resolution'] as const) : undefined;
  return { sinceMs, untilMs, entries, txRef, person, actions, id: parseId(record ?? ''), run: parseId(run ?? '') };
}

const isRun = ({ id, details }: AuditLine): boolean => details.run === id;

export const audit = new Hono<Env>();

audit.get('/audit.csv', async (c) => {
  const typed = await typedIn(c);
  const filter = auditFilterOf(requireFilter(c, typed), typed);
  return downloadCsv(c, 'audit.csv', AUDIT_LISTING, (books) => auditTrail(books, filter));
});

audit.get('/audit', settlingPeriod, async (c) => {
  const typed = await typedIn(c);
  const asked = only(typed, [...FILTERS, 'runs']);
  const { filter, mistakes } = readFilter(c, asked);
  const page = pageOf(typed.page);
  const { lines, hasMore, verified, undone, undoableOf } = await c.var.books.use(async (books) => {
    const found = filter ? await auditPage(books, auditFilterOf(filter, asked), page) : { lines: [], hasMore: false };
    return {
      ...found,
      undone: await undoneAmong(
        books,
        found.lines.filter(isRun).map(({ id }) => id),
      ),
      undoableOf: await undoableRecords(
        books,
        found.lines.flatMap(({ entry }) => entry ?? []),
      ),
      verified: typed.verify ? await verifyTrail(books) : undefined,
    };
  });
  const faults = verified?.faults.slice(0, PAGE_ROWS).map(linkedFault) ?? [];
  const undo = (line: AuditLine): Child => {
    const { id, entry } = line;
    const link = (label: string, what: Typed): Child =>
      c.var.session.user.mayChange ? (
        <a href={href('/resolve', { action: 'reopen', ...what, back: c.var.here })}>{label}</a>
      ) : null;
    if (isRun(line)) return undone.has(id) ? 'Undone' : link(`Undo run ${id}…`, { run: String(id) });
    const isLast = undoableOf(entry).at(-1)?.id === id;
    const { run } = line.details;
    const ofRun = run && <small>{link(`Undo run ${run}…`, { run: String(run) })}</small>;
    return isLast ? [link('Undo…', { id: String(entry), record: String(id) }), ofRun] : null;
  };

  if (!filter) c.status(400);
  return c.render(
    <>
      <Heading title="Audit trail" about="Who changed what, when and why. Records are only ever added.">
        <ButtonLink href={href('/audit', { ...asked, runs: asked.runs ? undefined : 'yes' })}>
          {asked.runs ? 'Show all records' : 'Show only runs'}
        </ButtonLink>
        <ButtonLink href={href('/audit', { ...asked, verify: 'yes' })}>Verify the trail</ButtonLink>
        {lines.length > 0 && <ButtonLink href={href('/audit.csv', asked)}>Download CSV</ButtonLink>}
      </Heading>
      {verified?.faults.length === 0 && (
        <Callout tone="good" title="The trail is whole" role="status">
          <p>Of {counted(verified.records, 'record')}, none has been changed or removed.</p>
        </Callout>
      )}
      {faults.length > 0 && <Callout tone="bad" title="The trail does not verify" role="alert" lines={faults} />}
      <Card>
        <Filters
          names={FILTERS}
          typed={typed}
          mistakes={mistakes}
          kept={only(typed, ['runs'])}
          hasResults={lines.length > 0}
        />
        {lines.length > 0 ? (
          <>
            <Table
              caption="Records"
              rows={lines}
              columns={[
                { label: 'Record', class: 'number', cell: ({ id }) => id },
                { label: 'When', cell: ({ time }) => <Time at={time} /> },
                {
                  label: 'What',
                  cell: (line) =>
                    withNote(
                      <Badge tone="plain">{text(capitalised(line.action.replaceAll('_', ' ')))}</Badge>,
                      undo(line),
                    ),
                },
                { label: 'About', cell: (line) => <About {...line} /> },
                {
                  label: 'Who',
                  class: 'prose',
                  cell: ({ user, by }) => withNote(text(user), by && by !== user && `for ${text(by)}`),
                },
                { label: 'Why', class: 'prose', cell: ({ reason }) => text(reason) },
              ]}
            />
            <footer>
              <Pager page={page} shown={lines.length} hasMore={hasMore} query={asked} />
            </footer>
          </>
        ) : page.number > 1 ? (
          <PastTheEnd page={page} query={asked} />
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

function linkedFault(fault: string): Child {
  const [, record, rest] = /^record (\d+)( (?!was removed).*)/s.exec(fault) ?? [];
  return record
    ? [<a href={href('/audit', { record, verify: 'yes' })}>Record {record}</a>, text(rest)]
    : capitalised(fault);
}

function About({ entry, details }: AuditLine): JSX.Element {
  const { txRef, poi, amount, currency, rspn, finding, run } = details;
  const parts =
    entry === null
      ? Object.entries(details).map(
          ([name, value]) =>
            value !== null &&
            !['run', 'layout', 'sha256'].includes(name) &&
            text(`${name} ${name === 'as' ? String(value).replace('_', ' ') : value}`),
        )
      : [
          poi && text(String(poi)),
          amount && amountText(String(amount), String(currency ?? '')),
          rspn && text(String(rspn)),
          finding && text(String(finding)),
        ];
  return (
    <>
      {entry !== null && <EntryLink id={entry} txRef={txRef ? String(txRef) : null} />}
      <small>
        {run && <a href={href('/audit', { run })}>Run {text(String(run))}</a>}
        {run && ' · '}
        {parts.filter(Boolean).join(' · ')}
      </small>
    </>
  );
}
