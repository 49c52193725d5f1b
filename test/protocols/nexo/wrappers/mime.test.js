import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { namesAdvice } from '#src/protocols/nexo/name-search';
import { readRequest } from '#src/protocols/nexo/read-request';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import {
  ROOT,
  base64,
  element,
  envelope,
  escaped,
  include,
  multipart,
  operation,
  urlEncoded,
} from '../../../rig/forms.js';
import { FORMS, PLAIN, formRig } from '../../../rig/forms.js';
import { keySetting, newKey } from '../../../rig/macs.js';
import { MIME, STATED_MIME } from '../../../rig/mime.js';
import { operator } from '../../../rig/operator.js';
import { rig } from '../../../rig/proxy.js';
import { approvalOf, listening } from '../../../rig/wire.js';
import { SecurityModule } from '../../../rig/security.js';

const ALL = { ...MIME, ...STATED_MIME };
const large = (xml) => xml.replace('<Envt>', `<Xtra>${'x'.repeat(20_000)}</Xtra>$&`);

/** A host that gives whatever it is told to, and counts. */
async function scripted(t) {
  const state = { calls: 0, reply: undefined };
  const server = createServer(async (request, response) => {
    await buffer(request);
    state.calls += 1;
    const { status = 200, type, body } = state.reply;
    response.writeHead(status, { 'Content-Type': type }).end(body);
  });
  const started = await rig(t, {}, { host: await listening(t, server) });
  const post = ({ type, body }) => started.send(body, { headers: { 'Content-Type': type } });
  return Object.assign(state, { post, terminal: started.terminal });
}

t.test('I5 an advice is found in any multipart body that MIME allows, small or large', async (t) => {
  const host = await scripted(t);
  for (const [name, wrap] of Object.entries(ALL)) {
    for (const sized of [String, large]) {
      const advice = host.terminal.begin({ reference: 'Café' });
      Object.assign(host, { calls: 0, reply: PLAIN.wrap(approvalOf(advice())) });
      const answers = [await host.post(wrap(sized(advice()))), await host.post(PLAIN.wrap(sized(advice(1))))];
      t.same([...answers.map(({ code }) => code), host.calls], ['APPR', 'APPR', 1], name);
      t.match(await host.post(wrap(sized(advice(9)))), { status: 400, text: 'IMSG' });
    }
  }
});

t.test('A1 I5 and under a content type that is wrong', async (t) => {
  const host = await scripted(t);
  for (const [name, wrap] of Object.entries(MIME)) {
    for (const type of ['text/xml', 'multipart/related', 'multipart/related; boundary=other']) {
      const advice = host.terminal.begin();
      Object.assign(host, { calls: 0, reply: PLAIN.wrap(approvalOf(advice())) });
      for (const counter of [0, 1]) await host.post({ type, body: wrap(advice(counter)).body });
      t.equal(host.calls, 1, `${name}, as ${type}`);
    }
  }
  for (const wrap of [String, (xml) => `note=a\n--b\n&msg=${urlEncoded(xml)}`]) {
    const advice = host.terminal.begin();
    Object.assign(host, { calls: 0, reply: PLAIN.wrap(approvalOf(advice())) });
    for (const counter of [0, 1]) await host.post({ type: 'multipart/mixed; boundary=b', body: wrap(advice(counter)) });
    t.equal(host.calls, 1, 'what only claims to be multipart');
  }
});

t.test("A4 I5 so is the host's response, and its replay keeps all that is around it", async (t) => {
  const host = await scripted(t);
  const decoded = (text) =>
    text
      .replace(/(?<=\r\n\r\n)[\w+/=\r\n]{200,}(?=\r\n--)/, (coded) => atob(coded))
      .replace(/=(?=\r\n--=)|=\r\n/g, '')
      .replaceAll('=3D', '=');
  for (const [name, wrap] of Object.entries(ALL)) {
    for (const sized of [String, large]) {
      const advice = host.terminal.begin();
      Object.assign(host, { calls: 0, reply: wrap(sized(approvalOf(advice()))) });
      const [first, replay] = [await host.post(PLAIN.wrap(advice())), await host.post(PLAIN.wrap(advice(2)))];
      const header = '<ReTrnsmssnCntr>2</ReTrnsmssnCntr><CreDtTm>2027-01-15T12:00:00.000Z</CreDtTm>';
      t.ok(decoded(replay.text) === decoded(first.text).replace(/<CreDtTm>.*?<\/CreDtTm>/, header), name);
      t.same([replay.headers['content-type'], host.calls], [host.reply.type, 1]);
    }
  }
});

