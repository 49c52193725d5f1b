import fc from 'fast-check';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { readAdvice } from '#src/protocols/nexo/advice';
import { Message, adviceTypeOf, findMessage, asciiFromUtf16 } from '#src/protocols/nexo/message';
import { NexoProtocol } from '#src/protocols/nexo/protocol';
import { TEST_PAN, Terminal } from '#src/simulator/terminal';
import { rig } from '../../../rig/proxy.js';
import { SEEDED, choices, tree, write } from '../../../rig/trees.js';

const terminal = new Terminal('POI-0001', () => 0);
const SECRET = `Q${TEST_PAN}`;
const SCRAPS = [
  ...'< > </ /> & ; " = : <!-- --> <![CDATA[ ]]> <? ?> \0 \r é \uFEFF &#0; <Hdr> </Hdr> <Document>'.split(' '),
  ...['<X>', '</X>', '&X;', '<a X="" X="">', '<a X>', '<?X', '<!DOCTYPE X>', '<X:X:X/>', '&#X;', '<?xml X="X"?>'].map(
    (scrap) => scrap.replaceAll('X', SECRET),
  ),
];

const whole = fc
  .record({
    kind: fc.constantFrom('completion', 'reversal', 'cancellation'),
    lead: fc.constantFrom('', '', '\uFEFF', '\uFEFF\uFEFF', '\r\n\r\n', '\uFEFF \n', '<!-- é -->'),
    before: fc.constantFrom('', '', '<Xtnsn>é</Xtnsn>', '<Xtnsn><Hdr/></Xtnsn>', '<!-- <AccptrDgnstcReq> -->'),
    card: tree,
    stream: choices,
  })
  .map(({ kind, lead, before, card, stream }) => {
    const text = terminal.begin({ kind, card: write(card, stream) })(1);
    return Buffer.from(lead + text.replace('<Accptr', `${before}<Accptr`));
  });

const edit = fc.record({
  at: fc.nat(1500),
  cut: fc.constantFrom(0, 0, 1, 7, 60, 5000),
  put: fc.constantFrom('', ...SCRAPS),
});
const mutated = fc.tuple(whole, fc.array(fc.noBias(edit), { minLength: 1, maxLength: 3 })).map(([bytes, edits]) =>
  edits.reduce((rest, { at, cut, put }) => {
    const start = at % (rest.length + 1);
    return Buffer.concat([rest.subarray(0, start), Buffer.from(put), rest.subarray(start + cut)]);
  }, bytes),
);

/** The advice, the reason why it cannot be read, or undefined if the bytes hold none. */
function read(bytes) {
  const message = findMessage(asciiFromUtf16(bytes) ?? bytes);
  const type = message instanceof Message ? adviceTypeOf(message) : undefined;
  return type && readAdvice(message, type);
}

t.test('I2 no damage makes the reader throw, and its causes quote nothing', async (t) => {
  const causes = new Set();
  fc.assert(
    fc.property(mutated, (bytes) => {
      const advice = read(bytes);
      if (typeof advice === 'string') causes.add(advice.replace(/, at character \d+$/, ''));
    }),
    { ...SEEDED, numRuns: SEEDED.numRuns * 10 },
  );
  t.ok(causes.size > 10, `${causes.size} causes were met`);
  t.same(
    [...causes].filter((cause) => /Q4|\d{4}|POI|Accptr|Cmpltn|Envt|é/.test(cause)),
    [],
  );
});

t.test('I2 an advice that is cut short anywhere is never read as whole', async (t) => {
  const bytes = Buffer.from(terminal.begin({ card: '<Nm>é€</Nm>' })(1));
  t.type(read(bytes), 'object');
  t.same(
    [...bytes.keys()].filter((length) => typeof read(bytes.subarray(0, length)) === 'object'),
    [],
  );
});

t.test('I2 a damaged advice is either read or refused, and never passes unread', async (t) => {
  const { send, host, metric } = await rig(t);
  const passed = () => metric('messages_total', { decision: 'passed' });
  let refused = 0;
  for (const bytes of fc.sample(mutated, SEEDED)) {
    const advice = read(bytes);
    if (advice === undefined) continue;
    const calls = host.calls;
    const { code, text } = await send(bytes);
    if (typeof advice !== 'string') continue;
    refused += 1;
    // Damage can make `Document` look like a wrapper, in which the proxy makes no reply.
    if (!['PARS', '400', '415'].includes(code) || host.calls > calls || /(?:<AddtlInf>|^PARS)[^<]*Q4/.test(text))
      t.fail(`answered ${code}`, { sent: bytes.toString() });
  }
  t.ok(refused > 50, `${refused} were refused`);
  t.equal(await passed(), 0);
});

t.test('I1 no start of an advice is ignored', async (t) => {
  const protocol = new NexoProtocol({}, systemClock);
  const wide = whole.map((bytes) => Buffer.from(bytes.toString(), 'utf16le'));
  fc.assert(
    fc.property(fc.oneof(whole, mutated, wide), (bytes) => {
      fc.pre(read(bytes) !== undefined);
      for (let length = 0; length < Math.min(bytes.length, 420); length += 1) {
        const start = bytes.subarray(0, length);
        if (protocol.ignores({ headers: [] }, start))
          throw new Error(`ignored: ${JSON.stringify(start.toString('latin1'))}`);
      }
    }),
    { ...SEEDED, endOnFailure: true },
  );
  t.ok(protocol.ignores({ headers: [] }, Buffer.from('<html><body>')), 'what is plainly foreign is');
});
