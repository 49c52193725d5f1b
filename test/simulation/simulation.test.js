import t from 'tap';
import { FAULTS, PROJECT, nextSeed, run } from './planted-faults.js';
import { MESSAGES_PER_SEED, simulate } from './simulate.js';

/** By simulation, the report of its long run and the last seed of that. */
const longRuns = {};
async function runLong(name, messages) {
  const report = await run(PROJECT, name, String(messages));
  longRuns[name] = { report, lastSeed: messages / MESSAGES_PER_SEED };
  return report;
}

t.test('5,000 advices under faults keep every promise', async (t) => {
  const report = await runLong('nexo', 5000);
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
    'technical faults',
    'sales never booked through the proxy',
    'sales never booked with no proxy',
  ])
    t.match(report, seen);
});

t.test('10,000 payments under faults: none is paid twice or reported wrongly', async (t) => {
  t.match(await runLong('qospay', 10000), / 10000 payments\n.*Every promise held/s);
});

t.test('A8 outages cost none of 2,500 sales', async (t) => {
  const report = await runLong('outages', 2500);
  t.match(report, / 2500 sales booked once through the proxy\n.*Every promise held/s);
  for (const seen of ['hosts that are down', 'hosts that refuse', 'hosts that are slow', 'stores that are down'])
    t.match(report, seen);
});

t.test('K2, K4 of 1,000 sales under faults, no delivery books one twice or behind its reversal', async (t) => {
  const report = await runLong('deliveries', 1000);
  t.match(report, /Every promise held/);
  for (const seen of ['ended approved', 'ended unknown', 'batches', 'cancellation requests', 'restores', 'long stops'])
    t.match(report, seen);
});

t.test('R1 observe mode forwards 2,500 advices under faults, and answers none itself', async (t) => {
  t.match(await runLong('observe', 2500), / 2500 advices\n.*Every promise held/s);
});

t.test('a seed always gives the same run', async (t) => {
  t.same(await simulate('nexo', 3, 1), await simulate('nexo', 3, 1));
});

t.test('the simulator catches a product that is broken on purpose', async (t) => {
  for (const fault of FAULTS) {
    const seed = await nextSeed(fault, 40 * MESSAGES_PER_SEED);
    t.ok(seed, fault.title);
    // A seed always gives the same run, so one that a long run has had need not be run again.
    const { report, lastSeed } = longRuns[fault.simulation] ?? {};
    const sound =
      seed <= lastSeed ? report : await run(PROJECT, fault.simulation, String(MESSAGES_PER_SEED), String(seed));
    t.match(sound, /Every promise held/, 'and only with the fault');
  }
});
