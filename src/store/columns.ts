import { COUNTERS, type Entry } from '../ledger/entry.ts';
import { SUMMARY_FIELDS, type Summary, parseTime } from '../ledger/summary.ts';

/** Both stores' statements and row readers derive from these lists. A new field also needs a step in each schema. */

/** The fields of an entry that every write sets, with their types in PostgreSQL. */
export const ENTRY_TYPES = {
  revision: 'integer',
  attempt: 'bigint',
  state: 'text',
  listed: 'integer',
  sentAt: 'bigint',
  expiresAt: 'bigint',
  fingerprint: 'text',
  credential: 'text',
  code: 'text',
  isSynthesised: 'boolean',
  poll: 'text',
  retransmissionTime: 'text',
  lateOriginal: 'text',
  resolutions: 'text',
  limitFrom: 'integer',
} as const satisfies Record<Exclude<keyof Entry, 'id' | 'key' | 'response' | 'heardAt' | 'txTime' | 'amount'>, string>;

export const ENTRY_FIELDS = Object.keys(ENTRY_TYPES) as (keyof typeof ENTRY_TYPES)[];

/** The sale's own time as a date, by which entries are indexed and searched. */
export function soldOn({ txTime }: Pick<Summary, 'txTime'>): number | null {
  return parseTime(txTime)?.ms ?? null;
}

export function columnOf(field: string): string {
  return field === 'isSynthesised' ? 'made' : field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

/** A list in SQL, with one item for each field. */
export function listOf<Field extends string>(
  fields: readonly Field[],
  item: (column: string, field: Field) => string = (column) => column,
): string {
  return fields.map((field) => item(columnOf(field), field)).join(', ');
}

const named = (column: string, field: string): string => `${column} AS "${field}"`;

/** What is read of an entry, but for its key and its response. */
export const READ_FIELDS = ['id', ...ENTRY_FIELDS, 'heardAt', 'txTime', 'amount'] as const;
export const READ_COLUMNS = listOf(READ_FIELDS, (column, field) => named(`entries.${column}`, field));

export const SUMMARY_COLUMNS = `id, state, listed, code, made AS "isSynthesised", arrived_on AS "arrivedAt", changed_on AS "changedAt",
  ${listOf([...COUNTERS, ...SUMMARY_FIELDS], named)}`;
