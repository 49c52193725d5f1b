// The source files in which one message runs code: V8's coverage of the real process's main thread, on a new connection.
import { connect } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { post } from '#src/simulator/client';
import { ADVICE, AUTHORISATION, fill, kindOf } from './messages.js';
import { file, folder, startHost, startProxy, table } from './rig.js';

const WARM_UP = 20;
/** By then the proxy has learnt the shapes of the message and its response, as one in service has. */
const IN_SERVICE = 600;
/** The proxy's own repeating work falls into some samples, so the median counts. */
const SAMPLES = 9;

/** Runs in the proxy, and answers each connection to a socket with the files that have run since the last. */
const probe = (socketPath) => `
  if (require('node:worker_threads').isMainThread) {
    const session = new (require('node:inspector').Session)();
    session.connect();
    session.post('Profiler.enable');
    session.post('Profiler.startPreciseCoverage', { callCount: true });
    const hasRun = ({ url, functions }) =>
      !url.includes('node_modules') && url.includes('/dist/') && functions.some(({ ranges }) => ranges[0].count > 0);
    const answer = (socket) =>
      session.post('Profiler.takePreciseCoverage', (_, { result }) =>
        socket.end(JSON.stringify(result.filter(hasRun).map(({ url }) => url.split('/dist/')[1].replace(/js$/, 'ts')))));
    require('node:net').createServer(answer).listen(${JSON.stringify(socketPath)}).unref();
  }`;

export async function trace() {
  const socketPath = join(folder(), 'coverage');
  const host = await startHost();
  const proxy = await startProxy(host.url, {
    env: { NODE_OPTIONS: `--require ${file('probe.cjs', probe(socketPath))}` },
  });
  const filesRun = () => json(connect(socketPath));
  let id = 0;
  const send = async (template) => {
    const now = new Date().toISOString();
    const headers = { 'X-Exchange': String(++id), 'X-Kind': kindOf(template) };
    const { code } = await post(proxy.url, fill(template, { id, created: now, time: now }), { headers });
    if (code !== 'APPR') throw new Error(`the proxy answered ${code}`);
  };
  const sample = async (template) => {
    // What the last message left to be written behind is not this one's.
    await sleep(130);
    await filesRun();
    await send(template);
    await sleep(20);
    return filesRun();
  };
  const usualAfter = async (messages, template) => {
    const samples = [];
    for (let count = 0; count < messages; count++) await send(template);
    for (let count = 0; count < SAMPLES; count++) samples.push(await sample(template));
    return samples.sort((one, other) => one.length - other.length)[SAMPLES >> 1];
  };
  const rows = [['Message', 'Just started', 'In service', 'Which, in service']];
  for (const [name, template] of Object.entries({ 'An original': ADVICE, 'An authorisation': AUTHORISATION })) {
    const [first, later] = [await usualAfter(WARM_UP, template), await usualAfter(IN_SERVICE, template)];
    rows.push([name, first.length, later.length, later.sort().join(' ')]);
  }
  table('Source files in which one message runs code', rows);
  await Promise.all([proxy.stop(), host.stop()]);
}
