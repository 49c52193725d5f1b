import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { LegacyHost } from '#src/simulator/host';
import { Terminal } from '#src/simulator/terminal';
import { authority, upstreamFlags } from '../rig/certificates.js';
import { MINUTE, SECOND } from '../rig/clock.js';
import { operator } from '../rig/operator.js';
import { cli, serve } from '../rig/process.js';
import { answers, folder, rig, sends, startHost, until } from '../rig/proxy.js';
import { listening } from '../rig/wire.js';

const from = (poi) => new Terminal(poi).begin();
const waiting = ({ sql }) => sql("SELECT 1 FROM entries WHERE state = 'waiting'").length;

/** A proxy with room for one advice, which the host is sitting on, and a second that waits. */
async function queued(t, options) {
  const proxy = await rig(t, { 'limits.advicesInFlight': '1', 'limits.drain': '1s' });
  const first = await proxy.stall(proxy.terminal.begin()());
  const advice = proxy.terminal.begin();
  const original = advice();
  const reply = proxy.code(original, options).catch(({ name }) => name);
  await until(() => waiting(proxy) === 1);
  // This is decided behind the claim, so by its answer the hold has begun.
  await proxy.code(original);
  return { ...proxy, first, advice, reply, operate: operator(proxy) };
}

t.test('H11 an advice with no room waits, counts as in flight, and holds up no request', async (t) => {
  const { terminal, code, host, first, advice, reply, operate } = await queued(t);
  t.equal(await code(advice(1)), 'SUSP');
  t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
  t.same(await operate.kinds(), []);
  await first.finish();
  t.equal(await reply, 'APPR');
  t.equal(host.application.booked, 2);
});

t.test('as many advices wait as fit in memory, and the next is listed and told to come again', async (t) => {
  const proxy = await rig(t, { 'limits.advicesInFlight': '1', 'limits.memory': '246MiB' });
  const first = await proxy.stall(proxy.terminal.begin()());
  const advices = Array.from({ length: 512 }, (_, index) => from(`T${index}`));
  const codes = Promise.all(advices.map((advice) => proxy.code(advice())));
  await until(() => waiting(proxy) === 512);
  const last = from('last');
  t.match(await proxy.send(last()), { status: 503, text: /too many messages are waiting/ });
  t.same(await operator(proxy).kinds(), ['undelivered']);
  await first.finish();
  t.same(await codes, Array(512).fill('APPR'));
  t.equal(await proxy.code(last(1)), 'APPR');
  t.equal(await proxy.code(advices[0](1)), 'APPR', 'one that has waited is replayed');
  t.equal(proxy.host.application.booked, 514);
});

t.test('H11 it is sent even after its POI has hung up', async (t) => {
  const patience = new AbortController();
  const { code, first, advice, reply, logged } = await queued(t, { signal: patience.signal });
  patience.abort();
  await reply;
  await first.finish();
  await logged({ outcome: 'answered' }, 2);
  t.equal(await code(advice(1)), 'APPR');
});

t.test('H11 it is undelivered if it gets no room within the hold', async (t) => {
  const { code, clock, host, first, reply, operate, sql } = await queued(t);
  clock.advance(2 * MINUTE);
  await code(String(host.received[0].body).replace('<CreDtTm>', '<ReTrnsmssnCntr>1</ReTrnsmssnCntr>$&'));
  await until(() => sql('SELECT 1 FROM entries WHERE heard_at > 0').length === 1);
  clock.advance(MINUTE);
  t.equal(await reply, '502');
  t.same(await operate.kinds(), ['undelivered']);
  await first.finish();
});

t.test('H11 it is undelivered, not unknown, if the proxy is stopped', async (t) => {
  const { stop, clock, host, operate } = await queued(t);
  let isStopped = false;
  stop().then(() => (isStopped = true));
  await until(() => (clock.advance(SECOND), isStopped));
  t.same(await operate.kinds(), ['unknown', 'undelivered']);
  t.equal(host.calls, 1);
});

t.test('H3 a kill during a slow handshake leaves the advice undelivered, not unknown', async (t) => {
  const silent = await listening(t, createServer(), 'https');
  const dataDir = folder();
  const caFile = upstreamFlags(undefined, authority())['upstreamTls.caFile'];
  const proxy = await serve(t, ['--upstream', silent.url, '--upstream-tls-ca-file', caFile, '--data-dir', dataDir]);
  const advice = from('P');
  proxy.send(advice()).catch(() => {});
  const json = async (...args) => JSON.parse((await cli([...args, '--json', '--data-dir', dataDir])).stdout);
  await until(async () => (await json('find')).length === 1);
  await proxy.end('SIGKILL');
  t.match(await json('unresolved', 'list'), [{ kind: 'undelivered' }]);
  const host = await startHost(t);
  t.equal(await (await serve(t, ['--upstream', host.url, '--data-dir', dataDir])).code(advice(1)), 'APPR');
});

