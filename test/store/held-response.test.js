import fc from 'fast-check';
import t from 'tap';
import { packResponse, unpackResponse } from '#src/store/keyring';
import { Terminal } from '#src/simulator/terminal';
import { SEEDED, choices, tree, write } from '../rig/trees.js';

t.test('A4 any bytes come back from the stored form exactly', async (t) => {
  const soup = fc.string({
    unit: fc.constantFrom('<', '>', '/', '</', '/>', '<a', '</a>', 'a', 'ab', ' ', '\0', '\n', 'é'),
    maxLength: 30,
  });
  const content = fc
    .oneof(
      soup,
      soup,
      fc.uint8Array(),
      fc.tuple(tree, choices).map((parts) => write(...parts)),
    )
    .map((given) => Buffer.from(given));
  const property = fc.property(content, (bytes) =>
    unpackResponse(packResponse({ label: 'text/xml', content: bytes })).content.equals(bytes),
  );
  t.doesNotThrow(() => fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns * 50 }));
});

t.test('a long message takes under half of its size, and comes back', async (t) => {
  const content = Buffer.from(new Terminal().begin()() + ' '.repeat(2000));
  const packed = packResponse({ label: '', content });
  t.ok(packed.length < content.length * 0.5);
  t.same(unpackResponse(packed).content, content);
});
