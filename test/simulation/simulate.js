import { simulateNexo } from './nexo.js';
import { simulateQospay } from './qospay.js';
import { World } from './world.js';

const PROTOCOLS = { nexo: simulateNexo, qospay: simulateQospay };
export const MESSAGES_PER_SEED = 250;

/** Runs one world for each seed, and stops at the first broken promise. */
export async function simulate(protocol, firstSeed, seeds) {
  const counts = {};
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    const world = new World(seed);
    await world.run(PROTOCOLS[protocol](world, MESSAGES_PER_SEED));
    if (world.violations.length > 0)
      return {
        counts,
        failure: `${world.violations[0]}\nReplay it: npm run simulate -- ${protocol} ${MESSAGES_PER_SEED} ${seed}`,
      };
    for (const [name, count] of Object.entries(world.counts)) counts[name] = (counts[name] ?? 0) + count;
  }
  return { counts, failure: undefined };
}
