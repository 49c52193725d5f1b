import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, readFileSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { badReads } from '../rig/bad-reads.js';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { BIN, cli, serve } from '../rig/process.js';
import { field, folder, startHost } from '../rig/proxy.js';
import { MIB, eventually, gauges, inParallel, lightHost } from './stage.js';

const SYNCS = 'fsync,fdatasync';
t.setTimeout(600_000);

function smallDisk(t, mib) {
  const path = folder();
  const ballast = join(path, 'ballast');
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${mib}m,mode=700`, 'tmpfs', path]);
  t.teardown(() => void execFileSync('umount', ['--lazy', path]));
  return {
    path,
    fill: () => t.throws(() => writeFileSync(ballast, Buffer.alloc(mib * MIB + 1)), { code: 'ENOSPC' }, 'disk full'),
    free: () => rmSync(ballast),
  };
}

/** Attaches strace to a running proxy. The result detaches it, and gives the trace's lines. */
async function strace(t, proxy, ...options) {
  const file = join(folder(), 'trace');
  const tracer = spawn('strace', ['-f', '-y', '-o', file, ...options, '-p', String(proxy.child.pid)]);
  const ended = once(tracer, 'close');
  t.teardown(() => void tracer.kill('SIGKILL'));
  let said = '';
  tracer.stderr.on('data', (text) => (said += text));
  await eventually(() => said.includes('attached') || tracer.exitCode !== null);
  if (tracer.exitCode !== null) throw new Error(said);
  return async () => {
    tracer.kill('SIGINT');
    await ended;
    return readFileSync(file, 'latin1').split('\n');
  };
}

/** `breakDisk` gives a function that mends it. */
async function outage(t, dataDir, breakDisk) {
  const host = await startHost(t);
  const args = ['--upstream', host.url, '--data-dir', dataDir];
  const proxy = await serve(t, args);
  const terminal = new Terminal();
  const [earlier, inFlight, ...refused] = Array.from({ length: 12 }, () => terminal.begin());
  t.equal(await proxy.code(earlier()), 'APPR');
  const { arrived, release } = host.stallNext();
  const reply = proxy.code(inFlight());
  await arrived;

  const mend = await breakDisk(proxy);
  release();
  t.equal(await reply, 'APPR', 'a response that cannot be stored still reaches the POI');
  for (const advice of refused) {
    t.match(await proxy.send(advice()), { status: 503, headers: { 'retry-after': /\d/ } }, 'an advice is refused');
    t.equal(await proxy.code(terminal.begin({ kind: 'authorisation' })()), 'APPR', 'an authorisation passes');
  }
  t.equal(await proxy.code(earlier(1)), 'APPR', 'replays go on');
  t.equal(host.application.booked, 2, 'nothing was forwarded');
  t.ok(await eventually(async () => (await proxy.metric('degraded')) === 1), 'the gauge says so');

  await mend();
  await eventually(async () => (await proxy.code(terminal.begin()())) === 'APPR');
  for (const advice of refused) t.equal(await proxy.code(advice(1)), 'APPR', 'it recovers with no restart');
  await eventually(async () => (await proxy.metric('degraded')) === 0);
  t.equal(await proxy.end('SIGTERM'), 0);

  const next = await serve(t, args);
  t.equal(field(await next.send(inFlight(1)), 'RcncltnId'), '2', 'the response was stored in the end');
  t.match(host.application, { booked: 13, doubles: 0 });
  t.equal(await next.end('SIGTERM'), 0);
  t.equal((await cli(['check', ...args])).status, 0, 'the store is whole');
}

t.test('I3 a disk that fills, and is freed', (t) => {
  const disk = smallDisk(t, 64);
  return outage(t, disk.path, () => (disk.fill(), disk.free));
});

t.test('H3 syncs that fail with EIO', (t) =>
  outage(t, folder(), async (proxy) => {
    const detach = await strace(t, proxy, '-e', `trace=${SYNCS}`, '-e', `inject=${SYNCS}:error=EIO`);
    return async () => t.match((await detach()).join('\n'), /EIO.*INJECTED/);
  }),
);

t.test('H3 each record is synced before the bytes that depend on it leave', async (t) => {
  const host = await startHost(t);
  const proxy = await serve(t, ['--upstream', host.url, '--data-dir', folder()]);
  // Slow syncs, so that a proxy that did not wait for one could not win the race by luck.
  const slowly = ['-e', `inject=${SYNCS}:delay_enter=200000`];
  const detach = await strace(t, proxy, '-s', '70000', '-e', `trace=${SYNCS},write,writev,pwrite64`, ...slowly);
  t.equal(await proxy.code(new Terminal().begin({ reference: 'TRACED' })()), 'APPR');
  const lines = await detach();

  const first = (pattern, from = 0) => lines.findIndex((line, index) => index >= from && pattern.test(line));
  function syncEndAfter(index) {
    const start = first(/sync\(\d+<[^>]*-wal>/, index);
    return first(new RegExp(`^${lines[start]?.split(' ')[0]} .*sync.* = 0`), start);
  }
  const claim = first(/pwrite64\(\d+<[^>]*-wal>.*TRACED/);
  const response = first(/pwrite64\(\d+<[^>]*-wal>.*answered/, claim);
  const steps = {
    '"sent" written': claim,
    '"sent" synced': syncEndAfter(claim),
    'first byte to the host': first(/writev?\(\d+<(?:socket|TCP).*POST \//),
    'response written': response,
    'response synced': syncEndAfter(response),
    'first byte to the POI': first(/writev?\(\d+<(?:socket|TCP).*HTTP\/1.1 200/),
  };
  const seen = Object.keys(steps).filter((name) => steps[name] >= 0);
  t.same(
    seen.sort((a, b) => steps[a] - steps[b]),
    Object.keys(steps),
  );
});

async function proxyWithBadReads(t) {
  const [disk, host, terminal] = [badReads(), await startHost(t), new Terminal()];
  const args = ['--upstream', host.url, '--data-dir', folder()];
  const proxy = await serve(t, args, disk);
  const held = terminal.begin();
  await proxy.code(held());
  /** The codes of `count` authorisations, sent one after the other. */
  async function authorise(count, through = proxy) {
    const codes = new Set();
    for (let sent = 0; sent < count; sent++) codes.add(await through.code(terminal.begin({ kind: 'authorisation' })()));
    return [...codes];
  }
  return { disk, host, terminal, args, proxy, held, authorise };
}

t.test('H14 reads that are slow delay only advices', async (t) => {
  const { disk, host, proxy, held, authorise } = await proxyWithBadReads(t);
  writeFileSync(disk.slow, '');
  const replay = proxy.code(held(1));
  t.same(await authorise(50), ['APPR']);
  t.equal(await proxy.metric('unchecked_requests_total'), 0, 'new ones are checked in memory');
  t.match(await replay, /APPR|503/);
  t.equal(host.application.booked, 1);
});

t.test('H14 reads that hang fail only advices, until they end', async (t) => {
  const { disk, terminal, proxy, held, authorise } = await proxyWithBadReads(t);
  writeFileSync(disk.hung, '');
  const advice = terminal.begin();
  const refused = proxy.code(advice());
  t.same(await authorise(50), ['APPR']);
  t.equal(await refused, '503');
  t.same(await authorise(50), ['APPR'], 'after the deadline too');
  t.equal(await proxy.metric('degraded'), 1, 'the metrics answer');
  rmSync(disk.hung);
  await eventually(async () => (await proxy.metric('degraded')) === 0);
  t.equal(await proxy.code(held(1)), 'APPR');
  t.equal(await proxy.code(advice(1)), 'APPR');
  t.equal(await proxy.end('SIGTERM'), 0);
});

t.test('H14 a proxy whose reads hang ends on SIGTERM, and the next one serves requests', async (t) => {
  const { disk, terminal, args, proxy, authorise } = await proxyWithBadReads(t);
  writeFileSync(disk.hung, '');
  t.equal(await proxy.code(terminal.begin()()), '503');
  await proxy.end('SIGTERM');
  t.equal(proxy.child.signalCode, 'SIGTERM');
  t.equal(proxy.lines.at(-1).msg, 'stopped');

  const next = await serve(t, args, disk);
  t.same(await authorise(5, next), ['APPR']);
  rmSync(disk.hung);
  await eventually(async () => (await next.code(terminal.begin()())) === 'APPR');
});

t.test('H14 the main thread never touches the data folder, degraded or not', async (t) => {
  const [host, terminal, dataDir] = [await startHost(t), new Terminal(), folder()];
  const args = ['--upstream', host.url, '--data-dir', dataDir];
  await (await serve(t, args)).end('SIGTERM');
  renameSync(join(dataDir, 'store.key'), join(dataDir, 'away'));
  const proxy = await serve(t, args);
  const detach = await strace(t, proxy, '-e', 'trace=%file,%desc');
  t.equal(await proxy.code(terminal.begin()()), '503');
  renameSync(join(dataDir, 'away'), join(dataDir, 'store.key'));
  await eventually(async () => (await proxy.metric('degraded')) === 0);
  for (const kind of ['completion', 'authorisation']) t.equal(await proxy.code(terminal.begin({ kind })()), 'APPR');
  const calls = (await detach()).filter((line) => line.includes(dataDir));
  t.match(calls.join('\n'), /pread64/);
  t.same(
    calls.filter((line) => line.startsWith(`${proxy.child.pid} `)),
    [],
  );
});

function pipe() {
  const path = join(folder(), 'log');
  execFileSync('mkfifo', [path]);
  return { reader: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writer: openSync(path, 'w') };
}

const BROKEN_LOGS = {
  'that nobody reads': () => ({ ...pipe(), spoil() {} }),
  'whose pipe is closed': () => {
    const ends = pipe();
    return { ...ends, spoil: () => closeSync(ends.reader) };
  },
  'on a full disk': (t) => {
    const disk = smallDisk(t, 1);
    const path = join(disk.path, 'log');
    return { writer: openSync(path, 'w'), reader: openSync(path, 'r'), spoil: disk.fill };
  },
};

function available(fd) {
  const bytes = Buffer.alloc(MIB);
  try {
    return bytes.toString('utf8', 0, readSync(fd, bytes));
  } catch (error) {
    if (error.code === 'EAGAIN') return '';
    throw error;
  }
}

/** Starts a proxy that logs to `writer`, spoils the log, and sends more than a pipe holds. */
async function busyLogger(t, { reader, writer, spoil }) {
  const host = await lightHost(t);
  const places = ['--listen', 'http://127.0.0.1:0', '--admin', '127.0.0.1:0', '--upstream', host.url];
  const child = spawn(process.execPath, [BIN, 'serve', ...places, '--data-dir', folder(), '--log-level', 'debug'], {
    env: {},
    stdio: ['ignore', writer, 'inherit'],
  });
  closeSync(writer);
  t.teardown(() => void child.kill('SIGKILL'));
  let text = '';
  const [, url] = await eventually(() => /"listen":"(.*?)".*\n/.exec((text += available(reader))));
  spoil();
  const terminal = new Terminal();
  const codes = new Set();
  await inParallel(Array(600).keys(), 8, async (index) => {
    codes.add((await post(url, terminal.begin({ kind: index % 2 ? 'completion' : 'authorisation' })())).code);
  });
  t.same([...codes], ['APPR'], 'traffic goes on');
  return child;
}

for (const [name, open] of Object.entries(BROKEN_LOGS)) {
  t.test(`a log ${name} stops nothing`, async (t) => {
    const child = await busyLogger(t, open(t));
    const { cpuMs } = gauges(child);
    const before = cpuMs();
    await sleep(1500);
    t.ok(cpuMs() - before < 400, `no spinning: ${cpuMs() - before} ms of CPU in 1.5 idle seconds`);
    child.kill('SIGTERM');
    await eventually(() => child.exitCode !== null || child.signalCode !== null, 15_000);
    t.equal(child.exitCode, 0);
  });
}

t.test('a reader that comes back gets every line whole', async (t) => {
  const ends = pipe();
  const child = await busyLogger(t, { ...ends, spoil() {} });
  let text = '';
  const lines = () => (text += available(ends.reader)).split('\n').slice(0, -1);
  await eventually(() => lines().length >= 600);
  child.kill('SIGTERM');
  await eventually(() => lines().at(-1).includes('"stopped"'));
  t.equal(lines().filter((line) => JSON.parse(line).decision === 'forwarded').length, 600);
});
