import { ADVICE, AUTHORISATION } from './messages.js';
import {
  measure,
  median,
  startHost,
  startPassThrough,
  startPeer,
  startProxy,
  table,
  times,
  whole,
  wrk,
} from './rig.js';

const RUNS = Number(process.env.BENCH_RUNS ?? 3);
const MESSAGES = { advice: ADVICE, authorisation: AUTHORISATION };

/** Measures ours and the peer in turns, and prints the medians. `inspect` sees each proxy before it stops. */
export async function besideThePeer(title, host, { start, inspect }) {
  const runs = { ours: [], peer: [] };
  for (let index = 0; index < RUNS; index++) {
    const proxy = await start(host.url);
    runs.ours.push(await measure(proxy, host, MESSAGES));
    await inspect(proxy);
    await proxy.stop();
    const peer = await startPeer(host.url);
    runs.peer.push(await measure(peer, host, MESSAGES));
    await peer.stop();
  }
  const row = (kind) => {
    const [ours, peer] = [runs.ours, runs.peer].map((results) => median(results.map((result) => result[kind])));
    return [kind, ours, peer, times(ours, peer)];
  };
  table(title, [['', 'nexo-once', 'The peer', 'Ratio'], ...['originals', 'replays', 'authorisations'].map(row)]);
}

export async function againstThePeer() {
  const host = await startHost();
  let peakMb = 0;
  await besideThePeer('Requests a second', host, {
    start: startProxy,
    inspect: (proxy) => (peakMb = Math.max(peakMb, proxy.peakMb())),
  });
  const nginx = await startPassThrough(host);
  const limit = (await wrk(nginx.url, AUTHORISATION)).rate;
  await Promise.all([nginx.stop(), host.stop()]);
  console.log(
    `\nPeak resident memory: ${Math.round(peakMb)} MB. nginx, passing through and doing nothing else: ${whole(limit)} a second.`,
  );
}
