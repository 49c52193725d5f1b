import { pipeline } from 'node:stream/promises';
import { type Rows, json } from '../operations/formats.ts';
import { causeOf } from '../runtime/cause.ts';

export interface FormatOptions {
  json?: true;
  csv?: true;
}

type Format<Row> = (rows: Rows<Row>) => AsyncIterable<string>;

export function printRows<Row extends object>(
  rows: Rows<Row>,
  options: FormatOptions,
  { csv, table }: { csv: Format<Row>; table: Format<Row> },
): Promise<void> {
  return print((options.json ? json : options.csv ? csv : table)(rows));
}

export async function print(text: Rows<string>, output: NodeJS.WritableStream = process.stdout): Promise<void> {
  try {
    await pipeline(text, output, { end: false });
  } catch (error) {
    // As after `| head`.
    if (causeOf(error) !== 'EPIPE') throw error;
  }
}
