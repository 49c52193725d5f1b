import { copyFileSync, mkdirSync, renameSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { hostname } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { PROCESS_HEADER } from '#src/monitoring/monitor';
import { Reloader } from '#src/proxy/reloader';
import { DRAIN_SIGNAL } from '#src/cli/signals';
import { loadSettings } from '#src/config/load';
import { Terminal } from '#src/simulator/terminal';
import { keySetting, newKey } from '../rig/macs.js';
import { cli, serve } from '../rig/process.js';
import { folder, startHost, until } from '../rig/proxy.js';
import { listening } from '../rig/wire.js';
import { SecurityModule } from '../rig/security.js';

t.test(
  'settings and keys reload when a ConfigMap is swapped or on SIGHUP, and a bad file changes nothing',
  async (t) => {
    const home = folder();
    let generation = 0;
    const publish = (content) => {
      mkdirSync(join(home, `${++generation}`));
      writeFileSync(join(home, `${generation}`, 'settings.yaml'), content);
      symlinkSync(`${generation}`, join(home, 'next'));
      renameSync(join(home, 'next'), join(home, 'current'));
    };
    publish('hold: 3m');
    const host = await startHost(t);
    const proxy = await serve(t, [
      '--config',
      join(home, 'current/settings.yaml'),
      '--upstream',
      host.url,
      '--data-dir',
      home,
    ]);
    const logs = (pattern, count = 1) =>
      until(() => proxy.lines.filter(({ msg }) => pattern.test(msg)).length >= count);
    const key = newKey();
    const terminal = new Terminal('007', Date.now, new SecurityModule(key));
    t.equal(await proxy.code(terminal.begin()(7)), 'IMSG');

    publish(`hold: 1m\npois: {007: {retransmissionLimit: 9}}\nmacKeys: ${JSON.stringify([keySetting(key)])}`);
    await logs(/only after a restart/);
    t.same(proxy.lines.find(({ settings }) => settings).settings, ['hold']);
    const advice = terminal.begin();
    const retransmission = advice(8);
    await proxy.send(advice(7));
    t.ok(terminal.security.accepts((await proxy.send(retransmission)).body, retransmission));

    publish('pois: {007: {retransmissionLimit: many}}');
    proxy.child.kill('SIGHUP');
    await logs(/reload was refused/);
    t.match(proxy.lines.find(({ level }) => level === 'error').cause, /pois.007.retransmissionLimit: expected/);
    t.equal(await proxy.code(advice(9)), 'APPR');
    t.ok((await proxy.metric('reload_failures_total')) >= 1);
  },
);

t.test('a file that changes while the proxy starts is reloaded', async (t) => {
  const file = join(folder(), 'settings.yaml');
  writeFileSync(file, 'retransmissionLimit: 1');
  const { settings, sources } = loadSettings({ file, flags: { upstream: 'http://127.0.0.1:9' } });
  const reloader = new Reloader(sources, settings);
  await reloader.noteFiles();
  writeFileSync(file, 'retransmissionLimit: 2');
  let applied;
  reloader.watch({ reload: (next) => (applied = next), reloadStoreKeys: () => false, monitor: { log: { info() {} } } });
  t.teardown(() => reloader.stop());
  t.equal((await until(() => applied)).settings.retransmissionLimit, 2);
});

t.test('S5 a backup made under traffic opens whole, and forwards nothing newer again', async (t) => {
  const host = await startHost(t);
  const [dataDir, restored] = [folder(), folder()];
  const proxy = await serve(t, ['--upstream', host.url, '--data-dir', dataDir]);
  const terminal = new Terminal();
  const [before, after] = [terminal.begin(), terminal.begin()];
  await proxy.send(before());
  const backUp = () => cli(['backup', join(restored, 'store.db'), '--data-dir', dataDir]);
  let result;
  backUp().then((done) => (result = done));
  const codes = new Set();
  while (!result) codes.add(await proxy.code(terminal.begin()()));
  await proxy.send(after());
  t.same([result.status, [...codes], statSync(join(restored, 'store.db')).mode & 0o777], [0, ['APPR'], 0o600]);
  t.match(await backUp(), { status: 1, stderr: /exists already/ });

  copyFileSync(join(dataDir, 'store.key'), join(restored, 'store.key'));
  const again = await serve(t, ['--upstream', host.url, '--data-dir', restored]);
  t.ok((await again.send(before(1))).headers['idempotent-replayed']);
  t.equal(await again.code(after(1)), 'SUSP');
  t.equal(host.application.doubles, 0);
});

t.test('drain waits for what is in flight, and leaves the proxy up for SIGTERM', async (t) => {
  const host = await startHost(t);
  const proxy = await serve(t, ['--upstream', host.url, '--data-dir', folder()]);
  const { arrived, release } = host.stallNext();
  const reply = proxy.code(new Terminal().begin()());
  await arrived;
  let drained;
  const draining = cli(['drain', '--admin', proxy.adminUrl, '--after', '10ms', '--config', 'missing.yaml']).then(
    (result) => (drained = result),
  );
  await until(async () => (await fetch(`${proxy.adminUrl}/readyz`)).status === 503);
  t.notOk(drained);
  release();
  t.same([await reply, (await draining).status, await proxy.metric('unresolved')], ['APPR', 0, 0]);
  t.equal(await proxy.end('SIGTERM'), 0);
  t.match(await cli(['drain', '--admin', proxy.adminUrl]), { status: 1, stderr: /no proxy answers/ });
});

t.test('drain does not take a probe that fails for the end of the drain', async (t) => {
  const phases = ['ready', 'no answer', 'draining', 'drained'];
  const admin = createServer((_, response) => {
    const phase = phases.shift();
    if (phase === 'no answer') response.destroy();
    else response.setHeader(PROCESS_HEADER, `${process.pid}@${hostname()}`).end(phase);
  });
  process.on(DRAIN_SIGNAL, () => {});
  t.match(await cli(['drain', '--admin', (await listening(t, admin)).url]), { status: 0 });
  t.same(phases, []);
});

t.test('explicitStorage refuses the default folder and a key of its own making, but not the demo', async (t) => {
  const options = { env: { NEXO_ONCE_EXPLICIT_STORAGE: 'true' }, cwd: folder() };
  t.match(await cli(['serve', '--upstream', 'http://127.0.0.1:9'], options), {
    status: 1,
    stderr: /dataDir: expected.*store.keyFile: expected/s,
  });
  t.equal((await cli(['demo', '--once'], options)).status, 0);
});
