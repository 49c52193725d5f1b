import type { SqlReader } from '../store/search.ts';
import type { TrailEvent } from '../store/trail/head.ts';
import { type TrailFilter, detailsOf, recordPages } from '../store/trail/records.ts';
import type { Books } from './books.ts';
import type { Justification } from './input.ts';

/** Where the host's file went against what the host had answered. The audit trail keeps that, as part of the file's run. */

/** The findings that resolve nothing, and yet change what is known of a sale. */
export const DISAGREEMENTS = ['doubled', 'differs', 'missing'] as const;

type Text = string | null;

/** A record outlives its entry, so it names the advice. */
export interface FileFinding extends Record<'poi' | 'txRef' | 'amount' | 'currency', Text> {
  entry: number;
  /** `agreed` puts an end to an earlier file's finding. */
  finding: (typeof DISAGREEMENTS)[number] | 'agreed';
  fileAmount: Text;
  fileCurrency: Text;
  /** It is a double that a person had already put right. */
  wasClosed?: true | undefined;
}

export interface RecordedFinding extends FileFinding {
  run: number;
  on: number;
}

const RECORDED_AT_ONCE = 1000;

/** Oldest first, less those whose run has been undone. */
export async function recordedFindings(
  reader: SqlReader,
  filter: Pick<TrailFilter, 'entries' | 'run'> = {},
): Promise<RecordedFinding[]> {
  const found = new Map<string, RecordedFinding>();
  for await (const records of recordPages(reader, { ...filter, actions: ['finding', 'finding_undone'] })) {
    for (const { action, entryId, on, details } of records) {
      const record = { ...detailsOf(details), entry: entryId, on } as RecordedFinding;
      const name = `${record.run} ${entryId}`;
      if (action === 'finding') found.set(name, record);
      else found.delete(name);
    }
  }
  return [...found.values()];
}

/** The finding that stands for each entry. A day's file with one row does not take back another day's two. */
export function latestOf(findings: RecordedFinding[]): Map<number, RecordedFinding> {
  const latest = new Map<number, RecordedFinding>();
  for (const record of findings) {
    if (record.finding !== 'doubled' && latest.get(record.entry)?.finding === 'doubled') continue;
    if (record.finding === 'agreed') latest.delete(record.entry);
    else latest.set(record.entry, record);
  }
  return latest;
}

export async function recordFindings(
  { trail }: Books,
  findings: FileFinding[],
  { actor, reason, run }: Justification & { run: number },
  action: 'finding' | 'finding_undone' = 'finding',
): Promise<void> {
  const events = findings.map(
    ({ entry, finding, poi, txRef, amount, currency, fileAmount, fileCurrency, wasClosed }): TrailEvent => {
      const details = { finding, poi, txRef, amount, currency, fileAmount, fileCurrency, wasClosed, run };
      return { ...actor, action, reason: reason.trim(), entryId: entry, details };
    },
  );
  for (let start = 0; start < events.length; start += RECORDED_AT_ONCE)
    await trail.update(() => events.slice(start, start + RECORDED_AT_ONCE));
}

export async function undoFindings(books: Books, run: number, justification: Justification): Promise<void> {
  const standing = await recordedFindings(books.backend, { run });
  await recordFindings(books, standing, { ...justification, run }, 'finding_undone');
}
