import t from 'tap';
import { initStore } from '#src/operations/books';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { DAY, HOUR, MINUTE } from '../rig/clock.js';
import { all } from '../rig/operator.js';
import { startHost, until } from '../rig/proxy.js';
import { advice, batch, bookingHost, cancellationOf, reversalOf, transaction } from '../rig/sales.js';
import { onBothStores } from './office.js';

/** `absent`, or why the advice is not. */
function verdict(result) {
  const { finding, detail } = result.all.find(({ id, txRef }) => id !== null && txRef === 'A') ?? {};
  return finding === 'ambiguous' ? detail : finding;
}

const fileOf = (rows) => `poi,txRef,amount,type\n${rows.join('\n')}\n`;
const without = (rows, index) => rows.toSpliced(index, 1);

onBothStores(t, (t, office) => {
  /** An unknown of terminal 1, amid the approved sales of terminal 2, with one of its own terminal's long before. */
  async function amidSales(t, fields = {}, meanwhile = async () => {}) {
    const host = await bookingHost(t);
    const proxy = await office(t, {}, { host });
    const { send, clock, idle, compare, startMs } = proxy;
    const made = (more) =>
      transaction({ poi: '2', amount: '1.00', time: new Date(clock.wallMs()).toISOString(), ...more });
    const sell = async (count, more) => {
      const rows = [];
      for (const sale of Array.from({ length: count }, () => made(more))) {
        await send(advice(sale)());
        clock.advance(1000);
        rows.push(`${sale.poi},${sale.ref},1.00,SALE`);
      }
      return rows;
    };
    const [own, before] = [await sell(2, { poi: '1' }), await sell(12)];
    const sale = made({ poi: '1', ref: 'A', amount: '42.50', ...fields });
    const transmit = advice(sale);
    host.next(dropRequest);
    await send(transmit());
    clock.advance(1000);
    const between = await sell(1);
    await meanwhile({ ...proxy, sale, transmit });
    clock.advance(5 * MINUTE);
    const after = await sell(12);
    await idle();
    clock.advance(DAY);
    const period = { sinceMs: startMs, untilMs: startMs + HOUR };
    const parts = { own, before, between, after, more: [] };
    const compared = (changes, options) =>
      compare(fileOf(Object.values({ ...parts, ...changes }).flat()), { ...period, ...options });
    return { ...proxy, ...parts, compared, judge: async (...args) => verdict(await compared(...args)) };
  }

  t.test('U6 absent needs witnesses of its terminal, and on both sides of it', async (t) => {
    const { judge, compared, own, before, between, after, startMs, books } = await amidSales(t);
    t.equal(await judge(), 'absent');
    t.match(await judge({ own: [] }), /an approved advice of its terminal/);
    t.match(await judge({ own: without(own, 0) }), /an approved advice of its terminal/);
    t.match(await judge({ own: [] }, { sinceMs: startMs + 2000 }), /has no approved advice of its terminal/);
    t.match(await judge({ before: without(before, 2) }), /approved at about that time/, 'the tenth before');
    t.equal(await judge({ before: without(before, 1) }), 'absent', 'the eleventh before');
    t.match(await judge({ between: [] }), /approved at about that time/);
    t.match(await judge({ after: without(after, 9) }), /approved at about that time/);
    t.equal(await judge({ after: without(after, 10) }), 'absent');
    t.match(await judge({ after: [] }, { untilMs: startMs + 4 * MINUTE }), /no approved advice from after its hold/);
    t.match(await judge({}, { untilMs: startMs + 3 * MINUTE }), /does not end within the period/);
    t.equal(await judge({}, { sinceMs: undefined, untilMs: undefined }), undefined);
    await t.rejects(judge({}, { untilMs: undefined }), { field: 'until' });
    t.equal(await judge({ own: [own[0], own[1].replace('1.00', '1.20')] }), 'absent', 'a witness with a tip is there');

    const mixed = [...own, ...without(before, 0), ...between, ...after].sort((a, b) =>
      a.at(-11).localeCompare(b.at(-11)),
    );
    const shuffled = { own: mixed, before: [], between: [], after: [] };
    t.match(await judge(shuffled), /its order does not show that it was not cut/);
    t.equal(await judge(shuffled, { expectRows: '26' }), 'absent');

    for (const [changes, options, cause] of [
      [{ own: [], before: [], between: [], after: [] }, {}, /no row agrees.*cut after its header/],
      [{}, { columns: 'txRef=type' }, /no row agrees.*wrong column/],
      [{}, { where: ['type=OK'] }, /no row agrees.*leaves out every row/],
      [{ before: [], after: [] }, {}, /lacks 24 of the 27.*cut short/],
    ]) {
      const result = await compared(changes, options);
      t.match([result.summary.notes[0], verdict(result)], [cause, /does not fit/]);
      await result.apply(books, { actor: { user: 'alice' }, reason: 'x' });
    }
    t.same((await books.store.status()).jobs, [], 'such a file is no success');
  });

  t.test("U6 a row that is nobody's, or is left out, may be its own", async (t) => {
    const { judge } = await amidSales(t);
    for (const row of ['1,12-Mar,42.50,SALE', '1,B,-42.5,SALE', '1,A.,3.00,SALE', 'X,A,42.50,SALE', 'Total,A,42.50'])
      t.equal(await judge({ more: [row] }), 'row 29 may be it', row);
    for (const row of ['1,A,9.00,FEE', '1,B,42.50,FEE', '9,A,42.50,FEE'])
      t.equal(await judge({ more: [row] }, { where: ['type=SALE'] }), 'row 29 may be it', row);
    const shifted = 'Smith, Ltd,1,A,42.50';
    t.equal(await judge({ more: [shifted] }, { where: ['type=SALE'] }), 'row 29 may be it', 'its cells are shifted');
    for (const row of ['1,B,3.00,SALE', '2,B,42.50,SALE', '9,A,3.00,SALE'])
      t.equal(await judge({ more: [row] }), 'absent', row);
  });

  const reversed =
    (make) =>
    ({ send, sale }) =>
      send(advice(make(sale))());
  for (const [name, fields, meanwhile, doubt] of [
    ['another type', { kind: 'RFND' }, undefined, /of its type, function and currency/],
    ['another function', { function: 'CMPV' }, undefined, /of its type, function and currency/],
    ['another currency', { currency: 'GBP' }, undefined, /of its type, function and currency/],
    ['no capture', { capture: false }, undefined, /need not book/],
    ['a sale made offline', { time: '2027-01-14T10:00:00Z' }, undefined, /made as early/],
    ['a clock that is ahead', { time: '2027-01-16T10:00:00Z' }, undefined, /made as late/],
    ['a reversal', {}, reversed(reversalOf), /a host may leave out both/],
    ['a cancellation', {}, reversed(cancellationOf), /a host may leave out both/],
    [
      'a batch',
      {},
      async ({ send, sale, books }) => {
        await send(batch([sale]));
        await until(async () => (await books.backend.select('SELECT 1 AS one FROM sale_events')).length > 0);
      },
      /a batch had it too/,
    ],
    [
      'a late retransmission',
      {},
      async ({ send, transmit, clock, books }) => {
        clock.advance(58 * MINUTE);
        await send(transmit(1));
        await until(async () => (clock.advance(40), (await books.search.copiesByDay({})).length > 0));
      },
      /does not end within the period/,
    ],
  ]) {
    t.test(`U6 an advice is not absent with ${name}`, async (t) => {
      const { judge } = await amidSales(t, fields, meanwhile);
      t.match(await judge({}, { reversalTypes: 'REV' }), doubt);
    });
  }

  t.test("U6 a lone row of an earlier day's sale may be its own, and a sale's first try dates its row", async (t) => {
    const { unknown, answered, witnesses, compare, clock, send } = await office(t);
    await answered('A', { amount: '12.00' });
    clock.advance(DAY);
    const sinceMs = clock.wallMs();
    const again = await answered('B');
    await unknown('A', { amount: '10.00' });
    clock.advance(10 * MINUTE);
    await send(again());
    const judge = async (rows) => verdict(await compare(['B,42.50', ...rows], { sinceMs, untilMs: sinceMs + HOUR }));
    t.match(await judge([]), /no approved advice from after its hold/);
    const after = await witnesses(1);
    t.same([await judge(after), await judge([...after, 'A,12.00'])], ['absent', 'row 4 may be it']);
    const day = new Date(sinceMs).toISOString().slice(0, 10);
    const dated = ['B,42.50', ...after, 'A,12.00'].map((row) => `${row},${day}`);
    t.equal(
      verdict(await compare(dated, { sinceMs, untilMs: sinceMs + HOUR, columns: 'time=type' })),
      'row 4 may be it',
    );
  });

  t.test('U6 S5 an advice from before a loss is absent only from a file that reaches past it', async (t) => {
    const { unknown, witnesses, settings, clock, compare, startMs } = await office(t);
    const rows = await witnesses(1);
    await unknown('A');
    rows.push(...(await witnesses(1)));
    clock.advance(DAY);
    // A commit shows the command what time the proxy's clock has reached.
    const later = await witnesses(1);
    await initStore(settings, clock, { afterLoss: true });
    const judge = async (some, untilMs = clock.wallMs()) => verdict(await compare(some, { sinceMs: startMs, untilMs }));
    t.match(await judge(rows, startMs + HOUR), /may have forgotten a try/);
    clock.advance(HOUR);
    t.match(await judge([...rows, ...later]), /no approved advice from after/);
    t.equal(await judge([...rows, ...later, ...(await witnesses(1))]), 'absent');
  });

  t.test('U6 S5 an advice that the store forgot is absent only from a file that begins before its sale', async (t) => {
    const { settings, clock, send, compare, witnesses, startMs } = await office(t);
    const rows = await witnesses(1);
    const transmit = new Terminal('00012003', clock.wallMs).begin({ reference: 'A' });
    clock.advance(DAY);
    await initStore(settings, clock, { afterLoss: true });
    await send(transmit(1));
    rows.push(...(await witnesses(1)), ...(await witnesses(1)));
    const from = async (sinceMs) => verdict(await compare(rows, { sinceMs, untilMs: clock.wallMs() }));
    t.match(await from(startMs - 14 * HOUR), /forgot its original/, 'in any zone');
    t.equal(await from(startMs - 15 * HOUR), 'absent');
  });

  t.test('U6 a payment that QOSPAY has said it has is not absent', async (t) => {
    const qospay = new SimulatedQospay();
    const host = await startHost(t, qospay);
    const { send, compare, idle, clock, startMs, books } = await office(t, { protocol: 'qospay' }, { host });
    const pay = (reference, amount) =>
      send(paymentBody(reference, amount), { path: COLLECT, headers: { Authorization: qospay.logIn() } });
    await pay('R1', '100');
    qospay.nextStatus = 'PENDING';
    host.next(dropResponse);
    let isAnswered = false;
    void pay('A', '1500').then(() => (isAnswered = true));
    await until(
      async () => (
        clock.advance(1000),
        isAnswered && /"exists":true/.test((await all(books.search.entries({})))[0][1].poll)
      ),
    );
    clock.advance(HOUR);
    await pay('R2', '100');
    await idle();
    t.equal((await books.store.status()).listed.unknown, 1);
    clock.advance(1000);
    const result = await compare('transRef;Amount\nR1;100\nR2;100', { sinceMs: startMs, untilMs: clock.wallMs() });
    t.equal(verdict(result), 'the host has said that it has it');
  });
});