t.test('I5 a folded Content-ID still names the value that MTOM moved', async (t) => {
  const host = await scripted(t);
  for (const header of ['Content-ID:\r\n <ID>', 'content-id: (chip)\r\n\t<ID> (data)', 'Content-Id : ID']) {
    const advice = host.terminal.begin();
    Object.assign(host, { calls: 0, reply: PLAIN.wrap(approvalOf(advice())) });
    for (const counter of [0, 1]) {
      const xml = advice(counter).replace('</TxDtls>', `<ICCRltdData>${include(`${counter}@poi`)}</ICCRltdData>$&`);
      const parts = [
        [ROOT, envelope(element(xml))],
        [header.replace(/ID(?=>|$)/, `${counter}@poi`), 'chip'],
      ];
      t.equal((await host.post(multipart(parts))).code, 'APPR');
    }
    t.equal(host.calls, 1, header);
  }
});

t.test('H I5 `start` says which part is the root', async (t) => {
  const host = await scripted(t);
  const fault = (code) => envelope(`<s:Fault><faultcode>s:${code}</faultcode></s:Fault>`);
  const rootLast = (first, root) =>
    multipart(
      [
        ['Content-ID: <m>', first],
        [ROOT, root],
      ],
      'multipart/related; start="<root>"',
    );
  for (const [attached, root, calls] of [
    ['Server', 'Client', 2],
    ['Client', 'Server', 1],
  ]) {
    const advice = host.terminal.begin();
    Object.assign(host, { calls: 0, reply: { status: 500, ...rootLast(fault(attached), fault(root)) } });
    for (const counter of [0, 1]) await host.post(PLAIN.wrap(advice(counter)));
    t.equal(host.calls, calls, `the root blames the ${root}`);
  }

  const advice = host.terminal.begin();
  const root = envelope(operation(include('m'), true));
  host.reply = rootLast(approvalOf(advice()).replace('</Envt>', '<Trck2>secret</Trck2>$&'), root);
  await host.post(PLAIN.wrap(advice()));
  const { text } = await host.post(PLAIN.wrap(advice(1)));
  t.ok(text.includes('APPR') && text.includes(root) && !text.includes('secret'), 'S3 a made replay keeps the root');
});

t.test('S1 I5 a replay is signed in a body that only its content type shows to be multipart', async (t) => {
  const key = newKey({ macAlgorithm: 'MACC' });
  const security = new SecurityModule(key);
  const answered = { ...PLAIN, wrap: STATED_MIME['a preamble of markup'] };
  const settings = { macKeys: JSON.stringify([keySetting(key)]) };
  const { terminal, send } = await formRig(t, PLAIN, { answered, security, settings });
  const advice = terminal.begin();
  await send(advice());
  const retransmission = advice(1);
  t.ok(security.accepts((await send(retransmission)).xml, retransmission));
});

t.test("U2 I5 a host's wrapper with folded headers is reused, unless a header of its own has a value", async (t) => {
  for (const [headers, expected] of [
    ['Content-Type: application/xop+xml;\r\n\ttype="text/xml"', 'APPR'],
    ['X-Booking: 8841', '503'],
  ]) {
    const started = await formRig(t, { ...FORMS.MTOM, wrap: (xml) => multipart([[headers, envelope(element(xml))]]) });
    const { terminal, code, host } = started;
    const advice = terminal.begin();
    host.next(dropResponse);
    await code(advice());
    await operator(started).resolve('processed');
    await code(terminal.begin()());
    t.equal(await code(advice(1)), expected);
  }
});

