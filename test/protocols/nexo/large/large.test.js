import t from 'tap';
import { SaxesParser } from 'saxes';
import { run } from '#src/protocols/nexo/large/thread';
import { Terminal } from '#src/simulator/terminal';
import { FORMS, PLAIN, element, envelope } from '../../../rig/forms.js';
import { keySetting, newKey } from '../../../rig/macs.js';
import { rig } from '../../../rig/proxy.js';
import { approvalOf, frameHost, listening } from '../../../rig/wire.js';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { SecurityModule } from '../../../rig/security.js';

const TINY = '<a>1</a>'.repeat(40_000);
const padded = (xml) => xml.replace('<Envt>', `${TINY}$&`);

/** Counts the characters that this thread parses. The terminal and the host here parse none. */
let parsed = 0;
const { write } = SaxesParser.prototype;
SaxesParser.prototype.write = function (chunk) {
  parsed += chunk?.length ?? 0;
  return write.call(this, chunk);
};

async function hostOver(t, scheme, reply) {
  if (scheme === 'tcp') return frameHost(t, ({ text, send }) => send(reply(text)));
  return listening(
    t,
    createServer(async (request, response) => response.end(reply(await text(request)))),
  );
}

for (const [name, scheme, { wrap, unwrap }] of [
  ['plain', 'http', PLAIN],
  ['plain', 'tcp', PLAIN],
  ['behind padding', 'http', { ...PLAIN, wrap: (xml) => ({ body: envelope(element(xml), TINY) }) }],
  ['in a form', 'http', FORMS['form field']],
]) {
  t.test(`H14 nothing large is parsed on the thread that carries authorisations: ${name}, ${scheme}`, async (t) => {
    let edit = (xml) => xml;
    const host = await hostOver(t, scheme, (request) => wrap(edit(padded(approvalOf(unwrap(request))))).body);
    const { terminal, send } = await rig(t, { listen: `${scheme}://127.0.0.1:0` }, { host });
    const step = async (title, message, expected) => {
      parsed = 0;
      const { text, status } = await send(wrap(padded(message)).body, { halfCloses: true });
      t.match(unwrap(text)?.replace(TINY, '') ?? `${status} ${text}`, expected, title);
      t.ok(parsed < TINY.length / 3, `${parsed} characters`);
    };
    const [advice, pending, request] = [
      terminal.begin(),
      terminal.begin(),
      terminal.begin({ kind: 'authorisation' })(),
    ];
    await step('an original', advice(), '>APPR<');
    await step('a replay', advice(1), /ReTrnsmssnCntr>1<.*>APPR</);
    await step('a counter past the limit', advice(9), 'IMSG');
    await step('a broken advice', terminal.begin()().replace('</Tx>', ''), 'PARS');
    await step('a request', request, '>APPR<');
    await step('its copy', request, 'DPMG');
    edit = (xml) => xml.replace('APPR', 'SUSP');
    await step('an unknown outcome', pending(), '>SUSP<');
    await step('its retransmission', pending(1), /TX000002.*>SUSP<|^503/);
  });
}

t.test('H14 S1 a large advice is verified, and its large replay signed', async (t) => {
  const key = newKey({ macAlgorithm: 'MACC' });
  const security = new SecurityModule(key);
  const host = await hostOver(t, 'http', (request) => security.signResponse(padded(approvalOf(request)), request));
  const { terminal, send, metric } = await rig(t, { macKeys: JSON.stringify([keySetting(key)]) }, { host, security });
  const advice = terminal.begin({ card: TINY });
  await send(advice());
  const retransmission = advice(1);
  parsed = 0;
  const replay = await send(retransmission);
  t.ok(parsed < TINY.length / 3);
  t.ok(security.accepts(replay.body, retransmission));
  t.equal(await metric('unverified_originals_total'), 0);
  t.equal((await send(advice(2).replace(/<MAC>..../, '<MAC>AAAA'))).code, 'SECU');
});

t.test('H10 a large response of another kind is not passed on', async (t) => {
  const other = (request) => approvalOf(request).replaceAll('CmpltnAdvc', 'Authstn').replace('</Tx>', `$&${TINY}`);
  const { terminal, code } = await rig(t, {}, { host: await hostOver(t, 'http', other) });
  t.equal(await code(terminal.begin()()), '502');
});

t.test('H14 the thread takes the smallest message first, and the densest fits its heap', async (t) => {
  const done = [];
  const read = async (elements) => {
    const content = Buffer.from(new Terminal().begin({ card: '<a/>'.repeat(elements) })());
    done.push([elements, (await run(content.length, 'readWholeRequest', content, undefined)).advice.counter]);
  };
  await Promise.all([10_000, 260_000, 5000].map(read));
  t.same(done.flat(), [10_000, 0, 5000, 0, 260_000, 0]);
});

t.test('H14 a task that fails quotes nothing, and the next one runs', async (t) => {
  const [failed, next] = await Promise.allSettled([
    run(1e5, 'covered', Buffer.from('no message')),
    run(1e5, 'readWholeReply', Buffer.from('no message')),
  ]);
  t.equal(failed.reason.message, 'the thread for large messages failed (Error)');
  t.equal(next.value.kind, 'none');
  await t.rejects(run(2 ** 30, 'covered', Buffer.alloc(0)), /too many large/, 'I3 and its queue is bounded');
});
