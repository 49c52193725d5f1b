import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import pLimit from 'p-limit';
import t from 'tap';
import { routesOf } from '#src/config/routes';
import { post } from '#src/simulator/client';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { Terminal } from '#src/simulator/terminal';
import { authority, listenerFlags, upstreamFlags } from '../rig/certificates.js';
import { HOUR } from '../rig/clock.js';
import { cli, serve } from '../rig/process.js';
import { folder, rig, startHost, until } from '../rig/proxy.js';
import { reset } from '../rig/wire.js';

const [trusted, stranger] = [authority(), authority()];
const server = trusted.issue();
const hasIpv6 = Object.values(networkInterfaces()).some((all) => all.some(({ address }) => address === '::1'));
const as = ({ cert, key } = {}) => ({ tls: { cert, key, ca: trusted.ca } });
const refused = (sending) =>
  sending.then(
    ({ code }) => code === 'closed',
    () => true,
  );

for (const scheme of ['https', 'tls']) {
  t.test(`H9 a ${scheme} listener takes only trusted certificates, and tells the host whose`, async (t) => {
    const { terminal, send, host, logged } = await rig(t, {
      listen: `${scheme}://127.0.0.1:0`,
      ...listenerFlags(server, trusted),
    });
    for (const client of [undefined, stranger.issue()]) t.ok(await refused(send(terminal.begin()(), as(client))));
    t.equal(host.calls, 0);
    await logged({ msg: "a terminal's TLS handshake failed", peer: '127.0.0.1' }, 2);
    const headers = { 'X-Forwarded-Client-Cert': 'Subject="CN=forged"' };
    for (const message of [terminal.begin()(), 'not nexo']) {
      await send(message, { ...as(trusted.issue('/O=Café, "A";B/CN=POI 7')), headers });
      t.equal(
        host.received.at(-1).headers['x-forwarded-client-cert'],
        String.raw`Subject="CN=POI 7,O=Caf\C3\A9\, \22A\22\;B"`,
      );
    }
  });
}

t.test('a certificate header that the sender wrote is dropped, in any spelling', async (t) => {
  const { terminal, send, host } = await rig(t);
  await send(terminal.begin()(), { headers: { 'X-Forwarded-Client-Cert': 'a', x_forwarded_client_cert: 'b' } });
  t.notMatch(Object.keys(host.received[0].headers).join(), /cert/);
});

for (const scheme of ['https', 'tls']) {
  for (const [title, hostOwn, ours, extra] of [
    ['is from an unknown authority', stranger.issue(), server],
    ['has another name', trusted.issue('/CN=other', 'DNS:other.test'), server],
    ['wants a certificate that we lack', server, undefined],
    ['does not trust ours', server, stranger.issue()],
    ['does not trust ours, in TLS 1.2', server, stranger.issue(), { maxVersion: 'TLSv1.2' }],
  ]) {
    t.test(`a ${scheme} host that ${title}: the advice is not sent`, async (t) => {
      const tls = { cert: hostOwn.cert, key: hostOwn.key, ca: trusted.ca, requestCert: true, ...extra };
      const host = await startHost(t, undefined, { url: `${scheme}://127.0.0.1:0`, tls });
      const { terminal, send } = await rig(t, upstreamFlags(ours, trusted), { host });
      const advice = terminal.begin();
      for (const counter of [0, 1]) t.match(await send(advice(counter)), { status: 502, text: /not sent/ });
      t.equal(host.calls, 0);
    });
  }
}

t.test("the host's name comes from the settings, never from the Host header", async (t) => {
  const { cert, key } = trusted.issue('/CN=host', 'DNS:host.test');
  const host = await startHost(t, undefined, { url: 'https://127.0.0.1:0', tls: { cert, key } });
  const { terminal, code } = await rig(
    t,
    { ...upstreamFlags(undefined, trusted), 'upstreamTls.serverName': 'host.test' },
    { host },
  );
  t.equal(await code(terminal.begin()(), { headers: { Host: 'public.test' } }), 'APPR');
  t.equal(host.received[0].headers.host, 'public.test');
});

