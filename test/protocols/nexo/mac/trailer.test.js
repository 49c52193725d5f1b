import { join } from 'node:path';
import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { TEST_PAN, Terminal } from '#src/simulator/terminal';
import { keySetting, newKey, signedRig } from '../../../rig/macs.js';
import { field, folder, rewrites, rig, startHost, until } from '../../../rig/proxy.js';
import { SPELLINGS } from '../../../rig/spellings.js';
import { ReferenceSigner } from '../../../rig/reference-signer.js';
import { SecurityModule } from '../../../rig/security.js';

const STATIC = { keyAlgorithm: undefined };
const unsigned = (message) => message.replace(/<SctyTrlr>.*<\/SctyTrlr>/, '');
const withMac = (message, edit) =>
  message.replace(/(?<=<MAC>)[^<]*/, (mac) => edit(Buffer.from(mac, 'base64')).toString('base64'));
const forged = (message) => withMac(message, (mac) => mac.reverse());

for (const key of [
  ...Object.entries({ CCA1: 16, CCA2: 24, CCA3: 32, CMA1: 16, CMA2: 32, CMA5: 32, CMA9: 24, MCCS: 16, MACC: 16 }).map(
    ([macAlgorithm, bytes]) => newKey({ ...STATIC, macAlgorithm }, bytes),
  ),
  newKey(),
  newKey({ keyAlgorithm: 'DKPT', macAlgorithm: 'MACC', padding: 'method2', macBytes: 4 }),
  newKey({ responseKey: 'request' }),
  newKey({ keyAlgorithm: 'DA12', macAlgorithm: 'CMA1' }),
  newKey({ keyAlgorithm: 'DA19', macAlgorithm: 'CMA9', responseKey: 'both' }, 24),
  newKey({ keyAlgorithm: 'DA25', macAlgorithm: 'CCA3', macBytes: 8 }, 32),
]) {
  t.test(
    `S1 ${key.keyAlgorithm ?? 'a static key'} with ${key.macAlgorithm}: SUSP and replays are signed for each transmission`,
    async (t) => {
      const { terminal, stall, checked, metric, host } = await signedRig(t, key);
      const advice = terminal.begin();
      const original = await stall(advice());
      t.equal(await checked(advice(1)), 'SUSP signed');
      await original.finish();
      t.same([await checked(advice(2)), await checked(forged(advice(3))), host.calls], ['APPR signed', 'SECU', 1]);
      t.same(
        await Promise.all(
          ['host_mac_matches', 'host_mac_mismatches', 'unverified_originals', 'stale_trailers'].map((name) =>
            metric(`${name}_total`),
          ),
        ),
        [1, 0, 0, 0],
      );
    },
  );
}

t.test('S1 a bad, missing or weaker trailer gets SECU and leaves no mark, after a restart too', async (t) => {
  const key = newKey({ keyAlgorithm: 'DA12', macAlgorithm: 'CMA1' });
  const others = [
    { ...key, macAlgorithm: 'MCCS' },
    newKey({ ...STATIC, id: 'K2', macAlgorithm: 'CMA1' }),
    { ...key, id: 'unknown' },
    { ...key, ...STATIC },
  ];
  const { terminal, checked, send, restart } = await signedRig(t, key, [keySetting(key), keySetting(others[1])]);
  const advice = terminal.begin();
  await send(advice());
  await restart();
  const real = advice(1);
  const resigned = others.map((other) => new SecurityModule(other).signRequest(unsigned(real)));
  for (const copy of [
    forged(real),
    unsigned(real),
    withMac(real, (mac) => mac.subarray(0, 8)),
    withMac(real, () => Buffer.alloc(0)),
    ...resigned,
  ]) {
    t.match(await send(copy), { status: 400, code: 'SECU' });
  }
  t.same([await checked(real), await checked(real)], ['APPR signed', 'DPMG']);
});

t.test('S1 S2 under a wrong key the original is forwarded and counted, and replays keep the trailer', async (t) => {
  const { terminal, checked, send, metric } = await signedRig(t, newKey(), [keySetting(newKey())]);
  const advice = terminal.begin();
  const first = await send(advice());
  const retransmission = advice(1);
  t.equal(field(await send(retransmission), 'MAC'), field(first, 'MAC'));
  t.equal(await checked(retransmission), 'DPMG');
  for (const name of ['unverified_originals', 'host_mac_mismatches', 'stale_trailers'])
    t.equal(await metric(`${name}_total`), 1, name);
});

