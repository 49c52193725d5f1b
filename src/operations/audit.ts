import { resolutionsOf } from '../ledger/entry.ts';
import { isoTime } from '../runtime/clock.ts';
import type { Page } from '../store/search.ts';
import type { TrailRecord } from '../store/trail/head.ts';
import { type TrailFilter, newestRecords, recordPages } from '../store/trail/records.ts';
import type { Books } from './books.ts';
import type { Listing } from './formats.ts';
import { InputError } from './input.ts';

/** A record of the audit trail. The field names are a promise to users. */
export interface AuditLine {
  id: number;
  time: string;
  action: string;
  /** The signed-in or system user. */
  user: string;
  /** Whom they said that they were. */
  by: string | null;
  reason: string;
  entry: number | null;
  details: Record<string, string | number | null>;
  hash: string;
}

type AuditFilter = Omit<TrailFilter, 'afterId'>;

const COLUMNS = ['id', 'time', 'action', 'user', 'by', 'entry', 'reason', 'details'] as const;

export function auditLineOf({ id, on, action, user, by, reason, entryId, details, hash }: TrailRecord): AuditLine {
  return { id, time: isoTime(on), action, user, by, reason, entry: entryId, details: detailsOf(details), hash };
}

/** Oldest first. */
export async function* auditTrail({ backend }: Books, filter: AuditFilter = {}): AsyncGenerator<AuditLine> {
  for await (const records of recordPages(backend, filter)) yield* records.map(auditLineOf);
}

/** Newest first. */
export async function auditPage(
  { backend }: Books,
  filter: AuditFilter,
  { offset, limit }: Page,
): Promise<{ lines: AuditLine[]; hasMore: boolean }> {
  const records = await newestRecords(backend, filter, { offset, limit: limit + 1 });
  return { lines: records.slice(0, limit).map(auditLineOf), hasMore: records.length > limit };
}

export async function verifyTrail({
  trail,
}: Books): Promise<{ records: number; faults: string[]; first?: AuditLine | undefined; last?: AuditLine | undefined }> {
  const { first, last, ...result } = await trail.verify();
  return { ...result, first: first && auditLineOf(first), last: last && auditLineOf(last) };
}

export const AUDIT_LISTING: Listing<AuditLine> = {
  csvColumns: [...COLUMNS, 'hash'],
  tableColumns: COLUMNS,
  cellsOf(line, columns) {
    const details = Object.entries(line.details).flatMap(([name, value]) => (value === null ? [] : `${name}=${value}`));
    return columns.map((column) => (column === 'details' ? details.join(' ') || null : line[column]));
  },
  whenEmpty: 'There are no records.',
};

/** A record that was tampered with must still be listed. */
function detailsOf(text: string): AuditLine['details'] {
  try {
    return { ...(JSON.parse(text) as AuditLine['details']) };
  } catch {
    return { text };
  }
}

/** A reconciliation or a bulk resolution, as the audit trail has it. */
export interface PastRun {
  /** The record that names it. */
  line: AuditLine;
  /** How many entries it resolved, and those of them that still have its resolution. */
  count: number;
  standing: number[];
}

export async function runById({ backend, search }: Books, run: number): Promise<PastRun> {
  let line: AuditLine | undefined;
  let count = 0;
  const standing: number[] = [];
  for await (const records of recordPages(backend, { run })) {
    if (records[0]?.id === run) line = auditLineOf(records[0]);
    const ids = records.flatMap(({ entryId, action }) => (action === 'reopen' ? [] : (entryId ?? [])));
    count += ids.length;
    for (const row of await search.byIds(ids))
      if (resolutionsOf(row).some((past) => past.run === run)) standing.push(row.id);
  }
  if (!line) throw new InputError(`the audit trail has no run ${run}`, 'run');
  return { line, count, standing };
}

export function describeRun({ line: { id, action, time, user, by, reason } }: PastRun): string {
  const what = action === 'reconcile' ? 'reconciliation' : 'bulk resolution';
  return `Run ${id} is the ${what} of ${time}, by ${by ?? user}: ${reason}`;
}

export function describeUndoing(run: number): string {
  return `This is run ${run}. To undo it: nexo-once unresolved reopen --run ${run} --reason TEXT`;
}
