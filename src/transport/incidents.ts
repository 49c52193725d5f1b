import type { Monitor } from '../monitoring/monitor.ts';

const TEXTS = {
  refused_connections: "a terminal's connection was refused",
  failed_handshakes: "a terminal's TLS handshake failed",
  malformed_requests: 'an HTTP request was refused',
  dropped_frames: 'a frame was dropped',
  abandoned_exchanges: 'a connection on which no terminal waits was given up',
  stray_replies: "the host sent another exchange's reply",
};

/** Counts something that the rules do not see, and logs it with the peer's address (I7). */
export function logIncident(monitor: Monitor, incident: keyof typeof TEXTS, peer: string, cause: string): void {
  monitor.count(incident);
  monitor.log.warn({ peer, cause }, TEXTS[incident]);
}

/** Says where a fault in the proxy's own code arose. Its message is left out, since it could quote card data. */
export function logBug({ log }: Monitor, error: unknown): void {
  const stack = error instanceof Error ? error.stack?.split('\n').filter((line) => /^\s+at /.test(line)) : undefined;
  log.error(
    { cause: error instanceof Error ? error.name : 'unknown', stack },
    'the proxy failed while handling a message',
  );
}

/** What a sender is told of such a fault. */
export const OWN_FAULT = 'the proxy failed';
