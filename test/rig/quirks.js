import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { approvalOf, framed, listening, onFrames } from './wire.js';

// Terminals and hosts with the habits of old ones. They share no code with the proxy's parser.

const flag = fc.boolean();
const oneOf = fc.constantFrom;

export const HTTP_HOSTS = fc.record({
  lineEnd: oneOf('\r\n', '\n'),
  status: oneOf('HTTP/1.1 200 OK', 'HTTP/1.1 200', 'HTTP/1.1  200 Fine  ', 'HTTP/1.0 200 OK'),
  framing: oneOf('length', 'length twice', 'chunked', 'chunked and length', 'until close', 'length for advices'),
  interim: oneOf('', '100 Continue', '102 Processing'),
  oddHeader: oneOf('', 'X-Odd : 1', 'X-Odd: 1\r\n 2', 'X-Odd', 'X-Odd: caf\xe9'),
  closing: oneOf('never', 'announced', 'early', 'late', 'when asked', 'after HTTP/1.0'),
  readsBodies: oneOf('always', 'of a POST'),
  pauses: flag,
  trailingLine: flag,
  splits: flag,
});

export const HTTP_TERMINALS = fc.record({
  lineEnd: oneOf('\r\n', '\n'),
  version: oneOf('HTTP/1.1', 'HTTP/1.1 ', ' HTTP/1.1', 'HTTP/1.0'),
  lengthName: oneOf('Content-Length', 'Content-length', 'content-length'),
  oddHeader: oneOf('', 'X-Odd', 'X-Odd:', 'X_Odd:\t1 ', 'X-Odd: caf\xe9'),
  connections: oneOf('one each', 'half-closed', 'kept', 'pipelined'),
  asksToClose: flag,
  chunked: flag,
  expects: flag,
  trailingLine: flag,
  splits: flag,
});

export const TCP_HOSTS = fc.record({
  order: oneOf('in order', 'reversed'),
  extra: oneOf('', 'keep-alive', 'own request', 'stray reply', 'reply twice', 'foreign'),
  closing: oneOf('never', 'early', 'late'),
  maxConnections: oneOf(undefined, 8),
  pauses: flag,
  splits: flag,
});

export const TCP_TERMINALS = fc.record({
  connections: oneOf('one each', 'half-closed', 'kept', 'pipelined'),
  keepAlives: flag,
  splits: flag,
});

/** The last message of each terminal's turn has this in it, so that a host knows when to answer in reverse. */
export const LAST = '<!--last-->';

/** Writes in order, whole or in pieces that arrive apart. With no bytes, it ends the socket. */
function writerOf(socket, splits) {
  let written = Promise.resolve();
  return (text) =>
    (written = written.then(async () => {
      if (text === undefined) return void socket.end();
      const bytes = Buffer.from(text, 'latin1');
      for (let at = 0, size = splits ? 1 : Infinity; at < bytes.length; at += size, size += 23) {
        socket.write(bytes.subarray(at, at + size));
        if (splits) await nextTurn();
      }
    }));
}

/** Stops reading for a moment as the connection opens, and after each piece. */
function readInBursts(socket) {
  const rest = () => setTimeout(() => socket.resume(), 5, socket.pause());
  socket.on('data', rest);
  rest();
}

const inChunks = (body, end) =>
  [body.slice(0, 7), body.slice(7), ''].map((part) => `${part.length.toString(16)}${end}${part}${end}`).join('');

/** The first whole HTTP message in `text`. A length counts only if it is spelt `lengthName`. */
function readHttp(text, { lengthName = 'Content-Length', hasEnded = false, readsBodies } = {}) {
  const [all, head] = /^\s*(.*?)\r?\n\r?\n/s.exec(text) ?? [];
  if (!all) return undefined;
  let rest = text.slice(all.length);
  if (readsBodies === 'of a POST' && !head.startsWith('POST')) return { head, body: '', rest };
  const length = new RegExp(`^${lengthName}: (\\d+)`, 'm').exec(head)?.[1];
  if (/^Transfer-Encoding: chunked/m.test(head)) {
    for (let body = ''; ;) {
      const [line, hex] = /^([\da-f]+)\r?\n/.exec(rest) ?? [];
      const end = line && line.length + parseInt(hex, 16);
      const after = line && /^\r?\n/.exec(rest.slice(end));
      if (!after) return undefined;
      body += rest.slice(line.length, end);
      rest = rest.slice(end + after[0].length);
      if (hex === '0') return { head, body, rest };
    }
  }
  if (length) return rest.length < length ? undefined : { head, body: rest.slice(0, length), rest: rest.slice(length) };
  if (!/^HTTP\S+ +[2-5]/.test(head)) return { head, body: '', rest };
  return hasEnded ? { head, body: rest, rest: '' } : undefined;
}

