import type { Settings } from '../config/schema.ts';
import { Listed, type MatchTransaction, TECH, resolutionsOf } from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import {
  type Meanwhile,
  type Resolution,
  objectionInMatch,
  objectionTo,
  resolve,
  sinceResolution,
} from '../ledger/resolution.ts';
import { isEntryOf } from '../ledger/summary.ts';
import { listDoubles } from '../pipeline/doubles.ts';
import { FINAL_CODES } from '../protocols/nexo/status-url.ts';
import { areOfTwoAdvices } from '../store/keyring.ts';
import { Sales } from '../store/sales.ts';
import type { EntryRow } from '../store/search.ts';
import type { Author, Run } from '../store/trail/trail.ts';
import type { Books } from './books.ts';
import { counted } from './formats.ts';
import { InputError, type Justification, checkJustification } from './input.ts';
import { describeToDeliver, toDeliverAfter } from './kept.ts';
import { linesOf, restOfSale } from './listing.ts';
import { undoFindings } from './recorded-findings.ts';
import { type Money, Totals } from './totals.ts';

/** Resolving and reopening (U2). They go to the store itself, so they work whether or not a proxy is running. */

/** Resolutions in one commit: enough to be quick, and too few to keep a running proxy's claims waiting. */
const RESOLVED_AT_ONCE = 100;

export type Change = Resolution | { action: 'deliver'; anyway: boolean };
export type Action = Change['action'];

export const DONE: Record<Action, string> = {
  deliver: 'queued for delivery',
  processed: 'resolved as processed',
  not_processed: 'resolved as not processed',
  close: 'closed',
  reopen: 'reopened',
};

export interface Order extends Justification {
  resolution: Resolution;
  dryRun?: boolean;
}

export interface Result {
  id: number;
  row: EntryRow | undefined;
  /** Why it was left as it is, to follow its id in a sentence. */
  objection: string | undefined;
  /** Several that are resolved together can be undone together. */
  run?: number | undefined;
  /** For `reopen`. */
  meanwhile?: Meanwhile | undefined;
}

/** What a resolution is about to change. */
export interface Plan extends Money {
  effect: string;
  objections: { id: number; objection: string }[];
  /** Of the entries that must not be booked by hand unchecked, since the host has more of their sale. */
  warnings: string[];
  /** What it means for those that are kept. */
  ofKept?: string | undefined;
  /** Of a delivery, those that go only if a person overrules what holds them back. */
  held?: number[];
}

/** What the host may have answered. The first is the default. */
export function responseCodes({ protocol, qospay }: Settings): readonly string[] {
  return protocol === 'qospay' ? [...qospay.succeeded, ...qospay.failed] : FINAL_CODES;
}

export function resolutionOf(settings: Settings, action: Resolution['action'], rspn?: string): Resolution {
  if (action !== 'processed') return { action };
  const codes = responseCodes(settings);
  const code = rspn === undefined ? codes[0] : codes.find((known) => known.toUpperCase() === rspn.toUpperCase());
  if (code === undefined) throw new InputError(`expected one of ${codes.join(', ')}`, 'rspn');
  return { action, code, retentionMs: settings.retention };
}

export async function planOf(books: Books, ids: readonly number[], resolution: Resolution): Promise<Plan> {
  const rows = new Map((await books.search.byIds(ids)).map((row) => [row.id, row]));
  const totals = new Totals();
  const objections = [];
  const fit: EntryRow[] = [];
  for (const id of new Set(ids)) {
    const row = rows.get(id);
    const objection = objectionTo(resolution, row?.key ? row : undefined);
    if (objection !== undefined) objections.push({ id, objection });
    else if (row) fit.push(row);
  }
  for (const row of fit) totals.add(row);
  const warnings = await restOfSales(books, fit);
  const code = 'code' in resolution ? resolution.code : '';
  const stays = code === TECH ? ' That is no booking, so each stays on the worklist as undelivered.' : '';
  const effect = {
    processed: `Retransmissions get ${code}, and do not reach the host.${stays}`,
    not_processed: 'The next retransmission of each goes to the host.',
    close: 'They leave the worklist, and messages match as before.',
    reopen: 'Each is put back as it was before its last resolution.',
  }[resolution.action];
  return { ...totals.money(), effect, objections, warnings, ofKept: await describeKeptAmong(books, fit, resolution) };
}

export async function restOfSales(books: Books, rows: EntryRow[]): Promise<string[]> {
  return (await linesOf(books, rows)).flatMap((line) => {
    const rest = restOfSale(line);
    return rest.length > 0 ? `Entry ${line.id} is not all of its sale (${rest.join('; ')}).` : [];
  });
}