for (const scheme of ['https', 'tls']) {
  // prettier-ignore
  for (const [address, serverName, names, expected] of [
    ['127.0.0.1', '192.0.2.7',     'IP:192.0.2.7',   'APPR'],
    ['localhost', '192.0.2.7',     'IP:192.0.2.7',   'APPR'],
    ['127.0.0.1', '2001:db8::7',   'IP:2001:db8::7', 'APPR'],
    ['127.0.0.1', '[2001:DB8::7]', 'IP:2001:db8::7', 'APPR'],
    ['127.0.0.1', undefined,       'IP:127.0.0.1',   'APPR'],
    ['[::1]',     undefined,       'IP:::1',         'APPR'],
    ['127.0.0.1', '192.0.2.7',     'IP:127.0.0.1',   '502'],
    ['127.0.0.1', '192.0.2.7',     'DNS:192.0.2.7',  '502'],
    ['[::1]',     undefined,       'IP:127.0.0.1',   '502'],
  ]) {
    const skip = address === '[::1]' && !hasIpv6 && 'there is no IPv6 loopback';
    t.test(`${scheme}://${address}, named ${serverName}, with a certificate for ${names}`, { skip }, async (t) => {
      const { cert, key } = trusted.issue('/CN=host', names);
      const named = [];
      const SNICallback = (name, done) => done(void named.push(name));
      const host = await startHost(t, undefined, { url: `${scheme}://${address}:0`, tls: { cert, key, SNICallback } });
      const flags = { ...upstreamFlags(undefined, trusted), 'upstreamTls.serverName': serverName };
      const { terminal, code } = await rig(t, flags, { host });
      for (const kind of ['completion', 'authorisation']) t.equal(await code(terminal.begin({ kind })()), expected);
      t.same(named, [], 'no address is sent as a name');
    });
  }
}

t.test('certificates on both sides are reloaded when their files change, and a bad one is not', async (t) => {
  const home = folder();
  const install = (name, { certFile, keyFile }) =>
    [certFile, keyFile].forEach((from, index) => copyFileSync(from, join(home, name + index)));
  install('listener', stranger.issue());
  install('client', stranger.issue());
  const host = await startHost(t, undefined, {
    url: 'https://127.0.0.1:0',
    tls: { ...as(server).tls, requestCert: true },
  });
  const files = (side, name) => [
    `--${side}-cert-file`,
    join(home, `${name}0`),
    `--${side}-key-file`,
    join(home, `${name}1`),
  ];
  const args = [
    '--upstream',
    host.url,
    '--data-dir',
    home,
    '--listen',
    'https://127.0.0.1:0',
    '--upstream-tls-ca-file',
    trusted.caFile,
  ];
  const proxy = await serve(t, [...args, ...files('tls', 'listener'), ...files('upstream-tls', 'client')], {
    env: { NODE_TLS_REJECT_UNAUTHORIZED: '0' },
  });
  const advice = new Terminal().begin();
  t.ok(await refused(post(proxy.url, advice(), as())));

  install('listener', server);
  install('client', server);
  await until(() => proxy.lines.some(({ msg }) => msg.includes('reloaded')));
  await until(async () => (await post(proxy.url, advice(1), as()).catch(() => ({}))).code === 'APPR');

  writeFileSync(join(home, 'listener0'), '');
  await until(() => proxy.lines.some(({ cause }) => cause?.startsWith('tls: expected PEM')));
  t.equal(await proxy.code(advice(2), as()), 'APPR');
});

t.test('TLS settings that would do nothing, or cannot work, stop the start', async (t) => {
  const env = { NEXO_ONCE_UPSTREAM: 'http://127.0.0.1:9' };
  const check = (...args) => cli(['check', '--data-dir', folder(), ...args], { env });
  const own = ['--tls-cert-file', server.certFile, '--tls-key-file'];
  t.match(await check('--listen', 'https://127.0.0.1:0'), { status: 1, stderr: /tls: expected certFile and keyFile/ });
  t.match(await check(...own, server.keyFile), { status: 1, stderr: /listen: expected https or tls/ });
  t.match(await check('--listen', 'tls://127.0.0.1:0', ...own, trusted.issue().keyFile), {
    status: 1,
    stderr: /not the certificate's/,
  });
  t.match(await check('--upstream', 'http://127.0.0.1:9/nexo'), { status: 1, stderr: /upstream: expected no path/ });
});

const mutual = { listen: 'https://127.0.0.1:0', ...listenerFlags(server, trusted) };
const portOf = ({ proxy }) => Number(new URL(proxy.url).port);
const reload = ({ proxy, settings }) => proxy.reload({ settings, routes: routesOf(settings) });

