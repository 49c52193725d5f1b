import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { readAmount } from '#src/operations/amounts';
import { previewFile, readBookings } from '#src/operations/reconcile/booking-file';
import { layoutOf, layoutSettings, parseColumns } from '#src/operations/reconcile/layout';
import { readRowTime } from '#src/operations/reconcile/row-time';
import { Totals } from '#src/operations/totals';
import { folder } from '../rig/proxy.js';

const { settings } = loadSettings({});
const sourceOf = (content) => ({ name: 'f', chunks: [Buffer.from(content)] });

async function read(content, layout = {}) {
  const bookings = [];
  const source = content.chunks ? content : sourceOf(content);
  const facts = await readBookings(source, settings, layout, (row, isBooking) => isBooking && bookings.push(row));
  const rows = bookings.map(({ poi, txRef, amount, currency }) =>
    [poi, txRef, facts.amounts.settle(amount), currency].join(' '),
  );
  return { ...facts, bookings, rows };
}

const CLEAN = 'poi,txRef,amount,currency\n007,Aé1,12.50,EUR\n008,B2,1234.00,EUR\n';
const FRENCH =
  'Banque du Rhône;Relevé des remises;Édité le 02/01/2027\nN° TPE;Référence;Montant\n7;A;33 000,00\n7;B;88,00\nMontant total;;33 088,00\n';
const BARE = 'D,00451207,700005,1045.90,EUR\nD,00451207,700006,3.10,EUR\n';
const BY_POSITION = { columns: 'poi=#2,txRef=#3,amount=#4,currency=#5' };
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
    ['Till,Ref,Total\n1,2,3', /no column known as poi.* in row 1, are "Till", "Ref", "Total"/],
    [CLEAN, /no column "Ref", which was named for txRef/, { columns: 'txRef=Ref' }],
    ['poi,tid,txRef,amount\n', /several columns that could be poi/],
    [CLEAN, /no column known as type/, { reversalTypes: 'REV' }],
    [CLEAN, /values of "Kind" that mark a reversal/, { columns: 'type=Kind' }],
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
    ...[
      '1;B;2;EUR;"The Old\n1;C;2;EUR;Shop\n1;D;2;EUR;"The Old',
      '1;B;2;EUR;"Old\n1;D;2;EUR;"Old',
      'Page "1\n"2\n1;C;2;EUR\n"3',
    ].map((rows) => [`poi;txRef;amount;currency;name\n${rows}\n`, /row [23]: a quote is not closed/]),
    ['name,poi,txRef,amount\n"The Old,1,A,2.00\n"The Old,1,B,3.00\n', /row 2: a quote is not closed/],
    [`${head}T;;2350.00;`, /row 5: it has no reference.*leave it out with --where/],
    [`${head}FEE;7;monthly;EUR`, /row 5: expected an amount.*leave it out with --where/],
    [BARE, /no row looks like a header, so name each column by its position/],
    [BARE, /has no column "00451207"/, { columns: 'poi=00451207,txRef=700005,amount=1045.90' }],
    [BARE, /row 1: it has an amount, so it is no header/, { ...BY_POSITION, headerRow: 1 }],
    [`1,2,3.00\n${CLEAN.replace(',currency', '')}`, /row 1: it looks like a booking, and stands above the header/],
    ['day,poi,txRef,amount\n3,1,A,2\n3;1;77;2.50', /row 3: it seems to be a whole row in one cell/],
    ['poi,txRef,amount,fee\n1,A,2,0\nbatch,txRef,fee,amount', /row 3: it is a header with other columns/],
    [`${head}1;B;4,111,111,111,111,111;EUR`, /found "411111\*{6}1111"/],
    [`${head}${';'.repeat(1000)}x`, /row 5: it has more than 1000 cells/],
    [`${head}${';'.repeat(300_000)}`, /has a row of more than 65536 bytes/],
    [CLEAN, /expected one test/, { where: ['poi!=1,txRef!=2'] }],
    [CLEAN, /the start of f has no row 9/, { headerRow: 9 }],
    [CLEAN, /has no column "State"/, { where: ['State=OK'] }],
    [CLEAN, /expected a column and its values/, { where: ['OK'] }],
    [CLEAN, /one column named for amount and for another/, { columns: 'txRef=#2,amount=#2' }],
    [CLEAN, /is a reversal's type too/, { reversalTypes: 'R', refundTypes: 'r' }],
    ['poi,txRef,amount,at\n1,A,2,14:03', /row 2: expected a date/, { columns: 'time=at' }],
    [
      'poi,txRef,amount,returnedAmount\n1,A,2,3',
      /row 2: it has both an amount and a returned amount/,
      { columns: 'returnedAmount=#4' },
    ],
    [
      'poi,txRef,amount,returnedAmount\n1,A,x,3',
      /row 2: expected an amount, and found "x"/,
      { columns: 'returnedAmount=#4' },
    ],
    ['poi,txRef,amount\n1,A,2 CR\n1,B,2 DR\n1,C,2', /with CR, with DR and with neither/],
    ['poi,txRef,amount\n1,A,12,50', /row 2: it has more cells than the header/],
    ['poi,txRef,amount,note,\n1,A,12,50,x', /row 2: it has more cells than the header/],
    ['poi,txRef,Cents\n1,A,12.5', /row 2: expected a whole number of minor units/, { columns: 'minorAmount=Cents' }],
  ]) {
    await t.rejects(read(content, options), { message }, String(message));
  }
});

