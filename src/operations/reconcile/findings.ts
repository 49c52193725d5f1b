import { type Rows, csv, table } from '../formats.ts';

/** Rule U6, in the order in which findings are listed. */
export const FINDINGS = {
  booked: 'listed, and in the file once with its amount',
  absent: 'unknown, and not in a file that is whole for its time',
  doubled: 'in the file more than once',
  differs: 'the file has another amount or currency',
  missing: 'the terminal was told that it was approved, and the file lacks it',
  ambiguous: 'the file does not show which advice a row is',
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
}

const COLUMNS = [
  ...(['finding', 'id', 'poi', 'txRef', 'amount', 'currency', 'function'] as const),
  ...(['rows', 'fileAmount', 'fileCurrency', 'detail'] as const),
];

const cellsOf = (finding: Finding): (string | number | null)[] =>
  COLUMNS.map((column) => (column === 'rows' ? finding.rows.join(' ') || null : finding[column]));

export function findingsCsv(findings: Rows<Finding>): AsyncGenerator<string> {
  return csv(findings, COLUMNS, cellsOf);
}

export function findingsTable(findings: Rows<Finding>): AsyncGenerator<string> {
  return table(findings, { headings: COLUMNS, cellsOf, whenEmpty: 'There are no findings.' });
}
