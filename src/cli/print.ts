import { pipeline } from 'node:stream/promises';

import { type Listing, type Rows, csv, json, table } from '../operations/formats.ts';
import { causeOf } from '../runtime/cause.ts';

export interface FormatOptions {
  json?: true;
  csv?: true;
}

export function printRows<Row extends object>(
  rows: Rows<Row>,
  as: FormatOptions,
  listing: Listing<Row>,
): Promise<void> {
  return print(as.json ? json(rows) : as.csv ? csv(rows, listing) : table(rows, listing));
}

export async function print(text: Rows<string>, output: NodeJS.WritableStream = process.stdout): Promise<void> {
  try {
    await pipeline(text, output, { end: false });
  } catch (error) {
    // As after `| head`.
    if (causeOf(error) !== 'EPIPE') throw error;
  }
}

const WIDTH = 30;
const REDRAW_MS = 100;

/** One line on standard error, and only if that is a terminal. */
export class ProgressBar {
  private drawnAtMs = performance.now();

  show(label: string, done: number, total: number | undefined): void {
    if (!process.stderr.isTTY || performance.now() - this.drawnAtMs < REDRAW_MS) return;
    this.drawnAtMs = performance.now();
    const share = total ? Math.min(1, done / total) : 0;
    const bar = total ? ` [${'#'.repeat(share * WIDTH).padEnd(WIDTH)}] ${Math.floor(share * 100)}%` : '';
    process.stderr.write(`\r${label}${bar}\x1b[K`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
