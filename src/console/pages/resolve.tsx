import { hash } from 'node:crypto';
import { Hono } from 'hono';
import type { Child } from 'hono/jsx';
import pLimit from 'p-limit';
import { TECH } from '../../ledger/entry.ts';
import { keptOf } from '../../ledger/kept.ts';
import { type AuditLine, type PastRun, canBeUndone, runById, undoableRecords } from '../../operations/audit.ts';
import type { Books } from '../../operations/books.ts';
import { makeChange, planChange } from '../../operations/change.ts';
import { idOf } from '../../operations/id-list.ts';
import { describeMasking, parseId, runIdOf } from '../../operations/input.ts';
import { linesOf } from '../../operations/listing.ts';
import {
  type Action,
  type Change,
  DONE,
  type Plan,
  type Result,
  describeMeanwhile,
  resolutionOf,
  responseCodes,
} from '../../operations/resolve.ts';
import { worklist } from '../../operations/worklist.ts';
import type { Notice } from '../access/sessions.ts';
import { requireResolver } from '../access/sign-in.ts';
import { Confirm, CostOfMistake, Field, Hidden } from '../components/forms.tsx';
import { Callout, Card, Heading } from '../components/surfaces.tsx';
import { PAGE_ROWS, Table } from '../components/table.tsx';
import { Time, adviceColumns, moneyText, referenceOf, text, withNote } from '../components/values.tsx';
import { type Env, type PageContext, Refusal, href, linkBack, localPath } from '../context.ts';
import { MAX_IDS, type Typed, justificationIn, typedIn } from '../form.ts';
import {
  ACTION_LABELS,
  counted,
  countedEntries,
  describeNote,
  grouped,
  inOwnWords,
  nameOfCode,
  wordsOf,
} from '../wording.ts';
import { worklistFilter } from './worklist.tsx';

const MAX_DETAILS = 5;

type EntryRow = NonNullable<Result['row']>;

interface Selection {
  action: Action;
  ids: number[];
  /** The run that is to be undone, whose entries those are. */
  run?: PastRun;
  back: string;
  typed: Typed;
}

/** Two confirmations of the same entries must not both find them unchanged. */
const oneAtATime = pLimit(1);

export const resolve = new Hono<Env>();

// By POST too, since more entries can be ticked than fit in an address.
resolve.on(['GET', 'POST'], '/', (c) =>
  c.var.books.use(async (books) => review(c, books, await selectionOf(c, books))),
);

resolve.post('/confirm', (c) =>
  c.var.books.use(async (books) => {
    const selection = await selectionOf(c, books);
    const { action, ids, run, back, typed } = selection;
    const [justification, reasonError] = justificationIn(c, typed);
    if (reasonError) {
      c.status(400);
      return review(c, books, selection, { reasonError });
    }
    return oneAtATime(async () => {
      const change = changeIn(selection, books);
      const plan = action === 'deliver' ? await planChange(books, ids, change) : undefined;
      if (versionOf(await books.search.byIds(ids), plan) !== typed.version) {
        c.status(409);
        return review(c, books, selection, { hasChanged: true });
      }
      const results: Result[] = [];
      for await (const result of makeChange(books, ids, change, justification)) results.push(result);
      const notice = await noticeOf(books, change, results);
      if (run?.findings && ids.length === 0) notice.title = `Run ${run.line.id} has been undone`;
      c.var.session.notice = { ...notice, details: [...describeMasking(justification), ...notice.details] };
      return c.redirect(back, 303);
    });
  }),
);

async function selectionOf(c: PageContext, books: Books): Promise<Selection> {
  requireResolver(c);
  const typed = await typedIn(c);
  const back = localPath(typed.back, '/worklist');
  const refuse = (title: string, advice: string): Refusal =>
    new Refusal(400, title, advice, { href: back, label: 'Go back' });
  const runId = typed.action === 'reopen' ? runIdOf(typed.run) : undefined;
  if (runId !== undefined) {
    const run = await runById(books, runId);
    if (!canBeUndone(run)) throw refuse('Nothing to undo', `Run ${run.line.id} has no resolution left to undo.`);
    return { action: 'reopen', ids: run.standing, run, back, typed };
  }
  const ids = new Set(typed.id?.split(',').map(idOf));
  if (typed.all) {
    // What has come since the page was made was not ticked.
    const filter = worklistFilter(c, typed);
    const untilMs = Math.min(filter.untilMs ?? Infinity, (parseId(typed.asOf ?? '') ?? c.var.clock.wallMs()) + 1);
    for await (const { id } of worklist(books, { ...filter, untilMs })) if (ids.add(id).size > MAX_IDS) break;
    if (ids.size > Number(typed.all))
      throw refuse('The list has grown', 'It has more entries than when you ticked them all. Look at it again.');
  }
  const action = (Object.keys(ACTION_LABELS) as Action[]).find((each) => each === typed.action);
  if (!action || ids.size === 0) throw refuse('Nothing is selected', 'Tick the entries, then choose what to do.');
  if (ids.size > MAX_IDS)
    throw refuse('Too many entries', `At most ${grouped(MAX_IDS)} can be resolved at once. Narrow the filter first.`);
  if (action === 'reopen' && typed.record !== undefined) {
    const [id = 0] = ids;
    const standing = (await undoableRecords(books, [id]))(id);
    const last = standing.at(-1);
    if (!last || !standing.some((record) => String(record.id) === typed.record))
      throw refuse('Nothing to undo', 'That resolution has already been undone, or a response has overruled it.');
    if (String(last.id) !== typed.record)
      throw refuse(
        'Nothing was undone',
        `The entry has been resolved again since, so undo that first. ${describeRecord(last, books)}`,
      );
  }
  return { action, ids: [...ids], back, typed };
}

