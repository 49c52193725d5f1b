// Run by .ci/package, which names the command that it installed.
import { execFileSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { LegacyHost } from '#src/simulator/host';
import { SimulatedServer } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { serve } from '../rig/process.js';

const bin = process.env.INSTALLED_BIN;

t.test('the package brings its deployment files and docs', async (t) => {
  const root = join(realpathSync(bin), '../../..');
  for (const file of ['config/nexo-once.yaml', 'docs/settings.md']) t.ok(existsSync(join(root, file)), file);
});

t.test('demo --once tells its story', async (t) => {
  const options = { cwd: t.testdir(), env: { PATH: process.env.PATH }, encoding: 'utf8' };
  t.match(execFileSync(bin, ['demo', '--once'], options), '0 of them twice');
});

t.test('serve forwards an original and replays its retransmission', async (t) => {
  const host = await new SimulatedServer(new LegacyHost()).up();
  t.teardown(() => host.down());
  const proxy = await serve(t, ['--upstream', host.url, '--data-dir', t.testdir()], { bin });
  const advice = new Terminal().begin();
  t.equal(await proxy.code(advice()), 'APPR');
  t.match(await proxy.send(advice(1)), { code: 'APPR', headers: { 'idempotent-replayed': 'true' } });
  t.equal(host.calls, 1);
  t.equal(await proxy.end('SIGTERM'), 0);
});
