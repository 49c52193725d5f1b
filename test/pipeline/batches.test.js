import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { brotliCompressSync, deflateRawSync, gzipSync } from 'node:zlib';
import t from 'tap';
import { report } from '#src/operations/report';
import { post } from '#src/simulator/client';
import { dropResponse } from '#src/simulator/server';
import { TEST_PAN, Terminal } from '#src/simulator/terminal';
import { MAX_FRAME_BYTES } from '#src/transport/frames/framing';
import { onBothStores } from '../operations/office.js';
import { DAY } from '../rig/clock.js';
import { FORMS } from '../rig/forms.js';
import { operator } from '../rig/operator.js';
import { answers, rejects, rig, until } from '../rig/proxy.js';
import {
  advice,
  batch,
  batchEntry,
  batchOfSets,
  batchResponse,
  bookingHost,
  cancellationOf,
  checked,
  replies,
  reversalOf,
  transaction,
} from '../rig/sales.js';
import { dial, dialFrames, frameHost, framed, httpPost, listening } from '../rig/wire.js';

const filler = (count) => Array.from({ length: count }, () => transaction({ poi: 'T7' }));

function shopOf(proxy) {
  const operate = operator(proxy);
  return {
    ...proxy,
    operate,
    async sell(fields, mishap) {
      const tx = transaction(fields);
      if (mishap) proxy.host.next(mishap);
      await proxy.send(advice(tx)());
      return tx;
    },
    /** Each one's kind on the worklist, and what the host answered to it in a batch. */
    async fates(...sales) {
      await checked(proxy);
      const [lines, listed] = [await operate.find(), await operate.list()];
      return sales.map(({ ref }) => {
        const { id, inBatch } = lines.find(({ txRef }) => txRef === ref);
        const kinds = listed.filter((line) => line.id === id).map(({ kind }) => kind);
        return [...kinds, inBatch?.result ?? 'no batch'].join(' ');
      });
    },
    counted: (decision) => proxy.metric('messages_total', { message: 'other', decision }),
  };
}

async function shop(t, settings, scheme = 'http') {
  const host = await bookingHost(t, { url: `${scheme}://127.0.0.1:0` });
  return shopOf(await rig(t, settings, { host }));
}

onBothStores(t, (t, office) => {
  const shop = async (t, settings) => shopOf(await office(t, settings, { host: await bookingHost(t) }));

  t.test('M3 a batch is noted on the sales that it has, and those that it books again are listed', async (t) => {
    const { sell, send, fates, operate, books, clock, sql, host } = await shop(t, {
      pois: '{ T2: { batchRepeatsAdvices: true } }',
    });
    const sales = [
      [await sell(), 'doubled APPR'],
      [await sell({ kind: 'RFND' }), 'doubled APPR'],
      [await sell({}, dropResponse), 'unknown doubled APPR'],
      [await sell({ function: 'CMPV' }), 'APPR'],
      [await sell({ poi: 'T2' }), 'APPR'],
      [await sell({ success: false }), 'APPR'],
      [await sell({}, answers('DECL')), 'APPR'],
      [await sell({}, rejects('UNPR')), 'undelivered APPR'],
    ];
    const [tipped, cancelled, reversed, comeRound] = [await sell(), await sell(), await sell(), await sell()];
    const others = [{ ...tipped, amount: '45' }, cancellationOf(cancelled), reversalOf(reversed)];
    const xml = batch([...sales.map(([tx]) => tx), ...others, { ...comeRound, time: '2027-02-01T09:00:00Z' }]);
    const sentAt = new Date(clock.wallMs()).toISOString();
    t.equal((await send(xml)).code, 'APPR');
    t.equal(String(host.received.at(-1).body), xml);
    t.same((await operate.find({ txRef: cancelled.ref }))[0].inBatch, {
      at: sentAt,
      type: 'cancellation',
      result: 'APPR',
    });
    t.same(
      await fates(...sales.map(([tx]) => tx)),
      sales.map(([, fate]) => fate),
    );
    t.same(await fates(tipped, cancelled, reversed, comeRound), ['APPR', 'APPR', 'APPR', 'no batch']);
    const { batches } = await report(books, {});
    t.same(batches, { count: 1, entries: 12, repeated: 8, repeatedCaptures: 6, unreadable: 0 });
    t.same(await sql('SELECT poi FROM last_batches ORDER BY poi'), [{ poi: 'T1' }, { poi: 'T2' }]);
  });

  t.test('M3 the listing follows what becomes of the advice, and ends with its summary', async (t) => {
    const proxy = await shop(t);
    const { send, fates, operate, host, clock, sql } = proxy;
    const tx = transaction();
    const transmit = advice(tx);
    host.next(dropResponse);
    await send(transmit());
    await send(batch([tx]));
    t.same(await fates(tx), ['unknown doubled APPR']);
    await operate.resolve('not_processed');
    t.same(await fates(tx), ['undelivered APPR']);
    t.equal((await send(transmit(1))).code, 'APPR', 'what is forwarded is as before');
    await checked(proxy);
    t.match(await operate.list(), { length: 1, 0: { kind: 'doubled', rspn: 'APPR', inBatch: { result: 'APPR' } } });
    await operate.resolve('close');
    await send(batch([tx]));
    await checked(proxy);
    t.same(await operate.kinds(), [], 'the same batch again does not undo the closing');
    clock.advance(40 * DAY);
    await checked(proxy);
    t.same(await sql('SELECT type FROM sale_events UNION ALL SELECT poi FROM last_batches'), []);
  });
});

