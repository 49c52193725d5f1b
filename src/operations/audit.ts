import { isoTime } from '../runtime/clock.ts';
import type { Page } from '../store/search.ts';
import type { TrailRecord } from '../store/trail/head.ts';
import { type TrailFilter, newestRecords, recordPages } from '../store/trail/records.ts';
import type { Books } from './books.ts';
import { type Cell, type Rows, csv, table } from './formats.ts';

/** A record of the audit trail (U5). The field names are a promise to users. */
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

export type AuditFilter = Omit<TrailFilter, 'afterId'>;

const COLUMNS = ['id', 'time', 'action', 'user', 'by', 'entry', 'reason', 'details'] as const;

export function auditLineOf({ id, on, action, user, by, reason, entryId, details, hash }: TrailRecord): AuditLine {
  return { id, time: isoTime(on), action, user, by, reason, entry: entryId, details: detailsOf(details), hash };
}

/** Oldest first. */
export async function* auditTrail({ reader }: Books, filter: AuditFilter = {}): AsyncGenerator<AuditLine> {
  for await (const records of recordPages(reader, filter)) yield* records.map(auditLineOf);
}

/** Newest first. */
export async function auditPage(
  { reader }: Books,
  filter: AuditFilter,
  { offset, limit }: Page,
): Promise<{ lines: AuditLine[]; hasMore: boolean }> {
  const records = await newestRecords(reader, filter, { offset, limit: limit + 1 });
  return { lines: records.slice(0, limit).map(auditLineOf), hasMore: records.length > limit };
}

export async function verifyTrail({
  trail,
}: Books): Promise<{ records: number; faults: string[]; first?: AuditLine | undefined; last?: AuditLine | undefined }> {
  const { first, last, ...result } = await trail.verify();
  return { ...result, first: first && auditLineOf(first), last: last && auditLineOf(last) };
}

export function auditCsv(lines: Rows<AuditLine>): AsyncGenerator<string> {
  return csv(lines, [...COLUMNS, 'hash'], (line) => [...cellsOf(line), line.hash]);
}

export function auditTable(lines: Rows<AuditLine>): AsyncGenerator<string> {
  return table(lines, { headings: COLUMNS, cellsOf, whenEmpty: 'There are no records.' });
}

function cellsOf(line: AuditLine): Cell[] {
  const details = Object.entries(line.details).flatMap(([name, value]) => (value === null ? [] : `${name}=${value}`));
  return COLUMNS.map((column) => (column === 'details' ? details.join(' ') || null : line[column]));
}

/** A record that was tampered with must still be listed. */
function detailsOf(text: string): AuditLine['details'] {
  try {
    return { ...(JSON.parse(text) as AuditLine['details']) };
  } catch {
    return { text };
  }
}
