import t from 'tap';
import { LegacyHost } from '#src/simulator/host';
import { rig, startHost, until } from '../rig/proxy.js';
import { dial, dialFrames, httpPost, textOf } from '../rig/wire.js';
import { Terminal } from '#src/simulator/terminal';

const TCP = 'tcp://127.0.0.1:0';

t.test('the simulated host has the HTTP quirks that it is given, and they work through the proxy', async (t) => {
  for (const [quirks, expected] of [
    [{ bareLf: true }, /^HTTP\/1.1 200 \n[^\r]+$/],
    [{ interim: true, oneMessage: true }, /^HTTP\/1.1 100 Continue.*Connection: keep-alive/s],
  ]) {
    const host = await startHost(t, undefined, { quirks });
    const { terminal, code } = await rig(t, {}, { host });
    const line = await dial(t, host.url);
    line.socket.write(httpPost(terminal.begin()()));
    await until(() => line.closed);
    t.match(line.text, expected);
    t.equal(await code(terminal.begin()()), 'APPR');
  }
});

t.test('over TCP it can send keep-alives, and serve one message only', async (t) => {
  const host = await startHost(t, undefined, { url: TCP, quirks: { interim: true, oneMessage: true } });
  const line = await dialFrames(t, host.url);
  line.send(new Terminal().begin()(), new Terminal('B').begin()());
  await until(() => line.closed);
  t.same(
    line.frames.map((frame) => textOf('Rspn', frame)),
    [undefined, 'APPR'],
  );
});

t.test('it can answer out of order, and reports each booking', async (t) => {
  const bookings = [];
  const books = new LegacyHost(undefined, (booking) => bookings.push(booking));
  const host = await startHost(t, books, { url: TCP, quirks: { outOfOrder: true } });
  const line = await dialFrames(t, host.url);
  const advice = new Terminal().begin();
  host.stallNext();
  line.send(advice(), advice(1));
  await line.has(1);
  t.equal(textOf('RcncltnId', line.frames[0]), '2');
  t.match(bookings, [{ isDouble: false }, { isDouble: true, summary: { txRef: 'TX000001' } }]);
});
