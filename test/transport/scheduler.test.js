import t from 'tap';
import { startHost, until } from '../rig/proxy.js';
import { route } from '../rig/route.js';
import { dialFrames } from '../rig/wire.js';

t.test('H11 a request with no room takes an idle connection before that of an advice in flight', async (t) => {
  const host = await startHost(t, undefined, { url: 'tcp://127.0.0.1:0' });
  const { url, terminal, advise, authorise, advices } = await route(t, host, { listen: 'tcp', maxConnections: 2 });
  const { arrived, release } = host.stallNext();
  const leaving = new AbortController();
  void advise({ signal: leaving.signal });
  await arrived;
  leaving.abort();
  await until(() => !advices[0].call.caller.isWaiting);
  const idle = await dialFrames(t, url);
  idle.send(terminal.begin({ kind: 'authorisation' })());
  await idle.has(1);

  t.equal(await authorise(), 'APPR');
  release();
  t.equal(await until(() => advices[0].outcome), 'replied');
});
