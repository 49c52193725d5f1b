import dns from 'node:dns';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import t from 'tap';
import { startHost, until } from '../rig/proxy.js';
import { gate, route } from '../rig/route.js';

/** A route to a named host, with a resolver that runs two look-ups at once, as Node's does. */
async function named(t, scheme = 'http') {
  // A connection that is used again would need no look-up.
  const host = await startHost(t, undefined, { url: `${scheme}://127.0.0.1:0`, quirks: { oneMessage: true } });
  const resolver = { address: '127.0.0.1', asked: 0, wait: () => sleep(50) };
  const [{ lookup }, limited] = [dns, pLimit(2)];
  dns.lookup = (name, options, callback) => {
    if (name !== 'host.test') return lookup(name, options, callback);
    resolver.asked += 1;
    limited(resolver.wait).then(() => {
      const { address } = resolver;
      if (address) callback(null, [{ address, family: 4 }]);
      else callback(Object.assign(new Error('not found'), { code: 'ENOTFOUND', syscall: 'getaddrinfo' }));
    });
  };
  t.teardown(() => (dns.lookup = lookup));
  return Object.assign(await route(t, { url: host.url.replace('127.0.0.1', 'host.test') }), { host, resolver });
}

for (const scheme of ['http', 'tcp']) {
  t.test(`80 new ${scheme} connections a second share one slow look-up in each second`, async (t) => {
    const { host, authorise, resolver, clock } = await named(t, scheme);
    // Else a slow machine would give the proxy time to see that it can keep its connections.
    host.usually = (process) => {
      const sent = process();
      return { ...sent, headers: { ...sent.headers, Connection: 'close' } };
    };
    for (const second of [1, 2]) {
      const codes = await Promise.all(Array.from({ length: 80 }, () => authorise()));
      t.same([new Set(codes), resolver.asked], [new Set(['APPR']), second]);
      clock.advance(1000);
    }
  });
}

t.test('a changed address is used after a second, and a failed look-up is not remembered', async (t) => {
  const { host, authorise, resolver, clock } = await named(t, 'tcp');
  t.equal(await authorise(), 'APPR');
  resolver.address = undefined;
  clock.advance(999);
  t.equal(await authorise(), 'APPR');
  clock.advance(1);
  t.equal(await authorise(), '502');
  resolver.address = '127.0.0.1';
  t.equal(await authorise(), 'APPR');
  const successor = await startHost(t, undefined, { url: host.url.replace('127.0.0.1', '127.0.0.2') });
  resolver.address = '127.0.0.2';
  clock.advance(1000);
  t.same([await authorise(), successor.calls], ['APPR', 1]);
});

t.test('a look-up that stalls holds up no sale for long, if the last answer is recent', async (t) => {
  const { authorise, resolver, clock } = await named(t, 'tcp');
  await authorise();
  resolver.wait = gate;
  clock.advance(1000);
  const reply = authorise();
  await until(() => resolver.asked === 2);
  clock.advance(250);
  t.equal(await reply, 'APPR');
});

t.test("the system's own names count", async (t) => {
  const host = await startHost(t);
  t.equal(await (await route(t, { url: host.url.replace('127.0.0.1', 'localhost') })).authorise(), 'APPR');
});
