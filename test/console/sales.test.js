import t from 'tap';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { operator } from '../rig/operator.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { answers, until } from '../rig/proxy.js';
import {
  advice,
  batch,
  batchResponse,
  bookingHost,
  cancellationOf,
  checked,
  replies,
  reversalOf,
  transaction,
} from '../rig/sales.js';
import { backOffice } from './rig.js';

t.test(
  'M2 M4 the pages show an advice with the rest of its sale, and warn of each kind of money by itself',
  async (t) => {
    const { proxy, user } = await backOffice(t, {}, { host: await bookingHost(t) });
    const sell = (tx, mishap) => (mishap && proxy.host.next(mishap), proxy.send(advice(tx)()));
    const [open, cancelled, batched] = [
      transaction({ amount: '500.00' }),
      transaction({ authCode: 'A1' }),
      transaction(),
    ];
    await sell(open, dropResponse);
    await sell(reversalOf(open), dropResponse);
    await sell(cancelled);
    await sell(cancellationOf(cancelled), answers('DECL'));
    await sell(batched);
    await proxy.send(batch([batched]));
    await checked(proxy);

    t.match((await user.get('/worklist')).rows, [
      /Sale with reversal 500/,
      /Reversal with sale 500/,
      /Doubled.*Sale with batch/,
    ]);
    t.match((await user.get('/search?authCode=a1')).rows, { length: 1, 0: /Sale with cancellation/ });
    t.match(
      (await user.get('/resolve?action=processed&id=1,2')).words,
      /Up to 500.00 EUR is lost.*Up to 500.00 EUR in reversals never goes back/,
    );
  },
);

