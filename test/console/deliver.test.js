import t from 'tap';
import { erase, updateKept } from '#src/ledger/kept';
import { changeEach } from '#src/pipeline/housekeeper';
import { ALICE, officeOf, onBothStores } from '../operations/office.js';
import { MINUTE } from '../rig/clock.js';
import { withDeliveries } from '../rig/delivery.js';
import { all } from '../rig/operator.js';
import { rig } from '../rig/proxy.js';
import { advice, cancellationRequest, reversalOf, transaction } from '../rig/sales.js';
import { backOffice } from './rig.js';

t.test('K2, K4 the worklist shows what is kept and why it is held back, and a resolver can deliver it', async (t) => {
  const { proxy, user, idOf } = await backOffice(t, { delivery: 'manual' });
  const { duringOutage, send, settle, host } = await withDeliveries(t, proxy);
  const [plain, cancelled] = ['plain', 'cancelled'].map((ref) => transaction({ ref }));
  await duringOutage(advice(plain)(), advice(cancelled)());
  await send(cancellationRequest(cancelled));
  await proxy.running().keeper.recorder.store.saleMarksWritten();
  const worklist = await user.get('/worklist');
  t.match(worklist.rows, [/Held back since delivery is manual/, /Held back since its terminal has asked to cancel it/]);
  t.match(worklist.html, 'value="deliver"');

  const ids = [await idOf('plain'), await idOf('cancelled')];
  t.match((await user.get(`/resolve?action=deliver&id=${ids}`)).words, /Deliver 1 entry.*cancelled is held back/);
  t.match((await user.resolve('deliver', ids[0])).words, '1 entry queued for delivery');
  await settle();
  t.match((await user.get(`/advices/${ids[0]}`)).words, /booked once.*the host answered APPR/);
  t.match((await user.get('/?figures=new')).words, 'Delivered by the proxy 1 for 42.50 EUR');

  const review = () => user.post('/resolve', { action: 'deliver', id: ids[1], anyway: 'yes' });
  const confirm = ({ hidden }) => user.post('/resolve/confirm', { ...hidden, reason: 'the merchant' });
  const first = await review();
  t.match(first.words, 'is sent though its terminal has asked to cancel it');
  await send(advice(reversalOf(cancelled))());
  t.match(await confirm(first), { status: 409, words: /takes it back/ }, 'a new reason is not overruled unseen');
  const calls = host.calls;
  await confirm(await review());
  await settle();
  t.equal(host.calls, calls + 1);
});

t.test('K2 resolving and reconciling say beforehand that not processed sends money', async (t) => {
  const { proxy, user, lost } = await backOffice(t, { delivery: 'auto' });
  await withDeliveries(t, proxy);
  const { id } = await lost('A', '12.00');
  t.match((await user.get(`/resolve?action=not_processed&id=${id}`)).words, /This sends money.*for 12.00 EUR/);

  const office = await withDeliveries(t, await officeOf(t, await rig(t, { delivery: 'auto' })));
  const before = await office.witnesses(1);
  office.host.next(() => 'drop');
  await office.answered('B', { amount: '7.00' });
  await office.settle();
  const rows = [...before, ...(await office.witnesses(1))];
  await office.settle();
  const result = await office.compare(rows, { sinceMs: office.startMs, untilMs: office.clock.wallMs() });
  t.match(result.all, [{ finding: 'absent', kept: true }]);
  t.match(await result.toDeliver(office.books), { count: 1, amounts: { EUR: '7.00' } });
  await result.apply(office.books, { actor: { user: 'alice' }, reason: 'the file' });
  t.equal(await result.needsPerson(office.books), false);
  await office.pass(10 * MINUTE);
  t.same([await office.list(), office.host.application.booked], [[], 3]);
});

t.test("K4 an advice of which the host's file has a row is held back, though that row settles nothing", async (t) => {
  const office = await withDeliveries(t, await officeOf(t, await rig(t, { delivery: 'auto' })));
  const usual = (await office.witnesses(8)).map((row) => `12003,${row}\n`).join('');
  const [other, twice, resent, back, lacking] = ['other', 'twice', 'resent', 'back', 'lacking'].map((ref) =>
    transaction({ ref }),
  );
  await office.duringOutage(...[other, twice, resent, resent, back, lacking].map((sale) => advice(sale)()));
  const rows = ['other,47.50', 'twice,42.50', 'twice,42.50', 'resent,42.50', 'back,42.50', 'back,42.50', 'back,-42.50'];
  const result = await office.compare(`poi,txRef,amount\n${usual}${rows.map((row) => `T1,${row}\n`).join('')}`);
  await result.apply(office.books, { actor: { user: 'alice' }, reason: 'the file' });
  await office.duringOutage(advice(twice)());
  const calls = office.host.calls;
  await office.pass(20 * MINUTE);
  t.equal(office.host.calls, calls + 1);
  t.same(
    (await office.list()).map(({ txRef, heldBack }) => `${txRef}: ${heldBack}`),
    ['other', 'twice', 'resent', 'resent', 'back', 'twice'].map((ref) => `${ref}: a row of the host's file may be it`),
  );
});

