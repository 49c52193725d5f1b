import { randomBytes } from 'node:crypto';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { startProxy } from '#src/proxy/proxy';
import { Reloader } from '#src/proxy/reloader';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { ManualClock } from '../rig/clock.js';
import { cli, serve } from '../rig/process.js';
import { folder, metricAt, startHost, until } from '../rig/proxy.js';

const listen = 'http://127.0.0.1:0';

/** A proxy on a settings file. `reload` rewrites that, and gives what was logged. */
async function stage(t, first) {
  const dataDir = folder();
  const file = join(folder(), 'settings.yaml');
  const write = (content) => writeFileSync(file, JSON.stringify({ admin: '127.0.0.1:0', dataDir, ...content }));
  write(first);
  const { settings, sources } = loadSettings({ file });
  const lines = [];
  const record = (fields, msg) => lines.push({ msg, ...fields });
  const log = { info: record, warn: record, error: record, debug() {}, isLevelEnabled: () => false };
  const proxy = await startProxy(settings, new ManualClock(), log);
  t.teardown(() => proxy.stop());
  const reloader = new Reloader(sources, settings);
  return {
    audit: async () => (await cli(['audit', '--data-dir', dataDir])).stdout,
    terminal: new Terminal(),
    code: async (message, route = 0) => (await post(proxy.urls[route], message)).code,
    metric: (name, labels) => metricAt(proxy.adminUrl, name, labels),
    async reload(content) {
      write(content);
      const before = lines.length;
      await reloader.reload(proxy);
      return lines.slice(before).filter(({ msg }) => msg.includes('reload'));
    },
  };
}

t.test('R3 mode changes with no restart, both ways', async (t) => {
  const host = await startHost(t);
  const base = { listen, upstream: host.url };
  const { terminal, code, metric, reload, audit } = await stage(t, { ...base, mode: 'observe' });
  const advice = terminal.begin();
  await code(advice());
  t.match(await reload({ ...base, mode: 'enforce' }), [{ applied: ['mode'] }]);
  await code(advice(1));
  t.equal(host.calls, 1, 'what was observed is held');
  t.same([await metric('build_info', { mode: 'enforce' }), await metric('build_info')], [1, 1]);
  t.ok(await until(async () => (await audit()).includes('from observe to enforce')), 'U5 the audit trail has it');
  await reload({ ...base, mode: 'observe' });
  await code(advice(2));
  t.equal(host.calls, 2);
});

t.test('R3 hosts and caps change with no restart, and an advice in flight ends at its old host', async (t) => {
  const [old, fresh] = [await startHost(t), await startHost(t)];
  const { terminal, code, metric, reload } = await stage(t, { listen, upstream: old.url });
  const { arrived, release } = old.stallNext();
  const inFlight = code(terminal.begin()());
  await arrived;
  const [line] = await reload({ listen, upstream: fresh.url, upstreamConnections: 5, limits: { idle: '1m' } });
  t.same([line.applied, line.waiting], [['upstream', 'upstreamConnections'], ['limits.idle']]);
  t.equal(await code(terminal.begin()()), 'APPR');
  release();
  t.equal(await inFlight, 'APPR');
  t.same([old.calls, fresh.calls], [1, 1]);
  await t.rejects(metric('host_up', { host: old.url }), /no series/);
});

t.test('R3 routes are known by their listeners, and a new one waits', async (t) => {
  const [one, other, fresh] = [await startHost(t), await startHost(t), await startHost(t)];
  const first = { listen, upstream: one.url };
  const second = { listen: 'tcp://127.0.0.1:0', upstream: other.url };
  const { terminal, code, reload } = await stage(t, { routes: [first, second] });
  const added = { listen: 'http://127.0.0.1:1', upstream: one.url };
  const [line] = await reload({ routes: [added, { ...second, upstream: fresh.url }, first] });
  t.same([line.applied, line.waiting], [['routes.1.upstream'], ['routes.0.listen']]);
  for (const route of [0, 1]) await code(terminal.begin()(), route);
  t.same([one.calls, other.calls, fresh.calls], [1, 0, 1]);
  t.same((await reload({ routes: [first] }))[0].waiting, ['routes']);
});

t.test('R3 a change between HTTP and TCP hosts waits, and a wrong mixture changes nothing', async (t) => {
  const host = await startHost(t);
  const { terminal, code, metric, reload } = await stage(t, { listen, upstream: host.url });
  const frames = host.url.replace('http', 'tcp');
  t.same((await reload({ listen, upstream: frames }))[0].waiting, ['upstream']);
  t.match(await reload({ listen, upstream: [host.url, frames], mode: 'observe' }), [{ cause: /^upstream: expected/ }]);
  t.equal(await metric('build_info', { mode: 'enforce' }), 1);
  t.equal(await code(terminal.begin()()), 'APPR');
});

t.test('R3 store keys change when their file does, and keys that do not fit change nothing', async (t) => {
  const host = await startHost(t);
  const dataDir = folder();
  const proxy = await serve(t, ['--upstream', host.url, '--data-dir', dataDir]);
  const keyFile = join(dataDir, 'store.key');
  const [old, fresh] = [readFileSync(keyFile, 'utf8'), randomBytes(32).toString('hex')];
  const publish = (keys) => {
    writeFileSync(`${keyFile}.new`, keys, { mode: 0o600 });
    renameSync(`${keyFile}.new`, keyFile);
  };
  const terminal = new Terminal();
  const [before, after] = [terminal.begin(), terminal.begin()];
  await proxy.send(before());

  publish(fresh);
  await until(() => proxy.lines.some(({ msg }) => msg.includes('reload was refused')));
  t.equal(await proxy.code(before(1)), 'APPR');
  publish(`${fresh}\n${old}`);
  await until(() => proxy.lines.some(({ applied }) => applied?.includes('store keys')));
  await proxy.send(after());
  t.same([await proxy.code(before(2)), await proxy.code(after(1)), host.calls], ['APPR', 'APPR', 2]);
});