t.test("each entry's page opens with the verdict that find gives its sale", async (t) => {
  const { proxy, user } = await backOffice(t, {}, { host: await bookingHost(t) });
  const send = async (message, mishap) => {
    if (mishap) proxy.host.next(mishap);
    await proxy.send(message);
    proxy.clock.advance(10);
  };
  const sell = (tx, mishap) => send(advice(tx)(), mishap);
  const unsent = (tx) => send(advice(tx)(6));
  /** `place` counts from the newest entry. */
  const resolve = async (action, { ref }, place = 0) => {
    const lines = await operator(proxy).find({ txRef: ref });
    await user.resolve(action, lines.toReversed().at(place).id);
    proxy.clock.advance(10);
  };
  const cancel = (sale) => sell(cancellationOf(sale));
  const all =
    (...steps) =>
    async (sale) => {
      for (const step of steps) await step(sale);
    };
  const lost = (sale) => sell(sale, dropResponse);
  const reverse = (sale) => sell(reversalOf(sale));
  const inBatch = (sale) => send(batch([sale].flat()));
  const close = async (sale) => (await checked(proxy), resolve('close', sale));
  const uncaptured = { function: 'CMPV', capture: false };
  const retried = async (sale) => {
    const transmit = advice(sale);
    await send(transmit(), dropRequest);
    await resolve('not_processed', sale);
    await send(transmit(1));
  };
  const observed = async (sale) => {
    await proxy.restart({ mode: 'observe' });
    const transmit = advice(sale);
    for (const counter of [undefined, 1]) await send(transmit(counter));
    const mode = await until(async () => /\w+ mode/.exec((await user.get('/')).words));
    t.equal(mode[0], 'Observe mode', "the mode is the proxy's, whatever the console's settings say");
    await proxy.restart({ mode: 'enforce' });
  };

  for (const [happen, verdict, says, fields] of [
    [sell, 'booked_once', /sale was booked once\. .*left to do Nothing/],
    [sell, 'booked_once', /refund was booked once/, { kind: 'RFND' }],
    [retried, 'booked_once', /booked once\. .*found not to have it/],
    [all(unsent, (sale) => resolve('processed', sale)), 'booked_once', /booked once\. .*No response was seen/],
    [all(unsent, inBatch), 'booked_once', /booked once, by a batch.*Do not book it, given/],
    [all(sell, inBatch), 'booked_once', /booked once, by a batch/, uncaptured],
    [
      all(sell, (sale) => sell(cancellationOf(sale), answers('DECL'))),
      'booked_once',
      /booked once, and the attempt to reverse it/,
    ],
    [all(sell, sell), 'booked_twice', /booked twice\. Doubled.*take back any beyond the first/],
    [all(sell, inBatch), 'booked_twice', /booked twice\. .*A batch has it too/],
    [all(sell, sell, reverse), 'booked_twice', /booked twice\. .*Money has gone back/],
    [all(sell, sell, (sale) => inBatch(reversalOf(sale))), 'booked_twice', /Money has gone back/],
    [all(sell, sell, sell), 'booked_twice', /more than twice/],
    [
      all(sell, sell, close),
      'booked_twice',
      /twice, and the books have since been put right.*Closed by .*left to do Nothing/,
    ],
    [all(sell, sell, close, sell), 'booked_twice', /more than twice\. .*take back any/],
    [all(sell, reverse), 'reversed', /sale was reversed\. /],
    [all(sell, (sale) => sell(cancellationOf(sale))), 'reversed', /sale was reversed\. /],
    [all(sell, (sale) => inBatch(reversalOf(sale))), 'reversed', /sale was reversed\. /],
    [all(sell, (sale) => inBatch(reversalOf(sale, { amount: '2.50' }))), 'reversed', /for another amount/],
    [all(sell, (sale) => inBatch([sale, reversalOf(sale)])), 'reversed', /sale was reversed\. /, uncaptured],
    [all(sell, (sale) => reverse({ ...sale, amount: '2.50' })), 'reversed', /for another amount/],
    [(sale) => sell(sale, answers('DECL')), 'declined', /sale was declined/],
    [(sale) => sell(sale, answers('TECH')), 'not_booked', /sale was not booked\. .*Undelivered/],
    [unsent, 'not_booked', /sale was not booked\. .*Have the host book it/],
    [sell, 'not_booked', /failed at the terminal/, { success: false }],
    [lost, 'not_known', /not known whether this sale was booked/],
    [unsent, 'not_known', /work of its authorisation or a batch/, uncaptured],
    [
      all(sell, (sale) => send(batch([sale]), replies(batchResponse([{ code: 'DECL' }])))),
      'not_known',
      /Declined/,
      uncaptured,
    ],
    [all(lost, sell), 'not_known', /not known how often/],
    [all(sell, (sale) => lost(reversalOf(sale))), 'not_known', /not known whether it was then reversed/],
    [all(reverse, sell), 'not_known', /its reversal reached the host first/],
    [all(unsent, sell), 'booked_once', /booked once\. .*Do not book it, given/],
    [all(unsent, sell, (sale) => resolve('close', sale, -1)), 'booked_once', /booked once\. .*left to do Nothing/],
    [all(unsent, reverse), 'reversed', /was reversed\. .*Do not book it, given/],
    [all(unsent, (sale) => unsent(reversalOf(sale))), 'not_booked', /taken it back(?!.*Have the host)/],
    [all(sell, (sale) => unsent(reversalOf(sale))), 'booked_once', /the reversal\. Have the host book it/],
    [all(sell, (sale) => unsent(reversalOf(sale)), cancel), 'reversed', /the reversal\. Do not book it/],
    [all(sell, reverse, cancel), 'reversed', /more than once.*Look at this sale/],
    [all(sell, (sale) => reverse({ ...sale, currency: 'GBP' })), 'reversed', /for another amount/],
    [(sale) => sell(sale, answers('PART')), 'booked_once', /only a part/],
    [all(unsent, close), 'not_known', /by hand or written off/],
    [all(unsent, close, sell), 'not_known', /not known how often.*Look at this sale/],
    [all(unsent, reverse, (sale) => resolve('processed', sale, -1)), 'not_known', /reached the host first/],
    [all(sell, reverse, inBatch), 'not_known', /reached the host first/, uncaptured],
    [all(sell, (sale) => sell({ ...sale, amount: '47.50' })), 'not_known', /several messages.*Look at this sale/],
    [all(sell, (sale) => inBatch({ ...sale, amount: '47.50' })), 'not_known', /several messages/],
    [all((sale) => sell({ ...sale, success: false }), inBatch), 'not_known', /several messages/],
    [
      all(unsent, (sale) => inBatch({ ...sale, completion: 1 })),
      'not_booked',
      /Have the host book it/,
      { completion: 2 },
    ],
    [
      all(sell, (sale) => inBatch(reversalOf(sale, { completion: 1 }))),
      'booked_once',
      /booked once\. /,
      { completion: 2 },
    ],
    [all(unsent, inBatch, unsent), 'booked_once', /by a batch(?!.*Have the host)/],
    [all(unsent, inBatch, sell), 'booked_twice', /booked twice/],
    [all(unsent, unsent), 'not_booked', /Have the host book it(?!.*Have the host).*is for the same money/],
    [all(unsent, (sale) => unsent({ ...sale, amount: '47.50' })), 'not_known', /several messages(?!.*Have the host)/],
    [all(unsent, (sale) => reverse({ ...sale, amount: '2.50' })), 'reversed', /Do not book it before/],
    [all(sell, sell, (sale) => unsent(reversalOf(sale))), 'booked_twice', /the reversal\. Do not book it before/],
    [all(sell, (sale) => inBatch(reversalOf(sale)), inBatch), 'not_known', /reached the host first/, uncaptured],
    [all(unsent, (sale) => inBatch(transaction({ original: sale }))), 'not_known', /Do not book it before/],
    [all(unsent, (sale) => inBatch({ ...sale, amount: '2.50' })), 'not_known', /Do not book it before/],
    [
      all(sell, (sale) => inBatch([{ ...sale, attribute: 'PRES' }, reversalOf(sale)])),
      'not_known',
      /several messages/,
      { kind: 'RESA', attribute: 'IRES' },
    ],
    [all(unsent, (sale) => unsent({ ...sale, ref: '412' })), 'not_booked', /is for the same money/, { ref: '0412' }],
    [all(unsent, (sale) => inBatch({ ...sale, amount: '2.50' }), reverse), 'not_known', /Do not book it before/],
    [
      all(unsent, (sale) => inBatch(transaction({ original: sale, amount: '47.50' }))),
      'not_known',
      /Do not book it before/,
    ],
    [observed, 'not_known', /not known how often.*observe mode, and let 1 further copy through/],
  ]) {
    const sale = transaction(fields);
    await happen(sale);
    await checked(proxy);
    const lines = await operator(proxy).find({ txRef: sale.ref });
    t.same([...new Set(lines.map((line) => line.verdict))], [verdict], String(says));
    for (const { id } of lines) t.match((await user.get(`/advices/${id}`)).words, says);
  }
});

