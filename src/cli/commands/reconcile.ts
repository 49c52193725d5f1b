import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import type { Loaded } from '../../config/load.ts';
import { describeUndoing } from '../../operations/audit.ts';
import { withBooks } from '../../operations/books.ts';
import { counted, printable, table } from '../../operations/formats.ts';
import {
  InputError,
  type TypedPeriod,
  checkJustification,
  commandActor,
  describeMasking,
  periodOf,
} from '../../operations/input.ts';
import { describeToDeliver } from '../../operations/kept.ts';
import type { ControlTotals } from '../../operations/reconcile/control-totals.ts';
import { FINDINGS, FINDING_KINDS, FINDING_LISTING } from '../../operations/reconcile/findings.ts';
import { type Layout, type TypedLayout, layoutOf, layoutSettings } from '../../operations/reconcile/layout.ts';
import { reconcile as compare } from '../../operations/reconcile/reconcile.ts';
import type { Only, ReconciliationSummary } from '../../operations/reconcile/reconciliation.ts';
import { type Money, describeMoney } from '../../operations/totals.ts';
import { type WorklistCounts, worklistCounts } from '../../operations/worklist.ts';
import { type FormatOptions, ProgressBar, print, printRows } from '../print.ts';
import { describeOpen } from './report.ts';

interface ReconcileFlags extends FormatOptions, TypedPeriod, TypedLayout, ControlTotals {
  apply?: true;
  only?: Only;
  reason?: string;
  by?: string;
  summary?: true;
  exitCode?: true;
}

/** What `--summary --json` prints. The field names are a promise to users. */
interface RunSummary extends ReconciliationSummary {
  /** These two are null without `--apply`. */
  run: number | null;
  applied: Record<'booked' | 'absent' | 'changed', number> | null;
  /** How many findings it has put on record, or would. */
  recorded: number;
  /** What the proxy sends by itself once the absent are resolved. */
  toDeliver: Money;
  open: WorklistCounts;
  needsPerson: boolean;
}

const STEPS = { reading: 'Reading the file', comparing: 'Comparing its rows', completing: 'Looking for what it lacks' };
const NEEDS_PERSON = 3;

export function reconcile({ settings }: Loaded, flags: ReconcileFlags, [file = '']: string[]): Promise<void> {
  const justification = { actor: commandActor(flags.by), reason: flags.reason ?? '' };
  if (flags.apply) checkJustification(justification);
  if (flags.summary && flags.csv) throw new InputError('expected --json with it, or no format', 'summary');
  const stats = file === '-' ? undefined : statSync(file, { throwIfNoEntry: false });
  if (file !== '-' && (!stats || stats.isDirectory())) throw new Error(`there is no file ${file}`);
  const layout = { ...settings.reconcile, ...layoutOf(flags) };
  const { expectRows, expectTotal } = flags;
  const options = { ...periodOf(flags, Date.now()), layout, expectRows, expectTotal };

  return withBooks(settings, async (books) => {
    const bar = new ProgressBar();
    const source = stats
      ? { name: basename(file), chunks: createReadStream(file) }
      : { name: 'standard input', chunks: process.stdin };
    const result = await compare(books, source, {
      ...options,
      onProgress: (step, done, total) => bar.show(STEPS[step], done, total ?? stats?.size),
    }).finally(() => bar.clear());
    try {
      const toDeliver = await result.toDeliver(books, flags.only);
      const warning = describeToDeliver(toDeliver);
      if (flags.apply && warning) console.error(printable(warning));
      // First, so that a reader of the output who leaves early cannot stop it.
      const onBegun = (run: number): void => console.error(`Run ${run} has begun.`);
      const applied = flags.apply && (await result.apply(books, justification, flags.only, onBegun));
      const summary: RunSummary = {
        ...result.summary,
        run: applied?.run ?? null,
        applied: applied
          ? { booked: applied.booked.length, absent: applied.absent.length, changed: applied.changed.length }
          : null,
        recorded: applied?.recorded ?? (await result.toRecord(books)).length,
        toDeliver,
        open: await worklistCounts(books),
        needsPerson: await result.needsPerson(books),
      };
      if (flags.exitCode && summary.needsPerson) process.exitCode = NEEDS_PERSON;
      const output = flags.json || flags.csv ? process.stderr : process.stdout;
      if (summary.misfit !== null) await print([`${summary.misfit}\n\n`], output);
      for (const line of applied ? describeMasking(justification, source.name) : []) console.error(line);
      if (flags.summary && flags.json) return await print([`${JSON.stringify(summary)}\n`]);
      if (!flags.summary) {
        await printRows(result.findings(books), flags, FINDING_LISTING);
        await print(['\n'], output);
      }
      await print(describe(summary, layout, flags.only), output);
    } finally {
      result.close();
    }
  });
}

async function* describe(summary: RunSummary, given: Layout, only: Only): AsyncGenerator<string> {
  const { file, rows, passedOver, layout, agreed, findings, misfit, notes, open } = summary;
  const leftOut = layout.where ? `, and ${counted(passedOver.leftOut, 'row')} that --where leaves out` : '';
  yield `${printable(file)} has ${counted(rows, 'booking')}${leftOut}.\n`;
  const lines = [
    ['agreed', agreed, 'in the file as the proxy has it'] as const,
    ...FINDING_KINDS.map((kind) => [kind, findings[kind], FINDINGS[kind]] as const).filter(
      ([, { count }]) => count > 0,
    ),
  ];
  yield* table(lines, {
    tableColumns: ['finding', 'count', 'total', 'meaning'],
    cellsOf: ([name, money, meaning]) => [name, money.count, describeMoney(money) || null, meaning],
  });
  for (const note of notes) if (note !== misfit) yield `${note}\n`;
  if ([given.columns, given.headerRow, given.separator].includes(undefined))
    yield `It was read with this layout, which you can save in the settings:\n${layoutSettings(layout)}`;
  yield* describeResolutions(summary, only);
  yield* describeOpen(open);
}

function* describeResolutions(
  { findings, applied, run, recorded, toDeliver }: RunSummary,
  only: Only,
): Generator<string> {
  const {
    booked,
    absent,
    changed = 0,
  } = applied ?? { booked: findings.booked.count, absent: only ? 0 : findings.absent.count };
  const resolutions = `${booked} as processed and ${absent} as not processed`;
  if (booked + absent === 0) yield 'There is nothing to resolve.\n';
  else if (run === null) yield `Nothing was changed. With --apply and --reason, this resolves ${resolutions}.\n`;
  else yield `Resolved ${resolutions}. ${describeUndoing(run)}\n`;
  const records = `${counted(recorded, 'finding')} for \`find\` and the console to show`;
  if (recorded > 0 && run === null) yield `With --apply, this records ${records}.\n`;
  else if (recorded > 0 && run !== null)
    yield `Recorded ${records}.${booked + absent > 0 ? '' : ` ${describeUndoing(run)}`}\n`;
  if (absent > 0) yield 'What the host has not processed stays on the worklist, as undelivered.\n';
  const warning = describeToDeliver(toDeliver);
  if (run === null && warning) yield `${printable(warning)}\n`;
  if (only && findings.absent.count > 0)
    yield `--only booked leaves the ${findings.absent.count} absent as they are.\n`;
  if (changed > 0) yield `${counted(changed, 'entry', 'entries')} changed meanwhile, so compare the file again.\n`;
}
