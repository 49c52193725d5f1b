import t from 'tap';
import { SECOND } from '../rig/clock.js';
import { until } from '../rig/proxy.js';
import { over } from '../rig/transports.js';
import { dial } from '../rig/wire.js';

for (const scheme of ['http', 'tcp']) {
  t.test(`I3 H14 advices make way for an authorisation, before a new connection does: ${scheme}`, async (t) => {
    const { terminal, proxy, clock, stall, code, host, metric, logged } = await over(scheme, 'http')(t, {
      'limits.connections': '3',
    });
    const authorisation = () => terminal.begin({ kind: 'authorisation' })();
    const silent = await dial(t, proxy.url);
    const advice = terminal.begin();
    const [older, newer] = [await stall(terminal.begin()()), await stall(advice())];

    const first = await stall(authorisation());
    t.not((await newer.reply).code, 'APPR', 'the newest advice loses its terminal');
    t.equal(await metric('refused_connections_total'), 1);

    clock.advance(SECOND);
    const second = await stall(authorisation());
    await until(() => silent.closed);
    t.same([await first.finish(), await second.finish(), await older.finish()], ['APPR', 'APPR', 'APPR']);

    newer.release();
    await logged({ txRef: 'TX000001', outcome: 'answered' });
    t.same([await code(advice(1)), host.calls], ['APPR', 4], 'and goes on without it');
  });
}
