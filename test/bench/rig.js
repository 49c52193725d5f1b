// The processes of a benchmark. What is measured runs on one core; the load and the host run on the other.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { freePort } from '../rig/port.js';
import { RESPONSE, fill } from './messages.js';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const run = promisify(execFile);
export const BIN = here('../../dist/cli/main.js');
export const NODE = [process.execPath, ...(process.env.BENCH_NODE_FLAGS?.split(' ') ?? [])];
export const MEASURED_CORE = '0';
export const LOAD_CORE = '1';
export const SECONDS = Number(process.env.BENCH_SECONDS ?? 5);
/** The compiler shares the measured core, and takes about this long to finish with a kind of traffic. */
const WARM_UP_SECONDS = 5;

const root = mkdtempSync(join(tmpdir(), 'nexo-once-bench-'));
chmodSync(root, 0o755);
const children = new Set();
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(root, { recursive: true, force: true });
});
process.on('SIGINT', () => process.exit(130));

export const folder = () => mkdtempSync(join(root, 'run-'));
export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export function file(name, content) {
  const path = join(folder(), name);
  writeFileSync(path, content);
  return path;
}

/** Starts a server, and resolves when its port is open. */
export async function start(core, port, command, env = {}) {
  const startedAt = performance.now();
  const child = spawn('taskset', ['-c', core, ...command], {
    stdio: ['ignore', 'ignore', 'inherit'],
    env: { ...process.env, ...env },
  });
  children.add(child);
  const exited = once(child, 'exit');
  for (;;) {
    if (child.exitCode !== null) throw new Error(`${command[0]} ended at its start; is it installed?`);
    const socket = connect(port, '127.0.0.1');
    const open = await once(socket, 'connect').then(
      () => true,
      () => false,
    );
    socket.destroy();
    if (open) break;
    await sleep(10);
  }
  const memory = (field) =>
    (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) * 1024) / 1e6;
  return {
    port,
    pid: child.pid,
    url: `http://127.0.0.1:${port}`,
    readyMs: performance.now() - startedAt,
    residentMb: () => memory('VmRSS'),
    peakMb: () => memory('VmHWM'),
    cpuSeconds() {
      const [user, system] = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11);
      return (Number(user) + Number(system)) / 100;
    },
    async stop() {
      child.kill('SIGTERM');
      await exited;
      children.delete(child);
    },
  };
}

