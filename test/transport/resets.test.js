import { connect, createServer } from 'node:net';
import t from 'tap';
import { authority, upstreamFlags } from '../rig/certificates.js';
import { operator } from '../rig/operator.js';
import { rig, startHost, until } from '../rig/proxy.js';
import { dialFrames, listening, reset } from '../rig/wire.js';

// A reset looks the same whether or not the host has read the advice, so after a write it proves nothing (H3).

const trusted = authority();
const { cert, key } = trusted.issue();

/** A proxy whose first host can book an advice and then reset the connection, beneath any TLS. */
async function resetting(t, listen, scheme) {
  const tls = scheme === 'https' || scheme === 'tls' ? { cert, key } : undefined;
  const options = { url: `${scheme}://127.0.0.1:0`, tls };
  const [host, standby] = [await startHost(t, undefined, options), await startHost(t, undefined, options)];
  const relay = createServer((socket) => {
    const onward = connect(Number(new URL(host.url).port), '127.0.0.1').on('error', () => {});
    socket.on('close', () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  });
  const front = await listening(t, relay, scheme);
  const flags = { listen: `${listen}://127.0.0.1:0`, upstream: `${front.url},${standby.url}` };
  const started = await rig(t, { ...flags, ...(tls && upstreamFlags(undefined, trusted)) }, { host });
  return Object.assign(started, {
    front,
    bookAndReset(process) {
      process();
      front.sockets.forEach(reset);
      return new Promise(() => {});
    },
    async isHeld(advice) {
      await until(() => started.lines.some(({ outcome }) => outcome && outcome !== 'answered'));
      t.equal(await started.code(advice(1)), 'SUSP');
      t.same([host.application.doubles, standby.calls], [0, 0]);
      t.match(await operator(started).list(), [{ kind: 'unknown' }]);
    },
  });
}

for (const scheme of ['http', 'https', 'tcp', 'tls']) {
  for (const listen of ['http', 'tcp']) {
    t.test(`H3 ${listen} to ${scheme}: an advice is unknown if the host reads it and resets`, async (t) => {
      const { host, terminal, send, bookAndReset, isHeld } = await resetting(t, listen, scheme);
      const advice = terminal.begin();
      host.next(bookAndReset);
      await send(advice(), { halfCloses: true });
      await isHeld(advice);
    });
  }
}

for (const scheme of ['http', 'https']) {
  t.test(`H3 ${scheme}: so it is on a connection that is used again`, async (t) => {
    const { host, front, terminal, code, bookAndReset, isHeld } = await resetting(t, 'http', scheme);
    let connections;
    host.usually = (process) => (front.connections === connections ? bookAndReset(process) : process());
    const advice = await until(async () => {
      const next = terminal.begin();
      connections = front.connections;
      return (await code(next())) !== 'APPR' && next;
    });
    host.usually = (process) => process();
    await isHeld(advice);
  });
}

for (const scheme of ['tcp', 'tls']) {
  t.test(`H3 ${scheme}: so it is on a connection that has carried a reply`, async (t) => {
    const { host, front, terminal, proxy, bookAndReset, isHeld } = await resetting(t, 'tcp', scheme);
    const line = await dialFrames(t, proxy.url);
    line.send(terminal.begin()());
    await line.has(1);
    const advice = terminal.begin();
    host.next(bookAndReset);
    line.send(advice());
    await isHeld(advice);
    t.equal(front.connections, 1);
  });
}
