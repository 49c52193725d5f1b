import { renameSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Recorder } from '#src/pipeline/recorder';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { SECOND } from '../rig/clock.js';
import { operator } from '../rig/operator.js';
import { faultyLink, needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { answers, rig, until } from '../rig/proxy.js';

const codesOf = async ({ code }, advice, counters) => {
  const codes = new Set();
  for (const counter of counters) codes.add(await code(advice(counter)));
  return [...codes];
};
const upTo = (last) => Array.from({ length: last + 1 }, (_, counter) => counter);

t.test('A8 an advice that waits its turn is suspended at any counter, and answered afterwards', async (t) => {
  const proxy = await rig(t, { 'limits.advicesInFlight': '1' });
  const { terminal, code, sql, host } = proxy;
  const first = await proxy.stall(terminal.begin()());
  const advice = terminal.begin();
  const reply = code(advice());
  await until(() => sql("SELECT 1 FROM entries WHERE state = 'waiting'").length === 1);
  t.same(await codesOf(proxy, advice, [5, 6, 11]), ['SUSP']);
  await first.finish();
  t.equal(await reply, 'APPR');
  t.same([await code(advice(16)), await code(advice(17))], ['APPR', 'IMSG']);
  t.equal(host.application.booked, 2);
});

t.test('A8 A6 a terminal that has no SUSP waits past the limit, and gets its answer', async (t) => {
  const proxy = await rig(t, { 'limits.advicesInFlight': '1' });
  const { terminal, code, sql } = proxy;
  const first = await proxy.stall(terminal.begin()());
  const advice = terminal.begin({ version: 6 });
  const replies = [code(advice())];
  await until(() => sql("SELECT 1 FROM entries WHERE state = 'waiting'").length === 1);
  replies.push(code(advice(8)));
  await until(() => sql('SELECT 1 FROM entries WHERE limit_from = 8').length === 1);
  await first.finish();
  t.same(await Promise.all(replies), ['APPR', 'APPR']);
});

t.test('A8 H8 an advice that was held back from a sick host is sent at any counter', async (t) => {
  const proxy = await rig(t);
  const { code, host, clock } = proxy;
  for (let poi = 0; poi < 10; poi++) {
    host.next(dropResponse);
    await code(new Terminal(`P${poi}`).begin()());
  }
  const advice = proxy.terminal.begin();
  t.same(await codesOf(proxy, advice, upTo(7)), ['502']);
  clock.advance(5 * SECOND);
  t.equal(await code(advice(8)), 'APPR');
});

for (const [title, before] of [
  ['unknown', ({ host, code }, advice) => (host.next(dropResponse), code(advice()))],
  ['answered TECH', ({ host, code }, advice) => (host.next(answers('TECH')), code(advice()))],
  ['past the limit from the start', () => {}],
]) {
  t.test(`A8 U2 an advice that was ${title} is rejected until it is resolved as not processed`, async (t) => {
    const proxy = await rig(t);
    const advice = proxy.terminal.begin();
    await before(proxy, advice);
    t.equal(await proxy.code(advice(6)), 'IMSG');
    await operator(proxy).resolve('not_processed');
    t.same(await codesOf(proxy, advice, [7, 12]), ['APPR']);
    t.equal(await proxy.code(advice(13)), 'IMSG');
    t.same(await operator(proxy).kinds(), []);
  });
}

for (const [title, restarts] of [
  ['before its note is listed', false],
  ['after a restart', true],
]) {
  t.test(`A8 an advice that a failing store turned away is sent at any counter, ${title}`, async (t) => {
    const proxy = await rig(t);
    const { terminal, code, failWrites } = proxy;
    const advice = terminal.begin();
    const repair = failWrites('entries');
    t.same(await codesOf(proxy, advice, upTo(7)), ['503']);
    if (restarts) await proxy.stop();
    repair();
    if (restarts) await proxy.start();
    t.equal(await code(advice(8)), 'APPR');
    t.equal(await code(terminal.begin()(8)), 'IMSG', 'but no other advice is');
    t.same([await code(advice(13)), await code(advice(14))], ['APPR', 'IMSG']);
  });
}

t.test('A8 so is one that came while the store could not be opened', async (t) => {
  const proxy = await rig(t);
  const advice = proxy.terminal.begin();
  const key = join(proxy.flags.dataDir, 'store.key');
  renameSync(key, `${key}.away`);
  await proxy.restart();
  t.same(await codesOf(proxy, advice, upTo(7)), ['503']);
  // Its note is listed only after the next try has been answered, as can happen when a busy store comes back.
  const { turnAway } = Recorder.prototype;
  t.teardown(() => void (Recorder.prototype.turnAway = turnAway));
  let [isLookedUp, isAnswered] = [false, false];
  Recorder.prototype.turnAway = async function (...args) {
    isLookedUp = true;
    await until(() => isAnswered);
    return turnAway.apply(this, args);
  };
  renameSync(`${key}.away`, key);
  await whenOpen(proxy);
  await until(() => isLookedUp);
  t.equal(await proxy.code(advice(8)), 'APPR');
  isAnswered = true;
  await until(() => proxy.proxy.context.pending.writes.size === 0);
  t.same(await operator(proxy).kinds(), []);
});

t.test('A8 R2 after an outage, a replica sends what only another has noted', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  const { flags } = await server.database();
  const noting = await whenOpen(rig(t, flags));
  const other = await whenOpen(rig(t, flags, { host: noting.host }));
  const advice = noting.terminal.begin();
  await server.crash();
  t.same(await codesOf(noting, advice, upTo(7)), ['503']);
  await other.code(other.terminal.begin({ reference: 'OTHER' })());
  await server.start();
  const isBack = async () => {
    const code = await other.code(advice(8));
    return code !== '503' && code;
  };
  t.equal(await until(isBack), 'APPR');
});

t.test('PostgreSQL, over a link that fails', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  async function replicas(t) {
    const database = await (await server.database()).init();
    const link = await faultyLink(t, database.url);
    const near = await whenOpen(rig(t, database.flags));
    const far = await whenOpen(rig(t, { ...database.flags, 'store.url': link.url }, { host: near.host }));
    return { near, far, link, sql: database.sql, advice: far.terminal.begin() };
  }

  t.test('A8 a claim that was committed but reported as failed costs no sale', async (t) => {
    const { far, link, sql, advice } = await replicas(t);
    link.losesAnswerTo = /commit_batch/;
    const first = far.code(advice());
    await until(async () => (await sql('SELECT FROM entries')).length === 1);
    link.losesAnswerTo = undefined;
    link.hangUp();
    t.equal(await first, '503');
    const isBack = async () => {
      const code = await far.code(advice(6));
      return code !== '503' && code;
    };
    t.equal(await until(isBack), 'APPR');
    t.equal(far.host.calls, 1);
  });

  t.test('A8 R2 a replica sends what another, cut off from the database, may have turned away', async (t) => {
    const { near, link, advice } = await replicas(t);
    t.equal(await near.code(near.terminal.begin({ reference: 'EARLY' })(6)), 'IMSG');
    link.cut();
    let sales = 0;
    await until(async () => (await near.code(near.terminal.begin({ reference: `R${sales++}` })(6))) === 'APPR');
    t.equal(await near.code(advice(6)), 'APPR');
    link.mend();
    link.hangUp();
  });
});
