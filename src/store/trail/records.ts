import type { Page, Period, SqlReader } from '../search.ts';
import type { StoredHead, TrailRecord } from './head.ts';

/** Reading the audit trail, which needs no key. */

export interface TrailFilter extends Period {
  entry?: number | undefined;
  run?: number | undefined;
  actions?: readonly ('reconcile' | 'bulk_resolution')[] | undefined;
  afterId?: number;
}

const PAGE_ROWS = 1000;
const RECORDS = `SELECT id, noted_on AS "on", action, who AS "user", claimed AS "by", reason, entry_id AS "entryId", details, hash
  FROM audit_trail`;

export async function readHead(reader: SqlReader): Promise<StoredHead | undefined> {
  return (await reader.select<StoredHead>('SELECT revision, head, mac FROM audit_head'))[0];
}

/** Oldest first, a page at a time. */
export async function* recordPages(
  reader: SqlReader,
  filter: TrailFilter = {},
): AsyncGenerator<TrailRecord[], undefined> {
  for (let { afterId } = filter; ;) {
    const records = await reader.select<TrailRecord>(
      `${RECORDS} ${whereOf({ ...filter, afterId })} ORDER BY id LIMIT ${PAGE_ROWS}`,
    );
    if (records.length > 0) yield records;
    afterId = records[PAGE_ROWS - 1]?.id;
    if (afterId === undefined) return;
  }
}

export function newestRecords(reader: SqlReader, filter: TrailFilter, { offset, limit }: Page): Promise<TrailRecord[]> {
  return reader.select(
    `${RECORDS} ${whereOf(filter)} ORDER BY id DESC LIMIT ${Math.trunc(limit)} OFFSET ${Math.trunc(offset)}`,
  );
}

function whereOf({ sinceMs, untilMs, entry, run, actions, afterId }: TrailFilter): string {
  const tests = Object.entries({ 'noted_on >=': sinceMs, 'noted_on <': untilMs, 'entry_id =': entry, 'id >': afterId });
  const clauses = tests.flatMap(([test, value]) => (value === undefined ? [] : `${test} ${Math.ceil(value)}`));
  // A run's number is that of its first record.
  if (run !== undefined)
    clauses.push(`id >= ${Math.trunc(run)} AND replace(details, '}', ',') LIKE '%"run":${Math.trunc(run)},%'`);
  if (actions) clauses.push(`action IN ('${actions.join("', '")}')`);
  return clauses.length > 0 ? `WHERE ${clauses.join(' AND ')}` : '';
}
