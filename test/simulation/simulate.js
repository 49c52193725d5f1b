import { simulateDeliveries } from './deliveries.js';
import { simulateNexo } from './nexo.js';
import { compareOutages, simulateOutages } from './outages.js';
import { simulateQospay } from './qospay.js';
import { World } from './world.js';

export const MESSAGES_PER_SEED = 250;

/** Those that give their sales are run again with no proxy. */
const SIMULATIONS = {
  nexo: { run: simulateNexo, mode: 'enforce' },
  observe: { run: simulateNexo, mode: 'observe' },
  outages: { run: simulateOutages, mode: 'enforce', compare: compareOutages },
  deliveries: { run: simulateDeliveries, mode: 'enforce' },
  qospay: { run: simulateQospay },
};

function countBookings(world, sales, where) {
  for (const [times, name] of ['never booked', 'booked once', 'booked twice or more'].entries())
    world.count(`sales ${name} ${where}`, sales.filter(({ bookings }) => Math.min(bookings, 2) === times).length);
}

/** Runs one world for each seed, and stops at the first broken promise. */
export async function simulate(name, firstSeed, seeds) {
  const { run, mode, compare } = SIMULATIONS[name];
  const counts = {};
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    const [world, bare] = [new World(seed), new World(seed)];
    const sales = await world.run(run(world, MESSAGES_PER_SEED, mode));
    if (sales) {
      const salesWithNoProxy = await bare.run(run(bare, MESSAGES_PER_SEED, 'none'));
      world.violations.push(...bare.violations);
      countBookings(world, sales, 'through the proxy');
      countBookings(world, salesWithNoProxy ?? [], 'with no proxy');
      if (salesWithNoProxy) compare?.(world, sales, salesWithNoProxy);
    }
    if (world.violations.length > 0)
      return {
        counts,
        failure: `${world.violations[0]}\nReplay it: npm run simulate -- ${name} ${MESSAGES_PER_SEED} ${seed}`,
      };
    for (const [event, count] of Object.entries(world.counts)) counts[event] = (counts[event] ?? 0) + count;
  }
  return { counts, failure: undefined };
}
