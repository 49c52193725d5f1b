import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { text as textFrom } from 'node:stream/consumers';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import t from 'tap';
import { Terminal } from '#src/simulator/terminal';
import { frame } from '#src/transport/frames/framing';
import { serve } from '../rig/process.js';
import { folder } from '../rig/proxy.js';
import { approvalOf, dial, dialFrames, httpPost, listening, reset, textOf } from '../rig/wire.js';
import { MIB, authorise, eventually, gauges, inParallel, lightHost } from './stage.js';

const MEMORY_CAP_MIB = 512;
const LONGEST_AUTHORISATION_MS = 10_000;
const IDLE_CONNECTIONS = 10_000;
const CHUNKED = 'POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n';
t.setTimeout(600_000);

const terminal = new Terminal();
const adviceWith = (xml) => terminal.begin()().replace('</Tx>', `</Tx>${xml}`);
const nested = (depth) => adviceWith('<a>'.repeat(depth - 3) + '</a>'.repeat(depth - 3));
const times = (count, make) => Promise.all(Array.from({ length: count }, make));

function adviceOf(bytes) {
  const advice = adviceWith('<a></a>');
  return advice.replace('<a>', `<a>${'x'.repeat(bytes - advice.length)}`);
}

async function stage(t, scheme, flags = [], options = {}) {
  const host = await lightHost(t);
  const places = ['--listen', `${scheme}://127.0.0.1:0`, '--upstream', host.url, '--data-dir', folder()];
  const proxy = await serve(t, [...places, ...flags], options);
  return { host, proxy, ...gauges(proxy.child) };
}

/** Runs `work` with authorisations flowing beside it, and holds the process to its caps. */
function trial(t, name, { proxy, peakMib }, work) {
  return t.test(name, { timeout: 300_000 }, async (t) => {
    const stop = authorise(proxy);
    await work(t);
    const { codes, count, slowestMs } = await stop();
    t.same(codes, ['APPR'], `all ${count} authorisations passed`);
    t.ok(slowestMs < LONGEST_AUTHORISATION_MS, `the slowest took ${slowestMs} ms`);
    t.ok(peakMib() < MEMORY_CAP_MIB, `peak resident memory so far: ${Math.round(peakMib())} MiB`);
  });
}

async function idle(t, url, count) {
  const sockets = [];
  t.teardown(() => sockets.forEach(reset));
  await inParallel(Array(count).keys(), 100, () => {
    sockets.push(connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {}));
    return once(sockets.at(-1), 'connect');
  });
}

