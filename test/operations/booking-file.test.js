import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { readAmount } from '#src/operations/amounts';
import { previewColumns, readBookings } from '#src/operations/reconcile/booking-file';
import { parseColumns } from '#src/operations/reconcile/columns';
import { Totals } from '#src/operations/totals';

const settingsOf = (flags = {}) => loadSettings({ flags }).settings;
const sourceOf = (content) => ({ name: 'f', chunks: [Buffer.from(content)] });

async function read(content, options = {}, flags) {
  const bookings = [];
  const source = content.chunks ? content : sourceOf(content);
  const facts = await readBookings(source, settingsOf(flags), options, (booking) => bookings.push(booking));
  const rows = bookings.map(({ poi, txRef, amount, needsMark, currency }) =>
    [poi, txRef, needsMark ? readAmount(amount)[facts.decimalMark] : amount, currency].join(' '),
  );
  return { ...facts, bookings, rows };
}

const CLEAN = 'poi,txRef,amount,currency\n007,Aé1,12.50,EUR\n008,B2,1234.00,EUR\n';
const ROWS = ['007 Aé1 12.50 EUR', '008 B2 1234.00 EUR'];

t.test('U6 a file as a back office saves it reads as the clean one does', async (t) => {
  for (const [name, content] of Object.entries({
    clean: CLEAN,
    'a BOM and CRLF': `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`,
    'CR alone, and none at the end': CLEAN.trim().replaceAll('\n', '\r'),
    'UTF-16 with tabs': Buffer.from(`\uFEFF${CLEAN.replaceAll(',', '\t')}`, 'utf16le'),
    'UTF-16, big-endian, with no BOM': Buffer.from(CLEAN, 'utf16le').swap16(),
    'a Windows code page, with a euro sign': Buffer.from(
      'poi;txRef;amount\n007;Aé1;12,50 \x80\n008;B2;1\xa0234,00 \x80',
      'latin1',
    ),
    'bars and padding':
      'TID | Tx Ref | Amount | Ccy\n----|---|---|---\n007 | Aé1 | 12.50 | eur\n008 | B2 | 1,234.00 | 978\n',
    'a title, empty rows and totals':
      'sep=;\nBookings, "final"; 3 May\n\nTERMINAL;TX_REF;AMOUNT;CURRENCY;\n007;Aé1;12,50;EUR;\nSubtotal;;12,50;;\n;;;\n' +
      '008;B2;1.234,00;EUR;\n;;1.246,50;EUR\nTotal;2;1.246,50\nPrinted on 4 May\n\x1a',
    'a header on each page': CLEAN.replace('008', 'poi,txRef,amount,currency\n008'),
    'quotes, and ids kept as text':
      'amount,poi,txRef,note\n"EUR 12.50","=""007""",Aé1,"a,\nb"\n"1\'234.00 EUR", \'008,B2,5" disk',
  })) {
    t.same((await read(content)).rows, ROWS, name);
  }
});

t.test('the pieces in which a file arrives do not matter', async (t) => {
  const text = `poi,txRef,amount\n${Array.from({ length: 9000 }, (_, index) => `é€${index},R,1.00\r\n`).join('')}`;
  const whole = (await read(text)).rows;
  t.equal(whole.filter((row) => row.startsWith('é€')).length, 9000);
  for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le')]) {
    const chunks = Array.from({ length: bytes.length / 4099 + 1 }, (_, at) =>
      bytes.subarray(at * 4099, (at + 1) * 4099),
    );
    t.same((await read({ name: 'f', chunks })).rows, whole);
  }
});

