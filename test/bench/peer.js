import { ADVICE, AUTHORISATION } from './messages.js';
import {
  MEASURED_CORE,
  measure,
  median,
  startHost,
  startNginx,
  startPeer,
  startProxy,
  table,
  times,
  wrk,
} from './rig.js';

const RUNS = Number(process.env.BENCH_RUNS ?? 3);
const MESSAGES = { advice: ADVICE, authorisation: AUTHORISATION };

export async function againstThePeer() {
  const host = await startHost();
  const runs = { ours: [], peer: [] };
  let peakMb = 0;
  for (let index = 0; index < RUNS; index++) {
    const proxy = await startProxy(host.url);
    runs.ours.push(await measure(proxy, host, MESSAGES));
    peakMb = Math.max(peakMb, proxy.peakMb());
    await proxy.stop();
    const peer = await startPeer(host.url);
    runs.peer.push(await measure(peer, host, MESSAGES));
    await peer.stop();
  }
  const nginx = await startNginx(
    MEASURED_CORE,
    (port) => `upstream host { server 127.0.0.1:${host.port}; keepalive 128; keepalive_requests 100000000; }
    server { listen 127.0.0.1:${port}; location / { proxy_pass http://host; proxy_http_version 1.1; proxy_set_header Connection ""; } }`,
  );
  const limit = (await wrk(nginx.url, AUTHORISATION)).rate;
  await Promise.all([nginx.stop(), host.stop()]);
  const row = (kind) => {
    const [ours, peer] = [runs.ours, runs.peer].map((results) => median(results.map((result) => result[kind])));
    return [kind, ours, peer, times(ours, peer)];
  };
  table('Requests a second', [
    ['', 'nexo-once', 'The peer', 'Ratio'],
    ...['originals', 'replays', 'authorisations'].map(row),
  ]);
  console.log(
    `\nPeak resident memory: ${Math.round(peakMb)} MB. nginx, passing through and doing nothing else: ${Math.round(limit)} a second.`,
  );
}
