import { once } from 'node:events';
import { connect } from 'node:tls';
import t from 'tap';
import { frame } from '#src/transport/frames/framing';
import { authority, listenerFlags } from '../rig/certificates.js';
import { rig, until } from '../rig/proxy.js';
import { httpPost } from '../rig/wire.js';

const trusted = authority();
const own = trusted.issue();

for (const scheme of ['https', 'tls']) {
  t.test(`I1 an advice over ${scheme} arrives whole, in TLS records of any size`, async (t) => {
    const { terminal, proxy, host } = await rig(t, { listen: `${scheme}://127.0.0.1:0`, ...listenerFlags(own) });
    for (const recordBytes of [512, 1000, 1024, 4096, 16_383, 16_384]) {
      for (const padding of [0, 3000, 17_000, 70_000]) {
        const advice = terminal
          .begin()()
          .replace('<Envt>', `<!--${'x'.repeat(padding)}-->$&`);
        const socket = connect({ port: Number(new URL(proxy.url).port), host: '127.0.0.1', ca: trusted.ca });
        await once(socket, 'secureConnect');
        socket.setMaxSendFragment(recordBytes);
        let reply = '';
        socket.on('data', (bytes) => (reply += bytes));
        socket.write(scheme === 'tls' ? frame(Buffer.from(advice)) : httpPost(advice));
        await until(() => reply.includes('</Document>'));
        socket.destroy();
        t.ok(String(host.received.at(-1)?.body) === advice, `${advice.length} bytes in records of ${recordBytes}`);
      }
    }
  });
}