t.test('U6 what is in doubt stops the reading, with its cause and its row', async (t) => {
  const head = 'Title\n\npoi;txRef;amount;currency\n1;A;1;EUR\n';
  for (const [content, message, options] of [
    ['', /^f is empty/],
    [gzipSync(CLEAN), /is compressed with gzip, not CSV/],
    ['PK\x03\x04\x14\0', /an Excel workbook/],
    ['<html><table>', /XML or HTML, not CSV/],
    ['[{"poi":1}]', /JSON, not CSV/],
    [Buffer.from([1, 2, 3, 0, 0, 0, 9]), /is not text/],
    ['Till,Ref,Total\n1,2,3', /no column known as poi.* headings are "Till", "Ref", "Total"/],
    [CLEAN, /no column "Ref", which was named for txRef/, { columns: { txRef: 'Ref' } }],
    ['poi,tid,txRef,amount\n', /several columns that could be poi/],
    [CLEAN, /no column known as type/, { reversalTypes: ['REV'] }],
    [CLEAN, /values of "Kind" that mark a reversal/, { columns: { type: 'Kind' } }],
    [`${head}1;B;1,234;EUR`, /row 5: "1,234" has a decimal mark or a thousands mark, and no other row/],
    [`${head}1;B;1,234;EUR\n1;C;1,5;EUR\n1;D;1.5;EUR`, /row 5: .* rows 6 and 7 disagree/],
    [`${head}1;B;1.50;EUR`, /row 5: .* not have the decimal mark that was given/, { decimalMark: ',' }],
    [`${head}1;B;n/a;EUR`, /row 5: expected an amount, and found "n\/a"/],
    [`${head}1;B`, /row 5: expected an amount/],
    [`${head}1;B;4111111111111111;EUR`, /row 5: expected an amount, and found "411111\*{6}1111"/],
    [`${head}1;;2;EUR`, /row 5: it has no reference/],
    [`${head};B;2;EUR`, /row 5: it has no terminal/],
    [`${head}1;1,23457E+11;2;EUR`, /row 5: a spreadsheet has rounded an id/],
    [`${head}1;B;2;Cash`, /row 5: expected a currency/],
    [`${head}1;"B;2;EUR\n1;C;2;EUR`, /row 5: a quote is not closed/],
    ['poi,txRef,amount\n1,A,12,50', /row 2: it has more cells than the header/],
    ['poi,txRef,amount,note,\n1,A,12,50,x', /row 2: it has more cells than the header/],
    [
      'poi,txRef,Cents\n1,A,12.5',
      /row 2: expected a whole number of minor units/,
      { columns: { minorAmount: 'Cents' } },
    ],
  ]) {
    await t.rejects(read(content, options), { message }, String(message));
  }
});

t.test('a terminal named like a total is no total', async (t) => {
  t.same((await read('poi,txRef,amount\nTOTAL-12,A,1.00\nTotal:,1,1.00')).rows, ['TOTAL-12 A 1.00 ']);
});

t.test('another row, or the option, says what 1,234 is', async (t) => {
  const file = 'poi;txRef;amount\n1;A;1,234\n';
  t.equal((await read(`${file}1;B;2.50`)).rows[0], '1 A 1234 ');
  t.equal((await read(`${file}1;B;2,50`)).rows[0], '1 A 1.234 ');
  t.equal((await read(file, { decimalMark: '.' })).rows[0], '1 A 1234 ');
});

t.test('the mapping can live in the settings, and a preview shows no card number', async (t) => {
  const flags = {
    'reconcile.columns': 'poi=Till, txref=Ref,amount=Total, gross,type=Kind',
    'reconcile.reversalTypes': 'rev, VOID',
  };
  const file = 'Till;REF;Total, gross;Kind;Card\n1;A;2;Sale;4111111111111111\n1;A;2;void;\n';
  t.match((await read(file, {}, flags)).bookings, [{ isReversal: false }, { isReversal: true }]);
  t.match(await previewColumns(sourceOf(file), settingsOf(flags)), {
    columns: { poi: 'Till', txRef: 'REF', amount: 'Total, gross', type: 'Kind' },
    rows: [['1', 'A', '2', 'Sale', '411111******1111']],
  });
  for (const text of ['poi', 'pio=A', 'poi=', 'poi=A,poi=B'])
    t.throws(() => parseColumns(text), { field: 'columns' }, text);
});

t.test('an amount in any locale is read exactly', async (t) => {
  const locales = ['en', 'de', 'fr', 'de-CH', 'en-IN', 'sv', 'pt-BR', 'nl'];
  const styles = [{ minimumFractionDigits: 2 }, { style: 'currency', currency: 'EUR', currencySign: 'accounting' }];
  const property = fc.property(
    fc.integer(),
    fc.constantFrom(...locales),
    fc.constantFrom(...styles),
    (cents, locale, style) => {
      const written = readAmount(new Intl.NumberFormat(locale, style).format(cents / 100));
      return (written['.'] ?? written[',']) === (cents / 100).toFixed(2);
    },
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 400 }));
});

t.test('totals are exact decimals, by currency', async (t) => {
  const totals = new Totals();
  totals.add({ amount: '0.1', currency: 'EUR' }, 3);
  totals.add({ amount: '90071992547409.93', currency: 'EUR' });
  totals.add({ amount: '-.5', currency: null });
  totals.add({ amount: 'junk', currency: 'GBP' });
  const sum = { count: 6, amounts: { EUR: '90071992547410.23', XXX: '-0.5' } };
  t.same(totals.money(), { ...sum, byType: { sale: sum } });
});