// prettier-ignore
for (const [title, answered, kept, rows, held, isLater] of [
  ['a sale beside its kept reversal',           [],        ['sale', 'reversal'], ['42.50'],           ['sale']],
  ['a reversal, with its own row',              ['sale'],  ['reversal'],         ['42.50', '-42.50'], ['reversal']],
  ['no reversal, for the row of its sale',      ['sale'],  ['reversal'],         ['42.50'],           []],
  ['no reversal, whose sale had no advice',     [],        ['reversal'],         ['42.50'],           []],
  ['a sale, for a row that may be an older one', ['older'], ['sale'],            ['42.50'],           ['sale']],
  ['a reversal, whose sale is of another day',  ['sale'],  ['reversal'],         ['42.50'],           ['reversal'], 'later'],
]) {
  t.test(`K4 a file's rows hold back ${title}`, async (t) => {
    const office = await withDeliveries(t, await officeOf(t, await rig(t, { delivery: 'auto' })));
    const sale = transaction({ ref: 'X' });
    const sales = { sale, reversal: reversalOf(sale), older: transaction({ ref: 'X', time: '2027-01-14T09:00:00Z' }) };
    for (const name of answered) await office.send(advice(sales[name])());
    office.clock.advance(1000);
    const period = isLater && { sinceMs: office.clock.wallMs(), untilMs: office.clock.wallMs() + MINUTE };
    await office.duringOutage(...kept.map((name) => advice(sales[name])()));
    const result = await office.compare(`poi,txRef,amount\n${rows.map((amount) => `T1,X,${amount}\n`).join('')}`, period);
    await result.apply(office.books, { actor: { user: 'alice' }, reason: 'the file' });
    await office.pass(20 * MINUTE);
    t.same((await office.list()).map(({ type }) => type), held);
  });
}

