// Load from this process, for what wrk cannot speak or pace. Messages are made beforehand, so it costs little.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { frame } from '#src/transport/frames/framing';
import { fill, kindOf } from './messages.js';

const usesFrames = (scheme) => scheme === 'tcp' || scheme === 'tls';
let serial = 0;
let nextId = 5e9;

export const newIds = (count) => Array.from({ length: count }, () => ++nextId);

export const tlsOptionsOf = ({ caFile, certFile, keyFile }) => ({
  ca: readFileSync(caFile),
  cert: readFileSync(certFile),
  key: readFileSync(keyFile),
});

/** One distinct transmission for each id. */
export function transmissions(template, ids, counter) {
  const date = (id) => new Date(1798761600000 + (id - 5e9) * 10).toISOString();
  const written = counter ? `<ReTrnsmssnCntr>${counter}</ReTrnsmssnCntr>` : '';
  return ids.map((id) => ({
    id,
    body: fill(template, { id, time: date(id), created: date(5e9 + ++serial), counter: written }),
  }));
}

export function onTheWire(scheme, { id, body, path = '/nexo' }) {
  if (usesFrames(scheme)) return frame(Buffer.from(body));
  const headers = `Host: bench\r\nContent-Type: application/xml\r\nX-Exchange: ${id}\r\nX-Kind: ${kindOf(String(body.slice(0, 400)))}\r\nContent-Length: ${Buffer.byteLength(body)}`;
  return Buffer.concat([Buffer.from(`POST ${path} HTTP/1.1\r\n${headers}\r\n\r\n`), Buffer.from(body)]);
}

/** Calls `onMessage` with each whole frame, or HTTP message with a length. */
export function readMessages(socket, framed, onMessage) {
  let [chunks, received, length] = [[], 0, undefined];
  socket.on('data', (chunk) => {
    chunks.push(chunk);
    received += chunk.length;
    length ??= lengthOf(chunks.length === 1 ? chunk : Buffer.concat(chunks), framed);
    if (length === undefined || received < length) return;
    const message = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    [chunks, received, length] = [[], 0, undefined];
    onMessage(message);
  });
}

function lengthOf(start, framed) {
  if (framed) return start.length < 4 ? undefined : 4 + start.readUInt32BE(0);
  const bodyAt = start.indexOf('\r\n\r\n') + 4;
  return bodyAt < 4
    ? undefined
    : bodyAt + Number(/content-length: (\d+)/i.exec(start.toString('latin1', 0, bodyAt))[1]);
}

/** Gives functions that each send on a connection of their own, and throw unless the reply holds `expected`. */
async function lines(count, { port, scheme = 'http', ca }, expected) {
  const open = async () => {
    const socket = (ca ? connectTls : connect)({ port, host: '127.0.0.1', ca }).setNoDelay();
    await once(socket, ca ? 'secureConnect' : 'connect');
    let waiting;
    readMessages(socket, usesFrames(scheme), (reply) =>
      reply.includes(expected)
        ? waiting.resolve()
        : waiting.reject(new Error(`unexpected: ${reply.toString().slice(0, 300)}`)),
    );
    socket.on('close', () => waiting?.reject(new Error('closed')));
    const send = (bytes) => new Promise((resolve, reject) => ((waiting = { resolve, reject }), socket.write(bytes)));
    return Object.assign(send, { close: () => socket.destroy() });
  };
  return Promise.all(Array.from({ length: count }, open));
}

/** Requests a second, over 64 connections. */
export async function rateOf(target, messages, expected = 'APPR') {
  const queue = messages.map((message) => onTheWire(target.scheme, message));
  const senders = await lines(64, target, expected);
  const startedAt = performance.now();
  let next = 0;
  await Promise.all(
    senders.map(async (send) => {
      while (next < queue.length) await send(queue[next++]);
      send.close();
    }),
  );
  return (queue.length * 1000) / (performance.now() - startedAt);
}

/** Sends one message every 2 ms whatever the replies do, and gives the latencies in milliseconds, sorted. */
export async function latenciesOf(target, messages) {
  const queue = messages.map((message) => onTheWire(target.scheme, message));
  const idle = await lines(128, target, 'APPR');
  const exchanges = [];
  const startedAt = performance.now();
  for (const [index, bytes] of queue.entries()) {
    while (performance.now() < startedAt + index * 2 || idle.length === 0)
      await new Promise((resolve) => setTimeout(resolve, 1));
    const send = idle.pop();
    const sentAt = performance.now();
    exchanges.push(send(bytes).then(() => (idle.push(send), performance.now() - sentAt)));
  }
  const latencies = await Promise.all(exchanges);
  for (const send of idle) send.close();
  return latencies.sort((a, b) => a - b);
}

export const p99 = (sorted) => sorted[Math.floor(sorted.length * 0.99)];
