// Run by .ci/ops: the nightly jobs' units and CronJobs, read by their own tools, and their commands run on real stores.
import { execFile, spawnSync } from 'node:child_process';
import { copyFileSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { DAY, HOUR, ManualClock } from '../rig/clock.js';
import { postgresFor, whenOpen } from '../rig/postgres.js';
import { BIN, cli } from '../rig/process.js';
import { folder, rig } from '../rig/proxy.js';
import { pathOf, read } from './files.js';
import { render, variable } from './overlay.js';
import { schemaFaults } from './schemas.js';

const SCRIPT = pathOf('config/jobs/nexo-once-job');
const dayOf = (ms) => new Date(ms).toISOString().slice(0, 10);

/** The programs that a job finds. There is no cluster here, so `kubectl exec` runs its command in place. */
function programs(pod) {
  const bin = folder();
  symlinkSync(BIN, join(bin, 'nexo-once'));
  symlinkSync(SCRIPT, join(bin, 'nexo-once-job'));
  const kubectl = `#!/bin/sh\n[ "$1 $2 $3 $4 $5 $6" = "exec -i ${pod} -c nexo-once-jobs --" ] && shift 6 && exec "$@"\n`;
  writeFileSync(join(bin, 'kubectl'), kubectl, { mode: 0o755 });
  return `${bin}:${process.env.PATH}`;
}

/** Gives a job's command with `place` for its folder. */
function runner([program, ...args], env) {
  const own = (place) => args.map((arg) => (arg.startsWith('/opt/') ? SCRIPT : arg.startsWith('/') ? place : arg));
  return (place, ...more) =>
    new Promise((resolve) => {
      execFile(program, [...own(place), ...more], { env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
}

/** A day with an unknown that the host booked, and one that it did not. */
async function trade(proxy) {
  let file = 'poi,txRef,amount\n';
  for (const [reference, amount, mishap] of [
    ['1', '1.00'],
    ['2', '12.50', dropResponse],
    ['3', '7.00', dropRequest],
    ['4', '1.00'],
  ]) {
    if (mishap) proxy.host.next(mishap);
    await proxy.send(proxy.terminal.begin({ reference, amount })());
    proxy.clock.advance(HOUR);
    if (mishap !== dropRequest) file += `POI-0001,${reference},${amount}\n`;
  }
  return file;
}

const yesterday = (t) => rig(t, {}, { clock: new ManualClock(Date.parse(dayOf(Date.now() - DAY)) + HOUR) });

async function reconciles(t, proxy, job) {
  const [place, day] = [folder(), dayOf(proxy.clock.wallMs())];
  const file = await trade(proxy);
  t.match(await job(place), { status: 1, stderr: `${day}.csv` }, 'a file that has not come');
  writeFileSync(join(place, `${day}.csv`), file);
  writeFileSync(join(place, `${day}.control`), '4 21.50\n');
  t.match(await job(place), { status: 1, stderr: 'has 3 bookings, not 4' });
  t.equal(await proxy.metric('last_reconciliation_timestamp_seconds'), 0);

  const bare = folder();
  writeFileSync(join(bare, `${day}.csv`), file);
  const first = await job(bare);
  t.equal(first.status, 3, first.stderr);
  t.match(
    JSON.parse(first.stdout),
    { since: `${day}T00:00:00.000Z`, applied: { booked: 1, absent: 0 } },
    'with no control totals',
  );
  writeFileSync(join(place, `${day}.control`), '\uFEFF3\r\n14,50\r\n');
  t.match(JSON.parse((await job(place)).stdout), { applied: { booked: 0, absent: 1 } });
  proxy.clock.advance(HOUR);
  t.ok((await proxy.metric('last_reconciliation_timestamp_seconds')) > 0);
}

async function backsUp(t, proxy, job) {
  const place = folder();
  for (const [name, days] of [
    ['store-1Z.db', 15],
    ['store-2Z.db', 13],
    ['mine.db', 99],
    ['store-3Z.db.part', 1],
  ]) {
    writeFileSync(join(place, name), '');
    utimesSync(join(place, name), new Date(), new Date(Date.now() - days * DAY));
  }
  for (const days of ['0', 'forever']) t.match(await job(place, days), { status: 1, stderr: 'whole number of days' });
  t.match(await job(place), { status: 0 });
  const [, made] = readdirSync(place).sort();
  t.same(readdirSync(place).sort(), ['mine.db', made, 'store-2Z.db']);
  const restored = folder();
  copyFileSync(join(place, made), join(restored, 'store.db'));
  copyFileSync(join(proxy.flags.dataDir, 'store.key'), join(restored, 'store.key'));
  t.equal(JSON.parse((await cli(['find', '--json', '--data-dir', restored])).stdout).length, 4);
  proxy.clock.advance(HOUR);
  t.ok((await proxy.metric('last_backup_timestamp_seconds')) > 0);
}

t.test('systemd', async (t) => {
  const proxy = await yesterday(t);
  const env = { PATH: programs(), TZ: 'UTC', NEXO_ONCE_DATA_DIR: proxy.flags.dataDir };
  const jobs = {};
  for (const name of ['reconcile', 'backup']) {
    const [service, timer] = ['service', 'timer'].map((kind) => `nexo-once-${name}.${kind}`);
    const [unit, place] = [read(`config/systemd/${service}`), folder()];
    writeFileSync(join(place, service), unit.replace('ExecStart=nexo-once-job', `ExecStart=${SCRIPT}`));
    writeFileSync(join(place, timer), read(`config/systemd/${timer}`));
    const { status, stderr } = spawnSync('systemd-analyze', ['verify', join(place, timer), join(place, service)], {
      encoding: 'utf8',
    });
    t.equal(status, 0, stderr);
    t.notMatch(stderr, 'nexo-once', 'no key is misspelt');
    const shared = (text) => text.match(/^(?:User|Environment|State\w+|UMask|Protect\w+|Restrict\w+|Private\w+)=.*$/gm);
    t.same(shared(unit), shared(read('config/systemd/nexo-once.service')), "it has the proxy's user, store and limits");
    jobs[name] = runner(/^ExecStart=(.*)$/m.exec(unit)[1].split(' '), env);
  }
  await reconciles(t, proxy, jobs.reconcile);
  await backsUp(t, proxy, jobs.backup);

  const place = folder();
  writeFileSync(join(place, '2026-03-29.csv'), 'poi,txRef,amount\n');
  const inParis = runner(['nexo-once-job', 'reconcile', '/'], { ...env, TZ: 'Europe/Paris' });
  const shortDay = { since: '2026-03-28T23:00:00.000Z', until: '2026-03-29T22:00:00.000Z' };
  t.match(JSON.parse((await inParis(place, '2026-03-29')).stdout), shortDay);
  const misspelt = runner(['nexo-once-job', 'reconcile', '/'], { ...env, TZ: 'Europe/Pariss' });
  t.match(await misspelt(place, '2026-03-29'), { status: 1, stderr: 'there is no zone' });
});

async function cronJobsOf(t, form, store) {
  const { objects, running } = render(form, `jobs/${store}`);
  t.same(await schemaFaults(objects), []);
  const [workload, proxy] = running('nexo-once');
  const jobs = {};
  for (const { spec } of objects.filter(({ kind }) => kind === 'CronJob')) {
    const { containers, volumes } = spec.jobTemplate.spec.template.spec;
    const script = objects.find(({ metadata }) => metadata.name === volumes[0].configMap.name);
    t.equal(script.data['nexo-once-job'], read('config/jobs/nexo-once-job'));
    t.same(containers[0].securityContext, proxy.securityContext, 'it is as locked down as the proxy');
    const mounted = containers[0].volumeMounts.map(({ mountPath }) => mountPath);
    t.same(
      containers[0].command.filter((arg) => arg[0] === '/' && !mounted.some((path) => arg.startsWith(path))),
      [],
    );
    jobs[containers[0].name] = containers[0];
  }
  return { objects, running, workload, proxy, jobs };
}

const sameVariables = (t, one, other, names) =>
  names.forEach((name) => t.same(variable(one, `NEXO_ONCE_${name}`) ?? 'none', variable(other, `NEXO_ONCE_${name}`)));

for (const form of ['example', 'standalone']) {
  t.test(`Kubernetes: ${form}`, async (t) => {
    const { objects, running, workload, proxy: container, jobs } = await cronJobsOf(t, form, 'sqlite');
    const pod = `${workload.metadata.name}-0`;
    const [, beside] = running('nexo-once-jobs');
    t.equal(beside.image, container.image);
    sameVariables(t, beside, container, ['CONFIG', 'FIXED_STORE_KEY_FILE', 'FIXED_DATA_DIR']);
    t.same(new Set(beside.volumeMounts), new Set(container.volumeMounts));
    for (const { resourceNames } of objects.find(({ kind }) => kind === 'Role').rules) t.same(resourceNames, [pod]);
    t.match(objects.find(({ kind }) => kind === 'RoleBinding').subjects, [{ namespace: 'nexo-once' }]);

    const proxy = await yesterday(t);
    const jobOf = ({ command, env }) =>
      runner(command, {
        ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
        PATH: programs(pod),
        NEXO_ONCE_DATA_DIR: proxy.flags.dataDir,
      });
    await reconciles(t, proxy, jobOf(jobs.reconcile));
    await backsUp(t, proxy, jobOf(jobs.backup));
  });
}

t.test('Kubernetes: postgres', async (t) => {
  const { proxy: container, jobs } = await cronJobsOf(t, 'postgres', 'postgres');
  t.equal(jobs.reconcile.image, container.image);
  sameVariables(t, jobs.reconcile, container, ['CONFIG', 'FIXED_STORE_KEY_FILE', 'FIXED_STORE_URL']);
  const database = await (await postgresFor(t)).database();
  const clock = await database.manualClock(Date.parse(dayOf(Date.now() - DAY)) + HOUR);
  const proxy = await whenOpen(rig(t, database.flags, { clock }));
  const store = {
    NEXO_ONCE_FIXED_STORE_URL: database.flags['store.url'],
    NEXO_ONCE_FIXED_STORE_KEY_FILE: database.flags['store.keyFile'],
  };
  await reconciles(t, proxy, runner(jobs.reconcile.command, { PATH: programs(), TZ: 'UTC', ...store }));
});