/** Resolves once the proxy has answered on it, by when the session's tickets have come too. */
async function held(t, port, options) {
  const socket = connectTls({ port, host: '127.0.0.1', ...as(server).tls, ...options }).on('error', () => {});
  t.teardown(() => void socket.destroy());
  socket.on('session', (ticket) => (socket.ticket = ticket));
  socket.write('POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}');
  const isAnswered = await new Promise((resolve) =>
    socket.on('data', () => resolve(true)).on('close', () => resolve(false)),
  );
  return isAnswered ? socket : undefined;
}

for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
  t.test(`a ${maxVersion} session outlasts a reload, but not its ticket keys or its authority`, async (t) => {
    const caFile = join(folder(), 'ca.pem');
    writeFileSync(caFile, trusted.ca);
    const proxy = await rig(t, { ...mutual, 'tls.clientCaFile': caFile });
    const dial = (session) => held(t, portOf(proxy), { maxVersion, session });
    const { ticket } = await dial();
    reload(proxy);
    t.ok((await dial(ticket)).isSessionReused());
    t.equal(proxy.host.received.at(-1).headers['x-forwarded-client-cert'], 'Subject="CN=test"');

    proxy.clock.advance(12 * HOUR);
    const renewed = await dial(ticket);
    t.notOk(renewed.isSessionReused());
    reload(proxy);
    t.ok((await dial(renewed.ticket)).isSessionReused());
    writeFileSync(caFile, stranger.ca);
    reload(proxy);
    t.equal(await dial(renewed.ticket), undefined);
  });
}

t.test('the session with a host outlasts a reload that leaves its files as they are', async (t) => {
  const host = await startHost(t, undefined, { url: 'https://127.0.0.1:0', tls: as(server).tls });
  const resumed = [];
  host.server.on('secureConnection', (socket) => resumed.push(socket.isSessionReused()));
  const proxy = await rig(t, upstreamFlags(undefined, trusted), { host });
  await proxy.send(proxy.terminal.begin()());
  reload(proxy);
  await proxy.send('not nexo');
  t.same(resumed, [false, true]);
});

/** The first message of a real handshake. */
async function clientHello(t) {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const client = connectTls({ port: listener.address().port, host: '127.0.0.1' }).on('error', () => {});
  const [socket] = await once(listener, 'connection');
  t.teardown(() => void (listener.close(), socket.destroy(), client.destroy()));
  return (await once(socket, 'data'))[0];
}

t.test('in little memory, a handshake whose first message breaks off makes way in half a second', async (t) => {
  const proxy = await rig(t, { ...mutual, 'limits.memory': '200MiB' });
  const stalled = Array.from({ length: 600 }, () => connect(portOf(proxy), '127.0.0.1').on('error', () => {}));
  for (const socket of stalled) socket.resume().write(Buffer.from([22, 3, 1]));
  await until(() => proxy.proxy.routes[0].terminals.handshakes.size === 512);
  proxy.clock.advance(500);
  t.equal(await proxy.code(proxy.terminal.begin({ kind: 'authorisation' })(), as(server)), 'APPR');
  stalled.forEach(reset);
});

t.test('in little memory, idle connections and then stalled handshakes make way', async (t) => {
  const proxy = await rig(t, { ...mutual, 'limits.memory': '200MiB' });
  await proxy.logged({ connections: 512, waitingAdvices: 512 });
  const port = portOf(proxy);
  const first = await held(t, port);
  const { terminals } = proxy.proxy.routes[0];
  const sockets = await pLimit(64).map(Array(519), () => held(t, port, { session: first.ticket }));
  t.ok(sockets.every(Boolean), 'each was answered');
  await until(() => first.destroyed);
  t.equal(terminals.connections.size, 512);

  proxy.clock.advance(2000);
  const stalled = Array.from({ length: 300 }, () => connect(port, '127.0.0.1').on('error', () => {}));
  const hello = await clientHello(t);
  for (const socket of stalled) socket.resume().write(hello);
  const silent = Array.from({ length: 600 }, () => connect(port, '127.0.0.1').on('error', () => {}));
  await until(() => proxy.proxy.routes[0].tls.sockets.size === 256 + 300 + 600 && terminals.handshakes.size === 256);
  t.equal(terminals.connections.size, 256);
  proxy.clock.advance(5000);
  await until(() => terminals.handshakesCheckedAt === proxy.clock.monotonicMs());
  t.notOk(
    stalled.some(({ destroyed }) => destroyed),
    'the others wait, since those may only be slow',
  );
  proxy.clock.advance(5000);
  t.equal(await proxy.code(proxy.terminal.begin({ kind: 'authorisation' })(), as(server)), 'APPR');
  await proxy.logged({ cause: 'a slow handshake made way' });
  stalled.push(...silent);
  stalled.forEach(reset);
});

