// Records this build's store format as a fixture: node test/store/released/record.js FOLDER
// Run it once for each new format, with NEXO_TEST_POSTGRES_BIN set. Never record over a released one.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { withBooks } from '#src/operations/books';
import { operator } from '../../rig/operator.js';
import { startPostgres } from '../../rig/postgres.js';
import { answers, folder, rewrites, rig, startHost, until } from '../../rig/proxy.js';
import { FIXTURE_KEY, fixtureFlags } from './fixture.js';
import { SecurityModule } from '../../rig/security.js';

const target = process.argv[2];
mkdirSync(target);
const cleanUps = [];
const t = { teardown: (cleanUp) => cleanUps.push(cleanUp) };
const keyFile = join(target, 'test-store.key');
writeFileSync(keyFile, `${'5a'.repeat(32)}\n`);

/** Puts one of everything into a store, and gives the messages to try on it later, each with what it must get. */
async function populate(flags, clock) {
  const proxy = await rig(t, { ...fixtureFlags(target), ...flags }, { clock });
  const { terminal, send, host } = proxy;
  const operate = operator(proxy);
  const probes = [];
  const begin = async (mishap, pattern, from = terminal) => {
    const advice = from.begin({ reference: `é${probes.length}` });
    host.next(mishap);
    await send(advice());
    probes.push({ body: advice(1), pattern });
    return advice;
  };
  const answered = await begin(answers('PART'), '<RcncltnId>1</RcncltnId><Rspn>PART');
  await begin(
    rewrites((body) => Buffer.from(`${body}\x01`, 'latin1')),
    '<RcncltnId>2</RcncltnId><Rspn>APPR',
  );
  await begin(dropResponse, '<Rspn>DECL');
  await operate.resolve('processed', 'DECL');
  await begin(dropResponse, '<Rspn>SUSP');
  await begin(
    answers('APPR'),
    '<Rspn>APPR.*<MAC>',
    new Terminal('signed', proxy.clock.wallMs, new SecurityModule(FIXTURE_KEY)),
  );
  for (const body of [answered(), answered(2), terminal.begin({ kind: 'authorisation' })()]) {
    await send(body);
    probes.push({ body, pattern: 'DPMG' });
  }
  await send(terminal.begin()(6));
  await proxy.stop();

  const qospay = new SimulatedQospay();
  const service = await startHost(t, qospay);
  const shop = await rig(
    t,
    { ...proxy.flags, upstream: service.url, protocol: 'qospay', 'qospay.wait': '1s' },
    { host: service, clock: proxy.clock },
  );
  const request = { protocol: 'qospay', path: COLLECT, headers: { Authorization: qospay.logIn() } };
  await shop.send(paymentBody('paid'), request);
  service.next(dropResponse);
  const doubtful = shop.send(paymentBody('doubtful'), request);
  await until(async () => (await operate.list()).some(({ txRef }) => txRef === 'doubtful'));
  shop.clock.advance(1000);
  await doubtful;
  await shop.stop();
  probes.push(
    { ...request, body: paymentBody('paid'), pattern: 'Request accepted' },
    { ...request, body: paymentBody('doubtful', '1'), pattern: 'already exists' },
  );
  const keeper = await rig(t, { ...proxy.flags, delivery: 'manual' }, { host, clock: proxy.clock });
  await host.down();
  const kept = terminal.begin({ reference: 'kept' })();
  await keeper.send(kept);
  await keeper.stop();
  await withBooks(proxy.settings, ({ store }) => store.backend.nextInSequence('COL'));
  return JSON.stringify({ probes, kept, summaries: await operate.find() }, null, 1);
}

const dataDir = folder();
writeFileSync(join(target, 'sqlite.json'), await populate({ dataDir }));
copyFileSync(join(dataDir, 'store.db'), join(target, 'store.db'));

const server = await startPostgres();
const database = await server.database();
const timeFunction = "SELECT pg_get_functiondef('now_ms'::regproc) AS text";
const first = await rig(t, { ...database.flags, 'store.keyFile': keyFile });
await first.stop();
const [{ text: realTime }] = await database.sql(timeFunction);
writeFileSync(
  join(target, 'postgres.json'),
  await populate({ 'store.url': database.url }, await database.manualClock()),
);
await database.sql(realTime);
const dump = join(process.env.NEXO_TEST_POSTGRES_BIN, 'pg_dump');
execFileSync(dump, ['--inserts', '--no-owner', '--file', join(dataDir, 'dump'), database.url]);
writeFileSync(
  join(target, 'postgres.sql'),
  readFileSync(join(dataDir, 'dump'), 'utf8')
    .replace(/^(?:--|\\).*\n/gm, '')
    .replace(/\n{3,}/g, '\n\n'),
);
for (const cleanUp of cleanUps) await cleanUp();
await server.stop();
