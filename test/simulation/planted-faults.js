// Faults that are put into the build on purpose, each with a seed at which the simulator catches it.
// A change to the product can move a seed, and the test then tries the next few.
// `node test/simulation/planted-faults.js [TITLE]` prints the seeds to pin.
import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { folder } from '../rig/proxy.js';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));

// prettier-ignore
export const FAULTS = [
  // title                              simulation  seed  file                            what is replaced, with what, and the promise that breaks
  ['send before the sync',              'nexo',       1, 'store/store.js',               'this.staged.push(', 'finish(); this.staged.push(', /no retransmission|answered or listed|replays never differ/],
  ['forget on a time-out',              'nexo',      37, 'pipeline/attempt.js',          '!result && call.contacted', 'false', /no retransmission/],
  ['forget what a crash left',          'nexo',       1, 'pipeline/housekeeper.js',      'abandoned, abandon)', "abandoned, (match, entry) => match.change(entry, { state: 'unsent', listed: 2 }))", /no retransmission/],
  ["ignore another replica's claim",    'nexo',       3, 'store/store.js',               'receipt.results[index]', "'committed'", /no retransmission|answered or listed/],
  ['list nothing as unknown',           'nexo',       1, 'ledger/transitions.js',        "match.list(entry, 'unknown')", ';', /answered or listed/],
  ['replay the latest response',        'nexo',      53, 'ledger/transitions.js',        'held.find(', 'held.findLast(', /replays never differ/],
  ['fail requests with the store',      'nexo',       7, 'pipeline/pipeline.js',         'isNew === false', '!isNew', /no authorisation fails/],
  ["deliver another sale's reply",      'nexo',       2, 'transport/hosts.js',           'fits(request.txRef, reply.txRef)', 'true', /another's reply/],
  ['forward a late original',           'nexo',       4, 'protocols/nexo/decide.js',     'entry.retransmissionTime === null', 'true', /no late original/],
  ['trust a restored store',            'nexo',       9, 'ledger/transitions.js',        'loss = match.lastLoss', 'loss = undefined', /no retransmission/],
  ['trust the date at a start',         'nexo',       9, 'store/sqlite/progress.js',     '3_600_000', '1e15', /no retransmission|no late original/],
  ['keep no note of the turned away',   'nexo',      12, 'pipeline/pending-writes.js',   'this.notes.append(note)', 'Promise.resolve()', /answered or listed/],
  ['send from the queue unrecorded',    'nexo',       5, 'pipeline/enforce.js',          'attempt.markSent()', 'undefined', /no retransmission|answered or listed/],
  ['take TECH for a booking',           'nexo',       1, 'ledger/transitions.js',        '!isTech(entry))\n', 'true)\n', /answered or listed/],
  ["trust a backup's undelivered",      'nexo',      34, 'ledger/transitions.js',        '!isFromBeforeLoss(match, entry)', 'true', /is undelivered/],
  ['count our own delays',              'outages',    2, 'protocols/nexo/decide.js',     '!isExemptFromLimit(match, history.wasTurnedAway)', 'true', /costs a sale/],
  ['ignore notes not yet listed',       'outages',    4, 'pipeline/pending-writes.js',   'this.noted.size > 0', 'false', /costs a sale/],
  ["ignore other replicas' notes",      'outages',  133, 'pipeline/job.js',              'this.recorder.mayOthersBeBehind', 'false', /costs a sale/],
  ['enforce while the store fails',     'observe',    1, 'pipeline/observe.js',          'await relay(job.context, job.request)', "await job.reply({ kind: 'store_failed' })", /forwards everything/],
  ['count no observed copy',            'observe',    2, 'pipeline/observe.js',          'mayHaveArrived && !hasOwnEntry', 'false', /counts every booking/],
  ['deliver ahead of a batch',          'deliveries', 2, 'ledger/delivery.js',           'batchAt <= triedAt', 'false', /ahead of its terminal's batch/],
  ['deliver across a gap',              'deliveries',16, 'pipeline/heartbeat.js',        'between(last, since) >= GAP_MS', 'false', /no delivery books/],
  ['deliver a twin',                    'deliveries', 3, 'ledger/delivery.js',           '.filter(mayBeWithHost)', '.filter(() => false)', /what the host has/],
  ['deliver what a batch had',          'deliveries', 7, 'pipeline/batch-transfer.js',   "this.recorder.markSale('batch', item.summary)", '', /what the host has/],
  ['deliver behind a reversal',         'deliveries', 2, 'ledger/delivery.js',           '!isFollowing(other)', 'false', /taken back/],
  ['deliver what is being cancelled',   'deliveries', 2, 'pipeline/pipeline.js',         'this.markIfCancellation(request);', ';', /taken back/],
  ['take a 500 for a refusal',          'qospay',     1, 'protocols/qospay/replies.js',  'isRefusalStatus(status)', 'status >= 400', /made twice|answered or listed/],
  ['take any failed status as absent',  'qospay',    13, 'protocols/qospay/replies.js',  "return { kind: 'silent' }", "return { kind: 'absent' }", /made twice/],
  ['report a failure as a success',     'qospay',     2, 'protocols/qospay/replies.js',  "'status', 422", "'status', 200", /reported wrongly/],
].map(([title, simulation, seed, file, from, to, broken]) => ({ title, simulation, seed, file, from, to, broken }));

/** In a process of its own, where the test runner's hooks do not slow each promise. */
export const run = (root, ...args) =>
  new Promise((resolve) =>
    execFile(process.execPath, [join(root, 'test/simulation/run.js'), ...args], { env: {} }, (_, stdout) =>
      resolve(stdout),
    ),
  );

let copy;

/** Gives the report of a run from the fault's seed on, which ends at the first broken promise. */
async function runWith({ simulation, seed, file, from, to }, messages) {
  if (!copy) {
    copy = folder();
    for (const part of ['dist', 'package.json', 'test/simulation', 'test/rig'])
      cpSync(join(PROJECT, part), join(copy, part), { recursive: true });
    symlinkSync(join(PROJECT, 'node_modules'), join(copy, 'node_modules'));
  }
  const path = join(copy, 'dist', file);
  const sound = readFileSync(path, 'utf8');
  if (!sound.includes(from)) throw new Error(`${file} has no ${from}`);
  writeFileSync(path, sound.replaceAll(from, to));
  return run(copy, simulation, String(messages), String(seed)).finally(() => writeFileSync(path, sound));
}

/** The first seed from the fault's own on at which the promise that it should break is the first to break. */
export async function nextSeed(fault, messages) {
  for (let { seed } = fault; ; seed++) {
    const report = await runWith({ ...fault, seed }, messages);
    seed = Number(/Replay it: .* (\d+)/.exec(report)?.[1]);
    if (!seed || fault.broken.test(report)) return seed || undefined;
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const fault of FAULTS.filter(({ title }) => title.includes(process.argv[2] ?? '')))
    console.log(`${fault.title}: ${(await nextSeed(fault, 1_000_000)) ?? 'not caught'}`);
}