t.test('a connection that leaves before its handshake, or in it, leaves nothing behind', async (t) => {
  const proxy = await rig(t, mutual);
  const begun = connect(portOf(proxy), '127.0.0.1');
  begun.write('\x16\x03\x01');
  await until(() => proxy.proxy.routes[0].terminals.handshakes.size === 1);
  begun.resetAndDestroy();
  for (const bytes of ['', 'GET / HTTP/1.1\r\n\r\n'])
    await once(connect(portOf(proxy), '127.0.0.1').resume().end(bytes), 'close');
  await until(() => !proxy.proxy.routes[0].expectsMessage);
  t.equal(proxy.proxy.routes[0].terminals.handshakes.size, 0);
});

/** Forty advices for a host that shakes hands only when it is told to. */
async function behindHandshakes(t) {
  const host = await startHost(t, undefined, { url: 'https://127.0.0.1:0', tls: as(server).tls });
  const [shakeHands] = host.server.listeners('connection');
  const dialled = [];
  host.server.off('connection', shakeHands).on('connection', (socket) => dialled.push(socket));
  const accept = (socket) => shakeHands.call(host.server, socket);
  const proxy = await rig(t, upstreamFlags(undefined, trusted), { host });
  const known = proxy.proxy.routes[0].hosts.next([]);
  const advices = Promise.all(Array.from({ length: 40 }, () => proxy.code(proxy.terminal.begin()())));
  await until(() => dialled.length === 32 && known.handshakes.waiting.length === 8);
  const acceptAll = () => (host.server.on('connection', accept), dialled.forEach(accept), advices);
  return { ...proxy, known, dialled, accept, acceptAll };
}

t.test("only 32 advices shake hands with a host at once, and an authorisation's waits for none", async (t) => {
  const { terminal, code, clock, dialled, accept, acceptAll } = await behindHandshakes(t);
  const authorised = code(terminal.begin({ kind: 'authorisation' })());
  await until(() => dialled.length === 33);
  accept(dialled.pop());
  t.equal(await authorised, 'APPR');
  // Stalled handshakes hold the others up for only a second.
  clock.advance(1000);
  await until(() => dialled.length === 40);
  t.same(await acceptAll(), Array(40).fill('APPR'));
});

t.test(
  'advices that wait to shake hands count as no connections, and heed a cap that is learnt meanwhile',
  async (t) => {
    const { known, clock, dialled, acceptAll } = await behindHandshakes(t);
    t.equal(known.connections, 32);
    known.limit.learnCap(known.connections);
    clock.advance(1000);
    await until(() => known.limit.waiting.length === 8);
    t.equal(dialled.length, 32);
    t.same(await acceptAll(), Array(40).fill('APPR'));
  },
);

t.test('advices that wait to shake hands go to the host that a reload has put in its place', async (t) => {
  const { proxy, settings, host, acceptAll } = await behindHandshakes(t);
  const next = await startHost(t, undefined, { url: 'https://127.0.0.1:0', tls: as(server).tls });
  reload({ proxy, settings: { ...settings, upstream: [new URL(next.url)] } });
  t.same(await acceptAll(), Array(40).fill('APPR'));
  t.same([host.calls, next.calls], [32, 8]);
});

t.test('payments wait for their handshakes, however many come at once', async (t) => {
  const host = await startHost(t, new SimulatedQospay(), { url: 'https://127.0.0.1:0', tls: as(server).tls });
  const { send } = await rig(t, { protocol: 'qospay', ...upstreamFlags(undefined, trusted) }, { host });
  const paying = Array.from({ length: 80 }, (_, index) =>
    send(paymentBody(`ref${index}`), { path: COLLECT, headers: { Authorization: host.application.logIn() } }),
  );
  t.same([...new Set((await Promise.all(paying)).map(({ status }) => status))], [200]);
});
