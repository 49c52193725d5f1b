// What a new TLS connection for each authorisation costs, beside a Node server that only shakes hands and answers.
import { once } from 'node:events';
import { connect, createSecureContext } from 'node:tls';
import pLimit from 'p-limit';
import { authority } from '../rig/certificates.js';
import { startSlowHost } from './authorisations.js';
import { newIds, onTheWire, transmissions } from './driver.js';
import { AUTHORISATION } from './messages.js';
import { MEASURED_CORE, median, startHost, startProxy, table } from './rig.js';

const COUNT = 1500;

/** The median of three rounds, after a warm-up. */
async function perSecondOfCpu(server, options, resumes) {
  const secureContext = createSecureContext(options);
  let session;
  async function authorise(message) {
    const socket = connect({ port: server.port, host: '127.0.0.1', secureContext, session });
    if (resumes) socket.once('session', (ticket) => (session = ticket));
    socket.write(onTheWire('http', message));
    const [reply] = await once(socket, 'data');
    if (!reply.includes(' 200 ')) throw new Error(`unexpected: ${reply}`);
    socket.destroy();
  }
  const rates = [];
  for (const count of [2 * COUNT, COUNT, COUNT, COUNT]) {
    const before = server.cpuSeconds();
    await pLimit(32).map(transmissions(AUTHORISATION, newIds(count)), authorise);
    rates.push(count / (server.cpuSeconds() - before));
  }
  await server.stop();
  return median(rates.slice(1));
}

export async function handshakes() {
  const host = await startHost();
  const rows = [];
  for (const [title, { rsaBits, resumes, isMutual }] of Object.entries({
    'ECDSA P-256': {},
    'RSA 2048': { rsaBits: 2048 },
    Resumed: { resumes: true },
    'ECDSA P-256, mutual': { isMutual: true },
  })) {
    const { issue, ca, caFile } = authority({ rsaBits });
    const { certFile, keyFile, cert, key } = issue();
    const client = { ca, ecdhCurve: 'X25519', ...(isMutual && { cert, key }) };
    const flags = ['--tls-cert-file', certFile, '--tls-key-file', keyFile];
    if (isMutual) flags.push('--tls-client-ca-file', caFile);
    const tls = { caFile, certFile, keyFile, requestCert: isMutual ?? false };
    const alone = await perSecondOfCpu(await startSlowHost(0, { core: MEASURED_CORE, tls }), client, resumes);
    const ours = await perSecondOfCpu(await startProxy(host.url, { scheme: 'https', flags }), client, resumes);
    rows.push([title, alone, ours, `${Math.round((100 * ours) / alone)}%`]);
  }
  await host.stop();
  table('Authorisations for a second of CPU, each with its TLS 1.3 handshake', [
    ['', 'Node alone', 'nexo-once', ''],
    ...rows,
  ]);
}
