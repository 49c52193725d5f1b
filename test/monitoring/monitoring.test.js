import t from 'tap';
import { post } from '#src/simulator/client';
import { Terminal } from '#src/simulator/terminal';
import { rig } from '../rig/proxy.js';

const get = (proxy, path) => post(proxy.adminUrl + path, '', { method: 'GET' });

t.test('each decision is counted, from zero', async (t) => {
  const { terminal, code, stall, metric, host } = await rig(t);
  const decisions = ['forwarded', 'replayed', 'pending', 'duplicate', 'over_limit', 'invalid', 'unavailable', 'passed'];
  const counts = () => Promise.all(decisions.map((decision) => metric('messages_total', { decision })));
  t.same(await counts(), Array(8).fill(0));
  const advice = terminal.begin();
  const original = await stall(advice());
  await code(advice(1));
  await original.finish();
  const second = advice(2);
  for (const message of [second, second, advice(6), advice('x'), 'other']) await code(message);
  await host.down();
  await code(terminal.begin()());
  t.same(await counts(), Array(8).fill(1));
  t.equal(await metric('host_outcomes_total', { outcome: 'unsent' }), 1);
  t.equal(await metric('host_duration_seconds_count'), 2);
});

t.test('no sender can add a series', async (t) => {
  const { proxy, code } = await rig(t);
  const series = async () => (await get(proxy, '/metrics')).text.replace(/ \S+$/gm, '');
  const before = await series();
  for (let round = 0; round < 100; round++) {
    const ids = Array.from({ length: 50 }, (_, index) => round * 50 + index);
    await Promise.all(
      ids.map((id) => code(new Terminal(`P${id}`).begin()().replace('FCMV', `F${id}`), { path: `/${id}` })),
    );
  }
  t.equal(await series(), before);
});

t.test('with the host down, probes pass and replays work', async (t) => {
  const { proxy, terminal, code, host } = await rig(t);
  const advice = terminal.begin();
  await code(advice());
  await host.down();
  t.same(
    [(await get(proxy, '/healthz')).status, (await get(proxy, '/readyz')).status, await code(advice(1))],
    [200, 200, 'APPR'],
  );
});

t.test('the admin port is read-only', async (t) => {
  const { proxy } = await rig(t);
  for (const method of ['POST', 'PUT', 'DELETE'])
    t.equal((await post(`${proxy.adminUrl}/metrics`, '', { method })).status, 405);
  t.equal((await get(proxy, '/unresolved')).status, 404);
});
