import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { DAY, MINUTE, SECOND } from '../rig/clock.js';
import { newKey, signedRig } from '../rig/macs.js';
import { operator } from '../rig/operator.js';
import { answers, field, rejects, rig } from '../rig/proxy.js';

async function desk(t, settings) {
  const proxy = await rig(t, settings);
  return { ...proxy, operate: operator(proxy), advice: proxy.terminal.begin() };
}

t.test('U1 an unknown advice is listed once, not while in flight, and stays past its 48 hours', async (t) => {
  const { advice, code, stall, host, clock, operate, metric } = await desk(t);
  const original = await stall(advice());
  t.same(await operate.kinds(), []);
  clock.advance(3 * MINUTE);
  await original.reply;
  await code(advice(1));
  clock.advance(40 * DAY);
  t.match(await operate.list(), [
    {
      kind: 'unknown',
      poi: 'POI-0001',
      function: 'FCMV',
      xchgId: '1',
      txRef: 'TX000001',
      amount: '42.50',
      currency: 'EUR',
    },
  ]);
  t.same(
    [await metric('unresolved'), await metric('worklist_oldest_age_seconds')],
    [1, (40 * DAY + 3 * MINUTE) / SECOND],
  );

  host.next(dropResponse);
  await code(advice(2));
  t.same(await operate.kinds(), ['unknown', 'doubled'], 'it expired and came again');
  await code(advice());
  t.same(await operate.kinds(), ['doubled'], 'a response to a matching advice ends the doubt, but not the double');
});

t.test(
  'U1 an advice that was not delivered is one entry however often it is tried, until it is answered',
  async (t) => {
    const { advice, code, stall, host, operate } = await desk(t);
    await code(advice(6));
    t.match(await operate.list(), [{ id: 1, kind: 'undelivered', outcome: 'over_limit' }]);
    host.next(rejects('SECU'));
    await code(advice());
    await host.down();
    await code(advice(1));
    await host.up();
    t.match(await operate.find(), { length: 1, 0: { id: 1, kind: 'undelivered', outcome: 'unsent' } });
    const retry = await stall(advice(2));
    t.same(await operate.kinds(), []);
    await retry.finish();
    await code(advice(6));
    host.next(rejects('SECU'));
    await code(advice());
    t.same(await operate.kinds(), [], 'a refused second original is neither undelivered nor doubled');
  },
);

t.test('U1 past 100,000 undelivered advices, more are counted and keep their summary', async (t) => {
  const { terminal, advice, code, sql, clock, metric, operate } = await desk(t);
  await code(advice(6));
  sql(`WITH RECURSIVE n(i) AS (SELECT 1001 UNION ALL SELECT i + 1 FROM n WHERE i < 100999)
    INSERT INTO entries (id, revision, attempt, state, listed, sent_at, expires_at, made, changed_on, arrived_on)
    SELECT i, 1, i, state, listed, sent_at, expires_at, 0, changed_on, arrived_on FROM n, entries`);
  clock.advance(SECOND);
  t.equal(await metric('unresolved'), 100_000);
  await code(terminal.begin({ reference: 'one more' })(6));
  t.same([await metric('unresolved'), await metric('unlisted_undelivered_total')], [100_000, 1]);
  t.match(await operate.find({ txRef: 'one more' }), [{ kind: null, outcome: 'over_limit' }]);
});

t.test('U1 a second original is doubled, once, until it is closed', async (t) => {
  const { advice, code, operate } = await desk(t);
  for (let sent = 0; sent < 3; sent++) await code(advice());
  t.same(await operate.kinds(), ['doubled']);
  await operate.resolve('close');
  t.same([await operate.kinds(), await code(advice(1))], [[], 'APPR']);
});

