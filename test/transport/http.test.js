import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import t from 'tap';
import { post } from '#src/simulator/client';
import { LegacyHost } from '#src/simulator/host';
import { rig, until } from '../rig/proxy.js';
import { dial, httpPost, httpResponse, listening, rawHost } from '../rig/wire.js';

t.test('H7 method, path, query and end-to-end headers reach the host; hop-by-hop headers do not', async (t) => {
  const { terminal, host, proxy } = await rig(t);
  const headers =
    'Host: pay.example\r\nAuthorization: Bearer x\r\nX-Twice: 1\r\nx-twice: 2\r\nX-Forwarded-For: 192.0.2.1\r\n' +
    'Connection: keep-alive, X-Hop\r\nX-Hop: 1\r\nTE: trailers\r\nProxy-Authorization: p\r\n';
  for (const body of [terminal.begin()(), terminal.begin({ kind: 'authorisation' })(), 'not nexo']) {
    const line = await dial(t, proxy.url);
    line.socket.write(
      `PUT //a/../b%2f{c}?x='1'&y=//z HTTP/1.1\r\n${headers}Content-Length: ${body.length}\r\n\r\n${body}`,
    );
    await line.sees(/\r\n\r\n/);
    const {
      method,
      path,
      headers: { connection: _, ...got },
      body: bytes,
    } = host.received.at(-1);
    t.same([method, path, bytes.toString()], ['PUT', "//a/../b%2f{c}?x='1'&y=//z", body]);
    t.same(got, {
      host: 'pay.example',
      authorization: 'Bearer x',
      'x-twice': '1, 2',
      'x-forwarded-for': '192.0.2.1, 127.0.0.1',
      'content-length': `${body.length}`,
    });
  }
});

t.test('an advice that offers an upgrade is inspected all the same', async (t) => {
  const { terminal, send, host } = await rig(t);
  const advice = terminal.begin();
  for (const [counter, Upgrade] of ['h2c', 'h2c', 'websocket'].entries()) {
    t.equal((await send(advice(counter), { headers: { Connection: 'Upgrade', Upgrade } })).code, 'APPR');
  }
  t.equal(host.calls, 1);
});

t.test('HTTP/1.0, a half-closed connection and pipelining all get their replies', async (t) => {
  const { terminal, proxy } = await rig(t);
  const old = await dial(t, proxy.url, { allowHalfOpen: true });
  old.socket.end(httpPost(terminal.begin()()).toString().replace('HTTP/1.1\r\nHost: a', 'HTTP/1.0'));
  await old.sees(/APPR/);
  const eager = await dial(t, proxy.url);
  eager.socket.write(
    Buffer.concat([
      httpPost(terminal.begin()()),
      httpPost('other'),
      httpPost(terminal.begin({ kind: 'authorisation' })()),
    ]),
  );
  await eager.sees(/CmpltnAdvcRspn.*not a nexo message.*AuthstnRspn/s);
  t.match(eager.text, /Keep-Alive: timeout=660/, 'and an idle connection outlasts any load balancer');
});

t.test('the advices of a sender that pipelines and leaves are all handled, and hold up no drain', async (t) => {
  const { terminal, proxy, host, logged, stop } = await rig(t);
  const { arrived, release } = host.stallNext();
  const line = await dial(t, proxy.url);
  line.socket.write(Buffer.concat([httpPost(terminal.begin()()), httpPost(terminal.begin()())]));
  await arrived;
  line.socket.resetAndDestroy();
  release();
  await logged({ outcome: 'answered' }, 2);
  await t.resolves(stop());
});

t.test('half a body from the host is a prompt 502, and then SUSP', async (t) => {
  const books = new LegacyHost();
  const host = await rawHost(t, (socket, request) =>
    socket.end(httpResponse(books.process(request).body).slice(0, -20)),
  );
  const { terminal, code, sql } = await rig(t, {}, { host });
  const advice = terminal.begin();
  t.same([await code(advice()), await code(advice(1)), books.booked], ['502', 'SUSP', 1]);
  t.same(sql('SELECT * FROM responses'), []);
});

