import { latenciesOf, newIds, p99, transmissions } from './driver.js';
import { ADVICE, AUTHORISATION } from './messages.js';
import {
  median,
  originalsOf,
  startHost,
  startPassThrough,
  startPeer,
  startProxy,
  table,
  times,
  warmUp,
} from './rig.js';
import { watchSyncs } from './syncs.js';

export async function slowDisk() {
  const { env } = await watchSyncs(1);
  const host = await startHost();
  const peer = await startPeer(host.url, { env });
  const theirs = await originalsOf(peer, ADVICE);
  await peer.stop();
  const proxy = await startProxy(host.url, { env });
  const ours = await originalsOf(proxy, ADVICE);
  table('With 1 ms added to each sync', [
    ['Requests a second', 'nexo-once', 'The peer', 'Ratio'],
    ['Originals', ours, theirs, times(ours, theirs)],
  ]);

  await warmUp(proxy, { advice: ADVICE, authorisation: AUTHORISATION });
  // What nginx adds shows how much of the tail is the machine's.
  const limit = await startPassThrough(host);
  const rounds = [];
  for (const _ of [1, 2, 3]) {
    const ids = newIds(4000);
    rounds.push({
      direct: await latenciesOf(host, transmissions(ADVICE, ids)),
      nginx: await latenciesOf(limit, transmissions(ADVICE, ids)),
      originals: await latenciesOf(proxy, transmissions(ADVICE, ids)),
      replays: await latenciesOf(proxy, transmissions(ADVICE, ids, 1)),
      authorisations: await latenciesOf(proxy, transmissions(AUTHORISATION, ids)),
    });
  }
  const added = (kind, of) => `${median(rounds.map((round) => of(round[kind]) - of(round.direct))).toFixed(2)} ms`;
  table('Latency on that disk, less that of the host alone', [
    ['Added at 500 a second', 'Median', 'p99'],
    ...['originals', 'replays', 'authorisations', 'nginx'].map((kind) => [kind, added(kind, median), added(kind, p99)]),
  ]);
  await Promise.all([proxy.stop(), limit.stop(), host.stop()]);
}
