import Database from 'better-sqlite3';
import { COUNTERS, NEVER } from '../ledger/entry.ts';
import type { Clock } from '../runtime/clock.ts';
import { StoreError } from './faults.ts';
import type { StoreLocation } from './opener.ts';
import { Connection, LONG_QUERY, type Query } from './postgres/connection.ts';
import { Lock } from './postgres/routines.ts';
import { migrate } from './postgres/schema.ts';
import { IS_REPEATED, columnOf, jsonParameter, listOf } from './sql.ts';
import { verify, withDatabase } from './sqlite/file.ts';
import { momentIn } from './sqlite/progress.ts';
import { StoreSetup } from './sqlite/setup.ts';

const PAGE_ROWS = 2000;
const PAGE_BYTES = 4 * 1024 * 1024;

/** Their members named `at` or `*At` are on the store's clock, at any depth. `poll` may also be a bare word. */
const JSON_COLUMNS = ['poll', 'resolutions', 'kept'];

/** PostgreSQL has these in `tallies`, and not in `entries`. */
const TALLY_COLUMNS = ['heard_at', ...COUNTERS.map(columnOf)];

type Row = Record<string, unknown>;

/** Where the rows of each table come from. Their columns have the same names in both databases. */
const SOURCES = {
  entries: 'SELECT *, stopped AS counted FROM entries',
  tallies: `SELECT id, heard_at, ${listOf(COUNTERS, (column) => `ifnull(${column}, 0) AS ${column}`)}
    FROM entries WHERE ${IS_REPEATED}`,
  responses: 'SELECT * FROM responses',
  marks: `SELECT key, expires_at, 0 AS of_request FROM advice_marks
    UNION ALL SELECT key, expires_at, 1 FROM request_marks`,
  audit: 'SELECT * FROM audit ORDER BY rowid',
  sequences: 'SELECT * FROM sequences',
  store_keys: 'SELECT * FROM store_keys',
  retired_keys: 'SELECT * FROM retired_keys',
  losses: 'SELECT lost_at, ended_at, lost_on, cause FROM losses ORDER BY id',
  audit_trail: 'SELECT * FROM audit_trail',
  audit_head: 'SELECT * FROM audit_head',
  daily_counts: 'SELECT * FROM daily_counts',
  sale_events: 'SELECT * FROM sale_events',
  last_batches: 'SELECT * FROM last_batches',
  kept_advices: 'SELECT id, sealed FROM kept_advices',
  sale_marks: 'SELECT * FROM sale_marks',
  heartbeat: 'SELECT * FROM heartbeat',
  // PostgreSQL is backed up with its own tools, so the last backup would only grow old there.
  jobs: "SELECT * FROM jobs WHERE name <> 'backup'",
};

/** The number of rows of each table. */
export type Copied = Record<keyof typeof SOURCES, number>;

/** Copies the SQLite store into an unused PostgreSQL store, in one transaction. */
export async function copyToPostgres(location: StoreLocation, clock: Clock): Promise<Copied> {
  if (location.url === undefined) throw new StoreError('store.url: expected the database to copy the store into');
  const setup = new StoreSetup(location);
  const { folder } = setup;
  if (!folder.hasStore) throw new StoreError(`there is no store in ${folder.path}; is dataDir right?`);
  const lock = folder.tryLock(0);
  if (!lock) throw new StoreError(`a proxy is using the store in ${folder.path}; stop it first`);
  const target = new Connection(location.url, LONG_QUERY);
  let source: Database.Database | undefined;
  try {
    setup.prepareForCommand(clock.wallMs());
    withDatabase(folder.storeFile, verify);
    if (location.keyFile !== undefined) await setup.secrets(false, clock.wallMs());
    const snapshot = (source = new Database(folder.storeFile, { fileMustExist: true }).exec('BEGIN'));
    // The store is made in the same transaction, so that a failed copy leaves no empty one for a replica to take up.
    return await target.transaction(async (query) => {
      await migrate(query);
      const [database] = await query<{ nowMs: number }>('SELECT now_ms() AS "nowMs"');
      return copyTables(snapshot, query, Number(database?.nowMs) - momentIn(snapshot, clock.wallMs()).nowMs);
    });
  } finally {
    source?.close();
    await target.close();
    lock.release();
  }
}

