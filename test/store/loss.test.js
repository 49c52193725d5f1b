import { copyFileSync, cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { initStore, openBooks } from '#src/operations/books';
import { systemClock } from '#src/runtime/clock';
import { post } from '#src/simulator/client';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { Terminal } from '#src/simulator/terminal';
import { DAY, MINUTE } from '../rig/clock.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { cli, serve } from '../rig/process.js';
import { folder, rig, startHost, until } from '../rig/proxy.js';
import { openStore } from './suite.js';

/** A proxy that answered an advice, was copied and backed up, answered 20 more, and was killed. */
async function killed(t) {
  const host = await startHost(t);
  const [dataDir, elsewhere] = [folder(), folder()];
  const args = ['--upstream', host.url, '--data-dir', dataDir];
  const terminal = new Terminal();
  const first = await serve(t, args);
  await first.code(terminal.begin()());
  await first.end('SIGTERM');
  const path = (name) => join(dataDir, name);
  const [copy, backup] = [join(elsewhere, 'copy'), join(elsewhere, 'backup')];
  copyFileSync(path('store.db'), copy);
  const second = await serve(t, args);
  await cli(['backup', backup, ...args]);
  const advices = Array.from({ length: 20 }, () => terminal.begin());
  for (const advice of advices) await second.code(advice());
  await second.end('SIGKILL');
  return { host, args, terminal, advices, path, copy, backup };
}

function flipBit(file) {
  const bytes = readFileSync(file);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(file, bytes);
}

const removeAll = (path, ...names) => names.forEach((name) => rmSync(path(name)));

for (const [title, spoil, cause] of [
  ['its write-ahead log is lost', ({ path }) => removeAll(path, 'store.db-wal'), /behind its last commit/],
  ['its write-ahead log has a flipped bit', ({ path }) => flipBit(path('store.db-wal')), /behind its last commit/],
  [
    'an older copy is put in its place',
    ({ path, copy }) => (removeAll(path, 'store.db-wal', 'store.db-shm'), copyFileSync(copy, path('store.db'))),
    /behind its last commit/,
  ],
  [
    'a backup is restored on a new disk',
    ({ path, backup }) => {
      removeAll(path, 'store.db-wal', 'store.db-shm', 'last-commit');
      copyFileSync(backup, path('store.db'));
    },
    /restored from a backup/,
  ],
  [
    "a backup is restored beside the old store's write-ahead log",
    ({ path, backup }) => copyFileSync(backup, path('store.db')),
    /restored from a backup/,
  ],
  [
    'the disk is lost, and an operator says so',
    async ({ path, args }) => (rmSync(path(''), { recursive: true }), cli(['init', '--after-loss', ...args])),
    /an operator said so/,
  ],
]) {
  t.test(`S5 a store knows that it has forgotten when ${title}`, async (t) => {
    const scene = await killed(t);
    const { args, terminal, advices, host } = scene;
    await spoil(scene);
    t.match(await cli(['check', ...args]), { status: 0, stdout: cause });
    const proxy = await serve(t, args);
    t.equal(await proxy.metric('store_forgot'), 1);
    t.match(
      proxy.lines.find(({ msg }) => msg.includes('has forgotten')),
      { cause },
    );
    for (const advice of advices) await proxy.code(advice(1));
    t.equal(host.application.doubles, 0);
    t.equal(await proxy.code(terminal.begin({ reference: 'NEW' })()), 'APPR');
    const [{ id }] = JSON.parse((await cli(['find', '--json', '--tx-ref', 'NEW', ...args])).stdout);
    t.match(String(id), /^\d{13,14}$/, 'U2 no id is used again');
  });
}

for (const [title, spoil] of [
  ['a kill', () => {}],
  ['a power cut that left the note empty', (note) => truncateSync(note)],
  ['a power cut that left the note half written', (note) => writeFileSync(note, '9'.repeat(8), { flag: 'r+' })],
  ['a power cut that left no note', (note) => rmSync(note)],
]) {
  t.test(`S5 no alarm is raised after ${title}`, async (t) => {
    const { args, path } = await killed(t);
    spoil(path('last-commit'));
    t.equal(await (await serve(t, args)).metric('store_forgot'), 0);
  });
}

t.test('S5 a backup is one loss, which counts for the retention time', async (t) => {
  const { flags, storeFile, stop, start, restart, metric, clock, code, terminal } = await rig(t);
  const backup = join(folder(), 'backup');
  await cli(['backup', backup, '--data-dir', flags.dataDir]);
  t.equal(await metric('store_forgot'), 0, 'taking it is none');
  await stop();
  copyFileSync(backup, storeFile);
  await start();
  clock.advance(2 * DAY - 1);
  t.equal(await metric('store_forgot'), 1);
  clock.advance(1);
  t.equal(await metric('store_forgot'), 0);
  await code(terminal.begin()());
  await restart();
  t.equal(await metric('store_forgot'), 0);
});

t.test('S5 a proxy lists as unknown what a backup has as undelivered or waiting', async (t) => {
  const proxy = await rig(t, { 'limits.advicesInFlight': '1' });
  const { flags, storeFile, terminal, code, host, sql, stop, start, clock, metric } = proxy;
  const [unsent, waiting] = [terminal.begin(), terminal.begin()];
  await host.down();
  await code(unsent());
  await host.up();
  const first = await proxy.stall(terminal.begin()());
  const reply = code(waiting());
  await until(() => sql("SELECT 1 FROM entries WHERE state = 'waiting'").length === 1);
  const backup = join(folder(), 'backup');
  await cli(['backup', backup, '--data-dir', flags.dataDir]);
  await first.finish();
  t.same([await reply, await code(unsent(1))], ['APPR', 'APPR']);
  await stop();
  clock.advance(MINUTE);
  copyFileSync(backup, storeFile);
  await start();
  await until(async () => (clock.advance(1), (await metric('worklist_entries', { kind: 'unknown' })) === 3));
  t.equal(await metric('worklist_entries', { kind: 'undelivered' }), 0);
});

t.test('S5 a restore is one loss, so that a release made before the start stands', async (t) => {
  const { flags, storeFile, terminal, code, host, sql, stop, start } = await rig(t, {}, { clock: systemClock });
  const [advice, backup, args] = [terminal.begin(), join(folder(), 'backup'), ['--data-dir', flags.dataDir]];
  await host.down();
  await code(advice());
  await host.up();
  await cli(['backup', backup, ...args]);
  await stop();
  copyFileSync(backup, storeFile);
  const list = async (more = args) => JSON.parse((await cli(['unresolved', 'list', '--json', ...more])).stdout);
  const [{ id }] = await list();
  await cli(['unresolved', 'resolve', String(id), '--not-processed', '--reason', 'asked', ...args]);
  t.match(await list(), [{ kind: 'undelivered' }]);
  const elsewhere = folder();
  cpSync(flags.dataDir, elsewhere, { recursive: true });
  t.match(await list(['--data-dir', elsewhere]), [{ kind: 'unknown' }], 'but a restore somewhere else is another');
  await start();
  t.equal(await code(advice(1)), 'APPR');
  t.equal(sql('SELECT 1 FROM losses').length, 1);
});

t.test('S5 the 15 hours count from the start, however long before it a command read the backup', async (t) => {
  const proxy = await rig(t);
  const { flags, storeFile, terminal, code, clock, stop, start } = proxy;
  const backup = join(folder(), 'backup');
  await cli(['backup', backup, '--data-dir', flags.dataDir]);
  await stop();
  copyFileSync(backup, storeFile);
  await (await openBooks(proxy.settings, clock)).close();
  clock.advance(DAY);
  const advice = terminal.begin();
  await start();
  t.equal(await code(advice(1)), 'SUSP');
});

for (const store of ['SQLite', 'PostgreSQL']) {
  const options = store === 'SQLite' ? {} : needsPostgres;
  t.test(`S5 a loss lasts until the first start that records an advice, on ${store}`, options, async (t) => {
    const database = store === 'PostgreSQL' && (await (await postgresFor(t)).database());
    const parts = { clock: database ? await database.manualClock() : undefined };
    const flags = database ? { 'store.url': database.url, 'store.keyFile': database.keyFile } : {};
    const { settings, terminal, code, clock, restart, stop, start } = await rig(
      t,
      { ...flags, retention: '1h' },
      parts,
    );
    await initStore(settings, clock, { afterLoss: true });
    await restart();
    await stop();
    clock.advance(DAY);
    const elsewhere = terminal.begin();
    await start();
    clock.advance(59 * MINUTE);
    t.equal(await code(elsewhere(1)), 'SUSP');
    clock.advance(2 * MINUTE);
    await restart();
    t.equal(await code(terminal.begin()(1)), 'APPR');
  });
}

t.test('Q6 with no loss, a store that fails makes no payment of "already exists"', async (t) => {
  const qospay = new SimulatedQospay();
  const host = await startHost(t, qospay);
  const { send, sql } = await rig(t, { protocol: 'qospay' }, { host });
  const request = { path: COLLECT, headers: { Authorization: qospay.logIn() } };
  await post(host.url + COLLECT, paymentBody('R1'), request);
  host.next((process) => (sql('ALTER TABLE responses RENAME TO gone'), process()));
  t.equal((await send(paymentBody('R1'), request)).status, 400);
  sql('ALTER TABLE gone RENAME TO responses');
});

t.test('S5 Q6 a paid payment that a restored store has forgotten is answered from its status', async (t) => {
  const qospay = new SimulatedQospay();
  const host = await startHost(t, qospay);
  const { flags, storeFile, send, stop, start, clock } = await rig(t, { protocol: 'qospay' }, { host });
  const headers = { Authorization: qospay.logIn() };
  async function pay(...payment) {
    let reply;
    send(paymentBody(...payment), { path: COLLECT, headers }).then((given) => (reply = given));
    return until(() => (clock.advance(20), reply));
  }
  const backup = join(folder(), 'backup');
  await cli(['backup', backup, '--data-dir', flags.dataDir]);
  for (const reference of ['same', 'other', 'old']) await pay(reference, '100');
  await stop();
  copyFileSync(backup, storeFile);
  await start({ 'qospay.wait': '1h' });
  t.match(await pay('same', '100'), { status: 200, text: /SUCCESSFUL/ });
  t.match(await pay('other', '200'), { status: 409 });
  t.equal(qospay.transactions.get('same').charges, 1);
  clock.advance(2 * DAY);
  t.match(await pay('old', '100'), { status: 400 }, 'once retention has passed, it is a refusal again');
});

t.test('Q8 a reference is not given again after a restore', async (t) => {
  const [dataDir, backup] = [folder(), join(folder(), 'backup')];
  const next = async () => (await cli(['reference', 'COL', '--data-dir', dataDir])).stdout;
  const given = [await next()];
  await cli(['backup', backup, '--data-dir', dataDir]);
  given.push(await next());
  copyFileSync(backup, join(dataDir, 'store.db'));
  given.push(await next(), await next());
  t.equal(new Set(given).size, 4);
});

t.test('S5 replicas notice a database that has gone back, but not one that has crashed', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  const database = await server.database();
  const [writer, other] = [await openStore(t, database, systemClock), await openStore(t, database, systemClock)];
  const read = ({ update }) => until(() => update('lost', (match) => match).catch(() => false));
  await writer.claim('kept');
  const goBack = await server.snapshot();
  t.equal((await read(writer)).lastLoss, undefined);
  const lost = await until(() => writer.claim('lost').catch(() => false));
  await goBack();
  t.match(await read(writer), { entries: { length: 0 }, lastLoss: { cause: /went back/ } });
  t.match((await read(other)).lastLoss, { cause: /went back/ });
  t.ok((await until(() => other.claim('new').catch(() => false))).id > lost.id + 1000);
  t.equal((await database.sql('SELECT FROM losses')).length, 1);
});
