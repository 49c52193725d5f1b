import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { TEST_PAN, Terminal } from '#src/simulator/terminal';
import { HOUR } from '../../rig/clock.js';
import { answers, field, rejects, rewrites, rig, sends } from '../../rig/proxy.js';

const trailer = (ksn) =>
  `<SctyTrlr><AuthntcdData><Rcpt><KEK><KEKId><KeyId>K1</KeyId><DerivtnId>AAAAAAA=</DerivtnId></KEKId><NcrptdKey>${ksn}</NcrptdKey></KEK></Rcpt><MAC>bWFj</MAC></AuthntcdData></SctyTrlr>`;

t.test('A1 an advice is known by its element, not by URL, method, content type or function', async (t) => {
  const { terminal, code, host } = await rig(t);
  const advice = terminal.begin();
  const odd = (counter) => advice(counter).replace('FCMV', 'AUTQ');
  await code(odd(), {
    path: '/authorise',
    headers: { 'Content-Type': 'application/json', Authorization: 'Basic YTpi' },
  });
  t.equal(await code(odd(1), { path: '/other?x=1', method: 'PUT', headers: { 'Content-Type': 'text/plain' } }), 'APPR');
  t.equal(host.calls, 1);

  const request = terminal.begin({ kind: 'authorisation' });
  for (const counter of [0, 1]) await code(request(counter).replace('AUTQ', 'FCMV'));
  t.equal(host.calls, 3);
});

t.test('A1 every version from 01 on is recorded and replayed', async (t) => {
  const { terminal, code, host } = await rig(t);
  for (let version = 1; version <= 16; version++) {
    for (const kind of ['completion', 'cancellation']) {
      const advice = terminal.begin({ kind, version });
      t.equal(await code(advice(1)), await code(advice(2)));
    }
  }
  t.equal(host.calls, 32);
});

t.test('A3 POI 1 with exchange 23 is not POI 12 with exchange 3', async (t) => {
  const { code, host, terminal } = await rig(t);
  const advice = terminal.begin({ exchangeId: 'X' });
  for (const [poi, exchange] of [
    ['1', '23'],
    ['12', '3'],
  ]) {
    await code(advice(1).replace('<InitgPty><Id>POI-0001', `<InitgPty><Id>${poi}`).replace('>X<', `>${exchange}<`));
  }
  t.equal(host.calls, 2);
});

t.test("A2 A4 H7 a replay is the host's bytes with a new counter and time", async (t) => {
  const { terminal, send, host, clock } = await rig(t);
  const advice = terminal.begin();
  const headers = { 'Content-Type': 'text/xml; charset=ISO-8859-1', 'Set-Cookie': 'session=1', 'X-Host': 'a' };
  const spell = (body) => Buffer.from(body.replace('<Envt>', "<Envt  a='é'>\r\n<!-- ü -->&#65;"), 'latin1');
  host.next(rewrites(spell, { status: 500, headers }));
  const first = await send(advice());
  t.match(first, { status: 500, headers: { 'set-cookie': ['session=1'], 'x-host': 'a' } });
  t.notOk(first.headers['idempotent-replayed']);

  clock.advance(HOUR);
  const replay = await send(advice('002'));
  const fresh = '<ReTrnsmssnCntr>002</ReTrnsmssnCntr><CreDtTm>2027-01-15T13:00:00.000Z';
  t.equal(replay.body.toString('latin1'), first.body.toString('latin1').replace(/<CreDtTm>[^<]*/, fresh));
  t.match(replay, { status: 200, headers: { 'content-type': headers['Content-Type'], 'idempotent-replayed': 'true' } });
  t.equal(Number(replay.headers['content-length']), replay.body.length);
  t.notOk(replay.headers['set-cookie']);
});

t.test('A5 a retransmission of an advice in flight gets SUSP at once', async (t) => {
  const { terminal, send, stall } = await rig(t);
  const advice = terminal.begin({ kind: 'reversal', reference: 'a<b&c' });
  const original = await stall(advice());
  const pending = await send(advice(1));
  t.equal(pending.status, 200);
  t.same(
    ['MsgFctn', 'XchgId', 'ReTrnsmssnCntr', 'TxRef', 'Rspn'].map((name) => field(pending, name)),
    ['FRVR', '1', '1', 'a&lt;b&amp;c', 'SUSP'],
  );
  t.notMatch(pending.text, /SctyTrlr/, 'S2 it goes unsigned');
  t.equal(await original.finish(), 'APPR');
});

