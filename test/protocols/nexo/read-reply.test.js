import { gzipSync } from 'node:zlib';
import t from 'tap';
import { operator } from '../../rig/operator.js';
import { rig } from '../../rig/proxy.js';

t.test('H2 a 400 whose compressed body is damaged is no refusal, since it may hold a response', async (t) => {
  const proxy = await rig(t);
  const { terminal, code, host } = proxy;
  const advice = terminal.begin();
  host.next((process) => {
    const { headers, body } = process();
    return { status: 400, headers: { ...headers, 'Content-Encoding': 'gzip' }, body: gzipSync(body).subarray(0, 20) };
  });
  await code(advice());
  t.same(await operator(proxy).kinds(), ['unknown']);
  t.same([await code(advice(1)), host.application.booked], ['SUSP', 1]);
});
