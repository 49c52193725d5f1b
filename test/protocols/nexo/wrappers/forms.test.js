import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readAdvice } from '#src/protocols/nexo/advice';
import { adviceTypeOf, findMessage } from '#src/protocols/nexo/message';
import { dropResponse } from '#src/simulator/server';
import { TEST_PAN, Terminal } from '#src/simulator/terminal';
import { FORMS, PLAIN, ROOT, element, envelope, escaped, formRig } from '../../../rig/forms.js';
import { base64, include, multipart, operation, urlEncoded } from '../../../rig/forms.js';
import { keySetting, newKey } from '../../../rig/macs.js';
import { operator } from '../../../rig/operator.js';
import { answers, rewrites, rig } from '../../../rig/proxy.js';
import { approvalOf, dial, dialFrames, frameHost } from '../../../rig/wire.js';
import { SecurityModule } from '../../../rig/security.js';

const MIB = 2 ** 20;
const TRACK = `;${TEST_PAN}=31121010000?`;
const AWKWARD = { reference: 'Café €+50% & <a> "b"' };
const eachForm = (title, run) =>
  t.test(title, async (t) => {
    for (const [name, form] of Object.entries(FORMS)) await t.test(name, (t) => run(t, form));
  });
const bodyOf = ({ xml }) => /<CmpltnAdvcRspn>.*<\/CmpltnAdvcRspn>/s.exec(xml)[0];
function matchIn(content) {
  const message = findMessage(Buffer.from(content));
  return readAdvice(message, adviceTypeOf(message)).match;
}

t.test('I5 the wrapper is no part of the match, however it is spelt', async (t) => {
  const advice = new Terminal().begin({ reference: 'Café + 50% & co' })();
  const latin1 = (text) => Buffer.from(text, 'latin1');
  const middle = advice.length >> 1;
  const spellings = {
    ...Object.fromEntries(Object.entries(FORMS).map(([name, { wrap }]) => [name, wrap(advice).body])),
    'character references': `<a>${advice.replace(/[<>&"é]/g, (sign) => `&#x${sign.codePointAt(0).toString(16)};`)}</a>`,
    'an indented string': `\uFEFF<a>\r\n  <b>\r\n    ${escaped(advice)}\r\n  </b>\r\n</a>`,
    'a string beside a comment': `<a><!-- <b>${escaped(advice)}</b> --><b>${escaped(advice)}</b></a>`,
    'two CDATA sections': `<a><![CDATA[${advice.slice(0, middle)}]]><![CDATA[${advice.slice(middle)}]]></a>`,
    'a string in a string': `<a>${escaped(`<b>${escaped(advice)}</b>`)}</a>`,
    'a string in ISO-8859-1': latin1(`<a>${escaped(advice)}</a>`),
    'a Document in a Document': `<Document><Payload>${element(advice)}</Payload></Document>`,
    'a root that is named after the message': `<AccptrCmpltnAdvc><user>7</user>${element(advice)}</AccptrCmpltnAdvc>`,
    'a field in ISO-8859-1': `msg=${escape(advice).replaceAll('+', '%2b')}`,
    'a field with no name': encodeURIComponent(advice),
    'SOAP in a field': `msg=${urlEncoded(envelope(element(advice)))}`,
    'a preamble': `This is a message in several parts.${multipart([[ROOT, advice]]).body}`,
    'a large attachment first': multipart([
      ['Content-Type: image/png', 'x'.repeat(300_000)],
      [ROOT, advice],
    ]).body,
  };
  for (const [name, content] of Object.entries(spellings)) t.equal(matchIn(content), matchIn(advice), name);
});

t.test('I5 a value that MTOM moved to another part counts, and its id does not', async (t) => {
  const advice = new Terminal().begin()();
  const withChip = (value) => advice.replace('</TxDtls>', `<ICCRltdData>${value}</ICCRltdData>$&`);
  const moved = (id, value, times = 1) =>
    multipart([
      [ROOT, envelope(element(withChip(include(encodeURIComponent(id)).repeat(times))))],
      [`Content-ID: <${id}>`, value],
    ]);
  t.equal(matchIn(moved('1@poi', 'chip').body), matchIn(withChip(btoa('chip'))));
  t.equal(matchIn(moved('(1)@poi', 'chip').body), matchIn(withChip(btoa('chip'))), 'brackets in an id are no comment');
  t.not(matchIn(moved('1@poi', 'chip').body), matchIn(moved('1@poi', 'other').body));
  const { sendWrapped } = await formRig(t, FORMS.MTOM);
  t.equal((await sendWrapped(moved('1@poi', 'x'.repeat(1000), 1000))).code, '413', 'I3 nor can it grow past the limit');
});

