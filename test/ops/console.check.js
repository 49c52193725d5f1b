// Run by .ci/ops: the console's Kubernetes components, Compose service and systemd unit.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { BIN } from '../rig/process.js';
import { folder, until } from '../rig/proxy.js';
import { IMAGE_ENVIRONMENT, pathOf, read } from './files.js';
import { render, variable } from './overlay.js';

const NAME = 'nexo-once-console';
const selects = (selector, labels) => Object.entries(selector).every(([name, value]) => labels[name] === value);

for (const [form, store] of [
  ['example', 'sqlite'],
  ['standalone', 'sqlite'],
  ['postgres', 'postgres'],
]) {
  t.test(`Kubernetes: ${form}`, async (t) => {
    const { objects, running } = render(form, `console/${store}`);
    const [workload, container] = running(NAME);
    const [proxyWorkload, proxy] = running('nexo-once');
    const { metadata, spec: pod } = workload.spec.template;
    const one = (kind) => objects.find((it) => it.kind === kind && it.metadata.name === NAME).spec;

    const args = ['set', 'serviceaccount', '--local', '--filename=-', '--output=json', 'any'];
    const typed = JSON.parse(execFileSync('kubectl', args, { input: JSON.stringify(workload), encoding: 'utf8' }));
    t.has(typed, workload, 'no field is misspelt');
    t.equal(container.image, proxy.image);
    t.same(container.securityContext, proxy.securityContext, 'it is as locked down as the proxy');
    for (const name of ['CONFIG', 'FIXED_STORE_KEY_FILE', store === 'sqlite' ? 'FIXED_DATA_DIR' : 'FIXED_STORE_URL'])
      t.same(
        variable(container, `NEXO_ONCE_${name}`) ?? 'none',
        variable(proxy, `NEXO_ONCE_${name}`),
        `the proxy's ${name}`,
      );
    for (const mount of container.volumeMounts) {
      const volumeIn = ({ volumes }) => volumes.find(({ name }) => name === mount.name);
      t.same(
        mount,
        proxy.volumeMounts.find(({ name }) => name === mount.name),
        `the proxy's ${mount.mountPath}`,
      );
      t.same(volumeIn(pod), volumeIn(proxyWorkload.spec.template.spec));
    }

    const port = Number(loadSettings({}).settings.console.listen.port);
    t.ok(selects(one('Service').selector, metadata.labels), 'the Service finds it');
    t.equal(one('Service').ports[0].targetPort, port);
    t.ok(selects(one('NetworkPolicy').podSelector.matchLabels, metadata.labels), 'the policy covers it');
    t.same(one('NetworkPolicy').ingress[0].ports, [{ port }]);
    t.notMatch(Object.keys(container).join(), 'Probe', 'no probe of its own can take the proxy out of service');
    if (store === 'sqlite') return;
    const terminals = objects.find((it) => it.kind === 'Service' && it.metadata.name === 'nexo-once');
    t.notOk(selects(terminals.spec.selector, metadata.labels), 'no terminal is sent to it');
  });
}

t.test("in the proxy's pod, a console that cannot start does not end its container", async (t) => {
  const [, { command }] = render('standalone', 'console/sqlite').running(NAME);
  const bin = folder();
  symlinkSync(BIN, join(bin, 'nexo-once'));
  // Without the pause between starts.
  symlinkSync('/bin/true', join(bin, 'sleep'));
  const env = { PATH: `${bin}:${process.env.PATH}`, NEXO_ONCE_CONSOLE_LISTEN: 'nonsense' };
  const shell = spawn(command[0], command.slice(1), { env });
  const ended = once(shell, 'exit');
  t.teardown(() => void shell.kill('SIGKILL'));
  let said = '';
  shell.stderr.on('data', (text) => (said += text));
  await until(() => said.match(/console\.listen: expected/g)?.length >= 2);
  t.equal(shell.exitCode, null, 'it is started again');
  shell.kill('SIGTERM');
  t.same(await ended, [0, null], 'SIGTERM ends it');
});

t.test('Compose', async (t) => {
  const args = ['--file', pathOf('config/compose/compose.yaml'), 'config', '--format', 'json'];
  const { proxy, console: service } = JSON.parse(execFileSync('docker-compose', args, { encoding: 'utf8' })).services;
  const [own, proxys] = [service, proxy].map(
    ({ environment }) => loadSettings({ environment: { ...IMAGE_ENVIRONMENT, ...environment } }).settings,
  );
  t.same(service.command, ['console']);
  t.same([own.dataDir, own.store], [proxys.dataDir, proxys.store], "it has the proxy's store");
  t.same([service.volumes, service.secrets], [proxy.volumes, proxy.secrets]);
  t.same([service.network_mode, own.console.listen.hostname], ['host', '127.0.0.1'], "it is on the machine's loopback");
});

t.test('systemd', async (t) => {
  const [unit, proxyUnit] = [NAME, 'nexo-once'].map((name) => read(`config/systemd/${name}.service`));
  const place = t.testdir({ [`${NAME}.service`]: unit.replace('ExecStart=nexo-once ', `ExecStart=${BIN} `) });
  const { status, stderr } = spawnSync('systemd-analyze', ['verify', join(place, `${NAME}.service`)], {
    encoding: 'utf8',
  });
  t.equal(status, 0, stderr);
  t.notMatch(stderr, NAME, 'no key is misspelt');
  const shared = (text) => text.match(/^(?:User|Environment|State\w+|UMask|Protect\w+|Restrict\w+|Private\w+)=.*$/gm);
  t.same(shared(unit), shared(proxyUnit), "it has the proxy's user, store and limits");
});
