import { startPostgres } from '../rig/postgres.js';
import { ADVICE, AUTHORISATION } from './messages.js';
import { MEASURED_CORE, here, measure, median, run, startHost, startPeer, startProxy, table, times } from './rig.js';

const RUNS = Number(process.env.BENCH_RUNS ?? 3);
const MESSAGES = { advice: ADVICE, authorisation: AUTHORISATION };

/** One replica and its database, with default settings, share the core that the peer shares with its Redis. */
export async function onPostgres() {
  const bin = process.env.NEXO_TEST_POSTGRES_BIN ?? (await run(here('../../.ci/postgres'))).stdout.trim();
  const host = await startHost();
  const runs = { ours: [], peer: [] };
  let unchecked = 0;
  for (let index = 0; index < RUNS; index++) {
    const server = await startPostgres({ bin, wrapper: ['taskset', '-c', MEASURED_CORE] });
    try {
      const proxy = await startProxy(host.url, { flags: (await server.database()).args });
      runs.ours.push(await measure(proxy, host, MESSAGES));
      const metrics = await (await fetch(`${proxy.adminUrl}/metrics`)).text();
      unchecked += Number(/^nexo_once_unchecked_requests_total (\S+)/m.exec(metrics)[1]);
      await proxy.stop();
    } finally {
      await server.stop();
    }
    const peer = await startPeer(host.url);
    runs.peer.push(await measure(peer, host, MESSAGES));
    await peer.stop();
  }
  await host.stop();
  const row = (kind) => {
    const [ours, peer] = [runs.ours, runs.peer].map((results) => median(results.map((result) => result[kind])));
    return [kind, ours, peer, times(ours, peer)];
  };
  table('Requests a second, with one replica on PostgreSQL', [
    ['', 'nexo-once', 'The peer', 'Ratio'],
    ...['originals', 'replays', 'authorisations'].map(row),
  ]);
  console.log(`\nAuthorisations that passed without waiting for their duplicate check, in all runs: ${unchecked}`);
}