async function copyTables(source: Database.Database, query: Query, shiftMs: number): Promise<Copied> {
  await takeUnusedTarget(query);
  const copied: Record<string, number> = {};
  for (const [table, select] of Object.entries(SOURCES)) {
    const rows = source.prepare<[], Row>(select);
    const columns = rows
      .columns()
      .map(({ name }) => name)
      .filter((name) => table !== 'entries' || !TALLY_COLUMNS.includes(name))
      .join();
    const insert = `INSERT INTO ${table} (${columns}) SELECT ${columns} FROM json_populate_recordset(NULL::${table}, $1)`;
    let count = 0;
    for (const page of chunksOf(rows.iterate())) {
      await query(insert, [jsonParameter(page.map((row) => convert(row, shiftMs)))]);
      count += page.length;
    }
    copied[table] = count;
  }
  // Operators may have noted the ids of entries that are gone, so those are not used again either.
  const retiredId = source.prepare<[], number>('SELECT last_id FROM progress').pluck().get();
  await query("SELECT setval('ids', greatest(max(id), max(attempt), $1, nextval('ids'))) FROM entries", [retiredId]);
  await query('ANALYZE entries, tallies, responses, marks');
  return copied as Copied;
}

/** The locks keep replicas that start meanwhile degraded until the copy is whole. */
async function takeUnusedTarget(query: Query): Promise<void> {
  await query(`SELECT pg_advisory_xact_lock(${Lock.keyRegister}, 0)`);
  await query(`LOCK TABLE ${Object.keys(SOURCES).join()}, replicas IN EXCLUSIVE MODE`);
  const replicas = await query('SELECT FROM replicas WHERE leased_until > clock_timestamp()');
  if (replicas.length > 0) throw new StoreError('a replica is using the database; stop it first');
  const rows = await query(
    'SELECT FROM entries UNION ALL SELECT FROM marks UNION ALL SELECT FROM sequences UNION ALL SELECT FROM responses LIMIT 1',
  );
  if (rows.length > 0) throw new StoreError('the database holds records already; copy into an empty one');
  // What `init` has left in it gives way to the copy's own, but no loss is ever forgotten.
  for (const table of Object.keys(SOURCES)) if (table !== 'losses') await query(`DELETE FROM ${table}`);
}

function* chunksOf(rows: Iterable<Row>): Generator<Row[]> {
  let page: Row[] = [];
  let bytes = 0;
  for (const row of rows) {
    page.push(row);
    if (Buffer.isBuffer(row.sealed)) bytes += row.sealed.length;
    if (page.length < PAGE_ROWS && bytes < PAGE_BYTES) continue;
    yield page;
    page = [];
    bytes = 0;
  }
  if (page.length > 0) yield page;
}

/** Times named `*_at` move to the database's clock, so that each record keeps the time that it had left. */
function convert(row: Row, shiftMs: number): Row {
  for (const [column, value] of Object.entries(row)) {
    if (Buffer.isBuffer(value)) row[column] = `\\x${value.toString('hex')}`;
    else if (column.endsWith('_at') && typeof value === 'number') row[column] = shifted(value, shiftMs);
    else if (JSON_COLUMNS.includes(column) && typeof value === 'string') row[column] = shiftedJson(value, shiftMs);
  }
  return row;
}

/** Zero and `NEVER` are not moments. */
function shifted(time: number, shiftMs: number): number {
  return time === 0 || time === NEVER ? time : time + shiftMs;
}

function shiftedJson(text: string, shiftMs: number): string {
  if (!/^[[{]/.test(text)) return text;
  return JSON.stringify(JSON.parse(text), (name, value: unknown) => {
    if (typeof value === 'string' && JSON_COLUMNS.includes(name)) return shiftedJson(value, shiftMs);
    return typeof value === 'number' && /^at$|At$/.test(name) ? shifted(value, shiftMs) : value;
  });
}