t.test('A4 I5 base64 is read however it is written, and a replay is written as the host wrote its own', async (t) => {
  const host = await scripted(t);
  const soap = (text) => envelope(operation(text));
  const urlSafe = (text) => text.replaceAll('+', '-').replaceAll('/', '_');
  for (const [name, wrap, lines] of [
    ['one line', (xml) => soap(base64(xml)), /<message>([\w+/=]+)</],
    [
      'indented',
      (xml) => soap(`\n    ${base64(xml, 64, '\n    ')}\n  `),
      /<message>\n((?: {4}\S{64}\n)+ {4}\S+)\n {2}</,
    ],
    ['escaped returns', (xml) => soap(base64(xml, 76, '&#xD;\n')), /<message>((?:\S{76}&#13;\n)+[\w+/=]+)</],
    ['escaped signs', (xml) => soap(base64(`\uFEFF${xml}`).replaceAll('/', '&#x2F;')), /<message>([\w+/=]+)</],
    ['CDATA', (xml) => soap(`<![CDATA[${base64(xml)}]]>`), /CDATA\[(\S+)\]\]/],
    ['a mark and a blank line', (xml) => soap(base64(`\uFEFF\r\n${xml}`)), /<message>(77u\/[\w+/=]+)</],
    ['an envelope inside', (xml) => soap(base64(envelope(element(xml)))), /<message>([\w+/=]+)</],
    ['for URLs', (xml) => soap(urlSafe(base64(xml))), /<message>([\w=-]+)</],
    ['a field', (xml) => `a=1&msg=${urlEncoded(base64(xml))}`, /^a=1&msg=([\w%]+)$/],
    ['a field that is not encoded', (xml) => `msg=${base64(`${xml}<!-->>>-->`)}&z=2`, /^msg=([\w+/=]+)&z=2$/],
    ['a part', (xml) => `--b\r\n\r\n${base64(xml, 76)}\r\n--b--`, /^--b\r\n\r\n([^-]+)--b--$/],
    ['the whole body', (xml) => base64(xml), /^(\S+)$/],
  ]) {
    const advice = host.terminal.begin({ reference: '???>>>' });
    Object.assign(host, { calls: 0, reply: { type: 'text/plain', body: wrap(approvalOf(advice())) } });
    await host.post({ type: 'text/plain', body: wrap(advice()) });
    const { text } = await host.post(PLAIN.wrap(advice(3)));
    const coded = unescape(lines.exec(text)?.[1] ?? '').replaceAll('&#13;', '');
    t.match(Buffer.from(coded, 'base64').toString(), /<ReTrnsmssnCntr>3<.*APPR/, name);
    t.equal(host.calls, 1);
  }
});

t.test('A4 I5 a replay has no padding if the host writes none', async (t) => {
  const host = await scripted(t);
  for (const counter of ['1', '01']) {
    const advice = host.terminal.begin();
    const approval = approvalOf(advice());
    const xml = approval.padEnd(3 * approval.length + 1);
    host.reply = { type: 'text/plain', body: Buffer.from(xml).toString('base64url') };
    await host.post(PLAIN.wrap(advice()));
    t.match((await host.post(PLAIN.wrap(advice(counter)))).text, /^[\w-]{200,}$/);
  }
});

t.test('I5 I6 a line of base64 may end inside the name, under two layers of escapes', async (t) => {
  const advice = new Terminal().begin()();
  const lines = (xml, lineBreak) => base64(xml, 64, lineBreak);
  for (const [name, wrap] of Object.entries({
    'a field, encoded twice': (xml) => `msg=${urlEncoded(urlEncoded(lines(xml, '\r\n')))}`,
    'SOAP in a field': (xml) => `msg=${urlEncoded(envelope(operation(lines(xml, '&#13;\n  '))))}`,
    'SOAP in a string': (xml) => `<a>${escaped(envelope(operation(lines(xml, '&#xD;\n'))))}</a>`,
  })) {
    // Both the start tag and the end tag begin three bytes before the end of a line.
    const cut = advice.replace(/<\/?Accptr/g, '\0$&').split('\0');
    const xml = cut.reduce((text, rest) => text + ' '.repeat(48 - ((text.length + rest.indexOf('A') + 3) % 48)) + rest);
    const bytes = Buffer.from(wrap(xml));
    t.same([readRequest(bytes).reading.kind, namesAdvice(bytes)], ['advice', true], name);
  }
});

t.test('I5 a copy in base64 beside an advice or a response does not make a batch', async (t) => {
  const host = await scripted(t);
  const advice = host.terminal.begin();
  const withCopy = (xml) => ({ type: 'text/xml', body: `<a><Signed>${base64(xml)}</Signed>${element(xml)}</a>` });
  host.reply = withCopy(approvalOf(advice()));
  await host.post(withCopy(advice()));
  t.same([(await host.post(withCopy(advice(1)))).code, host.calls], ['APPR', 1]);
});
