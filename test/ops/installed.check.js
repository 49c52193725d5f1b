// Run by .ci/package, which names the command that it installed.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import t from 'tap';
import { LegacyHost } from '#src/simulator/host';
import { SimulatedServer } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { Visitor } from '../console/rig.js';
import { serve } from '../rig/process.js';

const bin = process.env.INSTALLED_BIN;

/** Starts a command that serves the console, and signs in with the link that it prints. */
async function signIn(t, args) {
  const child = spawn(bin, args, { env: { PATH: process.env.PATH }, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(child, 'exit');
  t.teardown(() => (child.kill('SIGTERM'), ended));
  for await (const line of createInterface(child.stdout)) {
    const [link] = /http\S+token=\S+/.exec(line) ?? [];
    if (!link) continue;
    const user = new Visitor(new URL(link).origin);
    return { user, overview: await user.get(link) };
  }
  throw new Error(`${args[0]} ended before it printed a link`);
}

t.test('the package brings its deployment files, docs and licence', async (t) => {
  const root = join(realpathSync(bin), '../../..');
  for (const file of ['config/nexo-once.yaml', 'docs/settings.md', 'docs/console.png', 'CHANGELOG.md', 'LICENSE'])
    t.ok(existsSync(join(root, file)), file);
});

t.test('demo --once tells its story', async (t) => {
  const options = { cwd: t.testdir(), env: { PATH: process.env.PATH }, encoding: 'utf8' };
  t.match(execFileSync(bin, ['demo', '--once'], options), '0 of them twice');
});

t.test('the demo opens the console on its made-up week', async (t) => {
  const { overview } = await signIn(t, ['demo']);
  t.match(overview.words, /Doubles stopped [1-9]/);
});

t.test('serve replays a retransmission, and the console counts it', async (t) => {
  const host = await new SimulatedServer(new LegacyHost()).up();
  t.teardown(() => host.down());
  const storage = ['--data-dir', t.testdir()];
  const proxy = await serve(t, ['--upstream', host.url, ...storage], { bin });
  const advice = new Terminal().begin();
  t.equal(await proxy.code(advice()), 'APPR');
  t.match(await proxy.send(advice(1)), { code: 'APPR', headers: { 'idempotent-replayed': 'true' } });
  t.equal(host.calls, 1);
  t.equal(await proxy.end('SIGTERM'), 0);

  const { user, overview } = await signIn(t, ['console', '--console-listen', '127.0.0.1:0', ...storage]);
  t.match(overview.words, /Doubles stopped 1 /);
  for (const asset of [/<link rel="stylesheet" href="([^"]+)/, /<script[^>]* src="([^"]+)/])
    t.match(await user.get(asset.exec(overview.html)[1]), { status: 200, html: /\{/ });
});