t.test('I5 XML that an advice quotes is no second message', async (t) => {
  const quoted = `<Note>${escaped(new Terminal().begin({ kind: 'authorisation' })())}</Note>`;
  const advice = new Terminal().begin({ card: quoted })();
  t.equal(matchIn(FORMS['SOAP operation'].wrap(advice).body), matchIn(advice));
});

eachForm("A4 S1 I5 a replay has the host's wrapper and body, and a MAC for its own request", async (t, form) => {
  const key = newKey({ macAlgorithm: 'MACC' });
  const security = new SecurityModule(key);
  const settings = { macKeys: JSON.stringify([keySetting(key)]) };
  const { terminal, send, sendWrapped, host, metric } = await formRig(t, form, { security, settings });
  const advice = terminal.begin(AWKWARD);
  const original = form.wrap(advice());
  const first = await sendWrapped(original);
  t.equal(host.received[0].wrapped.toString(), original.body, 'H7');
  const retransmission = advice(2);
  const replay = await send(retransmission);
  t.equal(replay.headers['content-type'], first.headers['content-type']);
  t.equal(bodyOf(replay), bodyOf(first));
  t.match(replay.xml, '<ReTrnsmssnCntr>2<');
  t.ok(security.accepts(replay.xml, retransmission));
  t.equal(await metric('unverified_originals_total'), 0);
  t.equal((await send(advice(3).replace(/<MAC>..../, '<MAC>AAAA'))).status, 400);
  t.equal(host.calls, 1);
});

t.test('I5 a host may answer plain XML in MTOM, or the reverse, and frames may be wrapped', async (t) => {
  for (const [asked, options] of [
    [PLAIN, { answered: FORMS.MTOM }],
    [FORMS.MTOM, { answered: PLAIN }],
    [FORMS['form field'], { answered: PLAIN }],
    [FORMS['SOAP string'], { scheme: 'tcp' }],
    [FORMS.MTOM, { scheme: 'tcp' }],
  ]) {
    const started = await formRig(t, asked, options);
    const { terminal, code, host } = started;
    const advice = terminal.begin();
    t.same([await code(advice()), await code(advice(1)), host.calls], ['APPR', 'APPR', 1]);
    t.same(await operator(started).kinds(), []);
  }
});

t.test('I5 a replay refers to the request that it answers', async (t) => {
  const addressed = (content, header) => ({ type: 'application/soap+xml', body: envelope(content, header) });
  const relatesTo = '<a:MessageID>host</a:MessageID><a:RelatesTo>urn:first</a:RelatesTo>';
  const messageId = (id) => `<a:MessageID>${id}</a:MessageID>`;
  const bizMsg = (xml, header) => ({
    type: 'text/xml',
    body: `<BizMsg><AppHdr>${header}</AppHdr>${element(xml)}</BizMsg>`,
  });
  for (const [form, wrap, hostHeader, header] of [
    ['SOAP body', (xml, header) => addressed(element(xml), header), relatesTo, messageId],
    ['SOAP string', (xml, header) => addressed(operation(escaped(xml)), header), relatesTo, messageId],
    ['MTOM', (xml, header) => multipart([[ROOT, envelope(element(xml), header)]]), relatesTo, messageId],
    [
      'BizMsg',
      bizMsg,
      '<BizMsgIdr>host</BizMsgIdr><Rltd><Fr/><BizMsgIdr>urn:first</BizMsgIdr></Rltd>',
      (id) => `<BizMsgIdr>${id}</BizMsgIdr>`,
    ],
  ]) {
    const { terminal, sendWrapped, host } = await formRig(t, FORMS[form]);
    const advice = terminal.begin();
    host.wrapNext = (xml) => wrap(xml, hostHeader);
    await sendWrapped(wrap(advice(), header('urn:first')));
    const { text } = await sendWrapped(wrap(advice(1), header('urn:$1&lt;second')));
    t.ok(text.includes(hostHeader.replace('urn:first', () => 'urn:$1&lt;second')), form);
  }

  const { terminal, sendWrapped } = await formRig(t, FORMS['SOAP body']);
  const rejection = await sendWrapped(addressed(element(terminal.begin()(9)), messageId('urn:own')));
  t.match(rejection, { code: 'IMSG', text: '<wsa:RelatesTo>urn:own<' }, 'and so does a reply of the proxy');
});

