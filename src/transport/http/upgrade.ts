import { Agent, type ClientRequest, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { causeOf } from '../../runtime/cause.ts';
import { endToEnd } from '../headers.ts';
import { Link } from '../hosts/link.ts';
import { type HeaderList, noAnswer } from '../wire.ts';
import type { HttpConnection } from './connection.ts';
import { addressToHost } from './exchange.ts';
import type { RequestHead } from './head.ts';
import type { HttpResponse } from './response.ts';

/** `http-proxy` takes only this, and tidies paths and headers. The real request is put in its place as it leaves. */
const PLACEHOLDER = { method: 'GET', url: '/', headers: { upgrade: 'websocket' } } as IncomingMessage;

/** Has `http-proxy` ask the host to change protocols, and join the two connections. A drain does not wait for it. */
export async function tunnel(terminal: HttpConnection, head: RequestHead, response: HttpResponse): Promise<void> {
  const { socket, context } = terminal;
  context.monitor.decided('other', 'passed');
  if (context.hosts.usesFrames) return response.send(noAnswer(501, 'the host takes only messages'));
  addressToHost(terminal, head);
  // On first use: most proxies never see an upgrade.
  const { default: httpProxy } = await import('http-proxy');
  if (socket.destroyed) return;

  const fail = (cause: string): void => {
    link.close();
    response.fail(noAnswer(502, `no answer from the host: ${cause}`));
  };
  const join = (host: Socket, url: URL): void => {
    link.startUsing();
    host.removeAllListeners('data');
    const proxy = httpProxy.createProxyServer({
      target: `http://${url.host}`,
      agent: Object.assign(new Agent(), { createConnection: () => host }),
    });
    proxy.on('proxyReqWs', (outgoing) => {
      outgoing.on('upgrade', (answer) => {
        response.hasStarted = true;
        answer.headers = byName(answer.rawHeaders);
      });
      outgoing.on('response', (answer) => {
        // The host has declined. Its body is passed on without its chunks, and the connection ends with it.
        response.hasStarted = true;
        answer.headers = byName([...endToEnd(answer.rawHeaders), 'Connection', 'close']);
        answer.on('error', () => socket.destroy());
        socket.setTimeout(context.limits.idleMs).resume();
      });
      try {
        fillIn(outgoing, head);
      } catch (error) {
        outgoing.destroy(error as Error);
      }
    });
    proxy.ws(PLACEHOLDER, socket, undefined, {}, (error) => fail(causeOf(error)));
  };
  const link: Link = new Link(context.hosts, {
    use: 'needed',
    opened: (url) => link.connection && join(link.connection.socket, url),
    received: () => undefined,
    ended: ({ kind, cause }) => kind === 'unsent' && fail(cause),
  });
  socket.on('close', () => link.close());
  link.open(false);
}

function fillIn(outgoing: ClientRequest, { method, path, headers, upgrade = '' }: RequestHead): void {
  // Only this one response is read from the connection, so the lenient parser cannot confuse two.
  Object.assign(outgoing, { method, path, insecureHTTPParser: true });
  const all = byName([...headers, 'Connection', 'Upgrade', 'Upgrade', upgrade]);
  for (const [name, values] of Object.entries(all)) outgoing.setHeader(name, values);
}

/** Keeps the names' letter case, which Node's own table of headers does not. */
function byName(headers: HeaderList): Record<string, string[]> {
  const table = new Map<string, string[]>();
  for (let index = 0; index < headers.length; index += 2) {
    const [name = '', value = ''] = headers.slice(index, index + 2);
    table.set(name, [...(table.get(name) ?? []), value]);
  }
  return Object.fromEntries(table);
}
