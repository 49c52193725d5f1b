import type { Listing } from '../formats.ts';
import { type InBatch, describeBatch } from '../listing.ts';

/** What comparing a file can find, in the order in which findings are listed (U6). */
export const FINDINGS = {
  booked: 'listed, and in the file once with its amount',
  absent: 'unknown, and the file lacks it though it has the sales around it',
  doubled: 'in the file more than once',
  differs: 'the file has another amount or currency',
  missing: 'the terminal was told that it was approved, and the file lacks it',
  ambiguous: 'the file proves nothing either way',
  unseen: 'a row that the proxy never saw',
} as const;

export type FindingKind = keyof typeof FINDINGS;
export const FINDING_KINDS = Object.keys(FINDINGS) as FindingKind[];

/** The field names are a promise to users. Where there is no advice, the ids and the amount are the row's. */
export interface Finding {
  finding: FindingKind;
  /** The advice's entry. */
  id: number | null;
  poi: string | null;
  txRef: string | null;
  amount: string | null;
  currency: string | null;
  function: string | null;
  /** The numbers of its rows in the file. */
  rows: number[];
  fileAmount: string | null;
  fileCurrency: string | null;
  detail: string | null;
  type: string | null;
  authCode: string | null;
  hostTxId: string | null;
  inBatch: InBatch | null;
  kept: boolean;
}

const OF_ADVICE = ['finding', 'id', 'poi', 'txRef', 'amount', 'currency', 'function'] as const;
const OF_FILE = ['rows', 'fileAmount', 'fileCurrency'] as const;

export const FINDING_LISTING: Listing<Finding> = {
  csvColumns: [...OF_ADVICE, ...OF_FILE, 'detail', 'type', 'authCode', 'hostTxId', 'inBatch', 'kept'],
  tableColumns: [...OF_ADVICE, 'type', ...OF_FILE, 'detail'],
  cellsOf(finding, columns) {
    const { rows, inBatch } = finding;
    const cells = { ...finding, rows: rows.join(' ') || null, inBatch: inBatch && describeBatch(inBatch) };
    return columns.map((column) => cells[column]);
  },
  whenEmpty: 'There are no findings.',
};
