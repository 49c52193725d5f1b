import { type Kind, Listed } from '../ledger/entry.ts';
import {
  type Meanwhile,
  type Resolution,
  type Signature,
  objectionTo,
  resolve,
  sinceResolution,
} from '../ledger/resolution.ts';
import type { Store, SummaryFilter, SummaryRow } from '../store/store.ts';
import { Totals } from './totals.ts';
import { type Line, kindsOf, lineOf } from './listing.ts';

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
  signature: Signature;
  dryRun: boolean;
}

export interface Result {
  id: number;
  row: SummaryRow | undefined;
  objection: string | undefined;
  /** For `reopen`. */
  meanwhile?: Meanwhile | undefined;
}

/** What a resolution is about to change. */
export interface Plan {
  count: number;
  /** By currency. */
  amounts: Record<string, string>;
}

export async function planOf(store: Store, ids: readonly number[], resolution: Resolution): Promise<Plan> {
  const totals = new Totals();
  let count = 0;
  const order = { resolution, signature: { by: '', reason: '' }, dryRun: true };
  for await (const { row, objection } of resolveAll(store, ids, order)) {
    if (!row || objection !== undefined) continue;
    count += 1;
    totals.add(row);
  }
  return { count, amounts: totals.byCurrency() };
}

export async function* resolveAll(store: Store, ids: readonly number[], order: Order): AsyncGenerator<Result> {
  for (let start = 0; start < ids.length; start += RESOLVED_AT_ONCE) {
    yield* await Promise.all(ids.slice(start, start + RESOLVED_AT_ONCE).map((id) => resolveOne(store, id, order)));
  }
}

export async function summaryById(store: Store, id: number): Promise<SummaryRow | undefined> {
  for await (const row of store.summaries({ id })) return row;
  return undefined;
}

async function resolveOne(store: Store, id: number, { resolution, signature, dryRun }: Order): Promise<Result> {
  const row = await summaryById(store, id);
  if (!row?.key) return { id, row, objection: objectionTo(resolution, undefined) };
  return store.update([row.key], (match) => {
    const entry = match.find(id);
    const objection = objectionTo(resolution, entry);
    if (!entry || objection !== undefined) return { id, row, objection };
    const meanwhile = resolution.action === 'reopen' ? sinceResolution(match, entry, row.retransmissions) : undefined;
    if (!dryRun) resolve(match, entry, resolution, signature, row.retransmissions);
    return { id, row, objection, meanwhile };
  });
}