t.test('M3 what the host answered decides, and doubt counts as booked', async (t) => {
  const { sell, send, fates, host, counted } = await shop(t);
  const only = (dataSet) => replies(batchResponse([dataSet]));
  let passed = 0;
  // prettier-ignore
  for (const [title, mishapFor, expected] of [
    ['one rejected',       (a) => only({ code: 'PART', rejected: [[1, a]] }),   ['DECL', 'doubled APPR']],
    ['by its TxId alone',  (_, b) => only({ code: 'PART', rejected: [[9, b]] }), ['doubled APPR', 'DECL']],
    ["another day's",      (a) => only({ code: 'PART', rejected: [[9, { ...a, time: '2027-03-01T00:00:00Z' }]] }), ['doubled APPR', 'doubled APPR']],
    ['one suspended',      (a) => only({ code: 'PART', suspended: [[1, a]] }),  ['doubled SUSP', 'doubled APPR']],
    ['all declined',       () => only({ code: 'DECL' }),                        ['DECL', 'DECL']],
    ['a technical fault',  () => only({ code: 'TECH', name: 'its own name' }),  ['TECH', 'TECH']],
    ['cut short',          () => replies(batchResponse([{ code: 'DECL' }]).slice(0, -80)), ['doubled unknown', 'doubled unknown']],
    ['no response',        () => dropResponse,                                  ['doubled unknown', 'doubled unknown']],
    ['an error page',      () => replies('<html>', 500),                        ['doubled unknown', 'doubled unknown']],
    ['a duplicate',        () => rejects('DPMG'),                               ['doubled unknown', 'doubled unknown']],
    ['a rejection',        () => rejects('PARS', 200),                          ['no batch', 'no batch']],
    ['a refusal',          () => replies('', 413),                              ['no batch', 'no batch']],
  ]) {
    const sales = [await sell(), await sell()];
    host.next(mishapFor(...sales));
    await send(batch(sales));
    t.equal(await counted('passed'), ++passed);
    t.same(await fates(...sales), expected, title);
  }

  const [reversed, first, second] = [await sell(), await sell(), await sell()];
  host.next(only({ code: 'PART', rejected: [[2, reversed]] }));
  await send(batch([reversed, reversalOf(reversed)]));
  host.next(
    replies(
      batchResponse([
        { name: 'b', code: 'DECL' },
        { name: 'a', code: 'APPR' },
      ]),
    ),
  );
  await send(
    batchOfSets([
      { name: 'a', entries: [first] },
      { name: 'b', entries: [second] },
    ]),
  );
  t.same(await fates(reversed, first, second), ['doubled APPR', 'doubled APPR', 'DECL']);

  const unsent = await sell();
  await host.down();
  t.equal((await send(batch([unsent]))).code, '502');
  t.same([await fates(unsent), await counted('unprotected')], [['no batch'], 0]);
});

