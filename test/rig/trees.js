import fc from 'fast-check';

export const SEEDED = { seed: 20022, numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

const name = fc.constantFrom('A', 'B', 'Amt', 'Id', 'é');
export const text = fc.string({
  unit: fc.constantFrom('a', '0', ' ', '&', '<', '>', '"', "'", ']', '/', 'é', '€', '😀'),
  maxLength: 6,
});
const attributes = fc.dictionary(fc.constantFrom('x', 'y', 'Ccy'), text, { noNullPrototype: true });

/** Elements with either a value or children. */
export const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 3 },
    fc.record({ name, attributes: fc.oneof(fc.constant({}), attributes), text }),
    fc.record({
      name,
      attributes: fc.oneof(fc.constant({}), attributes),
      children: fc.array(tie('tree'), { minLength: 1, maxLength: 3 }),
    }),
  ),
}));

/** An endless source of choices. */
export const choices = fc.infiniteStream(fc.nat(5));
export const PLAINLY = { next: () => ({ value: 0 }) };

/** Writes a tree, making each free choice of spelling from `stream`. Zero is the plain choice. */
export function write(node, stream) {
  const pick = (...options) => options[stream.next().value % options.length];
  const reference = (character) => `&#${character.codePointAt(0)};`;
  const escape = (value, special) =>
    value.replace(/./gsu, (character) =>
      special.includes(character) ? reference(character) : pick(character, character, reference(character)),
    );
  const gap = () => pick('', '', '\n  ', '\r\n', '<!-- <a/> -->', ' <?pi?> ');
  const prefix = pick('', '', 'p:', 'ns2:');
  const pairs = Object.entries(node.attributes).map(([key, value]) => ` ${key}="${escape(value, '&<"')}"`);
  const start = `<${prefix}${node.name}${pick(pairs, pairs.toReversed()).join('')}${pick('', '', ' xmlns:p="u"', ' ')}`;
  const content = node.children
    ? node.children.map((part) => gap() + write(part, stream)).join('') + gap()
    : pick(escape(node.text, '&<>'), node.text.includes(']]>') ? escape(node.text, '&<>') : `<![CDATA[${node.text}]]>`);
  return content === '' && pick(false, true)
    ? `${start}/>`
    : `${start}>${content}</${prefix}${node.name}${pick('', '', ' ')}>`;
}
