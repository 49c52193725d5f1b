// npm run simulate -- [nexo|qospay] [MESSAGES] [FIRST SEED]
import { MESSAGES_PER_SEED, simulate } from './simulate.js';

const [protocol = 'nexo', messages = '1000000', seed = '1'] = process.argv.slice(2);
const { counts, failure } = await simulate(protocol, Number(seed), Math.ceil(Number(messages) / MESSAGES_PER_SEED));
console.log(
  Object.entries(counts)
    .map(([name, count]) => `${String(count).padStart(9)} ${name}`)
    .join('\n'),
);
console.log(failure ?? 'Every promise held.');
process.exitCode = failure ? 1 : 0;