onBothStores(t, (t, open) => {
  const HELD = "undelivered: a row of the host's file may be it";
  const setUp = async (t) => {
    const office = await withDeliveries(t, await open(t, { delivery: 'auto', retention: '1h' }));
    const sale = transaction({ ref: 'X' });
    await office.duringOutage(advice(sale)());
    const entries = (await all(office.books.store.kept.entries())).flat();
    return Object.assign(office, {
      sendAgain: () => office.duringOutage(advice(sale)()),
      changeKept: (change) => changeEach(office.books.store, entries, change),
      holdAsBefore: () => office.changeKept((match, entry) => updateKept(match, entry, { inFileAt: match.nowMs })),
      applyFile: async () => (await office.compare('poi,txRef,amount\nT1,X,47.50\n')).apply(office.books, ALICE),
    });
  };

  for (const order of [
    ['applied', 'erased'],
    ['erased', 'applied'],
  ])
    t.test(`K4 a row holds back its sale's next exchange, with the kept copy gone (${order})`, async (t) => {
      const office = await setUp(t);
      for (const step of order) await (step === 'applied' ? office.applyFile() : office.changeKept(erase));
      await office.pass(70 * MINUTE);
      await office.sendAgain();
      await office.pass(20 * MINUTE);
      t.same([await office.states(), office.host.calls], [['undelivered: not kept', HELD], 0]);
    });

  for (const [release, apply] of [
    ['this release', 'applyFile'],
    ['0.3.0', 'holdAsBefore'],
  ])
    t.test(`K4 a person who overrules one file has not overruled the next that ${release} applies`, async (t) => {
      const office = await setUp(t);
      await office.applyFile();
      await office.duringOutage(async () => {
        t.same(await office.deliver('X', true), []);
        office.clock.advance(1000);
        await office[apply]();
      });
      await office.pass(20 * MINUTE);
      t.same([await office.states(), office.host.calls], [[HELD], 0]);
      await office.deliver('X', true);
      await office.pass(20 * MINUTE);
      t.same([await office.states(), office.host.calls], [[], 1]);
    });

  t.test('K4 a hold that release 0.3.0 stored with the kept copy still holds', async (t) => {
    const office = await setUp(t);
    await office.holdAsBefore();
    await office.pass(20 * MINUTE);
    t.same([await office.states(), office.host.calls], [[HELD], 0]);
    await office.changeKept((match, entry) =>
      updateKept(match, entry, { asked: { at: match.nowMs, attempt: entry.attempt, overruled: ['file'] } }),
    );
    await office.pass(20 * MINUTE);
    t.same([await office.states(), office.host.calls], [[], 1], 'until it is overruled, as that release did');
  });

  t.test('K4 an advice in flight does not lose its row to an older sale of the period', async (t) => {
    const office = await withDeliveries(t, await open(t, { delivery: 'auto' }));
    await office.send(advice(transaction({ ref: 'X', time: '2027-01-14T09:00:00Z' }))());
    office.clock.advance(1000);
    const period = { sinceMs: office.startMs - 1000, untilMs: office.clock.wallMs() };
    office.clock.advance(1000);
    office.host.next(async () => {
      await (await office.compare('poi,txRef,amount\nT1,X,42.50\n', period)).apply(office.books, ALICE);
      return 'drop';
    });
    await office.send(advice(transaction({ ref: 'X' }))());
    await office.idle();
    await office.resolve('not_processed', 'X');
    await office.pass(20 * MINUTE);
    t.same([await office.states(), office.host.calls], [[HELD], 2]);
  });

  for (const further of ['47.50', '-42.50'])
    for (const isListed of [true, false])
      t.test(
        `a row for ${further} beside a disputed one (${isListed ? 'listed' : 'in flight'}) proves nothing`,
        async (t) => {
          const office = await withDeliveries(t, await open(t, { delivery: 'auto' }));
          await office.answered('X', { amount: '42.50' });
          const rows = ['X,42.50', `X,${further}`, ...(await office.witnesses(12))];
          office.host.next(() => 'drop');
          await office.answered('U', { amount: '7.00' });
          await office.settle();
          rows.push(...(await office.witnesses(12)));
          await office.settle();
          const period = { sinceMs: office.startMs, untilMs: office.clock.wallMs() };
          office.clock.advance(1000);
          let result;
          const compare = async () => (result = await office.compare(rows, period));
          office.host.next(async () => (isListed || (await compare()), 'drop'));
          await office.send(
            advice(transaction({ poi: '12003', ref: 'X', time: new Date(period.untilMs).toISOString() }))(),
          );
          await office.idle();
          if (isListed) await compare();
          t.same([result.brief.includes('ambiguous U'), await result.toRecord(office.books)], [true, []]);
        },
      );

  for (const state of ['listed', 'in flight'])
    t.test(`an advice that is ${state} differs from a further row though another row may be it`, async (t) => {
      const office = await withDeliveries(t, await open(t, { delivery: 'auto' }));
      const other = advice(transaction({ ref: 'X', time: '2027-01-14T09:00:00Z' }))();
      if (state === 'listed') await office.send(other);
      office.clock.advance(1000);
      const period = { sinceMs: office.clock.wallMs(), untilMs: office.clock.wallMs() + 1000 };
      const compare = () => office.compare('poi,txRef,amount\nT1,X,42.50\nT1,X,47.50\n', period);
      let result;
      if (state === 'listed') {
        await office.duringOutage(advice(transaction({ ref: 'X' }))());
        result = await compare();
      } else {
        office.host.next(async () => {
          office.clock.advance(2000);
          office.host.next(() => 'drop');
          await office.send(other);
          result = await compare();
          return 'drop';
        });
        await office.send(advice(transaction({ ref: 'X' }))());
      }
      t.ok(result.brief.includes('differs X'));
    });

  for (const amount of ['42.50', '47.50'])
    t.test(`K4 a row for ${amount} holds back an advice that is in flight as the file is applied`, async (t) => {
      const office = await withDeliveries(t, await open(t, { delivery: 'auto' }));
      office.host.next(async () => {
        await (await office.compare(`poi,txRef,amount\nT1,X,${amount}\n`)).apply(office.books, ALICE);
        return 'drop';
      });
      await office.send(advice(transaction({ ref: 'X' }))());
      await office.idle();
      await office.resolve('not_processed', 'X');
      await office.pass(20 * MINUTE);
      t.same([await office.states(), office.host.calls], [[HELD], 1]);
    });
});