async function startNginx(core, http) {
  const port = await freePort();
  const home = folder();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${home};`)
    .join(' ');
  const config = file(
    'nginx.conf',
    `daemon off; master_process off; pid ${home}/pid; events { worker_connections 8192; }
     http { access_log off; keepalive_requests 100000000; client_body_buffer_size 256k; ${temporary} ${http(port)} }`,
  );
  return start(core, port, ['nginx', '-e', `${home}/error.log`, '-c', config]);
}

/** nginx, passing through and doing nothing else: the limit for any proxy. */
export const startPassThrough = (host) =>
  startNginx(
    MEASURED_CORE,
    (port) => `upstream host { server 127.0.0.1:${host.port}; keepalive 128; keepalive_requests 100000000; }
    server { listen 127.0.0.1:${port}; location / { proxy_pass http://host; proxy_http_version 1.1; proxy_set_header Connection ""; } }`,
  );

/** A host that echoes the exchange from a header, and counts what it gets. */
export async function startHost(response = RESPONSE) {
  const host = await startNginx(
    LOAD_CORE,
    (port) => `server { listen 127.0.0.1:${port} backlog=4096; default_type application/xml;
      location = /status { stub_status; }
      location / { return 200 '${fill(response, { id: '${http_x_exchange}', kind: '${http_x_kind}' })}'; } }`,
  );
  let looks = 0;
  const calls = async () => Number(/\d+ \d+ (\d+)/.exec(await (await fetch(`${host.url}/status`)).text())[1]) - ++looks;
  return { ...host, calls };
}

/** nexo-once with default settings, but for its addresses, its folder and `flags`. */
export async function startProxy(upstream, { flags = [], env, scheme = 'http', dataDir = folder() } = {}) {
  const [port, admin] = [await freePort(), await freePort()];
  const places = ['--listen', `${scheme}://127.0.0.1:${port}`, '--admin', `127.0.0.1:${admin}`, '--data-dir', dataDir];
  const proxy = await start(
    MEASURED_CORE,
    port,
    [...NODE, BIN, 'serve', '--upstream', upstream, ...places, ...flags],
    env,
  );
  return { ...proxy, url: `${scheme}://127.0.0.1:${port}`, dataDir, adminUrl: `http://127.0.0.1:${admin}` };
}

export async function startPeer(upstream, { env, tls } = {}) {
  if (!existsSync(here('peer/node_modules'))) await run('npm', ['ci'], { cwd: here('peer') });
  const [port, redisPort] = [await freePort(), await freePort()];
  const durable = ['--appendonly', 'yes', '--appendfsync', 'always', '--save', '', '--dir', folder()];
  const redis = await start(
    MEASURED_CORE,
    redisPort,
    ['redis-server', '--bind', '127.0.0.1', '--port', `${redisPort}`, ...durable],
    env,
  );
  const peer = await start(MEASURED_CORE, port, [
    process.execPath,
    here('peer/server.js'),
    `${port}`,
    upstream,
    `redis://127.0.0.1:${redisPort}`,
    ...(tls ? [tls.certFile, tls.keyFile] : []),
  ]);
  return { ...peer, url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`, stop: () => peer.stop().then(redis.stop) };
}

let nextId = 0;
let runs = 0;

/** Runs wrk with 64 connections. `replaying` is the result of an earlier run, whose advices are retransmitted.
 * With `dials`, each message has a new connection. */
export async function wrk(url, template, { seconds = SECONDS, replaying, dials = false } = {}) {
  const first = replaying?.first ?? (nextId += 1_000_000);
  // wrk never sends the first message that it makes, and may not send the last few.
  const held = replaying ? [String(replaying.requests - 128)] : [];
  const options = ['-t1', '-c64', `-d${seconds}s`, '--timeout', '10s', '-s', here('load.lua')];
  const { stdout } = await run('taskset', [
    '-c',
    LOAD_CORE,
    'wrk',
    ...options,
    url,
    '--',
    file('template', template),
    String(++runs),
    String(first),
    dials ? 'close' : 'keep-alive',
    ...held,
  ]);
  const result = JSON.parse(stdout.trim().split('\n').at(-1));
  if (result.failed > 0) throw new Error(`${result.failed} of ${result.requests} requests to ${url} failed`);
  await sleep(300);
  return { ...result, first, rate: result.requests / result.seconds };
}

export async function warmUp(server, { advice, authorisation, dials }) {
  const options = { seconds: WARM_UP_SECONDS, dials };
  await wrk(server.url, advice, { ...options, replaying: await wrk(server.url, advice, options) });
  await wrk(server.url, authorisation, options);
}

/** The median rate of three runs of originals, after a warm-up. */
export async function originalsOf(server, advice) {
  await wrk(server.url, advice, { seconds: WARM_UP_SECONDS });
  const rates = [];
  for (const _ of [1, 2, 3]) rates.push((await wrk(server.url, advice)).rate);
  return median(rates);
}

/** Rates of the three kinds of traffic, after a warm-up unless `isCold`. Throws if the host's count shows that the work was not done. */
export async function measure(proxy, host, { advice, authorisation, dials, isCold, seconds }) {
  const counted = async (forwards, template, options) => {
    const before = await host.calls();
    const result = await wrk(proxy.url, template, { dials, seconds, ...options });
    const calls = (await host.calls()) - before;
    if (Math.abs(calls - (forwards ? result.requests : 0)) > (forwards ? 64 : 0))
      throw new Error(`the host got ${calls} of ${result.requests}`);
    return result;
  };
  if (!isCold) await warmUp(proxy, { advice, authorisation, dials });
  const originals = await counted(true, advice);
  const replaying = isCold ? { ...originals, requests: Math.min(originals.requests, 2128) } : originals;
  return {
    originals: originals.rate,
    replays: (await counted(false, advice, { replaying })).rate,
    authorisations: (await counted(true, authorisation)).rate,
  };
}

export const whole = (value) => Math.round(value).toLocaleString('en-US');

export function table(title, rows) {
  const cell = (value) => (typeof value === 'number' ? whole(value) : (value ?? ''));
  const [head, ...body] = rows.map((row) => `| ${row.map(cell).join(' | ')} |`);
  console.log([`\n### ${title}\n`, head, `|${' --- |'.repeat(rows[0].length)}`, ...body].join('\n'));
}

export const times = (ours, theirs) => `${(ours / theirs).toFixed(2)}×`;
