import fc from 'fast-check';
import t from 'tap';
import { BatchReader } from '#src/protocols/nexo/batch/reader';
import { inQuotedPrintable } from '#src/protocols/nexo/wrappers/layer';
import { TEST_PAN } from '#src/simulator/terminal';
import { FORMS, PLAIN, base64, element, envelope, multipart, operation, urlEncoded } from '../../../rig/forms.js';
import { batch, batchOfSets, cancellationOf, reversalOf, transaction } from '../../../rig/sales.js';
import { SEEDED } from '../../../rig/trees.js';

/** `sizes` are those of the pieces, in turn. */
function read(body, type, sizes = [65_536]) {
  const [bytes, reader, items] = [Buffer.from(body), new BatchReader('request', type), []];
  for (let at = 0, turn = 0; ; turn++) {
    const piece = at < bytes.length ? bytes.subarray(at, (at += sizes[turn % sizes.length])) : undefined;
    const step = reader.read(piece);
    items.push(...step.items);
    if (step.fault !== undefined || !piece) return { items, fault: step.fault };
  }
}
const summaries = ({ items }) => items.flatMap(({ summary }) => summary ?? []);

const WRAPPERS = {
  plain: PLAIN,
  ...FORMS,
  base64: { wrap: (xml) => ({ body: base64(xml, 64, '\n') }) },
  'base64 in a form': { wrap: (xml) => ({ body: `a=1&msg=${urlEncoded(base64(xml))}&z=2` }) },
  'quoted-printable': {
    wrap: (xml) =>
      multipart([['Content-Transfer-Encoding: quoted-printable', inQuotedPrintable(Buffer.from(xml), '\r\n')]]),
  },
  'CDATA in pieces': {
    wrap: (xml) => ({ body: envelope(operation(xml.replace(/[^]{1,999}/g, '<![CDATA[$&]]>'))) }),
  },
};

t.test('M3 a batch reads alike in every wrapper, wherever it is cut', async (t) => {
  const entries = Array.from({ length: 90 }, (_, index) => transaction({ ref: `é à+${index}%41&<]]>` }));
  const xml = batch(entries);
  const expected = read(xml);
  t.same(
    summaries(expected).map(({ txRef }) => txRef),
    entries.map(({ ref }) => ref),
  );
  t.notMatch(JSON.stringify(expected), TEST_PAN);
  for (const [name, { wrap }] of Object.entries(WRAPPERS)) {
    const { body, type } = wrap(xml);
    const cuts = [
      [1],
      ...fc.sample(fc.array(fc.integer({ min: 1, max: 3000 }), { minLength: 1 }), { ...SEEDED, numRuns: 6 }),
    ];
    const wrong = cuts.filter((sizes) => JSON.stringify(read(body, type, sizes)) !== JSON.stringify(expected));
    t.same(wrong, [], name);
    const small = wrap(batch(entries.slice(0, 1)));
    t.same(summaries(read(small.body, small.type)), summaries(expected).slice(0, 1), `${name}, with one entry`);
  }
  const spellings = {
    'ISO-8859-1': Buffer.from(xml, 'latin1'),
    'a byte order mark and CRLF': `\uFEFF${xml.replaceAll('><', '>\r\n  <')}`,
    prefixes: xml.replace(/<(\/?)(?=\w)/g, '<$1n:').replace('xmlns=', 'xmlns:n='),
    'character references': xml.replaceAll('é', '&#233;').replaceAll('à', '&#xE0;'),
    'padding with NUL': `${xml}\0\0\0`,
    'a long header before it': envelope(element(xml), '<x>y</x>'.repeat(5000)),
  };
  for (const [name, body] of Object.entries(spellings)) t.same(read(body), expected, name);
});

t.test('M3 entries have their types, and inherit what they leave out', async (t) => {
  const sale = transaction();
  const bare = { poi: undefined, merchant: undefined, kind: undefined, currency: undefined };
  const common = { poi: 'T9', merchant: 'M9', kind: 'RFND', currency: 'GBP' };
  const sets = [
    {
      common,
      entries: [transaction(bare), sale, reversalOf(sale), cancellationOf(sale), transaction({ success: false })],
    },
    { entries: [transaction(bare)] },
  ];
  t.same(
    summaries(read(batchOfSets(sets))).map(({ poi, type, currency }) => `${poi} ${type} ${currency}`),
    ['T9 refund GBP', 'T1 sale EUR', 'T1 reversal EUR', 'T1 cancellation EUR', 'T1 failed EUR', 'GATEWAY sale null'],
  );
  const asRequest = (captures) =>
    batch([sale]).replaceAll('Cmpltn>', 'AuthstnReq>').replace('<TxTp>', `<TxCaptr>${captures}</TxCaptr>$&`);
  t.same(
    [true, false].map((captures) => summaries(read(asRequest(captures))).length),
    [1, 0],
  );
});

t.test('M3 what cannot be read is named, and is not quoted', async (t) => {
  const xml = batch([transaction(), transaction()]);
  const last = xml.lastIndexOf('<TxSucss>');
  const withAtEnd = (more) => xml.slice(0, last) + more + xml.slice(last);
  for (const [body, fault, entries] of [
    [xml.slice(0, last), /ends too soon/, 1],
    [withAtEnd(`</${TEST_PAN}>`), /close tag|tag name/, 1],
    [withAtEnd('<a>'.repeat(100)), /nested more than 64/, 1],
    [withAtEnd('<a/>'.repeat(100_000)), /an entry has more than/, 1],
    [withAtEnd(`<!--${'x'.repeat(400_000)}`), /an entry has more than/, 1],
    [envelope(element(xml) + element(xml)), /not one batch/, 0],
    [envelope(element(batch(Array.from({ length: 50 }, transaction))) + element(xml)), /not one batch/, 50],
    [envelope(element(batch(Array.from({ length: 50 }, transaction))) + '<AccptrCxlAdvc/>'), /an advice/, 50],
    [Buffer.from(xml, 'utf16le'), /not one batch/, 0],
    ['{"AccptrBtchTrf":{}}', /not one batch/, 0],
  ]) {
    const result = read(body);
    t.match([result.fault, summaries(result).length], [fault, entries]);
    t.notMatch(result.fault, TEST_PAN);
  }
});
