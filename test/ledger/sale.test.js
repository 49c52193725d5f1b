import fc from 'fast-check';
import t from 'tap';
import { currencyCode, isSameMoney, plainAmount } from '#src/ledger/money';
import { isSameBooking, isSameSale, namesOfSale } from '#src/ledger/sale';
import { EMPTY_SUMMARY, isSameAdvice, typeOf } from '#src/ledger/summary';
import { findMessage } from '#src/protocols/nexo/message';
import { salvagedSummary, summaryOf } from '#src/protocols/nexo/advice';
import { advice, cancellationOf, reversalOf, transaction } from '../rig/sales.js';

function summary(tx, options) {
  const message = findMessage(Buffer.from(advice(tx, options)()));
  message.readRest();
  return summaryOf(message);
}

t.test('M1 an advice has the first type that fits', async (t) => {
  // prettier-ignore
  for (const [fields, type] of [
    [{ function: 'CCAV', kind: undefined },                    'cancellation'],
    [{ function: 'CCAV', reversal: true, success: false },     'cancellation'],
    [{ reversal: true, kind: 'RFND', success: false },         'reversal'],
    [{ reversal: '1' },                                        'reversal'],
    [{ function: 'RVRA', success: undefined },                 'reversal'],
    [{ function: 'frva' },                                     'reversal'],
    [{ success: false },                                       'failed'],
    [{ success: '0', kind: 'RFND' },                           'failed'],
    [{ success: ' FALSE ', forced: false },                    'failed'],
    [{ success: false, forced: true },                         'sale'],
    [{ reversal: false },                                      'sale'],
    [{ kind: undefined, success: undefined, function: 'CMPV' }, 'sale'],
    [{ kind: undefined, original: transaction() },             'sale'],
    ...['CRDP', 'CSHW', 'QUCH', 'DEFR', 'CSHB', 'CIDD', 'crdp'].map((kind) => [{ kind }, 'sale']),
    ...['RFND', 'ORCR', 'CSHD'].map((kind) => [{ kind }, 'refund']),
    ...['BALC', 'CACT', 'CAVR', 'PINC', 'VALC'].map((kind) => [{ kind }, 'no_money']),
    ...['CAFT', 'LOAD', 'TP2P', 'UNLD', 'CAFH', 'RESA', 'ZZZZ'].map((kind) => [{ kind }, 'other']),
    [{ kind: 'RESA', attribute: 'PRES' },                      'sale'],
    [{ kind: 'RESA', attribute: 'ARES' },                      'sale'],
    [{ kind: 'RESA', attribute: 'IRES' },                      'no_money'],
    [{ kind: 'RESA', attribute: 'URES' },                      'no_money'],
    [{ kind: 'CRDP', attribute: 'IRES' },                      'sale'],
  ])
    t.equal(summary(transaction(fields)).type, type, JSON.stringify(fields));
});

t.test('M1 an older record has a type only if its function tells it', async (t) => {
  const types = ['CCAV', 'RVRA', 'FRVA', 'FCMV', 'CMPV', null].map((code) => typeOf({ type: null, function: code }));
  t.same(types, ['cancellation', 'reversal', 'reversal', null, null, null]);
});

t.test("M1 a damaged advice does not take its original's fields for its own", async (t) => {
  const tx = transaction({ kind: undefined, authCode: 'A1', original: transaction({ hostId: 'H1' }) });
  const whole = advice(tx, { exchange: '1' })();
  const salvaged = (xml) => salvagedSummary(findMessage(Buffer.from(xml)));
  t.same(salvaged(whole.slice(0, -20)), summary(tx, { exchange: '1' }));
  t.match(salvaged(whole.slice(0, whole.indexOf('<TxSucss>'))), { type: 'other', hostTxId: null });
});