for (const [title, respond] of [
  [
    'closes after each reply without saying so',
    (socket, body) =>
      socket.write(httpResponse(body), () => setTimeout(() => socket.destroy(), 3).unref()) && socket.pause(),
  ],
  ['says that it closes', (socket, body) => socket.end(httpResponse(body, 'Connection: close\r\n'))],
  ['ends its body by closing', (socket, body) => socket.end(`HTTP/1.0 200 OK\r\n\r\n${body}`)],
  ['sends the document alone', (socket, body) => socket.end(body)],
  ['sends 100 Continue unasked', (socket, body) => socket.write(`HTTP/1.1 100 Continue\r\n\r\n${httpResponse(body)}`)],
]) {
  t.test(`H6 a host that ${title} loses nothing`, async (t) => {
    const books = new LegacyHost();
    const host = await rawHost(t, (socket, request) => respond(socket, books.process(request).body));
    const { terminal, code } = await rig(t, {}, { host });
    const codes = new Set();
    for (let sent = 0; sent < 100; sent++)
      codes.add(await code(terminal.begin({ kind: sent % 2 ? 'completion' : 'authorisation' })()));
    t.same([...codes], ['APPR']);
  });
}

t.test(
  'H6 connections are reused once the host is seen to keep them, only while fresh, and not after a surprise',
  async (t) => {
    const { terminal, code, host } = await rig(t);
    const ports = [];
    host.on('connection', () => ports.push(1));
    for (const _ of [1, 2]) await code(terminal.begin()());
    await until(() => host.sockets.size === 0);
    for (let sent = 0; sent < 20; sent++) await code(terminal.begin()());
    t.ok(ports.length < 22, `${ports.length} connections`);
    const before = ports.length;
    host.next(() => ({ status: 200, headers: {}, body: '<html/>' }));
    for (const _ of [1, 2]) await code(terminal.begin()());
    t.ok(ports.length > before);
  },
);

t.test('D3 a chunked DELETE arrives as one request with its body', async (t) => {
  const { host, proxy } = await rig(t);
  const line = await dial(t, proxy.url);
  line.socket.write(
    'DELETE /x HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n12\r\nGET / HTTP/1.1\r\n\r\n\r\n0\r\n\r\n',
  );
  await line.sees(/404/);
  t.same(
    host.received.map(({ method, body }) => [method, String(body)]),
    [['DELETE', 'GET / HTTP/1.1\r\n\r\n']],
  );
});

t.test('D3 what is not nexo is streamed both ways', async (t) => {
  const host = await listening(
    t,
    createServer((request, response) => request.pipe(response)),
  );
  const { proxy } = await rig(t, {}, { host });
  const line = await dial(t, proxy.url);
  line.socket.write('POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n7\r\n{first}\r\n');
  await line.sees(/first/);
  line.socket.write('6\r\nsecond\r\n0\r\n\r\n');
  await line.sees(/second\r\n0\r\n\r\n$/);
  t.match(line.text, /^HTTP\/1.1 200/);
});

t.test('D3 so is plain text once its sender waits, but an advice that follows it is cut off', async (t) => {
  let received = '';
  const echo = (request, response) => request.on('data', (bytes) => (received += bytes)).pipe(response);
  const { proxy, clock, terminal } = await rig(t, {}, { host: await listening(t, createServer(echo)) });
  const chunk = (text) => `${text.length.toString(16)}\r\n${text}\r\n`;
  async function begin(text) {
    const line = await dial(t, proxy.url);
    line.socket.write(`POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n${chunk(text)}`);
    await until(() => (clock.advance(100), line.text.includes(text)));
    return line;
  }
  const dialogue = await begin('first');
  dialogue.socket.write(`${chunk('second')}0\r\n\r\n`);
  await dialogue.sees(/second\r\n0\r\n\r\n$/);

  const form = await begin('mess');
  const closed = once(form.socket, 'close');
  form.socket.write(`${chunk(`age=${encodeURIComponent(terminal.begin()())}`)}0\r\n\r\n`);
  await closed;
  t.equal(received, 'firstsecondmess');

  for (const text of ['PING\n', 'POLL 1\n', 'PAY 12\n', '?\n', 'ID\n', 'PDF\n']) (await begin(text)).socket.destroy();
  t.equal(received, 'firstsecondmessPING\nPOLL 1\nPAY 12\n?\nID\nPDF\n');
});

