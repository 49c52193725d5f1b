import t from 'tap';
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