for (const [listen, upstream] of [
  ['http', 'http'],
  ['tcp', 'tcp'],
  ['http', 'tcp'],
  ['tcp', 'http'],
]) {
  t.test(
    `M3 batches are read in every version and wrapper, small and large, from ${listen} to ${upstream}`,
    async (t) => {
      const proxy = await shop(t, { listen: `${listen}://127.0.0.1:0` }, upstream);
      const { sell, send, fates, host, counted, flags, lines } = proxy;
      const large = filler(2600);
      const plain = (body) => ({ type: 'application/xml', body });
      const cases = [
        ...[1, 2, 4, 7, 8, 15].map((version) => [`version ${version}`, plain, [], version]),
        ['plain', plain, large],
        ...Object.entries(FORMS).flatMap(([name, { wrap }]) => [
          [name, wrap, []],
          [`large ${name}`, wrap, large],
        ]),
      ];
      for (const [name, wrap, more, version = 13] of listen === upstream ? cases : cases.slice(4, 11)) {
        const [booked, rejected] = [await sell(), await sell()];
        const dataSet = { code: 'PART', rejected: [[1, rejected]] };
        const response = wrap(batchResponse([dataSet], version < 8 ? version : version - 1), true);
        host.next(() => ({ status: 200, headers: { 'Content-Type': response.type }, body: response.body }));
        const { type, body } = wrap(batch([rejected, more, booked].flat(), version));
        const { text } = await send(body, { headers: { 'Content-Type': type } });
        t.ok(text === response.body && String(host.received.at(-1).body) === body, `${name} passes untouched`);
        t.same(await fates(booked, rejected), ['doubled APPR', 'DECL'], name);
      }
      t.equal(await counted('unprotected'), 0);
      const written = readdirSync(flags.dataDir).map((name) => readFileSync(join(flags.dataDir, name), 'latin1'));
      t.notOk(
        [...written, JSON.stringify(lines)].some((text) => text.includes(TEST_PAN)),
        'no card data is kept',
      );
    },
  );
}

t.test('M3 a compressed batch is read, and so is its response', async (t) => {
  const { sell, send, fates, host, counted } = await shop(t);
  const stored = (xml) => gzipSync(xml, { level: 0 });
  for (const [encoding, compress, count] of [
    ['gzip', gzipSync, 0],
    ['gzip', gzipSync, 4000],
    ['gzip', stored, 4000],
    ['deflate', deflateRawSync, 10],
    ['br', brotliCompressSync, 10],
  ]) {
    const [booked, rejected] = [await sell(), await sell()];
    const headers = { 'Content-Encoding': encoding };
    host.next(() => ({
      status: 200,
      headers,
      body: compress(batchResponse([{ code: 'PART', rejected: [[1, rejected]] }])),
    }));
    await send(compress(batch([rejected, ...filler(count), booked])), { headers });
    t.same(await fates(booked, rejected), ['doubled APPR', 'DECL'], `${encoding}, ${count}`);
  }
  const claimed = await sell();
  await send(batch([claimed]), { headers: { 'Content-Encoding': 'gzip' } });
  t.same([await fates(claimed), await counted('unprotected')], [['doubled APPR'], 0], 'one that only claims to be');
});

t.test('M3 I6 a batch that cannot be read passes, and is counted as unprotected', async (t) => {
  const { sell, send, fates, host, counted, logged, sql, lines } = await shop(t);
  const [before, after] = [await sell(), await sell()];
  const broken = batch([before, transaction({ ref: 'broken' }), ...filler(3000), after]).replace(
    'broken',
    `<${TEST_PAN}`,
  );
  const bodies = [
    broken,
    '{"AccptrBtchTrf":{}}',
    Buffer.from(batch([after]), 'utf16le'),
    gzipSync(batch(filler(9))).subarray(0, -200),
  ];
  for (const [index, body] of bodies.entries()) {
    host.next(replies(batchResponse([{ code: 'APPR' }])));
    t.equal((await send(body, { headers: index === 3 ? { 'Content-Encoding': 'gzip' } : {} })).code, 'APPR');
    t.ok(host.received.at(-1).body.equals(Buffer.from(body)));
    await logged({ decision: 'unprotected' }, index + 1);
  }
  t.same([await fates(before, after), await counted('passed')], [['doubled unknown', 'no batch'], 0]);
  t.same(sql('SELECT * FROM last_batches'), []);
  t.notMatch(JSON.stringify(lines), TEST_PAN);
});

