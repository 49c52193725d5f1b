// The first start on a large store of each older format, while authorisations pass.
import { copyFileSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import Database from 'better-sqlite3';
import { Terminal } from '#src/simulator/terminal';
import { DAY } from '../rig/clock.js';
import { startPostgres } from '../rig/postgres.js';
import { serve } from '../rig/process.js';
import { folder, startHost } from '../rig/proxy.js';

const ADVICES = Number(process.env.ADVICES ?? 5_000_000);
const fixture = (format, name) => fileURLToPath(new URL(`../store/released/format-${format}/${name}`, import.meta.url));

/** A month of advices from 20,000 terminals, in SQL that both databases take. One in 50 was retransmitted. */
function fill(format, randomKey) {
  const ms = `${Date.now() - 30 * DAY} + n * ${Math.floor((30 * DAY) / ADVICES)}`;
  const [terminal, copies] = ["'T' || (n * 7919 % 20000)", 'CASE WHEN n % 50 = 7 THEN 2 ELSE 0 END'];
  const values = {
    id: 'n',
    key: randomKey,
    revision: 2,
    attempt: 'n',
    state: "'answered'",
    listed: 0,
    made: 'false',
    sent_at: ms,
    expires_at: `${ms} + ${2 * DAY}`,
    changed_on: ms,
    arrived_on: ms,
    retransmissions: copies,
    code: "'APPR'",
    poi: terminal,
    initiator: terminal,
    function: "'FCMV'",
    currency: "'EUR'",
    xchg_id: "'' || (n / 20000)",
    tx_ref: "'R' || (n / 20000)",
    amount: "(n % 9973) || '.50'",
    tx_time: "'2027-01-15T12:00:00Z'",
    fingerprint: "'AAAAAAAAAAA'",
    ...(format > 1 && { stopped: copies, would_stop: 0, extra_forwards: 0, merchant: terminal }),
  };
  return `WITH RECURSIVE numbers (n) AS (SELECT CAST(1001 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < ${1000 + ADVICES})
    INSERT INTO entries (${Object.keys(values).join()}) SELECT ${Object.values(values).join()} FROM numbers`;
}

function onSqlite(format) {
  const dataDir = folder();
  const file = join(dataDir, 'store.db');
  copyFileSync(fixture(format, 'store.db'), file);
  const database = new Database(file);
  database.exec('PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000');
  database.exec(fill(format, "unhex(printf('%08x', n) || hex(randomblob(16)))"));
  database.exec('PRAGMA journal_mode = WAL').close();
  return { args: ['--data-dir', dataDir], bytes: async () => statSync(file).size };
}

async function onPostgres(format, server) {
  const { url, sql } = await server.database();
  await sql(readFileSync(fixture(format, 'postgres.sql'), 'utf8'));
  const indexes = await sql(
    "SELECT indexname, indexdef FROM pg_indexes WHERE indexname LIKE 'entries\\_%' AND indexname <> 'entries_pkey'",
  );
  for (const { indexname } of indexes) await sql(`DROP INDEX ${indexname}`);
  await sql(fill(format, "int4send(n::integer) || decode(md5(n::text), 'hex')"));
  for (const { indexdef } of indexes) await sql(indexdef);
  await sql(`SELECT setval('ids', ${2000 + ADVICES})`);
  await sql('VACUUM ANALYZE entries');
  await sql('CHECKPOINT');
  const bytes = async () => (await sql('SELECT pg_database_size(current_database()) AS bytes'))[0].bytes;
  return { args: ['--data-dir', folder(), '--store-url', url], bytes };
}

async function measure(title, format, { args, bytes }) {
  const ends = [];
  const t = { teardown: (end) => ends.push(end) };
  const [host, terminal, before] = [await startHost(t), new Terminal(), await bytes()];
  const startedAt = performance.now();
  const proxy = await serve(t, [
    ...args,
    '--upstream',
    host.url,
    '--store-key-file',
    fixture(format, 'test-store.key'),
  ]);
  const listensMs = performance.now() - startedAt;
  const [codes, times] = [[], []];
  do {
    const sentAt = performance.now();
    codes.push(await proxy.code(terminal.begin({ kind: 'authorisation' })()));
    times.push(performance.now() - sentAt);
    await sleep(20);
  } while (codes.length % 10 > 0 || (await proxy.code(terminal.begin()())) !== 'APPR');
  const seconds = (ms) => (ms / 1000).toFixed(1);
  const readyMs = performance.now() - startedAt;
  await proxy.end('SIGTERM');
  const failed = codes.filter((code) => code !== 'APPR').length;
  console.log(
    `${title}, format ${format}: listens after ${seconds(listensMs)} s, takes advices after ${seconds(readyMs)} s; ` +
      `${failed} of ${codes.length} authorisations failed, the slowest took ${Math.max(...times).toFixed(0)} ms; ` +
      `${(before / 1e6).toFixed(0)} MB before, ${((await bytes()) / 1e6).toFixed(0)} MB after`,
  );
  if (failed > 0) process.exitCode = 1;
  for (const end of ends) await end();
}

export async function upgrade() {
  console.log(`\nUpgrading a store of ${ADVICES} advices`);
  for (const format of [1, 2]) await measure('SQLite', format, onSqlite(format));
  const server = await startPostgres();
  for (const format of [1, 2]) await measure('PostgreSQL', format, await onPostgres(format, server));
  await server.stop();
}
