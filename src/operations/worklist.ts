import { KINDS, type Kind, Listed } from '../ledger/entry.ts';
import { isoTime } from '../runtime/clock.ts';
import type { EntryFilter, Order, Page } from '../store/search.ts';
import type { Books } from './books.ts';
import { type AdviceFilter, entryFilterOf } from './find.ts';
import { type Line, kindsOf, linesOf } from './listing.ts';
import { type Money, Totals, moneyOf, totalsFor } from './totals.ts';

export interface WorklistFilter extends AdviceFilter {
  kind?: Kind | undefined;
}

/** The whole has each entry once, though it may be listed as two kinds. */
export interface WorklistCounts extends Money, Record<Kind, Money> {
  oldestAt: string | null;
}

export const EVERY_KIND = Listed.unknown | Listed.undelivered | Listed.doubled;

/** Oldest first, with one line for each kind that an entry is listed as. */
export async function* worklist(books: Books, filter: WorklistFilter = {}): AsyncGenerator<Line> {
  for await (const rows of books.search.entries(listedOf(filter))) {
    for (const { kinds, ...line } of withKinds(await linesOf(books, rows), rows))
      for (const kind of kinds) if (kind === (filter.kind ?? kind)) yield { ...line, kind };
  }
}

/** One line for each entry. */
export async function worklistPage(
  books: Books,
  filter: WorklistFilter,
  page: Order & Page,
): Promise<{ lines: (Line & { kinds: Kind[] })[]; total: number }> {
  const rows = await books.search.page(listedOf(filter), page);
  return { lines: withKinds(await linesOf(books, rows), rows), total: await books.search.count(listedOf(filter)) };
}

export async function worklistCounts({ search }: Books, filter: AdviceFilter = {}): Promise<WorklistCounts> {
  const totals = totalsFor(KINDS);
  const whole = new Totals();
  let oldest = Infinity;
  for (const group of await search.listedAmounts(listedOf(filter))) {
    for (const kind of kindsOf(group)) totals[kind].add(group, group.count);
    whole.add(group, group.count);
    oldest = Math.min(oldest, group.oldest);
  }
  return { ...whole.money(), ...moneyOf(totals), oldestAt: oldest === Infinity ? null : isoTime(oldest) };
}

function listedOf({ kind, ...filter }: WorklistFilter): EntryFilter {
  return { ...entryFilterOf(filter), listed: kind ? Listed[kind] : EVERY_KIND };
}

function withKinds(lines: Line[], rows: { listed: number }[]): (Line & { kinds: Kind[] })[] {
  return lines.map((line, index) => ({ ...line, kinds: kindsOf(rows[index] ?? { listed: 0 }) }));
}
