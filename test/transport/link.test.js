import t from 'tap';
import { Link } from '#src/transport/link';
import { startHost } from '../rig/proxy.js';
import { parse, route } from '../rig/route.js';

function failsOnReplies(message, side) {
  if (side === 'reply') throw new TypeError('a fault of our own');
  return parse(message);
}

for (const scheme of ['http', 'tcp']) {
  t.test(
    `H3 a fault in reading the reply of a host over ${scheme} does not make the advice count as not sent`,
    async (t) => {
      const host = await startHost(t, undefined, { url: `${scheme}://127.0.0.1:0` });
      const { advise, advices } = await route(t, host, { protocol: { parse: failsOnReplies } });
      t.equal(await advise(), '502');
      t.same([advices[0].outcome, host.application.booked], ['lost', 1]);
    },
  );
}

t.test('the owner of a link hears of its own fault, even if it closed the link first', async (t) => {
  const host = await startHost(t);
  const { running } = await route(t, host);
  const ended = await new Promise((resolve) => {
    const link = new Link(running.hosts, {
      opened() {
        link.close();
        throw new TypeError('a fault of our own');
      },
      ended: resolve,
    });
    link.open('request');
  });
  t.equal(ended.kind, 'unsent');
});
