// What authorisations suffer while something else goes on, beside the same traffic sent straight to the host.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { post } from '#src/simulator/client';
import { badReads } from '../rig/bad-reads.js';
import { freePort } from '../rig/port.js';
import { metricAt } from '../rig/proxy.js';
import { newIds, p99, transmissions } from './driver.js';
import { ADVICE } from './messages.js';
import { LOAD_CORE, here, median, start, startProxy, table, whole } from './rig.js';
import { onInheritedSockets } from './socket-activation.js';

/** One process cannot open more sockets than its limit on files allows. */
const TERMINALS_PER_PROCESS = 10_000;
let nextId = 6e9;

function terminals(job, count = 1e6) {
  const child = fork(here('terminals.js'));
  child.send({ ...job, firstId: (nextId += 1e6), count });
  const result = new Promise((resolve) => child.on('message', (said) => said.result && resolve(said.result)));
  return { child, result };
}

export async function advise({ port }, count, habits) {
  const groups = [];
  for (let left = count; left > 0; left -= TERMINALS_PER_PROCESS)
    groups.push(terminals({ name: 'advise', port, ...habits }, Math.min(left, TERMINALS_PER_PROCESS)));
  await Promise.all(groups.map(({ child }) => once(child, 'message')));
  return { startedOn: Date.now(), codes: Promise.all(groups.map(({ result }) => result)).then((all) => all.flat()) };
}

export async function startSlowHost(adviceMs) {
  const port = await freePort();
  const host = await start(LOAD_CORE, port, [process.execPath, here('slow-host.js'), `${port}`, `${adviceMs}`]);
  return { ...host, books: async () => JSON.parse((await post(`${host.url}/books`, '?')).text) };
}

/** Sends 50 authorisations a second while `trouble` runs. It may say from when and until when they count. */
export async function during(target, trouble) {
  const { child, result } = terminals({ name: 'authorise', port: target.port });
  await sleep(3000);
  const { from = Date.now(), ...more } = { from: Date.now(), ...(await trouble(target)) };
  child.send('stop');
  const counted = (await result).filter(({ sentOn }) => sentOn >= from && sentOn < (more.until ?? Infinity));
  const times = counted.map(({ ms }) => ms).sort((a, b) => a - b);
  const failed = counted.filter((each) => each.failed).length;
  const ms = (value) => value.toPrecision(2).replace(/.*e.*/, whole(Number(value.toPrecision(2))));
  return { text: `${failed} of ${whole(times.length)}; ${ms(median(times))}, ${ms(p99(times))}`, note: more.note };
}

/** `trouble` runs once against a host, and once against a proxy in front of another. */
async function row(title, { adviceMs = 10, launch = startProxy, direct, trouble }) {
  let host = await startSlowHost(adviceMs);
  const without = await during(host, (target) => (direct ?? trouble)(target, host));
  await host.stop();
  host = await startSlowHost(adviceMs);
  const proxy = await launch(host.url);
  const through = await during(proxy, (target) => trouble(target, host));
  await Promise.all([proxy.stop(), host.stop()]);
  console.error([title, without.text, through.text, through.note].join(' | '));
  return [title, without.text, through.text, through.note];
}

const oneAdvice = ({ url }) => post(url, transmissions(ADVICE, newIds(1))[0].body).catch(() => ({}));
const quietly = (seconds) => () => sleep(seconds * 1000);

async function steadyAdvices(target, work) {
  const codes = [];
  const sender = setInterval(() => codes.push(oneAdvice(target).then(({ code }) => code)), 20);
  await work();
  clearInterval(sender);
  return Promise.all(codes);
}

const stop = () =>
  row('SIGTERM, with one advice hanging at the host', {
    adviceMs: 600_000,
    direct: quietly(10),
    async trouble(proxy) {
      void oneAdvice(proxy);
      await sleep(500);
      const from = Date.now();
      await proxy.stop();
      return {
        from,
        until: from + 30_000,
        note: `The listeners close after 30 s; exit after ${whole((Date.now() - from) / 1000)} s`,
      };
    },
  });

const restarts = () =>
  row('20 restarts on inherited sockets, with 50 advices a second', {
    launch: onInheritedSockets,
    direct: (host) => steadyAdvices(host, quietly(20)).then(() => ({})),
    async trouble(proxy) {
      const codes = await steadyAdvices(proxy, async () => {
        for (let restart = 0; restart < 20; restart++) await proxy.restart().then(quietly(1));
      });
      const unknown = await metricAt(proxy.adminUrl, 'worklist_entries', { kind: 'unknown' });
      const approved = codes.filter((code) => code === 'APPR').length;
      return { note: `${whole(approved)} of ${whole(codes.length)} advices approved, ${unknown} unknown` };
    },
  });

function reads(title, kind) {
  const disk = badReads();
  return row(title, {
    launch: (url) => startProxy(url, { env: disk.env }),
    direct: (host) => steadyAdvices(host, quietly(10)).then(() => ({})),
    async trouble(proxy) {
      writeFileSync(disk[kind], '');
      await steadyAdvices(proxy, () => sleep(10_000).then(() => rmSync(disk[kind])));
      return {};
    },
  });
}

/** `seconds` is how long authorisations are counted for, so that the quiet end of a long run hides nothing. */
const burst = (title, count, { adviceMs, tinyElements, seconds }) =>
  row(title, {
    adviceMs,
    async trouble(target, host) {
      const { startedOn: from, codes } = await advise(target, count, { tinyElements });
      const approved = (await codes).filter((code) => code === 'APPR').length;
      // Advices that are still waiting are booked after their terminals have given up.
      if (target !== host) while ((await metricAt(target.adminUrl, 'advices_waiting')) > 0) await sleep(1000);
      await sleep(adviceMs ?? 0);
      const { booked, twice } = await host.books();
      const listed = target === host ? 0 : await metricAt(target.adminUrl, 'unresolved');
      const counts = `${whole(booked)} booked, ${twice} twice, ${whole(listed)} listed; ${whole(approved)} terminals told APPR`;
      return { from, until: from + seconds * 1000, note: `${counts}; ${whole(target.peakMb())} MB` };
    },
  });

const ROWS = {
  stop,
  restarts,
  slow: () => reads('Each read of the store takes 200 ms', 'slow'),
  hung: () => reads('Reads of the store hang', 'hung'),
  large: () => burst('96 advices of 1 MiB of tiny elements', 96, { tinyElements: 260_000, seconds: 15 }),
  larger: () => burst('960 of them', 960, { tinyElements: 260_000, seconds: 15 }),
  storm: () =>
    burst('20,000 terminals with an advice each; the host takes 0.2 s', 20_000, { adviceMs: 200, seconds: 10 }),
  slowStorm: () => burst('The same; the host takes 3 s', 20_000, { adviceMs: 3000, seconds: 10 }),
};

export async function authorisations() {
  const rows = [];
  for (const name of process.env.BENCH_ROWS?.split(',') ?? Object.keys(ROWS)) rows.push(await ROWS[name]());
  table('Authorisations that failed; their median and p99 in ms', [
    ['Meanwhile', 'With no proxy', 'Through the proxy', 'Advices'],
    ...rows,
  ]);
}