async function searches(t, settings, parts) {
  const { proxy, user } = await backOffice(t, settings, { ...parts, host: await bookingHost(t) });
  for (const fields of [
    { ref: 'TX_0412', merchant: 'M1', merchantName: 'Café L’Étoile', time: '2027-01-14T14:03:20+01:00' },
    {
      ref: 'TX-0413',
      merchant: 'M12',
      merchantName: '100% [Fish] Pho\u031B\u0309 Łódź',
      time: '2027-01-14T14:03:59.5',
      currency: '826',
    },
    { ref: '412', merchant: 'Ωμέγα Müller', time: '2027-01-14T14:03:00Z', currency: 'gbp' },
  ])
    await proxy.send(advice(transaction(fields))());
  await user.post('/time-zone', { zone: 'Paris' });
  for (const [query, expected] of [
    [{ txRef: '0412' }, ['412']],
    [{ txRef: '0412', part: 'yes' }, ['TX_0412', '412']],
    [{ txRef: 'x_04' }, ['TX_0412']],
    [{ merchant: 'm1' }, ['TX_0412']],
    [{ merchant: "CAFE L'ETOILE" }, ['TX_0412']],
    [{ merchant: 'etoi  cafe' }, ['TX_0412']],
    [{ merchant: 'a&t' }, []],
    [{ merchant: 'PHO lodz' }, ['TX-0413']],
    [{ merchant: '%' }, []],
    [{ merchant: 'ΩΜΕΓΑ' }, ['412']],
    [{ merchant: '% [fish' }, ['TX-0413']],
    [{ merchant: '(x|.*)\\' }, []],
    [{ amount: '£42.50' }, ['TX-0413', '412']],
    [{ amount: '42,5 eur' }, ['TX_0412']],
    [{ amount: '$42.50' }, ['TX_0412', 'TX-0413', '412']],
    [{ since: '2027-01-14,14:03', until: '14:03' }, ['TX_0412', 'TX-0413']],
  ]) {
    const { rows, status } = await user.get(`/search?${new URLSearchParams(query)}`);
    t.same([status, rows.map((row) => row.split(' ')[0]).toReversed()], [200, expected], JSON.stringify(query));
  }
}

t.test('search as merchants speak, on SQLite', (t) => searches(t));

t.test('search as merchants speak, on PostgreSQL', needsPostgres, async (t) => {
  const database = await (await postgresFor(t)).database();
  await searches(t, database.flags, { clock: await database.manualClock() });
});

