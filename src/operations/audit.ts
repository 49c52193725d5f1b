import { resolutionsOf } from '../ledger/entry.ts';
import { undoableAmong } from '../ledger/resolution.ts';
import { isoTime } from '../runtime/clock.ts';
import { folded } from '../runtime/spellings.ts';
import { type Page, plainId } from '../store/search.ts';
import type { TrailRecord } from '../store/trail/head.ts';
import { type TrailFilter, detailsOf, newestRecordPages, recordPages } from '../store/trail/records.ts';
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

export interface AuditFilter extends TrailFilter {
  /** A part of each is enough, with any letter case and accents. */
  txRef?: string | undefined;
  person?: string | undefined;
}

const COLUMNS = ['id', 'time', 'action', 'user', 'by', 'entry', 'reason', 'details'] as const;

export function auditLineOf({ id, on, action, user, by, reason, entryId, details, hash }: TrailRecord): AuditLine {
  return { id, time: isoTime(on), action, user, by, reason, entry: entryId, details: detailsOf(details), hash };
}

/** Oldest first. */
export async function* auditTrail({ backend }: Books, filter: AuditFilter = {}): AsyncGenerator<AuditLine> {
  for await (const records of recordPages(backend, filter)) yield* fitting(records, filter);
}

/** Not in SQL, which would stop at details that have been tampered with. */
function fitting(records: TrailRecord[], { txRef, person }: AuditFilter): AuditLine[] {
  if (!txRef && !person) return records.map(auditLineOf);
  const having = (part = ''): ((text: unknown) => boolean) => {
    const wanted = folded(part);
    return (text) => typeof text === 'string' && folded(text).includes(wanted);
  };
  const [hasPerson, hasPart, hasWhole] = [having(person), having(txRef), having(plainId(txRef ?? ''))];
  return records
    .filter(
      ({ user, by, details }) => (hasPerson(user) || hasPerson(by)) && (/["\\]/.test(txRef ?? '') || hasWhole(details)),
    )
    .map(auditLineOf)
    .filter(({ details }) => !txRef || hasPart(details.txRef) || plainId(`${details.txRef}`) === plainId(txRef));
}

/** Newest first. */
export async function auditPage(
  { backend }: Books,
  filter: AuditFilter,
  { offset, limit }: Page,
): Promise<{ lines: AuditLine[]; hasMore: boolean }> {
  const lines: AuditLine[] = [];
  let passed = 0;
  for await (const records of newestRecordPages(backend, filter)) {
    for (const line of fitting(records, filter)) if (passed++ >= offset) lines.push(line);
    if (lines.length > limit) break;
  }
  return { lines: lines.slice(0, limit), hasMore: lines.length > limit };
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

/** A reconciliation or a bulk resolution, as the audit trail has it. */
export interface PastRun {
  /** The record that names it. */
  line: AuditLine;
  /** How many entries it resolved, and those of them that still have its resolution. */
  count: number;
  standing: number[];
  /** How many findings of its file are on record, and whether they have been taken back. */
  findings: number;
  hasUndoneFindings: boolean;
}

export async function runById({ backend, search }: Books, run: number): Promise<PastRun> {
  let line: AuditLine | undefined;
  let count = 0;
  const recorded = { finding: 0, finding_undone: 0 };
  const standing: number[] = [];
  for await (const records of recordPages(backend, { run })) {
    if (records[0]?.id === run) line = auditLineOf(records[0]);
    const ids = records.flatMap(({ entryId, action }) =>
      action === 'reopen' || action.startsWith('finding') ? [] : (entryId ?? []),
    );
    count += ids.length;
    for (const { action } of records) if (action === 'finding' || action === 'finding_undone') recorded[action] += 1;
    for (const row of await search.byIds(ids))
      if (resolutionsOf(row).some((past) => past.run === run)) standing.push(row.id);
  }
  if (!line) throw new InputError(`the audit trail has no run ${run}`, 'run');
  const findings = Math.max(0, recorded.finding - recorded.finding_undone);
  return { line, count, standing, findings, hasUndoneFindings: recorded.finding_undone > 0 };
}

export function canBeUndone({ standing, findings }: PastRun): boolean {
  return standing.length + findings > 0;
}

/** Which of these runs have been undone whole. */
export async function undoneAmong(books: Books, runs: number[]): Promise<Set<number>> {
  const undone = new Set<number>();
  if (runs.length === 0) return undone;
  for await (const { details } of auditTrail(books, {
    actions: ['reopen', 'finding_undone'],
    afterId: Math.min(...runs),
  }))
    if (runs.includes(Number(details.run))) undone.add(Number(details.run));
  for (const run of undone) if (canBeUndone(await runById(books, run))) undone.delete(run);
  return undone;
}

/** Gives the records of an entry's resolutions that can still be undone. `reopen` undoes the last. */
export async function undoableRecords(books: Books, ids: number[]): Promise<(id: number | null) => AuditLine[]> {
  const records = new Map<number | null, AuditLine[]>();
  for await (const line of auditTrail(books, { entries: ids }))
    if (!records.get(line.entry)?.push(line)) records.set(line.entry, [line]);
  const rows = new Map((await books.search.byIds(ids)).map((row) => [row.id as number | null, row]));
  return (id) => undoableAmong(records.get(id) ?? [], rows.get(id) ?? { resolutions: null });
}

export function describeRun({ line: { id, action, time, user, by, reason } }: PastRun): string {
  const what = action === 'reconcile' ? 'reconciliation' : 'bulk resolution';
  return `Run ${id} is the ${what} of ${time}, by ${by ?? user}: ${reason}`;
}

export function describeUndoing(run: number): string {
  return `This is run ${run}. To undo it: nexo-once unresolved reopen --run ${run} --reason TEXT`;
}