t.test('I5 a part that states its length states that of the replay', async (t) => {
  const { terminal, send, host } = await formRig(t, FORMS.MTOM);
  const advice = terminal.begin();
  host.wrapNext = (xml) => multipart([[`${ROOT}\r\nContent-Length: ${xml.length}`, xml]]);
  await send(advice());
  const [, stated, content] = /Content-Length: (\d+)\r\n\r\n(.*)\r\n--/s.exec((await send(advice(1))).text);
  t.equal(Number(stated), content.length);
});

t.test('A6 I5 a retransmission that cannot be told SUSP waits for its original', async (t) => {
  const { terminal, stall, code, host } = await formRig(t, FORMS['SOAP string'], { settings: { whenPending: 'susp' } });
  const advice = terminal.begin();
  const original = await stall(advice());
  const retransmission = advice(1);
  const copies = [code(retransmission), code(retransmission)];
  t.equal(await Promise.race(copies), '400', 'D1 its copy shows that it has arrived');
  t.same([await original.finish(), (await Promise.all(copies)).sort(), host.calls], ['APPR', ['400', 'APPR'], 1]);
});

eachForm(
  "U2 I5 a resolved advice is never forwarded, and is answered once the host's wrapper is known",
  async (t, form) => {
    const started = await formRig(t, form);
    const { terminal, code, send, host } = started;
    const advice = terminal.begin(AWKWARD);
    host.next(dropResponse);
    await code(advice());
    await operator(started).resolve('processed', 'PART');
    t.equal(await code(advice(1)), form.showsReply ? 'PART' : '503');
    await code(terminal.begin()());
    const answer = await send(advice(2));
    t.equal(answer.code, form.showsReply || form.isLearnt ? 'PART' : '503', 'H10 a wrapper with values is not reused');
    t.notMatch(answer.text, 'TX000002');
    t.equal(host.calls, 2);
  },
);

eachForm("D5 I5 an overruled decline is approved in the host's wrapper", async (t, form) => {
  const { terminal, code, host } = await formRig(t, form, { settings: { nothingToReverse: 'DECL' } });
  const reversal = terminal.begin({ kind: 'reversal' });
  host.next(answers('DECL'));
  t.same([await code(reversal()), await code(reversal(1)), host.calls], ['APPR', 'APPR', 1]);
});

eachForm('S3 I5 no card data is kept or logged, and a response with a track is still replayed', async (t, form) => {
  const { terminal, send, host, lines, flags, stop } = await formRig(t, form);
  const advice = terminal.begin();
  host.next(rewrites((body) => body.replace('</Envt>', `<Card><Trck2>${TRACK}</Trck2></Card>$&`)));
  t.match((await send(advice())).xml, TRACK);
  const replay = await send(advice(1));
  t.same([replay.code, host.calls], ['APPR', 1]);
  t.notMatch(replay.xml ?? '', TEST_PAN);
  await send(terminal.begin()().replace('</Card>', ''));
  await stop();
  const stored = readdirSync(flags.dataDir).map((name) => readFileSync(join(flags.dataDir, name), 'latin1'));
  t.notOk([JSON.stringify(lines), ...stored].some((text) => text.includes(TEST_PAN)));
});

