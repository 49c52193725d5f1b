// The proxy's CPU time for each form that an advice travels in, and what large advices cost authorisations.
// BENCH_BASELINE names another build's dist/cli/main.js, to compare plain XML with. An argument picks a part:
// `plain`, `forms` or `large`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { Agent, createServer, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker, isMainThread, workerData } from 'node:worker_threads';
import { FORMS, PLAIN } from '../rig/forms.js';
import { freePort } from '../rig/port.js';
import { ADVICE, AUTHORISATION, RESPONSE, fill } from './messages.js';

/** It stands for the id, and reads the same in every form but base64. */
const ID = 'ID0000000000';
const CREATED = '2027-01-01T10:00:00.000Z';
const only = process.argv[2];
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
const MEASURED = { plain: PLAIN, ...FORMS };
delete MEASURED['form data in base64'];

const agent = new Agent({ keepAlive: true });
const writtenOut = (template) => fill(template, { id: ID, kind: 'CmpltnAdvc', created: CREATED, time: CREATED });
const padded = (xml, filler) => xml.replace('</Tx>', `$&<SplmtryData>${filler}</SplmtryData>`);

/** Gives the bytes of a message for any id, at the cost of a copy. */
function numbered({ type, body }) {
  const pieces = body.split(ID).map((piece) => Buffer.from(piece));
  return (id) => ({ type, id, pieces: pieces.flatMap((piece, index) => (index ? [Buffer.from(id), piece] : [piece])) });
}

let sent = 0;
const nextId = (prefix = '1') => prefix + String(++sent).padStart(ID.length - 1, '0');

function post(url, { type, id, pieces }) {
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const headers = { 'Content-Type': type, 'Content-Length': length, 'X-Exchange': id };
  return new Promise((resolve) => {
    const call = request(url, { method: 'POST', agent, headers }, (response) =>
      response.resume().on('end', () => resolve(response.statusCode)),
    );
    call.on('error', ({ code }) => resolve(code));
    for (const piece of pieces) call.write(piece);
    call.end();
  });
}

