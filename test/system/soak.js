// A steady mixed load on the real process. It fails unless memory, sockets, store and WAL all level off.
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Terminal } from '#src/simulator/terminal';
import { serve } from '../rig/process.js';
import { folder } from '../rig/proxy.js';
import { MIB, gauges, lightHost } from './stage.js';

const SECONDS = Number(process.env.SOAK_MINUTES ?? 30) * 60;
const SAMPLES = 30;
const TICK_MS = 50;
const PER_TICK = 9;
const MAX_IN_FLIGHT = 500;
const RETENTION = `${Math.max(5, Math.round(SECONDS / 24))}s`;
/** How far the mean of the last third may be above that of the middle third. The first third is the warm-up. */
const LEVEL = {
  residentMib: { ratio: 1.05, slack: 4 },
  sockets: { ratio: 1.25, slack: 15 },
  // Unknown outcomes stay on the worklist, and so in the store, until somebody resolves them.
  storeMib: { ratio: 1.05, slack: 0.25 },
  walMib: { ratio: 1.1, slack: 1 },
};

const teardowns = [];
const scope = { teardown: (undo) => teardowns.push(undo) };
process.on('exit', () => teardowns.forEach((undo) => undo()));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const host = await lightHost(scope, (start) => start.includes('<TxRef>LOST'));
const retention = ['--hold', '5s', '--retention', RETENTION, '--summary-retention', RETENTION];
const proxy = await serve(scope, ['--upstream', host.url, '--data-dir', folder(), ...retention]);
const { residentMib, sockets } = gauges(proxy.child);
const agent = new Agent({ keepAlive: true, maxFreeSockets: 16 });
const terminals = Array.from({ length: 500 }, (_, index) => new Terminal(`POI-${index}`));
const totals = { messages: 0, advices: 0, lostResponses: 0, unexpected: 0 };

async function expect(pattern, message, options = { agent }) {
  totals.messages += 1;
  const answer = await new Promise((resolve, reject) =>
    request(proxy.url, { method: 'POST', ...options }, resolve)
      .on('error', reject)
      .end(message),
  ).then(text, String);
  if (!pattern.test(answer) && (totals.unexpected += 1) <= 10) console.error(`expected ${pattern}, got ${answer}`);
}

async function transaction(index) {
  const terminal = terminals[index % terminals.length];
  if (index % 50 === 0) return expect(/APPR/, 'not a nexo message');
  // Some terminals make a connection for each message.
  if (index % 2 === 0)
    return expect(/APPR/, terminal.begin({ kind: 'authorisation' })(), { agent: index % 10 === 2 ? false : agent });
  totals.advices += 1;
  if (index % 1000 === 1) {
    totals.lostResponses += 1;
    const lost = terminal.begin({ reference: `LOST${index}` });
    await expect(/unknown/, lost());
    return expect(/SUSP/, lost(1));
  }
  const advice = terminal.begin({ kind: index % 14 === 1 ? 'cancellation' : 'completion' });
  await expect(/APPR/, advice());
  // The reply is lost on its way to the terminal.
  if (index % 10 !== 3) return;
  const again = advice(1);
  await expect(/APPR/, again);
  if (index % 100 === 3) await expect(/DPMG/, again);
}

let begun = 0;
let inFlight = 0;
const load = setInterval(() => {
  for (let step = 0; step < PER_TICK && inFlight < MAX_IN_FLIGHT; step += 1) {
    inFlight += 1;
    transaction(begun++).finally(() => (inFlight -= 1));
  }
  proxy.lines.length = 0;
}, TICK_MS);

const samples = [];
const row = (cells) => console.log(cells.map((cell) => String(cell).padStart(12)).join(''));
row(['seconds', 'messages', ...Object.keys(LEVEL)]);
for (let index = 1; index <= SAMPLES; index += 1) {
  await sleep((SECONDS * 1000) / SAMPLES);
  const sample = {
    residentMib: residentMib(),
    sockets: sockets(),
    storeMib: (await proxy.metric('store_size_bytes')) / MIB,
    walMib: (await proxy.metric('store_wal_size_bytes')) / MIB,
  };
  samples.push(sample);
  const figures = Object.values(sample).map((value) => Number(value.toFixed(2)));
  row([Math.round((index * SECONDS) / SAMPLES), totals.messages, ...figures]);
}
clearInterval(load);
for (let waited = 0; inFlight > 0 && waited < 300; waited += 1) await sleep(100);

const mean = (name, third) =>
  samples.slice((third * SAMPLES) / 3, ((third + 1) * SAMPLES) / 3).reduce((sum, sample) => sum + sample[name], 0) /
  (SAMPLES / 3);
const results = Object.entries(LEVEL).map(([name, { ratio, slack }]) => [
  mean(name, 2) <= mean(name, 1) * ratio + slack,
  `${name} levels off: ${mean(name, 1).toFixed(2)}, then ${mean(name, 2).toFixed(2)}`,
]);
results.push(
  [totals.unexpected === 0 && inFlight === 0, `each of ${totals.messages} messages got the expected answer`],
  [host.advices === totals.advices, `the host got ${host.advices} advices of ${totals.advices}`],
  [(await proxy.metric('unresolved')) === totals.lostResponses, `${totals.lostResponses} lost responses are listed`],
  [(await proxy.end('SIGTERM')) === 0, 'the proxy exits with 0'],
);
for (const [holds, claim] of results) console.log(`${holds ? 'ok' : 'FAILED'}: ${claim}`);
process.exit(results.every(([holds]) => holds) ? 0 : 1);
