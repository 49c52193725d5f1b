import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { freePort } from '../rig/port.js';
import { BIN, cli, onLogLine } from '../rig/process.js';
import { folder, metricAt, startHost, until } from '../rig/proxy.js';

t.setTimeout(600_000);

const RESTARTS = 20;
const onLinux = { skip: process.platform !== 'linux' && 'needs Linux' };
const withSystemd = { skip: spawnSync('systemd-socket-activate', ['--version']).status !== 0 && 'needs systemd' };

function watch(t, child) {
  const lines = [];
  const started = { lines, errors: '', exited: once(child, 'close') };
  onLogLine(child, (line) => lines.push(line));
  child.stderr.on('data', (bytes) => (started.errors += bytes));
  t.teardown(() => void child.kill('SIGKILL'));
  return Object.assign(started, {
    logged: (pattern) => until(() => lines.find(({ msg }) => pattern.test(msg))),
    stop: async () => (child.kill('SIGTERM'), (await started.exited)[0]),
  });
}

/** Keeps a listening socket and accepts nothing from it, as systemd does. `start` gives it to a new proxy. */
async function supervisor(t) {
  const host = await startHost(t);
  const port = await freePort();
  // Node has no public call that only binds. The first proxy makes the socket listen, and it stays so.
  const socket = net._createServerHandle('127.0.0.1', port, 4);
  t.teardown(() => void socket.close());
  const url = `http://127.0.0.1:${port}`;
  const dataDir = folder();
  const args = ['serve', '--listen', url, '--admin', '127.0.0.1:0', '--upstream', host.url, '--data-dir', dataDir];
  const start = () =>
    watch(
      t,
      spawn('sh', ['-c', 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"', 'sh', process.execPath, BIN, ...args], {
        env: { PATH: process.env.PATH },
        stdio: ['ignore', 'pipe', 'pipe', socket.fd],
      }),
    );
  return { host, url, dataDir, start };
}

t.test(`H13 ${RESTARTS} restarts on one socket fail no message, and turn no advice unknown`, onLinux, async (t) => {
  t.setTimeout(300_000);
  const { host, url, dataDir, start } = await supervisor(t);
  let proxy = start();
  await proxy.logged(/^listening/);
  const codes = [];
  let isSending = true;
  const senders = ['authorisation', 'completion', 'authorisation', 'completion'].map(async (kind, index) => {
    const terminal = new Terminal(`POI-${index}`);
    for (; isSending; await sleep(5))
      codes.push((await post(url, terminal.begin({ kind })()).catch((error) => error)).code);
  });
  const statuses = [];
  for (let round = 0; round < RESTARTS; round += 1) {
    statuses.push(await proxy.stop());
    proxy = start();
    await proxy.logged(/^listening/);
    const served = codes.length;
    await until(() => codes.length > served + 8);
  }
  isSending = false;
  await Promise.all(senders);
  t.same([...new Set(codes)], ['APPR'], `all ${codes.length} messages`);
  t.same([...new Set(statuses)], [0]);
  t.equal(host.calls, codes.length);
  t.same(JSON.parse((await cli(['unresolved', 'list', '--json', '--data-dir', dataDir])).stdout), []);
});

t.test(
  'H13 while the last proxy still has the store, the next passes requests and holds advices',
  onLinux,
  async (t) => {
    const { host, url, start } = await supervisor(t);
    const terminal = new Terminal();
    const last = start();
    const { admin: lastAdmin } = await last.logged(/^listening/);
    const stalled = async () => {
      const { arrived, release } = host.stallNext();
      const reply = post(url, terminal.begin()());
      await arrived;
      return async () => (release(), (await reply).code);
    };
    // Once the first has ended, the second keeps the last proxy alive with its listener closed.
    const finishFirst = await stalled();
    const stopped = last.stop();
    await last.logged(/^draining/);
    const finishSecond = await stalled();
    const next = start();
    const { admin } = await next.logged(/^listening/);
    await finishFirst();
    await until(async () => (await metricAt(lastAdmin, 'advices_in_flight')) === 1);

    const held = post(url, terminal.begin()());
    await until(async () => (await metricAt(admin, 'terminal_connections')) === 1);
    t.equal((await post(url, terminal.begin({ kind: 'authorisation' })())).code, 'APPR');
    t.equal(host.calls, 3, 'the advice has not left');
    t.same([await finishSecond(), await stopped, (await held).code], ['APPR', 0, 'APPR']);
    t.equal(await metricAt(admin, 'unresolved'), 0);
  },
);

async function activate(t, ports, args) {
  const sockets = ports.flatMap((port) => ['--listen', `127.0.0.1:${port}`]);
  const command = [process.execPath, BIN, 'serve', '--data-dir', folder(), ...args];
  const proxy = watch(
    t,
    spawn('systemd-socket-activate', [...sockets, ...command], { env: { PATH: process.env.PATH } }),
  );
  await until(() => proxy.errors.match(/Listening on/g)?.length === ports.length);
  return proxy;
}

const freePorts = (count) => Promise.all(Array.from({ length: count }, freePort));

t.test("H13 systemd's sockets serve each route and the admin port, in any order", withSystemd, async (t) => {
  const host = await startHost(t);
  const [web, frames, admin] = await freePorts(3);
  const urls = [`http://127.0.0.1:${web}`, `tcp://127.0.0.1:${frames}`];
  const routes = JSON.stringify(urls.map((listen) => ({ listen, upstream: host.url })));
  const proxy = await activate(t, [admin, frames, web], ['--routes', routes, '--admin', `127.0.0.1:${admin}`]);
  const advice = new Terminal().begin();
  t.equal((await post(urls[0], advice())).code, 'APPR', 'the message that starts the proxy is served');
  t.equal((await post(urls[1], advice(1))).code, 'APPR');
  t.equal(await metricAt(`http://127.0.0.1:${admin}`, 'messages_total', { decision: 'replayed' }), 1);
  t.equal(await proxy.stop(), 0);
});

t.test('H13 a socket that fits no listener stops the start', withSystemd, async (t) => {
  const host = await startHost(t);
  const [web, stray] = await freePorts(2);
  const url = `http://127.0.0.1:${web}`;
  const admin = `127.0.0.1:${await freePort()}`;
  const proxy = await activate(t, [stray, web], ['--listen', url, '--upstream', host.url, '--admin', admin]);
  await t.rejects(post(url, ''));
  t.equal((await proxy.exited)[0], 1);
  t.match(proxy.errors, `a socket on port ${stray} is left over`);
});
