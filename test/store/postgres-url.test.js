// Each way to write `store.url`, against servers with and without TLS.
import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, copyFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { systemClock } from '#src/runtime/clock';
import { Connection, HOT_PATH } from '#src/store/postgres/connection';
import { authority } from '../rig/certificates.js';
import { freePort } from '../rig/port.js';
import { PASSWORD, faultyLink, needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { cli } from '../rig/process.js';
import { folder, rig, until } from '../rig/proxy.js';

/** Whether the connection has TLS, or why there is no connection. */
async function outcomeOf(url) {
  const connection = new Connection(url, HOT_PATH);
  return connection
    .row('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')
    .then(({ ssl }) => (ssl ? 'tls' : 'plain'))
    .catch(({ message }) => message)
    .finally(() => connection.close());
}

t.test('store.url', needsPostgres, async (t) => {
  const [own, stranger] = [authority(), authority()];
  const certificate = own.issue('/CN=db', 'DNS:localhost');
  const plain = await postgresFor(t);
  const [{ data_directory: data }] = await (await plain.database()).sql('SHOW data_directory');
  const { uid, gid } = statSync(data);
  const home = folder();
  const place = (name, write) => (write(join(home, name)), chownSync(join(home, name), uid, gid), join(home, name));
  const copy = (name, file) => place(name, (path) => (copyFileSync(file, path), chmodSync(path, 0o600)));
  chownSync(home, uid, gid);
  const access = [
    'local all all scram-sha-256',
    'hostssl all holder 127.0.0.1/32 cert',
    'hostssl all careless 127.0.0.1/32 password',
    'hostssl all remote 127.0.0.1/32 scram-sha-256',
    'host all nexo 127.0.0.1/32 scram-sha-256',
  ];
  const secure = await postgresFor(t, {
    settings: {
      ssl: 'on',
      ssl_cert_file: copy('server.crt', certificate.certFile),
      ssl_key_file: copy('server.key', certificate.keyFile),
      ssl_ca_file: copy('ca.crt', own.caFile),
      hba_file: place('hba.conf', (path) => writeFileSync(path, access.join('\n'))),
      unix_socket_directories: home,
    },
  });
  const database = await secure.database();
  const ODD = "p@ss/w:rd?#% &='\\é";
  await database.sql(`CREATE ROLE holder LOGIN; CREATE ROLE careless LOGIN PASSWORD '${PASSWORD}';
    CREATE ROLE remote LOGIN PASSWORD $$${ODD}$$`);
  const at = (host, query = '', user = `nexo:${PASSWORD}`) => `postgres://${user}@${host}/postgres?${query}`;
  const [named, unnamed, noTls] = [`localhost:${secure.port}`, `127.0.0.1:${secure.port}`, `127.0.0.1:${plain.port}`];
  const [root, otherRoot] = [own, stranger].map(({ caFile }) => `sslrootcert=${caFile}`);
  const asPsql = 'uselibpqcompat=true';
  const expect = async (t, rows) => {
    for (const [url, expected] of rows) {
      const outcome = await outcomeOf(url);
      t[typeof expected === 'string' ? 'equal' : 'match'](outcome, expected, url);
      t.notMatch(outcome, PASSWORD);
    }
  };

  t.test('a mode that allows TLS checks the whole certificate, and a failure names the cure', async (t) => {
    for (const mode of ['allow', 'prefer', 'require', 'verify-ca', 'verify-full']) {
      await expect(t, [
        [at(named, `sslmode=${mode}&${root}`), 'tls'],
        [at(named, `sslmode=${mode}`), /sslrootcert=FILE in store.url, or add uselibpqcompat=true/],
        [at(unnamed, `sslmode=${mode}&${root}`), /a host name that the certificate has/],
        [at(noTls, `sslmode=${mode}`), /sslmode=disable/],
      ]);
    }
    await expect(t, [
      [at(unnamed, root), /a host name that the certificate has/],
      [at(named, otherRoot), /sslrootcert=FILE/],
      [at(named, 'ssl=true'), /sslrootcert=FILE/],
      [at(named, `sslrootcert=system&sslmode=require&${asPsql}`), /sslrootcert=FILE/],
      [at(named, 'sslrootcert=/no/such/file'), /the file in sslrootcert cannot be read \(ENOENT\)/],
      [at(`localhost:${secure.port}`, `hostaddr=127.0.0.1&${root}`), 'tls'],
      [at(`other.invalid:${secure.port}`, `hostaddr=127.0.0.1&${root}`), /a host name that the certificate has/],
      [at(unnamed, 'sslmode=no-verify'), 'tls'],
    ]);
  });

  t.test('with no mode, or with uselibpqcompat, it connects where psql does and as psql does', async (t) => {
    const psql = (url) => {
      const args = [url, '-Atwc', 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'];
      try {
        const said = execFileSync(join(process.env.NEXO_TEST_POSTGRES_BIN, 'psql'), args, {
          stdio: 'pipe',
          env: { HOME: home },
        });
        return String(said).trim() === 't' ? 'tls' : 'plain';
      } catch {
        return /^PostgreSQL: ./;
      }
    };
    await expect(
      t,
      [unnamed, noTls].map((host) => [at(host), psql(at(host))]),
    );
    for (const mode of ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']) {
      const withMode = (more) => `sslmode=${mode}${more && `&${more}`}`;
      const urls = [
        ...[named, unnamed, noTls].map((host) => at(host, withMode(root))),
        at(named, withMode(otherRoot)),
        at(named, withMode(root), `remote:${encodeURIComponent(ODD)}`),
        ...(mode === 'verify-ca' ? [] : [at(unnamed, withMode(''))]),
      ];
      await expect(
        t,
        urls.map((url) => [`${url}&${asPsql}`, psql(url)]),
      );
    }
  });

  t.test('pairs, a Unix socket, odd passwords, client certificates and channel binding', async (t) => {
    const { certFile, keyFile } = own.issue('/CN=holder');
    const locked = join(folder(), 'locked.key');
    execFileSync('openssl', ['pkey', '-in', keyFile, '-out', locked, '-aes256', '-passout', 'pass:open-up']);
    const pairs = `port=${secure.port} dbname=postgres`;
    const bound = `channel_binding=require&${root}`;
    await expect(t, [
      [`host=localhost ${pairs} user=remote password='${ODD.replace(/['\\]/g, '\\$&')}' ${root}`, 'tls'],
      [`host=${home} ${pairs} user=nexo password=${PASSWORD} sslmode=verify-full`, 'plain'],
      [at(`${encodeURIComponent(home)}:${secure.port}`), 'plain'],
      [at(named, '', 'nexo'), /give the password in store.url or in PGPASSWORD/],
      [at(named, 'sslmode=disable', `remote:${PASSWORD}`), /if the server wants TLS/],
      [at(named, `${root}&sslcert=${certFile}&sslkey=${keyFile}`, 'holder'), 'tls'],
      [at(named, `${root}&sslcert=${certFile}&sslkey=${locked}&sslpassword=open-up`, 'holder'), 'tls'],
      [at(named, `${root}&sslcert=${certFile}&sslkey=${locked}`, 'holder'), /as sslpassword/],
      [at(named, root, 'holder'), /name one with sslcert=FILE/],
      [at(named, bound), 'tls'],
      [at(named, bound, `careless:${PASSWORD}`), /channel_binding=require in store.url needs/],
      [at(noTls, 'channel_binding=require'), /channel_binding=require in store.url needs/],
    ]);
  });

  t.test('of several hosts it takes the one that can be written', async (t) => {
    const [down, silent] = [`127.0.0.1:${await freePort()}`, await faultyLink(t, at(noTls))];
    silent.cut();
    const readOnly = `options=${encodeURIComponent('-c default_transaction_read_only=on')}`;
    await expect(t, [
      [at(`${down},${new URL(silent.url).host},${unnamed}`, 'target_session_attrs=read-write'), 'tls'],
      [at(`${down},${noTls}`, readOnly), /host 1: ECONNREFUSED; host 2: the server is read-only; name the primary/],
      [at(noTls, `${readOnly}&target_session_attrs=primary`), /read-only/],
    ]);
  });

  t.test('R2 a proxy follows a failover to the second host', async (t) => {
    const { name, url, flags, sql } = await secure.database();
    const link = await faultyLink(t, url);
    const both = `postgres://nexo:${PASSWORD}@${new URL(link.url).host},${unnamed}/${name}`;
    const { terminal, code, host } = await whenOpen(rig(t, { ...flags, 'store.url': both }, { clock: systemClock }));
    const advice = terminal.begin();
    t.equal(await code(advice()), 'APPR');
    link.cut();
    link.hangUp();
    await until(async () => (await code(advice(1))) === 'APPR');
    t.same([host.calls, await sql('SELECT state FROM entries')], [1, [{ state: 'answered' }]]);
  });

  t.test('`check` fails with the cure, and passes once it is followed', async (t) => {
    await database.init();
    const url = `host=localhost port=${secure.port} dbname=${database.name} user=nexo password=${PASSWORD} sslmode=require`;
    const check = (given) =>
      cli(['check', '--upstream', 'http://127.0.0.1:9', '--store-key-file', database.keyFile, '--store-url', given]);
    const results = [await check(url), await check(`${url} ${root}`)];
    t.match(results, [{ status: 1, stderr: /sslrootcert=FILE/ }, { status: 0 }]);
    t.notMatch(JSON.stringify(results), PASSWORD);
  });
});
