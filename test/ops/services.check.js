// Run by .ci/ops: the Compose file and the systemd unit, read by their own tools and by the program.
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { LAST_EXCHANGES_MS } from '#src/transport/route';
import { BIN, cli } from '../rig/process.js';
import { IMAGE_ENVIRONMENT, pathOf, read } from './files.js';

t.test('Compose', async (t) => {
  const args = ['--file', pathOf('config/compose/compose.yaml'), 'config', '--format', 'json'];
  const { services } = JSON.parse(execFileSync('docker-compose', args, { encoding: 'utf8' }));
  const { proxy, host } = services;
  t.notMatch(JSON.stringify(Object.values(services).map((it) => [it.entrypoint, it.command])), 'init', 'S4');
  const { settings } = loadSettings({ environment: { ...IMAGE_ENVIRONMENT, ...proxy.environment } });
  t.match(proxy.volumes, [{ type: 'volume', target: settings.dataDir }], 'the store is on a volume');
  t.match(read('Dockerfile'), new RegExp(`install -d -o 65532 .*${settings.dataDir}\n`), 'that the proxy can write');
  t.equal(settings.store.keyFile, `/run/secrets/${proxy.secrets[0].source}`);
  const [, minutes, seconds] = /^(\d+)m(\d+)s$/.exec(proxy.stop_grace_period).map(Number);
  t.ok(
    (minutes * 60 + seconds) * 1000 > settings.limits.drain + LAST_EXCHANGES_MS,
    'the grace period outlasts the drain',
  );
  t.ok(proxy.depends_on.host, 'the proxy stops before the host');
  t.notOk(host.ports, 'the host is not published');
  t.equal(new URL(host.command.at(-1)).port, settings.upstream[0].port);
  t.match((await cli([host.command[0], '--help'])).stdout, `Usage: nexo-once ${host.command[0]}`);
});

t.test('systemd', async (t) => {
  const unit = read('config/systemd/nexo-once.service');
  const socket = read('config/systemd/nexo-once.socket');
  const folder = t.testdir({
    'nexo-once.socket': socket,
    'nexo-once.service': unit.replace('ExecStart=nexo-once ', `ExecStart=${BIN} `),
  });
  const { status, stderr } = spawnSync(
    'systemd-analyze',
    ['verify', ...['service', 'socket'].map((kind) => join(folder, `nexo-once.${kind}`))],
    {
      encoding: 'utf8',
    },
  );
  t.equal(status, 0, stderr);
  // A misspelt key is only a warning, and the machine's own units may have theirs.
  t.notMatch(stderr, 'nexo-once');

  const { settings } = loadSettings({ file: pathOf('config/systemd/nexo-once.yaml') });
  const value = (key) => new RegExp(`^${key}=(.*)$`, 'm').exec(unit)[1];
  t.equal(settings.dataDir, `/var/lib/${value('StateDirectory')}`);
  t.notMatch(unit, /^Exec.* init\b/m, 'S4 no start runs init');
  t.match(
    read('docs/deployment.md'),
    `sudo -u ${value('User')} nexo-once init --config ${value('Environment').split('=')[1]}`,
  );
  t.ok(value('TimeoutStopSec') * 1000 > settings.limits.drain + LAST_EXCHANGES_MS, 'the stop outlasts the drain');
  t.match(socket, `\nListenStream=${settings.listen.host}\n`, 'the socket is the listener');
});