function describeRecord({ action, user, by, reason, details }: AuditLine, { settings }: Books): string {
  const code = details.rspn ? ` (${nameOfCode(String(details.rspn))})` : '';
  return text(describeNote({ action, by: by ?? user, reason }, settings) + code) ?? '';
}

function changeIn({ action, run, typed }: Selection, { settings }: Books): Change {
  if (action === 'deliver') return { action, anyway: isAnyway(typed) };
  return run ? { action: 'reopen', run: run.line.id } : resolutionOf(settings, action, typed.rspn);
}

const isAnyway = (typed: Typed): boolean => typed.anyway === 'yes';

/** Changes when a response, a colleague or a second click changes any of the entries, or what a delivery overrules. */
function versionOf(rows: EntryRow[], plan: Plan | undefined): string {
  const states = rows.map(({ id, state, listed, resolutions, kept }) =>
    JSON.stringify([id, state, listed, resolutions, keptOf({ kept })?.asked]),
  );
  return hash('sha256', [...states.sort(), ...(plan?.held ? plan.warnings : [])].join(), 'base64url');
}

async function review(
  c: PageContext,
  books: Books,
  selection: Selection,
  { reasonError, hasChanged }: { reasonError?: string; hasChanged?: boolean } = {},
): Promise<Response> {
  const { action, ids, run, back, typed } = selection;
  const words = wordsOf(books.settings);
  const said = (line: string | undefined): string | null => text(line && inOwnWords(books.settings, line));
  const rows = await books.search.byIds(ids);
  const rowsById = new Map(rows.map((row) => [row.id, row]));
  const plan = await planChange(books, ids, changeIn(selection, books));
  const held = isAnyway(typed) ? [] : (plan.held ?? []);
  const unfit = new Set(plan.objections.map(({ id }) => id));
  const fit = rows.filter(({ id }) => !unfit.has(id));
  const lines = await linesOf(books, fit.slice(0, PAGE_ROWS));
  const leftOut = limited(
    plan.objections.map(({ id, objection }) => `${referenceOf({ id, ...rowsById.get(id) })} ${objection}.`),
  );
  const warnings = limited(plan.warnings).map(said);
  const what = countedEntries(plan.count);
  const isAny = plan.count > 0 || Boolean(run?.findings);
  const { title, meaning } = {
    deliver: { title: `Deliver ${what}`, meaning: said(plan.effect) },
    processed: {
      title: `Mark ${what} as processed`,
      meaning: `You say that ${words.host} has each one. Each leaves the worklist unless it is doubled, and is not sent again: the proxy answers any ${words.retransmission} itself.`,
    },
    not_processed: {
      title: `Mark ${what} as not processed`,
      meaning: `You say that ${words.host} has not booked any of them. Each stays on the worklist as undelivered, and the proxy forwards its next ${words.retransmission} to be booked.`,
    },
    close: {
      title: `Close ${what}`,
      meaning:
        'You say that the books have been put right. Each leaves the worklist, and is neither booked nor taken back.',
    },
    reopen: {
      title: run
        ? `Undo run ${run.line.id}${plan.count > 0 ? `, for ${what}` : ''}`
        : `Undo the last resolution of ${what}`,
      meaning: `Each goes back on the worklist as it was, so its money is open again. Nothing is taken back from ${words.host}.`,
    },
  }[action];
  const chosen = run
    ? { run: String(run.line.id), version: versionOf(rows, plan) }
    : { id: fit.map(({ id }) => id).join(), version: versionOf(fit, plan), anyway: typed.anyway, record: typed.record };
  const again = {
    action,
    back,
    anyway: typed.anyway,
    ...(run ? { run: run.line.id } : { id: ids.join(), record: typed.record }),
  };
  c.set('here', localPath(href('/resolve', again), back));
  const risk = action === 'reopen' ? 'What cannot be undone' : 'If this is wrong';
  const reason = { value: typed.reason, error: reasonError };
  const columns = adviceColumns(words);
  const undoableOf = await undoableRecords(books, action === 'reopen' ? lines.map(({ id }) => id) : []);
  const toUndo = ({ id }: { id: number }): Child => {
    const record = undoableOf(id).at(-1);
    return record ? withNote(describeRecord(record, books), <Time at={record.time} />) : 'That of another try of it';
  };

  return c.render(
    <div class="stack narrow">
      <Heading title={isAny ? title : 'Nothing to do'} about={plan.count > 0 && meaning} back={linkBack(back)} />
      {run && (
        <Callout
          tone="info"
          title={`Run ${run.line.id} is a ${run.line.action === 'reconcile' ? 'reconciliation' : 'bulk resolution'}`}
        >
          <p>
            {text(run.line.by ?? run.line.user)} made it on <Time at={run.line.time} />: {text(run.line.reason)}
          </p>
          {run.findings > 0 && (
            <p>
              This takes back {counted(run.findings, 'finding')} of its file, so each {words.sale}'s page will read as
              it did before. That moves no money.
            </p>
          )}
          {run.count > ids.length && (
            <p>
              Of its {grouped(run.count)} resolutions, {grouped(run.count - ids.length)} no longer stand.
            </p>
          )}
        </Callout>
      )}
      {hasChanged && (
        <Callout tone="warn" title="Something changed while you were looking" role="alert">
          <p>
            A response came, or someone resolved an entry, so nothing was done this time. This is how they stand now.
          </p>
        </Callout>
      )}
      {unfit.size > 0 && (
        <Callout tone="info" title={`${countedEntries(unfit.size)} will be left out`} lines={leftOut}>
          {held.length > 0 && (
            <form method="post" action="/resolve">
              <Hidden values={{ action, back, id: ids.join(), anyway: 'yes' }} />
              <button class="button">Review with the {grouped(held.length)} held back</button>
            </form>
          )}
        </Callout>
      )}
      {plan.count > 0 && (
        <>
          <Card title={what} aside={<span class="figure">{moneyText(plan)}</span>}>
            <div class="bounded">
              <Table
                caption="Entries to change"
                rows={lines}
                columns={[
                  columns.reference,
                  action === 'reopen' ? { label: 'What will be undone', class: 'prose', cell: toUndo } : columns.status,
                  lines.some(({ poi }) => poi) && columns.sender,
                  columns.type,
                  columns.amount,
                  action !== 'reopen' && columns.arrived,
                ]}
              />
            </div>
            {plan.count > lines.length && <footer class="muted">And {grouped(plan.count - lines.length)} more.</footer>}
          </Card>
          {plan.ofKept && <Callout tone="warn" title="Some of these are kept" lines={[said(plan.ofKept)]} />}
          {warnings.length > 0 && (
            <Callout
              tone={action === 'deliver' ? 'warn' : 'info'}
              title={`Look at the whole ${words.sale} first`}
              lines={warnings}
            />
          )}
          <CostOfMistake title={risk} action={action} money={plan} />
        </>
      )}
      {isAny && (
        <Confirm
          action="/resolve/confirm"
          values={{ action, back, ...chosen }}
          reason={reason}
          label={title}
          back={back}
        >
          {action === 'processed' && (
            <Field
              name="rspn"
              label={`What ${words.host} answered`}
              value={typed.rspn}
              hint={
                responseCodes(books.settings).includes(TECH)
                  ? 'After a technical fault it stays on the worklist, as undelivered.'
                  : undefined
              }
              options={responseCodes(books.settings).map((code) => [code, nameOfCode(code)])}
            />
          )}
        </Confirm>
      )}
    </div>,
    { title: ACTION_LABELS[action] },
  );
}

