import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import pLimit from 'p-limit';
import { maskCardNumbers } from '../../../ledger/card-numbers.ts';
import { InputError, describeMasking } from '../../../operations/input.ts';
import { type Preview, previewFile } from '../../../operations/reconcile/booking-file.ts';
import { FINDING_LISTING } from '../../../operations/reconcile/findings.ts';
import type { Layout } from '../../../operations/reconcile/layout.ts';
import { reconcile } from '../../../operations/reconcile/reconcile.ts';
import { randomId } from '../../access/sessions.ts';
import { requireResolver } from '../../access/sign-in.ts';
import { type Env, type PageContext, Refusal } from '../../context.ts';
import { csvHeaders, downloadCsv } from '../../download.ts';
import { type Typed, formOf, justificationIn, mistakeIn, typedIn } from '../../form.ts';
import { instantText, readPeriod } from '../../period.ts';
import { counted, countedEntries, grouped, inOwnWords } from '../../wording.ts';
import { ColumnsPage, firstChoices, lastAppliedLayout, layoutIn, readChoices } from './columns.tsx';
import { showApply, showFindings } from './findings.tsx';
import { showStep } from './steps.tsx';
import {
  type ComparedFile,
  MAX_UPLOAD_BYTES,
  TOO_LARGE,
  type Trouble,
  type Upload,
  UploadPage,
  type Uploads,
} from './uploads.tsx';

/** For the form around the file. */
const ENVELOPE_BYTES = 16_384;
const MAX_NAME_LENGTH = 200;