/** It answers in the form that the path names, and reads nothing. */
async function startHost() {
  const response = writtenOut(RESPONSE);
  const replies = Object.values(MEASURED).map(({ wrap }) => numbered(wrap(response, true)));
  const approval = numbered(PLAIN.wrap(response.replaceAll('CmpltnAdvcRspn', 'AuthstnRspn')));
  const server = createServer((asked, answer) => {
    asked.resume().on('end', () => {
      const { type, pieces } = (replies[asked.url.slice(1)] ?? approval)(asked.headers['x-exchange']);
      answer.setHeader('Content-Type', type).end(Buffer.concat(pieces));
    });
  });
  await once(server.listen(0, '127.0.0.1', 4096).unref(), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

async function startProxy(bin, upstream, dataDir) {
  const [port, admin] = [await freePort(), await freePort()];
  const places = ['--listen', `http://127.0.0.1:${port}`, '--admin', `127.0.0.1:${admin}`, '--data-dir', dataDir];
  const child = spawn(process.execPath, [bin, 'serve', '--upstream', upstream, ...places], { stdio: 'ignore' });
  process.on('exit', () => child.kill('SIGKILL'));
  child.unref();
  const metrics = () => fetch(`http://127.0.0.1:${admin}/metrics`).then((response) => response.text());
  while (!(await metrics().catch(() => sleep(50)))) if (child.exitCode !== null) throw new Error('the proxy ended');
  const nanoseconds = (task) => parseInt(readFileSync(`/proc/${child.pid}/task/${task}/schedstat`, 'utf8'));
  return {
    url: `http://127.0.0.1:${port}`,
    /** Of all its threads. */
    cpuMicroseconds: () =>
      readdirSync(`/proc/${child.pid}/task`).reduce((sum, task) => sum + nanoseconds(task), 0) / 1e3,
    answered: async () =>
      Number(/^nexo_once_\w+_total\{(?=.*"completion_advice")(?=.*"answered").*\} (\d+)/m.exec(await metrics())[1]),
    peakMib: () => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024,
  };
}

/** Sends originals over 32 connections. Throws unless the proxy has read and held the response to each. */
async function costOf({ proxy, path, message }, count) {
  const answered = await proxy.answered();
  const before = proxy.cpuMicroseconds();
  let left = count;
  const connection = async () => {
    while (left-- > 0) await post(`${proxy.url}/${path}`, message(nextId()));
  };
  await Promise.all(Array.from({ length: 32 }, connection));
  const cost = (proxy.cpuMicroseconds() - before) / count;
  if ((await proxy.answered()) - answered !== count) throw new Error(`not every advice to /${path} was answered`);
  return cost;
}

async function compareForms({ BIN, folder, median, table, times }, host) {
  const proxy = await startProxy(BIN, host, folder());
  const baseline = process.env.BENCH_BASELINE && (await startProxy(process.env.BENCH_BASELINE, host, folder()));
  const item = '<Itm><PdctCd>4006381333931</PdctCd><PdctQty>2</PdctQty><UnitPric>1.49</UnitPric></Itm>';
  const rows = new Map();
  for (const [advice, count] of [
    [writtenOut(ADVICE), 1000],
    [padded(writtenOut(ADVICE), item.repeat(97_000 / item.length)), 64],
  ]) {
    const cases = Object.entries(only === 'plain' ? { plain: PLAIN } : MEASURED).map(([name, { wrap }], path) => ({
      name,
      proxy,
      path,
      message: numbered(wrap(advice)),
      costs: [],
    }));
    if (baseline) cases.push({ ...cases[0], name: 'plain, baseline', proxy: baseline, costs: [] });
    // In turns, so that a busy moment falls on all alike. The first is a warm-up.
    for (let round = 0; round <= ROUNDS; round++)
      for (const each of cases)
        each.costs.push(await costOf(each, each.path === 0 && round === 0 ? count * 10 : count));
    const [plain, ...others] = cases.map(({ costs }) => median(costs.slice(1)));
    for (const [index, cost] of [plain, ...others].entries())
      rows.set(cases[index].name, [...(rows.get(cases[index].name) ?? []), cost, times(plain, cost)]);
  }
  table('CPU time for an original advice and its response', [
    ['Form', '3 KB, µs', 'Speed', '100 KB, µs', 'Speed'],
    ...[...rows].map((row) => row.flat()),
  ]);
}

/** An authorisation every 10 ms, for as long as `isBusy`. */
async function authorisations(url, isBusy) {
  const message = numbered(PLAIN.wrap(writtenOut(AUTHORISATION)));
  const results = [];
  for (; isBusy(results.length); await sleep(10)) {
    const startedAt = performance.now();
    results.push(post(`${url}/request`, message(nextId())).then((status) => [status, performance.now() - startedAt]));
  }
  const all = await Promise.all(results);
  const sorted = all.map(([, ms]) => ms).sort((a, b) => a - b);
  return {
    count: all.length,
    failed: all.filter(([status]) => status !== 200).length,
    p99: sorted[Math.floor(all.length * 0.99)],
  };
}

/** In a thread of its own, so that sending them does not delay the authorisations' sender. */
async function sendLargeAdvices({ url, count }) {
  const message = numbered(PLAIN.wrap(padded(writtenOut(ADVICE), '<a>1</a>'.repeat(130_000))));
  await Promise.all(Array.from({ length: count }, () => post(`${url}/0`, message(nextId('2')))));
  agent.destroy();
}

async function floodWithLargeAdvices({ BIN, folder, table }, host) {
  const rows = [];
  for (const count of [0, 96, 960]) {
    const proxy = await startProxy(BIN, host, folder());
    await authorisations(proxy.url, (sent) => sent < 100);
    let isSending = true;
    new Worker(new URL(import.meta.url), { workerData: { url: proxy.url, count } }).on(
      'exit',
      () => (isSending = false),
    );
    const { count: total, failed, p99 } = await authorisations(proxy.url, (sent) => isSending || sent < 300);
    rows.push([count, await proxy.answered(), total, failed, p99, proxy.peakMib()]);
  }
  table('Authorisations while advices of 1 MiB of tiny elements arrive at once', [
    ['Advices', 'Answered', 'Authorisations', 'Failed', 'p99, ms', 'Peak memory, MiB'],
    ...rows,
  ]);
}

if (isMainThread) {
  const [rig, host] = [await import('./rig.js'), await startHost()];
  if (only !== 'large') await compareForms(rig, host);
  if (only === undefined || only === 'large') await floodWithLargeAdvices(rig, host);
  process.exit(0);
} else await sendLargeAdvices(workerData);
