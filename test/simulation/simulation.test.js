import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { folder } from '../rig/proxy.js';
import { simulate } from './simulate.js';

const PROJECT = fileURLToPath(new URL('../..', import.meta.url));

/** In a process of its own, where the test runner's hooks do not slow each promise. */
const run = (root, ...args) =>
  new Promise((resolve) =>
    execFile(process.execPath, [join(root, 'test/simulation/run.js'), ...args], { env: {} }, (_, stdout) =>
      resolve(stdout),
    ),
  );

t.test('5,000 advices under faults keep every promise', async (t) => {
  const report = await run(PROJECT, 'nexo', '5000');
  t.match(report, /Every promise held/);
  for (const seen of [
    'crashes',
    'stale commits',
    'stalled commits',
    'late responses',
    'late originals',
    'stray replies',
    'repeated replies',
    'restores',
    'slow dials',
    'starts with a wrong date',
    'resolutions',
    'replayed',
    'pending',
  ])
    t.match(report, seen);
});

t.test('10,000 payments under faults: none is paid twice or reported wrongly', async (t) => {
  t.match(await run(PROJECT, 'qospay', '10000'), / 10000 payments\n.*Every promise held/s);
});

t.test('D1 a copy is no duplicate of one that a crash cut short', async (t) => {
  t.match(await run(PROJECT, 'nexo', '250', '766'), /Every promise held/);
});

t.test('A10 a late response that is being replayed is not overtaken by a newer original', async (t) => {
  t.match(await run(PROJECT, 'nexo', '250', '1885'), /Every promise held/);
});

t.test('a seed always gives the same run', async (t) => {
  t.same(await simulate('nexo', 3, 1), await simulate('nexo', 3, 1));
});

// prettier-ignore
const SABOTAGE = [
  ['send before the sync',            'nexo',   'store/batching-store.js',  'this.staged.push(', 'finish(); this.staged.push(', /no retransmission|answered or listed|replays never differ/],
  ['forget on a time-out',            'nexo',   'pipeline/attempt.js',         '!delivery && call.contacted', 'false', /no retransmission/],
  ['forget what a crash left',        'nexo',   'pipeline/housekeeper.js',    'abandon(match, entry)', "match.change(entry, { state: 'unsent', listed: 2 })", /no retransmission/],
  ["ignore another replica's claim",  'nexo',   'store/batching-store.js',  'receipt.results[index]', "'committed'", /no retransmission|answered or listed/],
  ['list nothing as unknown',         'nexo',   'ledger/transitions.js',    "match.list(entry, 'unknown')", ';', /answered or listed/],
  ['replay the latest response',      'nexo',   'ledger/transitions.js',    'held.find(', 'held.findLast(', /replays never differ/],
  ['fail requests with the store',    'nexo',   'pipeline/requests.js', 'isNew === false', '!isNew', /no authorisation fails/],
  ["deliver another sale's reply",    'nexo',   'transport/wire.js',           'fits(request.txRef, reply.txRef)', 'true', /another's reply/],
  ['forward a late original',         'nexo',   'protocols/nexo/decide.js',           'entry.retransmissionTime === null', 'true', /no late original/],
  ['trust a restored store',          'nexo',   'ledger/loss.js',           'match.lastLoss', 'undefined', /no retransmission/],
  ['trust the date at a start',       'nexo',   'store/sqlite/progress.js', '3_600_000', '1e15', /no retransmission|no late original/],
  ['keep no note of the turned away', 'nexo',   'pipeline/unrecorded.js',       'this.context.notes.append(note)', 'Promise.resolve()', /answered or listed/],
  ['send from the queue unrecorded',  'nexo',   'pipeline/pipeline.js',     'recorder.markSent(attempt)', 'undefined', /no retransmission|answered or listed/],
  ['take a 500 for a refusal',        'qospay', 'protocols/qospay/classify.js',          'isRefusalStatus(status)', 'status >= 400', /made twice|answered or listed/],
  ['take any failed status as absent','qospay', 'protocols/qospay/classify.js',          "return { kind: 'silent' }", "return { kind: 'absent' }", /made twice/],
  ['report a failure as a success',   'qospay', 'protocols/qospay/classify.js',          "'status', 422", "'status', 200", /reported wrongly/],
];

t.test('the simulator catches a product that is broken on purpose', async (t) => {
  const root = folder();
  for (const part of ['dist', 'package.json', 'test/simulation', 'test/rig'])
    cpSync(join(PROJECT, part), join(root, part), { recursive: true });
  symlinkSync(join(PROJECT, 'node_modules'), join(root, 'node_modules'));
  for (const [title, protocol, name, from, to, broken] of SABOTAGE) {
    const file = join(root, 'dist', name);
    const sound = readFileSync(file, 'utf8');
    t.match(sound, from, `${title}: the place for the fault exists`);
    writeFileSync(file, sound.replaceAll(from, to));
    // A run ends at the first broken promise, and one fault takes tens of thousands of advices to show.
    t.match(await run(root, protocol, '100000'), new RegExp(`(${broken.source}).*\nReplay it: `), title);
    writeFileSync(file, sound);
  }
});
