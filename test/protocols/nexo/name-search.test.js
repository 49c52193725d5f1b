import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { ElementNameSearch } from '#src/protocols/nexo/name-search';
import { TEST_PAN } from '#src/simulator/terminal';
import { FORMS, ROOT, base64, element, envelope, escaped, multipart, urlEncoded } from '../../rig/forms.js';
import { rig } from '../../rig/proxy.js';
import { over } from '../../rig/transports.js';
import { SEEDED } from '../../rig/trees.js';

const json = (name) => JSON.stringify({ Document: { [name]: { PAN: TEST_PAN } } });
const ADVICE = json('AccptrCmpltnAdvc');

/** How a message is counted. */
async function decisionOn({ send, metric }, message, options) {
  const counts = () => Promise.all(['passed', 'unprotected'].map((decision) => metric('messages_total', { decision })));
  const before = await counts();
  await send(message, options);
  const [passed, unprotected] = (await counts()).map((count, index) => count - before[index]);
  return 'passed'.repeat(passed) + 'unprotected'.repeat(unprotected);
}

t.test("I6 an advice's name is found wherever the bytes are split, and a response's never is", async (t) => {
  const names = { AccptrCmpltnAdvc: true, accptrCxlAdvc: true, AccptrCmpltnAdvcRspn: false, AccptrCxlAdvcRspn: false };
  const padding = fc.nat(90).map((length) => '"'.repeat(length));
  const name = fc.constantFrom(...Object.keys(names));
  const lengths = fc.array(fc.oneof(fc.nat(3), fc.nat(120)), { maxLength: 80 });
  const property = fc.property(padding, name, padding, fc.constantFrom('utf8', 'utf16le'), lengths, (...input) => {
    const [before, name, after, encoding, lengths] = input;
    let rest = Buffer.from(before + name + after, encoding);
    const search = new ElementNameSearch('advice');
    for (const length of [...lengths, Infinity]) {
      search.add(rest.subarray(0, length));
      rest = rest.subarray(length);
    }
    return search.holdsName() === names[name];
  });
  t.doesNotThrow(() => fc.assert(property, { ...SEEDED, numRuns: 5000 }));
});

t.test('I6 so it is in base64, at any alignment and across lines', async (t) => {
  const names = { AccptrCmpltnAdvc: true, AccptrCxlAdvc: true, AccptrCmpltnAdvcRspn: false, AccptrCxlAdvcRspn: false };
  const spelling = fc.record({
    name: fc.constantFrom(...Object.keys(names)),
    before: fc.oneof(fc.nat(80), fc.integer({ min: 1400, max: 3300 })),
    encoding: fc.constantFrom('utf8', 'utf16le'),
    width: fc.constantFrom(60, 64, 76, Infinity),
    lineBreak: fc.constantFrom('\n', '\r\n      ', '&#xD;\n', '\\r\\n', '%0D%0A'),
    step: fc.integer({ min: 1, max: 300 }),
  });
  const property = fc.property(spelling, ({ name, before, encoding, width, lineBreak, step }) => {
    const xml = Buffer.from(`${' '.repeat(before)}<${name}>${' '.repeat(700)}`, encoding);
    const bytes = Buffer.from(`{"data":"${base64(xml, width, lineBreak)}"}`);
    const search = new ElementNameSearch('advice');
    for (let at = 0; at < bytes.length; at += step) search.add(bytes.subarray(at, at + step));
    return search.holdsName() === names[name];
  });
  t.doesNotThrow(() => fc.assert(property, { ...SEEDED, numRuns: 5000 }));

  const started = await rig(t);
  const advice = base64(started.terminal.begin()());
  for (const unread of [`{"advice":"${advice}"}`, `<a data="${advice}"/>`, `<a><b>${advice}</b><b>${advice}</b></a>`])
    t.equal(await decisionOn(started, unread), 'unprotected');
});

t.test('I6 an advice that passes unread is counted, and logged without its content', async (t) => {
  for (const schemes of [
    ['http', 'http'],
    ['http', 'tcp'],
    ['tcp', 'tcp'],
  ]) {
    const started = await over(...schemes)(t);
    for (const message of [ADVICE, `${'x'.repeat(3e6)}${ADVICE}`]) {
      t.equal(await decisionOn(started, message), 'unprotected', schemes.join(' to '));
      t.equal(started.host.received.at(-1).body.length, message.length);
    }
    t.equal(await decisionOn(started, json('AccptrAuthstnReq')), 'passed');
    t.equal(started.lines.filter(({ decision }) => decision === 'unprotected').length, 2);
    t.notMatch(JSON.stringify(started.lines), TEST_PAN);
  }
});

t.test('I6 D3 so is a wrapper with several messages', async (t) => {
  const started = await rig(t);
  const [first, second] = [started.terminal.begin({ kind: 'authorisation' })(), started.terminal.begin()()];
  for (const batch of [
    envelope(element(first) + element(second)),
    `<a><b>${escaped(first)}</b><b>${escaped(second)}</b></a>`,
    `<a>${element(first)}<b>${escaped(second)}</b></a>`,
    `a=${urlEncoded(second)}&b=${urlEncoded(second)}`,
    multipart([first, second].map((xml) => [ROOT, xml])).body,
  ]) {
    t.equal(await decisionOn(started, batch), 'unprotected');
    t.equal(started.host.received.at(-1).body.toString(), batch);
  }
});

t.test('I6 and a body in an encoding that cannot be undone', async (t) => {
  const started = await rig(t);
  const encoded = (body, encoding) => decisionOn(started, body, { headers: { 'Content-Encoding': encoding } });
  t.equal(await encoded('opaque', 'compress'), 'unprotected');
  t.equal(await encoded(gzipSync(gzipSync('twice')), 'gzip, gzip'), 'unprotected');
  t.equal(await encoded(gzipSync('damaged').subarray(0, -9), 'gzip'), 'unprotected');
  t.equal(await encoded(gzipSync(ADVICE), 'gzip'), 'unprotected');
  t.equal(await encoded(gzipSync('other'), 'gzip'), 'passed');
  t.equal(await encoded('', 'compress'), 'passed');
});

t.test('I6 what holds no advice raises no alarm', async (t) => {
  const started = await rig(t);
  const diagnostic = started.terminal.begin({ kind: 'authorisation' })().replaceAll('AuthstnReq', 'DgnstcReq');
  started.host.next(() => ({ status: 200, headers: {}, body: '<definitions><element name="AccptrCmpltnAdvc"/>' }));
  t.equal(await decisionOn(started, '', { method: 'GET', path: '/AccptrCmpltnAdvc?wsdl' }), 'passed');
  t.equal(await decisionOn(started, json('AccptrCmpltnAdvcRspn')), 'passed');
  t.equal(await decisionOn(started, FORMS['SOAP string'].wrap(diagnostic).body), 'passed');
  t.equal(await decisionOn(started, diagnostic, { headers: { 'Content-Encoding': 'UTF-8' } }), 'passed');
  t.equal(await decisionOn(started, FORMS['form field'].wrap(started.terminal.begin()()).body), '', 'it is read');
});
