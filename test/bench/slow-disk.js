import { latenciesOf, newIds, p99, transmissions } from './driver.js';
import { ADVICE, AUTHORISATION } from './messages.js';
import { median, originalsOf, startHost, startPeer, startProxy, table, times, warmUp } from './rig.js';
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
  const ids = newIds(4000);
  const direct = await latenciesOf(host, transmissions(ADVICE, ids));
  const rows = [['Added at 500 a second', 'Median', 'p99']];
  for (const [title, template, counter] of [
    ['Originals', ADVICE],
    ['Replays', ADVICE, 1],
    ['Authorisations', AUTHORISATION],
  ]) {
    const through = await latenciesOf(proxy, transmissions(template, ids, counter));
    rows.push([title, ...[median, p99].map((of) => `${(of(through) - of(direct)).toFixed(2)} ms`)]);
  }
  table('Latency on that disk, less that of the host alone', rows);
  await Promise.all([proxy.stop(), host.stop()]);
}
