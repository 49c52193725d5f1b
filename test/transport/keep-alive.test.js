import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { SILENT_REPLY_MS } from '#src/transport/link';
import { relay } from '#src/transport/call';
import { MINUTE } from '../rig/clock.js';
import { rig, until } from '../rig/proxy.js';
import { hiddenInGet, httpHost, httpTerminal } from '../rig/quirks.js';
import { route } from '../rig/route.js';
import { approvalOf, dial, httpPost, httpResponse, listening } from '../rig/wire.js';

const HOST = { lineEnd: '\r\n', status: 'HTTP/1.1 200 OK', framing: 'length', interim: '', closing: 'when asked' };
const TERMINAL = { lineEnd: '\r\n', version: 'HTTP/1.1', lengthName: 'Content-Length', connections: 'one each' };
const CLOSING = { ...TERMINAL, asksToClose: true };
const OLD = { ...TERMINAL, version: 'HTTP/1.0' };

const withoutLength = (body) => `HTTP/1.1 200 OK\r\n\r\n${body}`;
const inParts = (xml) => `--b\r\nContent-Type: application/xml\r\n\r\n${xml}\r\n--b--\r\n`;
const answerTo = (request) => (request.includes('<Accptr') ? approvalOf(request) : 'fine');

/** A host that closes only if it is asked to. `asked` has each request's option, and `reply` may be replaced. */
async function obliging(t) {
  const server = createServer((socket) => {
    let served = 0;
    socket.on('data', (bytes) => {
      const option = /^Connection: (.*)\r/m.exec(bytes)?.[1];
      host.asked.push(option);
      host.wasReused = served++ > 0;
      const reply = host.reply(answerTo(String(bytes)));
      if (reply) socket[option === 'close' || reply.includes('Connection: close') ? 'end' : 'write'](reply);
    });
  });
  const host = Object.assign(await listening(t, server), { asked: [], reply: httpResponse });
  return host;
}

const untilReused = (host, send) => until(async () => (await send(), host.wasReused));

for (const [title, quirks] of [
  ['says `Connection: close`', CLOSING],
  ['speaks HTTP/1.0', OLD],
]) {
  for (const framing of ['until close', 'length for advices']) {
    t.test(`H6 a terminal that ${title} is served by a host that closes only if asked: ${framing}`, async (t) => {
      const { terminal, proxy } = await rig(t, {}, { host: await httpHost(t, { ...HOST, framing }) });
      const messages = ['completion', 'authorisation', 'completion', 'authorisation'].map((kind) =>
        terminal.begin({ kind })(),
      );
      const replies = await httpTerminal(proxy.url, quirks, [...messages, 'not nexo']);
      t.same(replies, [...messages.map((message) => `200 ${approvalOf(message)}`), '200 you said not nexo']);
    });
  }
}

t.test('H6 a host that closes soon after each HTTP/1.0 request fails no sale that follows', async (t) => {
  const host = await httpHost(t, { ...HOST, closing: 'after HTTP/1.0' });
  const { url, terminal, authorise } = await route(t, host);
  await until(async () => {
    const before = host.connections;
    await authorise();
    return host.connections === before;
  });
  for (let round = 0; round < 5; round++) {
    await httpTerminal(url, OLD, [terminal.begin({ kind: 'authorisation' })()]);
    t.equal(await authorise(), 'APPR');
  }
});

t.test('H6 an advice in the body of a GET is not served by a host that leaves that body unread', async (t) => {
  const host = await httpHost(t, { ...HOST, readsBodies: 'of a POST' });
  const { terminal, proxy, code } = await rig(t, {}, { host });
  const advice = terminal.begin();
  t.equal(await code(advice()), 'APPR');
  const { method, body } = hiddenInGet(advice(1));
  for (const quirks of [TERMINAL, CLOSING, OLD]) await httpTerminal(proxy.url, { ...quirks, method }, [body]);
  t.same(
    host.seen.map(([seen]) => seen),
    ['POST', 'GET', 'GET', 'GET'],
  );
});

