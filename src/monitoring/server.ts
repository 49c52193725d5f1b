import { type Server, type ServerResponse, createServer } from 'node:http';
import { hostname } from 'node:os';
import { Registry } from 'prom-client';
import { type Clock, pause, systemClock } from '../runtime/clock.ts';
import { PROCESS_HEADER, type Phase } from './monitor.ts';

/** How long `/drained` waits for a drain to begin. A host's container may be stopping alone, after a failed probe. */
const DRAIN_BEGINS_WITHIN_MS = 15_000;
const LOOK_EVERY_MS = 20;

export interface AdminView {
  metrics(): Promise<string>;
  phase(): Phase;
}

/** Read-only, since it is open to the pod network. */
export function createAdminServer(view: AdminView, clock: Clock): Server {
  const server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 }, (request, response) => {
    if (request.method !== 'GET' && request.method !== 'HEAD')
      return send(response.setHeader('Allow', 'GET, HEAD'), 405, 'read-only');
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return send(response, 200, 'ok');
      case '/readyz':
        return send(
          response.setHeader(PROCESS_HEADER, `${process.pid}@${hostname()}`),
          view.phase() === 'ready' ? 200 : 503,
          view.phase(),
        );
      case '/drained':
        return void sendOnceDrained(view, clock, response);
      case '/metrics':
        return void view.metrics().then(
          (text) => response.writeHead(200, { 'Content-Type': Registry.PROMETHEUS_CONTENT_TYPE }).end(text),
          () => send(response, 500, 'the metrics could not be read'),
        );
      default:
        return send(response, 404, 'try /metrics, /healthz or /readyz');
    }
  });
  server.maxConnections = 256;
  return server;
}

/** For the `preStop` hook of a host's container, which needs no program in its image to wait this way. */
async function sendOnceDrained(view: AdminView, clock: Clock, response: ServerResponse): Promise<void> {
  const givesUpAt = clock.monotonicMs() + DRAIN_BEGINS_WITHIN_MS;
  const isDue = (phase: Phase): boolean =>
    phase === 'drained' || (phase !== 'draining' && clock.monotonicMs() >= givesUpAt);
  while (!isDue(view.phase()) && !response.destroyed) await pause(systemClock, LOOK_EVERY_MS);
  send(response, 200, view.phase());
}

function send(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'Content-Type': 'text/plain; charset=utf-8' }).end(`${text}\n`);
}