for (const [title, mishap, expected, calls] of [
  ['gets its response', answers('DECL'), 'DECL', 1],
  ['gets no nexo answer if it turns out unknown', dropResponse, '503', 1],
  ['takes its place if it is refused', rejects('UNPR'), 'APPR', 2],
]) {
  t.test(`A6 an old terminal waits for the original, and ${title}`, async (t) => {
    const { terminal, code, host } = await rig(t);
    const advice = terminal.begin({ version: 6 });
    const retransmission = advice(1);
    let waiting;
    host.next(async (...given) => {
      waiting = [code(retransmission), code(retransmission)];
      // One of two copies is a duplicate only once the other has arrived.
      t.equal(await Promise.race(waiting), 'DPMG');
      return mishap(...given);
    });
    await code(advice());
    t.same(new Set(await Promise.all(waiting)), new Set([expected, 'DPMG']));
    t.equal(host.calls, calls);
  });
}

t.test('A7 of twenty retransmissions that arrive together, one is forwarded byte for byte', async (t) => {
  const { terminal, code, host, metric, logged } = await rig(t);
  const advice = terminal.begin();
  const { release } = host.stallNext();
  const sent = Array.from({ length: 20 }, (_, index) => advice((index % 5) + 1));
  const replies = sent.map((message) => code(message));
  await logged({ decision: 'pending' }, 19);
  release();
  t.same((await Promise.all(replies)).sort(), ['APPR', ...Array(19).fill('SUSP')]);
  t.equal(host.calls, 1);
  t.ok(sent.includes(host.received[0].body.toString()));
  t.equal(await metric('store_errors_total'), 0);
});

t.test('A10 the first original decides even where the second finishes sooner', async (t) => {
  const { terminal, code, stall, host } = await rig(t);
  const advice = terminal.begin();
  const first = await stall(advice());
  host.next(answers('DECL'));
  t.equal(await code(advice()), 'DECL');
  t.equal(await code(advice(1)), 'SUSP');
  await first.finish();
  t.equal(await code(advice(2)), 'APPR');
});

t.test('A10 however many originals there are, a look-up stays small and the first response serves', async (t) => {
  const { terminal, send, sql } = await rig(t);
  const advice = terminal.begin();
  for (let sent = 0; sent < 50; sent++) await send(advice());
  t.equal(field(await send(advice(1)), 'RcncltnId'), '1');
  t.same(sql('SELECT count(*) AS summaries, count(key) AS matched FROM entries'), [{ summaries: 50, matched: 32 }]);
});

t.test('D3 an advice with no CreDtTm is never a duplicate', async (t) => {
  const { terminal, code, host } = await rig(t);
  const advice = terminal.begin();
  const undated = (counter) => advice(counter).replace(/<CreDtTm>.*<\/CreDtTm>/, '');
  for (const counter of [undefined, undefined, 1, 1]) t.equal(await code(undated(counter)), 'APPR');
  t.equal(host.calls, 2);
});

