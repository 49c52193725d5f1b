// What managed databases put around PostgreSQL.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { HOT_PATH, Connection } from '#src/store/postgres/connection';
import { DAY, HOUR } from '../rig/clock.js';
import { needsPgBouncer, needsPostgres, plainQuery, postgresFor } from '../rig/postgres.js';
import { openStore } from './suite.js';

t.test('R2 PostgreSQL as it is hosted', needsPostgres, async (t) => {
  const settings = { wal_level: 'logical', synchronous_commit: 'off', default_transaction_isolation: 'serializable' };
  const server = await postgresFor(t, { settings });

  t.test('H3 behind PgBouncer in transaction mode', needsPgBouncer, async (t) => {
    const { name, keyFile, sql } = await server.database();
    const url = await server.pooler(t, name);
    const replicas = [
      await openStore(t, { url, keyFile }, systemClock),
      await openStore(t, { url, keyFile }, systemClock),
    ];
    await sql(`CREATE TABLE seen (commits text, isolation text);
      CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO seen VALUES (current_setting('synchronous_commit'), current_setting('transaction_isolation'));
        RETURN NULL;
      END $$;
      CREATE CONSTRAINT TRIGGER see AFTER INSERT OR UPDATE ON entries INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION see()`);
    const made = await Promise.all(Array.from({ length: 20 }, (_, n) => replicas[n % 2].claimFirst(`${n % 5}`)));
    t.equal(made.filter(Boolean).length, 5, 'each match is claimed once');
    // These two are set anew for each client and each transaction.
    const left =
      "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'transaction_isolation')";
    t.same(await plainQuery(url, left), [], 'no setting is left in the session');
    await plainQuery(url, 'DISCARD ALL');
    await replicas[0].answer('0');
    t.same(await sql('SELECT DISTINCT * FROM seen'), [{ commits: 'on', isolation: 'read committed' }]);
  });

  t.test('a store of format 1 is upgraded and swept under a publication of all tables', async (t) => {
    const { url, sql, manualClock } = await server.database();
    const fixture = (name) => new URL(`released/format-1/${name}`, import.meta.url);
    await sql(readFileSync(fixture('postgres.sql'), 'utf8'));
    await sql('CREATE PUBLICATION everything FOR ALL TABLES');
    const clock = await manualClock();
    const { claim, answer, sweep, summaries } = await openStore(t, { url, keyFile: fixture('test-store.key') }, clock);
    await claim('a').then(() => answer('a'));
    clock.advance(DAY);
    await sweep(HOUR);
    t.same(await summaries({ txRef: 'a' }), []);
    const keyless = `SELECT relname FROM pg_class WHERE relnamespace = 'nexo_once'::regnamespace AND relkind = 'r'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`;
    t.same(await sql(keyless), []);
  });

  t.test('an idle connection is kept alive', { skip: process.platform !== 'linux' && 'needs /proc' }, async (t) => {
    const connection = new Connection((await server.database()).url, HOT_PATH);
    t.teardown(() => connection.close());
    const { port } = await connection.row('SELECT inet_client_port() AS port');
    const hex = (number) => number.toString(16).toUpperCase().padStart(4, '0');
    const socket = new RegExp(`:${hex(port)} \\w+:${hex(server.port)} \\w+ \\S+ (\\w+):(\\w+)`);
    const [, timer, centiseconds] = socket.exec(readFileSync('/proc/net/tcp', 'latin1'));
    t.equal(timer, '02', "the kernel's keep-alive timer runs");
    t.ok(Number.parseInt(centiseconds, 16) <= 6000, 'and is due within a minute');
  });
});