t.test("a sale's page says where an applied file disagrees, until that run is undone", async (t) => {
  const { proxy, user } = await backOffice(t, {}, { host: await bookingHost(t) });
  const sales = Array.from({ length: 5 }, () => transaction());
  for (const sale of sales) await proxy.send(advice(sale)());
  const rows = [...sales, sales[1]].map(({ ref }, place) => `T1,${ref},${place === 0 ? '47.50' : '42.50'},EUR\n`);
  const columns = await user.upload(`poi,txRef,amount,currency\n${rows.join('')}`);
  const findings = await user.post(columns.path, { poi: '#1', txRef: '#2', amount: '#3', currency: '#4' });
  const apply = await user.get(findings.link('Record as reconciled…'));
  t.match(apply.words, /The file disagrees with 2 sales/);
  const applied = await user.post(apply.path, { ...apply.hidden, reason: 'the night file' });
  const page = async (id) => (await user.get(`/advices/${id}`)).words;
  t.match(await page(1), /not known how this sale stands.*The file of run \d+ has it for 47.50.EUR.*Look at this/);
  t.match(await page(2), /booked twice, going by the host's file.*more than once.*Look at this sale/);
  t.match(await page(3), /sale was booked once\./);

  const review = await user.get(applied.link('Undo this run…'));
  t.match(review.words, /This takes back 2 findings/);
  const undone = await user.post('/resolve/confirm', { ...review.hidden, reason: 'the wrong file' });
  t.match(undone.words, /nothing of it stands/);
  for (const id of [1, 2]) t.match(await page(id), /sale was booked once\./);
  t.match((await user.get('/audit?runs=yes')).rows, [/Reconcile Undone/]);
});

t.test(
  'U1 nobody is told to book an advice that was cut before its reference, since a whole copy may be booked',
  async (t) => {
    const { proxy, user } = await backOffice(t, {}, { host: await bookingHost(t) });
    const transmit = advice(transaction());
    await proxy.send(String(transmit()).split('<Tx>')[0]);
    t.equal(await proxy.code(transmit(1)), 'APPR');
    t.match(await operator(proxy).find({ poi: 'T1' }), { length: 2 });
    t.match(await operator(proxy).list(), [{ kind: 'undelivered', txRef: null, verdict: 'not_known' }]);
    t.match((await user.get('/advices/1')).words, /too little of it was read.*Do not book it before you have looked/);
  },
);

t.test('a double is put right only if a person closed it as one, and no file has shown more since', async (t) => {
  const { proxy, user } = await backOffice(t, {}, { host: await bookingHost(t) });
  const usual = Array.from({ length: 6 }, () => transaction());
  for (const sale of usual) await proxy.send(advice(sale)());
  for (const ref of ['two', 'two', 'three', 'three', 'other', 'other'])
    await proxy.send(advice(transaction({ ref, time: usual[0].time }))());
  await proxy.send(advice(transaction({ ref: 'unsent' }))(6));
  await checked(proxy);
  const ids = Object.fromEntries((await operator(proxy).list()).map(({ txRef, id }) => [txRef, id]));
  await user.resolve('close', [ids.two, ids.three, ids.other]);
  proxy.clock.advance(10);
  const exact = [...usual.map(({ ref }) => ref), 'two', 'two', 'three', 'three', 'three', 'unsent', 'unsent'];
  const columns = await user.upload(
    `poi,txRef,amount\n${exact.map((ref) => `T1,${ref},42.50\n`).join('')}T1,other,85.00\n`,
  );
  const findings = await user.post(columns.path, { poi: '#1', txRef: '#2', amount: '#3' });
  const apply = await user.get(findings.link('Record as reconciled…'));
  await user.post(apply.path, { ...apply.hidden, reason: 'the night file' });
  proxy.clock.advance(10);
  await user.resolve('close', ids.unsent);
  const page = async (ref) => (await user.get(`/advices/${ids[ref]}`)).words;
  t.match(await page('two'), /since been put right.*left to do Nothing/);
  for (const ref of ['three', 'other', 'unsent']) t.match(await page(ref), /^(?!.*put right).*Look at this sale/, ref);
});

t.test('a sale and its reversal in one batch are in order, however many commits the batch takes', async (t) => {
  const { proxy } = await backOffice(t, {}, { host: await bookingHost(t) });
  const [sale, other] = [1, 2].map(() => transaction({ function: 'CMPV', capture: false }));
  for (const each of [sale, other]) await proxy.send(advice(each)());
  const { store } = proxy.proxy.keeper.recorder;
  const recordBatch = store.recordBatch.bind(store);
  store.recordBatch = (...parts) => (proxy.clock.advance(10), recordBatch(...parts));
  // The first entries are compared last.
  await proxy.send(batch([sale, ...Array(1500).fill(other), reversalOf(sale)]));
  await checked(proxy);
  t.match(await operator(proxy).find({ txRef: sale.ref }), [{ verdict: 'reversed' }]);
});
