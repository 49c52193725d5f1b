import { type BatchEntry, isUpToDate, mayBookFromBatch, notedCause, updateDouble } from '../ledger/doubles.ts';
import { isApproved, mayBeApproved } from '../ledger/entry.ts';
import { isSameBooking } from '../ledger/sale.ts';
import { areOfTwoAdvices } from '../store/keyring.ts';
import { type Relatives, Sales, byArrival } from '../store/sales.ts';
import type { EntryRow } from '../store/search.ts';
import type { Store } from '../store/store.ts';

/** More at once would hold up authorisations, and keep much memory alive. */
const LISTED_AT_ONCE = 50;

/** Told of each entry that is listed, and why. */
export type OnDoubled = (row: EntryRow, cause: string) => void;

/**
 * Lists as doubled what the host has in two exchanges (M2), or in an advice and a batch (M3), after these entries have
 * changed. It runs once their terminals have been answered. Gives the entries that changed again meanwhile.
 */
export async function listDoubles(store: Store, ids: readonly number[], onDoubled?: OnDoubled): Promise<number[]> {
  const again: number[] = [];
  const suspects = await new Sales(store.search).mayBeDoubled(ids);
  while (suspects.length > 0) again.push(...(await listAmong(store, suspects.splice(0, LISTED_AT_ONCE), onDoubled)));
  return again;
}

async function listAmong(store: Store, ids: number[], onDoubled: OnDoubled | undefined): Promise<number[]> {
  const { search } = store;
  const sales = new Sales(search);
  const changed = await search.byIds(ids);
  // It is the later of two that is listed, whichever was approved last.
  const ofChanged = await sales.relativesOf(changed);
  const twins = changed.flatMap((row) => twinsOf(row, ofChanged(row)));
  const rows = [...new Map([...twins, ...changed].map((row) => [row.id, row])).values()];
  const relativesOf = rows.length > changed.length ? await sales.relativesOf(rows) : ofChanged;
  const batchRowsOf = await sales.batchRows(rows.flatMap((row) => [row, ...relativesOf(row).advice]));
  const notesOf = await search.notes(rows);

  const again: number[] = [];
  const update = async (row: EntryRow): Promise<void> => {
    const relatives = relativesOf(row);
    const cause = causeOfDouble(row, twinsOf(row, relatives), [row, ...relatives.advice].flatMap(batchRowsOf));
    const noted = notedCause(notesOf(row.id));
    if (row.key === null || isUpToDate(row, cause, notesOf(row.id))) return;
    const result = await store.update([row.key], (read) => {
      const match = read.of(row);
      const entry = match.find(row.id);
      return entry?.revision === row.revision ? updateDouble(match, entry, cause, noted) : undefined;
    });
    if (result === undefined) again.push(row.id);
    else if (result && cause) onDoubled?.(row, cause);
  };
  await Promise.all(rows.map(update));
  return again;
}

/** The tries of one match are listed as they happen, so they are no twins. */
function twinsOf(row: EntryRow, { advice, sale }: Relatives): EntryRow[] {
  const otherMatches = advice.filter(({ key }) => key !== null && row.key !== null && areOfTwoAdvices(key, row.key));
  return [...otherMatches, ...sale].filter((other) => isSameBooking(row, other));
}

/** Its words are stored in the entry's notes and compared with them, so other words would list closed doubles again. */
function causeOfDouble(row: EntryRow, twins: EntryRow[], batchRows: BatchEntry[]): string | undefined {
  const first = isApproved(row) && twins.find((twin) => isApproved(twin) && byArrival(twin, row) < 0);
  const isInBatch = mayBeApproved(row) && batchRows.some(({ doubles, result }) => doubles && mayBookFromBatch(result));
  const causes = [
    ...(first ? [`the host approved it in another exchange too, as entry ${first.id}`] : []),
    ...(isInBatch ? ['a batch took it to the host as well'] : []),
  ];
  return causes.join(', and ') || undefined;
}