t.test('M2 which advices are of one sale', async (t) => {
  const sale = transaction({ ref: '0042', time: '2027-01-15T09:30:00Z', hostId: 'H1' });
  const bare = { ...sale, hostId: undefined };
  const completionOf = (original) => transaction({ original });
  const noTerminal = { ...sale, poi: undefined };
  // prettier-ignore
  for (const [title, one, other, isSame, options] of [
    ['its reversal',                 sale, reversalOf(sale), true],
    ['its cancellation',             sale, cancellationOf(bare), true],
    ["named by the host's id alone", sale, cancellationOf({ ...sale, ref: undefined, time: undefined }), true],
    ['both name one original',       completionOf(bare), cancellationOf(bare), true],
    ["both name one host's id",      completionOf({ hostId: 'H2' }), completionOf({ hostId: 'H2' }), true],
    ['the time in another zone',     sale, { ...sale, time: '2027-01-15T10:30:00.000+01:00' }, true],
    ['the reference as a number',    sale, { ...sale, ref: '42' }, true],
    ['one merchant, no terminal',    noTerminal, noTerminal, true],
    ['a reference come round again', bare, { ...bare, time: '2027-01-16T09:30:00Z' }, false],
    ['another terminal',             sale, { ...sale, poi: 'T2' }, false],
    ['another merchant',             noTerminal, { ...noTerminal, merchant: 'M2' }, false],
    ['two behind one gateway',       noTerminal, { ...noTerminal, merchant: 'M2' }, false, { sender: 'G' }],
    ['no terminal or merchant',      { ...noTerminal, merchant: undefined }, { ...noTerminal, merchant: undefined }, false],
    ['no time',                      { ...sale, time: undefined }, { ...sale, time: undefined }, false],
    ['no reference',                 { ...sale, ref: undefined }, { ...sale, ref: undefined }, false],
    ["only the host's id of an order", sale, transaction({ hostId: 'H1' }), false],
    ['zeros for an id',              completionOf({ hostId: '000' }), completionOf({ hostId: '000' }), false],
  ]) {
    const [a, b] = [one, other].map((tx) => summary(tx, options));
    t.same([isSameSale(a, b), isSameSale(b, a)], [isSame, isSame], title);
  }
});

t.test('M2 which advices book the same thing', async (t) => {
  const sale = transaction();
  const books = (fields) => isSameBooking(summary(sale), summary({ ...sale, ...fields }));
  for (const fields of [{}, { amount: '042.5' }, { currency: '978' }, { currency: undefined }, { authCode: 'B' }])
    t.ok(books(fields), JSON.stringify(fields));
  const others = [{ amount: '45' }, { currency: 'GBP' }, { function: 'CMPV' }, { kind: 'RFND' }, { completion: 2 }];
  for (const fields of [...others, { poi: 'T2' }, { ref: 'other', original: sale }])
    t.notOk(books(fields), JSON.stringify(fields));
});

t.test('U1 the same advice, amount and currency, however they are written', async (t) => {
  const sale = transaction();
  t.ok(isSameAdvice(summary(sale, { exchange: '007' }), summary({ ...sale, amount: '42.500' }, { exchange: '7' })));
  t.notOk(isSameAdvice(summary(sale, { exchange: '70' }), summary(sale, { exchange: '7' })));
  t.same(['+007.50', '.5', '0.00', '-1.', '1e3', '.'].map(plainAmount), ['7.5', '0.5', '0', '-1', '1e3', '.']);
  t.same(['978', 'eur', '36', '036', '000'].map(currencyCode), ['EUR', 'EUR', 'AUD', 'AUD', '000']);
  t.notOk(isSameMoney({ amount: null, currency: 'EUR' }, { amount: null, currency: 'EUR' }));
});

t.test(
  'K4 two summaries of one sale share a name, so no mark of a batch or a cancellation request is missed',
  async (t) => {
    const oneOf = (...values) => fc.constantFrom(null, ...values);
    const [reference, hostId] = [oneOf('7', '007', '8'), oneOf('000', 'H1', 'H2')];
    const time = oneOf('2027-01-15T09:00:00Z', '2027-01-15T10:00:00.000+01:00', 'noon');
    const fields = fc.record({
      poi: oneOf('T1', 'T1', 'T2'),
      merchant: oneOf('M1'),
      txRef: reference,
      txTime: time,
      hostTxId: hostId,
      originalRef: reference,
      originalTime: time,
      originalHostTxId: hostId,
    });
    const pairs = fc
      .sample(fc.tuple(fields, fields), { seed: 1, numRuns: 3000 })
      .map((pair) => pair.map((each) => ({ ...EMPTY_SUMMARY, ...each })))
      .filter(([one, other]) => isSameSale(one, other));
    t.ok(pairs.length > 100);
    t.same(
      pairs.filter(([one, other]) => !namesOfSale(one).some((name) => namesOfSale(other).includes(name))),
      [],
    );
  },
);
