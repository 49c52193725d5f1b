import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { referenceTable } from './reference-table.js';
import { LEAVES } from '#src/config/schema';
import { IMAGE_ENVIRONMENT } from '../ops/files.js';
import { folder } from '../rig/proxy.js';

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const home = folder();

function load(content, sources) {
  const file = join(home, 'settings.yaml');
  writeFileSync(file, content);
  return loadSettings({ file, ...sources }).settings;
}

t.test('a flag beats the environment, which beats the file', async (t) => {
  const settings = load('hold: 1s\nretention: 1h\nretransmissionLimit: 1\nlimits: {idle: 1m, drain: 2m}', {
    environment: {
      NEXO_ONCE_HOLD: '2s',
      NEXO_ONCE_RETENTION: '1h30m',
      NEXO_ONCE_LIMITS_IDLE: '1.5m',
    },
    flags: { hold: '3s' },
  });
  t.match(settings, {
    hold: 3000,
    retention: 5_400_000,
    retransmissionLimit: 1,
    limits: { idle: 90_000, drain: 120_000 },
  });
});

t.test("the image listens on all addresses, unless the file or an operator's variable says otherwise", async (t) => {
  const inImage = (content, own) => load(content, { environment: { ...IMAGE_ENVIRONMENT, ...own } });
  const addresses = ({ listen, admin }) => [listen.href, admin.host];
  t.same(addresses(inImage('listen:')), ['http://0.0.0.0:8080/', '0.0.0.0:9464']);
  const file = 'listen: tcp://10.0.0.1:5000\nadmin: 127.0.0.1:9000\nexplicitStorage: no';
  t.same(addresses(inImage(file)), ['tcp://10.0.0.1:5000', '127.0.0.1:9000']);
  t.same([inImage('# none').explicitStorage, inImage(file).explicitStorage], [true, false]);
  t.equal(inImage(file, { NEXO_ONCE_LISTEN: 'tcp://a:1' }).listen.href, 'tcp://a:1');
  const routes = 'routes: [{listen: "tcp://a:1", upstream: "tcp://b:1"}]';
  t.equal(inImage(routes, { NEXO_ONCE_DEFAULT_UPSTREAM: 'http://c' }).routes.length, 1);
});

t.test('a file must agree with what the deployment has fixed, and a variable or a flag need not', async (t) => {
  const environment = {
    NEXO_ONCE_DEFAULT_LISTEN: 'http://0.0.0.0:1',
    NEXO_ONCE_FIXED_LISTEN: 'http://0.0.0.0:8080',
    NEXO_ONCE_FIXED_DATA_DIR: '/data',
    NEXO_ONCE_FIXED_STORE_URL: 'postgres://nexo:hunter2@db/nexo',
  };
  const routesOn = (...ports) =>
    `routes: [${ports.map((port) => `{listen: "tcp://0.0.0.0:${port}", upstream: "tcp://b:1"}`).join()}]`;
  t.match(load('# none', { environment }), { listen: { port: '8080' }, dataDir: '/data' });
  for (const content of [
    'listen: tls://0.0.0.0:8080',
    'listen: http://[::]:8080',
    'dataDir: /data/',
    routesOn(1, 8080),
  ])
    t.doesNotThrow(() => load(content, { environment }), content);
  for (const [content, message] of [
    ['listen: tcp://0.0.0.0:5000', /^listen: .* NEXO_ONCE_FIXED_LISTEN.*expected the address 0.0.0.0:8080/],
    ['listen: http://127.0.0.1:8080', /^listen: .*expected the address 0.0.0.0:8080/],
    [routesOn(1, 2), /^routes: .*expected the address 0.0.0.0:8080/],
    ['dataDir: ../data', /^dataDir: .* NEXO_ONCE_FIXED_DATA_DIR/],
    ['store.url: postgres://nexo:hunter2@other/nexo', /^store.url: (?!.*hunter2)/],
  ])
    t.throws(() => load(content, { environment }), { message });
  t.equal(load('dataDir: /a', { environment: { ...environment, NEXO_ONCE_DATA_DIR: '/b' } }).dataDir, '/b');
  t.equal(load('dataDir: /a', { environment, flags: { dataDir: '/c' } }).dataDir, '/c');
});

t.test('paths in a file are relative to it, and others to the working folder', async (t) => {
  t.match(load('dataDir: d', { flags: { 'store.keyFile': 'k' } }), {
    dataDir: join(home, 'd'),
    store: { keyFile: resolve('k') },
  });
});

t.test('a POI id is text, quoted or not', async (t) => {
  const { pois } = load(
    'pois:\n  00012345: {retransmissionLimit: 9}\n  1e3: {whenPending: wait}\n  "0x10": {retransmissionLimit: 0}',
  );
  t.strictSame(pois, {
    '00012345': { retransmissionLimit: 9 },
    '1e3': { whenPending: 'wait' },
    '0x10': { retransmissionLimit: 0 },
  });
});

t.test('every setting can be written with its dots, beside others of its group that are nested', async (t) => {
  t.match(load('store.keyFile: k\nstore: {lease: 1s}\nlimits.idle: 2s\nLIMITS.drain: 3s'), {
    store: { keyFile: join(home, 'k'), lease: 1000 },
    limits: { idle: 2000, drain: 3000 },
  });
  t.strictSame(load('pois: {shop.1: {whenPending: wait}, store.keyFile: {whenPending: susp}}').pois, {
    'shop.1': { whenPending: 'wait' },
    'store.keyFile': { whenPending: 'susp' },
  });
});

