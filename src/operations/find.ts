import type { Kind } from '../ledger/entry.ts';
import { type Resolution, objectionTo } from '../ledger/resolution.ts';
import { isoTime } from '../runtime/clock.ts';
import type { EntryFilter, EntryRow, Page, Period } from '../store/search.ts';
import { plainAmount, readAmount, soleValue } from './amounts.ts';
import type { Books } from './books.ts';
import { counted } from './formats.ts';
import { idOf } from './id-list.ts';
import { InputError } from './input-error.ts';
import { type Line, kindsOf, linesOf, relatedTo } from './listing.ts';
import { type TypedPeriod, periodOf } from './period.ts';

/** The period is that of arrival. Leading zeros and letter case do not count in ids. */
export interface AdviceFilter extends Period, Pick<EntryFilter, 'poi' | 'txRef' | 'merchant' | 'amount'> {
  id?: number | undefined;
}

export type TypedFilter = TypedPeriod &
  Partial<Record<'id' | 'poi' | 'txRef' | 'merchant' | 'amount', string | undefined>>;

export function filterOf(typed: TypedFilter, nowMs: number): AdviceFilter {
  return {
    ...periodOf(typed, nowMs),
    id: typed.id === undefined ? undefined : idOf(typed.id),
    poi: typed.poi?.trim(),
    txRef: typed.txRef?.trim(),
    merchant: typed.merchant?.trim(),
    amount: typed.amount === undefined ? undefined : amountOf(typed.amount),
  };
}

export function entryFilterOf({ id, amount, ...rest }: AdviceFilter): EntryFilter {
  return { ...rest, ids: id === undefined ? undefined : [id], amount: amount && plainAmount(amount) };
}

/** Oldest first. */
export async function* find({ search }: Books, filter: AdviceFilter): AsyncGenerator<Line> {
  for await (const rows of search.entries(entryFilterOf(filter))) yield* await linesOf(search, rows);
}

/** Newest first. */
export async function findPage(
  { search }: Books,
  filter: AdviceFilter,
  { offset, limit }: Page,
): Promise<{ lines: Line[]; hasMore: boolean }> {
  const rows = await search.page(entryFilterOf(filter), {
    sort: 'arrivedAt',
    descending: true,
    offset,
    limit: limit + 1,
  });
  return { lines: await linesOf(search, rows.slice(0, limit)), hasMore: rows.length > limit };
}

export interface TimelineEvent {
  time: string;
  /** `arrived`, `retransmitted`, an outcome, or the action of a note. */
  event: string;
  text: string;
}

export interface AdviceDetails {
  line: Line;
  kinds: Kind[];
  /** The other entries of the same advice. */
  related: Line[];
  timeline: TimelineEvent[];
  /** What can be done with it now. */
  actions: Resolution['action'][];
}

const OUTCOMES: Record<Line['outcome'], string> = {
  in_flight: 'It is on its way to the host',
  unknown: 'It was sent, and no response came',
  answered: 'The host answered',
  unsent: 'It could not be sent',
  refused: 'The host refused it',
  over_limit: 'It came past the retransmission limit, and was not sent',
  unreadable: 'It could not be read, and was not sent',
  released: 'It was found not to be processed',
};

export async function adviceById({ search }: Books, id: number): Promise<AdviceDetails | undefined> {
  const [row] = await search.byIds([id]);
  if (!row) return undefined;
  const rows = [row, ...(await relatedTo(search, [row]))(id)];
  const lines = await linesOf(search, rows);
  const [line, ...related] = lines as [Line, ...Line[]];
  const timeline = rows.flatMap((each, index) => eventsOf(each, lines[index] ?? line, each === row));
  return {
    line,
    kinds: kindsOf(row),
    related,
    timeline: timeline.sort((a, b) => a.time.localeCompare(b.time)),
    actions: (['processed', 'not_processed', 'close', 'reopen'] as const).filter(
      (action) => objectionTo({ action }, row) === undefined,
    ),
  };
}

function eventsOf(row: EntryRow, line: Line, isOwn: boolean): TimelineEvent[] {
  const events = [{ time: line.arrivedAt, event: 'arrived', text: 'It arrived' }];
  // After a note, the time of the last change is no longer that of the outcome.
  if (line.audit.length === 0) {
    const text = [OUTCOMES[line.outcome], ...(line.outcome === 'answered' ? [line.rspn] : [])].join(' ').trim();
    events.push({ time: line.changedAt, event: line.outcome, text });
  }
  if (row.retransmissions > 0) {
    const text = `The last of ${counted(row.retransmissions, 'retransmission')} arrived`;
    events.push({ time: isoTime(lastHeardOn(row)), event: 'retransmitted', text });
  }
  for (const { at, action, by, reason } of line.audit)
    events.push({ time: at, event: action, text: `${action.replaceAll('_', ' ')}, by ${by}: ${reason}` });
  return isOwn ? events : events.map((event) => ({ ...event, text: `${event.text} (entry ${row.id})` }));
}

/** The date of the last retransmission, from the time that the store's clock has between it and the sending. */
export function lastHeardOn(row: EntryRow): number {
  return lastSentOn(row) + Math.max(0, row.heardAt - row.sentAt);
}

/** Only the first try's date is kept. A later one was no later than the last change. */
export function lastSentOn({ id, attempt, arrivedAt, changedAt }: EntryRow): number {
  return attempt === id ? arrivedAt : changedAt;
}

function amountOf(text: string): string {
  const written = readAmount(text);
  // The proxy's own tables have a point, so only a comma is in doubt.
  const amount = written && (soleValue(written) ?? (text.includes('.') ? written['.'] : undefined));
  if (amount === undefined) throw new InputError('expected a decimal such as 12.50, with no thousands mark', 'amount');
  return amount;
}
