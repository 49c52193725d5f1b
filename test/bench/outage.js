// How often each sale is booked when something fails or is overrun, beside the same traffic sent straight to the host.
import { setTimeout as sleep } from 'node:timers/promises';
import { metricAt } from '../rig/proxy.js';
import { advise, startSlowHost } from './authorisations.js';
import { startReplica } from './postgres.js';
import { startProxy, table } from './rig.js';

/** Five minutes of retransmissions, so that a run ends even if a sale never gets an answer. */
const LAST_COUNTER = 60;

const well = (seconds) => ({ seconds });
const hostDown = (seconds) => {
  const toggle = ({ host }) => process.kill(host.pid, 'SIGUSR2');
  return { seconds, begin: toggle, end: toggle };
};
const databaseDown = (seconds) => ({
  seconds,
  begin: ({ proxy }) => proxy?.database.crash(),
  end: ({ proxy }) => proxy?.database.start(),
});

/** Sales arrive evenly through all the phases, or at once if there are none. With no `launch` there is no proxy. */
async function run({ sales, adviceMs = 10, phases = [] }, launch) {
  const host = await startSlowHost(adviceMs);
  const proxy = await launch?.(host.url);
  const overMs = phases.reduce((sum, { seconds }) => sum + seconds * 1000, 0);
  const { codes } = await advise(proxy ?? host, sales, { overMs, lastCounter: LAST_COUNTER });
  for (const { seconds, begin, end } of phases) {
    await begin?.({ host, proxy });
    await sleep(seconds * 1000);
    await end?.({ host, proxy });
  }
  const told = await codes;
  // An advice that is still in the proxy's queue is booked after its terminal has given up.
  const gauge = (name) => (proxy ? metricAt(proxy.adminUrl, name) : 0);
  while ((await gauge('advices_waiting')) + (await gauge('advices_in_flight')) > 0) await sleep(1000);
  const { booked, twice } = await host.books();
  const listed = await gauge('unresolved');
  await Promise.all([proxy?.stop(), host.stop()]);
  const count = (code) => told.filter((each) => each === code).length;
  const [once, never] = [booked - twice, sales - booked];
  const isRight = once === sales && count('APPR') === sales;
  return { isRight, cells: [once, twice, never, count('IMSG'), proxy && listed] };
}

const thenDatabase = (seconds) => ({
  title: `700 sales; the host down for 60 s, then PostgreSQL for ${seconds} s`,
  sales: 700,
  phases: [well(5), hostDown(60), well(10), databaseDown(seconds), well(5)],
  launch: startReplica,
});

const ROWS = {
  postgres: thenDatabase(20),
  longer: thenDatabase(40),
  sqlite: {
    title: '700 sales; the host down for 60 s; on SQLite',
    sales: 700,
    phases: [well(5), hostDown(60), well(35)],
    launch: startProxy,
  },
  storm: {
    title: '20,000 sales at once; the host takes 3 s; on SQLite',
    sales: 20_000,
    adviceMs: 3000,
    launch: startProxy,
  },
};

export async function outage() {
  const names = process.env.BENCH_ROWS?.split(',') ?? Object.keys(ROWS);
  const chosen = Object.keys(ROWS).flatMap((name) => (names.includes(name) ? ROWS[name] : []));
  if (chosen.length === 0) throw new Error(`BENCH_ROWS: expected some of ${Object.keys(ROWS).join(', ')}`);
  // The outages are mostly waiting, so they run side by side. The storm needs the machine to itself.
  const results = await Promise.all(
    chosen
      .filter(({ phases }) => phases)
      .map(async (row) => [row, ...(await Promise.all([run(row), run(row, row.launch)]))]),
  );
  for (const row of chosen.filter(({ phases }) => !phases))
    results.push([row, await run(row), await run(row, row.launch)]);
  table('Sales, by how often the host booked them', [
    ['What happens', 'Path', 'Once', 'Twice', 'Never', 'Told IMSG', 'Left on the worklist'],
    ...results.flatMap(([{ title }, without, through]) => [
      [title, 'No proxy', ...without.cells],
      ['', 'The proxy', ...through.cells],
    ]),
  ]);
  if (results.every(([, , through]) => through.isRight)) return;
  console.error('\nFAILED: through the proxy, not every sale was booked exactly once and approved');
  process.exitCode = 1;
}
