import { Agent, type ClientRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Readable, pipeline } from 'node:stream';
import type HttpProxy from 'http-proxy';
import { causeOf } from '../../runtime/cause.ts';
import { type HeaderList, type Reply, noAnswer } from '../wire.ts';
import type { Dialer } from '../dialer.ts';
import { endToEnd } from '../headers.ts';

/** An HTTP request that no protocol looks into. */
export interface Passage {
  request: IncomingMessage;
  response: ServerResponse;
  headers: HeaderList;
  /** The whole body, if it has been taken from `request` already. */
  body: Buffer | undefined;
  reply(reply: Reply): void;
  /** Counts bytes that are kept in memory until the exchange ends. False if there is no room for them. */
  buffer: (bytes: number) => boolean;
  /** The headers that this hop adds to a response. */
  ownHeaders(): HeaderList;
  /** Called when the connection has become a tunnel. */
  upgraded?: () => void;
}

export type PassThrough = (passage: Passage) => Promise<void>;

/**
 * Streams requests to an HTTP host through `http-proxy`, each on a connection of its own.
 * That library tidies paths, forwards hop-by-hop headers, mis-frames a chunked DELETE and misses a host that
 * dies in the middle of a body, so the path, the headers and the response are handled here.
 */
export function streamTo(dialer: Dialer): PassThrough {
  const passages = new WeakMap<IncomingMessage, Passage>();
  // On first use: many proxies see nothing but nexo messages.
  let loading: Promise<HttpProxy> | undefined;
  const load = async (): Promise<HttpProxy> => {
    const { default: httpProxy } = await import('http-proxy');
    const proxy = httpProxy.createProxyServer({ target: `http://${dialer.url.host}`, selfHandleResponse: true });
    proxy.on('start', (request) => (request.headers = {}));
    proxy.on('proxyReq', (outgoing, request) => {
      const passage = passages.get(request);
      if (passage) relay(outgoing, passage);
    });
    return proxy;
  };

  return async (passage) => {
    const { request, response, body } = passage;
    const fail = (error: unknown): void => {
      if (response.headersSent) response.destroy();
      else passage.reply(noAnswer(502, `no answer from the host: ${causeOf(error)}`));
    };
    const proxy = await (loading ??= load());
    let socket: Socket;
    try {
      socket = await dialer.dial();
    } catch (error) {
      return fail(error);
    }
    if (response.destroyed || request.socket.destroyed) return void socket.destroy();
    response.once('close', () => socket.destroy());
    passages.set(request, passage);
    const agent = Object.assign(new Agent(), { createConnection: () => socket });
    const buffer = body && Readable.from(body.length > 0 ? [body] : []);
    proxy.web(request, response, { agent, buffer, headers: outgoingHeaders(passage) }, fail);
  };
}

function outgoingHeaders({ request, headers, upgraded }: Passage): Record<string, string> {
  const byName = new Map<string, [name: string, ...values: string[]]>();
  for (let index = 0; index < headers.length; index += 2) {
    const [name = '', value = ''] = headers.slice(index, index + 2);
    const known = byName.get(name.toLowerCase());
    if (known) known.push(value);
    else byName.set(name.toLowerCase(), [name, value]);
  }
  const outgoing: Record<string, string | string[]> = Object.fromEntries(
    [...byName.values()].map(([name, ...values]) => [name, values.length === 1 ? String(values[0]) : values]),
  );
  const { 'content-length': length, 'transfer-encoding': transferEncoding, upgrade } = request.headers;
  if (transferEncoding !== undefined) outgoing['Transfer-Encoding'] = transferEncoding;
  else if (length !== undefined) outgoing['Content-Length'] = length;
  if (upgraded) Object.assign(outgoing, { Connection: 'Upgrade', Upgrade: upgrade });
  // Node takes a list for a repeated header, though http-proxy's types do not.
  return outgoing as Record<string, string>;
}

function relay(outgoing: ClientRequest, passage: Passage): void {
  const { request, response, upgraded } = passage;
  outgoing.path = request.url ?? '/';
  outgoing.on('response', (answer) => {
    const headers = [...endToEnd(answer.rawHeaders), ...passage.ownHeaders()];
    const length = answer.headers['content-length'];
    if (length !== undefined) headers.push('Content-Length', length);
    try {
      response.writeHead(answer.statusCode ?? 502, answer.statusMessage, headers).flushHeaders();
      const onLeave = (): void => {
        if (!answer.complete) response.destroy();
      };
      request.socket.once('end', onLeave);
      pipeline(answer, response, () => request.socket.off('end', onLeave));
    } catch {
      response.destroy();
    }
  });
  outgoing.on('upgrade', (answer, host, early) => {
    // Unheard, Node would drop the host's connection with no error, and the sender would be left waiting.
    if (!upgraded) return passage.reply(noAnswer(502, 'the host changed protocols unasked'));
    const lines = answer.rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
    request.socket.write(`HTTP/1.1 101 ${answer.statusMessage}\r\n${lines.join('')}\r\n`, 'latin1');
    host.unshift(early);
    upgraded();
    pipeline(request.socket, host, () => undefined);
    pipeline(host, request.socket, () => undefined);
  });
}
