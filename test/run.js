// node test/run.js [--jobs N] [--on-disk] [FILE…]
// Runs test files side by side, each in a process of its own: all of test/**/*.test.js unless some are named.
// tap's own runner does the same, but its hooks add most of a second to each process that a test starts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, statfsSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import pLimit from 'p-limit';

const LIMIT_SECONDS = Number(process.env.TAP_TIMEOUT ?? 600);
const MEMORY = '/dev/shm';
const ROOM_BYTES = 2 * 1024 ** 3;
/** These start first, so that none is left to run alone at the end. */
const SLOW = ['simulation', 'test/operations', 'pipeline', 'postgres', 'wrappers', 'cli', 'store'];
const REUSES_THREADS = /^test\/(?!store\/|proxy\/).*\.test\.js$/;

const { values: options, positionals: named } = parseArgs({
  allowPositionals: true,
  options: {
    // One more than the cores, to use the time that a test spends waiting.
    jobs: { type: 'string', default: String(availableParallelism() + 1) },
    'on-disk': { type: 'boolean' },
  },
});

function allFiles() {
  const files = readdirSync('test', { recursive: true }).filter((name) =>
    /^(?!.*node_modules).*\.test\.js$/.test(name),
  );
  return files.map((name) => join('test', name)).sort();
}

/** A sync costs nothing in memory, and what it wrote outlives a killed process there too. */
function temporaryFolder() {
  const { bavail = 0, bsize = 0 } = existsSync(MEMORY) ? statfsSync(MEMORY) : {};
  const isInMemory = !options['on-disk'] && !process.env.TMPDIR && bavail * bsize >= ROOM_BYTES;
  const path = mkdtempSync(join(isInMemory ? MEMORY : tmpdir(), 'nexo-once-'));
  // PostgreSQL runs as another user.
  chmodSync(path, 0o711);
  process.on('exit', () => rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
  return path;
}

const temporary = temporaryFolder();
const env = {
  ...process.env,
  TAP_TIMEOUT: String(LIMIT_SECONDS),
  TMPDIR: temporary,
  NEXO_TEST_RUN_FOLDER: temporary,
  NODE_COMPILE_CACHE: join(temporary, 'compiled'),
};
const children = new Set();
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    for (const child of children) child.kill(signal);
    process.exit(1);
  });
}

async function run(file) {
  const startedAt = performance.now();
  const preloads = ['no-promise-hooks', ...(REUSES_THREADS.test(file) ? ['reused-threads'] : [])];
  const flags = preloads.map((name) => `--import=${new URL(`rig/${name}.js`, import.meta.url)}`);
  const child = spawn(process.execPath, ['--enable-source-maps', ...flags, file], {
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  children.add(child);
  let [report, errors] = ['', ''];
  // tap keeps the time limit itself, unless its thread is stuck or the process outlives its tests.
  const watchdog = setTimeout(
    () => {
      errors += `\nIt was silent for more than ${LIMIT_SECONDS} seconds.\n`;
      child.kill('SIGKILL');
    },
    (LIMIT_SECONDS + 10) * 1000,
  );
  child.stdout.setEncoding('utf8').on('data', (text) => ((report += text), watchdog.refresh()));
  child.stderr.setEncoding('utf8').on('data', (text) => (errors += text));
  // A process that a failed test has left behind may hold the pipes open.
  child.on('exit', () => setTimeout(() => child.stdio.forEach((pipe) => pipe?.destroy()), 10_000).unref());
  const [status, signal] = await once(child, 'close');
  clearTimeout(watchdog);
  children.delete(child);

  const count = (pattern) => report.match(pattern)?.length ?? 0;
  // The plan comes last, so a file that has none did not reach its end.
  const isOk = status === 0 && count(/^1\.\.\d+/gm) === 1 && count(/^ *not ok /gm) === 0;
  const skipped = count(/^ *ok .* # SKIP/gm);
  const passed = count(/^ *ok /gm) - skipped;
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  if (isOk) console.log(`ok ${file}: ${passed} passed${skipped ? `, ${skipped} skipped` : ''}, ${seconds} s`);
  else
    console.log(`FAILED ${file}: ended with ${signal ?? `status ${status}`}, ${seconds} s\n${withoutPasses(report)}`);
  // What a test says with `t.comment`.
  if (isOk) for (const [, line] of report.matchAll(/^ +(# (?!Subtest).*)/gm)) console.log(`  ${line}`);
  if (errors) console.log(errors.trimEnd());
  return { file, isOk, passed, skipped };
}

const withoutPasses = (report) => report.replace(/^ *(?:ok .*|# Subtest.*|1\.\.\d+)?\n/gm, '');

const files = named.length > 0 ? named : allFiles();
const rank = (file) => [...SLOW, ''].findIndex((word) => file.includes(word));
const results = await pLimit(Number(options.jobs)).map(
  files.toSorted((one, other) => rank(one) - rank(other)),
  run,
);
const failed = results.filter(({ isOk }) => !isOk);
const total = (name) => results.reduce((sum, result) => sum + result[name], 0);
console.log(
  `\n${files.length} files on Node ${process.versions.node} in ${Math.round(process.uptime())} s: ` +
    `${total('passed')} passed, ${total('skipped')} skipped, ${failed.length} files failed`,
);
for (const { file } of failed) console.log(`FAILED ${file}`);
process.exitCode = failed.length > 0 || files.length === 0 ? 1 : 0;
