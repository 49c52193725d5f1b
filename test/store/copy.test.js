import { join } from 'node:path';
import t from 'tap';
import { copyStore } from '#src/cli/commands/store';
import { loadSettings } from '#src/config/load';
import { systemClock } from '#src/runtime/clock';
import { NEVER } from '#src/ledger/entry';
import { copyToPostgres } from '#src/store/copy';
import { Connection, HOT_PATH } from '#src/store/postgres/connection';
import { DAY, HOUR, ManualClock } from '../rig/clock.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { folder, rig } from '../rig/proxy.js';
import { openStore } from './suite.js';

t.test('copying a SQLite store into PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t);

  t.test('replicas go on where the proxy stopped', async (t) => {
    const { url } = await server.database();
    const { terminal, code, host, flags, stop, start } = await rig(t, {}, { clock: systemClock });
    const advice = terminal.begin();
    const messages = [advice(), advice(1), terminal.begin({ kind: 'authorisation' })()];
    for (const message of messages) await code(message);
    const moved = { ...flags, 'store.url': url, 'store.keyFile': join(flags.dataDir, 'store.key') };
    const copy = () => copyStore(loadSettings({ flags: moved }));
    await t.rejects(copy(), /a proxy is using the store/);
    await stop();
    const printed = t.capture(console, 'log');
    await copy();
    t.match(printed.args().join(), /Advices: 1; responses: 1; duplicate marks: 2/);
    await t.rejects(copy(), /holds records already/);
    // This test runs on real time, and a loaded machine may need longer than usual.
    await start({ ...moved, 'limits.duplicateCheck': '1m' });
    for (const message of messages) t.equal(await code(message), 'DPMG');
    t.same([await code(advice(2)), host.calls], ['APPR', 2]);

    const later = terminal.begin();
    await code(later());
    await code(terminal.begin()(1));
    t.equal(host.calls, 4, 'the copy has forgotten nothing');
    await stop();
    await start({ 'store.url': undefined });
    t.same([await code(later(1)), host.calls], ['SUSP', 4], 'S5 the old store knows that it is out of date');
  });

  t.test('every record keeps its id and the time that it had left', async (t) => {
    const { url, keyFile, manualClock } = await server.database();
    const [dataDir, clock] = [folder(), new ManualClock()];
    const old = await openStore(t, { dataDir, keyFile }, clock);
    // This leaves the store's own clock a day behind the date.
    await old.claim('in flight');
    clock.jump(DAY);
    const many = Array.from({ length: 2100 }, (_, index) => `${index}`);
    await Promise.all(many.map((name) => old.claim(name).then(() => old.answer(name))));
    await old.claim('polled', { sender: 'application' }).then(() => old.lose('polled'));
    await old.update('polled', (match) => {
      match.change(match.entries[0], { poll: JSON.stringify({ at: match.nowMs + 5, asked: 2 }) });
      for (const reason of ['z', 'a']) match.note(match.entries[0], { action: 'asked', by: 'Ann', reason });
    });
    await old.claim('exists', { sender: 'application' }).then(() => old.lose('exists'));
    await old.update('exists', (match) => {
      const resolutions = JSON.stringify([{ resolvedAt: match.nowMs, expiresAt: NEVER, listed: 1 }]);
      match.change(match.entries[0], { poll: 'exists', resolutions });
    });
    await old.backend.recordLoss('a test');
    clock.advance(1);
    await old.claim('after the loss').then(() => old.answer('after the loss'));
    const number = await old.store.backend.nextInSequence('COL');
    const summaries = await old.summaries();
    await old.close();

    const later = await manualClock();
    later.advance(3 * DAY);
    const nowMs = later.wallMs();
    await copyToPostgres({ dataDir, url, keyFile }, clock);
    const replica = await openStore(t, { url, keyFile }, later);
    t.equal(JSON.stringify((await replica.summaries()).map(sorted)), JSON.stringify(summaries.map(sorted)));
    const [last] = await replica.entries('2099');
    t.hasStrict(last, { sentAt: nowMs - 1, expiresAt: nowMs - 1 + HOUR, heardAt: 0, response: Buffer.from('2099') });
    const [polled] = await replica.entries('polled');
    t.same([polled.expiresAt, JSON.parse(polled.poll)], [NEVER, { at: nowMs + 4, asked: 2 }]);
    const [exists] = await replica.entries('exists');
    t.equal(exists.poll, 'exists');
    t.same(JSON.parse(exists.resolutions), [{ resolvedAt: nowMs - 1, expiresAt: NEVER, listed: 1 }]);
    t.same((await replica.store.status()).lastLoss, {
      at: nowMs - 1,
      endedAt: nowMs - 1,
      on: clock.wallMs() - 1,
      cause: 'a test',
    });
    t.match(await replica.store.backend.abandoned(), [{ id: 1 }]);
    t.ok((await replica.claim('new')).id > polled.id);
    t.equal(await replica.store.backend.nextInSequence('COL'), number + 1);
  });

  t.test('a copy that is refused or fails leaves nothing', async (t) => {
    const { url, keyFile, sql } = await server.database();
    const location = { dataDir: folder(), url, keyFile };
    const copy = (changes) => copyToPostgres({ ...location, ...changes }, systemClock);
    await t.rejects(copy(), /there is no store/);
    const old = await openStore(t, { ...location, url: undefined }, systemClock);
    await old.claim('a');
    await old.store.backend.nextInSequence('COL');
    await old.close();
    await t.rejects(copy({ url: undefined }), /store\.url/);
    await t.rejects(copy({ keyFile: (await server.database()).keyFile }), /key is different/);
    const replica = await openStore(t, location, systemClock);
    await t.rejects(copy(), /a replica is using the database/);
    await replica.close();
    await sql('ALTER TABLE sequences ADD CONSTRAINT trouble CHECK (false)');
    await t.rejects(copy(), /trouble/);
    t.same(await sql('SELECT FROM entries'), []);
    await sql('ALTER TABLE sequences DROP CONSTRAINT trouble');
    t.match(await copy(), { entries: 1, sequences: 1, store_keys: 1 });
  });

  t.test('S4 a copy that fails leaves no empty store for a replica to take up', async (t) => {
    const { url, keyFile, sql } = await server.database();
    const dataDir = folder();
    const old = await openStore(t, { dataDir, keyFile }, systemClock);
    await old.claim('a');
    await old.update('a', (match) => match.change(match.entries[0], { resolutions: '[broken' }));
    await old.close();
    await t.rejects(copyToPostgres({ dataDir, url, keyFile }, systemClock), /JSON/);
    t.same(await sql("SELECT FROM pg_namespace WHERE nspname = 'nexo_once'"), []);
  });

  t.test('a transaction does not go on over a new connection', async (t) => {
    const { url, sql } = await server.database();
    const connection = new Connection(url, HOT_PATH);
    t.teardown(() => connection.close());
    const interrupted = connection.transaction(async (query) => {
      const [{ pid }] = await query('SELECT pg_backend_pid() AS pid');
      await sql('SELECT pg_terminate_backend($1, 5000)', [pid]);
      await query('CREATE SCHEMA half');
    });
    await t.rejects(interrupted, /connection was lost/);
    t.same(await sql("SELECT FROM pg_namespace WHERE nspname = 'half'"), []);
  });
});

const sorted = (row) => Object.entries(row).sort(([a], [b]) => a.localeCompare(b));