t.test('U2 processed: retransmissions get a response that the proxy makes, signed if it can be', async (t) => {
  const proxy = await signedRig(t, newKey());
  const advice = proxy.terminal.begin();
  proxy.host.next(dropResponse);
  await proxy.code(advice());
  await operator(proxy).resolve('processed', 'PART');
  t.same([await proxy.checked(advice(1)), proxy.host.calls], ['PART signed', 1]);
  await proxy.stop();
  t.match(await operator(proxy).find(), [
    {
      kind: null,
      outcome: 'answered',
      madeByProxy: true,
      retransmissions: 1,
      audit: [{ by: 'test', action: 'processed', reason: 'asked' }],
    },
  ]);
});

t.test('U2 not processed: every unknown try is forgotten, and the next retransmission is forwarded', async (t) => {
  const { advice, code, host, operate } = await desk(t);
  for (const _ of [1, 2]) {
    host.next(dropResponse);
    await code(advice());
  }
  await operate.resolve('close');
  await operate.resolve('not_processed');
  t.same(await operate.kinds(), ['undelivered']);
  t.same([await code(advice(1)), host.calls, await operate.kinds()], ['APPR', 3, []]);
});

for (const [title, action, sentAgain, replayed, kinds] of [
  ['processed, it is noted and changes nothing', 'processed', false, 'APPR', []],
  ['not processed, it restores the record', 'not_processed', false, 'DECL', []],
  ['not processed and sent again, it is doubled', 'not_processed', true, 'APPR', ['doubled']],
]) {
  t.test(`U2 a late response after ${title}`, async (t) => {
    const { advice, code, host, clock, operate, logged, lines } = await desk(t);
    const late = resolvers();
    const arrived = resolvers();
    host.next((process) => (arrived.resolve(), late.promise.then(() => answers('DECL')(process))));
    const original = code(advice());
    await arrived.promise;
    clock.advance(3 * MINUTE);
    await original;
    await operate.resolve(action);
    if (sentAgain) await code(advice(1));
    late.resolve();
    await logged({ msg: 'late response' });
    t.same([await code(advice(2)), await operate.kinds(), host.calls], [replayed, kinds, sentAgain ? 2 : 1]);
    t.equal(
      lines.some(({ msg }) => msg.includes('contradicts')),
      action === 'processed',
    );
  });
}

function resolvers() {
  const pair = {};
  pair.promise = new Promise((resolve) => (pair.resolve = resolve));
  return pair;
}

t.test('U2 a resolution and a late response at the same moment leave one answer, and no second forward', async (t) => {
  for (const action of ['processed', 'not_processed']) {
    const { terminal, code, stall, host, clock, operate, logged } = await desk(t);
    const advices = Array.from({ length: 9 }, () => terminal.begin());
    const originals = [];
    for (const advice of advices) originals.push(await stall(advice()));
    clock.advance(3 * MINUTE);
    await Promise.all(originals.map(({ reply }) => reply));
    const resolving = operate.resolve(action);
    for (const [index, { release }] of originals.entries()) setTimeout(() => release(), index * 8);
    await Promise.all([resolving, logged({ msg: 'late response' }, 9)]);
    for (const advice of advices) t.equal(await code(advice(1)), 'APPR');
    t.same([host.calls, await operate.kinds()], [9, []]);
  }
});

t.test('D5 a reversal always reaches the host, and nothingToReverse approves only a declined reversal', async (t) => {
  const usual = await rig(t);
  t.equal(await usual.code(usual.terminal.begin({ kind: 'reversal' })()), 'APPR', 'the host has no sale, and approves');
  usual.host.usually = answers('DECL');
  t.equal(await usual.code(usual.terminal.begin({ kind: 'reversal' })()), 'DECL');

  const { terminal, checked, send, host, metric } = await signedRig(t, newKey(), undefined, {
    nothingToReverse: 'DECL',
  });
  host.usually = answers('DECL');
  const reversal = terminal.begin({ kind: 'reversal' });
  t.same(
    [await checked(reversal()), await checked(reversal(1)), field(await send(terminal.begin()()), 'Rspn')],
    ['APPR signed', 'APPR signed', 'DECL'],
  );
  t.same([host.calls, await metric('approved_reversals_total')], [2, 1]);
});