t.test(
  'M3 a store that fails holds a reply for five seconds at most, and then takes what the batch said',
  async (t) => {
    const { sell, send, fates, failWrites, clock, host, sql } = await shop(t);
    const tx = await sell();
    const mend = failWrites('sale_events');
    let code;
    void send(batch([tx])).then((answer) => (code = answer.code));
    await until(() => host.calls === 2);
    await until(() => (clock.advance(1000), code));
    t.equal(code, 'APPR');
    mend();
    await until(() => sql('SELECT 1 FROM last_batches').length > 0);
    t.same(await fates(tx), ['doubled APPR']);
  },
);

for (const scheme of ['http', 'tcp']) {
  t.test(`M3 over ${scheme}, a batch is streamed, and one that breaks off is noted nowhere`, async (t) => {
    const proxy = await shop(t, { listen: `${scheme}://127.0.0.1:0` }, scheme);
    const tx = await proxy.sell();
    let [got, hasEnded] = [0, false];
    const server = createServer((socket) =>
      socket.on('data', (bytes) => (got += bytes.length)).on('close', () => (hasEnded = true)),
    );
    await proxy.stop();
    const running = await rig(t, { ...proxy.flags, upstream: (await listening(t, server, scheme)).url });
    const { fates, counted } = shopOf(running);
    const bytes = (scheme === 'http' ? httpPost : framed)(batch([tx, ...filler(6000)]));
    const line = await dial(t, running.proxy.url);
    line.socket.write(bytes.subarray(0, -1000));
    await until(() => got >= bytes.length - 2000);
    line.socket.destroy();
    await until(async () => hasEnded && (await counted('passed')) === 1);
    t.same([await fates(tx), await counted('unprotected')], [['no batch'], 0]);
  });
}

t.test('H6 frames before and after a streamed one reach the host whole and in order', async (t) => {
  const books = (await bookingHost(t)).application;
  const host = await frameHost(t, ({ text, send }) => send(books.process({ body: text }).body));
  const { proxy } = await rig(t, { listen: 'tcp://127.0.0.1:0' }, { host });
  const messages = [advice(transaction())(), batch(filler(5000)), batch(filler(3000)), advice(transaction())()];
  const line = await dialFrames(t, proxy.url, { allowHalfOpen: true });
  line.send(...messages);
  line.socket.end();
  await line.has(4);
  t.ok(host.got.length === 4 && host.got.every(({ text }, index) => text === messages[index]));
  t.equal(host.connections, 1);
});

t.test('M3 I3 a frame past the size limit passes if it is a batch, while authorisations do', async (t) => {
  const entry = batchEntry(transaction(), 0).replace('<Envt>', `${' '.repeat(100_000)}$&`);
  const [start, end] = batch([]).split(/(?=<\/DataSet>)/);
  const times = Math.ceil(MAX_FRAME_BYTES / entry.length);
  const length = start.length + times * entry.length + end.length;
  const server = createServer((socket) => {
    let got = 0;
    socket.on('data', (bytes) => {
      if (got === 0 && bytes.includes('AuthstnReq'))
        socket.write(
          framed(
            '<Document><AccptrAuthstnRspn><Hdr/><AuthstnRspn><Rspn>APPR</Rspn></AuthstnRspn></AccptrAuthstnRspn></Document>',
          ),
        );
      else if ((got += bytes.length) === length + 4) socket.write(framed(batchResponse([{ code: 'APPR' }])));
    });
  });
  const { proxy, metric } = await rig(t, { listen: 'tcp://127.0.0.1:0' }, { host: await listening(t, server, 'tcp') });
  const line = await dialFrames(t, proxy.url);
  const header = Buffer.alloc(4);
  header.writeUInt32BE(length);
  line.socket.write(Buffer.concat([header, Buffer.from(start)]));
  for (let time = 0; time < times; time++) if (!line.socket.write(entry)) await once(line.socket, 'drain');
  t.equal((await post(proxy.url, new Terminal().begin({ kind: 'authorisation' })())).code, 'APPR');
  line.socket.write(end);
  await line.has(1);
  t.equal(await metric('messages_total', { message: 'other', decision: 'passed' }), 1);
});

