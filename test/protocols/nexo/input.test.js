import { setImmediate as nextTurn } from 'node:timers/promises';
import zlib, { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { field, rewrites, rig } from '../../rig/proxy.js';
import { SOAP, SPELLINGS } from '../../rig/spellings.js';
import { dial, httpPost } from '../../rig/wire.js';

const MIB = 2 ** 20;
const ENCODINGS = [
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['br', brotliCompressSync],
  ...(zlib.zstdCompressSync ? [['zstd', zlib.zstdCompressSync]] : []),
  ['gzip', String],
  ['identity', String],
];
const accented = (terminal) => terminal.begin({ reference: 'Café-ß' });
const bodyOf = (answer) =>
  /<(\w+:)?CmpltnAdvcRspn[ >].*<\/(\w+:)?CmpltnAdvcRspn>/s.exec(answer.body.toString('latin1'))[0];

t.test('I1 any spelling of an advice matches the clean one, either way round', async (t) => {
  const { terminal, send, host } = await rig(t);
  for (const [name, spell] of Object.entries(SPELLINGS)) {
    const [first, second] = [accented(terminal), accented(terminal)];
    const before = host.calls;
    const sent = spell(first());
    await send(sent);
    t.ok(host.received.at(-1).body.equals(Buffer.from(sent)), `${name}: forwarded as it came`);
    await send(second());
    const replays = [await send(first(1)), await send(spell(second(1)))];
    t.same([...replays.map(({ code }) => code), host.calls - before], ['APPR', 'APPR', 2], name);
  }
});

t.test("I1 any spelling of the host's response is held, and replayed with its body as it was", async (t) => {
  const { terminal, send, host } = await rig(t);
  for (const [name, spell] of Object.entries(SPELLINGS)) {
    const advice = accented(terminal);
    host.next(rewrites(spell));
    const [first, replay] = [await send(advice()), await send(advice(3))];
    t.equal(replay.headers['idempotent-replayed'], 'true', name);
    t.equal(bodyOf(replay), bodyOf(first));
    t.match(replay.text, /ReTrnsmssnCntr[^>]*>3<\/[^>]*><(\w+:)?CreDtTm[^>]*>2027-01-15T12:00:00.000Z</);
  }
});

t.test('I1 compressed bodies go through as they are, and a replay is never compressed', async (t) => {
  const { terminal, send, host } = await rig(t);
  for (const [encoding, compress] of ENCODINGS) {
    const advice = terminal.begin();
    const sent = Buffer.from(compress(advice()));
    const response =
      '<Document><AccptrCmpltnAdvcRspn><Hdr/><CmpltnAdvcRspn><Tx><Rspn>PART</Rspn></Tx></CmpltnAdvcRspn></AccptrCmpltnAdvcRspn></Document>';
    const headers = { 'Content-Encoding': encoding };
    host.next(() => ({ status: 200, headers, body: compress(response) }));
    t.same((await send(sent, { headers })).body, Buffer.from(compress(response)));
    t.same(host.received.at(-1).body, sent);
    const replay = await send(advice(1), { headers: { 'Accept-Encoding': 'gzip' } });
    t.same([replay.code, replay.headers['content-encoding']], ['PART', undefined], encoding);
  }
});

t.test('I1 what the proxy writes for an advice in a SOAP envelope is in one too', async (t) => {
  const { terminal, send, host } = await rig(t);
  const inEnvelope = SPELLINGS['a SOAP envelope'];
  const headers = { 'Content-Type': 'application/soap+xml; action="advice"' };
  const advice = terminal.begin();
  host.next(dropResponse);
  await send(inEnvelope(advice()), { headers });
  const retransmission = inEnvelope(advice(1));
  for (const [message, code] of [
    [retransmission, 'SUSP'],
    [retransmission, 'DPMG'],
    [inEnvelope(advice('two')), 'PARS'],
  ]) {
    const answer = await send(message, { headers });
    t.same([answer.code, answer.headers['content-type']], [code, 'application/soap+xml; charset=utf-8']);
    t.match(answer.text, new RegExp(`<soap:Envelope xmlns:soap="${SOAP}"><soap:Body><Document.*</soap:Envelope>`));
  }
  t.equal(host.calls, 1);
});

t.test('I1 an authorisation in a SOAP envelope is checked, and other SOAP passes at any size', async (t) => {
  const { terminal, code, host } = await rig(t);
  const request = SPELLINGS['a SOAP envelope'](terminal.begin({ kind: 'authorisation' })());
  t.same([await code(request), await code(request)], ['APPR', 'DPMG']);
  for (const rows of [1, 200_000]) {
    const other = `<Envelope xmlns="${SOAP}"><Body><Report>${'<Row>1</Row>'.repeat(rows)}</Report></Body></Envelope>`;
    t.same([await code(other), await code(other)], ['404', '404']);
    t.equal(host.received.at(-1).body.length, other.length);
  }
});

t.test('I1 exchange ids of 18 digits stay apart, and header fields may be missing', async (t) => {
  const { terminal, send, host } = await rig(t);
  const advice = terminal.begin({ exchangeId: '999999999999999991' });
  await send(advice());
  t.equal(field(await send(advice(1)), 'XchgId'), '999999999999999991');
  await send(advice(1).replace('999991', '999992'));
  t.equal(host.calls, 2);

  const bare = (header) => advice().replace(/<Hdr>.*<\/Hdr>/, header);
  await send(bare('<Hdr/>'));
  t.match(await send(bare('<Hdr><ReTrnsmssnCntr>1</ReTrnsmssnCntr></Hdr>')), {
    code: 'APPR',
    headers: { 'idempotent-replayed': 'true' },
  });
});

t.test('I1 a chunked advice with Expect: 100-continue is recorded and replayed', async (t) => {
  const { terminal, code, host, proxy } = await rig(t);
  const advice = terminal.begin();
  const sent = advice();
  const line = await dial(t, proxy.url);
  line.socket.write('POST / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n');
  await line.sees(/100 Continue/);
  for (const part of [sent.slice(0, 9), sent.slice(9), ''])
    line.socket.write(`${part.length.toString(16)}\r\n${part}\r\n`);
  await line.sees(/APPR/);
  t.equal(host.received[0].body.toString(), sent);
  t.same([await code(advice(1)), host.calls], ['APPR', 1]);
});

t.test('I1 an accented advice has the same match wherever it is split', async (t) => {
  const { terminal, send, host, proxy } = await rig(t);
  const advice = accented(terminal);
  await send(advice());
  const line = await dial(t, proxy.url);
  const { length } = httpPost(`\uFEFF${advice(1)}`);
  for (let at = 1; at < length; at++) {
    const bytes = httpPost(`\uFEFF${advice(1)}`);
    line.text = '';
    line.socket.write(bytes.subarray(0, at));
    for (let turn = 0; turn < 3; turn++) await nextTurn();
    line.socket.write(bytes.subarray(at));
    await line.sees(/APPR/);
  }
  t.equal(host.calls, 1);
});

t.test('I2 an advice that cannot be read gets PARS with the cause', async (t) => {
  const { terminal, send, host } = await rig(t);
  const advice = terminal.begin()(1);
  const twice = (pattern) => advice.replace(pattern, '$&$&');
  for (const [message, cause, headers] of [
    [advice.slice(0, -40), /unclosed tag|unexpected end/],
    [advice.replace('</Tx>', '</Xt>'), /close tag/],
    [advice.replace('42.50', 'a & b'), /./],
    [advice.replace('42.50', '\x01'), /disallowed character/],
    [`${advice}junk`, /outside of root/],
    [advice.replace('<Document', '<!DOCTYPE Document [<!ENTITY a SYSTEM "file:///none">]><Document'), /DOCTYPE/],
    [twice(/<Hdr>.*<\/Hdr>/), /two headers/],
    [twice(/<CmpltnAdvc>.*<\/CmpltnAdvc>/), /two bodies/],
    [twice(/<AccptrCmpltnAdvc>.*<\/AccptrCmpltnAdvc>/), /two messages/],
    [twice(/<ReTrnsmssnCntr>.*<\/ReTrnsmssnCntr>/), /ReTrnsmssnCntr twice/],
    [advice.replace(/<CmpltnAdvc>.*<\/CmpltnAdvc>/, ''), /no body/],
    ...['-1', '1.0', '', '1e0'].map((counter) => [advice.replace('Cntr>1<', `Cntr>${counter}<`), /not a number/]),
    [gzipSync(advice).subarray(0, -12), /compressed body is damaged/, { 'Content-Encoding': 'gzip' }],
  ]) {
    const answer = await send(message, { headers });
    t.same([answer.status, answer.code, field(answer, 'XchgId')], [400, 'PARS', '1']);
    t.match(field(answer, 'AddtlInf'), cause);
    t.notMatch(answer.text, 'MsgInErr', 'I4');
  }
  t.equal(host.calls, 0);
});

t.test('I2 an advice in UTF-16 gets 415', async (t) => {
  const { terminal, send, host } = await rig(t);
  for (const mark of ['', '\uFEFF']) {
    const little = Buffer.from(mark + accented(terminal)(), 'utf16le');
    for (const bytes of [little, Buffer.from(little).swap16()])
      t.match(await send(bytes), { status: 415, text: /UTF-16/ });
  }
  t.equal(host.calls, 0);
});

t.test('I3 an advice may be 1 MiB and 64 elements deep, and no more', async (t) => {
  const { terminal, code, host } = await rig(t);
  const ofSize = (bytes) => terminal.begin()().padEnd(bytes);
  const ofDepth = (depth) =>
    terminal
      .begin()()
      .replace('<Envt>', `${'<a>'.repeat(depth - 3)}${'</a>'.repeat(depth - 3)}$&`);
  t.same([await code(ofSize(MIB)), await code(ofDepth(64))], ['APPR', 'APPR']);
  t.equal(await code(ofSize(MIB + 1)), '413');
  t.equal(await code(gzipSync(ofSize(200 * MIB)), { headers: { 'Content-Encoding': 'gzip' } }), '413');
  t.equal(
    await code(' '.repeat(MIB + 1) + terminal.begin()(), { headers: { Connection: 'keep-alive' } }),
    '413',
    'nor hide behind padding',
  );
  t.same([await code(ofDepth(65)), await code(ofDepth(100_000))], ['PARS', 'PARS']);
  t.equal(host.calls, 2);
});
