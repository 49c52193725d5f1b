import pg from 'pg';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { operator } from '../rig/operator.js';
import { PASSWORD, faultyLink, needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { rig, until } from '../rig/proxy.js';
import { openStore } from './suite.js';

/** Only the commit of a new entry carries a summary. */
const A_CLAIM = /"summary"/;

t.test('R2 a database that fails', needsPostgres, async (t) => {
  // Left to this default, a crash would lose the commits of the last ten seconds.
  const server = await postgresFor(t, { settings: { synchronous_commit: 'off', wal_writer_delay: '10s' } });

  async function behindLink(t, prepare) {
    const database = await (await server.database()).init();
    const link = await faultyLink(t, database.url);
    prepare?.(link);
    const proxy = await rig(t, { ...database.flags, 'store.url': link.url }, { clock: systemClock, init: false });
    if (!prepare) await whenOpen(proxy);
    return { ...proxy, link, sql: database.sql, database };
  }
  const authorisation = (terminal) => terminal.begin({ kind: 'authorisation' })();
  const states = async (sql) => (await sql('SELECT state FROM entries ORDER BY id')).map(({ state }) => state).join();

  t.test('H3 D4 a crash loses no commit, authorisations pass, and the proxy recovers', async (t) => {
    const { flags, sql } = await server.database();
    const { terminal, code, stall, host, lines } = await rig(t, flags, { clock: systemClock });
    const [answered, inFlight, turnedAway] = [terminal.begin(), terminal.begin(), terminal.begin()];
    t.equal(await code(answered()), 'APPR');
    const original = await stall(inFlight());
    await server.crash();
    t.same([await code(turnedAway()), await code(authorisation(terminal))], ['503', 'APPR']);
    t.equal(await original.finish(), 'APPR');
    await server.start();
    await until(async () => (await states(sql)) === 'answered,answered,unsent');
    t.same([await code(answered(1)), await code(inFlight(1)), host.calls], ['APPR', 'APPR', 3]);
    t.same([await code(turnedAway(1)), host.calls], ['APPR', 4]);
    t.notMatch(JSON.stringify(lines), PASSWORD);
  });

  t.test('D4 in a partition advices get 503, and authorisations do not wait', async (t) => {
    const { terminal, code, link, metric } = await behindLink(t);
    t.equal(await code(terminal.begin()()), 'APPR');
    link.cut();
    const advice = terminal.begin();
    const refusal = code(advice());
    t.equal(await Promise.race([refusal, code(authorisation(terminal))]), 'APPR');
    t.equal(await refusal, '503');
    link.mend();
    await until(async () => (await code(advice(1))) === 'APPR');
    t.equal(await metric('unchecked_requests_total'), 1);
  });

  t.test('S4 a database that is silent at the start leaves the proxy degraded, not waiting', async (t) => {
    const { terminal, code, link } = await behindLink(t, (link) => link.cut());
    t.same([await code(terminal.begin()()), await code(authorisation(terminal))], ['503', 'APPR']);
    link.mend();
    await until(async () => (await code(terminal.begin()())) === 'APPR');
  });

  t.test('a claim that was committed but not confirmed is taken back, and forwarded once', async (t) => {
    const { terminal, code, link, host, sql } = await behindLink(t);
    const advice = terminal.begin();
    link.losesAnswerTo = A_CLAIM;
    t.same([await code(advice()), host.calls], ['503', 0]);
    link.losesAnswerTo = undefined;
    await until(async () => (await states(sql)) === 'unsent');
    t.same([await code(advice(1)), await code(advice(2)), host.calls], ['APPR', 'APPR', 1]);
  });

  t.test('a replica that was paused past its lease does not send the claim that it had just made', async (t) => {
    const { terminal, code, link, host, sql, database, settings } = await behindLink(t);
    const other = await whenOpen(rig(t, database.flags, { clock: systemClock, host, init: false }));
    const advice = terminal.begin();
    link.losesAnswerTo = A_CLAIM;
    const original = code(advice());
    await until(async () => (await states(sql)) === 'sent');

    // The pause: the replica renews nothing and hears nothing, and a whole lease goes by.
    link.delays = /renew\(/;
    const { monotonicMs } = systemClock;
    systemClock.monotonicMs = () => monotonicMs() + settings.store.lease;
    t.teardown(() => void (systemClock.monotonicMs = monotonicMs));
    await until(async () => {
      await sql('UPDATE replicas SET leased_until = now() WHERE id IN (SELECT owner FROM entries)');
      return (await states(sql)) === 'unknown';
    });
    await operator(other).resolve('not_processed');
    t.same([await other.code(advice(1)), host.calls], ['APPR', 1]);

    link.answerLate();
    t.same([await original, host.application.booked], ['503', 1]);
    link.delays = link.losesAnswerTo = undefined;
    link.hangUp();
  });

  t.test('a claim that reaches the database after it was given up is refused', async (t) => {
    const database = await server.database();
    const link = await faultyLink(t, database.url);
    const { claim, entries } = await openStore(t, { ...database, url: link.url }, systemClock);
    link.delays = A_CLAIM;
    await t.rejects(claim('a'), /no answer in time/);
    link.delays = undefined;
    t.same(await entries('a'), []);
    t.equal(await link.deliver(), 1);
    t.same(await entries('a'), []);
    t.match(server.log, /the replica has given up this commit/);
  });

  t.test('a claim that is still running when its connection is lost is waited for', async (t) => {
    const database = await server.database();
    const link = await faultyLink(t, database.url);
    const { claim, entries } = await openStore(t, { ...database, url: link.url }, systemClock);
    await database.sql(`CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
      CREATE TRIGGER slow AFTER INSERT ON entries FOR EACH ROW EXECUTE FUNCTION slow()`);
    const obstacle = new pg.Client(database.url);
    await obstacle.connect();
    await obstacle.query('SELECT pg_advisory_lock(1)');
    const failure = t.rejects(claim('a'));
    await until(async () => (await database.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'advisory'")).length);
    link.hangUp();
    await failure;
    const reading = until(() => entries('a').catch(() => false));
    // The read's turn comes only after the claim's.
    await until(async () => (await database.sql('SELECT FROM pg_locks WHERE NOT granted')).length === 2);
    await obstacle.end();
    t.match(await reading, [{ state: 'sent' }]);
  });

  t.test('a wrong password is named as the cause, and is not shown', async (t) => {
    const { flags, url } = await server.database();
    const { terminal, code, lines } = await rig(
      t,
      { ...flags, 'store.url': url.replace(PASSWORD, 'wr0ng-secret') },
      { init: false },
    );
    t.equal(await code(terminal.begin()()), '503');
    t.match(JSON.stringify(lines), /password authentication failed/);
    t.notMatch(JSON.stringify(lines), 'wr0ng-secret');
  });
});
