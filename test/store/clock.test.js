import t from 'tap';
import { DAY, HOUR, MINUTE } from '../rig/clock.js';
import { rig } from '../rig/proxy.js';

async function afterStop(t, jumps) {
  const proxy = await rig(t);
  const advice = proxy.terminal.begin();
  await proxy.code(advice());
  for (const jumpMs of jumps) {
    await proxy.stop();
    proxy.clock.jump(jumpMs);
    await proxy.start();
    await proxy.code(proxy.terminal.begin()());
  }
  let counter = 0;
  async function isHeldAfter(ms) {
    proxy.clock.advance(ms);
    const before = proxy.host.calls;
    await proxy.code(advice(++counter));
    return proxy.host.calls === before;
  }
  return isHeldAfter;
}

for (const [title, jumps, countedMs] of [
  ['a short stop counts in full', [10 * MINUTE], 10 * MINUTE],
  ['a long stop, or a date far ahead, counts for an hour', [400 * DAY], HOUR],
  ['a date that is behind counts for nothing', [-3 * DAY], 0],
  ['a run three days back, then the right date, counts for an hour', [-3 * DAY, 3 * DAY], HOUR],
]) {
  t.test(`H5 ${title}`, async (t) => {
    const isHeldAfter = await afterStop(t, jumps);
    t.ok(await isHeldAfter(2 * DAY - countedMs - 1), 'held until its time is over');
    t.notOk(await isHeldAfter(1), 'and no longer');
  });
}