export function reconcileRoutes(uploads: Uploads): Hono<Env> {
  const routes = new Hono<Env>();
  // Each takes several times its file in memory.
  const [receiving, comparing] = [pLimit(2), pLimit(1)];

  /** By the name of whoever compared with it last. */
  const layouts = new Map<string, Layout>();

  async function add(c: PageContext, name: string, content: Uint8Array, period: Typed = {}): Promise<Response> {
    const { session, settings, books } = c.var;
    const remembered = layouts.get(session.user.name) ?? (await books.use(lastAppliedLayout));
    const choices = await firstChoices({ name, chunks: [content] }, remembered, settings.reconcile);
    return c.redirect(`/reconcile/${uploads.add(session, name, content, { ...choices, ...period }).id}/columns`, 303);
  }

  function uploadOf(c: PageContext): Upload {
    const upload = uploads.of(c.var.session);
    if (upload && upload.id === c.req.param('id')) return upload;
    const next = { href: '/reconcile', label: 'Upload it again' };
    throw new Refusal(410, 'The file is no longer here', 'It lay unused for too long, or made way for another.', next);
  }

  routes.get('/', (c) => showStep(c, <UploadPage earlier={uploads.of(c.var.session)} />));

  routes.post(
    '/',
    (_c, next) => receiving(next),
    bodyLimit({
      maxSize: MAX_UPLOAD_BYTES + ENVELOPE_BYTES,
      onError: (c) => showStep(c, <UploadPage error={TOO_LARGE} />, 413),
    }),
    async (c) => {
      const file = (await formOf(c)).get('file');
      if (!(file instanceof File) || file.size === 0)
        return showStep(c, <UploadPage error="Choose a file that is not empty." />, 400);
      const name = maskCardNumbers(file.name).slice(0, MAX_NAME_LENGTH);
      const content = new Uint8Array(await file.arrayBuffer());
      return add(c, name, content).catch((error: unknown) => showStep(c, <UploadPage error={mistakeIn(error)} />, 400));
    },
  );

  routes.on(['GET', 'POST'], '/sample', (c) => {
    const { sample } = c.var;
    if (!sample) return c.notFound();
    if (c.req.method !== 'POST') return c.body(sample.content.toString(), 200, csvHeaders(sample.name));
    const [since, until] = [sample.sinceMs, sample.untilMs].map(instantText);
    return add(c, sample.name, sample.content, { since, until });
  });

  routes.get('/:id/columns', async (c) => {
    const upload = uploadOf(c);
    const preview = await previewOf(upload).catch((error: unknown) => {
      upload.trouble = troubleOf(c, error);
      return previewFile(upload.source, {});
    });
    return showStep(c, <ColumnsPage upload={upload} preview={preview} />, upload.trouble ? 400 : 200);
  });

  // It always ends in a redirect, so that the browser can go back to the form.
  routes.post('/:id/columns', async (c) => {
    const upload = uploadOf(c);
    const path = `/reconcile/${upload.id}`;
    upload.choices = readPeriod(c, await typedIn(c), 'proof').settled;
    upload.trouble = undefined;
    try {
      if (upload.choices.preview ?? upload.choices.digits) return c.redirect(`${path}/columns`, 303);
      const { options, mistakes } = readChoices(c, upload.choices);
      if (!options) upload.trouble = { mistakes };
      else
        await comparing(async () => {
          upload.comparison?.result.close();
          upload.comparison = undefined;
          const result = await c.var.books.use((books) => reconcile(books, upload.source, options));
          upload.comparison = { id: randomId(), result, path };
          if (result.summary.misfit === null) layouts.set(c.var.session.user.name, result.summary.layout);
        });
    } catch (error) {
      upload.trouble = troubleOf(c, error);
    }
    return c.redirect(upload.trouble ? `${path}/columns` : path, 303);
  });

  const withFindings =
    (handle: (c: PageContext, comparison: ComparedFile) => Promise<Response>) => (c: PageContext) => {
      const { id, comparison } = uploadOf(c);
      return comparison ? handle(c, comparison) : c.redirect(`/reconcile/${id}/columns`, 303);
    };

  routes.get('/:id', withFindings(showFindings));

  routes.get(
    '/:id/findings.csv',
    withFindings((c, { result }) => downloadCsv(c, 'findings.csv', FINDING_LISTING, (books) => result.findings(books))),
  );

  routes.on(
    ['GET', 'POST'],
    '/:id/apply',
    withFindings(async (c, comparison) => {
      requireResolver(c);
      const here = comparison.path;
      const typed = await typedIn(c);
      if (comparison.run !== undefined)
        throw new Refusal(
          409,
          'Nothing more was changed',
          `These findings have been applied, as run ${comparison.run}.`,
          { href: here, label: 'See the findings' },
        );
      const only = typed.only === 'booked' ? 'booked' : undefined;
      if (c.req.method !== 'POST') return showApply(c, comparison, only, { value: typed.reason });
      const [justification, error] = justificationIn(c, typed);
      if (error) return showApply(c, comparison, only, { value: typed.reason, error });
      const refuse = (cause: string): never => {
        throw new Refusal(409, 'Nothing was changed', cause, { href: `${here}/columns`, label: 'Compare again' });
      };
      if (typed.comparison !== comparison.id) refuse('The file has been compared again since you saw those findings.');
      // In turn, so that a second click finds it applied, and no new comparison closes it meanwhile.
      const applied = await comparing(async () => {
        if (comparison.run !== undefined) return undefined;
        const outlook = await c.var.books.use((books) => comparison.result.outlook(books, only));
        const done = await c.var.books.use((books) => comparison.result.apply(books, justification, only));
        comparison.run = done.run;
        return { ...done, outlook };
      }).catch((error: unknown) => refuse(mistakeIn(error)));
      if (!applied) return c.redirect(here, 303);
      const { booked, absent, changed, run, recorded, outlook } = applied;
      const left = Math.min(booked.length, outlook.leaves.count);
      const stay = booked.length + absent.length - left;
      c.var.session.notice = {
        title: `${countedEntries(left)} left the worklist${stay > 0 ? `, and ${grouped(stay)} stayed on it` : ''}`,
        details: [
          `${booked.length} marked as processed, and ${absent.length} as not processed.`,
          ...(absent.length > 0 ? ['What is not processed stays as undelivered, since it is still to be booked.'] : []),
          ...(recorded > 0 ? [`${counted(recorded, 'finding')} put on record.`] : []),
          ...(changed.length > 0 ? [`${changed.length} changed meanwhile, so compare the file again.`] : []),
          ...describeMasking(justification),
        ],
        ids: [...booked, ...absent],
        undo: booked.length + absent.length + recorded > 0 ? { run } : undefined,
      };
      return c.redirect(here, 303);
    }),
  );
  return routes;
}

const previewOf = async ({ source, choices }: Upload): Promise<Preview> => previewFile(source, layoutIn(choices));

function troubleOf(c: PageContext, error: unknown): Trouble {
  const fault = inOwnWords(c.var.settings, mistakeIn(error));
  const field = error instanceof InputError && error.field;
  return { fault, mistakes: field ? { [field === 'decimalMark' ? 'amountForm' : field]: fault } : {} };
}
