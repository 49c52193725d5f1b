import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { post } from '#src/simulator/client';
import { systemClock } from '#src/runtime/clock';
import { Terminal } from '#src/simulator/terminal';
import { openerOf } from '#src/store/open';
import { DAY, SECOND } from '../rig/clock.js';
import { operator } from '../rig/operator.js';
import { cli, serve } from '../rig/process.js';
import { folder, rig, startHost, until } from '../rig/proxy.js';

const newKey = () => randomBytes(32).toString('hex');

t.test('S4 the first start makes a key and a store that only their owner can read', async (t) => {
  const { flags } = await rig(t);
  for (const name of ['store.key', 'store.db']) t.equal(statSync(join(flags.dataDir, name)).mode & 0o777, 0o600);
  t.match(readFileSync(join(flags.dataDir, 'store.key'), 'utf8'), /^[\da-f]{64}\n$/);
});

for (const [title, name, spoil, cause] of [
  ['overwritten', 'store.db', (path) => writeFileSync(path, 'x'.repeat(9000)), /damaged/],
  ['cut short', 'store.db', (path) => truncateSync(path, 8192), /damaged/],
  ['emptied', 'store.db', (path) => truncateSync(path), /damaged/],
  ['deleted', 'store.db', (path) => rmSync(path), /store .* is missing/],
  ['from a newer release', 'store.db', (_, sql) => sql('PRAGMA user_version = 999'), /newer release/],
  ['without its key', 'store.key', (path) => rmSync(path), /key .* is missing/],
  ['with another key', 'store.key', (path) => writeFileSync(path, newKey()), /key is different/],
  ['with a broken key', 'store.key', (path) => writeFileSync(path, 'abc'), /line 1 .* not 64 hex digits/],
]) {
  t.test(`S4 a store that is ${title} is not replaced: the proxy runs degraded until it is put right`, async (t) => {
    const proxy = await rig(t);
    const { terminal, code, host, flags, metric, lines, clock } = proxy;
    const advice = terminal.begin();
    await code(advice());
    await proxy.stop();
    const path = join(flags.dataDir, name);
    const sound = readFileSync(path);
    spoil(path, proxy.sql);
    const sizeOf = () => statSync(path, { throwIfNoEntry: false })?.size;
    const spoiledSize = sizeOf();
    await proxy.start();

    t.same([await code(advice(1)), await code(terminal.begin()()), host.calls], ['503', '503', 1]);
    t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
    for (const probe of ['healthz', 'readyz'])
      t.equal((await post(`${proxy.proxy.adminUrl}/${probe}`, '', { method: 'GET' })).status, 200);
    t.same([await metric('degraded'), await metric('unchecked_requests_total')], [1, 1]);
    t.match(lines.find(({ level }) => level === 'error').cause, cause);
    t.match(await cli(['check', '--upstream', host.url, '--data-dir', flags.dataDir]), { status: 1, stderr: cause });
    t.equal(sizeOf(), spoiledSize);

    for (const suffix of ['-wal', '-shm']) rmSync(proxy.storeFile + suffix, { force: true });
    writeFileSync(path, sound);
    await until(async () => (clock.advance(SECOND), (await metric('degraded')) === 0));
    t.same([await code(advice(1)), host.calls], ['APPR', 2]);
    const listed = await until(async () => (clock.advance(SECOND), (await operator(proxy).list())[0]));
    t.match(listed, { kind: 'undelivered', xchgId: '2' }, 'the advice that was turned away');
    t.same(await operator(proxy).kinds(), ['undelivered'], 'and not the one that the host has');
  });
}

t.test('S4 damage deep in the file is never read as "no match"', async (t) => {
  const { terminal, code, host, stop, start, sql, storeFile, flags } = await rig(t);
  const advice = terminal.begin();
  await code(advice());
  await stop();
  const [{ rootpage }] = sql("SELECT rootpage FROM sqlite_schema WHERE name = 'entries_by_key'");
  const [{ page_size: pageBytes }] = sql('PRAGMA page_size');
  const file = openSync(storeFile, 'r+');
  writeSync(file, Buffer.alloc(pageBytes), 0, pageBytes, (rootpage - 1) * pageBytes);
  closeSync(file);
  await start();
  t.same([await code(advice(1)), host.calls], ['503', 1]);
  t.match(await cli(['check', '--upstream', host.url, '--data-dir', flags.dataDir]), { status: 1, stderr: /damaged/ });
});

t.test(
  'S4 keys rotate: write under the newest, look up under all, and drop one only when nothing is held under it',
  async (t) => {
    const keyFile = join(folder(), 'keys');
    const [older, newer] = [newKey(), newKey()];
    writeFileSync(keyFile, older);
    const { terminal, code, host, restart, clock } = await rig(t, { 'store.keyFile': keyFile });
    const [before, since] = [terminal.begin(), terminal.begin()];
    const request = terminal.begin({ kind: 'authorisation' })();
    await code(before());
    await code(request);

    writeFileSync(keyFile, `\uFEFF# rotated\r\n${newer.toUpperCase()}\r\n\r\n${older}\r\n`);
    await restart();
    clock.advance(DAY);
    await code(since());
    t.same([await code(before(1)), await code(request), host.calls], ['APPR', 'DPMG', 3]);

    writeFileSync(keyFile, newer);
    await restart();
    t.equal(await code(before(2)), '503');
    writeFileSync(keyFile, `${newer}\n${older}`);
    await restart();
    clock.advance(DAY);
    writeFileSync(keyFile, newer);
    await restart();
    t.same([await code(since(1)), host.calls], ['APPR', 3]);
  },
);

t.test('S4 a second proxy on the same store exits', async (t) => {
  const { flags, host } = await rig(t);
  const second = await cli(['serve', '--upstream', host.url, '--data-dir', flags.dataDir]);
  t.match(second, { status: 1, stderr: /another proxy is using the store/ });
});

t.test('H13 a new proxy waits for the store of one that is ending, and passes requests meanwhile', async (t) => {
  const [dataDir, host, terminal] = [folder(), await startHost(t), new Terminal()];
  const opener = await openerOf({ dataDir, maxBytes: Infinity }, systemClock);
  const { backend } = await opener.forProxy({ mayMake: false });
  t.teardown(() => backend.close());
  opener.announceEnd();
  const start = () => serve(t, ['--upstream', host.url, '--data-dir', dataDir]);
  t.equal(await (await start()).end('SIGTERM'), 0, 'it can be stopped while it waits');

  const next = await start();
  const advice = terminal.begin();
  t.equal(await next.code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
  await backend.close();
  await until(async () => (await next.metric('degraded')) === 0);
  t.equal(await next.code(advice()), 'APPR');
});
