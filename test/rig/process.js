import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { post } from '#src/simulator/client';
import { folder, metricAt } from './proxy.js';

export const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const environment = (env) => ({ PATH: process.env.PATH, NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE, ...env });
/** The test runner puts its loaders into every child's environment. They slow each start, and add to its memory. */
const NODE = ['env', '-u', 'NODE_OPTIONS', process.execPath];

let workingFolder;
/** The default data folder is under it, and another test file's proxies must not leave their notes there. */
const ownFolder = () => (workingFolder ??= folder());

/** Runs a command to its end. */
export function cli(args, { env, cwd = ownFolder(), input } = {}) {
  return new Promise((resolve) => {
    const options = { env: environment(env), cwd, maxBuffer: 2 ** 28 };
    const child = execFile(NODE[0], [...NODE.slice(1), BIN, ...args], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.end(input);
  });
}

/** What follows the last line feed is a line that a kill has cut short, and is left out. */
export function onLogLine({ stdout }, listener) {
  createInterface(stdout).on('line', (text) => stdout.readableEnded || listener(JSON.parse(text)));
}

/** The built program as a process of its own. `wrapper` is a command to run it under. */
export async function serve(t, args, { env, wrapper = [], bin = BIN } = {}) {
  const [command, ...rest] = [...wrapper, ...NODE, bin, 'serve', ...args];
  const ports = { NEXO_ONCE_LISTEN: 'http://127.0.0.1:0', NEXO_ONCE_ADMIN: '127.0.0.1:0' };
  const child = spawn(command, rest, {
    cwd: ownFolder(),
    env: environment({ ...ports, ...env }),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'close');
  t.teardown(() => void child.kill('SIGKILL'));
  const lines = [];
  const { listen, admin, routes } = await new Promise((resolve, reject) => {
    onLogLine(child, (line) => {
      lines.push(line);
      if (line.msg === 'listening') resolve(line);
    });
    exited.then(([status]) => reject(new Error(`the proxy ended with status ${status}`)));
  });
  return {
    child,
    lines,
    url: listen,
    urls: routes?.map((route) => route.listen),
    adminUrl: admin,
    send: (message, options) => post(listen, message, options),
    code: async (message, options) => (await post(listen, message, options)).code,
    metric: (name, labels) => metricAt(admin, name, labels),
    /** Gives the exit status. */
    async end(signal) {
      child.kill(signal);
      return (await exited)[0];
    },
  };
}