t.test('H6 nor is one in the preamble of a POST, since a host may turn that away unread', async (t) => {
  const host = await obliging(t);
  const { terminal, authorise, code } = await route(t, host);
  await untilReused(host, authorise);
  await code(`${hiddenInGet('hidden').body}\r\n${inParts(terminal.begin({ kind: 'authorisation' })())}`);
  t.same([host.asked.at(-1), host.wasReused], ['close', false]);
});

t.test('H6 each host is asked for keep-alive only once a reply of its own has stated its length', async (t) => {
  const [primary, standby] = [await obliging(t), await obliging(t)];
  const { authorise } = await route(t, [primary, standby]);
  for (const reply of ['404 No\r\nContent-Length: 0', '204 Nothing']) {
    primary.reply = () => `HTTP/1.1 ${reply}\r\n\r\n`;
    await authorise();
  }
  primary.reply = httpResponse;
  for (const _ of [1, 2]) await authorise();
  t.same(primary.asked, ['close', 'close', 'close', 'keep-alive']);
  primary.down();
  await until(async () => (await authorise()) === 'APPR');
  t.same(standby.asked, ['close']);
});

t.test('H6 keep-alive is never asked for on a connection that will not be used again', async (t) => {
  const host = await obliging(t);
  const { url, terminal, authorise, code } = await route(t, host);
  await untilReused(host, authorise);
  const request = terminal.begin({ kind: 'authorisation' })();
  for (const send of [
    () => code('not nexo'),
    () => code('', { method: 'GET' }),
    () => httpTerminal(url, { ...TERMINAL, method: 'GET' }, [request]),
    () => httpTerminal(url, OLD, [request]),
  ]) {
    await authorise();
    await send();
    t.same([host.asked.at(-1), host.wasReused], ['close', false]);
  }
});

t.test('H6 a reply that lacks a length after all is still whole, and ends keep-alive for ten minutes', async (t) => {
  const host = await obliging(t);
  const { authorise, clock } = await route(t, host);
  await untilReused(host, authorise);
  host.reply = withoutLength;
  t.same([await authorise(), host.asked.at(-1)], ['APPR', 'keep-alive']);
  host.reply = httpResponse;
  for (const _ of [1, 2]) await authorise();
  clock.advance(10 * MINUTE);
  for (const _ of [1, 2]) await authorise();
  t.same(host.asked.slice(-4), ['close', 'close', 'close', 'keep-alive']);
});

t.test('H6 a reply that lacks a length after all neither hangs nor is cut short', async (t) => {
  t.jobs = 20;
  // prettier-ignore
  for (const [form, headers, encode] of [
    ['XML',       '',                                                (xml) => xml],
    ['SOAP',      '',                                                (xml) => `\uFEFF<?xml version="1.0"?>\n<!-- <a> --><s:Envelope xmlns:s="a/"><s:Body>${xml}</s:Body></s:Envelope >\n`],
    ['UTF-16',    '',                                                (xml) => Buffer.from(`<!DOCTYPE Document>${xml}`, 'utf16le')],
    ['gzip',      'Content-Encoding: gzip\r\n',                      gzipSync],
    ['multipart', 'Content-Type: multipart/related; boundary=b\r\n', inParts],
  ]) {
    for (const [habit, pauseAt] of [
      ['takes no notice of a FIN', Infinity],
      ['thinks after its head, and gives up at a FIN', 0],
      ['pauses early in its body, and gives up at a FIN', 2],
      ['pauses near its end, and gives up at a FIN', -5],
    ]) {
      t.test(`${form}, from a host that ${habit}`, async (t) => {
        let sent;
        const server = createServer({ allowHalfOpen: pauseAt === Infinity }, (socket) =>
          socket.on('data', async (request) => {
            const answer = approvalOf(String(request));
            if (request.includes('Connection: close')) return socket.end(httpResponse(answer));
            sent = Buffer.from(encode(answer));
            socket.write(Buffer.concat([Buffer.from(`HTTP/1.1 200 OK\r\n${headers}\r\n`), sent.subarray(0, pauseAt)]));
            // The silence is timed by the socket, not by the clock.
            await sleep(2 * SILENT_REPLY_MS);
            socket.write(sent.subarray(pauseAt));
          }),
        );
        const { url, terminal, authorise } = await route(t, await listening(t, server));
        await authorise();
        const line = await dial(t, url);
        line.socket.write(httpPost(terminal.begin({ kind: 'authorisation' })(), 'Connection: close\r\n'));
        await until(() => line.closed);
        t.equal(line.text.slice(line.text.indexOf('\r\n\r\n') + 4), sent.toString('latin1'));
      });
    }
  }
});