t.test('an empty value never becomes a default that matters', async (t) => {
  const names = ['mode', 'protocol', 'dataDir', 'store.url', 'store.keyFile', 'retention', 'repeatedOriginal'];
  for (const name of [...names, 'tls.clientCaFile', 'qospay.merchantHeader', 'qospay.paymentPaths']) {
    const { flag, variable } = LEAVES.find((leaf) => leaf.name === name);
    const emptyIn = (place) => ({ message: `${name}: empty in ${place}; give it a value, or leave it out` });
    for (const empty of ['', '""', '~', 'null', '# later'])
      t.throws(() => load(`${name}: ${empty}`), emptyIn('the file'));
    t.throws(() => load('# none', { environment: { [variable]: ' ' } }), emptyIn(variable));
    t.throws(() => load('# none', { flags: { [name]: '' } }), emptyIn(flag));
  }
  t.throws(() => load('# none', { environment: { NEXO_ONCE_MAC_KEYS: '' } }), { message: /^macKeys: empty/ });
  t.throws(() => load('pois: {7: {repeatedOriginal: }}'), { message: /^pois.7.repeatedOriginal: expected/ });
  t.throws(() => load('qospay.succeeded: PAID,'), { message: /^qospay.succeeded.1: expected text/ });
  t.throws(() => loadSettings({ file: '' }), /NEXO_ONCE_CONFIG: empty/);
});

t.test('an empty value gives way to another source, or to the default of a time or a limit', async (t) => {
  const environment = { NEXO_ONCE_MODE: '', NEXO_ONCE_HOLD: '', NEXO_ONCE_RETENTION: '1h' };
  t.match(load('mode: observe\nretention:\nlimits.idle:', { environment, flags: { retention: '' } }), {
    mode: 'observe',
    retention: 3_600_000,
    hold: 180_000,
    limits: { idle: 660_000 },
  });
});

t.test('a file as people save it gives the same settings', async (t) => {
  const clean = 'upstream: http://host:9000\nhold: 90s\nwhenPending: wait\nstore:\n  maxSize: 2GiB\n';
  for (const saved of [
    `\uFEFF${clean.replaceAll('\n', '\r\n')}`,
    clean.replaceAll('\n', '\r'),
    `---\n${clean.replaceAll('\n', '  # note\n')}logLevel:\npois: ~\nmacKeys:\ntls:\n  # certFile: a\n`,
    clean.replace('store:\n  ', 'store.'),
    clean.replace('store:\n  ', 'store:\nStore.'),
    clean.toUpperCase(),
    clean.replaceAll(' ', '\u00A0'),
    clean.replace('90s', '"1m 30s"').replace('9000', '9000/').replace('2GiB', '2 GiB'),
    Buffer.from(`# réglages\n${clean}`, 'latin1'),
  ]) {
    t.equal(JSON.stringify(load(saved)), JSON.stringify(load(clean)));
  }
});

t.test('an unknown key or a bad value is named, with what was expected', async (t) => {
  for (const [content, message] of [
    ['retension: 1h', /^retension: unknown setting; expected one of .*retention/],
    ['store: {key: x}', /^store.key: unknown setting/],
    ['pois: {7: {limit: 1}}', /^pois.7.limit: unknown setting/],
    ['pois: [7]', /^pois/],
    ['hold: 180', /^hold: expected a duration/],
    ['hold: 0s', /^hold: expected a duration above zero/],
    ['hold: 1,5m', /^hold: expected a duration/],
    ['hold: 1s\nHold: 2s', /^hold: given twice/],
    ['store.keyFile: a\nstore: {keyFile: b}', /^store.keyFile: given twice/],
    ['store.key: x', /^store.key: unknown setting; expected one of url, .*keyFile/],
    ['pois.7.whenPending: wait', /^pois.7.whenPending: unknown setting.*indented below it/],
    ['__proto__.mode: observe', /^__proto__.mode: unknown setting/],
    ['hold: 1s\nhold: 2s', /not valid YAML.*unique.*line 2/],
    ['retransmissionLimit: -1', /^retransmissionLimit: expected a whole number/],
    ['whenPending: maybe', /^whenPending: expected one of auto, susp, wait/],
    ['upstream: host:9000', /^upstream: expected a URL/],
    ['upstream: http://user:hunter2@host', /^upstream: expected a URL(?!.*hunter2)/],
    ['admin: 9464', /^admin: expected a host and a port/],
    ['store: x', /^store: expected names with values/],
    ['\r\n', /settings.yaml: empty/],
    ['just text', /expected settings/],
    [Buffer.from('\uFEFFhold: 1s', 'utf16le'), /expected UTF-8/],
  ]) {
    t.throws(() => load(content), { message });
  }
});

t.test("a stray variable is refused, but not Kubernetes' own", async (t) => {
  t.throws(() => loadSettings({ environment: { NEXO_ONCE_HLOD: '1s' } }), /NEXO_ONCE_HLOD: unknown setting/);
  const links = ['SERVICE_HOST', 'SERVICE_PORT_HTTP', 'PORT', 'PORT_8080_TCP_ADDR', 'ADMIN_PORT'];
  t.doesNotThrow(() =>
    loadSettings({ environment: Object.fromEntries(links.map((name) => [`NEXO_ONCE_${name}`, 'x'])) }),
  );
});

t.test('the example loads, and the reference page is current', async (t) => {
  const file = inProject('config/nexo-once.yaml');
  t.equal(dirname(loadSettings({ file }).settings.dataDir), dirname(dirname(file)));
  t.ok(readFileSync(inProject('docs/settings.md'), 'utf8').includes(referenceTable()), 'else run `npm run docs`');
});
