import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import t from 'tap';
import { provesNoRuleApplies, readRequest } from '#src/protocols/nexo/read-request';
import { Terminal } from '#src/simulator/terminal';
import { FORMS, PLAIN, ROOT, base64, element, envelope, escaped, multipart, urlEncoded } from '../../../rig/forms.js';
import { MIME, STATED_MIME } from '../../../rig/mime.js';
import { rig } from '../../../rig/proxy.js';
import { approvalOf, dial, framed, listening } from '../../../rig/wire.js';

const diagnostic = new Terminal().begin({ kind: 'authorisation' })().replaceAll('AuthstnReq', 'DgnstcReq');
const untyped = (wrap) => (xml) => ({ type: 'text/plain', body: wrap(xml) });
const WRAPPERS = {
  plain: PLAIN.wrap,
  'byte order mark': untyped((xml) => `\uFEFF${xml}`),
  ...Object.fromEntries(Object.entries(FORMS).map(([name, { wrap }]) => [name, wrap])),
  'a field with a long name': untyped((xml) => `transaction_message=${urlEncoded(xml)}`),
  'a field with no name': untyped((xml) => encodeURIComponent(`\uFEFF${xml}`)),
  'a field in base64': untyped((xml) => `payload=${urlEncoded(base64(xml))}`),
  'base64 alone': untyped((xml) => base64(xml, 76)),
  'a preamble': untyped((xml) => `Voilà, a message in several parts.${multipart([[ROOT, xml]]).body}`),
  'the longest preamble': untyped((xml) => `${'x'.repeat(1022)}\n--b\n\n${xml}\n--b--`),
  'a part whose root is named like a message': (xml) => multipart([[ROOT, `<AccptrSvc>${element(xml)}</AccptrSvc>`]]),
  'a quotation first': untyped((xml) => `<a><b>${base64(diagnostic)}</b>${element(xml)}</a>`),
  'a quotation before the header': untyped((xml) =>
    envelope(element(xml).replace('<Hdr>', `<Note>${escaped(diagnostic)}</Note>$&`)),
  ),
  ...MIME,
  ...STATED_MIME,
};

t.test('I1 I5 no start of an advice lets it pass, in any wrapper and under any content type', async (t) => {
  for (const [name, wrap] of Object.entries(WRAPPERS)) {
    const { type: own, body } = wrap(new Terminal().begin({ reference: 'Café €' })());
    const bytes = Buffer.from(body);
    for (const [type, length] of [
      [own, bytes.length],
      [name in STATED_MIME ? own : undefined, 'chunked'],
    ]) {
      const head = { headers: type ? ['Content-Type', type] : [], length };
      const passing = [...bytes.keys()].filter((cut) => provesNoRuleApplies(head, bytes.subarray(0, cut)));
      t.same(
        [readRequest(bytes, undefined, type).reading.kind, passing],
        ['advice', []],
        `${name}, ${type}, ${length}`,
      );
    }
  }
});

t.test('I2 nor does a broken wrapper', async (t) => {
  const bytes = Buffer.from(`<a><b></c><b>${escaped(new Terminal().begin()())}</b></a>`);
  t.equal(readRequest(bytes).reading.kind, 'advice');
  t.notOk([...bytes.keys()].some((cut) => provesNoRuleApplies({ headers: [] }, bytes.subarray(0, cut))));
});

t.test('I5 nor does a long wrapper, unless the body states a length that no advice may have', async (t) => {
  const start = Buffer.from(`<Envelope><Header>${'x'.repeat(900_000)}`);
  const passes = (length) => provesNoRuleApplies({ headers: [], length }, start);
  t.same([passes('chunked'), passes(2 ** 20), passes(2 ** 20 + 1)], [false, false, true]);
});

t.test('D3 what can be no wrapper, or holds another message, is still known by its start', async (t) => {
  const wrapped = envelope(element(diagnostic)).slice(0, -100);
  const others = ['{"a":', '\r\n{"a":', '[ {"a":', '\x08\x01\x12', '<html>', '\r\n<html>', 'text '.repeat(210)];
  for (const start of [...others.map((other) => `${other} `), diagnostic.slice(0, -100), wrapped])
    t.ok(provesNoRuleApplies({ headers: [], length: 'chunked' }, Buffer.from(start)), start.slice(0, 20));
});

const chunk = (bytes) => Buffer.concat([Buffer.from(`${bytes.length.toString(16)}\r\n`), bytes, Buffer.from('\r\n')]);
const head = (type, length) => Buffer.from(`POST / HTTP/1.1\r\nHost: a\r\nContent-Type: ${type}\r\n${length}\r\n\r\n`);
/** Each gives the two writes of a message that is cut after `at` bytes. */
const CARRIERS = {
  'a stated length': (type, bytes, at) => [
    [head(type, `Content-Length: ${bytes.length}`), bytes.subarray(0, at)],
    [bytes.subarray(at)],
  ],
  chunks: (type, bytes, at) => [
    [head(type, 'Transfer-Encoding: chunked'), chunk(bytes.subarray(0, at))],
    [chunk(bytes.subarray(at)), chunk(Buffer.alloc(0))],
  ],
  frames: (_type, bytes, at) => [[framed(bytes).subarray(0, at)], [framed(bytes).subarray(at)]],
};

for (const [carrier, cut] of Object.entries(CARRIERS)) {
  t.test(`I1 I5 a retransmission that is cut anywhere is not forwarded: ${carrier}`, async (t) => {
    let calls = 0;
    const server = createServer((request, response) => {
      calls += 1;
      void buffer(request).then(() => response.end(approvalOf(advice())));
    });
    const listen = `${carrier === 'frames' ? 'tcp' : 'http'}://127.0.0.1:0`;
    const { terminal, send, proxy } = await rig(t, { listen }, { host: await listening(t, server) });
    const advice = terminal.begin({ reference: 'Café' });
    await send(advice());
    const line = await dial(t, proxy.url);
    for (const [name, wrap] of Object.entries(WRAPPERS)) {
      const isStated = name in STATED_MIME;
      if (isStated && carrier === 'frames') continue;
      const { length } = Buffer.from(wrap(advice(1)).body);
      for (let at = 1; at < length; at += 1 + (at >> 1)) {
        const { type, body } = wrap(advice(1));
        line.text = '';
        for (const pieces of cut(isStated ? type : 'text/plain', Buffer.from(body), at)) {
          line.socket.write(Buffer.concat(pieces));
          for (let turn = 0; turn < 3; turn++) await nextTurn();
        }
        await line.sees(/APPR.*Document>/);
      }
      t.equal(calls, 1, name);
    }
  });
}