for (const scheme of ['http', 'tcp']) {
  const isHttp = scheme === 'http';
  const wire = (message) => (isHttp ? httpPost(message) : frame(Buffer.from(message)));
  const refusal = (status) => (isHttp ? status : 'closed');

  t.test(`I3 over ${scheme}, beside ${IDLE_CONNECTIONS} idle connections`, { timeout: 400_000 }, async (t) => {
    // Node's time limit for headers also ends a connection that has sent nothing, so it must outlast this test.
    const scene = await stage(t, scheme, ['--limits-slow-sender', '5m']);
    const { proxy, host, sockets } = scene;

    await trial(t, 'the connections open', scene, async () => {
      await idle(t, proxy.url, IDLE_CONNECTIONS);
      await eventually(() => sockets() >= IDLE_CONNECTIONS);
    });

    await trial(t, 'size and depth', scene, async (t) => {
      t.equal(await proxy.code(adviceOf(MIB)), 'APPR');
      t.equal(await proxy.code(nested(64)), 'APPR');
      t.equal(await proxy.code(adviceOf(MIB + 1)), refusal('413'));
      t.equal(await proxy.code(nested(65)), 'PARS');
      t.equal(await proxy.code(nested(140_000)), 'PARS');
      t.equal(host.advices, 2);
    });

    if (isHttp) {
      await trial(t, 'inflating bombs, 600 at once', scene, async (t) => {
        const huge = adviceOf(64 * MIB);
        const quickly = { params: { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: 22 } };
        const bombs = [
          httpPost(gzipSync(adviceOf(8 * MIB)), 'Content-Encoding: gzip\r\n'),
          httpPost(brotliCompressSync(huge, quickly), 'Content-Encoding: br\r\n'),
        ];
        const lines = await times(600, () => dial(t, proxy.url));
        lines.forEach(({ socket }, index) => socket.write(bombs[index % 2]));
        await eventually(() => lines.every(({ text }) => text), 60_000);
        t.same([...new Set(lines.map(({ text }) => text.slice(9, 12)))], ['413']);
        t.equal(host.advices, 2);
      });
      await trial(t, 'unfinished messages in one-byte chunks', scene, async (t) => {
        const lines = await times(6, () => dial(t, proxy.url));
        const bytes = Buffer.from(CHUNKED + adviceOf(MIB / 2).replace(/./g, '1\r\n$&\r\n'));
        await Promise.all(lines.map(({ socket }) => new Promise((resolve) => socket.write(bytes, resolve))));
        for (const { socket } of lines) socket.write('0\r\n\r\n');
        await eventually(() => lines.every(({ text }) => /APPR|DPMG/.test(text)), 60_000);
      });
    } else {
      await trial(t, 'frame length', scene, async (t) => {
        const line = await dial(t, proxy.url);
        line.socket.write(Buffer.from([4, 0, 0, 1]));
        t.ok(await eventually(() => line.closed), 'one byte over 64 MiB closes the connection');
        t.equal(await proxy.code(Buffer.alloc(64 * MIB, 'x')), 'APPR', 'a frame of 64 MiB passes');
      });
    }

    await trial(t, '600 large messages at once', scene, async (t) => {
      const allButTheEnd = wire(adviceOf(MIB)).subarray(0, -1);
      const lines = await times(600, () => dial(t, proxy.url));
      for (const { socket } of lines) socket.write(allButTheEnd);
      const refused = () => lines.filter(({ text, closed }) => (isHttp ? text.startsWith('HTTP/1.1 503') : closed));
      t.ok(await eventually(() => refused().length >= 600 - 96, 60_000), 'no more than 96 MiB are kept');
      for (const { socket } of lines) socket.destroy();
      const passes = async () => (await proxy.code(adviceOf(MIB)).catch(() => 'reset')) === 'APPR';
      t.ok(await eventually(passes), 'the room comes back');
    });
    t.ok(sockets() >= IDLE_CONNECTIONS, 'the idle connections stayed throughout');
    t.equal(await proxy.end('SIGTERM'), 0);
  });

  t.test(`I3 over ${scheme}, senders that dawdle or crowd`, async (t) => {
    const slow = await stage(t, scheme, ['--limits-slow-sender', '2s', '--limits-idle', '3s']);
    await trial(t, '500 slow or idle senders are cut off', slow, async (t) => {
      const before = slow.sockets();
      const bytes = wire(adviceOf(4000));
      const lines = await times(500, () => dial(t, slow.proxy.url));
      // Some stop in the head, some in the body, and some never start. Those that started go on dripping.
      const starts = [0, 2, 2000];
      lines.forEach(({ socket }, index) => socket.write(bytes.subarray(0, starts[index % 3])));
      let dripped = 0;
      const drip = setInterval(() => {
        lines.forEach(({ socket }, index) => {
          const at = starts[index % 3] + dripped;
          if (index % 3 > 0 && socket.writable) socket.write(bytes.subarray(at, at + 1));
        });
        dripped += 1;
      }, 500);
      t.teardown(() => clearInterval(drip));
      await eventually(() => lines.every(({ closed }) => closed));
      if (isHttp) t.match(lines[2].text, /^HTTP\/1.1 408/);
      t.ok(await eventually(() => slow.sockets() <= before + 5), 'their sockets are released');
      t.equal(slow.host.advices, 0);
    });

    for (const [name, flags, options] of [
      ['limits.connections', ['--limits-connections', '700'], {}],
      ['the limit on open files', [], { wrapper: ['prlimit', '--nofile=1024:1024'] }],
    ]) {
      const scene = await stage(t, scheme, flags, options);
      await trial(t, `idle connections make way at ${name}`, scene, async (t) => {
        // In waves, since a connection is idle until its first byte is read, and the oldest idle one goes.
        for (let wave = 0; wave < 8; wave += 1) {
          await idle(t, scene.proxy.url, 200);
          // An advice makes way for connections this new, which may bring authorisations. Its terminal retransmits.
          const advice = terminal.begin();
          let counter = 0;
          await eventually(async () => (await scene.proxy.code(advice(counter++)).catch(() => 'cut')) === 'APPR');
          t.equal(scene.host.advices, wave + 1);
        }
        t.ok(scene.sockets() < 800, `${scene.sockets()} sockets are open`);
      });
    }
  });
}