for (const [title, mishap, gets, then] of [
  ['an HTML page with 200', sends(200, '<html>ok</html>'), '200', 'SUSP'],
  ['an empty body', sends(200, ''), '200', 'SUSP'],
  ['a redirect', sends(302, ''), '302', 'SUSP'],
  ['a 503', sends(503, 'busy'), '503', 'SUSP'],
  ['a 408', sends(408, ''), '408', 'SUSP'],
  ['a 409', sends(409, ''), '409', 'SUSP'],
  ['broken XML', rewrites((body) => body.slice(0, -30)), 'APPR', 'SUSP'],
  ['broken XML with 400', rewrites((body) => body.slice(0, -30), { status: 400 }), 'APPR', 'SUSP'],
  ['UTF-16 with 400', rewrites((body) => Buffer.from(body, 'utf16le'), { status: 400 }), '400', 'SUSP'],
  [
    "another exchange's rejection",
    (_, { body }) => rejects('SECU')(_, { body: String(body).replace('<XchgId>1', '<XchgId>7') }),
    '502',
    'SUSP',
  ],
  ['a 401', sends(401, 'log in'), '401', 'forwarded'],
  ['a 404 page', sends(404, '<html>no</html>'), '404', 'forwarded'],
  ['a rejection with 500', rejects('UNPR', 500), 'UNPR', 'forwarded'],
  ['a response with 400', rewrites((body) => body.replace('APPR', 'TECH'), { status: 400 }), 'TECH', 'TECH'],
  [
    'a response with the exchange padded',
    rewrites((body) => body.replace('<XchgId>1', '<XchgId> 001')),
    'APPR',
    'APPR',
  ],
]) {
  t.test(`H the host answers with ${title}`, async (t) => {
    const { terminal, code, host } = await rig(t);
    const advice = terminal.begin();
    host.next(mishap);
    t.equal(await code(advice()), gets);
    const next = await code(advice(1));
    t.equal(host.calls === 2 ? 'forwarded' : next, then);
  });
}

t.test('H1 no nexo answer is one line of text, with Retry-After for advices only', async (t) => {
  const { terminal, send, host } = await rig(t);
  await host.down();
  const advice = await send(terminal.begin()());
  const request = await send(terminal.begin({ kind: 'authorisation' })());
  for (const answer of [advice, request])
    t.match(answer, { status: 502, text: /^.* not sent.*\n$/, headers: { 'content-type': /^text\/plain/ } });
  t.equal(advice.headers['retry-after'], '5');
  t.notOk(request.headers['retry-after']);
});

t.test("S2 a replay keeps the host's trailer, and a changed KSN is reported", async (t) => {
  const { terminal, send, host, metric, lines } = await rig(t);
  const advice = terminal.begin();
  const signed = (counter, ksn) => advice(counter).replace('</CmpltnAdvc>', `$&${trailer(ksn)}`);
  host.next(rewrites((body) => body.replace('</CmpltnAdvcRspn>', `$&${trailer('AAAAAAE=')}`)));
  await send(signed(0, 'AAAAAAE='));
  t.match((await send(signed(1, 'AAAAAAE='))).text, trailer('AAAAAAE='));
  t.equal(await metric('stale_trailers_total'), 0);
  t.match((await send(signed(2, 'AAAAAAI='))).text, trailer('AAAAAAE='));
  t.equal(await metric('stale_trailers_total'), 1);
  t.ok(lines.some((line) => line.keyId === 'K1' && line.msg.includes('macKeys')));
});

t.test('S3 neither the advice nor its response is on disk or in the log in clear', async (t) => {
  const { terminal, send, host, flags, lines } = await rig(t);
  const advice = terminal.begin();
  host.next(rewrites((body) => body.replace('</Envt>', `<Card><PAN>${TEST_PAN}</PAN></Card></Envt>`)));
  await send(advice());
  t.match((await send(advice(1))).text, TEST_PAN);
  const broken = await send(advice(2).replace('</PAN>', `</${TEST_PAN}>`));
  const disk = readdirSync(flags.dataDir)
    .map((name) => readFileSync(join(flags.dataDir, name), 'latin1'))
    .join('');
  t.match(disk, 'TX000001', 'the summary is there');
  for (const place of [disk, JSON.stringify(lines), broken.text])
    t.notMatch(place, new RegExp(`${TEST_PAN}|CmpltnAdvcRspn|XpryDt`));
});

t.test('S3 of a response with track or PIN data only the code is kept', async (t) => {
  const { send, host, sql } = await rig(t);
  for (const name of ['Trck2', 'CrdhldrOnLinePIN']) {
    const advice = new Terminal(name).begin();
    host.next(
      rewrites((body) =>
        body.replace('APPR', 'PART').replace('</Envt>', `<Card><${name}>secret</${name}></Card></Envt>`),
      ),
    );
    t.match((await send(advice())).text, 'secret');
    const replay = await send(advice(1));
    t.match(replay, { code: 'PART', headers: { 'idempotent-replayed': 'true' } });
    t.notMatch(replay.text, 'secret');
  }
  t.same(sql('SELECT * FROM responses'), []);
});
