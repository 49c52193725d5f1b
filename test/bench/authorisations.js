// What authorisations suffer while something else goes on, beside the same traffic sent straight to the host.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { setPriority } from 'node:os';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { post } from '#src/simulator/client';
import { badReads } from '../rig/bad-reads.js';
import { authority } from '../rig/certificates.js';
import { freePort } from '../rig/port.js';
import { metricAt } from '../rig/proxy.js';
import { newIds, p99, tlsOptionsOf, transmissions } from './driver.js';
import { ADVICE } from './messages.js';
import { LOAD_CORE, MEASURED_CORE, here, median, start, startProxy, table, whole } from './rig.js';
import { onInheritedSockets } from './socket-activation.js';

/** One process cannot open more sockets than its limit on files allows. */
const TERMINALS_PER_PROCESS = 10_000;
let nextId = 6e9;

function terminals(job, count = 1e6) {
  const child = fork(here('terminals.js'));
  // A crowd shares its core with the host and with those who authorise, and must not be what delays them.
  if (job.name !== 'authorise') setPriority(child.pid, 15);
  child.send({ ...job, firstId: (nextId += 1e6), count });
  const result = new Promise((resolve) => child.on('message', (said) => said.result && resolve(said.result)));
  return { child, result };
}

function groupsOf(name, { port, tls }, count, habits) {
  const groups = [];
  for (let left = count; left > 0; left -= TERMINALS_PER_PROCESS)
    groups.push(terminals({ name, port, tls, ...habits }, Math.min(left, TERMINALS_PER_PROCESS)));
  return groups;
}

export async function advise(target, count, habits) {
  const groups = groupsOf('advise', target, count, habits);
  await Promise.all(groups.map(({ child }) => once(child, 'message')));
  return { startedOn: Date.now(), codes: Promise.all(groups.map(({ result }) => result)).then((all) => all.flat()) };
}

export async function startSlowHost(adviceMs, { core = LOAD_CORE, tls, closes } = {}) {
  const port = await freePort();
  const habits = JSON.stringify({ tls, closes });
  const host = await start(core, port, [process.execPath, here('slow-host.js'), `${port}`, `${adviceMs}`, habits]);
  const url = tls ? host.url.replace('http', 'https') : host.url;
  async function ask(path) {
    if (!tls) return JSON.parse((await post(url + path, '?')).text);
    const [response] = await once(request(url + path, { method: 'POST', ...tlsOptionsOf(tls) }).end('?'), 'response');
    return json(response);
  }
  return { ...host, url, tls, books: () => ask('/books'), stall: () => ask('/stall') };
}

/** Sends 50 authorisations a second while `trouble` runs. It may say from when and until when they count. */
export async function during(target, trouble, holds) {
  const { child, result } = terminals({ name: 'authorise', port: target.port, tls: target.tls, holds });
  await sleep(3000);
  const { from = Date.now(), ...more } = { from: Date.now(), ...(await trouble(target)) };
  child.send('stop');
  const counted = (await result).filter(({ sentOn }) => sentOn >= from && sentOn < (more.until ?? Infinity));
  const times = counted.map(({ ms }) => ms).sort((a, b) => a - b);
  const failed = counted.filter((each) => each.failed).length;
  const ms = (value) => value.toPrecision(2).replace(/.*e.*/, whole(Number(value.toPrecision(2))));
  return { text: `${failed} of ${whole(times.length)}; ${ms(median(times))}, ${ms(p99(times))}`, note: more.note };
}

/** With the image's flags, and the manifests' memory. */
function startAsDeployed(upstream, options) {
  const set = readFileSync(here('../../Dockerfile'), 'utf8').matchAll(/^ENV ((?:NODE|MALLOC)_\w+)=(.*)/gm);
  const env = Object.fromEntries([...set].map((found) => found.slice(1)));
  return startProxy(upstream, { ...options, env: { ...env, NEXO_ONCE_LIMITS_MEMORY: '768MiB' } });
}

let files;

/** One certificate serves every side. */
function mutualTls() {
  const issuer = files ? undefined : authority();
  const { certFile, keyFile } = files ?? issuer.issue();
  return (files ??= { caFile: issuer.caFile, certFile, keyFile });
}

