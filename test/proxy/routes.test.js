import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { post } from '#src/simulator/client';
import { LegacyHost } from '#src/simulator/host';
import { authority } from '../rig/certificates.js';
import { rig, startHost, until } from '../rig/proxy.js';
import { dial } from '../rig/wire.js';

const trusted = authority();
const { certFile, keyFile, cert } = trusted.issue();

/** HTTPS and TCP terminals, in front of one host that has a port for each. */
async function estate(t) {
  const books = new LegacyHost();
  const [web, frames] = [await startHost(t, books), await startHost(t, books, { url: 'tcp://127.0.0.1:0' })];
  const routes = JSON.stringify([
    { listen: 'https://127.0.0.1:0', upstream: web.url, tls: { certFile, keyFile } },
    { listen: 'tcp://127.0.0.1:0', upstream: [frames.url] },
  ]);
  const started = await rig(t, { listen: undefined, upstream: undefined, routes }, { host: web });
  const [overHttps, overTcp] = started.proxy.urls.map(
    (url) => async (message) => (await post(url, message, { tls: { ca: trusted.ca }, halfCloses: true })).code,
  );
  return { ...started, books, web, frames, overHttps, overTcp };
}

t.test('R3 an advice sent over one route and retransmitted over another is held once', async (t) => {
  const { terminal, books, web, frames, overHttps, overTcp } = await estate(t);
  const [first, second] = [terminal.begin(), terminal.begin()];
  t.same([await overHttps(first()), await overTcp(first(1))], ['APPR', 'APPR']);
  t.same([await overTcp(second()), await overHttps(second(1))], ['APPR', 'APPR']);
  t.same([web.calls, frames.calls], [1, 1], 'each original went to the host of its own route');
  t.equal(books.doubles, 0);
});

t.test('R3 an advice in flight on one route is pending on another', async (t) => {
  const { terminal, web, frames, overHttps, overTcp } = await estate(t);
  const advice = terminal.begin();
  const { arrived, release } = web.stallNext();
  const original = overHttps(advice());
  await arrived;
  t.equal(await overTcp(advice(1)), 'SUSP');
  release();
  t.equal(await original, 'APPR');
  t.equal(frames.calls, 0);
});

t.test("the log's first line names every route", async (t) => {
  const { lines, proxy, web, frames } = await estate(t);
  t.match(
    lines.find(({ msg }) => msg === 'listening'),
    {
      listen: proxy.urls[0],
      admin: proxy.adminUrl,
      upstream: web.url,
      routes: [{ upstream: [web.url] }, { listen: proxy.urls[1], upstream: [frames.url] }],
    },
  );
});

t.test("gauges show each route's terminals and certificate", async (t) => {
  const { proxy, metric } = await estate(t);
  const [https, tcp] = proxy.urls;
  await Promise.all([dial(t, tcp), dial(t, tcp)]);
  await until(async () => (await metric('terminal_connections', { route: tcp })) === 2);
  t.equal(await metric('terminal_connections', { route: https }), 0);
  t.equal(
    await metric('certificate_expiry_timestamp_seconds', { route: https, setting: 'tls.certFile' }),
    Date.parse(new X509Certificate(cert).validTo) / 1000,
  );
});

t.test('H12 with the primary down, the standby serves, and a gauge shows each', async (t) => {
  const [host, standby] = [await startHost(t), await startHost(t)];
  const { terminal, code, metric } = await rig(t, { upstream: `${host.url},${standby.url}` }, { host });
  await host.down();
  t.equal(await code(terminal.begin()()), 'APPR');
  t.equal(standby.calls, 1);
  t.same([await metric('host_up', { host: host.url }), await metric('host_up', { host: standby.url })], [0, 1]);
});

t.test('H11 under upstreamConnections an advice waits, and the gauges show it', async (t) => {
  const { terminal, code, stall, metric } = await rig(t, { upstreamConnections: '1' });
  const first = await stall(terminal.begin()());
  const second = code(terminal.begin()());
  await until(async () => (await metric('advices_waiting')) === 1);
  for (const name of ['advices_in_flight', 'host_connections', 'host_queue_length'])
    t.equal(await metric(name), 1, name);
  t.same([await first.finish(), await second], ['APPR', 'APPR']);
  t.same([await metric('advices_in_flight'), await metric('advices_waiting')], [0, 0]);
});
