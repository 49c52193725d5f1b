import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { isSameNumber } from '#src/protocols/qospay/json';
import { COLLECT, SimulatedQospay, TRANSFER, paymentBody } from '#src/simulator/qospay';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { authority, upstreamFlags } from '../../rig/certificates.js';
import { DAY, MINUTE, SECOND } from '../../rig/clock.js';
import { operator } from '../../rig/operator.js';
import { cli } from '../../rig/process.js';
import { folder, rig, sends, startHost, until } from '../../rig/proxy.js';

const json = (status, body) => () => ({
  status,
  headers: { 'Content-Type': 'application/json' },
  body: JSON.stringify(body),
});
const usual = (process) => process();

async function shop(t, settings, hostOptions) {
  const qospay = new SimulatedQospay();
  const host = await startHost(t, qospay, hostOptions);
  const proxy = await rig(t, { protocol: 'qospay', 'qospay.wait': '1h', ...settings }, { host });
  const token = qospay.logIn();
  const pay = (body = paymentBody('R1'), { headers, ...options } = {}) =>
    proxy.send(body, { path: COLLECT, headers: { Authorization: token, ...headers }, ...options });
  const entry = () => proxy.sql('SELECT revision, state, poll FROM entries ORDER BY id DESC')[0];
  const notes = () => entry()?.poll?.startsWith('{') && JSON.parse(entry().poll);
  /** Lets the next status call fall due, waits for its finding, and gives the pause before it. */
  async function poll(mishap = usual) {
    const { at } = await until(notes);
    const { revision } = entry();
    const pauseMs = at - proxy.clock.wallMs();
    host.next(mishap);
    proxy.clock.advance(pauseMs);
    await until(() => (proxy.clock.advance(0), entry().revision >= revision + 2));
    return pauseMs;
  }
  const posts = () => host.received.filter(({ method }) => method === 'POST').length;
  return { ...proxy, qospay, token, pay, poll, posts, notes, operate: operator(proxy) };
}

t.test(
  'Q1 Q2 the same request is replayed in any spelling, and another under its reference is a conflict',
  async (t) => {
    const { pay, posts, restart, flags, token } = await shop(t);
    const first = await pay();
    await restart();
    const respelled = `\uFEFF${JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(paymentBody('R1', '1500.00'))).reverse()), null, 2)}\r\n`;
    t.match(await pay(respelled, { path: `${COLLECT.toUpperCase()}/` }), {
      status: 200,
      text: first.text,
      headers: { 'idempotent-replayed': 'true', 'content-type': 'application/json' },
    });
    for (const other of [pay(paymentBody('R1', '1501')), pay(paymentBody('R1'), { path: TRANSFER })]) {
      const { status, text } = await other;
      t.match([status, JSON.parse(text)], [409, { success: false, message: 'Payment reference already exists' }]);
    }
    t.equal(posts(), 1);
    await pay('{"transRef":"big","amount":"1","n":12345678901234567890}');
    t.equal((await pay('{"transRef":"big","amount":"1","n":12345678901234567891}')).status, 409);
    const disk = readdirSync(flags.dataDir)
      .map((name) => readFileSync(join(flags.dataDir, name), 'latin1'))
      .join();
    t.notMatch(disk, new RegExp(`${token.slice(7)}|22900000001|Request accepted`));
  },
);

t.test('Q1 merchantHeader gives each merchant its own references', async (t) => {
  const { pay, posts, qospay } = await shop(t, { 'qospay.merchantHeader': 'X-Merchant' });
  qospay.refusesReusedReferences = false;
  for (const merchant of ['a', 'b', 'a']) await pay(undefined, { headers: { 'x-merchant': merchant } });
  t.match([await pay(), posts()], [{ status: 400, text: /X-Merchant is missing/ }, 2]);
});

