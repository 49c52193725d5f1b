import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { momentIn } from '#src/store/sqlite/progress';
import { metricAt } from '../rig/proxy.js';
import { latenciesOf, newIds, rateOf, transmissions } from './driver.js';
import { ADVICE, AUTHORISATION, RESPONSE, fill as filled } from './messages.js';
import { BIN, originalsOf, run, startHost, startProxy, table, whole, wrk } from './rig.js';
import { watchSyncs } from './syncs.js';

const ADVICES = Number(process.env.BENCH_ADVICES ?? 5_000_000);
const SUMMARY_RETENTION_MS = 30 * 86_400_000;

/** Copies one real entry many times, as advices that came at 100 a second. One in a thousand is on the worklist. */
function fill(storeFile, count) {
  const database = new Database(storeFile);
  database.pragma('journal_mode = OFF');
  database.pragma('synchronous = OFF');
  database.exec(`
    CREATE TEMP TABLE model AS SELECT entries.*, length(sealed) AS bytes FROM entries JOIN responses USING (id) LIMIT 1;
    DELETE FROM entries; DELETE FROM responses;
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
    INSERT INTO entries (id, key, revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made,
      changed_on, arrived_on, poi, initiator, function, xchg_id, tx_ref, tx_time, amount, currency)
    SELECT i, unhex(printf('%08x', 1798700000 + i / 100) || hex(randomblob(14)) || hex(substr(key, -2))), 2, i, state, iif(i % 1000, 0, 4),
      sent_at, expires_at, fingerprint, credential, code, made, changed_on, arrived_on, 'P' || (i % 5000), initiator, function, i, i, tx_time, amount, currency
    FROM n, model;
    INSERT INTO responses SELECT entries.id, model.expires_at, zeroblob(bytes) FROM entries, model;
  `);
  database.pragma('journal_mode = WAL');
  database.close();
}

/** From now on the oldest responses and summaries fall due at this rate, for a minute. */
function expireAt(storeFile, rate) {
  const database = new Database(storeFile);
  const dueAt = `${momentIn(database, Date.now()).nowMs + 5000} + id * 1000 / ${Math.ceil(rate)}`;
  const oldest = `WHERE id < ${Math.ceil(rate) * 60}`;
  database.exec(
    `UPDATE responses SET expires_at = ${dueAt} ${oldest}; UPDATE entries SET expires_at = ${dueAt} - ${SUMMARY_RETENTION_MS} ${oldest}`,
  );
  database.close();
}

async function secondsFor(...args) {
  const startedAt = performance.now();
  const { stdout } = await run(process.execPath, [BIN, ...args], { maxBuffer: 2 ** 30 });
  if (stdout.length < 10) throw new Error(`${args[0]} printed nothing`);
  return `${((performance.now() - startedAt) / 1000).toFixed(2)} s`;
}

export async function fullStore() {
  const host = await startHost();
  const syncs = await watchSyncs();
  const { env } = syncs;
  async function slowest(proxy, template, count) {
    syncs.forget();
    const latencies = await latenciesOf(proxy, transmissions(template, newIds(count)));
    return `${latencies.at(-1).toFixed(1)} ms; the slowest sync took ${syncs.slowest()}`;
  }
  const empty = await startProxy(host.url, { env });
  const { dataDir } = empty;
  const storeFile = join(dataDir, 'store.db');
  const rows = [
    ['', 'Measured'],
    ['Ready, on an empty store', `${Math.round(empty.readyMs)} ms`],
    ['Resident once ready', `${empty.residentMb().toFixed(1)} MB`],
  ];
  await rateOf(empty, transmissions(ADVICE, newIds(64)));
  await sleep(15_000);
  rows.push(['Resident 15 s after its first 64 advices', `${empty.residentMb().toFixed(1)} MB`]);
  const emptyRate = await originalsOf(empty, ADVICE);
  const recorded = await metricAt(empty.adminUrl, 'messages_total', { decision: 'forwarded' });
  await empty.stop();
  rows.push([
    `Disk for an advice with a ${filled(RESPONSE, { id: 1_000_001, kind: 'CmpltnAdvc' }).length}-byte response`,
    `${Math.round(statSync(storeFile).size / recorded)} bytes`,
  ]);

  fill(storeFile, ADVICES);
  await run('sync', [storeFile]);
  expireAt(storeFile, emptyRate);
  const full = await startProxy(host.url, { dataDir, env });
  const fullRate = await originalsOf(full, ADVICE);
  const lagSeconds = await metricAt(full.adminUrl, 'sweeper_lag_seconds');
  const size = `${whole(ADVICES)} advices`;
  rows.push(
    [`Ready, on ${size}`, `${Math.round(full.readyMs)} ms`],
    [
      'Originals on it, with as many expiring',
      `${Math.round(fullRate)} a second: ${Math.round((100 * fullRate) / emptyRate)}% of an empty store's`,
    ],
    ["The sweeper's lag after that", `${lagSeconds.toFixed(1)} s`],
    ['Slowest original of 4,000, at 500 a second while it sweeps', await slowest(full, ADVICE, 4000)],
  );
  await wrk(full.url, AUTHORISATION, { seconds: 1 });
  rows.push(
    ['Slowest authorisation, likewise', await slowest(full, AUTHORISATION, 4000)],
    ['Peak resident memory', `${Math.round(full.peakMb())} MB`],
  );

  const command = (...args) => secondsFor(...args, '--data-dir', dataDir);
  const traffic = slowest(full, ADVICE, 2000);
  const last = ADVICES - 1000;
  rows.push(
    [`unresolved list, ${ADVICES / 1000} entries`, await command('unresolved', 'list', '--json')],
    ['find by POI and reference', await command('find', '--json', '--poi', `P${last % 5000}`, '--tx-ref', `${last}`)],
    ['Slowest original meanwhile', await traffic],
    ['unresolved resolve', await command('unresolved', 'resolve', `${last}`, '--close', '--reason', 'timing')],
    ['reference', await command('reference', 'COL')],
  );
  const trafficDuringBackup = slowest(full, ADVICE, 4000);
  rows.push(
    ['backup', await command('backup', join(dataDir, 'backup.db'))],
    ['Slowest original in its first 8 s', await trafficDuringBackup],
    ['check', await command('check', '--upstream', host.url)],
  );
  await Promise.all([full.stop(), host.stop()]);
  table('Start, memory, disk and commands', rows);
}
