// npm run simulate -- [nexo|observe|outages|deliveries|qospay] [MESSAGES] [FIRST SEED]
import { MESSAGES_PER_SEED, simulate } from './simulate.js';

const [name = 'nexo', messages = '1000000', seed = '1'] = process.argv.slice(2);
const { counts, failure } = await simulate(name, Number(seed), Math.ceil(Number(messages) / MESSAGES_PER_SEED));
console.log(
  Object.entries(counts)
    .toSorted(([one], [other]) => one.localeCompare(other))
    .map(([event, count]) => `${String(count).padStart(9)} ${event}`)
    .join('\n'),
);
console.log(failure ?? 'Every promise held.');
process.exitCode = failure ? 1 : 0;
