import { createHash, randomBytes } from 'node:crypto';
import { copyFileSync, existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { locationOf } from '#src/operations/books';
import { isSensitiveAdvice } from '#src/protocols/nexo/sensitive';
import { post } from '#src/simulator/client';
import { dropRequest } from '#src/simulator/server';
import { TEST_PAN, Terminal } from '#src/simulator/terminal';
import { copyToPostgres } from '#src/store/copy';
import { DataFolder } from '#src/store/sqlite/folder';
import { onBothStores } from '../operations/office.js';
import { HOUR, MINUTE, SECOND } from '../rig/clock.js';
import { withDeliveries } from '../rig/delivery.js';
import { FORMS, element, envelope, formRig } from '../rig/forms.js';
import { newKey, signedRig } from '../rig/macs.js';
import { needsPostgres, postgresFor, whenOpen } from '../rig/postgres.js';
import { folder, rig, startHost, until } from '../rig/proxy.js';
import { TRACK, checked } from '../rig/sales.js';
import { over } from '../rig/transports.js';

const AUTO = { delivery: 'auto' };
const keeping = async (t, settings, parts) => withDeliveries(t, await rig(t, { ...AUTO, ...settings }, parts));
const filesOf = ({ flags: { dataDir } }) =>
  Buffer.concat(readdirSync(dataDir).map((name) => readFileSync(join(dataDir, name))));

t.test('K1 an advice that is answered at once is never written', async (t) => {
  const { terminal, code, sql } = await keeping(t);
  sql("CREATE TRIGGER watch BEFORE INSERT ON kept_advices BEGIN INSERT INTO jobs VALUES ('kept', 0); END");
  const advice = terminal.begin();
  t.same([await code(advice()), await code(advice(1)), sql('SELECT * FROM jobs')], ['APPR', 'APPR', []]);
});

t.test('K3 it is delivered byte for byte, in every wrapper', async (t) => {
  for (const [name, form] of Object.entries(FORMS)) {
    const proxy = await withDeliveries(t, await formRig(t, form, { settings: AUTO }));
    const advice = proxy.terminal.begin();
    const wrapped = form.wrap(advice());
    await proxy.duringOutage(() => proxy.sendWrapped(wrapped));
    await proxy.pass(10 * MINUTE);
    const sent = proxy.host.received.map((received) => String(received.wrapped));
    t.same(
      [sent, await proxy.states(), (await proxy.send(advice(1))).code],
      [[String(wrapped.body)], [], 'APPR'],
      name,
    );
    await proxy.stop();
  }
});

t.test('K3 and over every transport', async (t) => {
  for (const schemes of ['tcp tcp', 'tcp http', 'http tcp', 'tls tls', 'https https']) {
    const proxy = await withDeliveries(t, await over(...schemes.split(' '))(t, AUTO));
    const advice = proxy.terminal.begin();
    await proxy.duringOutage(advice());
    await proxy.pass(10 * MINUTE);
    t.same([proxy.host.calls, (await proxy.send(advice(1))).code, proxy.host.calls], [1, 'APPR', 1], schemes);
  }
});

t.test('K3 a large, compressed advice goes as it came', async (t) => {
  const { terminal, duringOutage, send, pass, host } = await keeping(t);
  const body = gzipSync(
    terminal
      .begin()()
      .replace('<Envt>', `<Envt>${'<a/>'.repeat(20_000)}`),
  );
  await duringOutage(() => send(body, { headers: { 'Content-Encoding': 'gzip' } }));
  await pass(10 * MINUTE);
  t.match(host.received, {
    0: { headers: { 'content-encoding': 'gzip', 'content-length': `${body.length}` } },
    length: 1,
  });
});

t.test('K3 it goes to the host of its own route, and to none if that is gone', async (t) => {
  const [other, third] = [await startHost(t), await startHost(t)];
  const host = await startHost(t);
  const routesTo = (...hosts) =>
    JSON.stringify(hosts.map(({ url }, index) => ({ listen: `http://127.0.0.${index + 1}:0`, upstream: url })));
  const settings = { routes: routesTo(other, host), listen: undefined, upstream: undefined };
  const { terminal, duringOutage, pass, restart, running, states } = await keeping(t, settings, { host });
  const lose = (route) => duringOutage(() => post(running().urls[route], terminal.begin()()));
  await lose(1);
  await restart({ routes: routesTo(host, other) });
  await pass(10 * MINUTE);
  t.same([host.calls, other.calls], [1, 0]);
  await lose(0);
  await restart({ routes: JSON.stringify([{ listen: 'http://127.0.0.3:0', upstream: third.url }]) });
  await pass(10 * MINUTE);
  t.same([third.calls, await states()], [0, ['undelivered: the route that it came by is gone, or has other hosts']]);
});

t.test('K1 track, PIN and security code data is never kept, wherever it stands', async (t) => {
  const { terminal, duringOutage, send, states, sql, metric } = await keeping(t);
  const withCard = (card) => terminal.begin({ card })();
  const messages = [
    withCard('<PlainCardData><Trck2>1</Trck2></PlainCardData>'),
    withCard('<c:CardSctyCd xmlns:c="x"><CSCVal>123</CSCVal></c:CardSctyCd>'),
    withCard('<CrdhldrOnLinePIN/>'),
    withCard(`<AddtlCardData>${TRACK}</AddtlCardData>`),
    withCard(`<!-- ${TRACK} -->${'<a/>'.repeat(9000)}`),
    envelope(element(terminal.begin()()), `<Note>${Buffer.from(TRACK).toString('base64')}</Note>`),
    withCard(`<AddtlCardData>${TRACK.replace('=', 'D')}</AddtlCardData>`),
    withCard(`<AddtlCardData>${TRACK.replace('=', '&#61;')}</AddtlCardData>`),
    withCard(`<PrvtCardData>${Buffer.from(TRACK).toString('base64')}</PrvtCardData>`),
    withCard(
      `<ICCRltdData>${Buffer.from(`9f2701405711${TRACK.replace('=', 'd')}`, 'hex').toString('base64')}</ICCRltdData>`,
    ),
    withCard('<CSCVal>123</CSCVal>'),
    envelope(element(terminal.begin()()), '<CVV2>123</CVV2>'),
    envelope(element(terminal.begin()()), `<Note>${TRACK.replace('=', '&#x3D;')}</Note>`),
    () => send(terminal.begin()(), { path: `/?t=${TRACK.replace('=', '%3d')}` }),
    () => send(terminal.begin()(), { path: '/?a=1&pinBlock=0412AC' }),
    () => send(terminal.begin()(), { headers: { 'X-Track': TRACK } }),
    () => send(terminal.begin()(), { path: `/?track=${encodeURIComponent(TRACK)}` }),
  ];
  await duringOutage(...messages, terminal.begin()().slice(0, -40));
  t.same(await states(), Array(messages.length + 1).fill('undelivered: not kept'));
  t.same([sql('SELECT id FROM kept_advices'), await metric('unkept_advices_total')], [[], messages.length]);
});

t.test('K1 encrypted data is not taken for such data', async (t) => {
  const terminal = new Terminal();
  const noise = (seed) => createHash('shake256', { outputLength: 1500 }).update(String(seed)).digest();
  const isKept = (seed) => {
    const card = `<PrtctdCardData>${noise(seed).toString('base64')}</PrtctdCardData><Note>${noise(-seed).toString('hex')}</Note>`;
    return !isSensitiveAdvice(Buffer.from(terminal.begin({ card })()), undefined, '/');
  };
  t.equal(Array.from({ length: 300 }, (_, seed) => seed + 1).filter(isKept).length, 300);
});

t.test('K1 a transmission with a bad or missing MAC does not take the place of a good one', async (t) => {
  const proxy = await withDeliveries(t, await signedRig(t, newKey(), undefined, AUTO));
  const { terminal, duringOutage, states, pass, host } = proxy;
  const spoilt = (message) => String(message).replace(/<MAC>.{4}/, '<MAC>AAAA');
  const advice = terminal.begin();
  const good = String(advice());
  const unsigned = String(advice(2)).replace(/<SctyTrlr>.*<\/SctyTrlr>/, '');
  await duringOutage(good, spoilt(advice(1)), unsigned, spoilt(terminal.begin()()));
  t.same(await states(), ['undelivered: due', 'undelivered: not kept']);
  await pass(10 * MINUTE);
  t.same(
    host.received.map(({ body }) => String(body)),
    [good],
  );
});

t.test('K1 an advice that is with the host at a stop is kept, and so is the last of its retransmissions', async (t) => {
  const { terminal, host, send, restart, states, resolve, pass, clock } = await keeping(t, { 'limits.drain': '1s' });
  host.usually = () => new Promise(() => {});
  const [alone, repeated] = [terminal.begin({ reference: 'A' }), terminal.begin({ reference: 'B' })];
  for (const advice of [alone, repeated]) send(advice()).catch(() => {});
  await until(() => host.calls === 2);
  clock.advance(SECOND);
  const last = repeated(2);
  await send(repeated(1));
  await send(last);
  let isBack = false;
  const restarting = restart().then(() => (isBack = true));
  await until(() => (clock.advance(100), isBack));
  await restarting;
  t.same(await states(), ['unknown: kept', 'unknown: kept']);
  host.usually = (process) => process();
  await resolve('not_processed', 'A', 'B');
  await pass(10 * MINUTE);
  t.same([host.calls, await states()], [4, []]);
  t.ok(host.received.some(({ body }) => String(body) === last));
});

t.test("K1 no file has card data in clear, and none has any of a kept advice's bytes once it is erased", async (t) => {
  const proxy = await keeping(t);
  const { terminal, duringOutage, sql, list, resolve, lines, pass } = proxy;
  const sizes = Array.from({ length: 60 }, (_, index) => (index % 7) ** 3 * 60);
  const advices = sizes.map((size) =>
    terminal.begin({ card: `<PAN>${TEST_PAN}</PAN><Note>${'x'.repeat(size)}</Note>` }),
  );
  const pieces = [];
  const notePieces = () => {
    for (const { sealed } of sql('SELECT sealed FROM kept_advices'))
      pieces.push(...[0, 100, sealed.length - 24].map((at) => sealed.subarray(at, at + 24)));
  };
  for (const counter of [undefined, 1])
    await duringOutage(...advices.map((advice) => advice(counter))).then(notePieces);
  const found = () => ((files) => pieces.filter((piece) => files.includes(piece)).length)(filesOf(proxy));
  t.ok(found() > pieces.length / 3, 'the search finds what is kept');
  t.notOk(filesOf(proxy).includes(TEST_PAN));

  await resolve('close', ...(await list()).filter((_, index) => index % 2).map(({ id }) => id));
  await pass(10 * MINUTE);
  await checked(proxy);
  t.same([await list(), found()], [[], 0]);
  t.notMatch(JSON.stringify(lines), TEST_PAN);
});

t.test('K1 it is erased after summaryRetention, and stays listed', async (t) => {
  const { terminal, host, send, pass, states, lines } = await keeping(t, { summaryRetention: '1h' });
  host.next(dropRequest);
  await send(terminal.begin()());
  await pass(HOUR - SECOND);
  t.same(await states(), ['unknown: kept']);
  await pass(SECOND);
  t.same(await states(), ['unknown: not kept']);
  t.match(
    lines.find(({ erased }) => erased),
    { level: 'warn', erased: 1, cause: 'summaryRetention is over' },
  );
});

t.test('K1 kept advices take an eighth of the store at most, and live ones go on', async (t) => {
  const { terminal, duringOutage, settle, states, metric, code } = await keeping(t, { 'store.maxSize': '4MB' });
  await duringOutage(...Array.from({ length: 12 }, () => terminal.begin({ card: 'x'.repeat(90_000) })()));
  await settle();
  t.same(await states(), [...Array(5).fill('undelivered: due'), ...Array(7).fill('undelivered: not kept')]);
  t.same([await metric('unkept_advices_total'), await code(terminal.begin()())], [7, 'APPR']);
});

onBothStores(t, (t, office) => {
  t.test('K1 it outlives the store key that it was kept under', async (t) => {
    const [older, newer] = [1, 2].map(() => randomBytes(32).toString('hex'));
    const keyFile = join(folder(), 'keys');
    writeFileSync(keyFile, older);
    const proxy = await withDeliveries(t, await office(t, { ...AUTO, 'store.keyFile': keyFile }));
    const advice = proxy.terminal.begin();
    await proxy.duringOutage(advice());
    for (const keys of [`${newer}\n${older}`, newer]) {
      writeFileSync(keyFile, keys);
      await proxy.restart();
      await proxy.settle();
    }
    await proxy.pass(10 * MINUTE);
    t.same([proxy.host.calls, await proxy.code(advice(1)), proxy.host.calls, await proxy.states()], [1, 'APPR', 1, []]);
  });
});

t.test('K2 a backup has it, and after a restore only a person can send it', async (t) => {
  const first = await keeping(t);
  await first.duringOutage(first.terminal.begin({ reference: 'A' })());
  const dataDir = folder();
  new DataFolder(first.flags.dataDir).backUpTo(join(dataDir, 'store.db'));
  copyFileSync(join(first.flags.dataDir, 'store.key'), join(dataDir, 'store.key'));
  await first.stop();

  const { pass, states, resolve, deliver, host } = await keeping(
    t,
    { dataDir },
    { host: first.host, clock: first.clock },
  );
  await pass(HOUR);
  t.same(await states(), ['unknown: kept']);
  await resolve('not_processed', 'A');
  await pass(HOUR);
  t.same([host.calls, await states()], [0, ['undelivered: the store may have forgotten a part of its sale']]);
  t.same([await deliver('A'), host.calls], [[], 1]);
});

t.test('K1 copy-store carries it, and of two replicas one delivers it', needsPostgres, async (t) => {
  const database = await (await postgresFor(t)).database();
  const clock = await database.manualClock();
  const first = await keeping(t, { 'store.keyFile': database.keyFile }, { clock });
  const { host, terminal } = first;
  await first.duringOutage(...Array.from({ length: 20 }, (_, index) => terminal.begin({ reference: `R${index}` })()));
  await first.pass(4 * MINUTE);
  await first.stop();
  t.ok(existsSync(first.storeFile));
  await copyToPostgres(locationOf(loadSettings({ flags: { ...first.flags, ...database.flags } }).settings), clock);

  const replica = async () =>
    withDeliveries(t, await whenOpen(rig(t, { ...AUTO, ...database.flags }, { host, clock })));
  const replicas = [await replica(), await replica()];
  const pass = (ms) => (clock.advance(ms), Promise.all(replicas.map(({ settle }) => settle())));
  await pass(5 * MINUTE);
  t.equal(host.calls, 0);
  await pass(MINUTE);
  await until(async () => (await pass(SECOND), (await replicas[0].list()).length === 0));
  t.same(
    host.received.map(({ body }) => /<TxRef>(\w+)/.exec(body)[1]),
    Array.from({ length: 20 }, (_, index) => `R${index}`),
  );
});

t.test('K2 a replica does not by itself send what was kept for another host', needsPostgres, async (t) => {
  const database = await (await postgresFor(t)).database();
  const clock = await database.manualClock();
  const replica = async () => withDeliveries(t, await whenOpen(rig(t, { ...AUTO, ...database.flags }, { clock })));
  const [first, second] = [await replica(), await replica()];
  await first.duringOutage(first.terminal.begin({ reference: 'A' })());
  await first.stop();
  await second.pass(20 * MINUTE);
  t.match([second.host.calls, await second.states()], [0, [/has other hosts/]]);
  t.same([await second.deliver('A'), second.host.calls], [[], 1]);

  await second.duringOutage(second.terminal.begin({ reference: 'B' })());
  await second.restart({ upstream: `${second.host.url},${first.host.url}` });
  await second.pass(10 * MINUTE);
  t.equal(second.host.calls, 2, 'but a new standby is no other host');
});
