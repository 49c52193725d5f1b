import {
  type Candidate,
  type DeliverySettings,
  type Obstacle,
  type Schedule,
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

export interface Assumptions extends DeliverySettings {
  retentionMs: number;
  /** Whether a person is asking for this one too. */
  isAsked?: (other: Candidate) => boolean;
  /** The entry of the very delivery that is in question. */
  claimedId?: number;
}

/** The deliverer goes by this, and the worklist shows it. */
export async function outlooksOf(
  kept: KeptAdvices,
  rows: readonly EntryRow[],
  { isAsked, claimedId, ...settings }: Assumptions,
): Promise<(row: EntryRow) => Outlook> {
  const circumstances = { ...settings, ...(await kept.coverage(rows)) };
  const saleOf = await kept.wholeSales(rows);
  const willBeSent = (other: Candidate): boolean => isAsked?.(other) || scheduleOf(other, circumstances).kind === 'due';
  return (row) => {
    const sale = saleOf(row);
    const [tries = [], others = []] = [sale.tries, sale.others].map((all) => all.filter(({ id }) => id !== claimedId));
    return {
      schedule: scheduleOf(row, circumstances),
      obstacles: obstaclesTo(row, { ...sale, tries, others }, willBeSent),
    };
  };
}