t.test('H6 the host is prompted to end a reply with no length that is no document', async (t) => {
  for (const reply of [
    '500 Oh\r\n\r\n',
    '503 Busy\r\n\r\n<html><p>later',
    '200 OK\r\n\r\nno',
    '200 OK\r\n\r\n<html><p>fine',
    '200 OK\r\n\r\n<Ok/>',
  ]) {
    const host = await obliging(t);
    const { url, terminal, authorise } = await route(t, host);
    await authorise();
    host.reply = () => `HTTP/1.1 ${reply}`;
    const got = await httpTerminal(url, CLOSING, [terminal.begin({ kind: 'authorisation' })()]);
    t.same(got, [reply.replace(/ .*\r\n\r\n/, ' ')]);
  }
});

t.test('H6 an empty reply with no length is waited for only as long as its terminal waits', async (t) => {
  const host = await obliging(t);
  const { url, terminal, authorise } = await route(t, host);
  await authorise();
  let isAsked = false;
  host.reply = () => ((isAsked = true), 'HTTP/1.1 200 OK\r\n\r\n');
  const line = await dial(t, url);
  line.socket.write(httpPost(terminal.begin({ kind: 'authorisation' })()));
  await until(() => isAsked);
  line.socket.end();
  await until(() => line.closed);
  t.match(line.text, /^HTTP\/1.1 200/);
});

t.test("H6 the proxy's own calls are answered by a host that closes only if asked", async (t) => {
  const host = Object.assign(await obliging(t), { reply: withoutLength });
  const { upstream, clock } = await route(t, host);
  const call = { method: 'GET', path: '/status', headers: [], body: Buffer.alloc(0), upstream };
  for (const _ of [1, 2]) t.equal(String((await relay({ clock, holdMs: 0 }, call)).reply.body), 'fine');
  t.same(host.asked, ['close', 'close']);
});

t.test('H6 a streamed reply that ends by closing does not cost the request that is pipelined behind it', async (t) => {
  const { url, terminal } = await route(t, Object.assign(await obliging(t), { reply: withoutLength }));
  const line = await dial(t, url);
  line.socket.write(Buffer.concat([httpPost('other'), httpPost(terminal.begin({ kind: 'authorisation' })())]));
  await until(() => line.closed);
  t.match(line.text, /fine\r\n0\r\n\r\nHTTP.*APPR/s);
});

for (const [title, endOne] of [
  [
    "a terminal's hang-up",
    async (t, host, { url, terminal }) => {
      host.reply = () => undefined;
      const line = await dial(t, url);
      line.socket.end(httpPost(terminal.begin({ kind: 'authorisation' })()));
      await until(() => line.closed);
    },
  ],
  [
    'a close that the host announces',
    (_t, host, { authorise }) => {
      host.reply = (body) => withoutLength(body).replace('\r\n', '\r\nConnection: close\r\n');
      return authorise();
    },
  ],
]) {
  t.test(`H6 ${title} does not stop the reuse of other connections`, async (t) => {
    const host = await obliging(t);
    const proxy = await route(t, host);
    let stillReuses;
    // A busy machine can let a connection go stale, so one round of several is enough.
    for (let round = 0; round < 4 && !stillReuses; round++) {
      await untilReused(host, proxy.authorise);
      await endOne(t, host, proxy);
      const wasReused = host.wasReused;
      host.reply = httpResponse;
      for (const _ of [1, 2]) await proxy.authorise();
      stillReuses = wasReused && host.wasReused;
    }
    t.ok(stillReuses);
  });
}