t.test('I1 an advice that pauses after its byte order mark, or in base64, is still waited for', async (t) => {
  const { proxy, clock, terminal, host } = await rig(t);
  const chunk = (bytes) => Buffer.concat([Buffer.from(`${bytes.length.toString(16)}\r\n`), bytes, Buffer.from('\r\n')]);
  for (const [body, cut] of [
    [`\uFEFF${terminal.begin()()}`, 3],
    [
      `\r\n\r\n ${terminal
        .begin()()
        .replace(/^<\?.*?>/, '')}`,
      5,
    ],
    [Buffer.from(terminal.begin()()).toString('base64'), 600],
    [Buffer.from(terminal.begin()()).toString('base64'), 1],
    [
      Buffer.from(
        terminal
          .begin()()
          .replace(/^<\?.*?>/, '\n'),
      ).toString('base64'),
      600,
    ],
  ]) {
    const [bytes, line] = [Buffer.from(body), await dial(t, proxy.url)];
    line.socket.write('POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n');
    line.socket.write(chunk(bytes.subarray(0, cut)));
    // Each of these takes the proxy's loop round, so that it has read the start.
    for (const _ of [1, 2, 3]) await post(`${proxy.adminUrl}/healthz`, '', { method: 'GET' });
    clock.advance(2000);
    line.socket.write(Buffer.concat([chunk(bytes.subarray(cut)), Buffer.from('0\r\n\r\n')]));
    await line.sees(/^HTTP.*\r\n\r\n/s);
    t.equal(String(host.received.at(-1)?.body), body);
  }
});

t.test('D3 an upgrade becomes a tunnel, which does not hold up a drain', async (t) => {
  const server = createServer().on('upgrade', (request, socket) => {
    socket.write(
      `HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${request.headers.upgrade}\r\n\r\nhello `,
    );
    socket.pipe(socket);
  });
  const { proxy, stop } = await rig(t, {}, { host: await listening(t, server) });
  const line = await dial(t, proxy.url);
  line.socket.write('GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n');
  await line.sees(/^HTTP\/1.1 101.*Upgrade: echo\r\n\r\nhello $/s);
  line.socket.write('again');
  await line.sees(/again$/);
  await t.resolves(Promise.all([stop(), once(line.socket, 'close')]));
});

t.test('D3 a host that declines an upgrade is heard, though its lines end with LF', async (t) => {
  const reply = 'HTTP/1.1 403 No\nTransfer-Encoding: chunked\n\n4\r\nsoon\r\n0\r\n\r\n';
  const server = createTcpServer((socket) => socket.once('data', () => socket.write(reply)));
  const { proxy } = await rig(t, {}, { host: await listening(t, server) });
  const line = await dial(t, proxy.url);
  line.socket.write('GET /ws HTTP/1.1 \nConnection: Upgrade\nUpgrade: websocket\n\n');
  await until(() => line.closed);
  t.equal(line.text, 'HTTP/1.1 403 No\r\nConnection: close\r\n\r\nsoon');
});

t.test('D3 HEAD keeps its length and gets no body, and a large body passes whole both ways', async (t) => {
  const server = createServer((request, response) =>
    request.method === 'HEAD' ? response.writeHead(200, { 'Content-Length': 9 }).end() : request.pipe(response),
  );
  const { send } = await rig(t, {}, { host: await listening(t, server) });
  t.equal((await send('', { method: 'HEAD' })).headers['content-length'], '9');
  const large = Buffer.alloc(40_000_000, 'abcdefg');
  t.ok((await send(large)).body.equals(large));
});