t.test('Q2 a request that is no payment gets a 4xx with the cause, and is not forwarded', async (t) => {
  const { pay, host } = await shop(t);
  for (const [body, status, message] of [
    ['{"transRef": secret', 400, /^the body is not valid JSON at position \d+$/],
    ['', 400, /not valid JSON/],
    ['[1]', 400, /not a JSON object/],
    [Buffer.from('{"transRef":"é"}', 'latin1'), 400, /not UTF-8/],
    ['{"amount":"1"}', 400, /transRef is missing/],
    ['{"transRef":7}', 400, /must be a JSON string/],
    ...['', ' ', '..', 'x'.repeat(141), '\ud800'].map((transRef) => [
      JSON.stringify({ transRef }),
      400,
      /transRef must be text/,
    ]),
    ['{"transRef":"a","transRef":"b"}', 400, /two values/],
    ...[64, 200_000].map((depth) => [
      `{"transRef":"a","x":${'['.repeat(depth)}${']'.repeat(depth)}}`,
      400,
      /nested more than 64/,
    ]),
    [paymentBody('a').padEnd(2 ** 20 + 1), 413, /at most/],
  ]) {
    const answer = await pay(body);
    t.match([answer.status, JSON.parse(answer.text)], [status, { success: false, message }]);
  }
  t.equal(host.calls, 0);
});

t.test('Q2 the same request joins the one in flight, and a new token is tried first', async (t) => {
  const { pay, host, qospay, posts, sql } = await shop(t);
  const { arrived, release } = host.stallNext();
  const first = pay();
  await arrived;
  const joined = pay();
  await until(() => sql('SELECT retransmissions FROM entries')[0].retransmissions === 1);
  release();
  t.equal((await joined).text, (await first).text);
  t.equal((await pay(undefined, { headers: { Authorization: 'Bearer guessed' } })).status, 401);
  const fresh = { headers: { Authorization: qospay.logIn() } };
  host.next(sends(500, ''));
  t.equal((await pay(undefined, fresh)).status, 502);
  for (const _ of [1, 2]) t.equal((await pay(undefined, fresh)).text, (await first).text);
  t.same([posts(), host.calls], [1, 4]);
});