/** A TCP host that answers only when told to, and a terminal's connection to a proxy in front of it. */
async function overTcp(t, settings) {
  const books = (await bookingHost(t)).application;
  const host = await frameHost(t);
  const proxy = shopOf(await rig(t, { listen: 'tcp://127.0.0.1:0', ...settings }, { host }));
  const answer = ({ text, send }) => send(books.process({ body: text }).body);
  return { ...proxy, answer, line: await dialFrames(t, proxy.proxy.url) };
}

t.test('M3 a batch that follows its advice at once is still compared with it', async (t) => {
  const { line, host, answer, fates } = await overTcp(t);
  const sales = Array.from({ length: 8 }, () => transaction());
  for (const [index, tx] of sales.entries()) {
    line.send(advice(tx)(), batch([tx]));
    await host.has(2 * index + 2);
    host.got.slice(-2).forEach(answer);
    await line.has(2 * index + 2);
  }
  t.same(new Set(await fates(...sales)), new Set(['doubled APPR']));
});

t.test('H4 a streamed frame that breaks off does not cost an earlier advice its response', async (t) => {
  const { line, host, answer, logged, counted } = await overTcp(t);
  line.send(advice(transaction())());
  await host.has(1);
  const [{ socket }] = host.got;
  const bytes = framed(batch(filler(4000))).subarray(0, -1000);
  line.socket.end(bytes);
  await until(async () => socket.bytesRead > bytes.length && (await counted('passed')) === 1);
  t.notOk(socket.readableEnded, 'the host has had no FIN');
  answer(host.got[0]);
  await logged({ outcome: 'answered' });
  await until(() => line.closed);
});

t.test('H14 a streamed frame, and an authorisation behind it, do not wait for an earlier exchange', async (t) => {
  const { proxy, host, terminal } = await rig(t, { listen: 'tcp://127.0.0.1:0' });
  const line = await dialFrames(t, proxy.url);
  const { arrived, release } = host.stallNext();
  line.send(terminal.begin()());
  await arrived;
  line.send(batch(filler(3000)), terminal.begin({ kind: 'authorisation' })());
  await until(() => host.calls === 3);
  release();
  await line.has(3);
  t.match(line.frames[2], 'AuthstnRspn');
});

t.test('H6 an advice that is ready in the middle of a streamed frame is written after it', async (t) => {
  const { line, host, answer, clock } = await overTcp(t, { whenPending: 'wait' });
  const [transmit, large] = [advice(transaction()), batch(filler(4000))];
  line.send(transmit());
  await host.has(1);
  const [first] = host.got;
  const retransmission = transmit(1);
  line.socket.write(framed(retransmission, large).subarray(0, -1000));
  await until(() => (clock.advance(100), first.socket.bytesRead > large.length - 1000));
  first.send(rejects('UNPR')(undefined, { body: first.text }).body);
  await line.has(1);
  line.socket.write(large.slice(-1000));
  await host.has(3);
  t.ok(host.got[1].text === large && host.got[2].text === retransmission);
  host.got.slice(1).forEach(answer);
  await line.has(3);
});

t.test('M3 a frame that the host has stopped reading is broken off in the end', async (t) => {
  const host = await listening(t, createServer({ pauseOnConnect: true }), 'tcp');
  const { proxy, clock, metric } = await rig(t, { listen: 'tcp://127.0.0.1:0' }, { host });
  const line = await dial(t, proxy.url);
  const bytes = framed(batch([]).replace('</DataSet>', `${`<Tx>${' '.repeat(100_000)}</Tx>`.repeat(400)}$&`));
  line.socket.write(bytes);
  await until(() => host.connections === 1);
  await until(async () => (clock.advance(60_000), (await metric('dropped_frames_total')) === 1));
  const [socket] = host.sockets;
  await once(socket.resume(), 'close');
  t.ok(socket.bytesRead < bytes.length);
});

t.test('M3 a batch that the host has not answered when the proxy stops is still noted', async (t) => {
  const { sell, stall, stop, clock, operate } = await shop(t);
  const tx = await sell();
  await stall(batch([tx, ...filler(20)]));
  let hasStopped = false;
  void stop().then(() => (hasStopped = true));
  await until(() => (clock.advance(1000), hasStopped));
  t.match(await operate.list(), { length: 1, 0: { kind: 'doubled', inBatch: { result: 'unknown' } } });
});