t.test('S3 I5 a track beside the response is not kept either', async (t) => {
  const attached = (headers, content) => (xml) =>
    multipart([
      [ROOT, envelope(element(xml))],
      [headers, content],
    ]);
  for (const [form, wrap, code] of [
    ['MTOM', attached('Content-ID: <card>', TRACK), 'APPR'],
    ['MTOM', attached('Content-Transfer-Encoding: base64', btoa(`<Trck2>${TEST_PAN}</Trck2>`)), 'APPR'],
    ['SOAP body', (xml) => ({ type: 'text/xml', body: envelope(element(xml), `<Trck2>${TEST_PAN}</Trck2>`) }), 'APPR'],
    ['SOAP body', (xml) => ({ type: 'text/xml', body: envelope(element(xml), `<a>${base64(TRACK, 8)}</a>`) }), 'APPR'],
    ['SOAP base64', (xml) => FORMS['SOAP base64'].wrap(`<a><b>${TRACK}</b>${element(xml)}</a>`), '503'],
    ['form field', (xml) => ({ type: 'text/plain', body: `card=${urlEncoded(TRACK)}&msg=${urlEncoded(xml)}` }), '503'],
  ]) {
    const { terminal, send, host } = await formRig(t, FORMS[form]);
    const advice = terminal.begin();
    host.wrapNext = wrap;
    await send(advice());
    const replay = await send(advice(1));
    t.same([replay.code, host.calls], [code, 1]);
    t.notMatch(replay.text, new RegExp(`${TEST_PAN}|base64|<a>`));
  }
});

eachForm('I3 U1 I5 an advice that is too large or too deep is refused, and listed', async (t, form) => {
  const started = await formRig(t, form);
  const { terminal, send, host } = started;
  const withTail = (tail) => terminal.begin()().replace('</CmpltnAdvc>', `${tail}$&`);
  t.equal((await send(withTail(`<a>${'x'.repeat(MIB)}</a>`))).status, 413);
  t.match(await send(withTail('<a>'.repeat(62) + '</a>'.repeat(62))), { status: 400, text: /64 deep/ });
  t.equal(host.calls, 0);
  t.match(await operator(started).list(), [{ txRef: 'TX000001' }, { txRef: 'TX000002' }]);
});

t.test('H10 I5 wrapped replies that pass each other find their own exchanges', async (t) => {
  for (const [name, { wrap, unwrap }] of Object.entries(FORMS)) {
    const host = await frameHost(t);
    const { terminal, proxy } = await rig(t, { listen: 'tcp://127.0.0.1:0' }, { host });
    const line = await dialFrames(t, proxy.url);
    const [advice, other] = [terminal.begin({ exchangeId: '1' }), terminal.begin({ exchangeId: '1' })];
    line.send(wrap(advice()).body, wrap(other()).body);
    await host.has(2);
    const [approval, decline] = host.got.map(({ text }) => approvalOf(unwrap(text)));
    host.got[0].send(wrap(decline.replace('APPR', 'DECL'), true).body, wrap(approval, true).body);
    await line.has(2);
    line.send(wrap(advice(1)).body);
    await line.has(3);
    t.match(unwrap(line.frames[2]), /TX000001.*APPR/, name);
  }
});

t.test('H I5 a fault that blames the sender is a refusal, in MTOM too and though it quotes the advice', async (t) => {
  const { terminal, code, host } = await formRig(t, FORMS['MTOM string']);
  const advice = terminal.begin();
  const fault = `<s:Fault><faultcode>s:Client</faultcode><detail>${escaped(advice())}</detail></s:Fault>`;
  host.next(() => ({ status: 500, headers: {}, body: multipart([[ROOT, envelope(fault)]]).body }));
  t.same([await code(advice()), await code(advice(1)), host.calls], ['500', 'APPR', 2]);
});

t.test('D3 I5 other XML, forms and uploads are still streamed', async (t) => {
  const { proxy, host } = await formRig(t, PLAIN);
  for (const start of ['<Report><Row>', 'a=1&file=', '--b\r\nContent-Type: image/png\r\n\r\n']) {
    const connected = new Promise((resolve) => host.once('connection', resolve));
    const line = await dial(t, proxy.url);
    line.socket.write(`POST / HTTP/1.1\r\nHost: a\r\nContent-Length: ${9 * MIB}\r\n\r\n${start}${'x'.repeat(MIB / 4)}`);
    await t.resolves(connected, start);
    line.socket.destroy();
  }
});
