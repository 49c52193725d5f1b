import t from 'tap';
import { resolveAll } from '#src/operations/resolve';
import { initStore } from '#src/operations/with-store';
import { worklist } from '#src/operations/worklist';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { Terminal } from '#src/simulator/terminal';
import { DAY, HOUR, MINUTE } from '../rig/clock.js';
import { all } from '../rig/operator.js';
import { answers, rejects, startHost } from '../rig/proxy.js';
import { ALICE, onBothStores } from './office.js';

const listed = async (books) => (await all(worklist(books))).map(({ kind, txRef }) => `${kind} ${txRef}`);
const TYPES = { reversalTypes: ['REV'] };

onBothStores(t, (t, office) => {
  t.test('U6 each finding; a preview changes nothing, and applying resolves only booked and absent', async (t) => {
    const { books, answered, unknown, compare, wholeTime, code, host } = await office(t);
    for (const reference of ['fine1', 'fine2', 'twice', 'lost']) await answered(reference);
    await answered('declined', { mishap: answers('DECL') });
    await answered('byHand', { mishap: rejects('UNPR') });
    const booked = await unknown('000042', { amount: '12.50' });
    const absent = await unknown('gone');
    await unknown('other');
    const rows = [
      'fine1,42.5',
      'FINE2,42.50',
      'twice,42.50',
      '42,12.50',
      'other,42.05',
      'new,1',
      'twice,42.50',
      'byHand,42.50',
    ];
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
    t.match(result.all[3], { poi: '00012003', amount: '42.50', rows: [4, 8] });
    t.match(result.all[4], { amount: '42.50', fileAmount: '42.05' });
    t.match(result.summary, {
      rows: 8,
      agreed: { count: 2 },
      findings: { booked: { count: 2, amounts: { EUR: '55.00' } } },
    });
    t.match(await all(result.findings(books, { offset: 1, limit: 2 })), { length: 2, 1: { txRef: 'gone' } });
    const before = await listed(books);
    t.equal(before.length, 4);

    const applied = await result.apply(books, ALICE);
    t.same(await listed(books), ['undelivered gone', 'unknown other']);
    await all(
      resolveAll(books, [...applied.booked, ...applied.absent], { ...ALICE, resolution: { action: 'reopen' } }),
    );
    t.same(await listed(books), before, 'reopen undoes it');

    await (await compare(rows, wholeTime())).apply(books, ALICE);
    const { calls } = host;
    t.same([await code(booked(1)), host.calls - calls], ['APPR', 0]);
    t.same([await code(absent(1)), host.calls - calls], ['APPR', 1]);
  });

  t.test('U6 applying is all or nothing', async (t) => {
    const { books, unknown, compare } = await office(t);
    for (const reference of ['A', 'B', 'C']) await unknown(reference);
    const result = await compare(['A,42.50', 'B,42.50', 'C,42.50']);
    await all(resolveAll(books, [result.all[1].id], { ...ALICE, resolution: { action: 'not_processed' } }));
    await t.rejects(result.apply(books, ALICE), { message: /has changed since .* nothing was resolved/ });
    t.same(await listed(books), ['unknown A', 'undelivered B', 'unknown C']);
  });

  t.test('U6 an advice that is on its way to the host again is not resolved', async (t) => {
    const { books, unknown, compare, stall, clock } = await office(t);
    const advice = await unknown('A');
    const result = await compare(['A,42.50']);
    t.same(result.brief, ['booked A']);
    clock.advance(MINUTE);
    // A second original is an entry of its own, so the one that was compared has not changed.
    const again = await stall(advice());
    await t.rejects(result.apply(books, ALICE), { message: /has changed since .* nothing was resolved/ });
    t.same(await listed(books), ['unknown A']);
    t.equal(await again.finish(), 'APPR');
  });

  t.test('U6 nothing is absent unless the file is whole from its arrival to the end of its hold', async (t) => {
    const { unknown, answered, compare, clock, startMs } = await office(t);
    await unknown('A');
    clock.advance(1);
    await answered('B');
    const findings = async (sinceMs, untilMs, rows = ['B,42.50']) => (await compare(rows, { sinceMs, untilMs })).brief;
    t.same(await findings(startMs, startMs + DAY), [], 'its hold is still running');
    clock.advance(DAY);
    t.same(await findings(), []);
    t.same(await findings(startMs + 1, startMs + DAY), []);
    t.same(await findings(startMs, startMs + 3 * MINUTE - 1), []);
    t.same(await findings(startMs, startMs + 3 * MINUTE), ['absent A']);
    t.same(await findings(startMs, startMs + DAY, []), ['missing B'], 'most answered advices are missing');
    await t.rejects(findings(startMs), { field: 'until' });
  });

  t.test('U6 an unknown whose row may have a spoilt id is not absent', async (t) => {
    const { unknown, compare, wholeTime } = await office(t);
    await unknown('12345678901234567');
    t.match((await compare(['12345678901234500,42.50'], wholeTime())).all[0], {
      finding: 'ambiguous',
      detail: 'row 2 may be it',
    });
  });

  t.test('U6 an advice that the store forgot is absent only from a file that begins before its sale', async (t) => {
    const { terminal, settings, clock, send, compare, wholeTime, startMs } = await office(t);
    const advice = terminal.begin({ reference: 'A' });
    clock.advance(DAY);
    await initStore(settings, clock, { afterLoss: true });
    await send(advice(1));
    const { untilMs } = wholeTime();
    t.match((await compare([], { sinceMs: startMs + HOUR, untilMs })).all, [
      { finding: 'ambiguous', detail: /forgot/ },
    ]);
    t.same((await compare([], { sinceMs: startMs - 14 * HOUR, untilMs })).brief, ['ambiguous A'], 'in any zone');
    t.same((await compare([], { sinceMs: startMs - 15 * HOUR, untilMs })).brief, ['absent A']);
  });

  t.test('U6 S5 what was undelivered before a loss is absent only from a file that reaches past it', async (t) => {
    const { terminal, settings, clock, send, host, compare, wholeTime, startMs } = await office(t);
    await host.down();
    await send(terminal.begin({ reference: 'A' })());
    clock.advance(DAY);
    // A commit shows the command what time the proxy's clock has reached.
    await send(terminal.begin({ reference: 'B' })());
    await initStore(settings, clock, { afterLoss: true });
    const sinceMs = startMs - DAY;
    t.same((await compare([], { sinceMs, untilMs: startMs + HOUR })).brief, ['ambiguous A']);
    t.match((await compare([], { sinceMs, untilMs: wholeTime().untilMs })).brief, ['absent A']);
  });

  t.test('U6 an unknown sale that was reversed is not absent from a file that has no types', async (t) => {
    const { unknown, answered, compare, wholeTime } = await office(t);
    await unknown('A');
    await answered('A', { kind: 'reversal' });
    t.match((await compare([], wholeTime())).all, [{ finding: 'ambiguous', detail: /has a reversal/ }]);
  });

  t.test('U6 a reversal is matched only where the file says which rows are such', async (t) => {
    const { unknown, answered, compare, wholeTime } = await office(t);
    await answered('A');
    await unknown('A', { kind: 'reversal' });
    await unknown('B', { kind: 'cancellation' });
    const whole = wholeTime();
    t.same((await compare(['A,42.50'], whole)).brief, ['ambiguous A']);
    t.same((await compare(['A,42.50', 'A,42.50', 'B,42.50'], whole)).brief, [
      'ambiguous A',
      'ambiguous A',
      'ambiguous B',
    ]);
    t.same((await compare(['A,42.50,SALE'], { ...whole, ...TYPES })).brief, ['absent A', 'absent B']);
    t.match((await compare(['A,42.50,SALE', 'A,-42.50,rev', 'B,42.50,VOID'], { ...whole, ...TYPES })).all, [
      { finding: 'booked', function: 'FRVA' },
      { finding: 'ambiguous', txRef: 'B', detail: 'row 4 may be it' },
      { finding: 'unseen' },
    ]);
  });

  t.test('U6 a reference that comes round again', async (t) => {
    const { unknown, answered, compare, clock } = await office(t);
    await answered('7');
    clock.advance(DAY);
    const sinceMs = clock.wallMs();
    await unknown('7');
    await answered('8', { amount: '1.00' });
    await unknown('8', { amount: '2.00' });
    await unknown('9');
    await unknown('09', { from: new Terminal('12003', clock.wallMs) });
    clock.advance(DAY);
    const rows = ['7,42.50', '8,1.00', '8,2.00', '9,42.50'];
    t.same((await compare(rows)).brief, ['booked 8', 'ambiguous 7', 'ambiguous 9']);
    t.same((await compare(rows, { sinceMs, untilMs: clock.wallMs() })).brief, ['booked 7', 'booked 8', 'ambiguous 9']);
  });

  t.test('U6 minor units are named, or proved by the advices', async (t) => {
    const { unknown, answered, compare } = await office(t);
    await unknown('A');
    for (const reference of ['B', 'C']) await answered(reference);
    const one = await compare(['A,4250']);
    t.same(one.brief, ['differs A']);
    t.match(one.summary.notes.join(), /may be in minor units/);
    t.same((await compare(['A,4250'], { columns: { minorAmount: 'amount' } })).brief, ['booked A']);
    t.match((await compare(['A,4250', 'B,4250', 'C,4250'])).all, {
      length: 1,
      0: { finding: 'booked', fileAmount: '42.50' },
    });
    t.same((await compare('poi,txRef,amount,ccy\n12003,A,42.50,GBP')).brief, ['differs A']);
  });

  t.test('U6 an advice with several entries is one advice', async (t) => {
    const { unknown, compare, send, idle, wholeTime } = await office(t, { mode: 'observe' });
    await send((await unknown('A'))(1));
    await idle();
    t.same((await compare(['A,42.50', 'A,42.50'], wholeTime())).brief, ['doubled A']);
    t.same((await compare([], wholeTime())).brief, ['missing A']);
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