t.test('an address of two lines is one cell, and positions are saved as positions', async (t) => {
  t.same((await read('poi,txRef,amount,shop\n1,A,1.00,"Smith Ltd\nUnit 4, High St, 75001, Paris"')).rows, [
    '1 A 1.00 ',
  ]);
  t.match((await read(`H,ACME,2027-01-03,DAILY,EUR\n${BARE}`, BY_POSITION)).mapping.layout, BY_POSITION);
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

t.test('U6 files with record types, sections and trailers are read as their layout says', async (t) => {
  const bare = ['00451207 700005 1045.90 EUR', '00451207 700006 3.10 EUR'];
  for (const [name, content, layout, rows = bare] of [
    ['no header', BARE, { ...BY_POSITION, headerRow: 0 }],
    ['no header, and that not said', BARE, BY_POSITION],
    [
      'record types',
      `H,ACME,20270102\n${BARE}F,00451207,700005,0.35,EUR\nT,6,,2350.00\n`,
      { ...BY_POSITION, where: ['#1=d'] },
    ],
    ['what is left out is named', `${BARE}T,6,,2350.00\n`, { ...BY_POSITION, where: ['#1!=T'] }],
    [
      'a record of words among bookings',
      BARE.replace('\n', '\nS,SHOP,OLD,HARBOUR,BOOKS,LTD\n'),
      { ...BY_POSITION, where: ['#1=D'] },
    ],
    [
      'a total with a count',
      `Till,Ref,Sum\n7,A,1.00\nMontant total,1,1.00\nTotal,7,1 item`,
      { columns: 'poi=Till,txRef=Ref,amount=Sum' },
      ['7 A 1.00 '],
    ],
    ['an unusual separator', BARE.replaceAll(',', '~'), { ...BY_POSITION, separator: '~' }],
    [
      'two sections',
      'Merchant,7,2027\nAccount,Opening,Closing\n1,5.00,6.00\n\nT,Till,Ref,Sum,Ccy,Code\nD,00451207,700005,1045.90,EUR,0\n' +
        'D,00451207,700006,3.10,EUR,10\nD,00451207,700007,9.00,EUR,05\nX,00451207,700008,9.00,EUR,00\n',
      { columns: 'poi=Till,txRef=Ref,amount=#4', headerRow: 5, where: ['code=00', 'T=D', 'Code=10'] },
    ],
    [
      'money back in a column of its own',
      'poi;txRef;In;Out\n1;A;12,50;\n1;B;;3,10\n1;C;0,00;-4,00\n1;D;5,00;0,00\n1;E;-;1,00',
      { columns: 'amount=In,returnedAmount=Out' },
      ['1 A 12.50 ', '1 B -3.10 ', '1 C -4.00 ', '1 D 5.00 ', '1 E -1.00 '],
    ],
    [
      'CR for money back',
      'poi,txRef,amount\n1,A,2.50\n1,B,3.00\n1,C,12.50 CR',
      {},
      ['1 A 2.50 ', '1 B 3.00 ', '1 C -12.50 '],
    ],
    [
      'CR for sales',
      'poi,txRef,amount\n1,A,2.50CR\n1,B,3.00 cr\n1,C,12.50 DR',
      {},
      ['1 A 2.50 ', '1 B 3.00 ', '1 C -12.50 '],
    ],
    [
      'signs of currencies',
      'poi;txRef;amount\n1;A;1 000,00 zł\n1;B;5,00 kr.\n1;C;7 IDR',
      {},
      ['1 A 1000.00 PLN', '1 B 5.00 ', '1 C 7 IDR'],
    ],
    [
      'a title of as many words as the header, and a total',
      FRENCH,
      { columns: 'poi=N° TPE,txRef=Reference,amount=Montant' },
      ['7 A 33000.00 ', '7 B 88.00 '],
    ],
  ]) {
    const result = await read(content, layout);
    t.same(result.rows, rows, name);
    const passedOver = Object.values(result.passedOver).reduce((sum, count) => sum + count);
    t.equal(rows.length + passedOver, content.trimEnd().split('\n').length, 'each row is accounted for');
    const file = join(folder(), 'saved.yaml');
    writeFileSync(file, layoutSettings(result.mapping.layout));
    t.same((await read(content, loadSettings({ file }).settings.reconcile)).rows, rows, 'the layout can be saved');
  }
});

t.test('a preview finds the header under a title, and shows no card number', async (t) => {
  t.match(await previewFile(sourceOf(FRENCH), {}), { layout: { separator: ';', headerRow: 2 }, headings: ['N° TPE'] });
  t.match(await previewFile(sourceOf(BARE), {}), { layout: { headerRow: 0 }, width: 5, rows: { length: 2 } });
  const file = 'Till;REF;Total, gross;Kind;Card\n1;A;2;Sale;4111111111111111\n1;A;2;void;\n';
  const layout = { columns: 'poi=Till, txref=Ref,amount=Total, gross,type=Kind', reversalTypes: 'rev, VOID' };
  t.match((await read(file, layout)).bookings, [{ type: null }, { type: 'reversal' }]);
  t.match(await previewFile(sourceOf(file), layout), {
    columns: { poi: 'Till', txRef: 'REF', amount: 'Total, gross', type: 'Kind' },
    rows: [['1', 'A', '2', 'Sale', '411111******1111']],
  });
  for (const text of ['poi', 'pio=A', 'poi=', 'poi=A,poi=B'])
    t.throws(() => parseColumns(text), { field: 'columns' }, text);
  t.same(layoutOf({ separator: '\t', headerRow: '0' }), { separator: 'tab', headerRow: 0 });
  t.throws(() => layoutOf({ separator: 'ab' }), { field: 'separator' });
});

t.test('a time is read as hosts and spreadsheets write it', async (t) => {
  const moment = Date.UTC(2027, 0, 31, 14, 3, 0);
  for (const text of [
    '2027-01-31T14:03:00Z',
    '2027-01-31 15:03:00.000+01:00',
    '2027/01/31 14:03',
    '31/01/2027 14:03',
    '31.01.27 14:03:00',
    '1/31/2027 2:03 PM',
    '31-Jan-2027 14:03',
    '20270131140300',
    '46418.5854166667',
    String(moment / 1000),
  ])
    t.same(readRowTime(text), [0, moment], text);
  t.same(readRowTime('02/01/2027'), [1, Date.UTC(2027, 0, 2), Date.UTC(2027, 1, 1)], 'it may be either');
  for (const text of ['14:03', 'yesterday', '2027-13-01']) t.equal(readRowTime(text), undefined, text);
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
