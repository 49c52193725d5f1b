import { type Server, type ServerResponse, createServer } from 'node:http';
import { Registry } from 'prom-client';

export interface AdminView {
  metrics(): Promise<string>;
  /** False only while starting or draining: a proxy with no store or no host still has work to do. */
  isReady(): boolean;
}

/** Read-only, since it is open to the pod network. */
export function createAdminServer(view: AdminView): Server {
  const server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 }, (request, response) => {
    if (request.method !== 'GET' && request.method !== 'HEAD')
      return send(response.setHeader('Allow', 'GET, HEAD'), 405, 'read-only');
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return send(response, 200, 'ok');
      case '/readyz':
        return view.isReady() ? send(response, 200, 'ready') : send(response, 503, 'not ready');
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

function send(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'Content-Type': 'text/plain; charset=utf-8' }).end(`${text}\n`);
}
