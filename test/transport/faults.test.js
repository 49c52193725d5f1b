import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { noAnswer } from '#src/transport/wire';
import { startHost, until } from '../rig/proxy.js';
import { parse, route } from '../rig/route.js';
import { dial, dialFrames, frameHost, httpPost } from '../rig/wire.js';

// A throw that nothing catches would end this process, as it would the proxy's.

const UPGRADE = 'GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';

function fault() {
  throw new TypeError('card data');
}

/** Makes Node throw when the proxy dials this host, until the result is called. */
function breakDialling(t, host) {
  const { connect } = net;
  const use = (replacement) => ((net.connect = replacement), syncBuiltinESMExports());
  use((options, ...rest) => {
    if (options.port === Number(new URL(host.url).port)) throw new TypeError('a bad option');
    return connect(options, ...rest);
  });
  t.teardown(() => use(connect));
  return () => use(connect);
}

for (const listen of ['http', 'tcp']) {
  for (const scheme of ['http', 'tcp']) {
    const start = (t) => startHost(t, undefined, { url: `${scheme}://127.0.0.1:0` });
    const options = { halfCloses: listen === 'tcp' };

    t.test(`${listen} to ${scheme}: a throw while dialling counts as not sent, and uses up no room`, async (t) => {
      const host = await start(t);
      const { advise, authorise, code, advices, state } = await route(t, host, { listen, maxConnections: 1 });
      const mend = breakDialling(t, host);
      const codes = await Promise.all([advise(options), authorise(options), code('not nexo', options)]);
      t.same(new Set(codes), new Set([listen === 'http' ? '502' : 'closed']));
      t.same([advices[0].outcome, state().connections], ['unsent', 0]);
      mend();
      t.equal(await authorise(), 'APPR');
    });

    t.test(`H12 ${listen} to ${scheme}: after a throw while dialling, the standby serves`, async (t) => {
      const hosts = [await start(t), await start(t)];
      const { advise } = await route(t, hosts, { listen });
      breakDialling(t, hosts[0]);
      t.equal(await advise(), 'APPR');
    });

    for (const hook of ['parse', 'searchFor', 'handle']) {
      t.test(`${listen} to ${scheme}: a fault in ${hook} fails one exchange, whichever call it is`, async (t) => {
        let [calls, faultAt] = [0, 0];
        const usual = hook === 'parse' ? parse : () => undefined;
        const protocol = { [hook]: (given) => (++calls === faultAt ? fault() : usual(given)) };
        const { code, authorise, lines, allEnded, state } = await route(t, await start(t), { listen, protocol });
        do {
          [calls, faultAt] = [0, faultAt + 1];
          await authorise(options);
          await code('not nexo', options);
          await allEnded();
        } while (calls >= faultAt);
        faultAt = 0;
        t.equal(await authorise(options), 'APPR');
        t.ok(lines.some(({ cause }) => cause === 'TypeError'));
        t.notMatch(JSON.stringify(lines), 'card data');
        await until(() => state().connections === 0);
      });
    }
  }
}

t.test('a throw while dialling fails an upgrade, or a message that is passed on as it arrives, alone', async (t) => {
  const host = await startHost(t);
  const { url, authorise } = await route(t, host, { protocol: { ignores: () => true } });
  const mend = breakDialling(t, host);
  for (const bytes of [UPGRADE, httpPost('not nexo').subarray(0, -1)]) {
    const line = await dial(t, url);
    line.socket.write(bytes);
    await line.sees(/^HTTP\/1.1 502/);
  }
  mend();
  t.equal(await authorise(), 'APPR');
});

t.test('a fault in passing on a split or a compressed message gets 500', async (t) => {
  const protocol = { ignores: () => true, searchFor: fault, parse: fault };
  const { url, allEnded } = await route(t, await startHost(t), { protocol });
  for (const bytes of [httpPost('not nexo').subarray(0, -1), httpPost(gzipSync('x'), 'Content-Encoding: gzip\r\n')]) {
    const line = await dial(t, url);
    line.socket.write(bytes);
    await line.sees(/^HTTP\/1.1 500/);
  }
  await t.resolves(allEnded());
});

t.test('a reply that cannot be written gets 500', async (t) => {
  const handle = async () => ({ ...noAnswer(400, ''), headers: null });
  t.equal(await (await route(t, await startHost(t), { protocol: { handle } })).authorise(), '500');
});

t.test("a host's frame that trips the reader still passes, and so do the next", async (t) => {
  const host = await frameHost(t, ({ send }) => send('odd', 'next'));
  const protocol = { parse: ({ content }) => (String(content) === 'odd' ? fault() : {}) };
  const line = await dialFrames(t, (await route(t, host, { listen: 'tcp', protocol })).url);
  line.send('ping');
  await line.has(2);
  t.same(line.frames, ['odd', 'next']);
});
