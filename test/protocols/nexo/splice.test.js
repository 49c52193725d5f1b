import fc from 'fast-check';
import { SaxesParser } from 'saxes';
import t from 'tap';
import { reread } from '#src/protocols/nexo/message';
import { spliceHeader } from '#src/protocols/nexo/compose';
import { SEEDED, choices, text, tree, write } from '../../rig/trees.js';

const NOW = '2031-01-02T03:04:05.678Z';
const REPLACED = ['ReTrnsmssnCntr', 'CreDtTm'];
const FIELDS = ['MsgFctn', 'PrtcolVrsn', 'XchgId', ...REPLACED, 'InitgPty'];
const FRESH = /<((?:\w+:)?(?:ReTrnsmssnCntr|CreDtTm))(?: xmlns:p="u")?>(?:777|2031-[^<]*)<\/\1>/g;

/** A response in any spelling, and the same text without the two fields. */
const response = fc
  .record({
    names: fc.oneof(fc.subarray(FIELDS, { minLength: 1 }), fc.shuffledSubarray(FIELDS, { minLength: 1 })),
    value: text,
    body: tree,
    lead: fc.constantFrom('', '\uFEFF', '\r\n<?xml version="1.0"?>\r\n', '<!-- é😀 -->'),
    gap: fc.constantFrom('', '\r\n  ', '<!-- <CreDtTm>é</CreDtTm> -->'),
    tail: fc.constantFrom('', '\n', '\0\0'),
    encoding: fc.constantFrom('utf8', 'latin1'),
    stream: choices,
  })
  .map(({ names, value, body, lead, gap, tail, encoding, stream }) => {
    const fields = names.map((name) => ({ name, xml: write({ name, attributes: {}, text: value }, stream) }));
    const rest = `<CmpltnAdvcRspn><CreDtTm>the body's own</CreDtTm>${write(body, stream)}</CmpltnAdvcRspn>`;
    const bytes = (shown) => {
      const header = fields.map(({ name, xml }) => gap + (shown(name) ? xml : '')).join('');
      const message = `<AccptrCmpltnAdvcRspn><Hdr>${header}${gap}</Hdr>${rest}</AccptrCmpltnAdvcRspn>`;
      const whole = `${lead}<Document xmlns:p="u" xmlns:ns2="v">${message}</Document>${tail}`;
      return Buffer.from(encoding === 'utf8' ? whole : whole.replace(/^\uFEFF/, '').replace(/[€😀]/gu, 'ü'), encoding);
    };
    return { held: bytes(() => true), kept: bytes((name) => !REPLACED.includes(name)) };
  });

t.test('A4 the splice changes two header fields, and keeps every other byte', async (t) => {
  fc.assert(
    fc.property(response, fc.constantFrom('777', undefined), ({ held, kept }, counter) => {
      const spliced = spliceHeader(reread(held), counter, NOW);
      const message = reread(spliced);
      // A strict parser of its own, which also checks that each prefix is declared.
      const { source } = message.xml;
      new SaxesParser({ xmlns: true }).write(source.slice(source.indexOf('<'), source.lastIndexOf('>') + 1)).close();
      return (
        message.readRest() === undefined &&
        message.header.counter === counter &&
        message.header.createdAt === NOW &&
        spliced.toString('latin1').replace(FRESH, '') === kept.toString('latin1')
      );
    }),
    { ...SEEDED, numRuns: SEEDED.numRuns * 5 },
  );
  t.pass('for every spelling tried');
});
