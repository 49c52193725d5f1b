import assert from 'node:assert/strict';
import { createServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { LegacyHost } from '#src/simulator/host';
import { FrameReader } from '#src/transport/frames/framing';
import { rig, sends, startHost, until } from '../rig/proxy.js';
import { over } from '../rig/transports.js';
import { SEEDED } from '../rig/trees.js';
import { approvalOf, dial, framed, listening } from '../rig/wire.js';

const exchanges = (line) => [...line.text.matchAll(/<XchgId>(\d+)</g)].map(([, id]) => Number(id));
const REJECTION = '<Document><AccptrRjctn><Hdr/><Rjct><RjctRsn>PARS</RjctRsn></Rjct></AccptrRjctn></Document>';
const tcp = over('tcp', 'tcp');

t.test('frames come out whole and in order, however they are split', async (t) => {
  const property = fc.property(
    fc.array(fc.uint8Array({ maxLength: 300 })),
    fc.infiniteStream(fc.integer({ min: 1, max: 40 })),
    (messages, sizes) => {
      const reader = new FrameReader();
      const got = [];
      for (let rest = framed(...messages); rest.length > 0;) {
        const size = sizes.next().value;
        reader.push(rest.subarray(0, size));
        rest = rest.subarray(size);
        for (let message = reader.next(); message; message = reader.next()) got.push(message);
      }
      assert.deepEqual([got, reader.buffered], [messages.map((message) => Buffer.from(message)), 0]);
    },
  );
  t.doesNotThrow(() => fc.assert(property, SEEDED));
});

for (const upstream of ['tcp', 'http']) {
  t.test(`a POI's own rejection reaches a ${upstream} host, gets no reply and blocks nothing`, async (t) => {
    const { terminal, proxy, host } = await over('tcp', upstream)(t);
    const line = await dial(t, proxy.url);
    // A host that takes frames one by one would block itself.
    if (upstream === 'http') host.stallNext();
    line.socket.write(framed(REJECTION));
    await until(() => host.calls === 1);
    line.socket.write(framed(terminal.begin()()));
    await line.sees(/APPR/);
    line.socket.write(framed(terminal.begin()()));
    await until(() => exchanges(line).length === 2);
    t.equal(String(host.received[0].body), REJECTION);
  });
}

t.test('I3 too large a length closes the connection at once, and a slow frame in time', async (t) => {
  const { proxy, host, terminal, metric } = await tcp(t, { 'limits.slowSender': '1h' });
  for (const bytes of [Buffer.from('04000001', 'hex'), 'POST / HTTP/1.1\r\n']) {
    const line = await dial(t, proxy.url);
    line.socket.write(bytes);
    await until(() => line.closed);
  }
  t.same([host.calls, await metric('messages_total', { decision: 'invalid' })], [0, 2]);

  const strict = await tcp(t, { 'limits.slowSender': '50ms', 'limits.idle': '200ms' });
  const [slow, idle] = [await dial(t, strict.proxy.url), await dial(t, strict.proxy.url)];
  slow.socket.write(framed(terminal.begin()()).subarray(0, 50));
  await until(() => slow.closed && idle.closed);
});

t.test('a terminal that closes its sending side gets its reply; one that leaves is still recorded', async (t) => {
  const { terminal, proxy, code, logged, host } = await tcp(t);
  const polite = await dial(t, proxy.url, { allowHalfOpen: true });
  polite.socket.end(framed(terminal.begin()()));
  await polite.sees(/APPR/);
  const advice = terminal.begin();
  const hasty = await dial(t, proxy.url);
  hasty.socket.write(framed(advice()), () => hasty.socket.destroy());
  await logged({ outcome: 'answered' }, 2);
  t.same([await code(advice(1)), host.calls], ['APPR', 2]);
});

t.test('H9 a drain waits for the frame in flight, and for no idle connection', async (t) => {
  const { terminal, proxy, stall, stop } = await tcp(t);
  const idle = await dial(t, proxy.url);
  const inFlight = await stall(terminal.begin()());
  const stopped = stop();
  t.equal(await inFlight.finish(), 'APPR');
  await stopped;
  await until(() => idle.closed);
});

t.test("an HTTP host gets frames at the upstream's path, and its error pages are no answer", async (t) => {
  const host = await startHost(t);
  const { terminal, code } = await rig(t, { listen: 'tcp://127.0.0.1:0', upstream: `${host.url}/nexo?v=1` }, { host });
  host.next(sends(500, '<html>oops</html>'));
  t.equal(await code(terminal.begin()(), { halfCloses: true }), 'closed');
  t.match(host.received[0], {
    method: 'POST',
    path: '/nexo?v=1',
    headers: { 'content-type': 'application/xml', 'x-forwarded-for': '127.0.0.1' },
  });
});

t.test('H10 a frame that is no nexo message has a connection to an HTTP host to itself', async (t) => {
  const { terminal, code, host } = await over('tcp', 'http')(t);
  for (const _ of [1, 2]) await code(terminal.begin()());
  await until(() => host.sockets.size === 0);
  await code(terminal.begin()());
  host.next(sends(200, approvalOf(terminal.begin()())));
  t.equal(await code('wrapped in some way'), 'APPR');
});

t.test('a frame host gets compressed advices inflated, and nothing that is no message', async (t) => {
  const { terminal, code, host } = await over('http', 'tcp')(t);
  const advice = terminal.begin()();
  t.equal(await code(gzipSync(advice), { headers: { 'Content-Encoding': 'gzip' } }), 'APPR');
  t.same([await code('', { method: 'GET' }), await code(REJECTION)], ['501', '204']);
  await until(() => host.calls === 2);
  t.equal(String(host.received[0].body), advice);
});

for (const [title, respond, expected] of [
  ['closes after each reply', (socket, reply) => socket.end(reply), 'APPR'],
  ['sends each reply twice', (socket, reply) => socket.write(Buffer.concat([reply, reply])), 'APPR'],
  ['dies in the middle of a frame', (socket, reply) => socket.end(reply.subarray(0, 50)), '502'],
  ['sends too large a length', (socket) => socket.write('HTTP/1.1 400'), '502'],
]) {
  t.test(`H6 a frame host that ${title}`, async (t) => {
    const books = new LegacyHost();
    const server = createServer((socket) =>
      socket.on('data', (bytes) => respond(socket, framed(books.process({ body: bytes.subarray(4) }).body))),
    );
    const { terminal, code } = await rig(t, {}, { host: await listening(t, server, 'tcp') });
    for (let sent = 0; sent < 8; sent++) t.equal(await code(terminal.begin()()), expected);
    t.equal(books.booked, 8);
  });
}
