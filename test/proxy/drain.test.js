import { once } from 'node:events';
import t from 'tap';
import { SECOND } from '../rig/clock.js';
import { rig, until } from '../rig/proxy.js';
import { over } from '../rig/transports.js';
import { dial, httpPost } from '../rig/wire.js';

const probe = async ({ adminUrl }, path) => (await (await fetch(adminUrl + path)).text()).trim();
const isRefused = (t, { url }) =>
  dial(t, url).then(
    ({ socket }) => void socket.destroy(),
    () => true,
  );
const states = (sql) => sql('SELECT state FROM entries ORDER BY id').map(({ state }) => state);

for (const [listen, upstream] of [
  ['http', 'http'],
  ['tls', 'tcp'],
]) {
  t.test(`H13 over ${listen}, authorisations pass while an advice hangs, and the listener closes last`, async (t) => {
    const { proxy, terminal, clock, code, stall, sql } = await over(listen, upstream)(t);
    await stall(terminal.begin()());
    const stopped = proxy.stop();
    t.equal(await probe(proxy, '/readyz'), 'draining');
    clock.advance(30 * SECOND - 1);
    t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
    clock.advance(1);
    await stopped;
    t.ok(await isRefused(t, proxy));
    t.same(states(sql), ['unknown'], 'and it gets no 10 s more');
  });
}

t.test('H13 replies say Connection: close, and the stop comes as soon as nothing is in flight', async (t) => {
  const { proxy, terminal, send, stall } = await rig(t);
  const slow = await stall(terminal.begin()());
  const stopped = proxy.stop();
  const { headers } = await send(terminal.begin()(), { headers: { Connection: 'keep-alive' } });
  t.equal(headers.connection, 'close');
  t.equal(await slow.finish(), 'APPR');
  await t.resolves(stopped, 'with the clock standing still');
});

t.test('H13 exchanges begun meanwhile get 10 s more, and then go on the worklist', async (t) => {
  const { proxy, terminal, clock, code, stall, metric, sql } = await rig(t, { 'limits.advicesInFlight': '2' });
  const slow = await stall(terminal.begin({ kind: 'authorisation' })());
  const stopped = proxy.stop();
  const [answered] = [await stall(terminal.begin()()), await stall(terminal.begin()())];
  await slow.finish();
  await until(() => isRefused(t, proxy));
  clock.advance(10 * SECOND - 1);
  t.equal(await answered.finish(), 'APPR');
  t.equal(await metric('advices_in_flight'), 1);
  clock.advance(1);
  await stopped;
  t.same(states(sql), ['answered', 'unknown']);
  await t.rejects(code(terminal.begin()()));
});

t.test('H11 an advice that still waits its turn at the stop is undelivered', async (t) => {
  const { proxy, terminal, clock, code, stall, metric, sql, host } = await rig(t, { 'limits.advicesInFlight': '1' });
  await stall(terminal.begin()());
  code(terminal.begin()()).catch(() => undefined);
  await until(async () => (await metric('advices_waiting')) === 1);
  const stopped = proxy.stop();
  clock.advance(30 * SECOND);
  await stopped;
  t.same(states(sql), ['unknown', 'unsent']);
  t.equal(host.calls, 1);
});

for (const [name, sentBytes] of [
  ['nothing', 0],
  ['half a head', 10],
]) {
  t.test(`H13 a connection that was accepted, and has sent ${name}, is not cut`, async (t) => {
    const { proxy, terminal, metric } = await rig(t);
    // The age of a connection is real time.
    const now = performance.now();
    t.capture(performance, 'now', () => now);
    const request = httpPost(terminal.begin({ kind: 'authorisation' })());
    const line = await dial(t, proxy.url);
    line.socket.write(request.subarray(0, sentBytes));
    await until(async () => (await metric('terminal_connections')) === 1);
    const stopped = proxy.stop();
    await until(() => isRefused(t, proxy));
    line.socket.write(request.subarray(sentBytes));
    await until(() => line.closed);
    t.match(line.text, /APPR/);
    await stopped;
  });
}

t.test('H13 neither an idle connection nor one that stays silent holds the stop up', async (t) => {
  const { proxy, terminal } = await rig(t);
  const [silent, idle] = [await dial(t, proxy.url), await dial(t, proxy.url)];
  idle.socket.write(httpPost(terminal.begin()()));
  await idle.sees(/APPR/);
  await t.resolves(Promise.all([proxy.stop(), once(silent.socket, 'close'), once(idle.socket, 'close')]));
});

t.test("/drained answers a host's hook when the drain ends", async (t) => {
  const { proxy, terminal, clock, stall } = await rig(t);
  const slow = await stall(terminal.begin()());
  const hook = probe(proxy, '/drained');
  await probe(proxy, '/readyz');
  void proxy.drain();
  clock.advance(20 * SECOND);
  await probe(proxy, '/readyz');
  await slow.finish();
  t.equal(await hook, 'drained');
});

t.test('/drained gives up if no drain begins', async (t) => {
  const { proxy, clock } = await rig(t);
  let answer;
  void probe(proxy, '/drained').then((text) => (answer = text));
  t.equal(await until(() => answer ?? clock.advance(SECOND)), 'ready');
});
