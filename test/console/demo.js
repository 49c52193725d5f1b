import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { BIN } from '../rig/process.js';
import { until } from '../rig/proxy.js';

/** Starts `nexo-once demo`, and gives the link to its console. */
export async function startDemo(t, args = []) {
  const child = spawn(process.execPath, [BIN, 'demo', ...args], { env: {}, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(child, 'exit');
  const stop = () => (child.kill('SIGTERM'), ended);
  t.teardown(stop);
  let said = '';
  child.stdout.on('data', (text) => (said += text));
  const [link] = await until(() => {
    if (child.exitCode !== null) throw new Error(`the demo ended: ${said}`);
    return /http\S+token=\S+(?=\n)/.exec(said);
  }, 180_000);
  return { link, origin: new URL(link).origin, stop };
}
