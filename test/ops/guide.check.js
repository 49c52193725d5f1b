// Run by .ci/package, which has installed the program with the guide's first block. This runs the other blocks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { freePort } from '../rig/port.js';
import { read } from './files.js';

const END_OF_BLOCK = '-- end of block --\n';

/** Each block of commands, with the output that the page shows under it. */
function blocksOf(page) {
  const blocks = page.matchAll(/^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms);
  return [...blocks].map(([, commands, shown = '']) => ({ commands, shown }));
}

/** On the page, … stands for anything. */
function patternOf(shown) {
  const pieces = shown.split(/\s*…\s*/).map((piece) => piece.replace(/[^\w\s]/g, '\\$&'));
  return new RegExp(`^${pieces.join('.*')}$`, 's');
}

t.test('the commands of the guide print what it shows', async (t) => {
  let page = read('docs/getting-started.md');
  for (const address of new Set(page.match(/127\.0\.0\.1:\d+/g)))
    page = page.replaceAll(new RegExp(`${address}\\b`, 'g'), `127.0.0.1:${await freePort()}`);
  const [, ...blocks] = blocksOf(page);
  t.ok(blocks.length > 0, 'the page has commands');

  const script = blocks.map(({ commands }) => `${commands}printf -- '${END_OF_BLOCK}'\n`).join('');
  const bin = t.testdir({ 'nexo-once': t.fixture('symlink', process.env.INSTALLED_BIN), work: {} });
  const shell = spawn('bash', ['-euc', `trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n${script}`], {
    cwd: `${bin}/work`,
    env: { PATH: [bin, dirname(process.execPath), process.env.PATH].join(':') },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: 300_000,
  });
  const [output, [status]] = await Promise.all([text(shell.stdout), once(shell, 'exit')]);
  t.equal(status, 0, 'no command fails');
  const printed = output.split(END_OF_BLOCK);
  blocks.forEach(({ commands, shown }, index) => t.match(printed[index], patternOf(shown), commands.split('\n')[0]));
});