const answerTo = (body) => (body.includes('<Accptr') ? approvalOf(body) : `you said ${body}`);

const mayLackLength = ({ framing }) => framing === 'until close' || framing === 'length for advices';

export const servesMany = (quirks) =>
  /never|when asked|after HTTP/.test(quirks.closing) && !mayLackLength(quirks) && !quirks.status?.includes('1.0');

/** Such a host's replies end only for a terminal that asks it to close. */
export const needsAsking = (quirks) => quirks.closing === 'when asked' && mayLackLength(quirks);

function framingOf({ framing }, body) {
  if (framing !== 'length for advices') return framing;
  return body.includes('Advc') ? 'length' : 'until close';
}

/** A whole advice in the body of a GET, which a host that leaves that body unread must never get to serve. */
export const hiddenInGet = (advice) => ({
  method: 'GET',
  body: `POST /nexo HTTP/1.1\r\nHost: a\r\nContent-Length: ${advice.length}\r\n\r\n${advice}`,
});

export function httpReply(quirks, body) {
  const { lineEnd, status, interim, oddHeader, closing, trailingLine } = quirks;
  const framing = framingOf(quirks, body);
  const length = `Content-Length: ${body.length}`;
  const lines = [
    status,
    'Content-Type: application/xml',
    oddHeader,
    closing === 'announced' && 'Connection: close',
    framing.includes('length') && length,
    framing === 'length twice' && length,
    framing.includes('chunked') && 'Transfer-Encoding: chunked',
  ];
  return (
    (interim && `HTTP/1.1 ${interim}${lineEnd}${lineEnd}`) +
    [...lines.filter(Boolean), '', ''].join(lineEnd) +
    (framing.includes('chunked') ? inChunks(body, lineEnd) : body) +
    (trailingLine && framing !== 'until close' ? lineEnd : '')
  );
}

export function httpRequest(quirks, body) {
  const { lineEnd, version, lengthName, oddHeader, expects, trailingLine, asksToClose, method = 'POST' } = quirks;
  const chunked = quirks.chunked && version !== 'HTTP/1.0';
  const lines = [
    `${method} /nexo?a=%20b ${version}`,
    'Host: pay.example',
    'X-ShopId: 7',
    oddHeader,
    asksToClose && 'Connection: close',
    expects && 'Expect: 100-continue',
    chunked ? 'Transfer-Encoding: chunked' : `${lengthName}: ${body.length}`,
  ];
  const head = [...lines.filter(Boolean), '', ''].join(lineEnd);
  return head + (chunked ? inChunks(body, '\r\n') : body) + (trailingLine ? lineEnd : '');
}

/** `seen` has what it processed. It reads a length only as its terminals spell it, which is `lengthName`. */
export async function httpHost(t, quirks) {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const write = writerOf(socket, quirks.splits);
    let [text, isServing] = ['', true];
    socket.on('end', () => write());
    socket.on('data', (bytes) => {
      text += bytes.toString('latin1');
      while (isServing) {
        const request = readHttp(text, host);
        if (!request) return;
        const { head, body } = request;
        text = request.rest;
        host.seen.push([
          ...head.split(/\s+/, 2),
          /^Host: \S+/m.exec(head)?.[0],
          /^X-ShopId: \S+/m.exec(head)?.[0],
          body,
        ]);
        const answer = answerTo(body);
        write(httpReply(quirks, answer));
        const isOld = /^.* HTTP\/1\.0/.test(head);
        const isAsked = /^Connection: close/m.test(head) || (isOld && !/^Connection: keep-alive/m.test(head));
        const { closing } = quirks;
        if (closing === 'when asked') isServing = !isAsked;
        else isServing = servesMany(quirks) && !(closing === 'after HTTP/1.0' && (isOld || isAsked));
        if (isServing) continue;
        if (framingOf(quirks, answer) === 'until close' || /announced|early|when asked/.test(closing)) write();
        else setTimeout(write, 30).unref();
      }
    });
    if (quirks.pauses) readInBursts(socket);
  });
  const { readsBodies } = quirks;
  const host = Object.assign(await listening(t, server), { seen: [], lengthName: 'Content-Length', readsBodies });
  return host;
}