t.test('Q3 Q6 a first send that is refused, or never leaves, is forgotten', async (t) => {
  const { pay, host, operate } = await shop(t);
  t.equal((await pay(paymentBody('R1', '0'))).status, 400);
  t.equal((await pay(undefined, { headers: { Authorization: 'Bearer stale' } })).status, 401);
  for (const [status, message] of [
    [500, 'Transaction exist with the specified transaction reference'],
    [200, 'Payment reference already exists'],
  ]) {
    host.next(json(status, { message }));
    t.match(await pay(), { status, text: message });
  }
  await host.down();
  t.match(await pay(), { status: 502, text: /^{"success":false.*not sent/, headers: { 'retry-after': '5' } });
  await host.up();
  t.same([(await pay()).status, await operate.kinds(), (await operate.find()).at(-1).amount], [200, [], '1500']);
});

t.test('Q4 polls fall after 5, 15, 30 and then every 60 seconds, and stop on a final status', async (t) => {
  const { pay, poll, host, qospay, clock, posts } = await shop(t);
  qospay.nextStatus = 'PENDING';
  host.next(dropResponse);
  const reference = 'a/b ?é#';
  const paying = pay(paymentBody(reference));
  const pauses = [
    await poll(),
    await poll(sends(404, '<html/>')),
    await poll(sends(429, '')),
    await poll(json(404, { success: false })),
    await poll(json(404, { success: false })),
  ];
  qospay.transactions.get(reference).status = 'SUCCESSFUL';
  pauses.push(await poll());
  for (const [index, seconds] of [5, 15, 30, 60, 60, 60].entries())
    t.ok(Math.abs(pauses[index] - seconds * SECOND) <= seconds * 100, `${pauses[index]} ms`);
  t.match(await paying, { status: 200, text: /"SUCCESSFUL"/, headers: { 'nexo-once-source': 'status' } });
  t.equal(host.received[1].path, '/api/v1/transactions/status/a%2Fb%20%3F%C3%A9%23');
  clock.advance(DAY);
  t.same(
    [(await pay(paymentBody(reference))).status, host.calls, posts()],
    [200, 7, 1],
    'a reference that exists is never sent again',
  );
});

t.test(
  'Q3 Q4 polling stops at the business time-out; the reference never expires, and a retry takes it up again',
  async (t) => {
    const { pay, poll, host, clock, operate, qospay, notes } = await shop(t, {
      'poll.giveUp': '30s',
      'qospay.wait': '1s',
    });
    qospay.nextStatus = 'FAILED';
    host.next(sends(502, ''));
    const paying = pay();
    await until(notes);
    clock.advance(SECOND);
    t.match(await paying, { status: 504, text: /"success":false/, headers: { 'retry-after': '5' } });
    for (const _ of [1, 2]) await poll(sends(500, ''));
    clock.advance(400 * DAY);
    t.match(
      [await operate.list(), host.calls],
      [[{ kind: 'unknown', txRef: 'R1', amount: '1500', currency: 'XOF' }], 3],
    );
    t.match(await pay(), { status: 422, text: /"FAILED"/, headers: { 'nexo-once-source': 'status' } });
  },
);

t.test('Q4 only two absent answers in a row allow the same request again', async (t) => {
  const { pay, poll, host, posts, qospay } = await shop(t);
  host.next(dropRequest);
  const paying = pay();
  for (const mishap of [usual, sends(401, ''), usual]) await poll(mishap);
  t.equal(posts(), 1);
  t.ok((await poll()) <= 5.5 * SECOND);
  t.match(await paying, { status: 200, text: /Request accepted/ });
  t.same([host.received.at(-1).body, qospay.charges], [host.received[0].body, 1]);
});

t.test(
  'Q5 nothing is sent again for a caller that has left, and old answers are confirmed for a new one',
  async (t) => {
    const { pay, poll, host, posts, notes, logged, clock } = await shop(t);
    host.next(dropRequest);
    const patience = new AbortController();
    pay(undefined, { signal: patience.signal }).catch(() => {});
    await until(notes);
    patience.abort();
    await logged({ decision: 'pending' });
    for (const _ of [1, 2, 3]) await poll();
    t.equal(posts(), 1);
    clock.advance(SECOND);
    t.equal((await pay()).status, 200);
    t.same(
      host.received.slice(4).map(({ method }) => method),
      ['GET', 'POST'],
    );
  },
);

/** Loses a first send, lets two status calls deny it, and has the resend answered by `mishap`. */
async function resent({ pay, poll, host, notes, posts }, first, mishap) {
  host.next(first);
  const paying = pay();
  await poll();
  await poll((process) => (host.next(mishap), process()));
  await until(() => posts() === 2 && notes()?.absences === 0);
  return { paying };
}

t.test('Q3 a refusal of a resend is not passed on while it may hide a first send that was paid', async (t) => {
  const proxy = await shop(t);
  proxy.qospay.statusLag = 3;
  const { paying } = await resent(proxy, dropResponse, json(400, { success: false }));
  for (const _ of [1, 2]) await proxy.poll();
  t.match(await paying, { status: 200, headers: { 'nexo-once-source': 'status' } });
});

t.test('Q3 it is passed on after two more absent answers, and the reference stays unknown', async (t) => {
  const proxy = await shop(t);
  const { paying } = await resent(proxy, dropRequest, json(400, { success: false }));
  for (const _ of [1, 2]) await proxy.poll();
  t.equal((await paying).status, 400);
  t.equal(proxy.posts(), 2);
  t.same(await proxy.operate.kinds(), ['unknown']);
});

t.test('Q6 "already exists" on a resend means that ours arrived, whatever the status says', async (t) => {
  const proxy = await shop(t);
  proxy.qospay.statusLag = 5;
  const { paying } = await resent(proxy, dropResponse, usual);
  for (const _ of [1, 2, 3, 4]) await proxy.poll();
  t.match(await paying, { status: 200, headers: { 'nexo-once-source': 'status' } });
  t.equal(proxy.posts(), 2);
});

for (const [status, body] of [
  [200, '<html>Back soon</html>'],
  [408, ''],
  [409, '{}'],
  [499, ''],
]) {
  t.test(`Q3 ${status} ${body} is unknown, so the status is asked`, async (t) => {
    const { pay, poll, host } = await shop(t);
    host.next(sends(status, body));
    const paying = pay();
    await poll();
    t.match(await paying, { status: 200, headers: { 'nexo-once-source': 'status' } });
  });
}

t.test('Q3 past its retention, the same request gets the status and another gets 409', async (t) => {
  const { pay, clock, posts } = await shop(t);
  await pay();
  clock.advance(3 * DAY);
  t.equal((await pay(paymentBody('R1').replace('22900000001', '22900000002'))).status, 409);
  t.match(await pay(), { status: 200, text: /"SUCCESSFUL"/, headers: { 'nexo-once-source': 'status' } });
  t.equal(posts(), 1);
});

t.test('Q5 when its token expires, the caller whose POST left gets 504, and a retry gets the refusal', async (t) => {
  const { pay, poll, host, qospay, clock } = await shop(t, { 'qospay.wait': '10s' });
  host.next((process) => (process(), qospay.expireTokens(), 'drop'));
  const paying = pay();
  await poll();
  clock.advance(6 * SECOND);
  t.equal((await paying).status, 504);
  t.equal((await pay()).status, 401);
});

t.test('Q6 amounts are compared as decimals, in any spelling that JSON allows', async (t) => {
  for (const same of ['1500.00', '1.5e3', '15E+2', '150000e-2', '01500']) t.ok(isSameNumber('1500', same), same);
  for (const other of ['1500.01', '1.5e4', '-1500', '', '1e999999999']) t.notOk(isSameNumber('1500', other), other);
  t.ok(isSameNumber('0', '0.0e5'));
  t.notOk(isSameNumber('0', '0.05'));
});

t.test('Q6 a status with another amount is a conflict, for a person to look at', async (t) => {
  const { pay, poll, host, qospay, operate } = await shop(t);
  qospay.transactions.set('R1', { amount: '1500.01', status: 'SUCCESSFUL', charges: 1, hiddenFor: 0 });
  host.next(dropRequest);
  const paying = pay();
  await poll();
  t.same([(await paying).status, (await pay()).status, await operate.kinds()], [409, 409, ['unknown']]);
  await operate.resolve('processed', 'FAILED');
  t.match(await pay(), { status: 422, headers: { 'nexo-once-source': 'operator' } });
});

t.test('Q7 safe requests are retried three times on network errors, and others pass once', async (t) => {
  const { send, host, clock } = await shop(t, { 'qospay.safePaths': '/validate' });
  host.usually = dropRequest;
  for (const [method, path, calls] of [
    ['GET', '/operators', 4],
    ['POST', '/validate', 4],
    ['POST', '/api/v1/auth/login', 1],
    ['PUT', COLLECT, 1],
  ]) {
    const before = host.calls;
    let answer;
    send('', { method, path }).then((got) => (answer = got));
    await until(() => (clock.monotonicMs() % MINUTE < 50 * SECOND && clock.advance(2), answer));
    t.same(
      [answer.status, JSON.parse(answer.text).success, host.calls - before],
      [502, false, calls],
      `${method} ${path}`,
    );
  }
  host.usually = sends(503, 'busy');
  t.match([await send('', { method: 'GET' }), host.calls], [{ status: 503, text: 'busy' }, 11]);
});

t.test("QOSPAY gets its own name in Host and SNI, and nothing about the merchant's network", async (t) => {
  const trusted = authority();
  const { cert, key } = trusted.issue('/CN=api', 'DNS:localhost');
  const names = new Set();
  const tls = { cert, key, SNICallback: (name, done) => (names.add(name), done()) };
  const { pay, send, host } = await shop(t, upstreamFlags(undefined, trusted), { url: 'https://localhost:0', tls });
  t.same(
    [(await pay()).status, (await send('{}', { path: '/api/v1/auth/login' })).status, [...names]],
    [200, 200, ['localhost']],
  );
  for (const { headers } of host.received)
    t.same([headers.host, headers['x-forwarded-for']], [new URL(host.url).host, undefined]);
});

t.test('R1 in observe mode every payment passes, and enforce knows them', async (t) => {
  const { pay, posts, restart } = await shop(t, { mode: 'observe' });
  t.same([(await pay()).status, (await pay()).status, posts()], [200, 400, 2]);
  await restart({ mode: 'enforce' });
  t.same([(await pay()).status, posts()], [200, 2]);
});

t.test('Q8 references are never given twice, by any number of processes on a new folder', async (t) => {
  const dataDir = join(folder(), 'new');
  const results = await Promise.all(Array.from({ length: 8 }, () => cli(['reference', 'col', '--data-dir', dataDir])));
  for (const result of results) t.match(result, { status: 0, stdout: /^COL-20\d{6}-00000[1-8]\n$/ });
  t.equal(new Set(results.map(({ stdout }) => stdout)).size, 8);
  t.match(await cli(['reference', 'a/b', '--data-dir', dataDir]), { status: 1, stderr: /letters or digits/ });
  const { pay } = await shop(t, { dataDir });
  t.equal((await pay()).status, 200, 'and a proxy starts on that store');
});

t.test('the demo tells the QOSPAY story', async (t) => {
  t.match(await cli(['demo', '--protocol', 'qospay', '--once']), {
    status: 0,
    stdout: /5 payments were made, and customers were charged 5 times/,
  });
});
