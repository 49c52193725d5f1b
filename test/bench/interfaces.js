import { COLLECT, paymentBody } from '#src/simulator/qospay';
import { authority } from '../rig/certificates.js';
import { keySetting, newKey } from '../rig/macs.js';
import { freePort } from '../rig/port.js';
import { newIds, rateOf, transmissions } from './driver.js';
import { ADVICE, AUTHORISATION } from './messages.js';
import { startReplica } from './postgres.js';
import { LOAD_CORE, here, start, startHost, startPassThrough, startPeer, startProxy, table, whole } from './rig.js';
import { SHAPES } from './shapes.js';
import { SecurityModule } from '../rig/security.js';

const QOSPAY_RESPONSE = '{"success":true,"responseCode":"00","message":"Request accepted","data":{"status":"PENDING"}}';

/** The rates of originals, replays and authorisations. Only a reply that holds `replayed` counts as a replay. */
const nexo =
  ({ replayed = 'ReTrnsmssnCntr>1<', security } = {}) =>
  async (target, { count, content = (body) => body, spelling }) => {
    const sign = (body) => security?.signRequest(body) ?? body;
    const write = (body, id) => {
      const plain = sign(security ? content(body, id).replace(/<SctyTrlr>.*<\/SctyTrlr>/, '') : content(body, id));
      return spelling ? sign(spelling(plain)) : plain;
    };
    const send = (template, ids, counter, expected) =>
      rateOf(
        target,
        transmissions(template, ids, counter).map(({ id, body }) => ({ id, body: write(body, id) })),
        expected,
      );
    const ids = newIds(count);
    return [await send(ADVICE, ids), await send(ADVICE, ids, 1, replayed), await send(AUTHORISATION, newIds(count))];
  };

async function qospay(target, { count, json }) {
  const payment = (id) => ({ id, path: COLLECT, body: json(JSON.parse(paymentBody(`COL-20270101-${id}`)), id) });
  const payments = newIds(count).map(payment);
  return [await rateOf(target, payments, 'accepted'), await rateOf(target, payments, 'Idempotent-Replayed')];
}

/** Each rate is the best of three rounds. They are short, so one is spoilt by the warm-up or by any pause of the machine. */
async function row(title, starting, ratesOf, connection) {
  const server = await starting;
  const target = { ...server, ...connection };
  const cells = [];
  for (const shape of Object.values(SHAPES)) {
    const rounds = [];
    for (const _ of [1, 2, 3]) rounds.push(await ratesOf(target, shape));
    cells.push(rounds[0].map((_, kind) => whole(Math.max(...rounds.map((rates) => rates[kind])))).join(' / '));
  }
  await server.stop();
  return [title, ...cells];
}

async function startFrameHost() {
  const port = await freePort();
  const host = await start(LOAD_CORE, port, [process.execPath, here('frame-host.js'), `${port}`]);
  return { ...host, url: `tcp://127.0.0.1:${port}` };
}

export async function interfaces() {
  const [http, tcp, api] = [await startHost(), await startFrameHost(), await startHost(QOSPAY_RESPONSE)];
  const { ca, issue } = authority();
  const { certFile, keyFile } = issue();
  const flags = ['--tls-cert-file', certFile, '--tls-key-file', keyFile];
  const signed = (title, key) =>
    row(
      title,
      startProxy(http.url, { flags: ['--mac-keys', JSON.stringify([keySetting(key)])] }),
      // Only a replay that the proxy has signed names the terminal's key.
      nexo({ security: new SecurityModule(key), replayed: 'KeyId>K1<' }),
    );
  table('Originals / replays / authorisations a second', [
    ['', ...Object.keys(SHAPES)],
    await row('nginx, passing through', startPassThrough(http), nexo({ replayed: 'APPR' })),
    await row('The peer', startPeer(http.url), nexo()),
    await row('HTTP', startProxy(http.url), nexo()),
    await row('HTTPS listener', startProxy(http.url, { scheme: 'https', flags }), nexo(), { ca }),
    await row('TCP on both sides', startProxy(tcp.url, { scheme: 'tcp' }), nexo(), { scheme: 'tcp' }),
    await row('TLS listener, TCP host', startProxy(tcp.url, { scheme: 'tls', flags }), nexo(), { scheme: 'tls', ca }),
    await signed('HTTP, TDES DUKPT', newKey()),
    await signed('HTTP, AES DUKPT', newKey({ keyAlgorithm: 'DA12', macAlgorithm: 'CMA1' })),
    await row('HTTP, PostgreSQL', startReplica(http.url), nexo()),
    await row('QOSPAY', startProxy(api.url, { flags: ['--protocol', 'qospay'] }), qospay),
  ]);
  await Promise.all([http, tcp, api].map((server) => server.stop()));
}
