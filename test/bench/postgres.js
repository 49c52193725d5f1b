import { startPostgres } from '../rig/postgres.js';
import { metricAt } from '../rig/proxy.js';
import { besideThePeer } from './peer.js';
import { MEASURED_CORE, here, run, startHost, startProxy } from './rig.js';

/** One replica and its database, with default settings, share the core that the peer shares with its Redis. */
export async function onPostgres() {
  const bin = process.env.NEXO_TEST_POSTGRES_BIN ?? (await run(here('../../.ci/postgres'))).stdout.trim();
  const host = await startHost();
  let unchecked = 0;
  await besideThePeer('Requests a second, with one replica on PostgreSQL', host, async () => {
    const server = await startPostgres({ bin, wrapper: ['taskset', '-c', MEASURED_CORE] });
    const proxy = await startProxy(host.url, { flags: (await server.database()).args });
    async function stop() {
      try {
        unchecked += await metricAt(proxy.adminUrl, 'unchecked_requests_total');
        await proxy.stop();
      } finally {
        await server.stop();
      }
    }
    return { url: proxy.url, stop };
  });
  await host.stop();
  console.log(`\nAuthorisations that passed without waiting for their duplicate check, in all runs: ${unchecked}`);
}