/** `tls` names the legs that have mutual TLS. */
async function startTlsProxy(upstream, legs) {
  const { caFile, certFile, keyFile } = mutualTls();
  const own = (prefix) => [`--${prefix}-cert-file`, certFile, `--${prefix}-key-file`, keyFile];
  const hasListener = legs.includes('terminals');
  const flags = [
    ...(hasListener ? [...own('tls'), '--tls-client-ca-file', caFile] : []),
    ...(legs.includes('host') ? [...own('upstream-tls'), '--upstream-tls-ca-file', caFile] : []),
  ];
  const proxy = await startAsDeployed(upstream, { scheme: hasListener ? 'https' : 'http', flags });
  return { ...proxy, tls: hasListener ? mutualTls() : undefined };
}

/**
 * `trouble` runs once against a host, and once against a proxy in front of another. With TLS, the host that stands in
 * for the proxy gets the proxy's core. With `holds`, the authorisations come on connections that are open already.
 */
async function row(title, { adviceMs = 10, launch = startAsDeployed, direct, trouble, legs, closes, holds }) {
  let host = await startSlowHost(adviceMs, legs && { core: MEASURED_CORE, tls: mutualTls(), closes });
  const without = process.env.BENCH_PROXY_ONLY
    ? {}
    : await during(host, (target) => (direct ?? trouble)(target, host), holds);
  await host.stop();
  host = await startSlowHost(adviceMs, { tls: legs?.includes('host') ? mutualTls() : undefined, closes });
  const proxy = await (legs ? startTlsProxy(host.url, legs) : launch(host.url));
  const through = await during(proxy, (target) => trouble(target, host), holds);
  await Promise.all([proxy.stop(), host.stop()]);
  const cells = [title, without.text, without.note, through.text, through.note];
  console.error(cells.join(' | '));
  return cells;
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

const peakOf = (server) => `${whole((server.peakMb() * 1e6) / 2 ** 20)} MiB`;

/** `seconds` is how long authorisations are counted for, if not for the whole run, whose end may be quiet. */
const burst = (title, count, { adviceMs, tinyElements, seconds, ...habits }) =>
  row(title, {
    adviceMs,
    ...habits,
    async trouble(target, host) {
      const { startedOn: from, codes } = await advise(target, count, { tinyElements });
      const approved = (await codes).filter((code) => code === 'APPR').length;
      const tookMs = Date.now() - from;
      // Advices that are still waiting are booked after their terminals have given up.
      if (target !== host) while ((await metricAt(target.adminUrl, 'advices_waiting')) > 0) await sleep(1000);
      await sleep(adviceMs ?? 0);
      const { booked, twice } = await host.books();
      const listed = target === host ? 0 : await metricAt(target.adminUrl, 'unresolved');
      const counts = `${whole(booked)} booked, ${twice} twice, ${whole(listed)} listed; ${whole(approved)} terminals told APPR in ${(tookMs / 1000).toFixed(1)} s`;
      return { from, until: from + (seconds * 1000 || tookMs), note: `${counts}; ${peakOf(target)}` };
    },
  });

const fleet = () =>
  row('16,000 terminals hold mutual TLS connections; the host is well, then stalled', {
    legs: ['terminals'],
    async trouble(target, host) {
      const groups = groupsOf('hold', target, 16_000, { overMs: 40_000 });
      await Promise.all(groups.map(({ child }) => once(child, 'message')));
      const whileWell = peakOf(target);
      await host.stall();
      for (const { child } of groups) child.send('advise');
      const results = await Promise.all(groups.map(({ result }) => result));
      const total = (name) => whole(results.reduce((sum, result) => sum + result[name], 0));
      return {
        note: `${total('approved')} approved, ${total('held')} still connected; ${whileWell}, then ${peakOf(target)}`,
      };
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
  fleet,
  handshakes: () =>
    burst('3,000 terminals shake hands at once; on open connections', 3000, { legs: ['terminals'], holds: true }),
  newHandshakes: () => burst('The same; on new connections', 3000, { legs: ['terminals'] }),
  closingHost: () =>
    burst('The same crowd, to an HTTPS host that closes each connection', 3000, { legs: ['host'], closes: true }),
  closingHostBothLegs: () =>
    burst('The same, with TLS on both legs; on open connections', 3000, {
      legs: ['terminals', 'host'],
      closes: true,
      holds: true,
    }),
};

export async function authorisations() {
  const rows = [];
  for (const name of process.env.BENCH_ROWS?.split(',') ?? Object.keys(ROWS)) rows.push(await ROWS[name]());
  table('Authorisations that failed; their median and p99 in ms', [
    ['Meanwhile', 'With no proxy', 'Advices', 'Through the proxy', 'Advices'],
    ...rows,
  ]);
}
