import type { AuditNote } from '../../ledger/entry.ts';
import { isKnownToExist } from '../../ledger/poll-schedule.ts';
import { Sales } from '../../store/sales.ts';
import type { EntryRow, Search } from '../../store/search.ts';

/** All that the store has of one advice and its sale. */
export interface Story {
  entry: EntryRow;
  /** Every entry of the advice, this one first. */
  tries: EntryRow[];
  /** The entries of the other advices of its sale. */
  sale: EntryRow[];
  isInBatch: boolean;
  notes: (AuditNote & { at: number })[];
}

export async function storiesOf(search: Search, entries: EntryRow[]): Promise<Story[]> {
  if (entries.length === 0) return [];
  const sales = new Sales(search);
  const relativesOf = await sales.relativesOf(entries);
  const all = entries.flatMap((entry) => [entry, ...relativesOf(entry).advice]);
  const [batchRowsOf, notesOf] = [await sales.batchRows(all), await search.notes(all)];
  return entries.map((entry) => {
    const tries = [entry, ...relativesOf(entry).advice];
    const isInBatch = tries.some((each) => batchRowsOf(each).length > 0);
    return { entry, tries, sale: relativesOf(entry).sale, isInBatch, notes: tries.flatMap(({ id }) => notesOf(id)) };
  });
}

/** What of an entry a finding rests on. Its revision will not do, since each status call changes that. */
export function stateOf(
  entry: Pick<EntryRow, 'attempt' | 'state' | 'listed' | 'code' | 'resolutions' | 'poll'>,
): string {
  const { attempt, state, listed, code, resolutions } = entry;
  return [attempt, state, listed, code, resolutions?.length, isKnownToExist(entry)].join();
}

/** It changes with any of the advice's entries, and when more of its sale becomes known. */
export function versionOf({ tries, sale, isInBatch }: Story): string {
  return [...tries.map(stateOf), sale.length, isInBatch].join(' ');
}
