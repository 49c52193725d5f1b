import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { noAnswer } from '#src/transport/wire';
import { frameListener } from '#src/transport/frames/listener';
import { FrameReader, frame } from '#src/transport/frames/framing';
import { BufferList } from '#src/transport/buffer-list';
import { httpListener } from '#src/transport/http/listener';
import { bind } from '#src/transport/listener';
import { rig, until } from '../rig/proxy.js';
import { SEEDED } from '../rig/trees.js';
import { dial, httpPost, rawHost } from '../rig/wire.js';

/** A listener alone, in front of a protocol that the test writes. */
async function bare(t, create, protocol) {
  const logged = [];
  const record = (fields, msg) => logged.push({ msg, ...fields });
  const listener = create(
    {
      protocol: { role: 'gateway', formatError: (reply) => reply, ignores: () => false, ...protocol },
      limits: { connections: 10, idleMs: 60_000, slowSenderMs: 60_000 },
      monitor: { decided() {}, log: { warn: record, error: record } },
    },
    { clock: systemClock },
  );
  const url = `http://${await bind(listener.server, { host: '127.0.0.1', port: 0 })}`;
  t.teardown(() => (listener.server.close(), listener.close()));
  return { listener, url, logged };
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
  const handle = async () => ({ status: 200, headers: [], body: Buffer.from('done') });
  const message = Buffer.alloc(100_000, 'x');
  const gzipped = httpPost(gzipSync(message), 'Content-Encoding: gzip\r\n');
  for (const [create, inputs] of [
    [frameListener, [frame(Buffer.alloc(0)), Buffer.alloc(9, 255), frame(message), frame(message).subarray(0, -1)]],
    [httpListener, [httpPost(message), httpPost(message).subarray(0, -1), gzipped, Buffer.concat([gzipped, gzipped])]],
  ]) {
    const { listener, url } = await bare(t, create, { handle });
    for (const bytes of inputs) {
      const line = await dial(t, url);
      line.socket.end(bytes);
      await until(() => line.closed && listener.tracker.connections.size === 0 && listener.tracker.inFlight === 0);
      t.equal(listener.tracker.bufferedBytes, 0);
    }
  }
});

t.test('I3 one HTTP connection cannot have more than 128 exchanges at once', async (t) => {
  const waiting = [];
  const { url, listener } = await bare(t, httpListener, { handle: () => new Promise((end) => waiting.push(end)) });
  const line = await dial(t, url);
  line.socket.write(Buffer.concat(Array(200).fill(httpPost('x'))));
  await until(() => listener.tracker.inFlight === 200 && waiting.length > 0);
  t.equal(waiting.length, 128);
  for (const end of waiting) end({ status: 200, headers: [], body: Buffer.alloc(0) });
  await until(() => line.text.match(/HTTP\/1.1 503/g)?.length === 72);
});

t.test('neither a failed accept nor a fault in a look at half a message ends the process', async (t) => {
  const { url, listener, logged } = await bare(t, httpListener, {
    ignores: () => JSON.parse('card data'),
    handle: async () => noAnswer(400, 'read whole'),
  });
  listener.server.emit('error', Object.assign(new Error('accept'), { syscall: 'accept', code: 'ENOBUFS' }));
  const line = await dial(t, url);
  line.socket.write(httpPost('ab').subarray(0, -1));
  await until(() => logged.length === 2);
  line.socket.write('b');
  await line.sees(/read whole/);
  t.match(logged, [{ cause: 'ENOBUFS' }, { cause: 'SyntaxError' }]);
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
  t.equal(await code('<Document></Document>', { signal: AbortSignal.timeout(10_000) }), '502');
  await until(() => host.sockets.size === 0);
});
