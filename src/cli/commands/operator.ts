import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { pipeline } from 'node:stream/promises';
import type { Loaded } from '../../config/load.ts';
import type { Settings } from '../../config/schema.ts';
import { parseMoment } from '../../config/values.ts';
import type { Kind } from '../../ledger/entry.ts';
import type { Meanwhile, Resolution } from '../../ledger/resolution.ts';
import { type IdRow, disagreement, idsIn, parseId } from '../../operations/id-list.ts';
import { type Line, printable, render } from '../../operations/listing.ts';
import { withStore } from '../../operations/with-store.ts';
import { type Plan, found, planOf, resolveAll, summaryById, worklist } from '../../operations/worklist.ts';
import { FINAL_CODES } from '../../protocols/nexo/status-url.ts';
import { causeOf } from '../../runtime/cause.ts';
import type { Store } from '../../store/store.ts';

export interface FormatOptions {
  json?: true;
  csv?: true;
}

export function list({ settings }: Loaded, options: FormatOptions & { kind?: Kind }): Promise<void> {
  return withStore(settings, (store) => print(worklist(store, options.kind), options, 'Nothing is unresolved.'));
}

export function find(
  { settings }: Loaded,
  options: FormatOptions & { poi?: string; txRef?: string; since?: string },
): Promise<void> {
  const sinceMs = options.since === undefined ? undefined : parseMoment(options.since, Date.now());
  if (options.since !== undefined && sinceMs === undefined) {
    throw new Error(
      '--since: expected a time such as 2027-01-31 or 2027-01-31T09:30+01:00 (UTC if it has no zone), or an age such as 2h',
    );
  }
  const filter = { poi: options.poi?.trim(), txRef: options.txRef?.trim(), sinceMs };
  return withStore(settings, (store) => print(found(store, filter), options, 'Nothing was found.'));
}

export interface ResolveOptions {
  processed?: true;
  notProcessed?: true;
  close?: true;
  rspn?: string;
  reason: string;
  by?: string;
  file?: string;
  dryRun?: true;
}

const DONE = {
  processed: 'resolved as processed',
  not_processed: 'resolved as not processed',
  close: 'closed',
  reopen: 'reopened',
};

export function resolve({ settings }: Loaded, options: ResolveOptions, operands: string[]): Promise<void> {
  return carryOut(settings, resolutionOf(options, settings), options, operands);
}

export function reopen({ settings }: Loaded, options: ResolveOptions, operands: string[]): Promise<void> {
  return carryOut(settings, { action: 'reopen' }, options, operands);
}

async function carryOut(
  settings: Settings,
  resolution: Resolution,
  options: ResolveOptions,
  operands: string[],
): Promise<void> {
  const { file } = options;
  const rows = file === undefined ? [] : idsIn(readFileSync(file === '-' ? 0 : file, 'utf8'), file);
  const ids = [...new Set([...operands.map(idOf), ...rows.map(({ id }) => id)])];
  if (ids.length === 0) throw new Error('expected at least one id, as an argument or in --file');
  if (options.reason.trim() === '') throw new Error('--reason: expected some text, for the audit trail');
  const signature = { by: options.by?.trim() || whoAmI(), reason: options.reason.trim() };
  const dryRun = options.dryRun === true;

  let failures = 0;
  await withStore(settings, async (store) => {
    await checkRows(store, rows, file ?? '');
    console.error(describePlan(await planOf(store, ids, resolution), resolution));
    for await (const { id, row, objection, meanwhile } of resolveAll(store, ids, { resolution, signature, dryRun })) {
      const about = printable([row?.poi, row?.txRef, row?.amount, row?.currency].filter(Boolean).join(' '));
      const done = `${id} (${about}) ${dryRun ? 'would be' : 'is'} ${DONE[resolution.action]}`;
      if (objection === undefined) console.log(meanwhile ? `${done}. ${describeMeanwhile(meanwhile)}` : done);
      else console.error(`nexo-once: ${id} ${objection}`);
      failures += Number(objection !== undefined);
    }
  });
  if (failures > 0) throw new Error(`${failures} of ${ids.length} ${dryRun ? 'would be' : 'were'} left as they are`);
}

