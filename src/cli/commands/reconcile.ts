import { createReadStream, statSync } from 'node:fs';
import { basename } from 'node:path';
import type { Loaded } from '../../config/load.ts';
import { commandActor } from '../../operations/actor.ts';
import type { DecimalMark } from '../../operations/amounts.ts';
import { withBooks } from '../../operations/books.ts';
import { counted, printable, table } from '../../operations/formats.ts';
import { describeMasking } from '../../operations/masking.ts';
import { type TypedPeriod, periodOf } from '../../operations/period.ts';
import { parseColumns } from '../../operations/reconcile/columns.ts';
import { FINDINGS, FINDING_KINDS, findingsCsv, findingsTable } from '../../operations/reconcile/findings.ts';
import { reconcile as compare } from '../../operations/reconcile/reconcile.ts';
import type { ReconciliationSummary } from '../../operations/reconcile/reconciliation.ts';
import { checkJustification } from '../../operations/resolve.ts';
import { describeMoney } from '../../operations/totals.ts';
import { type FormatOptions, print, printRows } from '../print.ts';
import { ProgressBar } from '../progress-bar.ts';

export interface ReconcileFlags extends FormatOptions, TypedPeriod {
  columns?: string;
  reversalTypes?: string;
  decimalMark?: DecimalMark;
  apply?: true;
  reason?: string;
  by?: string;
}

const STEPS = { reading: 'Reading the file', comparing: 'Comparing its rows', completing: 'Looking for what it lacks' };

export function reconcile({ settings }: Loaded, flags: ReconcileFlags, file: string): Promise<void> {
  const justification = { actor: commandActor(flags.by), reason: flags.reason ?? '' };
  if (flags.apply) checkJustification(justification);
  const stats = file === '-' ? undefined : statSync(file, { throwIfNoEntry: false });
  if (file !== '-' && (!stats || stats.isDirectory())) throw new Error(`there is no file ${file}`);
  const options = {
    ...periodOf(flags, Date.now()),
    columns: flags.columns === undefined ? undefined : parseColumns(flags.columns),
    reversalTypes: flags.reversalTypes?.split(','),
    decimalMark: flags.decimalMark,
  };

  return withBooks(settings, async (books) => {
    const bar = new ProgressBar();
    const source = stats
      ? { name: basename(file), chunks: createReadStream(file) }
      : { name: 'standard input', chunks: process.stdin };
    const result = await compare(books, source, {
      ...options,
      onProgress: ({ step, done, total }) => bar.show(STEPS[step], done, total ?? stats?.size),
    }).finally(() => bar.clear());
    try {
      // First, so that a reader of the output who leaves early cannot stop it.
      if (flags.apply) {
        await result.apply(books, justification);
        for (const line of describeMasking(justification, source.name)) console.error(line);
      }
      await printRows(result.findings(books), flags, { csv: findingsCsv, table: findingsTable });
      await print(describe(result.summary, flags), flags.json || flags.csv ? process.stderr : process.stdout);
    } finally {
      result.close();
    }
  });
}

async function* describe(summary: ReconciliationSummary, { apply }: ReconcileFlags): AsyncGenerator<string> {
  const { file, rows, agreed, findings, notes } = summary;
  yield `\n${printable(file)} has ${counted(rows, 'booking')}.\n`;
  const lines = [
    ['agreed', agreed, 'in the file as the proxy has it'] as const,
    ...FINDING_KINDS.map((kind) => [kind, findings[kind], FINDINGS[kind]] as const).filter(
      ([, { count }]) => count > 0,
    ),
  ];
  yield* table(lines, {
    headings: ['finding', 'count', 'total', 'meaning'],
    cellsOf: ([name, money, meaning]) => [name, money.count, describeMoney(money) || null, meaning],
    whenEmpty: '',
  });
  for (const note of notes) yield `${note}\n`;
  const { booked, absent } = findings;
  const resolutions = `${booked.count} as processed and ${absent.count} as not processed`;
  if (booked.count + absent.count === 0) yield 'There is nothing to resolve.\n';
  else if (apply) yield `Resolved ${resolutions}. \`unresolved reopen\` undoes each.\n`;
  else yield `Nothing was changed. With --apply and --reason, this resolves ${resolutions}.\n`;
}
