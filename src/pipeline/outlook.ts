import {
  type Candidate,
  type Circumstances,
  type Coverage,
  type Obstacle,
  type Prospect,
  type Schedule,
  decidedAt,
  obstaclesTo,
  scheduleOf,
} from '../ledger/delivery.ts';
import type { KeptAdvices } from '../store/kept.ts';
import type { EntryRow } from '../store/search.ts';

/** When a kept advice is to be delivered, and what holds it back. */
export interface Outlook {
  schedule: Schedule;
  obstacles: Obstacle[];
}

export interface Assumptions extends Omit<Circumstances, keyof Coverage> {
  /** For those that a person is asking for at this moment. */
  asked?: (other: Candidate) => ReturnType<Prospect> | undefined;
  /** The entry of the very delivery that is in question. */
  claimedId?: number;
}

/** The deliverer goes by this, and the worklist shows it. */
export async function outlooksOf(
  kept: KeptAdvices,
  rows: readonly EntryRow[],
  { asked, claimedId, ...settings }: Assumptions,
): Promise<(row: EntryRow) => Outlook> {
  const circumstances = { ...settings, ...(await kept.coverage(rows)) };
  const saleOf = await kept.wholeSales(rows);
  const prospectOf: Prospect = (other) => {
    const { kind } = scheduleOf(other, circumstances);
    return asked?.(other) ?? (kind === 'due' ? 'unless_held' : kind === 'after_batch' ? kind : 'no');
  };
  return (row) => {
    const sale = saleOf(row);
    const [tries = [], others = []] = [sale.tries, sale.others].map((all) => all.filter(({ id }) => id !== claimedId));
    const schedule = scheduleOf(row, circumstances);
    // To resolve another entry of its sale can set it free, and that too must be open to undoing for a while.
    if (schedule.kind === 'due' && !schedule.isAsked)
      for (const other of [...tries, ...others])
        schedule.at = Math.max(schedule.at, decidedAt(other) + settings.afterMs);
    return { schedule, obstacles: obstaclesTo(row, { ...sale, tries, others }, prospectOf) };
  };
}
