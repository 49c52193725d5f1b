import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { DAY, MINUTE, SECOND } from '../rig/clock.js';
import { field, rig, until } from '../rig/proxy.js';

t.test('H4 the hold is three minutes, counted again from each retransmission', async (t) => {
  const { terminal, code, stall, clock, sql } = await rig(t);
  const advice = terminal.begin();
  const original = await stall(advice());
  clock.advance(3 * MINUTE - 1);
  t.equal(await code(advice(1)), 'SUSP');
  // It is written behind, with the time of that write.
  await until(() => sql('SELECT heard_at FROM entries')[0].heard_at > 0);
  clock.advance(3 * MINUTE - 1);
  t.equal(await code(advice(6)), 'IMSG', 'A8 which one past the limit does not do');
  t.same(sql('SELECT state FROM entries'), [{ state: 'sent' }]);
  clock.advance(1);
  t.match(await original.reply, { status: 504, headers: { 'retry-after': '5' } });
  t.same(sql('SELECT state FROM entries'), [{ state: 'unknown' }]);
  t.equal(await code(advice(2)), 'SUSP');
});

t.test('H4 the proxy waits for the host after the POI has hung up', async (t) => {
  const { terminal, code, stall, logged, host } = await rig(t);
  const advice = terminal.begin();
  const patience = new AbortController();
  const original = await stall(advice(), { signal: patience.signal });
  patience.abort();
  t.equal(await original.finish(), 'AbortError');
  await logged({ outcome: 'answered' });
  t.same([await code(advice(1)), host.calls], ['APPR', 1]);
});

t.test('H4 a response after the hold is still kept', async (t) => {
  const { terminal, code, stall, clock, logged } = await rig(t);
  const advice = terminal.begin();
  const original = await stall(advice());
  clock.advance(3 * MINUTE);
  t.equal((await original.reply).status, 504);
  original.release();
  await logged({ msg: 'late response' });
  t.equal(await code(advice(1)), 'APPR');
});

t.test('a late response does not settle a newer claim, or change what was replayed', async (t) => {
  const { terminal, send, stall, clock, logged } = await rig(t, { hold: '1s', retention: '1m' });
  const advice = terminal.begin();
  const expired = await stall(advice());
  clock.advance(SECOND);
  await expired.reply;
  clock.advance(MINUTE);
  const newer = await stall(advice(1));
  expired.release();
  await logged({ msg: 'late response' });
  t.equal((await send(advice(2))).code, 'SUSP');
  await newer.finish();
  t.equal(field(await send(advice(3)), 'RcncltnId'), '2');

  const twice = terminal.begin();
  const first = await stall(twice());
  clock.advance(SECOND);
  await first.reply;
  const second = field(await send(twice()), 'RcncltnId');
  first.release();
  await logged({ msg: 'late response' }, 2);
  t.equal(field(await send(twice(1)), 'RcncltnId'), second);
});

t.test('H5 a jump of the date under a running proxy expires nothing, even after a restart', async (t) => {
  const { terminal, code, clock, host, restart } = await rig(t);
  const advice = terminal.begin();
  await code(advice());
  clock.jump(400 * DAY);
  clock.advance(SECOND);
  t.equal(await code(advice(1)), 'APPR');
  await restart();
  t.same([await code(advice(2)), host.calls], ['APPR', 1]);
});

t.test('the sweeper deletes what has expired, in steps, and keeps what is unresolved', async (t) => {
  const { terminal, code, clock, host, sql } = await rig(t);
  host.next(dropResponse);
  await code(terminal.begin()());
  for (let round = 0; round < 6; round++) await Promise.all(Array.from({ length: 50 }, () => code(terminal.begin()())));
  await code(terminal.begin({ kind: 'authorisation' })());
  const count = (table) => sql(`SELECT count(*) AS count FROM ${table}`)[0].count;
  await until(() => count('request_marks') === 1);

  clock.advance(2 * DAY);
  await until(() => (clock.advance(SECOND), count('responses') + count('request_marks') === 0));
  t.equal(count('entries'), 301, 'summaries stay');
  clock.advance(30 * DAY);
  await until(() => (clock.advance(SECOND), count('entries') === 1));
  t.same(sql('SELECT state FROM entries'), [{ state: 'unknown' }]);
});
