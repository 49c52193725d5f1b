import { randomBytes } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { Poller } from '#src/pipeline/poller';
import { leaveUnknown } from '#src/ledger/transitions';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { HOT_PATH, Connection } from '#src/store/postgres/connection';
import { MIGRATIONS, migrate, formatOf } from '#src/store/postgres/schema';
import { DAY, MINUTE, SECOND } from '../rig/clock.js';
import { needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { cli, serve } from '../rig/process.js';
import { folder, rig, startHost, until } from '../rig/proxy.js';
import { openStore } from './suite.js';

function keyFileOf(...keys) {
  const path = join(folder(), 'keys');
  writeFileSync(path, keys.join('\n'));
  return path;
}

t.test('R2 replicas on PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t, { settings: { default_transaction_isolation: 'serializable' } });

  async function pair(t) {
    const database = await server.database();
    const parts = { clock: await database.manualClock(), host: await startHost(t) };
    const [a, b] = [await whenOpen(rig(t, database.flags, parts)), await whenOpen(rig(t, database.flags, parts))];
    return { ...parts, ...database, a, b, terminal: a.terminal };
  }

  t.test('A7 of retransmissions that reach both at once, one is forwarded', async (t) => {
    const { a, b, host, terminal } = await pair(t);
    const advices = Array.from({ length: 40 }, () => terminal.begin());
    const codes = await Promise.all(
      advices.flatMap((advice) => [1, 2, 3, 4].map((n) => [a, b][n % 2].code(advice(n)))),
    );
    t.same(
      codes.filter((code) => code !== 'APPR' && code !== 'SUSP'),
      [],
    );
    t.same([host.calls, host.application.doubles], [40, 0]);
    t.same(readdirSync(a.flags.dataDir), [], 'and nothing is written under dataDir');
  });

  t.test('A4 D1 one replays what the other forwarded, and knows its duplicates', async (t) => {
    const { a, b, host, terminal, sql } = await pair(t);
    const advice = terminal.begin();
    const messages = [advice(), advice(1), terminal.begin({ kind: 'authorisation' })()];
    for (const message of messages) t.equal(await a.code(message), 'APPR');
    await until(async () => (await sql('SELECT FROM marks')).length === 2);
    for (const message of messages) t.equal(await b.code(message), 'DPMG');
    t.same([await b.code(advice(2)), host.calls], ['APPR', 2]);
  });

  t.test("A6 a retransmission waits for the other's try", async (t) => {
    const { a, b, host, terminal, clock, sql } = await pair(t);
    const advice = terminal.begin({ version: 8 });
    const original = await a.stall(advice());
    let code;
    void b.code(advice(1)).then((given) => (code = given));
    await until(async () => (await sql('SELECT FROM tallies WHERE retransmissions = 1')).length === 1);
    t.same([code, await original.finish()], [undefined, 'APPR']);
    await until(() => (clock.advance(1), code));
    t.same([code, host.calls], ['APPR', 1]);
  });

  t.test('H4 a retransmission to the other extends the hold', async (t) => {
    const { a, b, terminal, clock, sql } = await pair(t);
    const advice = terminal.begin();
    const original = await a.stall(advice());
    clock.advance(2 * MINUTE);
    t.equal(await b.code(advice(1)), 'SUSP');
    await until(async () => (await sql('SELECT FROM tallies WHERE heard_at > 0')).length === 1);
    clock.advance(3 * MINUTE - 1);
    t.equal(await a.code(terminal.begin()()), 'APPR');
    t.same(await sql('SELECT state FROM entries ORDER BY id'), [{ state: 'sent' }, { state: 'answered' }]);
    clock.advance(1);
    t.equal((await original.reply).status, 504);
  });

  t.test("the end of a lease makes a try unknown, and another's start does not", async (t) => {
    const { args, sql } = await (await server.database()).init();
    const host = await startHost(t);
    const start = () => serve(t, ['--upstream', host.url, '--store-lease', '10s', ...args]);
    const terminal = new Terminal();
    const advice = terminal.begin();
    const owner = await start();
    const { arrived, release } = host.stallNext();
    const original = owner.code(advice());
    await arrived;
    const other = await start();
    t.same(await sql('SELECT state FROM entries'), [{ state: 'sent' }]);

    owner.child.kill('SIGSTOP');
    const codes = new Set();
    await until(
      async () => (codes.add(await other.code(advice(1))), other.metric('worklist_entries', { kind: 'unknown' })),
    );
    t.same([...codes], ['SUSP'], 'retransmissions do not renew the lease');

    owner.child.kill('SIGCONT');
    release();
    t.equal(await original, 'APPR');
    await until(async () => (await other.code(advice(2))) === 'APPR');
    t.same([await other.metric('unresolved'), host.calls], [0, 1], 'the late response resolves it');
    t.equal(await owner.code(terminal.begin()()), 'APPR', 'and the owner has a lease again');
  });

  t.test("U2 an operator's command needs no replica in particular", async (t) => {
    const { a, b, host, terminal, args } = await pair(t);
    const advice = terminal.begin();
    host.next(dropResponse);
    t.same([await a.code(advice()), await b.code(advice(1))], ['502', 'SUSP']);
    const listed = JSON.parse((await cli(['unresolved', 'list', '--json', ...args])).stdout);
    t.match(listed, [{ kind: 'unknown', poi: 'POI-0001' }]);
    const resolve = ['unresolved', 'resolve', `${listed[0].id}`, '--processed', '--reason', 'seen in the books'];
    t.match(await cli([...resolve, ...args]), { status: 0 });
    t.same([await b.code(advice(2)), host.calls], ['APPR', 1]);
  });

  t.test('U3 one replica makes each status call', async (t) => {
    const database = await server.database();
    const clock = await database.manualClock();
    const replicas = [await openStore(t, database, clock), await openStore(t, database, clock)];
    const { id, key } = await replicas[0].claim('a');
    await replicas[0].lose('a');
    let calls = 0;
    const ask = () => new Promise(() => (calls += 1));
    let resting = 0;
    const watched = {
      monotonicMs: clock.monotonicMs,
      after: (delayMs, run) => ((resting += 1), clock.after(delayMs, run)),
    };
    for (const { store } of replicas) {
      const monitor = { count() {}, log: { info() {} } };
      const poll = { after: [SECOND], recheck: SECOND, giveUp: DAY };
      const poller = new Poller(store, { clock: watched, random: Math.random, monitor, poll }, () => {});
      Object.assign(poller, { ask }).watch({ id, keys: [key], summary: {}, call: {} });
    }
    await until(() => resting === 2);
    clock.advance(2 * SECOND);
    await until(() => resting + calls === 4);
    t.equal(calls, 1);
  });

  t.test('a claim is refused without a lease', async (t) => {
    const database = await server.database();
    const { claim, entries } = await openStore(t, database, systemClock);
    await database.sql(`CREATE FUNCTION lapse() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN NEW.leased_until := now() - interval '1s'; RETURN NEW; END $$;
      CREATE TRIGGER lapse BEFORE UPDATE ON replicas FOR EACH ROW EXECUTE FUNCTION lapse();
      UPDATE replicas SET epoch = epoch`);
    await t.rejects(claim('a'), /lease of this replica has expired/);
    t.same(await entries('a'), []);
    await database.sql('DROP TRIGGER lapse ON replicas; DELETE FROM replicas');
    await until(() => claim('a').catch(() => false));
    t.match(await entries('a'), [{ state: 'sent' }]);
  });

  t.test('commits, counts, marks and sweeps of three replicas never deadlock', async (t) => {
    const database = await server.database();
    const replicas = await Promise.all([1, 2, 3].map(() => openStore(t, database, systemClock)));
    const names = Array.from({ length: 60 }, (_, index) => `${index}`);
    await Promise.all(names.map((name) => replicas[0].claim(name)));
    const work = async ({ update, store, keyring }, name) => {
      await update(name, (match) => {
        store.tally(match.entries[0], 'retransmissions');
        match.change(match.entries[0], { poll: String(Number(match.entries[0].poll) + 1) });
      });
      await store.addMark(keyring.markKeys(name, undefined), 'request', 1);
    };
    await Promise.all(
      replicas.map(async (replica) => {
        for (let round = 0; round < 15; round++) {
          const shuffled = names.toSorted(() => Math.random() - 0.5);
          await Promise.all([replica.store.sweep(0), ...shuffled.map((name) => work(replica, name))]);
        }
      }),
    );
    t.same(await database.sql('SELECT DISTINCT poll FROM entries'), [{ poll: '45' }]);
    t.notMatch(server.log, /deadlock/);
  });

  t.test('a new entry never overwrites one that has its id', async (t) => {
    const database = await server.database();
    const { claim, entries } = await openStore(t, database, systemClock);
    const first = await claim('a');
    await database.sql("SELECT setval('ids', $1, false)", [first.id]);
    await t.rejects(claim('b'), /id of a new entry is taken/);
    t.same([await entries('a'), await entries('b')], [[first], []]);
  });

  t.test('statements that were planned for a small store do not scan a large one', async (t) => {
    const database = await server.database();
    const { store, claim, answer, summaries, close } = await openStore(t, database, systemClock);
    const work = async (round) => {
      const names = Array.from({ length: round === 0 ? 1 : 300 }, (_, index) => `${round} ${index}`);
      await Promise.all(
        names.map((name) => claim(name).then((entry) => (store.tally(entry, 'retransmissions'), answer(name)))),
      );
      await store.sweep(DAY);
    };
    await work(0);
    await database.sql(
      'ANALYZE; ALTER TABLE entries SET (autovacuum_enabled = off); ALTER TABLE tallies SET (autovacuum_enabled = off)',
    );
    await work(1);
    await database.sql(`INSERT INTO entries (id, key, poi, attempt, sent_at, expires_at, changed_on, arrived_on, revision, listed, made, state)
      SELECT -n, int8send(n), n, 0, 0, now_ms(), 0, 0, 1, 0, false, 'answered' FROM generate_series(1, 100000) AS n;
      INSERT INTO tallies SELECT -n, 0, 1, 1, 0, 0 FROM generate_series(1, 100000) AS n`);
    await work(2);
    t.match(await summaries({ poi: 'POI-1', txRef: '2 299' }), [{ state: 'answered' }]);
    // A session reports what it has read when it ends.
    await close();
    const others = 'SELECT FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()';
    await until(async () => (await database.sql(others)).length === 0);
    for (const table of ['entries', 'tallies']) {
      const [{ rows }] = await database.sql(`SELECT (seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes
        WHERE relname = '${table}'))::bigint AS rows FROM pg_stat_user_tables WHERE relname = '${table}'`);
      t.ok(rows < 100_000, `${rows} rows of ${table} were read`);
    }
  });

  t.test('S4 keys rotate in three rolling updates with no refusal', async (t) => {
    const { a, b, host, terminal, clock, key: older, sql } = await pair(t);
    const newer = randomBytes(32).toString('hex');
    const roll = async (...keys) => {
      for (const replica of [a, b]) {
        await replica.restart({ 'store.keyFile': keyFileOf(...keys) });
        for (const [first, second] of [
          [a, b],
          [b, a],
        ]) {
          const advice = terminal.begin();
          const before = host.calls;
          t.same([await first.code(advice()), await second.code(advice(1)), host.calls], ['APPR', 'APPR', before + 1]);
        }
      }
    };
    await roll(older, newer);
    await roll(newer, older);
    await a.restart({ 'store.keyFile': keyFileOf(newer) });
    t.equal(await a.code(terminal.begin()()), '503', 'the older key cannot go while advices are held under it');
    clock.advance(2 * DAY);
    await roll(newer);
    t.equal((await sql('SELECT FROM store_keys')).length, 1);
  });

  t.test('S4 a replica that lacks a key in use forwards no advice, until that key is out of use', async (t) => {
    const { a, b, host, terminal, clock, key: older } = await pair(t);
    const [early, late, unknownToB] = [terminal.begin(), terminal.begin(), terminal.begin()];
    t.equal(await b.code(early()), 'APPR');
    const inFlight = await b.stall(late());
    await a.restart({ 'store.keyFile': keyFileOf(randomBytes(32).toString('hex'), older) });
    t.equal(await a.code(unknownToB()), 'APPR');
    t.same([await b.code(unknownToB(1)), await b.code(early()), host.calls], ['503', '503', 3]);
    await b.logged({ cause: 'the store is written under a key that is missing from the key file; add it' });
    t.same([await inFlight.finish(), await a.code(late(1))], ['APPR', 'APPR'], 'it still stores its outcomes');
    t.equal(await b.code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
    await b.restart();
    t.equal(await b.code(unknownToB(2)), '503');
    await a.stop();
    clock.advance(2 * DAY);
    await until(async () => (clock.advance(SECOND), (await b.code(terminal.begin()())) === 'APPR'));
  });

  t.test('changes that reach one match by different keys are made in turn', async (t) => {
    const { url, key, keyFile } = await server.database();
    const first = await openStore(t, { url, keyFile }, systemClock);
    const entry = await first.claim('a');
    const rotated = { url, keyFile: keyFileOf(randomBytes(32).toString('hex'), key) };
    const { store, answer, entries } = await openStore(t, rotated, systemClock);
    await Promise.all([answer('a'), store.update([entry.key], (match) => leaveUnknown(match, match.entries[0]))]);
    t.match(await entries('a'), [{ state: 'answered', listed: 0 }]);
  });

  t.test('replicas that start together migrate once, whole or not at all, and refuse a newer store', async (t) => {
    const database = await server.database();
    const connections = Array.from({ length: 6 }, () => new Connection(database.url, HOT_PATH));
    t.teardown(() => Promise.all(connections.map((connection) => connection.close())));
    await Promise.all(connections.map((connection) => migrate(connection.query)));
    const step = 'ALTER TABLE entries ADD later text';
    await t.rejects(migrate(connections[0].query, [...MIGRATIONS, step, 'not SQL']), /syntax error/);
    t.equal(await formatOf(connections[0].query), MIGRATIONS.length);
    await Promise.all(connections.map((connection) => migrate(connection.query, [...MIGRATIONS, step])));
    await t.rejects(openStore(t, database, systemClock), /from a newer release/);
  });

  t.test('`check` names what is wrong, and changes nothing', async (t) => {
    const { url, args, sql, keyFile } = await server.database();
    const check = (...flags) => cli(['check', '--upstream', 'http://127.0.0.1:9', ...flags]);
    t.match(await check(...args), { status: 1, stderr: /there is no store.*nexo-once init/ });
    t.match(await check(...args, '--mode', 'observe'), { status: 0, stdout: /none yet/ });
    await t.rejects(openStore(t, { url }, systemClock, { command: true }), /there is no store/);
    t.same(await sql("SELECT FROM pg_namespace WHERE nspname = 'nexo_once'"), []);
    t.match(await check('--store-url', url), { status: 1, stderr: /store\.keyFile/ });
    await openStore(t, { url, keyFile }, systemClock);
    const otherKey = keyFileOf('0'.repeat(64));
    t.match(await check('--store-url', url, '--store-key-file', otherKey), { status: 1, stderr: /key is different/ });
    const latin = await server.database("ENCODING 'LATIN1' TEMPLATE template0");
    t.match(await check(...latin.args), { status: 1, stderr: /encoding is LATIN1/ });
  });
});