t.test('a wrong response variant shows before the first retransmission', async (t) => {
  const key = newKey({ responseKey: 'request' });
  const { terminal, send, metric } = await signedRig(t, key, [keySetting({ ...key, responseKey: undefined })]);
  await send(terminal.begin()());
  t.same([await metric('unverified_originals_total'), await metric('host_mac_mismatches_total')], [0, 1]);
});

t.test('S1 a key is found by version where one is configured', async (t) => {
  const key = newKey();
  for (const [macKeys, expected] of [
    [[keySetting(newKey({ version: '1' })), keySetting({ ...key, version: undefined })], 'APPR signed'],
    [[keySetting({ ...key, version: '1' })], 'APPR'],
  ]) {
    const { terminal, checked } = await signedRig(t, key, macKeys);
    const advice = terminal.begin();
    await checked(advice());
    t.equal(await checked(advice(1)), expected);
  }
});

t.test("S1 the MAC covers the body's own bytes, however the host spells its response", async (t) => {
  const { terminal, checked, host } = await signedRig(t, newKey());
  for (const [name, spell] of Object.entries(SPELLINGS).filter(
    ([name]) => !/CDATA|references|lines of|comments|each element/.test(name),
  )) {
    const advice = terminal.begin({ reference: 'é' });
    host.next(rewrites((body) => spell(unsigned(body))));
    await checked(advice());
    t.equal(await checked(advice(1)), 'APPR signed', name);
  }
});

for (const url of ['http://127.0.0.1:0', `unix:${join(folder(), 'signer')}`]) {
  t.test(
    `an external signer over ${url.slice(0, 4)} gets digests, and its absence fails only what needs it`,
    async (t) => {
      const key = newKey();
      const signer = await startHost(t, new ReferenceSigner().add(key.id, key.secret, 'bdk'), { url });
      const { terminal, checked, host, metric, sql, restart } = await signedRig(
        t,
        key,
        [{ id: key.id, signer: signer.url }],
        {
          signerTimeout: '1h',
        },
      );
      const advice = terminal.begin();
      await checked(advice());
      await until(() => sql('SELECT credential FROM entries')[0].credential.includes('verified'));
      t.same([await checked(advice(1)), await checked(forged(advice(2)))], ['APPR signed', 'SECU']);
      t.same(new Set(signer.received.map(({ body }) => JSON.parse(body).data.length)), new Set([80]));
      t.notMatch(signer.received.map(({ body }) => Buffer.from(JSON.parse(body).data, 'hex')).join(), TEST_PAN);

      signer.usually = () => new Promise(() => {});
      const during = terminal.begin();
      t.equal(await checked(during(1)), 'APPR signed', 'what goes to the host does not wait');
      t.equal(await metric('signer_errors_total'), 0, 'not even for the time-out');
      // The time-out runs on real time, so it is short only while no call is meant to succeed.
      await restart({ signerTimeout: '50ms' });
      const retransmission = during(2);
      t.equal(await checked(retransmission), '503');
      await signer.down();
      host.next(dropResponse);
      t.same([await checked(terminal.begin()()), await checked(advice(3)), host.calls], ['502', '503', 3]);

      signer.usually = (process) => process();
      await signer.up();
      await restart({ signerTimeout: '1h' });
      t.equal(await checked(retransmission), 'APPR signed');
    },
  );
}

t.test('a key that cannot be used stops the start, and is not quoted', async (t) => {
  const { id, bdkFile } = keySetting(newKey({ secret: Buffer.from('abcdef', 'hex') }));
  for (const [macKeys, message] of [
    [[{ id, bdkFile }], /^macKeys: expected 32, 48 or 64 hex digits in (?!.*ABCDEF)/],
    [[{ id, bdkFile: `${bdkFile}x` }], /cannot be read \(ENOENT\)/],
    [[{ id }], /^macKeys.0: expected one of keyFile, bdkFile and signer/],
    [[keySetting(newKey()), keySetting(newKey())], /K1 is there twice/],
  ]) {
    await t.rejects(rig(t, { macKeys: JSON.stringify(macKeys) }), { message });
  }
});

t.test('the simulated terminal takes a new KSN each time, and refuses a MAC for another', async (t) => {
  const security = new SecurityModule(newKey());
  const advice = new Terminal('P', Date.now, security).begin();
  const [first, second] = [advice(), advice(1)];
  const response = security.signResponse('<AccptrCmpltnAdvcRspn><Hdr/><CmpltnAdvcRspn/></AccptrCmpltnAdvcRspn>', first);
  t.same([security.accepts(response, first), security.accepts(response, second)], [true, false]);
});