t.test('I3 each limit reached at once', { timeout: 400_000 }, async (t) => {
  const hugeReply = Buffer.alloc(60 * MIB, 'x');
  const server = createServer(async (request, response) => {
    const message = await textFrom(request).catch(() => undefined);
    if (message?.includes('>HUGE<')) response.write(hugeReply, () => response.end());
    else if (message && !message.includes('>HANGS<')) response.end(approvalOf(message));
  });
  const host = await listening(t, server);
  const routes = JSON.stringify(['http', 'tcp'].map((it) => ({ listen: `${it}://127.0.0.1:0`, upstream: host.url })));
  const proxy = await serve(t, ['--routes', routes, '--data-dir', folder(), '--limits-slow-sender', '5m']);

  await trial(
    t,
    'slow senders, advices in flight, large messages, huge replies',
    { proxy, ...gauges(proxy.child) },
    async (t) => {
      const hanging = new Terminal('HANGS');
      const send = async (bytes) => (await dial(t, proxy.url)).socket.write(bytes);
      await inParallel(Array(1100).keys(), 50, () => send(httpPost(hanging.begin()())));
      await eventually(async () => (await proxy.metric('advices_waiting')) > 0);
      const unfinishedHead = Buffer.from(`POST / HTTP/1.1\r\nX-Padding: ${'x'.repeat(33_000)}`);
      await inParallel(Array(15_000).keys(), 100, () => send(unfinishedHead));
      const allButTheEnd = httpPost(adviceOf(MIB)).subarray(0, -1);
      const large = await times(200, () => dial(t, proxy.url));
      for (const { socket } of large) socket.write(allButTheEnd);
      await eventually(() => large.filter(({ text, closed }) => text || closed).length >= 200 - 96, 60_000);

      const huge = new Terminal('HUGE');
      const replies = times(10, () => proxy.code(huge.begin({ kind: 'authorisation' })()));
      const line = await dialFrames(t, proxy.urls[1]);
      line.send(...Array.from({ length: 100 }, () => terminal.begin({ kind: 'authorisation' })()));
      await line.has(100);
      t.same([...new Set(line.frames.map((reply) => textOf('Rspn', reply)))], ['APPR'], 'small messages pass over TCP');
      t.same([...new Set(await replies)], ['502'], 'replies of 60 MiB are not held');
    },
  );
});

const filled = (unit, bytes) => unit.repeat(Math.floor(bytes / unit.length));
const attributes = (bytes) =>
  Array.from({ length: bytes / 11 }, (_, index) => ` a${String(index).padStart(6, '0')}=""`).join('');

/** Each makes a request that is about `bytes` longer than a usual advice. */
const SHAPES = {
  'one long value': (bytes) => httpPost(adviceWith(`<a>${filled('x', bytes)}</a>`)),
  'many tiny elements': (bytes) => httpPost(adviceWith(filled('<a/>', bytes))),
  'many attributes': (bytes) => httpPost(adviceWith(`<a${attributes(bytes)}/>`)),
  'many references': (bytes) => httpPost(adviceWith(`<a>${filled('&amp;', bytes)}</a>`)),
  'a long comment': (bytes) => httpPost(adviceWith(`<!--${filled('- ', bytes)}-->`)),
  'runs of spaces': (bytes) => httpPost(adviceWith(`<a>x${filled(' ', bytes / 2)}x\n</a>${filled(' ', bytes / 2)}`)),
  'leading blank lines': (bytes) => httpPost(filled('\r\n', bytes) + adviceWith('')),
  'zeros in XchgId': (bytes) => httpPost(adviceWith('').replace('<XchgId>', `<XchgId>${filled('0', bytes)}x`)),
  'one-byte chunks': (bytes) =>
    `${CHUNKED}${adviceWith(`<a>${filled('x', bytes)}</a>`).replace(/./g, '1\r\n$&\r\n')}0\r\n\r\n`,
};
const USUAL_BYTES = adviceWith('').length;
const SIZES = [
  { bytes: USUAL_BYTES, count: 60 },
  { bytes: 10 * USUAL_BYTES, count: 20 },
  { bytes: 100 * USUAL_BYTES, count: 5 },
  { bytes: MIB - 32, count: 2 },
];

for (const [name, shape] of Object.entries(SHAPES)) {
  t.test(`I3 cost is linear in size: ${name}`, async (t) => {
    const { proxy, host, cpuMs, peakMib } = await stage(t, 'http');
    const line = await dial(t, proxy.url);
    async function send(bytes) {
      line.text = '';
      line.socket.write(shape(bytes - USUAL_BYTES));
      await once(line.socket, 'data', { signal: AbortSignal.timeout(30_000) });
    }
    await send(USUAL_BYTES);
    const startMib = peakMib();
    let allowedMsPerByte = Infinity;
    for (const { bytes, count } of SIZES) {
      const [cpuBefore, advicesBefore] = [cpuMs(), host.advices];
      for (let sent = 0; sent < count; sent += 1) await send(bytes);
      const [spentMs, grownMib] = [cpuMs() - cpuBefore, peakMib() - startMib];
      // Each size is ten times the last or more, so quadratic work would cost ten times as much a byte.
      t.ok(spentMs <= allowedMsPerByte * bytes * count, `${bytes} bytes: ${(spentMs / count).toFixed(1)} ms of CPU`);
      t.ok(grownMib < 80 + (150 * bytes) / MIB, `${bytes} bytes: the peak has grown by ${Math.round(grownMib)} MiB`);
      t.equal(host.advices - advicesBefore, count, 'each was read and forwarded');
      allowedMsPerByte = (4 * (spentMs + 20)) / (bytes * count);
    }
  });
}
