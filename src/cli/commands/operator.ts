import { readFileSync } from 'node:fs';
import type { Loaded } from '../../config/load.ts';
import type { Settings } from '../../config/schema.ts';
import type { Kind } from '../../ledger/entry.ts';
import {
  AUDIT_LISTING,
  auditTrail,
  describeRun,
  describeUndoing,
  type PastRun,
  canBeUndone,
  runById,
  verifyTrail,
} from '../../operations/audit.ts';
import { type Books, withBooks } from '../../operations/books.ts';
import { makeChange, planChange } from '../../operations/change.ts';
import { type TypedFilter, filterOf, find as findAdvices } from '../../operations/find.ts';
import { counted, printable } from '../../operations/formats.ts';
import { checkRows, idOf, idsIn } from '../../operations/id-list.ts';
import {
  type TypedPeriod,
  checkJustification,
  commandActor,
  describeMasking,
  periodOf,
  runIdOf,
} from '../../operations/input.ts';
import { ADVICE_LISTING } from '../../operations/listing.ts';
import { type Change, DONE, describeMeanwhile, resolutionOf } from '../../operations/resolve.ts';
import { describeMoney } from '../../operations/totals.ts';
import { worklist } from '../../operations/worklist.ts';
import { type FormatOptions, printRows } from '../print.ts';

export function list({ settings }: Loaded, options: FormatOptions & { kind?: Kind }): Promise<void> {
  const listing = { ...ADVICE_LISTING, whenEmpty: 'Nothing is unresolved.' };
  return withBooks(settings, (books) => printRows(worklist(books, { kind: options.kind }), options, listing));
}

export function find({ settings }: Loaded, options: FormatOptions & TypedFilter): Promise<void> {
  const filter = filterOf(options, Date.now());
  return withBooks(settings, (books) => printRows(findAdvices(books, filter), options, ADVICE_LISTING));
}

interface ResolveOptions {
  processed?: true;
  notProcessed?: true;
  close?: true;
  rspn?: string;
  reason: string;
  by?: string;
  file?: string;
  run?: string;
  dryRun?: true;
  anyway?: true;
}

export function resolve({ settings }: Loaded, options: ResolveOptions, operands: string[]): Promise<void> {
  const { processed, notProcessed, close, rspn } = options;
  if ([processed, notProcessed, close].filter(Boolean).length !== 1)
    throw new Error('expected one of --processed, --not-processed and --close');
  if (!processed && rspn !== undefined) throw new Error('--rspn: expected --processed with it');
  const action = processed ? 'processed' : close ? 'close' : 'not_processed';
  return carryOut(settings, resolutionOf(settings, action, rspn), options, operands);
}

export function reopen({ settings }: Loaded, options: ResolveOptions, operands: string[]): Promise<void> {
  const run = runIdOf(options.run);
  if (run !== undefined && (operands.length > 0 || options.file !== undefined))
    throw new Error('--run: expected no ids and no --file with it');
  return carryOut(settings, { action: 'reopen', run }, options, operands);
}

export function deliver({ settings }: Loaded, options: ResolveOptions, operands: string[]): Promise<void> {
  return carryOut(settings, { action: 'deliver', anyway: options.anyway === true }, options, operands);
}

async function carryOut(
  settings: Settings,
  change: Change,
  { file, by, reason, dryRun, anyway }: ResolveOptions,
  operands: string[],
): Promise<void> {
  const rows = file === undefined ? [] : idsIn(readFileSync(file === '-' ? 0 : file, 'utf8'), file);
  let ids = [...new Set([...operands.map(idOf), ...rows.map(({ id }) => id)])];
  const undone = change.action === 'reopen' ? change.run : undefined;
  if (ids.length === 0 && undone === undefined)
    throw new Error('expected at least one id, as an argument or in --file');
  const order = { actor: commandActor(by), reason, dryRun: dryRun === true };
  checkJustification(order);

  let failures = 0;
  await withBooks(settings, async (books) => {
    await checkRows(books, rows, file ?? '');
    const past = undone === undefined ? undefined : await undoableRun(books, undone);
    ids = past?.standing ?? ids;
    const plan = await planChange(books, ids, change);
    const amounts = printable(describeMoney(plan));
    const entries = counted(plan.count, 'entry', 'entries');
    console.error(`To be ${DONE[change.action]}: ${entries}${amounts && `, for ${amounts}`}. ${plan.effect}`);
    for (const line of [plan.ofKept ?? [], plan.warnings].flat()) console.error(printable(line));
    for (const line of describeMasking(order)) console.error(line);
    let made: number | undefined;
    for await (const { id, row, objection, run, meanwhile } of makeChange(books, ids, change, order)) {
      made ??= run;
      const about = printable([row?.poi, row?.txRef, row?.amount, row?.currency].filter(Boolean).join(' '));
      const done = `${id} (${about}) ${dryRun ? 'would be' : 'is'} ${DONE[change.action]}`;
      if (objection === undefined) console.log(meanwhile ? `${done}. ${describeMeanwhile(meanwhile)}` : done);
      else console.error(`nexo-once: ${id} ${objection}`);
      failures += Number(objection !== undefined);
    }
    if (past?.findings)
      console.log(`${counted(past.findings, 'finding')} of its file ${dryRun ? 'would be ' : ''}taken back`);
    if (plan.held?.length && !anyway)
      console.error('Look at the whole sale with `nexo-once find`. To send one that is held back, add --anyway.');
    if (made !== undefined && undone === undefined) console.error(describeUndoing(made));
  });
  if (failures > 0) throw new Error(`${failures} of ${ids.length} ${dryRun ? 'would be' : 'were'} left as they are`);
}

async function undoableRun(books: Books, id: number): Promise<PastRun> {
  const run = await runById(books, id);
  const { count, standing } = run;
  console.error(printable(describeRun(run)));
  if (!canBeUndone(run)) throw new Error(`run ${id} has no resolution left to undo`);
  if (standing.length < count)
    console.error(`Of its ${count} resolutions, ${count - standing.length} have been undone, overruled or swept away.`);
  return run;
}

export async function audit(
  { settings }: Loaded,
  options: FormatOptions & TypedPeriod & { verify?: true; run?: string },
): Promise<void> {
  if (!options.verify) {
    const filter = { ...periodOf(options, Date.now()), run: runIdOf(options.run) };
    return withBooks(settings, (books) => printRows(auditTrail(books, filter), options, AUDIT_LISTING));
  }
  const result = await withBooks(settings, verifyTrail);
  const { records, faults, first, last } = result;
  if (options.json) console.log(JSON.stringify(result));
  if (faults.length > 0) throw new Error([...faults, 'the audit trail is not as it was written'].join('\n'));
  if (options.json) return;
  console.log(`The audit trail is intact: ${counted(records, 'record')}${first ? ` since ${first.time}` : ''}.`);
  if (last)
    console.log(`The last is number ${last.id}, with the hash ${last.hash}. The proxy's log should end with the same.`);
}
