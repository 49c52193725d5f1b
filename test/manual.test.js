import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { pathOf, read } from './ops/files.js';

const filesIn = (folder, pattern) =>
  readdirSync(pathOf(folder), { recursive: true })
    .filter((name) => pattern.test(name) && !name.includes('node_modules'))
    .map((name) => `${folder}/${name}`);
const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture);
const withoutCode = (text) => text.replace(/^ *```.*?^ *```/gms, '');

const DOCS = filesIn('docs', /\.md$/);
const PAGES = ['README.md', 'CHANGELOG.md', 'test/README.md', ...DOCS];

/** As GitHub makes them. */
const anchorsOf = (text) =>
  captures(withoutCode(text), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(link, from) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(from), path) : from;
  return existsSync(target) && (anchor === undefined || anchorsOf(readFileSync(target, 'utf8')).includes(anchor));
}

function brokenLinksIn(file) {
  const links = captures(withoutCode(readFileSync(file, 'utf8')), /(?:\]\(|src=")([^)"]+)/g);
  return links.filter((link) => !link.startsWith('https:') && !leadsSomewhere(link, file));
}

t.test('every link of the manual leads to a file and a heading', async (t) => {
  for (const page of PAGES) t.same(brokenLinksIn(pathOf(page)), [], page);
});

t.test('a link to a missing file or heading is found', async (t) => {
  const folder = t.testdir({ 'a.md': '# A `b`?\n[1](#a-b) [2](#c) [3](b.md) [4](a.md#d)\n```sh\n# c\n```\n' });
  t.same(brokenLinksIn(join(folder, 'a.md')), ['#c', 'b.md', 'a.md#d']);
});

t.test('every page that the code or a deployment file names is there', async (t) => {
  const files = [...filesIn('src', /\.tsx?$/), ...filesIn('config', /\.(yaml|json|service|socket)$/)];
  const links = files.flatMap((file) => captures(read(file), /\b(docs\/[\w-]+\.md(?:#[\w-]+)?)/g));
  t.same(
    links.filter((link) => !leadsSomewhere(link, pathOf('README.md'))),
    [],
  );
});

t.test('the README leads to every page', async (t) => {
  t.same(captures(read('README.md'), /^(?:\| |Contributors .*?)\[.*?\]\((docs\/.*?)\)/gm).sort(), DOCS.toSorted());
});

t.test('every rule that a comment or a test cites is defined', async (t) => {
  const defined = captures(read('docs/rules.md') + read('docs/qospay.md'), /^(?:\| |\*\*)([A-Z]\d+)\b/gm);
  const code = [...filesIn('src', /\.tsx?$/), ...filesIn('test', /\.js$/)].map(read).join('\n');
  const citations = captures(code, /(?:\(|test\(['"`])((?:[ADHIKMQRSU]\d\d?\b,? ?)+)/g);
  const cited = new Set(citations.flatMap((citation) => citation.match(/\w+/g)));
  t.ok(cited.has('A4'), 'citations are found');
  t.same(
    [...cited].filter((rule) => !defined.includes(rule)),
    [],
  );
});

t.test("the changelog and the commands in the manual name the package's version", async (t) => {
  const { version } = JSON.parse(read('package.json'));
  t.equal(captures(read('CHANGELOG.md'), /^## (\d.*)/gm)[0], version);
  const named = captures(DOCS.map(read).join('\n'), /(?:nexo-once[:-]|newTag: )(\d+\.\d+\.\d+)/g);
  t.same([...new Set(named)], [version]);
});
