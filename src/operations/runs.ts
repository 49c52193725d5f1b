import { resolutionsOf } from '../ledger/entry.ts';
import { recordPages } from '../store/trail/records.ts';
import { type AuditLine, auditLineOf } from './audit.ts';
import type { Books } from './books.ts';
import { InputError } from './input-error.ts';

/** A reconciliation or a bulk resolution, as the audit trail has it. */
export interface PastRun {
  /** The record that names it. */
  line: AuditLine;
  /** How many entries it resolved, and those of them that still have its resolution. */
  count: number;
  standing: number[];
}

export function runIdOf(text: string): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw new InputError("expected a run's number, which `audit` shows", 'run');
}

export async function runById({ reader, search }: Books, run: number): Promise<PastRun> {
  let line: AuditLine | undefined;
  let count = 0;
  const standing: number[] = [];
  for await (const records of recordPages(reader, { run })) {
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
