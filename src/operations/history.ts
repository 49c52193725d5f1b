import type { BatchEntry } from '../ledger/doubles.ts';
import { isKnownToExist } from '../ledger/poll-schedule.ts';
import { haveOneTxId, repeats } from '../ledger/sale.ts';
import { Sales } from '../store/sales.ts';
import type { DatedNote, EntryRow, Search } from '../store/search.ts';
import { type RecordedFinding, latestOf, recordedFindings } from './recorded-findings.ts';

/** All that the store has of one advice and its sale. */
export interface History {
  entry: EntryRow;
  /** Every entry of the advice, this one first. */
  tries: EntryRow[];
  /** The entries of the other advices of its sale. */
  sale: EntryRow[];
  /** What batches have said of any of its tries. */
  batchRows: BatchEntry[];
  /** The same of its other exchanges, which may have come before a batch that it came after. */
  twinBatchRows: BatchEntry[];
  /** The audit notes of all its tries, and those of this entry alone. */
  notes: DatedNote[];
  ownNotes: DatedNote[];
  /** Where the host's file has disagreed with any entry of its sale. */
  findings: RecordedFinding[];
}

export async function historiesOf(search: Search, entries: EntryRow[]): Promise<History[]> {
  if (entries.length === 0) return [];
  const sales = new Sales(search);
  const relativesOf = await sales.relativesOf(entries);
  const all = entries.flatMap((entry) => [entry, ...relativesOf(entry).advice]);
  const whole = [...all, ...entries.flatMap((entry) => relativesOf(entry).sale)];
  const [batchRowsOf, notesOf] = [await sales.batchRows(whole), await search.notes(all)];
  const found = latestOf(await recordedFindings(search.reader, { entries: [...new Set(whole.map(({ id }) => id))] }));
  return entries.map((entry) => {
    const { advice, sale } = relativesOf(entry);
    const tries = [entry, ...advice];
    const notes = tries.flatMap(({ id }) => notesOf(id));
    const twins = sale.filter(
      (other) => batchRowsOf(other).length > 0 && repeats(other, entry) && haveOneTxId(other, entry),
    );
    const [batchRows, twinBatchRows] = [tries.flatMap(batchRowsOf), twins.flatMap(batchRowsOf)];
    const findings = [...tries, ...sale].flatMap(({ id }) => found.get(id) ?? []);
    return { entry, tries, sale, batchRows, twinBatchRows, notes, ownNotes: notesOf(entry.id), findings };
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
export function versionOf({ tries, sale, batchRows }: History): string {
  return [...tries.map(stateOf), sale.length, batchRows.length > 0].join(' ');
}
