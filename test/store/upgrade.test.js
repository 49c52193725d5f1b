import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import Database from 'better-sqlite3';
import pg from 'pg';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { DataFolder } from '#src/store/sqlite/folder';
import { MIGRATIONS } from '#src/store/sqlite/schema';
import { SECOND } from '../rig/clock.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { BIN, cli } from '../rig/process.js';
import { folder, rig, until } from '../rig/proxy.js';
import { openStore } from './suite.js';

const OLD_FORMATS = [1, 2];
const fixture = (name, format = 1) => fileURLToPath(new URL(`released/format-${format}/${name}`, import.meta.url));
const keyFile = fixture('test-store.key');

function oldStore(format) {
  const dataDir = folder();
  const file = join(dataDir, 'store.db');
  copyFileSync(fixture('store.db', format), file);
  const args = ['--upstream', 'http://127.0.0.1:9', '--data-dir', dataDir, '--store-key-file', keyFile];
  function sql(text) {
    const database = new Database(file);
    const statement = database.prepare(text);
    const result = statement.reader ? statement.pluck().get() : statement.run();
    database.close();
    return result;
  }
  return { dataDir, file, args, sql, flags: { dataDir, 'store.keyFile': keyFile } };
}

/** `finish` lets the upgrade end. */
async function passesAuthorisations(t, { terminal, code, metric, clock }, finish) {
  t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
  t.equal(await code(terminal.begin()()), '503');
  await finish();
  await until(async () => (clock.advance(SECOND), (await metric('degraded')) === 0));
  t.equal(await code(terminal.begin()()), 'APPR');
}

/** Starts the real program, and kills it once `isUpgrading`. */
async function killUpgrade(t, args, isUpgrading) {
  const places = ['--listen', 'http://127.0.0.1:0', '--admin', '127.0.0.1:0'];
  const child = spawn(process.execPath, [BIN, 'serve', ...places, ...args], { env: {}, stdio: 'ignore' });
  t.teardown(() => void child.kill('SIGKILL'));
  await until(isUpgrading, 120_000);
  child.kill('SIGKILL');
  await once(child, 'exit');
}

for (const format of OLD_FORMATS) {
  t.test(`S4 authorisations pass while a SQLite store of format ${format} is upgraded`, async (t) => {
    const { file, flags } = oldStore(format);
    const obstacle = new Database(file).exec('BEGIN IMMEDIATE');
    await passesAuthorisations(t, await rig(t, flags, { init: false }), () => obstacle.close());
  });
}

t.test('S4 a proxy that starts while a command upgrades the store does not exit', async (t) => {
  const { dataDir, flags } = oldStore();
  const locks = ['proxy', 'upgrade'].map((name) => new DataFolder(dataDir).tryLock(0, name));
  const proxy = await rig(t, flags, { init: false });
  t.equal(await proxy.metric('store_fault', { cause: 'upgrading' }), 1);
  await passesAuthorisations(t, proxy, () => locks.forEach((lock) => lock.release()));
});

t.test('check, init, backup and a start with the wrong key leave the format alone', async (t) => {
  const { args, sql, flags } = oldStore();
  t.match(await cli(['check', ...args]), { status: 0, stdout: /older format, which the next start upgrades/ });
  t.match(await cli(['init', ...args]), { status: 0 });
  t.match(await cli(['backup', join(folder(), 'backup'), ...args]), { status: 0 });
  const otherKey = join((await rig(t)).flags.dataDir, 'store.key');
  await (await rig(t, { ...flags, 'store.keyFile': otherKey }, { init: false })).stop();
  t.equal(sql('PRAGMA user_version'), 1);
});

t.test('U4 what format 1 did not count is not known, even after more is counted', async (t) => {
  const { dataDir } = oldStore();
  const { store, summaries } = await openStore(t, { dataDir, keyFile }, systemClock);
  const [{ id, retransmissions }] = await summaries();
  store.tally({ id }, 'retransmissions');
  store.tally({ id }, 'stopped');
  const row = await until(async () =>
    (await summaries({ ids: [id] })).find((it) => it.retransmissions > retransmissions),
  );
  t.hasStrict(row, { stopped: null, wouldStop: null, extraForwards: null, merchant: null });
});

