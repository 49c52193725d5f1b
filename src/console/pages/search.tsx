import { Hono } from 'hono';
import { type AdviceFilter, find, findPage } from '../../operations/find.ts';
import { ADVICE_LISTING } from '../../operations/listing.ts';
import { DAY_MS } from '../../runtime/clock.ts';
import { REACH, startOfReach } from '../busy-periods.ts';
import { Filters } from '../components/forms.tsx';
import { Badge, ButtonLink, Callout, Card, Empty, Heading } from '../components/surfaces.tsx';
import { Pager, Table, pageOf } from '../components/table.tsx';
import { Time, adviceColumns } from '../components/values.tsx';
import { type Env, href } from '../context.ts';
import { downloadCsv } from '../download.ts';
import { only, readFilter, requireFilter, typedIn } from '../form.ts';
import { capitalised, counted, grouped, wordsOf } from '../wording.ts';

const FILTERS = ['txRef', 'poi', 'merchant', 'authCode', 'amount', 'id', 'since', 'until'] as const;

function lacksIndex({ id, txRef, poi, merchant, authCode, amount }: AdviceFilter): boolean {
  return (id ?? txRef ?? poi) === undefined && (merchant ?? authCode ?? amount) !== undefined;
}

export const search = new Hono<Env>();

search.get('/search.csv', async (c) => {
  const filter = requireFilter(c, await typedIn(c));
  return downloadCsv(c, 'search.csv', ADVICE_LISTING, (books) => find(books, filter));
});

search.get('/search', async (c) => {
  const { settings } = c.var;
  const words = wordsOf(settings);
  const typed = await typedIn(c);
  const asked = only(typed, FILTERS);
  const isFiltered = Object.keys(asked).length > 0;
  const { filter, mistakes } = readFilter(c, asked);
  const page = pageOf(typed.page);
  const { lines, hasMore, startMs } = await c.var.books.use(async (books) => {
    if (!filter) return { lines: [], hasMore: false, startMs: undefined };
    const startMs = lacksIndex(filter) && !typed.all ? await startOfReach(books, filter) : undefined;
    return { startMs, ...(await findPage(books, { ...filter, sinceMs: startMs ?? filter.sinceMs }, page)) };
  });
  const columns = adviceColumns(words);
  const keptDays = Math.floor((settings.retention + settings.summaryRetention) / DAY_MS);

  if (!filter) c.status(400);
  return c.render(
    <>
      <Heading title="Search" about={`Find any ${words.advice}, and see whether ${words.host} got it once.`}>
        {isFiltered && lines.length > 0 && <ButtonLink href={href('/search.csv', asked)}>Download CSV</ButtonLink>}
      </Heading>
      <Card>
        <Filters isSearch names={FILTERS} typed={typed} mistakes={mistakes} />
      </Card>
      {startMs !== undefined && (
        <Callout
          tone="warn"
          title={`${lines.length > 0 ? 'These are only from' : 'Nothing was found in'} the latest ${grouped(REACH)} ${words.advice}s`}
        >
          <p>
            They go back to <Time at={startMs} />. Add a {words.sender} or a reference, or{' '}
            <a href={href('/search', { ...asked, all: 'yes' })}>search them all</a>, which can take some seconds.
          </p>
        </Callout>
      )}
      {lines.length > 0 && (
        <Card title={isFiltered ? 'Found, newest first' : `The latest ${words.advice}s`}>
          <Table
            caption={`${capitalised(words.advice)}s`}
            rows={lines}
            columns={[
              columns.reference,
              columns.status,
              lines.some(({ poi }) => poi) && columns.sender,
              columns.type,
              columns.amount,
              {
                label: 'Forwarded',
                class: 'number',
                cell: ({ forwarded }) =>
                  (forwarded ?? 0) > 1 ? <Badge tone="warn">{forwarded} times</Badge> : (forwarded ?? 'Not known'),
              },
              { label: 'Stopped', class: 'number', cell: ({ stopped }) => stopped ?? 'Not known' },
              columns.arrived,
            ]}
          />
          <footer>
            <Pager page={page} shown={lines.length} hasMore={hasMore} query={{ ...asked, all: typed.all }} />
          </footer>
        </Card>
      )}
      {filter && lines.length === 0 && startMs === undefined && (
        <Card>
          <Empty icon="search" title={isFiltered ? 'Nothing was found' : `No ${words.advice}s yet`}>
            {isFiltered && 'Each field must match whole, though letter case and leading zeros do not count. '}
            The proxy keeps each {words.advice} for about {counted(keptDays, 'day')}.
          </Empty>
        </Card>
      )}
    </>,
    { title: 'Search' },
  );
});
