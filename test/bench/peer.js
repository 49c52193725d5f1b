import { authority } from '../rig/certificates.js';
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
export async function besideThePeer(title, host, { start, inspect, tls, ...traffic }) {
  const runs = { ours: [], peer: [] };
  for (let index = 0; index < RUNS; index++) {
    const proxy = await start(host.url);
    runs.ours.push(await measure(proxy, host, { ...MESSAGES, ...traffic }));
    await inspect(proxy);
    await proxy.stop();
    const peer = await startPeer(host.url, { tls });
    runs.peer.push(await measure(peer, host, { ...MESSAGES, ...traffic }));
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
  const inspect = (proxy) => (peakMb = Math.max(peakMb, proxy.peakMb()));
  const tls = authority().issue();
  const flags = ['--tls-cert-file', tls.certFile, '--tls-key-file', tls.keyFile];
  const rows = {
    lasting: ['on lasting connections', {}],
    cold: ['in the first seconds, with 2,000 advices retransmitted', { isCold: true }],
    dials: ['with a new connection for each message', { dials: true }],
    tls: [
      'with a new TLS connection for each message',
      { dials: true, tls, start: (url) => startProxy(url, { scheme: 'https', flags }) },
    ],
  };
  for (const name of process.env.BENCH_ROWS?.split(',') ?? Object.keys(rows))
    await besideThePeer(`Requests a second, ${rows[name][0]}`, host, { start: startProxy, inspect, ...rows[name][1] });
  const nginx = await startPassThrough(host);
  const limit = (await wrk(nginx.url, AUTHORISATION)).rate;
  await Promise.all([nginx.stop(), host.stop()]);
  console.log(
    `\nPeak resident memory: ${Math.round(peakMb)} MB. nginx, passing through and doing nothing else: ${whole(limit)} a second.`,
  );
}
