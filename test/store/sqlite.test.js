import { randomBytes } from 'node:crypto';
import Database from 'better-sqlite3';
import t from 'tap';
import { lossCodeOf } from '#src/store/loss';
import { DataFolder } from '#src/store/sqlite/folder';
import { MIGRATIONS, migrate, formatOf } from '#src/store/sqlite/schema';
import { SECOND } from '../rig/clock.js';
import { folder, rewrites, rig, until } from '../rig/proxy.js';

t.test('a folder on NFS or SMB is refused, with the reason', async (t) => {
  const data = new DataFolder(folder());
  t.doesNotThrow(() => data.refuseNetworkFileSystem());
  t.throws(() => data.refuseNetworkFileSystem(0x6969), /is on NFS/);
  t.throws(() => data.refuseNetworkFileSystem(0xff534d42 | 0), /is on SMB/);
});

t.test('a migration is made whole or not at all', async (t) => {
  const data = new DataFolder(folder());
  data.createStore(Date.now());
  const database = new Database(data.storeFile);
  t.teardown(() => void database.close());
  const step = 'ALTER TABLE entries ADD COLUMN later TEXT';
  t.throws(() => migrate(database, formatOf(database), [...MIGRATIONS, step, 'not SQL']));
  t.equal(formatOf(database), MIGRATIONS.length);
  migrate(database, formatOf(database), [...MIGRATIONS, step]);
  t.same(database.prepare('SELECT later FROM entries').all(), []);
  t.throws(() => formatOf(database), /newer release/);
});

t.test('the WAL grows behind an open reader, a gauge shows it, and it shrinks afterwards', async (t) => {
  const { terminal, code, host, storeFile, metric, clock } = await rig(t);
  const reader = new Database(storeFile, { readonly: true });
  reader.exec('BEGIN; SELECT count(*) FROM entries');
  host.usually = rewrites((body) => body.replace('<Envt>', `<Envt>${randomBytes(450_000).toString('hex')}`));
  for (let sent = 0; sent < 30; sent++) t.equal(await code(terminal.begin()()), 'APPR');
  t.ok((await metric('store_wal_size_bytes')) > 12e6);
  reader.close();
  await until(async () => (clock.advance(SECOND), (await metric('store_wal_size_bytes')) < 1e6));
});

t.test('S4 a store that takes marks but no entries stays degraded', async (t) => {
  const { terminal, code, failWrites, metric, sql } = await rig(t);
  failWrites('entries');
  t.equal(await code(terminal.begin()()), '503');
  // The second mark is committed only once the first commit has been dealt with.
  for (const count of [1, 2]) {
    await code(terminal.begin({ kind: 'authorisation' })());
    await until(() => sql('SELECT id FROM request_marks').length === count);
  }
  t.equal(await metric('degraded'), 1);
});

t.test('U5 a restore is known by the words in which earlier releases stored it', async (t) => {
  t.equal(lossCodeOf('it was restored from a backup'), 'restored');
  t.equal(lossCodeOf('a cause from a later release'), undefined);
});
