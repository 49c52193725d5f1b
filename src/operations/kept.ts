import { type Candidate, describeObstacles, scheduleOf } from '../ledger/delivery.ts';
import { Listed, type PastResolution, resolutionsOf } from '../ledger/entry.ts';
import { type Assumptions, outlooksOf } from '../pipeline/outlook.ts';
import { isoTime } from '../runtime/clock.ts';
import type { EntryRow } from '../store/search.ts';
import type { Books } from './books.ts';
import { counted } from './formats.ts';
import { type Money, Totals, describeMoney } from './totals.ts';

/** What people are told of kept advices. It goes by the settings of the proxy that last ran, not by the command's. */

/** The field names are a promise to users. */
export interface KeptFields {
  kept: boolean;
  /** When the proxy is to deliver it. */
  dueAt: string | null;
  /** For one that is kept and undelivered, why it is not due. */
  heldBack: string | null;
}

export async function assumptionsOf({ store, settings }: Books): Promise<Assumptions & { observes: boolean }> {
  const { mode = 'off', afterMs = 0, observes = false } = (await store.kept.heartbeat()) ?? {};
  return { mode, afterMs, observes, retentionMs: settings.retention };
}

export async function keptFieldsOf(books: Books, rows: readonly EntryRow[]): Promise<(row: EntryRow) => KeptFields> {
  const { store, backend, clock } = books;
  const waiting = rows.filter(({ kept, listed }) => kept !== null && listed & Listed.undelivered);
  const assumptions = waiting.length > 0 ? await assumptionsOf(books) : undefined;
  const outlookOf = assumptions && (await outlooksOf(store.kept, waiting, assumptions));
  return (row) => {
    const fields = { kept: row.kept !== null, dueAt: null, heldBack: null };
    const { schedule, obstacles = [] } = (fields.kept && outlookOf?.(row)) || {};
    if (!schedule || schedule.kind === 'none') return fields;
    if (obstacles.length > 0) return { ...fields, heldBack: describeObstacles(obstacles) };
    if (schedule.kind === 'person') return { ...fields, heldBack: schedule.cause };
    if (assumptions?.observes) return { ...fields, heldBack: 'the proxy is in observe mode' };
    if (schedule.kind === 'after_batch') return { ...fields, heldBack: "it waits for its terminal's next batch" };
    return { ...fields, dueAt: isoTime(Math.round(clock.wallMs() + schedule.at - backend.nowMs())) };
  };
}

export function describeKept({ kept, dueAt, heldBack }: KeptFields): string | undefined {
  if (dueAt !== null) return `kept, and due for delivery at ${dueAt}`;
  if (heldBack !== null) return `kept, and held back: ${heldBack}`;
  return kept ? 'kept, so it can be delivered if the host lacks it' : undefined;
}

/** The money that the proxy may send by itself once these are resolved as not processed. */
export async function toDeliverIfNotProcessed(books: Books, rows: readonly EntryRow[]): Promise<Money> {
  const totals = new Totals();
  const kept = rows.filter((row) => row.kept !== null);
  if (kept.length === 0) return totals.money();
  // A batch that is being read now will not hold them back for long.
  const coverage = { ...(await books.store.kept.coverage(kept)), unreadBatchAt: undefined };
  const circumstances = { ...(await assumptionsOf(books)), ...coverage };
  const resolution: Partial<PastResolution> = { action: 'not_processed', resolvedAt: books.backend.nowMs() };
  for (const row of kept) {
    const resolutions = JSON.stringify([...resolutionsOf(row), resolution]);
    const resolved: Candidate = { ...row, state: 'released', code: null, listed: Listed.undelivered, resolutions };
    if (scheduleOf(resolved, circumstances).kind !== 'person') totals.add(row);
  }
  return totals.money();
}

export function describeToDeliver(money: Money): string | undefined {
  if (money.count === 0) return undefined;
  const amounts = describeMoney(money);
  return (
    `This sends money: the proxy will deliver ${counted(money.count, 'kept advice')}${amounts && `, for ${amounts},`} ` +
    'to the host by itself, unless the rest of a sale holds one back. Do not book them by hand.'
  );
}
