import t from 'tap';
import { newKey, signedRig } from '../rig/macs.js';
import { operator } from '../rig/operator.js';
import { cli } from '../rig/process.js';
import { rig } from '../rig/proxy.js';

for (const [mode, counts] of [
  ['enforce', { forwarded: 1, stopped: 3 }],
  ['observe', { forwarded: 4, stopped: 0 }],
]) {
  t.test(`U4 in ${mode} mode a summary says how many copies were forwarded and stopped`, async (t) => {
    const proxy = await rig(t, { mode });
    const advice = proxy.terminal.begin();
    const retransmission = advice(1);
    for (const message of [advice(), retransmission, retransmission, advice(6)]) await proxy.send(message);
    await proxy.stop();
    t.match(await operator(proxy).find(), [counts]);
    t.equal(proxy.host.calls, counts.forwarded);
  });
}

t.test('R1 observe mode counts what enforcing would reject, and its log says that nothing was', async (t) => {
  const proxy = await signedRig(t, newKey(), undefined, { mode: 'observe' });
  const advice = proxy.terminal.begin();
  const [original, request] = [advice(), proxy.terminal.begin({ kind: 'authorisation' })()];
  const badMac = advice(1).replace(/<MAC>.{4}/, '<MAC>AAAA');
  for (const message of [original, original, request, request, advice(6), badMac, advice(2).replace('</Tx>', '')])
    await proxy.send(message);
  await proxy.logged({ decision: 'over_limit', mode: 'observe' });
  await proxy.stop();
  const { wouldReject } = JSON.parse((await cli(['report', '--json', '--data-dir', proxy.flags.dataDir])).stdout);
  t.same(Object.fromEntries(wouldReject.map(({ reason, count }) => [reason, count])), {
    duplicate: 2,
    over_limit: 1,
    bad_mac: 1,
    unreadable: 1,
  });
});