async function describeKeptAmong(books: Books, rows: EntryRow[], resolution: Resolution): Promise<string | undefined> {
  const { action } = resolution;
  const isErasing = action === 'close' || (action === 'processed' && resolution.code !== TECH);
  const becomesUndelivered = (row: EntryRow): boolean =>
    action === 'not_processed' || (action === 'reopen' && resolutionsOf(row).at(-1)?.listed === Listed.undelivered);
  const erased = isErasing ? rows.filter((row) => row.kept !== null).length : 0;
  const erasing = `This erases ${counted(erased, 'kept advice')}, which cannot then be delivered, even if this is undone.`;
  const sending = describeToDeliver(
    await toDeliverAfter(
      books,
      rows.map(({ id }) => id),
      (row) => (isErasing ? 'with_host' : becomesUndelivered(row) ? 'undelivered' : undefined),
    ),
  );
  return [erased > 0 && erasing, sending].filter(Boolean).join(' ') || undefined;
}

export async function* resolveAll(books: Books, given: readonly number[], order: Order): AsyncGenerator<Result> {
  checkJustification(order);
  const ids = [...new Set(given)];
  const { resolution, actor, reason, dryRun } = order;
  const event = { action: 'bulk_resolution', reason: reason.trim(), details: { as: resolution.action } };
  // The records of an undoing belong to the run that it undoes.
  const undone = resolution.action === 'reopen' ? resolution.run : undefined;
  const isBulk = ids.length > 1 && resolution.action !== 'reopen' && !dryRun;
  const run: Run | undefined = isBulk || undone !== undefined ? { event, id: undone } : undefined;
  if (undone !== undefined && !dryRun) await undoFindings(books, undone, order);
  for (let start = 0; start < ids.length; start += RESOLVED_AT_ONCE) {
    const some = ids.slice(start, start + RESOLVED_AT_ONCE);
    const rows = new Map((await books.search.byIds(some)).map((row) => [row.id, row]));
    // No run is begun by entries that it must all leave as they are.
    const isRun = run?.id !== undefined || [...rows.values()].some((row) => !objectionTo(resolution, row));
    const author = isRun ? { ...actor, run } : actor;
    const results = await amendAdvices(books, [...rows.values()], author, (matchOf, runId) =>
      some.map((id) => {
        const row = rows.get(id);
        const match = row && matchOf(row);
        return row && match
          ? resolveIn(match, row, order, runId)
          : { id, row, objection: objectionTo(resolution, undefined) };
      }),
    );
    if (!dryRun) await listDoubles(books.store, some);
    yield* results;
  }
}

/** Runs `change` in one commit. It sees every entry of each row's advice, under whichever store key, and no other. */
export async function amendAdvices<T>(
  { search, trail }: Books,
  rows: EntryRow[],
  author: Author,
  change: (matchOf: (row: EntryRow) => MatchTransaction | undefined, runId: number | undefined) => T,
): Promise<T> {
  const relativesOf = await new Sales(search).relativesOf(rows);
  const groups = new Map<number, Keys>();
  for (const { id, key } of rows) {
    if (key === null) continue;
    const others = relativesOf({ id }).advice.flatMap((other) => other.key ?? []);
    groups.set(id, [key, ...others.filter((other) => !areOfTwoAdvices(key, other))]);
  }
  return trail.amend([...groups.values()], author, (matchUnder, runId) =>
    change(
      (row) =>
        matchUnder(row.key)?.only((entry) => !!groups.get(row.id)?.includes(entry.key ?? '') && isEntryOf(row, entry)),
      runId,
    ),
  );
}

export function resolveIn(
  match: MatchTransaction,
  row: EntryRow,
  { resolution, actor, reason, dryRun }: Order,
  run: number | undefined,
): Result {
  const { id, retransmissions } = row;
  const entry = match.find(id);
  const objection = objectionTo(resolution, entry) ?? (entry && objectionInMatch(resolution, match, entry));
  if (!entry || objection !== undefined) return { id, row, objection };
  const meanwhile = resolution.action === 'reopen' ? sinceResolution(match, entry, retransmissions) : undefined;
  if (!dryRun)
    resolve(match, entry, resolution, { by: actor.by ?? actor.user, reason: reason.trim(), run }, retransmissions);
  return { id, row, objection, run, meanwhile };
}

export function describeMeanwhile({ undone, code, answered, forwarded }: Meanwhile): string {
  const events = [
    ...(answered > 0 ? [`${counted(answered, 'retransmission was', 'retransmissions were')} answered ${code}`] : []),
    ...forwarded.map(({ id }) => `it was forwarded again, as entry ${id}`),
  ];
  return `Since it was ${DONE[undone]}, ${events.join(', and ') || 'nothing was answered or forwarded'}.`;
}
