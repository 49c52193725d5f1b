import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { frame } from '#src/transport/frames/framing';
import { freePort } from './port.js';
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
  await once(server.listen(await freePort(), '127.0.0.1'), 'listening');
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

export const framed = (...messages) => Buffer.concat(messages.map((message) => frame(Buffer.from(message))));

/** Calls `onFrame` with the text of each frame that comes on a socket. */
export function onFrames(socket, onFrame) {
  let bytes = Buffer.alloc(0);
  socket.on('data', (more) => {
    bytes = Buffer.concat([bytes, more]);
    while (bytes.length >= 4 && bytes.length >= 4 + bytes.readUInt32BE()) {
      const message = bytes.subarray(4, 4 + bytes.readUInt32BE());
      bytes = bytes.subarray(4 + message.length);
      onFrame(String(message));
    }
  });
}

/** A TCP terminal's connection. `frames` are those that it has received. */
export async function dialFrames(t, url, options) {
  const line = await dial(t, url, options);
  line.frames = [];
  line.send = (...messages) => line.socket.write(framed(...messages));
  line.has = (count) => until(() => line.frames.length >= count);
  onFrames(line.socket, (message) => line.frames.push(message));
  return line;
}

/** A TCP host that does only what a test tells it to. `got` has each frame, with its socket and a way to write. */
export async function frameHost(t, onFrame = () => {}, options = {}) {
  const got = [];
  const server = createServer({ noDelay: true, ...options }, (socket) =>
    onFrames(socket, (text) => {
      got.push({ text, socket, send: (...messages) => socket.write(framed(...messages)) });
      onFrame(got.at(-1));
    }),
  );
  return Object.assign(await listening(t, server, 'tcp'), { got, has: (count) => until(() => got.length >= count) });
}

export const textOf = (name, xml) => new RegExp(`<${name}>([^<]*)<`).exec(xml)?.[1];

/** A host's approval, which depends on nothing but the request. */
export function approvalOf(request) {
  const [, name] = /<Accptr(\w+?)(?:Req)?>/.exec(request);
  const copy = (pattern) => pattern.exec(request)?.[0] ?? '';
  const header = `${copy(/<XchgId>.*?<\/XchgId>/)}<CreDtTm>2027-01-01T00:00:00Z</CreDtTm>`;
  const body = `<Envt>${copy(/<POI>.*?<\/POI>/)}</Envt><Tx>${copy(/<TxId>.*?<\/TxId>/)}<Rspn>APPR</Rspn></Tx>`;
  return `<Document><Accptr${name}Rspn><Hdr>${header}</Hdr><${name}Rspn>${body}</${name}Rspn></Accptr${name}Rspn></Document>`;
}

/** Node cannot reset a socket that is sending its FIN. It never closes it then, and the process spins at its exit. */
export function reset(socket) {
  if (socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}