t.test('H11 200 advices against a host that drops connections past 50 leave at most 10 unknown', async (t) => {
  const books = new LegacyHost();
  const inHand = [];
  const server = createHttpServer(async (request, response) => {
    const body = await buffer(request);
    inHand.push(() => response.setHeader('Connection', 'close').end(books.process({ body }).body));
  });
  server.maxConnections = 50;
  const host = await listening(t, server);
  const proxy = await rig(t, {}, { host });
  const codes = [];
  for (let sent = 0; sent < 200; sent++) {
    proxy.code(from(`P${sent}`)()).then((code) => codes.push(code));
    await until(() => inHand.length + waiting(proxy) + codes.length > sent || void proxy.clock.advance(5));
  }
  await until(() => (inHand.splice(0).forEach((respond) => respond()), codes.length === 200));
  t.ok((await proxy.metric('worklist_entries', { kind: 'unknown' })) <= 10);
  t.ok(books.booked >= 190, `${books.booked} were booked`);
});

t.test('H8 after ten unknown outcomes in a row advices are held back, but for one every five seconds', async (t) => {
  const { terminal, code, host, clock, metric } = await rig(t);
  let pois = 0;
  const next = () => code(from(`P${++pois}`)());
  host.usually = sends(500, '');
  for (let sent = 0; sent < 10; sent++) t.equal(await next(), '500');
  const heldBack = terminal.begin();
  t.equal(await code(heldBack()), '502');
  t.equal(await metric('host_sick'), 1);
  t.equal(await code(terminal.begin({ kind: 'authorisation' })()), '500', 'requests still pass');
  clock.advance(5 * SECOND - 1);
  t.equal(await next(), '502');
  clock.advance(1);
  t.same([await next(), await next()], ['500', '502']);
  host.usually = answers('APPR');
  clock.advance(5 * SECOND);
  t.same([await next(), await code(heldBack(1))], ['APPR', 'APPR']);
  t.equal(await metric('host_sick'), 0);
  t.equal(await metric('worklist_entries', { kind: 'unknown' }), 11);
  t.equal(await metric('worklist_entries', { kind: 'undelivered' }), 2);
});

t.test('H8 where the ten came from two POIs, only those are held back', async (t) => {
  const { code, host, clock } = await rig(t);
  const [one, two] = [new Terminal('one'), new Terminal('two')];
  for (let sent = 0; sent < 10; sent++) {
    host.next(sends(500, ''));
    await code((sent % 2 ? one : two).begin()());
  }
  t.equal(await code(from('three')()), 'APPR');
  t.same([await code(one.begin()()), await code(two.begin()())], ['502', '502']);
  clock.advance(5 * SECOND);
  t.same([await code(one.begin()()), await code(one.begin()())], ['APPR', 'APPR']);
});

t.test("H8 a host's SUSP shows that it is well", async (t) => {
  const { code, host } = await rig(t);
  host.usually = answers('SUSP');
  for (let sent = 0; sent < 12; sent++) t.equal(await code(from(`P${sent}`)()), 'SUSP');
});

t.test('H8 H11 the queue is not fed to a host that has fallen sick', async (t) => {
  const proxy = await rig(t, { 'limits.advicesInFlight': '1' });
  const first = await proxy.stall(from('first')());
  const replies = Array.from({ length: 20 }, (_, index) => proxy.code(from(`P${index}`)()));
  await until(() => waiting(proxy) === 20);
  proxy.host.usually = sends(500, '');
  await first.finish();
  await Promise.all(replies);
  t.equal(await proxy.metric('worklist_entries', { kind: 'unknown' }), 10);
  t.equal(await proxy.metric('worklist_entries', { kind: 'undelivered' }), 10);
});

t.test('H a redirect that the terminal follows is booked once', async (t) => {
  const { terminal, send, host } = await rig(t);
  const advice = terminal.begin()();
  host.next(() => ({ status: 307, headers: { Location: '/nexo/' }, body: '' }));
  const { headers } = await send(advice, { path: '/nexo' });
  t.equal((await send(advice, { path: headers.location })).code, 'APPR');
  t.equal(host.application.booked, 1);
});
