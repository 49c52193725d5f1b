import type { StoreKeyring } from '../keyring.ts';
import { type Period, type SqlReader, pagesOf } from '../search.ts';
import { Chain, type StoredHead, type TrailRecord } from './head.ts';

/** Reading the audit trail. Only verifying it needs a key. */

export interface TrailFilter extends Period {
  id?: number | undefined;
  entries?: readonly number[] | undefined;
  run?: number | undefined;
  actions?: readonly ('reconcile' | 'bulk_resolution' | 'reopen' | 'finding' | 'finding_undone')[] | undefined;
  afterId?: number;
  beforeId?: number;
}

const RECORDS = `SELECT id, noted_on AS "on", action, who AS "user", claimed AS "by", reason, entry_id AS "entryId", details, hash
  FROM audit_trail`;

export async function readHead(reader: SqlReader): Promise<StoredHead | undefined> {
  return (await reader.select<StoredHead>('SELECT revision, head, mac FROM audit_head'))[0];
}

/** Oldest first, a page at a time. */
export function recordPages(reader: SqlReader, filter: TrailFilter = {}): AsyncGenerator<TrailRecord[], undefined> {
  return pagesOf<TrailRecord>(reader, (last) => [
    `${RECORDS} ${whereOf(last ? { ...filter, afterId: last.id } : filter)} ORDER BY id`,
  ]);
}

/** Newest first, a page at a time. */
export function newestRecordPages(reader: SqlReader, filter: TrailFilter): AsyncGenerator<TrailRecord[], undefined> {
  return pagesOf<TrailRecord>(reader, (last) => [
    `${RECORDS} ${whereOf(last ? { ...filter, beforeId: last.id } : filter)} ORDER BY id DESC`,
  ]);
}

/** A record that was tampered with must still be listed. */
export function detailsOf(text: string): Record<string, string | number | null> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return { text };
  }
}

function whereOf({ sinceMs, untilMs, id, entries, run, actions, afterId, beforeId }: TrailFilter): string {
  const tests = Object.entries({
    'noted_on >=': sinceMs,
    'noted_on <': untilMs,
    'id =': id,
    'id >': afterId,
    'id <': beforeId,
  });
  const clauses = tests.flatMap(([test, value]) => (value === undefined ? [] : `${test} ${Math.ceil(value)}`));
  // A run's number is that of its first record.
  if (run !== undefined)
    clauses.push(`id >= ${Math.trunc(run)} AND replace(details, '}', ',') LIKE '%"run":${Math.trunc(run)},%'`);
  if (entries) clauses.push(`entry_id IN (${['NULL', ...entries.map(Math.trunc)].join()})`);
  if (actions) clauses.push(`action IN ('${actions.join("', '")}')`);
  return clauses.length > 0 ? `WHERE ${clauses.join(' AND ')}` : '';
}

export interface Verification {
  records: number;
  faults: string[];
  first: TrailRecord | undefined;
  last: TrailRecord | undefined;
}

/** The action of the record with which the chain goes on after its head was tampered with. */
export const DAMAGE = 'trail_damaged';

const MAX_FAULTS = 20;
const MAX_TRIES = 3;

export async function verify(reader: SqlReader, keyring: StoreKeyring): Promise<Verification> {
  for (let tries = 1; ; tries++) {
    const stored = await readHead(reader);
    const result = await verifyUpTo(stored, reader, keyring);
    // A proxy may have deleted expired records meanwhile.
    if (result.faults.length === 0 || tries === MAX_TRIES || (await readHead(reader))?.mac === stored?.mac)
      return result;
  }
}

async function verifyUpTo(
  stored: StoredHead | undefined,
  reader: SqlReader,
  keyring: StoreKeyring,
): Promise<Verification> {
  const chain = Chain.open(stored, keyring);
  const { head, isAuthentic } = chain;
  const result: Verification = { records: 0, faults: [], first: undefined, last: undefined };
  const fault = (text: string): void => {
    if (result.faults.length <= MAX_FAULTS) result.faults.push(result.faults.length < MAX_FAULTS ? text : 'and more');
  };
  const removed = (from: number, to: number): void =>
    fault(from === to ? `record ${from} was removed` : `records ${from} to ${to} were removed`);
  if (!stored) fault('it has no head: either that was removed, or no proxy of this release has started on the store');
  else if (!isAuthentic)
    fault('its head was changed, or was sealed under a key that is gone; records may have been removed');

  let before = { id: head.firstId - 1, hash: head.hashBeforeFirst };
  for await (const records of recordPages(reader)) {
    for (const record of records) {
      const { id } = record;
      if (id > before.id + 1) removed(before.id + 1, id - 1);
      else if (id <= before.id) fault(`record ${id} is from before the trail's start`);
      else if (record.hash !== chain.hashOf(record, before.hash))
        fault(`record ${id} was changed, or made without the key`);
      if (record.action === DAMAGE) fault(`record ${id} says: ${record.reason}`);
      if (id === head.lastId && record.hash !== head.lastHash) fault(`record ${id} is not the one that the head names`);
      if (id > before.id) before = record;
      result.records += 1;
      result.first ??= record;
      result.last = record;
    }
  }
  if (before.id < head.lastId) removed(before.id + 1, head.lastId);
  if (isAuthentic && before.id > head.lastId && (await readHead(reader))?.mac === stored?.mac)
    fault(`its head was put back to record ${head.lastId}`);
  return result;
}
