import { execFile } from 'node:child_process';
import { chmodSync, chownSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { routesOf } from '#src/config/routes';
import { SECOND } from '../rig/clock.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { cli } from '../rig/process.js';
import { folder, rig, until } from '../rig/proxy.js';

const CURE = /there is no store in .*nexo-once init.*--after-loss/;
const UPSTREAM = ['--upstream', 'http://127.0.0.1:9'];

function sqlitePlace() {
  const [dataDir, keyFile] = [folder(), join(folder(), 'key')];
  writeFileSync(keyFile, '7b'.repeat(32));
  return { flags: { dataDir, 'store.keyFile': keyFile }, args: ['--data-dir', dataDir, '--store-key-file', keyFile] };
}

function runInitTests(t, place) {
  t.test('S4 an empty volume is not a first start, and a degraded proxy takes up what init makes', async (t) => {
    const { flags, args } = await place();
    const { terminal, code, host, metric, lines, clock } = await rig(t, flags, { init: false });
    const advice = terminal.begin();
    t.equal(await code(advice(1)), '503');
    t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
    t.match(lines.find(({ level }) => level === 'error').cause, CURE);
    t.equal(await metric('store_fault', { cause: 'absent' }), 1);
    t.match(await cli(['check', ...UPSTREAM, ...args]), { status: 1, stderr: CURE });
    t.match(await cli(['reference', 'COL', ...args]), { status: 1, stderr: CURE });

    t.match(await cli(['init', ...args]), { status: 0, stdout: /Made the store/ });
    await until(async () => (clock.advance(SECOND), (await metric('degraded')) === 0));
    t.equal(await metric('store_fault'), 0);
    t.equal(await code(advice(2)), 'APPR');
    t.match(await cli(['init', ...args]), { status: 0, stdout: /exists already.*nothing was replaced/ });
    t.equal(await code(advice(3)), 'APPR');
    t.equal(host.application.booked, 1);
  });

  t.test('S4 a start in observe mode makes the store', async (t) => {
    const { terminal, code, host, restart } = await rig(
      t,
      { ...(await place()).flags, mode: 'observe' },
      { init: false },
    );
    const advice = terminal.begin();
    await code(advice());
    await restart({ mode: 'enforce' });
    t.equal(await code(advice(1)), 'APPR');
    t.equal(host.calls, 1);
  });

  t.test('S4 a reload to observe mode makes none', async (t) => {
    const { terminal, code, proxy, settings, clock, lines, metric } = await rig(t, (await place()).flags, {
      init: false,
    });
    const reload = (mode) => proxy.reload({ settings: { ...settings, mode }, routes: routesOf(settings) });
    reload('observe');
    // Each try to open the store ends by setting the next one's timer.
    for (let tries = 0; tries < 3; tries++) {
      await until(() => clock.nextMs === clock.monotonicMs() + 2 * SECOND);
      clock.advance(2 * SECOND);
    }
    reload('enforce');
    t.equal(await metric('store_fault', { cause: 'absent' }), 1);
    t.equal(await code(terminal.begin()(1)), '503');
    t.notOk(lines.some(({ msg }) => msg.includes('the store is open')));
  });

  t.test('S4 init needs the key, and ties the store to it', async (t) => {
    const { args } = await place();
    const withKey = (keyFile) => [...args.slice(0, -1), keyFile];
    t.match(await cli(['init', ...withKey(join(folder(), 'none'))]), { status: 1, stderr: /key .* is missing/ });
    t.match(await cli(['init', ...args]), { status: 0, stdout: /Made the store/ });
    const other = withKey(sqlitePlace().args.at(-1));
    writeFileSync(other.at(-1), '11'.repeat(32));
    t.match(await cli(['check', ...UPSTREAM, ...other]), { status: 1, stderr: /key is different/ });
  });
}

t.test('SQLite', async (t) => runInitTests(t, sqlitePlace));

t.test('PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  runInitTests(t, () => server.database());
});

t.test('S4 where a store has gone missing, only init --after-loss makes another', async (t) => {
  const { flags, args } = sqlitePlace();
  const { terminal, code, stop, storeFile } = await rig(t, flags);
  await code(terminal.begin()());
  await stop();
  rmSync(storeFile);
  t.match(await cli(['init', ...args]), { status: 1, stderr: /is missing.*init --after-loss/ });
  t.match(await cli(['init', '--after-loss', ...args]), { status: 0, stdout: /Made the store.*\n.*has forgotten/ });
});

t.test('a backup is refused standard output', async (t) => {
  const { dataDir } = (await rig(t)).flags;
  const cwd = folder();
  t.match(await cli(['backup', '-', '--data-dir', dataDir], { cwd }), { status: 1, stderr: /standard output/ });
  t.same(readdirSync(cwd), []);
});

const isRoot = process.getuid() === 0;
const NOBODY = 65_534;

/** Evaluates `call`, on the store's `opener` or `setup`, as a user who is not root, and gives its error, if any. */
function asUser(dataDir, call) {
  // The program is loaded first, since that user may not be able to read it.
  const script = `
    import Database from 'better-sqlite3';
    import { systemClock } from '#src/runtime/clock';
    import { openerOf } from '#src/store/open';
    import { StoreSetup } from '#src/store/sqlite/setup';
    new Database().close();
    if (${isRoot}) process.setgid(${NOBODY}), process.setuid(${NOBODY});
    const location = { dataDir: ${JSON.stringify(dataDir)}, maxBytes: Infinity };
    const [opener, setup] = [await openerOf(location, systemClock), new StoreSetup(location)];
    try { await ${call}; } catch (error) { console.log(error.message); }
    process.exit();`;
  const options = { cwd: new URL('.', import.meta.url), env: {} };
  return new Promise((resolve, reject) =>
    execFile(process.execPath, ['--input-type=module', '-e', script], options, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    ),
  );
}

async function usersStore() {
  const dataDir = folder();
  if (isRoot) chownSync(dataDir, NOBODY, NOBODY);
  await cli(['reference', 'COL', '--data-dir', dataDir]);
  return dataDir;
}

t.test('S4 a command run as root leaves no file of its own', { skip: !isRoot && 'needs root' }, async (t) => {
  const dataDir = await usersStore();
  const owners = Object.fromEntries(readdirSync(dataDir).map((name) => [name, statSync(join(dataDir, name)).uid]));
  t.same(owners, { 'last-commit': NOBODY, 'proxy.lock': NOBODY, 'store.db': NOBODY, 'store.key': NOBODY });
});

for (const name of ['proxy.lock', 'store.db']) {
  t.test(`S4 a ${name} that this user cannot write stops the proxy, commands and check`, async (t) => {
    const dataDir = await usersStore();
    t.equal(await asUser(dataDir, 'setup.lockForProxy(true)'), '');
    if (isRoot) chownSync(join(dataDir, name), 0, 0);
    chmodSync(join(dataDir, name), 0o444);
    const refusal = `this user cannot write ${join(dataDir, name)}`;
    t.match(await asUser(dataDir, 'setup.lockForProxy(true)'), refusal);
    t.match(await asUser(dataDir, 'opener.forCommand(false)'), refusal);
    t.match(await asUser(dataDir, 'opener.inspect(false)'), refusal);
  });
}
