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

/** Measures ours and the peer in turns, and prints the medians. `start` gives a fresh proxy each time. */
export async function besideThePeer(title, host, start) {
  const runs = { ours: [], peer: [] };
  const measureOnce = async (server) => {
    try {
      return await measure(server, host, MESSAGES);
    } finally {
      await server.stop();
    }
  };
  for (let index = 0; index < RUNS; index++) {
    runs.ours.push(await measureOnce(await start()));
    runs.peer.push(await measureOnce(await startPeer(host.url)));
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
  await besideThePeer('Requests a second', host, async () => {
    const proxy = await startProxy(host.url);
    return { url: proxy.url, stop: () => ((peakMb = Math.max(peakMb, proxy.peakMb())), proxy.stop()) };
  });
  const nginx = await startNginx(
    MEASURED_CORE,
    (port) => `upstream host { server 127.0.0.1:${host.port}; keepalive 128; keepalive_requests 100000000; }
    server { listen 127.0.0.1:${port}; location / { proxy_pass http://host; proxy_http_version 1.1; proxy_set_header Connection ""; } }`,
  );
  const limit = (await wrk(nginx.url, AUTHORISATION)).rate;
  await Promise.all([nginx.stop(), host.stop()]);
  console.log(
    `\nPeak resident memory: ${Math.round(peakMb)} MB. nginx, passing through and doing nothing else: ${Math.round(limit)} a second.`,
  );
}
