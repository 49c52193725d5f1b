import { copyFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { authority, listenerFlags, upstreamFlags } from '../rig/certificates.js';
import { cli, serve } from '../rig/process.js';
import { folder, rig, startHost, until } from '../rig/proxy.js';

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
