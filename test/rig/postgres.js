// A real PostgreSQL server for one test file or benchmark.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { initStore } from '#src/operations/books';
import { loadSettings } from '#src/config/load';
import { systemClock } from '#src/runtime/clock';
import { Connection, HOT_PATH } from '#src/store/postgres/connection';
import { migrate } from '#src/store/postgres/schema';
import { freePort } from './port.js';
import { ManualClock } from './clock.js';
import { until } from './proxy.js';

const BIN = process.env.NEXO_TEST_POSTGRES_BIN;

/** Options for a test that needs the server. */
export const needsPostgres = { skip: BIN ? false : "needs NEXO_TEST_POSTGRES_BIN, the folder of PostgreSQL's initdb" };

const PGBOUNCER = '/usr/sbin/pgbouncer';
export const needsPgBouncer = { skip: existsSync(PGBOUNCER) ? false : `needs ${PGBOUNCER}` };

export const PASSWORD = 'pw-0f-the-database';

/** PostgreSQL refuses to run as root. */
function serverAccount() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  return { uid: id('-u'), gid: id('-g') };
}

const query = (url, text, values) => plainQuery(url, text, values, '-c search_path=nexo_once');

/** On a connection of its own, with no settings but `options`. */
export async function plainQuery(url, text, values, options) {
  const client = new pg.Client({ connectionString: url, options }).on('error', () => {});
  client.setTypeParser(pg.types.builtins.INT8, Number);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** The files of one test run share the result of the first `initdb`. */
function makeCluster(data, initdb) {
  const template = process.env.NEXO_TEST_RUN_FOLDER && join(process.env.NEXO_TEST_RUN_FOLDER, 'cluster');
  if (template && existsSync(template)) return void execFileSync('cp', ['-a', template, data]);
  initdb();
  if (!template) return;
  const copy = `${data}-copy`;
  execFileSync('cp', ['-a', data, copy]);
  try {
    renameSync(copy, template);
  } catch (error) {
    // Another file was first.
    if (!existsSync(template)) throw error;
  }
}

/** `settings` are the server's. `wrapper` is a command to run it under. The caller must `stop` it. */
export async function startPostgres({ bin = BIN, settings = {}, wrapper = [] } = {}) {
  const account = serverAccount();
  const home = mkdtempSync(join(tmpdir(), 'nexo-once-postgres-'));
  if (account.uid !== undefined) chownSync(home, account.uid, account.gid);
  const data = join(home, 'data');
  const options = { ...account, cwd: home, env: { PATH: process.env.PATH }, stdio: ['ignore', 'ignore', 'pipe'] };
  const publish = (name, content) => {
    writeFileSync(join(home, 'draft'), content);
    chmodSync(join(home, 'draft'), 0o644);
    renameSync(join(home, 'draft'), join(home, name));
    return join(home, name);
  };
  const access = ['-U', 'nexo', '-A', 'scram-sha-256', '--pwfile', publish('password', PASSWORD)];
  makeCluster(data, () =>
    execFileSync(join(bin, 'initdb'), ['-D', data, '-E', 'UTF8', '--locale=C', '--no-sync', ...access], options),
  );

  const port = await freePort();
  const urlOf = (name) => `postgres://nexo:${PASSWORD}@127.0.0.1:${port}/${name}`;
  const flags = Object.entries({ port, listen_addresses: '127.0.0.1', unix_socket_directories: '', ...settings });
  const [command, ...args] = [...wrapper, join(bin, 'postgres'), '-D', data, ...flags.map(([k, v]) => `--${k}=${v}`)];
  let child;
  let exited;
  let databases = 0;
  const abort = () => child?.kill('SIGQUIT');
  process.on('exit', abort);

  const server = {
    port,
    log: '',
    async start() {
      child = spawn(command, args, options);
      exited = once(child, 'exit');
      child.stderr.on('data', (text) => (server.log += text));
      while (!(await query(urlOf('postgres'), 'SELECT').catch(() => false))) {
        if (child.exitCode !== null) throw new Error(`PostgreSQL ended at its start:\n${server.log}`);
        await sleep(25);
      }
    },
    /** Ends every process at once, with no checkpoint: the next start recovers from the log. */
    async crash() {
      abort();
      await exited;
    },
    /** Crashes, and gives a function that crashes again and comes back as of now, as a lagging standby would. */
    async snapshot() {
      const copy = join(home, 'snapshot');
      await server.crash();
      execFileSync('cp', ['-a', data, copy]);
      await server.start();
      return async () => {
        await server.crash();
        rmSync(data, { recursive: true, maxRetries: 5 });
        renameSync(copy, data);
        await server.start();
      };
    },
    /** PgBouncer in transaction mode, with one connection to the database for all its clients. Gives the URL. */
    async pooler(t, name) {
      const listenPort = await freePort();
      const settings = publish(
        `${name}.ini`,
        `[databases]\n${name} = host=127.0.0.1 port=${port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n` +
          `listen_port = ${listenPort}\nunix_socket_dir =\npool_mode = transaction\ndefault_pool_size = 1\n` +
          `auth_type = scram-sha-256\nauth_file = ${publish('users', `"nexo" "${PASSWORD}"\n`)}\n`,
      );
      const pooler = spawn(PGBOUNCER, [settings], { ...options, stdio: 'ignore' });
      t.teardown(() => void pooler.kill('SIGKILL'));
      const url = Object.assign(new URL(urlOf(name)), { port: listenPort }).href;
      while (!(await plainQuery(url, 'SELECT').catch(() => false))) {
        if (pooler.exitCode !== null) throw new Error('PgBouncer ended at its start');
        await sleep(25);
      }
      return url;
    },
    async stop() {
      await server.crash();
      process.off('exit', abort);
      rmSync(home, { recursive: true, force: true });
    },
    /** An empty database, with the settings that make a proxy use it. */
    async database(clauses = '') {
      const name = `store_${++databases}`;
      await query(urlOf('postgres'), `CREATE DATABASE ${name} ${clauses}`);
      const url = urlOf(name);
      const keyFile = publish(`${name}.key`, `${randomBytes(32).toString('hex')}\n`);
      return {
        name,
        url,
        keyFile,
        key: readFileSync(keyFile, 'utf8').trim(),
        flags: { 'store.url': url, 'store.keyFile': keyFile },
        args: ['--store-url', url, '--store-key-file', keyFile],
        sql: (text, values) => query(url, text, values),
        /** Makes the store, as an operator does before the first start. */
        async init() {
          await initStore(loadSettings({ flags: this.flags }).settings, systemClock);
          return this;
        },
        /** Makes the store, and gives a clock that the database then takes its time from. Leases keep real time. */
        async manualClock(wallMs) {
          const clock = new PublishedClock((nowMs) => publish(`${name}.time`, String(nowMs)), wallMs);
          const connection = new Connection(url, HOT_PATH);
          await migrate(connection.query).finally(() => connection.close());
          const time = `SELECT pg_read_file('${join(home, `${name}.time`)}')::bigint`;
          await query(url, `CREATE OR REPLACE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE AS $$ ${time} $$`);
          return clock;
        },
      };
    },
  };
  await server.start();
  return server;
}

/** Writes its time where the database reads it, before anything can see that it has moved. */
class PublishedClock extends ManualClock {
  #startMs = this.wallMs();
  #publish;

  constructor(publish, wallMs) {
    super(wallMs);
    this.#publish = publish;
    publish(this.#startMs);
  }

  advance(ms) {
    this.#publish(this.#startMs + this.monotonicMs() + ms);
    super.advance(ms);
  }
}

/** A server that ends with the test. */
export async function postgresFor(t, options) {
  const server = await startPostgres(options);
  t.teardown(() => server.stop());
  return server;
}

/** The network between a replica and the database at `url`, which a test can cut without either end being told. */
export async function faultyLink(t, url) {
  const pairs = new Set();
  let isCut = false;
  const server = createServer((near) => {
    const far = connect(Number(new URL(url).port), '127.0.0.1');
    const pair = { near, far, held: [], unheard: [], carried: '' };
    pairs.add(pair);
    for (const socket of [near, far]) socket.setNoDelay().on('error', () => {});
    near.on('data', (bytes) => {
      if (isCut || pair.held.length > 0 || link.delays?.test(bytes.toString('latin1'))) pair.held.push(bytes);
      else {
        pair.carried = bytes.toString('latin1');
        far.write(bytes);
      }
    });
    far.on('data', (bytes) => {
      if (link.losesAnswerTo?.test(pair.carried)) pair.unheard.push(bytes);
      else if (!isCut) near.write(bytes);
    });
    near.on('close', () => pair.held.length === 0 && far.destroy());
    far.on('close', () => (pairs.delete(pair), near.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    server.close();
    for (const { far } of pairs) far.destroy();
  });
  const link = {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    /** Patterns of what the replica sends. */
    delays: undefined,
    losesAnswerTo: undefined,
    cut: () => (isCut = true),
    mend: () => (isCut = false),
    hangUp: () => pairs.forEach(({ near }) => near.destroy()),
    /** Hands over the lost answers after all. */
    answerLate: () => pairs.forEach(({ near, unheard }) => near.write(Buffer.concat(unheard.splice(0)))),
    /** Delivers what was held, however late, and resolves once the database has dealt with it. */
    async deliver() {
      const late = [...pairs].filter(({ held }) => held.length > 0);
      await Promise.all(late.map(({ far, held }) => once(far.end(Buffer.concat(held)), 'close')));
      return late.length;
    },
  };
  return link;
}

/** A proxy that found its database slow starts degraded, and tries again only when its clock says so. */
export async function whenOpen(starting) {
  const proxy = await starting;
  await until(async () => (await proxy.metric('degraded')) === 0 || void proxy.clock.advance?.(2000));
  return proxy;
}