t.test('H7 a redirect passes with its Location and its reason', async (t) => {
  const reply = 'HTTP/1.1 307 Over There\r\nLocation: /nexo/\r\nContent-length: 0\r\n';
  const host = await rawHost(t, (socket) => socket.write(`${reply}\r\n`));
  const { proxy, terminal } = await rig(t, {}, { host });
  const line = await dial(t, proxy.url);
  line.socket.write(httpPost(terminal.begin()()));
  await line.sees(/\r\n\r\n/);
  t.equal(line.text.slice(0, reply.length), reply);
});

t.test('when either side leaves a streamed response, the other is closed', async (t) => {
  const host = await listening(
    t,
    createServer((_, response) => response.write('start')),
  );
  const { proxy } = await rig(t, {}, { host });
  const lines = await Promise.all(Array.from({ length: 201 }, () => dial(t, proxy.url)));
  for (const line of lines) line.socket.write('GET / HTTP/1.1\r\nHost: a\r\n\r\n');
  for (const line of lines) await line.sees(/start/);
  const last = lines.pop();
  for (const line of lines) line.socket.destroy();
  await until(() => host.sockets.size === 1);
  host.down();
  await until(() => last.closed);
  t.notMatch(last.text, /\r\n0\r\n/, 'and half a body does not look whole');
});

t.test('I3 a slow sender gets 408', async (t) => {
  const { terminal, proxy, host } = await rig(t, { 'limits.slowSender': '100ms' });
  for (const length of [20, 300]) {
    const line = await dial(t, proxy.url);
    line.socket.write(httpPost(terminal.begin()()).subarray(0, length));
    await line.sees(/^HTTP\/1.1 408/);
  }
  t.equal(host.calls, 0);
});

t.test(
  'I3 at the limit of connections an idle one makes way, and if all carry requests the new one gets 503',
  async (t) => {
    const { terminal, proxy, stall } = await rig(t, { 'limits.connections': '2' });
    const idle = await dial(t, proxy.url);
    const authorisation = () => terminal.begin({ kind: 'authorisation' })();
    const busy = [await stall(authorisation()), await stall(authorisation())];
    await until(() => idle.closed);
    await (await dial(t, proxy.url)).sees(/^HTTP\/1.1 503.*too many connections/s);
    for (const { finish } of busy) t.equal(await finish(), 'APPR');
  },
);

t.test('I3 slow senders cannot crowd out an authorisation', async (t) => {
  const { terminal, proxy, code } = await rig(t, { 'limits.connections': '2' });
  for (const line of [await dial(t, proxy.url), await dial(t, proxy.url)]) {
    line.socket.write(httpPost(terminal.begin()(), 'Expect: 100-continue\r\n').subarray(0, 300));
    await line.sees(/100 Continue/);
  }
  t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
});

t.test('I7 two Host lines are refused', async (t) => {
  const { terminal, proxy, host } = await rig(t);
  const line = await dial(t, proxy.url);
  line.socket.write(httpPost(terminal.begin()(), 'Host: b\r\n'));
  await line.sees(/\r\n\r\n./);
  t.match(line.text, /^HTTP\/1.1 400.*more than one Host/s);
  t.equal(host.calls, 0);
});

t.test('I7 a chunk extension or a trailer does not cost the request that is pipelined behind it', async (t) => {
  const { terminal, proxy } = await rig(t);
  for (const [extension, trailer] of [
    [';name=value', ''],
    ['', 'X-Sum: 1\r\n'],
  ]) {
    const advice = terminal.begin()();
    const body = `${advice.length.toString(16)}${extension}\r\n${advice}\r\n0\r\n${trailer}\r\n`;
    const next = httpPost(terminal.begin({ kind: 'authorisation' })(), 'Connection: close\r\n');
    const line = await dial(t, proxy.url);
    line.socket.write(`POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n${body}${next}`);
    await until(() => line.closed);
    t.match(line.text, /CmpltnAdvcRspn.*AuthstnRspn/s);
  }
});

t.test('a transfer coding that could hide an advice is refused', async (t) => {
  const { code, host } = await rig(t);
  t.same([await code('x', { headers: { 'Transfer-Encoding': 'gzip, chunked' } }), host.calls], ['501', 0]);
});
