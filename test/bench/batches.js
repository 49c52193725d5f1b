// What a batch transfer of 50 MB costs the authorisations that arrive meanwhile, and the proxy's memory.
import { writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { FORMS } from '../rig/forms.js';
import { freePort } from '../rig/port.js';
import { metricAt, until } from '../rig/proxy.js';
import { advice, batch, batchEntry, transaction } from '../rig/sales.js';
import { during, startSlowHost } from './authorisations.js';
import { BIN, LOAD_CORE, MEASURED_CORE, NODE, file, folder, here, run, start, table, whole } from './rig.js';

const BATCH_BYTES = 50e6;

async function sendAll(port, sales) {
  const agent = new Agent({ keepAlive: true, maxSockets: 64 });
  const send = (tx, index) =>
    new Promise((resolve, reject) => {
      request({ port, host: '127.0.0.1', method: 'POST', agent }, (reply) => reply.resume().on('end', resolve))
        .on('error', reject)
        .end(advice(tx, { exchange: String(index + 1) })());
    });
  for (let at = 0; at < sales.length; at += 1000)
    await Promise.all(sales.slice(at, at + 1000).map((tx, index) => send(tx, at + index)));
  agent.destroy();
}

async function row(
  title,
  { scheme = 'http', wrap = (xml) => xml, stored, isInService, bytes = BATCH_BYTES, asAdvices },
) {
  const sale = (index) =>
    transaction({
      poi: asAdvices ? '70004417' : `T${index % 500}`,
      ref: String(index + 1),
      authCode: 'A1B2C3',
      function: stored ?? 'FCMV',
    });
  const growth =
    wrap(batch([sale(0)].concat(Array(99).fill(sale(0))))).length / (100 * batchEntry(sale(0), 9999).length);
  const sales = Array.from({ length: bytes / growth / batchEntry(sale(0), 9999).length }, (_, index) => sale(index));
  const body = file('batch', wrap(batch(sales)));

  const [port, batchPort, hostPort, admin] = [await freePort(), await freePort(), await freePort(), await freePort()];
  const host = await startSlowHost(0);
  const batchHost = await start(LOAD_CORE, hostPort, [
    process.execPath,
    here('batch-peer.js'),
    'host',
    scheme,
    `${hostPort}`,
  ]);
  const [url, adminUrl] = [`${scheme}://127.0.0.1:${batchPort}`, `http://127.0.0.1:${admin}`];
  const routes = [
    { listen: `http://127.0.0.1:${port}`, upstream: host.url },
    { listen: url, upstream: `${scheme}://127.0.0.1:${hostPort}` },
  ];
  const config = file('nexo-once.yaml', JSON.stringify({ routes, admin: `127.0.0.1:${admin}`, dataDir: folder() }));
  const launch = () => start(MEASURED_CORE, port, [...NODE, BIN, 'serve', '--config', config]);
  let proxy = await launch();
  if (stored) await sendAll(port, sales);
  // Traffic makes the heap grow, and a batch then uses the same room.
  if (stored && !isInService) {
    await proxy.stop();
    proxy = await launch();
  }

  const quiet = await during(proxy, () => sleep(10_000).then(() => ({})));
  const before = proxy.residentMb();
  writeFileSync(`/proc/${proxy.pid}/clear_refs`, '5');
  let seconds;
  const busy = await during(proxy, async () => {
    const startedAt = performance.now();
    if (asAdvices) await sendAll(port, sales);
    const { stdout } = asAdvices ? {} : await run(process.execPath, [here('batch-peer.js'), 'terminal', url, body]);
    seconds = (performance.now() - startedAt) / 1000;
    const doubled = stored === 'FCMV' ? sales.length : 0;
    await until(async () => (await sleep(500), (await metricAt(adminUrl, 'unresolved')) === doubled), 120_000);
    if (
      (!asAdvices && stdout.trim() !== 'APPR') ||
      (await metricAt(adminUrl, 'messages_total', { decision: 'unprotected' })) > 0
    )
      throw new Error('the batch was not read');
    return {};
  });
  const result = [title, sales.length, seconds.toFixed(1), quiet.text, busy.text, whole(proxy.peakMb() - before)];
  await Promise.all([proxy.stop(), host.stop(), batchHost.stop()]);
  console.error(result.join(' | '));
  return result;
}

const ROWS = {
  http: () => row('Over HTTP, of sales that the proxy does not know', {}),
  tcp: () => row('Over TCP', { scheme: 'tcp' }),
  wrapped: () => row('In base64, in SOAP', { wrap: (xml) => FORMS['SOAP base64'].wrap(xml).body }),
  known: () => row('Every entry has a stored advice that does not capture', { stored: 'CMPV' }),
  doubled: () => row('Every entry doubles a stored advice', { stored: 'FCMV' }),
  serving: () => row('The same, on the process that carried those advices', { stored: 'FCMV', isInService: true }),
  servingKnown: () => row('Those that do not capture, on that process', { stored: 'CMPV', isInService: true }),
  // What a process that has just started takes whatever the batch's size, or with no batch at all.
  small: () => row('A batch of 50 KB', { bytes: 50e3 }),
  large: () => row('A batch of 250 MB', { bytes: 250e6 }),
  advices: () => row('No batch: its sales come as advices', { asAdvices: true }),
};

export async function batches() {
  const rows = [];
  for (const name of process.env.BENCH_ROWS?.split(',') ?? Object.keys(ROWS)) rows.push(await ROWS[name]());
  table('A batch of 50 MB: authorisations that failed; their median and p99 in ms', [
    ['The batch', 'Entries', 'Seconds', 'Before it', 'Meanwhile', 'More memory, in MB'],
    ...rows,
  ]);
}
