import { hash } from 'node:crypto';
import t from 'tap';
import { RecentMarks } from '#src/store/write-behind';
import { DAY, MINUTE, SECOND } from '../rig/clock.js';
import { faultyLink, needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { rejects, rig, until } from '../rig/proxy.js';

const keyOf = (number) => `00000000${hash('sha256', String(number)).slice(0, 24)}`;

t.test('D4 each of many marks is known for a minute, and no other is', async (t) => {
  const marks = new RecentMarks();
  const keys = Array.from({ length: 100_000 }, (_, number) => keyOf(number));
  keys.forEach((key, nowMs) => marks.add(key, DAY, nowMs));
  t.equal(keys.filter((key, madeAt) => marks.has(key, 100_000) !== madeAt + MINUTE > 100_000).length, 0);
  t.notOk(keys.some((_, number) => marks.has(keyOf(-1 - number), 100_000)));
});

t.test('D4 a mark ends with its retention, or when it is taken away', async (t) => {
  const marks = new RecentMarks();
  marks.add(keyOf(1), SECOND, 0);
  marks.add(keyOf(2), DAY, 0);
  marks.remove(keyOf(2));
  t.same([marks.has(keyOf(1), 999), marks.has(keyOf(1), SECOND), marks.has(keyOf(2), 1)], [true, false, false]);
  marks.add(keyOf(2), DAY, 1);
  t.ok(marks.has(keyOf(2), 2));
});

t.test('PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  async function replicas(t, settings) {
    const database = await (await server.database()).init();
    const link = await faultyLink(t, database.url);
    const near = await whenOpen(rig(t, database.flags));
    const flags = { ...database.flags, 'store.url': link.url, ...settings };
    const far = await whenOpen(rig(t, flags, { host: near.host }));
    const written = (count) =>
      until(async () => (await database.sql('SELECT FROM marks WHERE expires_at > now_ms() + 1000')).length === count);
    return { near, far, link, written, request: () => near.terminal.begin({ kind: 'authorisation' })() };
  }
  /** Lets time pass in small steps until the reply is there. */
  async function codeInTime({ code, clock }, message) {
    let result;
    code(message).then((given) => (result = given));
    return until(() => (clock.advance(1), result));
  }

  t.test('D4 a replica refuses a copy of its own request while the database does not answer', async (t) => {
    const { far, link, written, request } = await replicas(t);
    const [approved, refused] = [request(), request()];
    far.host.next(rejects('SECU'));
    t.same([await far.code(refused), await far.code(approved)], ['SECU', 'APPR']);
    await written(1);
    link.delays = /read_batch/;
    t.equal(await codeInTime(far, approved), 'DPMG');
    t.equal(await codeInTime(far, refused), 'APPR', 'but not of one that the host refused');
    t.equal(await codeInTime(far, refused), 'DPMG');
    link.hangUp();
  });

  t.test('D4 limits.duplicateCheck sets the wait for the store', async (t) => {
    const { near, far, link, written, request } = await replicas(t, { 'limits.duplicateCheck': '300ms' });
    const sent = request();
    await near.code(sent);
    await written(1);
    link.delays = /read_batch/;
    const startMs = far.clock.monotonicMs();
    t.equal(await codeInTime(far, sent), 'APPR');
    t.ok(far.clock.monotonicMs() - startMs >= 300);
    t.equal(await far.metric('unchecked_requests_total'), 1);
    link.hangUp();
  });
});
