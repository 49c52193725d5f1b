import { startPostgres } from '../rig/postgres.js';
import { metricAt } from '../rig/proxy.js';
import { ADVICE } from './messages.js';
import { besideThePeer } from './peer.js';
import { BIN, MEASURED_CORE, here, run, startHost, startProxy, whole, wrk } from './rig.js';

async function startDatabase() {
  const bin = process.env.NEXO_TEST_POSTGRES_BIN ?? (await run(here('../../.ci/postgres'))).stdout.trim();
  const server = await startPostgres({ bin, wrapper: ['taskset', '-c', MEASURED_CORE] });
  return { ...(await server.database()), server, stop: () => server.stop() };
}

/** One replica and its database, with default settings, share the core that the peer shares with its Redis. */
export async function startReplica(upstream) {
  const database = await startDatabase();
  await database.init();
  const proxy = await startProxy(upstream, { flags: database.args });
  return { ...proxy, database: database.server, stop: () => proxy.stop().finally(database.stop) };
}

export async function onPostgres() {
  const host = await startHost();
  let unchecked = 0;
  await besideThePeer('Requests a second, with one replica on PostgreSQL', host, {
    start: startReplica,
    inspect: async (replica) => (unchecked += await metricAt(replica.adminUrl, 'unchecked_requests_total')),
  });
  console.log(`\nAuthorisations that passed without waiting for their duplicate check, in all runs: ${unchecked}`);
  console.log(`copy-store: ${whole(await rateOfCopying(host))} advices a second`);
  await host.stop();
}

async function rateOfCopying(host) {
  const proxy = await startProxy(host.url);
  await wrk(proxy.url, ADVICE, { seconds: 20 });
  await proxy.stop();
  const database = await startDatabase();
  const command = [BIN, 'copy-store', '--data-dir', proxy.dataDir, '--store-url', database.url];
  try {
    const startedAt = performance.now();
    const { stdout } = await run(process.execPath, command);
    return (Number(/Advices: (\d+)/.exec(stdout)[1]) * 1000) / (performance.now() - startedAt);
  } finally {
    await database.stop();
  }
}
