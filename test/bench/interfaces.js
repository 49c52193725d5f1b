import { SecurityModule } from '#src/simulator/security';
import { COLLECT, paymentBody } from '#src/simulator/qospay';
import { authority } from '../rig/certificates.js';
import { freePort } from '../rig/port.js';
import { keySetting, newKey } from '../rig/macs.js';
import { SPELLINGS } from '../rig/spellings.js';
import { newIds, rateOf, transmissions } from './driver.js';
import { ADVICE, AUTHORISATION } from './messages.js';
import { LOAD_CORE, here, startHost, startPeer, startProxy, start, table } from './rig.js';

const HEAD = ['Requests a second', 'Originals', 'Replays', 'Authorisations'];
const COUNT = 12_000;

/** The three rates, each after a warm-up of half as many messages. `spell` rewrites each message. */
async function rates(target, { count = COUNT, spell = (body) => body, expected } = {}) {
  const send = (template, ids, counter, wanted) =>
    rateOf(
      target,
      transmissions(template, ids, counter).map(({ id, body }) => ({ id, body: spell(body, id) })),
      wanted,
    );
  const round = async (size) => {
    const ids = newIds(size);
    return [
      await send(ADVICE, ids),
      await send(ADVICE, ids, 1, expected ?? 'ReTrnsmssnCntr>1<'),
      await send(AUTHORISATION, newIds(size)),
    ];
  };
  await round(count / 2);
  return round(count);
}

async function row(title, starting, options, more) {
  const server = await starting;
  const measured = await rates({ ...server, ...more }, options);
  await server.stop();
  return [title, ...measured];
}

async function echoHost(scheme) {
  const port = await freePort();
  const host = await start(LOAD_CORE, port, [process.execPath, here('echo-host.js'), `${port}`, scheme]);
  return { ...host, url: `${scheme}://127.0.0.1:${port}` };
}

export async function interfaces() {
  const [http, tcp] = [await echoHost('http'), await echoHost('tcp')];
  const { ca, issue } = authority();
  const { certFile, keyFile } = issue();
  const flags = ['--tls-cert-file', certFile, '--tls-key-file', keyFile];
  const rows = [HEAD, await row('The peer, HTTP', startPeer(http.url))];
  rows.push(await row('HTTP', startProxy(http.url)));
  rows.push(await row('HTTPS', startProxy(http.url, { scheme: 'https', flags }), {}, { ca }));
  rows.push(await row('TCP', startProxy(tcp.url, { scheme: 'tcp' }), {}, { scheme: 'tcp' }));
  rows.push(await row('TLS', startProxy(tcp.url, { scheme: 'tls', flags }), {}, { scheme: 'tls', ca }));

  for (const [title, key] of [
    ['TDES DUKPT', newKey()],
    ['AES DUKPT', newKey({ keyAlgorithm: 'DA12', macAlgorithm: 'CMA1' })],
  ]) {
    const security = new SecurityModule(key);
    const spell = (body) => security.signRequest(body.replace(/<SctyTrlr>.*<\/SctyTrlr>/, ''));
    // Only a replay that the proxy has signed names the terminal's key.
    const options = { count: COUNT / 2, spell, expected: '<KeyId>K1<' };
    rows.push(
      await row(
        `HTTP, signed under ${title}`,
        startProxy(http.url, { flags: ['--mac-keys', JSON.stringify([keySetting(key)])] }),
        options,
      ),
    );
  }

  const qospay = await startHost(
    '{"success":true,"responseCode":"00","message":"Request accepted","data":{"status":"PENDING"}}',
  );
  const proxy = await startProxy(qospay.url, { flags: ['--protocol', 'qospay'] });
  const payments = () => newIds(COUNT).map((id) => ({ id, path: COLLECT, body: paymentBody(`COL-20270101-${id}`) }));
  await rateOf(proxy, payments(), 'accepted');
  const paid = payments();
  rows.push([
    'QOSPAY payments',
    await rateOf(proxy, paid, 'accepted'),
    await rateOf(proxy, paid, 'Idempotent-Replayed'),
  ]);
  await Promise.all([proxy, qospay, http, tcp].map((server) => server.stop()));
  table('Interfaces', rows);
}

export async function shapes() {
  const host = await startHost();
  const basket = (bytes) =>
    `<SaleCntxt>${'<SaleItm><PdctCd>7401</PdctCd><Qty>2</Qty><PdctAmt>3.90</PdctAmt></SaleItm>'.repeat(bytes / 75)}`;
  const cases = {
    '1 KB': {
      spell: (body) =>
        body.replace(
          /<Card>.*<\/Crdhldr>|<Cntxt>.*<\/Cntxt>|<Cpblties>.*<\/Cmpnt>|<SctyTrlr>.*<\/SctyTrlr>|<ICCRltdData>.*<\/ICCRltdData>/g,
          '',
        ),
    },
    'Indented, with prefixes': { spell: (body) => SPELLINGS['indentation with CRLF'](SPELLINGS.prefixes(body)) },
    'No two of one shape': { spell: (body, id) => body.replace('<Envt>', `<Envt><X${id}/>`) },
    '100 KB': { count: 400, spell: (body) => body.replace('<SaleCntxt>', basket(100_000)) },
  };
  const rows = [HEAD];
  for (const [title, options] of Object.entries(cases)) {
    const small = { count: COUNT / 2, ...options };
    rows.push(
      await row(title, startProxy(host.url), small),
      await row(`${title}: the peer`, startPeer(host.url), small),
    );
  }
  await host.stop();
  table('Messages of other sizes and shapes', rows);
}
