import { DELIVERY, type Entry, IN_FLIGHT_STATES, REACHED_HOST_STATES, type State } from '../ledger/entry.ts';

/** SQL that both databases share. Their statements derive from these lists, and a new field also needs a step in each schema. */

/** The fields of an entry that are written as they are, with their types in PostgreSQL. */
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
  kept: 'text',
} as const satisfies Record<Exclude<keyof Entry, 'id' | 'key' | 'response' | 'heardAt' | 'txTime' | 'amount'>, string>;

export const ENTRY_FIELDS = Object.keys(ENTRY_TYPES) as (keyof typeof ENTRY_TYPES)[];

/** What an update on SQLite may set. It names them by the bits of one number, so there can be 31. */
export const UPDATE_FIELDS = [...ENTRY_FIELDS, 'hostTxId'] as const;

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

export const named = (column: string, field: string): string => `${column} AS "${field}"`;

/** What is read of an entry, but for its key and its response. PostgreSQL stores these names, and older replicas read them. */
export const READ_FIELDS = ['id', ...ENTRY_FIELDS, 'heardAt', 'txTime', 'amount'] as const;
export const READ_COLUMNS = listOf(READ_FIELDS, (column, field) =>
  named(`entries.${column}`, column === 'made' ? column : field),
);

const stateIn = (states: readonly State[]): string => `state IN (${states.map((state) => `'${state}'`).join(', ')})`;

/** The schemas have partial indexes on this very test. */
export const IS_IN_FLIGHT = stateIn(IN_FLIGHT_STATES);
export const MAY_BE_HELD = stateIn([...IN_FLIGHT_STATES, ...REACHED_HOST_STATES]);

/** SQLite has a partial index on this very test. */
export const IS_REPEATED = 'retransmissions > 0 OR stopped > 0 OR would_stop > 0 OR extra_forwards > 0';

/** The schemas have a partial index on this very test. */
export const IS_DELIVERY = `fingerprint = '${DELIVERY}'`;

export const KEYS_IN_USE = 'SELECT fingerprint FROM store_keys';

export const RECORD_SUCCESS =
  'INSERT INTO jobs VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET succeeded_on = excluded.succeeded_on RETURNING name';

/** Part of format 3 in both schemas. The look-ups in `sales.ts` are written for these. */
export const SALE_INDEXES = `
  CREATE INDEX entries_by_reference ON entries (upper(ltrim(tx_ref, '0')), upper(ltrim(poi, '0')), coalesce(sold_on, 0));
  CREATE INDEX entries_by_original ON entries (upper(ltrim(original_ref, '0')), upper(ltrim(poi, '0')), original_time)
    WHERE original_ref IS NOT NULL;
  CREATE INDEX entries_by_host_tx_id ON entries (host_tx_id, upper(ltrim(poi, '0'))) WHERE host_tx_id IS NOT NULL;
  CREATE INDEX entries_by_original_host_tx_id ON entries (original_host_tx_id, upper(ltrim(poi, '0')))
    WHERE original_host_tx_id IS NOT NULL;
  CREATE INDEX entries_tried_again ON entries (arrived_on) WHERE is_repeat = 1;
  CREATE INDEX entries_retried ON entries (retried_on) WHERE retried_on IS NOT NULL;`;

/** Part of format 3 in both schemas. */
export const DELIVERY_INDEXES = `
  CREATE INDEX entries_kept ON entries (id) WHERE kept IS NOT NULL;
  CREATE INDEX entries_delivered ON entries (coalesce(retried_on, arrived_on)) WHERE ${IS_DELIVERY};
  CREATE INDEX sale_marks_to_sweep ON sale_marks (seen_at);`;

/** Part of format 3 in both schemas. */
export const TRAIL_INDEX = 'CREATE INDEX audit_trail_by_entry ON audit_trail (entry_id);';

const ESCAPES = /\\(?:(u0000|ud[89a-f][\da-f]{2})|.)/g;

/** PostgreSQL's text cannot contain NUL or half a surrogate pair, and one such value must not fail all of its batch. */
export function jsonParameter(rows: unknown[]): string | null {
  if (rows.length === 0) return null;
  const json = JSON.stringify(rows);
  return json.includes('\\u') ? json.replace(ESCAPES, (escape, unfit) => (unfit ? '\\ufffd' : escape)) : json;
}
