import t from 'tap';
import { SECOND } from '../rig/clock.js';
import { operator } from '../rig/operator.js';
import { rig, until } from '../rig/proxy.js';

// After a crash, a database can give the number of a claim that it lost to the next attempt of the same advice.
for (const [title, earlierMs, hasEnded] of [
  ['is with the host', 0, false],
  ['has ended as unknown', SECOND, true],
]) {
  t.test(`H3 taking back a failed claim leaves alone an attempt that has its number and ${title}`, async (t) => {
    const proxy = await rig(t);
    const { terminal, code, host, clock } = proxy;
    const { recorder } = proxy.proxy.keeper;
    const begun = t.capture(recorder, 'begin', recorder.begin);
    const advice = terminal.begin();
    let drop;
    host.next((process) => (process(), new Promise((resolve) => (drop = () => resolve('drop')))));
    const original = code(advice());
    await until(() => drop);
    if (hasEnded) await (drop(), original);

    const [claim] = begun()[0].args;
    recorder.takeBack({ ...claim, entry: { ...claim.entry, sentAt: claim.entry.sentAt - earlierMs } });
    await until(() => (clock.advance(SECOND / 4), proxy.proxy.context.pending.writes.size === 0));
    t.same([await code(advice(1)), host.application.booked], ['SUSP', 1]);
    drop();
    await original;
    t.same(await operator(proxy).kinds(), ['unknown']);
  });
}
