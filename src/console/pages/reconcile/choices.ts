import { auditPage } from '../../../operations/audit.ts';
import type { Books } from '../../../operations/books.ts';
import { InputError } from '../../../operations/input-error.ts';
import { previewFile } from '../../../operations/reconcile/booking-file.ts';
import type { FileSource } from '../../../operations/reconcile/csv-file.ts';
import { type Layout, columnsText, layoutOf, parseColumns } from '../../../operations/reconcile/layout.ts';
import type { ReconcileOptions } from '../../../operations/reconcile/reconcile.ts';
import type { PageContext } from '../../context.ts';
import { type Mistakes, type Typed, only, readFilter } from '../../form.ts';

/** The form of columns, to and from a layout. */

export const PERIOD = ['since', 'until'] as const;

/** The options are undefined if there is any mistake. */
export function readChoices(c: PageContext, typed: Typed): { options?: ReconcileOptions; mistakes: Mistakes } {
  const { filter, mistakes } = readFilter(c, only(typed, PERIOD));
  for (const name of ['txRef', 'amount']) if (!typed[name]) mistakes[name] = 'Choose a column.';
  if (Boolean(typed.since) !== Boolean(typed.until))
    mistakes[typed.since ? 'until' : 'since'] = 'Give both times, or neither.';
  if (Object.keys(mistakes).length > 0) return { mistakes };
  const { expectRows, expectTotal } = typed;
  const period = { sinceMs: filter?.sinceMs, untilMs: filter?.untilMs };
  return { options: { layout: layoutIn(typed), ...period, expectRows, expectTotal }, mistakes };
}

export function layoutIn(typed: Typed): Layout {
  const { amountForm, amount, where } = typed;
  const columns = {
    ...only(typed, ['poi', 'txRef', 'returnedAmount', 'currency', 'type', 'time']),
    [amountForm === 'minor' ? 'minorAmount' : 'amount']: amount,
  };
  return layoutOf({
    ...only(typed, ['separator', 'headerRow', 'reversalTypes', 'refundTypes']),
    columns: columnsText(columns) || undefined,
    where: where?.split(/\s*[\r\n]\s*/),
    decimalMark: (['.', ','] as const).find((mark) => mark === amountForm),
  });
}

/** The form for a new file: the layout last used if the file has its columns, or the settings', or what is recognised. */
export async function firstChoices(source: FileSource, last: Layout | undefined, configured: Layout): Promise<Typed> {
  const recognised = (await choicesIfFit(source, {})) ?? {};
  // Positions fit any file, and a filter in the settings may be what keeps declined rows out.
  const isOfOtherKind = last?.headerRow === 0 && recognised.txRef !== undefined;
  const where = [...new Set([...(configured.where ?? []), ...(last?.where ?? [])])];
  const layouts = [last && !isOfOtherKind ? { ...configured, ...last, where } : undefined, configured];
  // A title may have a line more than it had.
  const tries = layouts.flatMap((layout) => (layout ? [layout, { ...layout, headerRow: undefined }] : []));
  for (const layout of tries) {
    const choices = await choicesIfFit(source, layout).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
    });
    if (choices) return choices;
  }
  return recognised;
}

/** That of the last reconciliation that anyone applied, which outlasts the console. */
export async function lastAppliedLayout(books: Books): Promise<Layout | undefined> {
  const { lines } = await auditPage(books, { actions: ['reconcile'] }, { offset: 0, limit: 1 });
  const layout = lines[0]?.details.layout;
  return typeof layout === 'string' ? (JSON.parse(layout) as Layout) : undefined;
}

async function choicesIfFit(source: FileSource, layout: Layout): Promise<Typed | undefined> {
  const preview = await previewFile(source, layout);
  if (!Object.keys(parseColumns(layout.columns)).every((name) => name in preview.columns)) return undefined;
  const { minorAmount, type, ...columns } = preview.columns;
  const { reversalTypes, refundTypes, where, decimalMark } = layout;
  return {
    amount: minorAmount,
    ...columns,
    type: (reversalTypes ?? refundTypes) && type,
    amountForm: minorAmount ? 'minor' : decimalMark,
    separator: preview.layout.separator,
    headerRow: String(preview.layout.headerRow),
    where: where?.join('\n'),
    reversalTypes,
    refundTypes,
  };
}
