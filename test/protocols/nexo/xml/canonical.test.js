import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { canonical } from '#src/protocols/nexo/xml/canonical';
import { XmlReader } from '#src/protocols/nexo/xml/reader';
import { PLAINLY, SEEDED, choices, tree, write } from '../../../rig/trees.js';

function matchOf(source) {
  const xml = new XmlReader(Buffer.from(source));
  xml.readAll();
  assert.equal(xml.fault, undefined);
  return canonical(xml.root, xml);
}

t.test('A3 every spelling of a body has one match', async (t) => {
  const property = fc.property(
    tree,
    choices,
    (node, stream) => matchOf(write(node, stream)) === matchOf(write(node, PLAINLY)),
  );
  t.doesNotThrow(() => fc.assert(property, SEEDED));
});

t.test('A3 two bodies match only if they are the same, and the match loses nothing', async (t) => {
  const plain = (node) => JSON.parse(JSON.stringify(node));
  const apart = fc.property(
    tree,
    tree,
    (one, other) =>
      (matchOf(write(one, PLAINLY)) === matchOf(write(other, PLAINLY))) === isDeepStrictEqual(plain(one), plain(other)),
  );
  t.doesNotThrow(() => fc.assert(apart, SEEDED));

  const asTree = ({ name, attributes = [], children, text }) => ({
    name,
    attributes: Object.fromEntries(attributes.map(({ name, value }) => [name, value])),
    ...(children.length > 0 ? { children: children.map(asTree) } : { text }),
  });
  const reversible = fc.property(tree, choices, (node, stream) => {
    const xml = new XmlReader(Buffer.from(matchOf(write(node, stream))));
    xml.readAll();
    assert.deepEqual(asTree(xml.root), plain(node));
  });
  t.doesNotThrow(() => fc.assert(reversible, SEEDED));
});

t.test('A3 near misses', async (t) => {
  for (const [one, other] of [
    ['<a>1</a>', '<a> 1</a>'],
    ['<a></a>', '<a> </a>'],
    ['<a><b/></a>', '<a>&lt;b>&lt;/b></a>'],
    ['<a><b/><c/></a>', '<a><b><c/></b></a>'],
    ['<a>x<b/></a>', '<a><b/>x</a>'],
    ['<a x="1" y="2"/>', '<a x=\'1" y="2\'/>'],
  ]) {
    t.not(matchOf(one), matchOf(other), `${one} ${other}`);
  }
  t.equal(
    matchOf('<a><b/><c   ></c></a>'),
    '<a><b></b><c></c></a>',
    'a shorter and a longer spelling do not cancel out',
  );
  t.equal(matchOf('<a i:type="p:T"/>'), matchOf('<a xsi:type="q:T"/>'));
});