/** Another system's numbers can look like ours, so one row that disagrees stops them all (U2). */
async function checkRows(store: Store, rows: IdRow[], file: string): Promise<void> {
  const faults: string[] = [];
  for (const row of rows.filter(({ says }) => says.txRef !== undefined)) {
    const entry = await summaryById(store, row.id);
    const field = entry && disagreement(row, entry);
    if (!entry) faults.push(`line ${row.line}: there is no entry ${row.id}`);
    else if (field)
      faults.push(`line ${row.line}: the ${field} of entry ${row.id} is ${printable(entry[field] ?? 'empty')}`);
  }
  if (faults.length === 0) return;
  const shown = faults.slice(0, 10).map((fault) => `${file}, ${fault}`);
  throw new Error(
    [...shown, `${faults.length} of ${rows.length} rows disagree with their entries, so nothing was changed`].join(
      '\n',
    ),
  );
}

function describePlan({ count, amounts }: Plan, resolution: Resolution): string {
  const effect = {
    processed: `Retransmissions get ${'code' in resolution ? resolution.code : ''}, and do not reach the host.`,
    not_processed: 'The next retransmission of each goes to the host.',
    close: 'They leave the worklist, and messages match as before.',
    reopen: 'Each is put back as it was before its last resolution.',
  }[resolution.action];
  const totals = Object.entries(amounts).map(([currency, total]) => printable(`${total} ${currency}`));
  const money = totals.length > 0 ? `, for ${totals.join(' and ')}` : '';
  return `To be ${DONE[resolution.action]}: ${count} ${count === 1 ? 'entry' : 'entries'}${money}. ${effect}`;
}

function describeMeanwhile({ undone, code, answered, forwarded }: Meanwhile): string {
  const events = [
    ...(answered > 0
      ? [`${answered} ${answered === 1 ? 'retransmission was' : 'retransmissions were'} answered ${code}`]
      : []),
    ...forwarded.map(({ id }) => `it was forwarded again, as entry ${id}`),
  ];
  return `Since it was ${DONE[undone]}, ${events.join(', and ') || 'nothing was answered or forwarded'}.`;
}

function resolutionOf({ processed, notProcessed, close, rspn }: ResolveOptions, settings: Settings): Resolution {
  if ([processed, notProcessed, close].filter(Boolean).length !== 1)
    throw new Error('expected one of --processed, --not-processed and --close');
  if (!processed) {
    if (rspn !== undefined) throw new Error('--rspn: expected --processed with it');
    return { action: close ? 'close' : 'not_processed' };
  }
  const codes =
    settings.protocol === 'qospay' ? [...settings.qospay.succeeded, ...settings.qospay.failed] : FINAL_CODES;
  const code = rspn === undefined ? codes[0] : codes.find((known) => known.toUpperCase() === rspn.toUpperCase());
  if (code === undefined) throw new Error(`--rspn: expected one of ${codes.join(', ')}`);
  return { action: 'processed', code, retentionMs: settings.retention };
}

function idOf(text: string): number {
  const id = parseId(text);
  if (id === undefined) throw new Error(`${printable(text)} is not an id; expected a number from \`unresolved list\``);
  return id;
}

function whoAmI(): string {
  try {
    return process.env.SUDO_USER ?? userInfo().username;
  } catch {
    // A container's user often has no name.
    return `uid ${process.getuid?.()}`;
  }
}

async function print(lines: AsyncIterable<Line>, { json, csv }: FormatOptions, whenEmpty: string): Promise<void> {
  try {
    await pipeline(render(lines, json ? 'json' : csv ? 'csv' : 'table', whenEmpty), process.stdout, { end: false });
  } catch (error) {
    // As after `| head`.
    if (causeOf(error) !== 'EPIPE') throw error;
  }
}
