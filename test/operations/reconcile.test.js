import t from 'tap';
import { auditTrail, runById, verifyTrail } from '#src/operations/audit';
import { resolveAll } from '#src/operations/resolve';
import { linesOf } from '#src/operations/listing';
import { worklist } from '#src/operations/worklist';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { DAY, HOUR, MINUTE } from '../rig/clock.js';
import { all } from '../rig/operator.js';
import { answers, rejects, startHost } from '../rig/proxy.js';
import { advice, bookingHost, checked, reversalOf, transaction } from '../rig/sales.js';
import { ALICE, onBothStores } from './office.js';

const listed = async (books) => (await all(worklist(books))).map(({ kind, txRef }) => `${kind} ${txRef}`);
const resolve = (books, ids, resolution) => all(resolveAll(books, ids, { ...ALICE, resolution }));
const TYPES = { reversalTypes: 'REV' };

onBothStores(t, (t, office) => {
  t.test("a file's disagreements change the verdict until a later file agrees, or their run is undone", async (t) => {
    const { books, answered, unknown, compare, wholeTime, witnesses, clock } = await office(t);
    const before = await witnesses(10);
    for (const reference of ['lacks', 'other', 'twice']) await answered(reference);
    await unknown('open');
    const usual = [...before, ...(await witnesses(1))];
    const period = wholeTime();
    const apply = async (rows, only) => (await (await compare(rows, period)).apply(books, ALICE, only)).run;
    const rows = async () => (await all(books.search.entries({}))).flat().filter(({ txRef }) => txRef[0] !== 'W');
    const verdicts = async () => (await linesOf(books, await rows())).map(({ verdict }) => verdict).join(' ');
    const undo = (run) => resolve(books, [], { action: 'reopen', run });
    const [untouched, disagreeing] = [await verdicts(), 'not_known not_known booked_twice not_known'];
    t.equal(untouched, 'booked_once booked_once booked_once not_known');

    await apply(['other,47.50', 'twice,42.50', 'twice,42.50']);
    t.equal(await verdicts(), untouched, 'a file that does not fit says nothing of any sale');
    const first = await apply([...usual, 'other,47.50', 'twice,42.50', 'twice,42.50', 'open,47.50'], 'booked');
    t.equal(await verdicts(), disagreeing);
    t.match(await runById(books, first), { count: 0, findings: 4 });
    t.same(await listed(books), ['unknown open'], 'the worklist is as it was');

    t.match((await linesOf(books, await rows()))[1].inFile, { run: first, finding: 'differs', fileAmount: '47.50' });

    const whole = [...usual, 'lacks,42.50', 'other,42.50', 'twice,42.50'];
    const withStatus = whole.map((row) => `12003,${row},${/^[lo]/.test(row) ? 'Declined' : 'Paid'}\n`).join('');
    await apply(`poi,txRef,amount,Status\n${withStatus}`, 'booked');
    t.equal(await verdicts(), disagreeing, 'a row that may be no booking ends nothing');
    const [second, third] = [await apply(whole, 'booked'), await apply(whole, 'booked')];
    await undo(second);
    t.equal(await verdicts(), 'booked_once booked_once booked_twice not_known');
    const nextDay = { sinceMs: period.untilMs, untilMs: period.untilMs + 1 };
    t.match(await (await compare([...usual, 'lacks,9.99'], nextDay)).toRecord(books), { length: 0 }, 'a namesake');
    await undo(third);
    t.equal(await verdicts(), disagreeing);
    clock.advance(1000);
    await resolve(books, [(await rows()).at(-1).id], { action: 'processed', code: 'APPR', retentionMs: DAY });
    t.match(await verdicts(), / booked_once$/, 'a person has looked since');
    await undo(first);
    t.equal(await verdicts(), 'booked_once booked_once booked_once booked_once');
    t.match(await runById(books, first), { findings: 0 });
    t.same((await verifyTrail(books)).faults, []);
  });

  t.test('a finding ends only on proof, and a row of an earlier file is not forgotten', async (t) => {
    const { books, answered, unknown, compare, wholeTime, witnesses, clock } = await office(t);
    const before = await witnesses(10);
    const beforeSales = wholeTime();
    clock.advance(1000);
    for (const reference of ['lacks', 'other']) await answered(reference);
    await unknown('open');
    const usual = [...before, ...(await witnesses(1))];
    const period = wholeTime();
    await (await compare([...usual, 'other,47.50', 'open,47.50'], period)).apply(books, ALICE);
    const recorded = async (rows, options) =>
      (await (await compare(rows, options)).toRecord(books)).map(({ finding, txRef }) => `${finding} ${txRef}`);
    const nextDay = { sinceMs: period.untilMs, untilMs: period.untilMs + 1 };
    const both = [...usual, 'lacks,42.50', 'other,42.50'];
    t.same(await recorded(both, period), ['agreed lacks', 'agreed other']);
    for (const other of [nextDay, {}])
      t.same(await recorded(both, other), ['agreed lacks'], 'it may be a second booking');
    t.same(await recorded(both, beforeSales), []);
    t.same(await recorded([...usual, 'lacks,47.50'], nextDay), ['differs lacks']);
    const typed = [...usual.map((row) => `${row},SALE`), 'lacks,42.50,SALE', 'lacks,42.50,REV'];
    t.same(await recorded(`poi,txRef,amount,type\n${typed.map((row) => `12003,${row}\n`).join('')}`, TYPES), []);
    t.match((await compare(both, period)).all, [{ finding: 'ambiguous', txRef: 'open', detail: /an earlier file/ }]);
  });

  t.test('only a resolution that comes after a finding outweighs it', async (t) => {
    const { books, unknown, compare, witnesses, clock, send, idle } = await office(t);
    const transmit = await unknown('tipped');
    await resolve(books, [(await all(worklist(books)))[0].id], { action: 'not_processed' });
    const rows = [...(await witnesses(4)), 'tipped,47.50'];
    await (await compare(rows)).apply(books, ALICE);
    clock.advance(1000);
    await send(transmit(1));
    await idle();
    const lines = await linesOf(books, (await all(books.search.entries({ txRef: 'tipped' }))).flat());
    t.same([...new Set(lines.map(({ verdict }) => verdict))], ['not_known']);
  });

  t.test('U6 each finding; a preview changes nothing, and applying resolves only booked and absent', async (t) => {
    const { books, answered, unknown, compare, wholeTime, code, host, clock, witnesses } = await office(t);
    await answered('lost', { from: new Terminal('77', clock.wallMs) });
    const before = await witnesses(10);
    await answered('twice');
    await answered('declined', { mishap: answers('DECL') });
    await answered('byHand', { mishap: rejects('UNPR') });
    const booked = await unknown('000042', { amount: '12.50' });
    const absent = await unknown('gone', { amount: '7.00' });
    await unknown('other');
    const own = ['twice,42.50', '42,12.50', 'other,42.05', 'new,1', 'TWICE,42.5', 'byHand,42.50'];
    const rows = [...before, ...own, ...(await witnesses(1))];
    const result = await compare(rows, wholeTime());
    t.same(result.brief, [
      'booked 000042',
      'booked byHand',
      'absent gone',
      'doubled twice',
      'differs other',
      'missing lost',
      'unseen new',
    ]);
    t.match(result.all[3], { poi: '00012003', amount: '42.50', rows: [12, 16] });
    t.match(result.all[4], { amount: '42.50', fileAmount: '42.05' });
    t.match(result.summary, {
      rows: 17,
      agreed: { count: 11 },
      findings: { booked: { count: 2, amounts: { EUR: '55.00' } } },
    });
    t.match(await all(result.findings(books, { offset: 1, limit: 2 })), { length: 2, 1: { txRef: 'gone' } });
    t.match(await result.outlook(books), {
      leaves: { amounts: { EUR: '55.00' } },
      staysUndelivered: { amounts: { EUR: '7.00' } },
      staysAsItIs: { amounts: { EUR: '42.50' } },
    });
    const open = await listed(books);
    t.equal(open.length, 4);
    t.same((await books.store.status()).jobs, []);

    const { run } = await result.apply(books, ALICE);
    t.same(await listed(books), ['undelivered gone', 'unknown other']);
    t.same((await books.store.status()).jobs, [{ name: 'reconciliation', succeededOn: clock.wallMs() }]);
    await resolve(books, (await runById(books, run)).standing, { action: 'reopen', run });
    t.same(await listed(books), open, 'the run is undone whole');

    await (await compare(rows, wholeTime())).apply(books, ALICE, 'booked');
    t.same(await listed(books), ['unknown gone', 'unknown other']);
    await (await compare(rows, wholeTime())).apply(books, ALICE);
    const { calls } = host;
    t.same([await code(booked(1)), host.calls - calls], ['APPR', 0]);
    t.same([await code(absent(1)), host.calls - calls], ['APPR', 1]);
  });

  t.test("U6 the trail names a run, and undoing it leaves others' resolutions alone", async (t) => {
    const { books, unknown } = await office(t);
    for (const reference of ['A', 'B', 'C']) await unknown(reference);
    const [a, b, c] = (await all(worklist(books))).map(({ id }) => id);
    const [{ run }] = await resolve(books, [a, b, c], { action: 'not_processed' });
    t.match(await all(auditTrail(books, { run })), {
      length: 4,
      0: { id: run, action: 'bulk_resolution', user: 'alice', details: { run } },
      3: { entry: c, action: 'not_processed', details: { run } },
    });
    await resolve(books, [a], { action: 'reopen' });
    await resolve(books, [a], { action: 'not_processed' });
    await resolve(books, [b], { action: 'close' });
    t.match(await runById(books, run), { count: 3, standing: [b, c] });
    t.same(
      (await resolve(books, [a, b, c], { action: 'reopen', run })).map(({ objection }) => objection),
      ['has no resolution that can be undone', 'has been resolved again since, so undo that first', undefined],
    );
    t.same(await listed(books), ['undelivered A', 'unknown C']);
    await t.rejects(runById(books, run + 1), { message: /has no run/ });
    t.same((await verifyTrail(books)).faults, []);
  });

  t.test('U6 nothing is applied if an advice or its sale has changed', async (t) => {
    const { books, unknown, compare, send, idle, clock } = await office(t);
    const advices = [await unknown('A'), await unknown('B'), await unknown('C')];
    const refused = { message: /has changed since .* nothing was resolved/ };
    const compared = () => compare(['A,42.50', 'B,42.50', 'C,42.50']);
    let result = await compared();
    await resolve(books, [result.all[1].id], { action: 'not_processed' });
    await t.rejects(result.apply(books, ALICE), refused);
    t.same(await listed(books), ['unknown A', 'undelivered B', 'unknown C']);
    result = await compared();
    clock.advance(MINUTE);
    await send(advices[2]());
    await idle();
    await t.rejects(result.apply(books, ALICE), refused, 'a further try');
    t.notMatch((await all(auditTrail(books))).map(({ action }) => action).join(), 'reconcile');
  });

  t.test('U6 an advice that is on its way to the host again is not resolved', async (t) => {
    const { books, unknown, compare, stall, clock } = await office(t);
    const transmit = await unknown('A');
    const result = await compare(['A,42.50']);
    t.same(result.brief, ['booked A']);
    clock.advance(MINUTE);
    // A second original is an entry of its own, so the one that was compared has not changed.
    const again = await stall(transmit());
    await t.rejects(result.apply(books, ALICE), { message: /has changed since .* nothing was resolved/ });
    t.same((await compare(['A,42.50'])).brief, ['ambiguous A']);
    t.same(await listed(books), ['unknown A']);
    t.equal(await again.finish(), 'APPR');
  });

  t.test('U6 a reversal is matched only where the file says which rows are such', async (t) => {
    const { unknown, answered, compare } = await office(t);
    await answered('A');
    await unknown('A', { kind: 'reversal' });
    await unknown('B', { kind: 'cancellation' });
    t.same((await compare(['A,42.50'])).brief, ['ambiguous A']);
    t.same((await compare(['A,42.50', 'A,-42.50', 'B,42.50'])).brief, ['ambiguous A', 'ambiguous B']);
    t.match((await compare(['A,42.50,SALE', 'A,-42.50,rev', 'B,42.50,VOID'], TYPES)).all, [
      { finding: 'booked', function: 'FRVA' },
      { finding: 'unseen', txRef: 'B' },
    ]);
  });

  t.test('U6 a refund is booked only by a row that gives money back, and a sale never by one', async (t) => {
    const host = await bookingHost(t);
    const { send, idle, compare } = await office(t, {}, { host });
    for (const [ref, kind] of [
      ['R', 'RFND'],
      ['S', 'CRDP'],
    ]) {
      host.next(dropResponse);
      await send(advice(transaction({ poi: '12003', ref, kind }))());
    }
    await idle();
    t.match((await compare(['R,42.50'])).all, [{ finding: 'ambiguous', detail: /which rows are refunds/ }]);
    t.same((await compare(['R,-42.50'])).brief, ['booked R']);
    t.same((await compare(['R,42.50,Rfd', 'S,42.50,Rfd'], { refundTypes: 'RFD' })).brief, ['booked R', 'unseen S']);
    t.same((await compare(['R,-42.50,CHARGEBACK'], { refundTypes: 'RFD' })).brief, ['unseen R']);
    t.same((await compare(['S,42.50', 'S,-42.50'])).brief, ['ambiguous S'], 'the host may have reversed it');
    t.match((await compare(['R,-42.50', 'S,-42.50'])).summary, {
      misfit: /sales as money that goes back/,
      findings: { booked: { count: 0 } },
    });
    const returned = await compare('poi,txRef,In,Out\n12003,R,,42.50\n12003,S,42.50,', {
      columns: 'amount=In,returnedAmount=Out',
    });
    t.same(returned.brief, ['booked R', 'booked S']);
  });

  t.test(
    'U6 a reference that comes round again is told apart by its amount or its time, and not by the period',
    async (t) => {
      const { unknown, answered, compare, clock } = await office(t);
      const yesterday = clock.wallMs();
      await answered('7');
      clock.advance(DAY);
      const sinceMs = clock.wallMs();
      await unknown('7');
      await answered('8', { amount: '1.00' });
      await unknown('8', { amount: '2.00' });
      for (const reference of ['B', 'C']) await answered(reference);
      await unknown('9');
      await unknown('09', { from: new Terminal('12003', clock.wallMs) });
      clock.advance(DAY);
      const rows = ['7,42.50', '8,1.00', '8,2.00', '09,42.50', 'B,42.50', 'C,42.50'];
      for (const period of [{}, { sinceMs, untilMs: clock.wallMs() }])
        t.same((await compare(rows, period)).brief, ['booked 8', 'ambiguous 7', 'ambiguous 09', 'ambiguous 9']);
      t.match((await compare(['8,2.00'], { sinceMs: yesterday, untilMs: sinceMs })).all[0], {
        finding: 'ambiguous',
        detail: /after the period's end/,
      });

      const at = async (ms, length = 19, more = '') =>
        (
          await compare(`poi,txRef,amount,at\n12003,7,42.50,${new Date(ms).toISOString().slice(0, length)}\n${more}`, {
            columns: 'time=at',
          })
        ).brief;
      t.same(await at(yesterday), []);
      t.same(await at(sinceMs), ['booked 7']);
      t.same(await at(sinceMs + 2 * HOUR), ['booked 7'], 'in another zone');
      t.same(await at(sinceMs - 12 * HOUR), ['ambiguous 7']);
      t.same(await at(sinceMs - 5 * DAY), ['unseen 7']);
      const dated = (ms) =>
        ['8,1.00', 'B,42.50', 'C,42.50']
          .map((row) => `12003,${row},${new Date(ms).toISOString().slice(0, 10)}`)
          .join('\n');
      t.same(await at(sinceMs, 10), ['ambiguous 7'], 'nothing shows whose dates they are');
      t.same(await at(sinceMs, 10, dated(sinceMs)), ['booked 7']);
      t.same(await at(sinceMs, 10, dated(sinceMs + DAY)), ['ambiguous 7'], 'the dates are those of settlement');
    },
  );

  t.test('U6 a row that reads unlike those that agree is no booking, in any language', async (t) => {
    const { unknown, compare, witnesses } = await office(t);
    const rows = await witnesses(20);
    await unknown('A');
    const withStatus = async (status, statusOf = () => 'Hyväksytty', count = 3, layout) =>
      (
        await compare(
          [...rows.slice(0, count).map((row, index) => `${row},${statusOf(index)}`), `A,42.50,${status}`],
          layout,
        )
      ).all;
    t.match(await withStatus('hyväksytty '), [{ finding: 'booked' }]);
    t.match(await withStatus('Hylätty'), [
      { finding: 'ambiguous', detail: 'row 5 has "HYLÄTTY" in column type, unlike' },
    ]);
    t.match(await withStatus(''), [{ finding: 'ambiguous' }]);
    t.match(await withStatus('Hylätty', (index) => ['Tilitetty', 'Veloitettu'][index % 2], 20), [
      { finding: 'ambiguous' },
    ]);
    t.match(await withStatus('Declined', undefined, 0), [{ finding: 'ambiguous' }]);
    t.match(
      await withStatus('A99', (index) => `A${index}`),
      [{ finding: 'booked' }],
      'a column that varies says nothing',
    );
    t.match(await withStatus('Uusi', undefined, 3, { where: ['type=Uusi,Hyväksytty'] }), [{ finding: 'booked' }]);
    t.match(
      await withStatus('FEE', () => 'SALE', 3, TYPES),
      [{ finding: 'ambiguous' }],
      'nor is a type that no sale has',
    );
    t.match(await withStatus('4111111111111111'), [{ detail: /^\D*5\D*$/ }], 'digits are not shown');
  });

  t.test('U6 an id that was cut or rounded proves nothing', async (t) => {
    const { unknown, answered, compare } = await office(t);
    await answered('120');
    for (const reference of ['12', '1234567890123450']) await unknown(reference);
    const file = 'poi,amount,txRef\n12003,42.50,120\n12003,42.50,12';
    t.same([(await compare(file)).brief, (await compare(`${file}\n`)).brief], [['ambiguous 12'], ['booked 12']]);
    t.match((await compare(['1234567890123450,42.50'])).all, [{ finding: 'ambiguous', detail: /rounded/ }]);
    t.match((await compare(['1234567890123450,42.50', '1234567890123451,1'])).all, [{ finding: 'booked' }]);
  });

  t.test('U6 doubled needs rows with one amount, and says if it has been closed', async (t) => {
    const host = await bookingHost(t);
    const proxy = await office(t, {}, { host });
    const { books, send, compare } = proxy;
    const sale = transaction({ poi: '12003', ref: 'A' });
    await send(advice(sale)());
    t.match(
      (await compare(['A,42.50', 'A,5.00'])).all,
      { length: 1, 0: { finding: 'unseen', amount: '5.00' } },
      'a tip',
    );
    await send(advice(sale)());
    await checked(proxy);
    const twice = () => compare(['A,42.50', 'A,42.50', 'B,1', 'C,1']);
    t.match((await twice()).all[0], { finding: 'doubled', detail: /2 times$/ }, 'under two exchange ids');
    await resolve(books, [(await twice()).all[0].id], { action: 'close' });
    t.match((await twice()).all[0], { finding: 'doubled', detail: /already been closed/ });
    t.equal((await twice()).summary.closedDoubles, 1);
  });

  t.test('U6 missing goes by the last try, and needs an advice of its type and function that agrees', async (t) => {
    const host = await bookingHost(t);
    const { books, send, idle, compare, clock, startMs } = await office(t, {}, { host });
    const sell = (ref, fields) => send(advice(transaction({ poi: '12003', ref, ...fields }))());
    const late = advice(transaction({ poi: '12003', ref: 'late' }));
    await sell('first');
    await sell('refund', { kind: 'RFND' });
    await sell('uncaptured', { function: 'CMPV' });
    const reversed = transaction({ poi: '12003', ref: 'reversed' });
    for (const tx of [reversed, reversalOf(reversed)]) await send(advice(tx)());
    await host.down();
    await send(late());
    await host.up();
    clock.advance(5 * DAY);
    host.next(dropResponse);
    await send(late(1));
    await sell('second');
    await idle();
    clock.advance(DAY);
    await resolve(books, [(await all(worklist(books)))[0].id], { action: 'processed', code: 'APPR', retentionMs: DAY });
    await sell('third');
    const on = (day, row) =>
      compare([`${row},42.50`], { sinceMs: startMs + day * DAY, untilMs: startMs + (day + 1) * DAY });
    t.match(await on(0, 'first'), {
      brief: { length: 0 },
      summary: { notes: { 1: /^2 approved advices are not in the file/ } },
    });
    t.same((await on(5, 'second')).brief, ['missing late']);
    t.same((await on(6, 'third')).brief, [], 'not by its resolution');
  });

  t.test(
    "U6 the host's own time does not tell apart two sales that are minutes apart, nor hide a double",
    async (t) => {
      const { unknown, answered, compare, clock } = await office(t);
      const at = (reference, offsetMs = 0) =>
        `12003,${reference},42.50,${new Date(clock.wallMs() + offsetMs).toISOString()}`;
      await answered('W');
      const rows = [at('W', -2 * MINUTE), at('W', 10 * MINUTE)];
      await answered('V');
      rows.push(at('V', -2 * MINUTE));
      await unknown('A');
      rows.push(at('A'));
      clock.advance(2 * MINUTE);
      await answered('A');
      t.same((await compare(`poi,txRef,amount,at\n${rows.join('\n')}`, { columns: 'time=at' })).brief, [
        'doubled W',
        'ambiguous A',
      ]);
    },
  );

  t.test("U6 nothing is booked by another day's file, or by a section in which no row agrees", async (t) => {
    const { unknown, compare, witnesses, wholeTime } = await office(t);
    const rows = await witnesses(4);
    await unknown('A');
    const otherDay = await compare([...rows.map((row) => `${row}1`), 'A,42.50']);
    t.match([otherDay.brief.at(-1), otherDay.summary.misfit], ['ambiguous A', /may be another day's/]);
    t.match((await compare(['A,42.50'], wholeTime())).summary, {
      misfit: /no row agrees/,
      findings: { booked: { count: 1 } },
    });
    const section = (some) => `poi,txRef,amount\n${some.map((row) => `12003,${row}\n`).join('')}`;
    const numbered = `Code 00\n${section(rows)}Code 05\n${section(['A,42.50'])}`;
    t.same((await compare(numbered)).brief, ['ambiguous A']);
    t.same((await compare(`${section(rows)}Hylätyt maksut\n${section(['A,42.50'])}`)).brief, ['ambiguous A']);
    t.same((await compare(`${section(rows.slice(1))}Page 2\n${section(['A,42.50', rows[0]])}`)).brief, ['booked A']);
  });

  t.test(
    'U6 a sale in two exchanges is missing once, and each unknown one is named; a lone reversal is not missing',
    async (t) => {
      const host = await bookingHost(t);
      const { send, idle, compare, wholeTime } = await office(t, {}, { host });
      const [fine, lost, doubtful, undone] = ['fine', 'lost', 'doubtful', 'undone'].map((ref) =>
        transaction({ poi: '12003', ref }),
      );
      const later = { time: '2027-01-15T11:00:00Z' };
      for (const tx of [
        fine,
        reversalOf(fine),
        lost,
        lost,
        undone,
        reversalOf(undone, later),
        reversalOf(fine, { ref: 'lone' }),
      ])
        await send(advice(tx)());
      host.usually = dropResponse;
      for (const tx of [doubtful, doubtful]) await send(advice(tx)());
      await idle();
      const result = await compare(['fine,42.50', 'fine,42.50,REV', 'doubtful,42.50'], { ...TYPES, ...wholeTime() });
      t.same(result.brief, ['missing lost', 'ambiguous doubtful', 'ambiguous doubtful']);
    },
  );

  t.test('U6 undoing a run does not overrule what was said of a later try', async (t) => {
    const { books, unknown, send, idle, host } = await office(t);
    const transmit = await unknown('A');
    await unknown('B');
    const ids = (await all(worklist(books))).map(({ id }) => id);
    const [{ run }] = await resolve(books, ids, { action: 'not_processed' });
    host.next(dropResponse);
    await send(transmit(1));
    await idle();
    const later = (await all(worklist(books))).at(-1).id;
    for (const action of ['not_processed', 'close']) await resolve(books, [later], { action });
    t.match(await resolve(books, ids, { action: 'reopen', run }), [
      { objection: `tried again as entry ${later}` },
      { objection: undefined },
    ]);
    t.same(await listed(books), ['unknown B']);
    t.match((await all(auditTrail(books, { run }))).at(-1), { action: 'reopen', entry: ids[1] });
  });

  t.test("U6 another sale's reversal excuses no sale, and an entry has one finding", async (t) => {
    const { send, idle, compare, wholeTime, host } = await office(t, {}, { host: await bookingHost(t) });
    const [fine, first, second, doubtful, rival] = ['fine', 'S', 'S', 'D', 'D'].map((ref) =>
      transaction({ poi: '12003', ref }),
    );
    for (const tx of [fine, first, reversalOf(first), second, rival]) await send(advice(tx)());
    host.next(dropResponse);
    await send(advice(doubtful)());
    await idle();
    const result = await compare(['fine,42.50', 'D,42.50', 'D,42.50'], { ...TYPES, ...wholeTime() });
    t.same(result.brief, ['missing S', 'ambiguous D']);
    t.same(result.all[1].rows, [3, 4]);
  });

  t.test("U6 it is the sale's own time that tells references apart, whenever the advices came", async (t) => {
    const { send, idle, compare, host } = await office(t, {}, { host: await bookingHost(t) });
    await send(advice(transaction({ poi: '12003', ref: 'A', time: '2027-01-14T11:00:00Z' }))());
    host.next(dropResponse);
    await send(advice(transaction({ poi: '12003', ref: 'A', time: '2027-01-15T11:00:00Z' }))());
    await idle();
    const at = async (time) =>
      (await compare(`poi,txRef,amount,at\n12003,A,42.50,${time}`, { columns: 'time=at' })).brief;
    t.same([await at('14/01/2027 12:00'), await at('15/01/2027 12:00')], [[], ['booked A']]);
  });

  t.test('U6 a declined namesake does not make a reversed sale missing', async (t) => {
    const { send, idle, compare, wholeTime, host } = await office(t, {}, { host: await bookingHost(t) });
    const [fine, declined, sale] = ['fine', 'S', 'S'].map((ref) => transaction({ poi: '12003', ref }));
    host.next(answers('DECL'));
    for (const tx of [declined, fine, sale, reversalOf(sale, { time: '2027-01-15T11:00:00Z' })])
      await send(advice(tx)());
    await idle();
    t.same((await compare(['fine,42.50'], { ...TYPES, ...wholeTime() })).brief, []);
  });

  t.test('U6 control totals', async (t) => {
    const { compare } = await office(t);
    const rows = ['A,1000.10,SALE', 'B,0.20,SALE', 'C,0.05,REV'];
    for (const expectTotal of ['1000.35', '1.000,25'])
      await t.resolves(compare(rows, { ...TYPES, expectRows: '3', expectTotal }));
    await t.rejects(compare(rows, { expectRows: '4' }), { field: 'expectRows', message: 'has 3 bookings, not 4' });
    await t.rejects(compare(rows, { expectTotal: '1000.36' }), { field: 'expectTotal', message: 'add up to 1000.35' });
    await t.rejects(compare(rows, { expectRows: '3.0' }), { field: 'expectRows' });
    for (const expectTotal of ['12.50', '1250'])
      await t.resolves(compare(['A,1250'], { columns: 'minorAmount=amount', expectTotal }));
  });

  t.test('U6 minor units are named, or proved by the advices', async (t) => {
    const { unknown, answered, compare } = await office(t);
    await unknown('A');
    for (const reference of ['B', 'C']) await answered(reference);
    const one = await compare(['A,4250']);
    t.same(one.brief, ['differs A']);
    t.match(one.summary.notes.join(), /may be in minor units/);
    t.same((await compare(['A,4250'], { columns: 'minorAmount=amount' })).brief, ['booked A']);
    t.match((await compare(['A,4250', 'B,4250', 'C,4250'])).all, {
      length: 1,
      0: { finding: 'booked', fileAmount: '42.50' },
    });
    t.same((await compare('poi,txRef,amount,ccy\n12003,A,42.50,GBP')).brief, ['differs A']);
  });

  t.test('U6 an advice with several entries is one advice', async (t) => {
    const { unknown, compare, send, idle, wholeTime, witnesses } = await office(t, { mode: 'observe' });
    await send((await unknown('A'))(1));
    await idle();
    const rows = await witnesses(1);
    t.same((await compare([...rows, 'A,42.50', 'A,42.50'], wholeTime())).brief, ['doubled A']);
    t.same((await compare(rows, wholeTime())).brief, ['missing A']);
  });

  t.test('U6 QOSPAY payments are matched by their reference alone', async (t) => {
    const qospay = new SimulatedQospay();
    const host = await startHost(t, qospay);
    const { send, compare, idle, wholeTime } = await office(t, { protocol: 'qospay' }, { host });
    const headers = { Authorization: qospay.logIn() };
    for (const reference of ['R1', 'R2']) await send(paymentBody(reference, '1500'), { path: COLLECT, headers });
    await idle();
    t.same((await compare('transRef;Amount\nR1;1 500\nR2;1500\nR2;1500')).brief, ['doubled R2']);
    t.same((await compare('transRef;Amount\nR1;1500', wholeTime())).brief, ['missing R2']);
  });
});