export async function tcpHost(t, quirks) {
  const { order, extra, closing, maxConnections, splits } = quirks;
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const write = writerOf(socket, splits);
    const held = [];
    let served = 0;
    socket.on('end', () => write());
    onFrames(socket, (message) => {
      if (served > 0 && !servesMany(quirks)) return;
      host.seen.push(message);
      if (message === '') return;
      held.push(message);
      if (order === 'reversed' && !message.includes(LAST)) return;
      for (const request of held.splice(0).reverse()) {
        const reply = answerTo(request);
        const before = {
          'keep-alive': '',
          'own request': '<Document><AccptrDgnstcReq><Hdr><XchgId>1</XchgId></Hdr></AccptrDgnstcReq></Document>',
          'stray reply': reply.replace('<XchgId>', '<XchgId>99'),
          'reply twice': reply,
          foreign: 'PING',
        }[extra];
        write(before === undefined ? framed(reply) : framed(before, reply));
        served += 1;
      }
      if (closing === 'early') write();
      if (closing === 'late') setTimeout(write, 30).unref();
    });
    if (quirks.pauses) readInBursts(socket);
  });
  if (maxConnections) server.maxConnections = maxConnections;
  const host = Object.assign(await listening(t, server, 'tcp'), { seen: [] });
  return host;
}

async function open(url, splits) {
  const socket = connect({ port: Number(new URL(url).port), host: '127.0.0.1', noDelay: true, allowHalfOpen: true });
  const line = { socket, write: writerOf(socket, splits), text: '', hasEnded: false };
  const changed = () => socket.emit('changed');
  const ended = () => ((line.hasEnded = true), changed());
  socket.on('data', (bytes) => ((line.text += bytes.toString('latin1')), queueMicrotask(changed)));
  socket.on('end', ended).on('error', ended);
  line.until = async (found) => {
    while (!found() && !line.hasEnded) await new Promise((resolve) => socket.once('changed', resolve));
    return found();
  };
  await once(socket, 'connect');
  return line;
}

/** Sends the messages over HTTP, and gives each one's status and body. It dials again where HTTP says that it must. */
export async function httpTerminal(url, quirks, messages) {
  const { connections, splits } = quirks;
  const replies = [];
  let line;
  while (replies.length < messages.length) {
    line ??= await open(url, splits);
    const batch = messages.slice(replies.length, connections === 'pipelined' ? undefined : replies.length + 1);
    line.write(batch.map((body) => httpRequest(quirks, body)).join(''));
    if (connections === 'half-closed') line.write();
    let isLasting = /kept|pipelined/.test(connections);
    for (let left = batch.length; left > 0;) {
      const reply = await line.until(() => readHttp(line.text, line));
      line.text = reply?.rest;
      const status = reply?.head.split(/\s+/)[1] ?? 'closed';
      if (status < 200) continue;
      replies.push(`${status} ${reply?.body}`);
      isLasting &&= reply && !/^Connection: close/m.test(reply.head);
      left = isLasting ? left - 1 : 0;
    }
    if (!isLasting) line = void line.socket.destroy();
  }
  line?.socket.destroy();
  return replies;
}

/** Sends the messages in frames, and gives every frame that came back. Each message is to get `framesEach`. */
export async function tcpTerminal(url, { connections, keepAlives, splits }, messages, framesEach) {
  const frames = [];
  let [line, expected] = [undefined, 0];
  for (const batch of connections === 'pipelined' ? [messages] : messages.map((message) => [message])) {
    if (!line) onFrames((line = await open(url, splits)).socket, (message) => frames.push(message));
    line.write(framed(...batch.flatMap((message) => (keepAlives ? ['', message] : [message]))));
    if (connections === 'half-closed') line.write();
    expected += batch.length * framesEach;
    await line.until(() => frames.length >= expected);
    if (connections !== 'kept') line = void line.socket.destroy();
  }
  line?.socket.destroy();
  return frames;
}
