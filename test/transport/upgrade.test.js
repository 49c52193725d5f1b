import { createServer } from 'node:net';
import t from 'tap';
import { until } from '../rig/proxy.js';
import { route } from '../rig/route.js';
import { approvalOf, dial, httpResponse, listening } from '../rig/wire.js';

// Several of these wait for a connection to linger.
t.jobs = 8;

const HANDSHAKE = 'GET /ws HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';
const AGREED = 'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';
const HALF_OPEN = { allowHalfOpen: true };

/** A route with room for ten connections, to a host that takes no notice of a FIN. */
async function tunnels(t, onHandshake) {
  const handshakes = [];
  const server = createServer(HALF_OPEN, (socket) =>
    socket.once('data', (bytes) => {
      if (bytes.includes('<Accptr')) return socket.end(httpResponse(approvalOf(String(bytes))));
      handshakes.push(String(bytes));
      onHandshake(socket);
    }),
  );
  const proxy = await route(t, await listening(t, server), { maxConnections: 10 });
  return Object.assign(proxy, {
    handshakes,
    async ask(text = HANDSHAKE, options = {}) {
      const line = await dial(t, proxy.url, options);
      line.socket.write(text, 'latin1');
      return line;
    },
    allClosed: () => until(() => proxy.state().connections + proxy.running.terminals.connections.size === 0),
  });
}

for (const [title, giveUp] of [
  ['close', (socket) => socket.destroy()],
  ['reset', (socket) => socket.resetAndDestroy()],
  ['send more and close', (socket) => socket.end('early')],
]) {
  t.test(`D3 ten terminals that ${title} during a handshake leave no socket, and take no room`, async (t) => {
    const { ask, handshakes, authorise, allClosed } = await tunnels(t, () => {});
    const lines = await Promise.all(Array.from({ length: 10 }, () => ask()));
    await until(() => handshakes.length === 10);
    for (const { socket } of lines) giveUp(socket);
    t.equal(await authorise(), 'APPR');
    await allClosed();
  });
}

// prettier-ignore
for (const [title, onHandshake, expected] of [
  ['closes during the handshake',  (socket) => socket.end(),                              /^HTTP\/1.1 502.*\n$/s],
  ['resets during the handshake',  (socket) => socket.resetAndDestroy(),                  /^HTTP\/1.1 502.*\n$/s],
  ['closes within its answer',     (socket) => socket.end(AGREED.slice(0, 40)),           /^HTTP\/1.1 502.*\n$/s],
  ['answers with no HTTP',         (socket) => socket.write('hello\r\n\r\n'),             /^HTTP\/1.1 502.*\n$/s],
  ['declines, and stays',          (socket) => socket.write(httpResponse('no')),          /^HTTP\/1.1 200.*\nno$/s],
  ['declines, and closes',         (socket) => socket.end('HTTP/1.1 403 No\r\n\r\nno'),   /^HTTP\/1.1 403.*\nno$/s],
  ['agrees, speaks and closes',    (socket) => socket.end(`${AGREED}bye`),                /^HTTP\/1.1 101.*\nbye$/s],
]) {
  t.test(`D3 a host that ${title} leaves no socket, even if the terminal keeps its own`, async (t) => {
    const { ask, allClosed } = await tunnels(t, onHandshake);
    const lines = [await ask(), await ask(HANDSHAKE, HALF_OPEN)];
    await until(() => lines.every(({ socket }) => socket.readableEnded));
    for (const { text } of lines) t.match(text, expected);
    await allClosed();
  });
}

t.test('D3 a refusal with no length ends for an HTTP/1.0 terminal, though the host waits for more', async (t) => {
  const { ask } = await tunnels(t, (socket) => socket.on('end', () => socket.end()).write('HTTP/1.1 403 No\r\n\r\nno'));
  const line = await ask(HANDSHAKE.replace('1.1', '1.0'));
  await until(() => line.closed);
  t.match(line.text, /403.*\nno$/s);
});

t.test('D3 all that a host sends before it closes a tunnel reaches a slow terminal', async (t) => {
  const { ask, handshakes } = await tunnels(t, (socket) => socket.end(AGREED + 'x'.repeat(20_000_000)));
  const line = await ask();
  line.socket.pause();
  await until(() => handshakes.length === 1);
  line.socket.resume();
  await until(() => line.closed);
  t.equal(line.text.length, AGREED.length + 20_000_000);
});

t.test('D3 a tunnel whose terminal has closed makes way for a sale', async (t) => {
  const { ask, authorise } = await tunnels(t, (socket) => socket.write(AGREED));
  for (let count = 0; count < 10; count++) {
    const line = await ask();
    await line.sees(/101/);
    line.socket.destroy();
  }
  t.equal(await authorise(), 'APPR');
});

t.test('D3 H7 the host gets the handshake as it was, and what follows only once it has agreed', async (t) => {
  const { ask, handshakes } = await tunnels(t, (socket) => (socket.write(AGREED), socket.pipe(socket)));
  const head = "OPTIONS //a//b%2f?x='1'//z HTTP/1.1\r\nhOST: a\r\nX-Twice: 1\r\nX-Twice: 2\r\n";
  const line = await ask(
    `${head.replace('X-Twice: 2', 'x-twice: 2')}Connection: Upgrade\r\nUpgrade: echo\r\n\r\nearly`,
  );
  line.socket.write(' and late');
  await line.sees(/\nearly and late$/);
  t.same(handshakes, [`${head}X-Forwarded-For: 127.0.0.1\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n`]);
});

t.test('a handshake that Node will not write fails alone', async (t) => {
  const { ask, allClosed } = await tunnels(t, () => {});
  const line = await ask(HANDSHAKE.replace('Host: a', 'X-Odd: \x01'));
  await t.resolves(Promise.all([line.sees(/^HTTP\/1.1 502.*X-Odd/s), allClosed()]));
});