async function noticeOf(books: Books, change: Change, results: Result[]): Promise<Notice> {
  const { action } = change;
  const done = results.filter(({ objection }) => objection === undefined);
  const details = results.flatMap(({ id, row, objection, meanwhile }) => {
    const name = referenceOf({ id, ...row });
    if (objection !== undefined) return [`Left out: ${name} ${objection}.`];
    const isEventful = meanwhile && (meanwhile.answered > 0 || meanwhile.forwarded.length > 0);
    return meanwhile && (isEventful || results.length === 1)
      ? [`${name}: ${inOwnWords(books.settings, describeMeanwhile(meanwhile))}`]
      : [];
  });
  const [first] = action === 'reopen' || action === 'deliver' ? [] : done;
  const record = first && !first.run && (await undoableRecords(books, [first.id]))(first.id).at(-1);
  if (action === 'not_processed') details.push('What has not been delivered yet stays on the worklist as undelivered.');
  return {
    title: `${countedEntries(done.length)} ${DONE[action]}${'code' in change ? `: ${nameOfCode(change.code)}` : ''}`,
    ids: results.map(({ id }) => id),
    // After an undo, each of these is money that someone must follow up.
    details: action === 'reopen' ? details : limited(details),
    undo: record ? { id: first.id, record: record.id } : first?.run ? { run: first.run } : undefined,
  };
}

function limited(lines: string[]): string[] {
  const more = lines.length - MAX_DETAILS;
  return more > 0 ? [...lines.slice(0, MAX_DETAILS), `And ${grouped(more)} more.`] : lines;
}