for (const format of OLD_FORMATS)
  t.test(`an upgrade that is killed leaves format ${format} whole, and the next start makes it`, async (t) => {
    const { dataDir, file, args, sql } = oldStore(format);
    // Wide rows, so that the indexes overflow SQLite's cache and reach the log long before the commit.
    sql(`WITH RECURSIVE n (i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
    INSERT INTO entries (id, revision, attempt, state, listed, sent_at, expires_at, made, changed_on, arrived_on, poi, tx_ref)
    SELECT i, 1, i, 'answered', 0, 0, 9e12, 0, 0, i, hex(randomblob(200)), hex(randomblob(200)) FROM n`);
    const count = sql('SELECT count(*) FROM entries');
    // The step from format 2 only reads the entries, so a row that it copies has to overflow the cache.
    if (format === 2) sql('UPDATE audit_head SET head = hex(randomblob(50000000))');
    await killUpgrade(t, args, () => statSync(`${file}-wal`, { throwIfNoEntry: false })?.size > 1e6);
    t.equal(sql('PRAGMA user_version'), format);

    const { store } = await openStore(t, { dataDir, keyFile }, systemClock);
    t.equal((await store.status()).lastLoss, undefined);
    t.equal(sql('PRAGMA user_version'), MIGRATIONS.length);
    t.equal(sql('SELECT count(*) FROM entries'), count);
    t.equal(sql('PRAGMA integrity_check'), 'ok');
  });

t.test('PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t, { settings: { statement_timeout: '3s' } });
  async function oldDatabase(format) {
    const database = await server.database();
    await database.sql(`SET statement_timeout = 0; ${readFileSync(fixture('postgres.sql', format), 'utf8')}`);
    return { ...database, flags: { 'store.url': database.url, 'store.keyFile': keyFile } };
  }

  for (const format of OLD_FORMATS)
    t.test(`S4 authorisations pass during an upgrade of format ${format}, however long`, async (t) => {
      const { url, flags, sql } = await oldDatabase(format);
      const obstacle = new pg.Client(url);
      await obstacle.connect();
      await obstacle.query('BEGIN; LOCK nexo_once.entries IN ROW EXCLUSIVE MODE');
      const proxy = await rig(t, flags, { init: false });
      const waiting =
        "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query_start < now() - interval '5s'";
      await passesAuthorisations(t, proxy, async () => {
        await until(async () => (await sql(waiting)).length > 0);
        await obstacle.end();
      });
    });

  for (const format of OLD_FORMATS) {
    t.test(`a replica that is killed during an upgrade of format ${format} costs no entry or count`, async (t) => {
      const { url, sql } = await oldDatabase(format);
      await sql('UPDATE entries SET retransmissions = id % 3, heard_at = id % 3');
      const before = await sql('SELECT id, retransmissions FROM entries ORDER BY id');
      const obstacle = new pg.Client(url);
      await obstacle.connect();
      await obstacle.query('BEGIN; LOCK nexo_once.entries IN ROW EXCLUSIVE MODE');
      const args = ['--upstream', 'http://127.0.0.1:9', '--store-url', url, '--store-key-file', keyFile];
      const waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
      await killUpgrade(t, [...args, '--data-dir', folder()], async () => (await sql(waiting)).length > 0);
      await obstacle.end();
      const after = await (await openStore(t, { url, keyFile }, systemClock)).summaries();
      t.same(
        after.map(({ id, retransmissions }) => ({ id, retransmissions })).toSorted((a, b) => a.id - b.id),
        before,
      );
      t.same(await sql('SELECT version FROM schema_version'), [{ version: MIGRATIONS.length }]);
    });
  }

  t.test('an upgrade that is cut off leaves format 1 whole', async (t) => {
    const { url, sql } = await oldDatabase();
    const obstacle = new pg.Client(url);
    await obstacle.connect();
    await obstacle.query('BEGIN; LOCK nexo_once.entries IN ROW EXCLUSIVE MODE');
    const failure = t.rejects(openStore(t, { url, keyFile }, systemClock));
    const end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
    await until(async () => (await sql(end)).length > 0);
    await failure;
    await obstacle.end();
    t.same(await sql('SELECT version FROM schema_version'), [{ version: 1 }]);
    t.match((await (await openStore(t, { url, keyFile }, systemClock)).summaries())[0], { stopped: null });
  });

  t.test('R2 a replica of format 1 can start no try in an upgraded store', async (t) => {
    const { url, sql } = await oldDatabase();
    await openStore(t, { url, keyFile }, systemClock);
    const commit = (state) =>
      sql('SELECT commit_batch(gen_random_uuid(), 0, NULL, NULL, $1, NULL, NULL, NULL, NULL)', [
        JSON.stringify([
          { change: 0, id: 9999, revision: 1, attempt: 9999, state, listed: 0, sent_at: 1, expires_at: 1, made: false },
        ]),
      ]);
    await t.rejects(commit('sent'), /a newer release has upgraded the store/);
    await t.resolves(commit('unsent'));
  });
});
