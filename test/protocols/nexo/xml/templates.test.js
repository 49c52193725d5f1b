import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { canonical } from '#src/protocols/nexo/xml/canonical';
import { XmlTemplate, XmlTemplates } from '#src/protocols/nexo/xml/templates';
import { XmlReader } from '#src/protocols/nexo/xml/reader';
import { Terminal } from '#src/simulator/terminal';
import { PLAINLY, SEEDED, choices, text, tree, write } from '../../../rig/trees.js';

function parsed(source) {
  const xml = new XmlReader(Buffer.from(source));
  xml.readAll();
  return xml;
}

const treeOf = (templates, source) => templates.treeOf(source, Buffer.from(source));

/** Everything that can be asked of a tree. */
function told(element) {
  const { name, qualifiedName, attributes, lead, text, contentStart, end, children } = element;
  const byName = children.map((part) => element.child(part.name).contentStart);
  return { name, qualifiedName, attributes, lead, text, contentStart, end, byName, children: children.map(told) };
}

t.test('whatever fits a template is well-formed, and has the tree that the parser gives', async (t) => {
  let fitted = 0;
  const insertion = fc.oneof(
    text,
    fc.constantFrom('1', '22', '\r', '\n', '\x01', '\uFFFE', ']]>', '&amp;', '<!--', '-->', '<A/>'),
  );
  const property = fc.property(
    tree,
    fc.oneof(choices, fc.constant(PLAINLY)),
    fc.array(fc.tuple(fc.nat(), insertion), { minLength: 1, maxLength: 2 }),
    (node, stream, edits) => {
      const model = parsed(write(node, stream));
      const template = new XmlTemplate(model, model.root);
      assert.deepEqual(told(template.trace(model.source)), told(model.root));

      // This answer is remembered for the shape, and must be right for the changed document too.
      canonical(template.trace(model.source), model);

      const pieces = model.source.split(/(?=<\/)/);
      for (const [place, inserted] of edits) pieces[place % pieces.length] += inserted;
      const traced = template.trace(pieces.join(''));
      if (!traced) return;
      fitted += Number(pieces.join('') !== model.source);
      const reference = parsed(pieces.join(''));
      assert.equal(reference.fault, undefined);
      assert.deepEqual(told(traced), told(reference.root));
      assert.equal(canonical(traced, reference), canonical(reference.root, reference));
    },
  );
  t.doesNotThrow(() => fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns * 10 }));
  t.ok(fitted > 50, `${fitted} changed documents fitted`);
});

t.test('a shape that keeps coming is learnt, and a broken one never is', async (t) => {
  const terminal = new Terminal();
  const templates = new XmlTemplates();
  const broken = terminal.begin()(1).replace('</Tx>', '');
  for (const message of [terminal.begin()(), broken])
    for (let count = 0; count < 200; count++) treeOf(templates, message);
  const next = terminal.begin({ amount: '1234567.00', reference: 'é' })();
  t.strictSame(told(treeOf(templates, next)), told(parsed(next).root));
  t.equal(treeOf(templates, broken), undefined);
});

t.test('a document of very many values is left to the parser', async (t) => {
  for (const [values, isLearnt] of [
    [399, true],
    [1700, false],
  ]) {
    const source = `<r>${'<a></a>'.repeat(values)}</r>`;
    const templates = new XmlTemplates();
    for (let count = 0; count < 200; count++) treeOf(templates, source);
    const traced = treeOf(templates, source);
    t.strictSame(traced && told(traced), isLearnt ? told(parsed(source).root) : undefined);
  }
});
