import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { until } from './proxy.js';

/** A bare connection, for writing exact bytes. */
export async function dial(t, url, options) {
  const socket = connect({ port: Number(new URL(url).port), host: '127.0.0.1', noDelay: true, ...options });
  t.teardown(() => void socket.destroy());
  const line = { socket, text: '', closed: false, sees: (pattern) => until(() => pattern.test(line.text)) };
  socket.on('data', (bytes) => (line.text += bytes.toString('latin1')));
  socket.on('error', () => {}).on('close', () => (line.closed = true));
  await once(socket, 'connect');
  return line;
}

export const httpPost = (body, headers = '') =>
  Buffer.concat([
    Buffer.from(`POST / HTTP/1.1\r\nHost: a\r\n${headers}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n`),
    Buffer.from(body),
  ]);

/** Puts a server on a free port, in the shape that `rig` takes for a host. */
export async function listening(t, server, scheme = 'http') {
  const sockets = new Set();
  const host = { connections: 0, sockets, down: () => (server.close(), sockets.forEach((socket) => socket.destroy())) };
  server.on('connection', (socket) => {
    host.connections += 1;
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(host.down);
  return Object.assign(host, { url: `${scheme}://127.0.0.1:${server.address().port}` });
}

/** A host that gets each whole XML request with the socket, and writes what it likes. */
export function rawHost(t, onRequest) {
  const server = createServer((socket) => {
    let text = '';
    socket.on('data', (bytes) => {
      text += bytes;
      if (!text.endsWith('Document>')) return;
      const body = Buffer.from(text.slice(text.indexOf('\r\n\r\n') + 4));
      text = '';
      onRequest(socket, { body });
    });
  });
  return listening(t, server);
}

export const httpResponse = (body, headers = '') =>
  `HTTP/1.1 200 OK\r\n${headers}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
