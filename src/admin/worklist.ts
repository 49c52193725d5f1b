import { type AuditNote, type Kind, Listed } from '../ledger/entry.ts';
import { type Resolution, objectionTo, resolve } from '../ledger/resolution.ts';
import type { Store, SummaryFilter, SummaryRow } from '../ledger/store.ts';
import { type Line, kindsOf, lineOf } from './report.ts';

/** The operator's calls. They go to the store itself, so they work whether or not a proxy is running. */

const EVERY_KIND = Listed.unknown | Listed.undelivered | Listed.doubled;
/** Resolutions in one commit: enough to be quick, and too few to keep a running proxy's claims waiting. */
const RESOLVED_AT_ONCE = 100;

export async function* worklist(store: Store, only: Kind | undefined): AsyncGenerator<Line> {
  for await (const row of store.summaries({ listed: EVERY_KIND })) {
    for (const kind of kindsOf(row)) if (only === undefined || kind === only) yield lineOf(row, kind);
  }
}

export async function* found(store: Store, filter: SummaryFilter): AsyncGenerator<Line> {
  for await (const row of store.summaries(filter)) yield lineOf(row, kindsOf(row)[0]);
}

export interface Order {
  resolution: Resolution;
  signature: Omit<AuditNote, 'action'>;
  dryRun: boolean;
}

export interface Result {
  id: number;
  row: SummaryRow | undefined;
  objection: string | undefined;
}

export async function* resolveAll(store: Store, ids: readonly number[], order: Order): AsyncGenerator<Result> {
  for (let start = 0; start < ids.length; start += RESOLVED_AT_ONCE) {
    yield* await Promise.all(ids.slice(start, start + RESOLVED_AT_ONCE).map((id) => resolveOne(store, id, order)));
  }
}

async function resolveOne(store: Store, id: number, { resolution, signature, dryRun }: Order): Promise<Result> {
  let row: SummaryRow | undefined;
  for await (row of store.summaries({ id })) break;
  if (!row?.key) return { id, row, objection: objectionTo(resolution, undefined) };
  const objection = await store.update([row.key], (folio) => {
    const entry = folio.find(id);
    const why = objectionTo(resolution, entry);
    if (entry && why === undefined && !dryRun) resolve(folio, entry, resolution, signature);
    return why;
  });
  return { id, row, objection };
}
