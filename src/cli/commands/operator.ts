import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { pipeline } from 'node:stream/promises';
import { idsIn, parseId } from '../../admin/id-list.ts';
import { type Line, printable, render } from '../../admin/report.ts';
import { found, resolveAll, worklist } from '../../admin/worklist.ts';
import type { Loaded } from '../../config/load.ts';
import type { Settings } from '../../config/schema.ts';
import { parseMoment } from '../../config/values.ts';
import { causeOf } from '../../ledger/cause.ts';
import type { Kind } from '../../ledger/entry.ts';
import type { Resolution } from '../../ledger/resolution.ts';
import { FINAL_CODES } from '../../nexo/status.ts';
import { withStore } from '../with-store.ts';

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

export async function resolve({ settings }: Loaded, options: ResolveOptions, operands: string[]): Promise<void> {
  const resolution = resolutionOf(options, settings);
  const ids = [...new Set([...operands.map(idOf), ...(options.file === undefined ? [] : idsInFile(options.file))])];
  if (ids.length === 0) throw new Error('expected at least one id, as an argument or in --file');
  if (options.reason.trim() === '') throw new Error('--reason: expected some text, for the audit trail');
  const signature = { by: options.by?.trim() || whoAmI(), reason: options.reason.trim() };
  const dryRun = options.dryRun === true;
  const verb = { processed: 'resolved as processed', not_processed: 'resolved as not processed', close: 'closed' }[
    resolution.action
  ];

  let failures = 0;
  await withStore(settings, async (store) => {
    for await (const { id, row, objection } of resolveAll(store, ids, { resolution, signature, dryRun })) {
      const about = printable([row?.poi, row?.txRef, row?.amount, row?.currency].filter(Boolean).join(' '));
      if (objection === undefined) console.log(`${id} (${about}) ${dryRun ? 'would be' : 'is'} ${verb}`);
      else console.error(`nexo-once: ${id} ${objection}`);
      failures += Number(objection !== undefined);
    }
  });
  if (failures > 0) throw new Error(`${failures} of ${ids.length} ${dryRun ? 'would be' : 'were'} left as they are`);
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

function idsInFile(path: string): number[] {
  return idsIn(readFileSync(path === '-' ? 0 : path, 'utf8'), path);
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

export const reopen = resolve;
