import { createServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { noAnswer } from '#src/transport/wire';
import { BufferList, REPLY_BUDGET, REQUEST_BUDGET, Reservation } from '#src/transport/memory';
import { FrameReader, frame } from '#src/transport/frames/framing';
import { FORMS } from '../rig/forms.js';
import { operator } from '../rig/operator.js';
import { rig, startHost, until } from '../rig/proxy.js';
import { gate, route } from '../rig/route.js';
import { over } from '../rig/transports.js';
import { SEEDED } from '../rig/trees.js';
import { approvalOf, dial, dialFrames, frameHost, httpPost, httpResponse, listening, rawHost } from '../rig/wire.js';

const MIB = 1024 * 1024;

function spend(t, budget) {
  const reservation = new Reservation(budget);
  reservation.resize(budget.maxBytes + 1);
  t.teardown(() => reservation.release());
}

t.test('I3 gathered bytes are the same however they are split, and take few pieces', async (t) => {
  fc.assert(
    fc.property(fc.array(fc.nat(3000), { maxLength: 300, size: 'max' }), fc.nat(), (lengths, cut) => {
      const pieces = lengths.map((length, index) => Buffer.alloc(length % (cut % 2 ? 3 : 3000), index));
      const list = new BufferList();
      for (const piece of pieces) list.push(piece);
      const dropped = cut % (list.length + 1);
      list.drop(dropped);
      for (const piece of pieces) list.push(piece);
      return list.whole().equals(Buffer.concat([...pieces, ...pieces]).subarray(dropped));
    }),
    { ...SEEDED, numRuns: 60 },
  );
  const list = new BufferList();
  for (let count = 0; count < 64_000; count += 1) list.push(Buffer.from('x'));
  t.equal(list.pieces.length, 1000);
});

t.test('I3 the start of the next frame does not keep a large one in memory', async (t) => {
  const reader = new FrameReader();
  reader.push(Buffer.concat([frame(Buffer.alloc(1_000_000)), frame(Buffer.from('next'))]));
  reader.next();
  t.ok(reader.next().buffer.byteLength < 100_000);
});

t.test('I3 every byte that was counted is freed, however a connection ends', async (t) => {
  const message = Buffer.alloc(100_000, 'x');
  const gzipped = httpPost(gzipSync(message), 'Content-Encoding: gzip\r\n');
  for (const [listen, inputs] of [
    ['tcp', [frame(Buffer.alloc(0)), Buffer.alloc(9, 255), frame(message), frame(message).subarray(0, -1)]],
    ['http', [httpPost(message), httpPost(message).subarray(0, -1), gzipped, Buffer.concat([gzipped, gzipped])]],
  ]) {
    for (const scheme of ['tcp', 'http']) {
      const { url, running, allEnded } = await route(
        t,
        await startHost(t, undefined, { url: `${scheme}://127.0.0.1:0` }),
        {
          listen,
        },
      );
      for (const bytes of inputs) {
        const line = await dial(t, url);
        line.socket.end(bytes);
        await until(() => line.closed && running.terminals.connections.size === 0);
        await allEnded();
        t.equal(REQUEST_BUDGET.usedBytes + REPLY_BUDGET.usedBytes, 0);
      }
    }
  }
});

t.test('I3 with no room for large messages, 100 small ones behind a large frame are all answered', async (t) => {
  spend(t, REQUEST_BUDGET);
  spend(t, REPLY_BUDGET);
  const host = await frameHost(t, ({ text, send }) => send(approvalOf(text)));
  const { url, terminal, counts, advices } = await route(t, host, { listen: 'tcp' });
  const line = await dialFrames(t, url);
  line.send(terminal.begin()() + ' '.repeat(MIB / 2));
  line.send(...Array.from({ length: 100 }, () => terminal.begin({ kind: 'authorisation' })()));
  await line.has(100);
  t.equal(counts.dropped_frames, 1);
  t.equal(advices[0].outcome, 'unsent', 'the rules have seen the large advice');
});

t.test('I3 U1 a large advice that there is no room for is listed, and authorisations of any size pass', async (t) => {
  spend(t, REQUEST_BUDGET);
  spend(t, REPLY_BUDGET);
  const large = (xml) => xml + ' '.repeat(MIB / 2);
  for (const [scheme, encode, headers, refusal] of [
    ['http', large, {}, { status: 503, headers: { 'retry-after': '5' } }],
    ['http', (xml) => gzipSync(large(xml)), { 'Content-Encoding': 'gzip' }, { status: 503 }],
    ['http', (xml) => FORMS['form field'].wrap(large(xml)).body, {}, { status: 503 }],
    ['tcp', large, {}, { code: 'closed' }],
  ]) {
    const started = await over(scheme, 'http')(t);
    const { send, code, terminal, host } = started;
    const advice = terminal.begin();
    t.match(await send(encode(advice()), { headers }), refusal);
    t.match(await operator(started).list(), [{ kind: 'undelivered', outcome: 'unsent', txRef: 'TX000001' }]);
    t.equal(host.calls, 0);
    t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
    if (scheme === 'http') t.equal(await code(large(terminal.begin({ kind: 'authorisation' })())), 'APPR');
    await code(advice(1));
    t.same(await operator(started).list(), [], 'until it is answered');
  }
});

/** Resolves once a number has stopped changing. */
async function whenStalled(count) {
  let [last, turns] = [undefined, 0];
  await until(() => {
    [last, turns] = [count(), count() === last ? turns + 1 : 0];
    return turns > 100;
  });
}

/** Writes a frame again and again, as fast as the socket takes it. */
function flood({ socket }, message, times) {
  const bytes = frame(Buffer.from(message));
  const sending = { sent: 0 };
  const next = () => sending.sent < times && socket.write(bytes, () => ((sending.sent += 1), next()));
  next();
  return sending;
}

for (const terminals of [1, 10]) {
  t.test(`I3 200 frames of 1 MiB from ${terminals} TCP terminals wait for a host that does not read`, async (t) => {
    let received = 0;
    const server = createServer((socket) => socket.on('data', (bytes) => (received += bytes.length)).pause());
    const host = await listening(t, server, 'tcp');
    const { url, counts } = await route(t, host, { listen: 'tcp' });
    const senders = [];
    while (senders.length < terminals) senders.push(flood(await dial(t, url), Buffer.alloc(MIB, 'x'), 200 / terminals));
    await until(() => host.sockets.size === terminals);
    await whenStalled(() => senders.reduce((sum, { sent }) => sum + sent, 0));
    t.equal(counts.dropped_frames, undefined);
    t.ok(REQUEST_BUDGET.usedBytes < 60 * MIB, `${REQUEST_BUDGET.usedBytes} bytes are held`);
    for (const socket of host.sockets) socket.resume();
    await until(() => received === 200 * (MIB + 4) || counts.dropped_frames);
    t.equal(counts.dropped_frames, undefined);
  });
}

for (const scheme of ['tcp', 'http']) {
  t.test(`I3 large frames wait for a ${scheme} host that is slow to answer, and leave room for others`, async (t) => {
    const host = await startHost(t, undefined, { url: `${scheme}://127.0.0.1:0`, quirks: { outOfOrder: true } });
    const answering = gate();
    host.usually = async (process, { body }) => (body.length < MIB - 9 || (await answering), process());
    const { url, terminal, counts, code } = await route(t, host, { listen: 'tcp' });
    const request = (size) => terminal.begin({ kind: 'authorisation' })().padEnd(size);
    const line = await dialFrames(t, url);
    line.send(...Array.from({ length: 100 }, () => request(MIB)));
    await until(() => host.calls > 30);
    await whenStalled(() => host.calls);
    t.equal(await code(request(MIB / 2), { halfCloses: true }), 'APPR');
    answering.open();
    await until(() => line.frames.length === 100 || counts.dropped_frames);
    t.equal(counts.dropped_frames, undefined);
  });
}

t.test("I3 a host's reply of over 16 MiB is not held", async (t) => {
  const huge = 'x'.repeat(16 * MIB + 1);
  for (const host of [
    await rawHost(t, (socket) => socket.write(httpResponse(huge))),
    await frameHost(t, ({ send }) => send(huge)),
  ])
    t.equal(await (await route(t, host)).authorise(), '502');
});

t.test('I3 where unfinished headers take too much memory, the slowest senders make way', async (t) => {
  const { url, authorise, counts } = await route(t, await startHost(t));
  const lines = [];
  for (let count = 0; count < 520; count++) {
    lines.push(await dial(t, url));
    lines.at(-1).socket.write(`POST / HTTP/1.1\r\nX: ${'x'.repeat(33_000)}\r\n`);
  }
  await until(() => lines[0].closed);
  t.equal(await authorise(), 'APPR');
  t.ok(counts.refused_connections < 20);
});

t.test('a fault in a look at half a message does not end the process, nor reach the log', async (t) => {
  const protocol = { ignores: () => JSON.parse('card data'), handle: async () => noAnswer(400, 'read whole') };
  const { url, lines } = await route(t, await startHost(t), { protocol });
  const line = await dial(t, url);
  line.socket.write(httpPost('ab').subarray(0, -1));
  await until(() => lines.length === 1);
  line.socket.write('b');
  await line.sees(/read whole/);
  t.notMatch(JSON.stringify(lines), 'card data');
});

t.test('I1 `identity` beside a compression hides no advice', async (t) => {
  const { code, terminal, host } = await rig(t);
  const advice = terminal.begin();
  await code(advice());
  t.equal(await code(gzipSync(advice(1)), { headers: { 'Content-Encoding': 'identity, GZIP' } }), 'APPR');
  t.equal(host.calls, 1);
});

t.test('a host that changes protocols unasked leaves no sender waiting', async (t) => {
  const host = await rawHost(t, (socket) =>
    socket.write('HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n'),
  );
  const { code } = await rig(t, {}, { host });
  t.equal(await code('<Document></Document>'), '502');
  await until(() => host.sockets.size === 0);
});
