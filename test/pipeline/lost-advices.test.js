import { once } from 'node:events';
import { readFileSync, readdirSync, renameSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { maskCardNumbers } from '#src/ledger/card-numbers';
import { TEST_PAN, Terminal } from '#src/simulator/terminal';
import { DAY, SECOND } from '../rig/clock.js';
import { runLostAdvices } from '../rig/lost-advices.js';
import { operator } from '../rig/operator.js';
import { needsPostgres, postgresFor } from '../rig/postgres.js';
import { rig, until } from '../rig/proxy.js';

t.test('on SQLite', async (t) => runLostAdvices(t, rig));

t.test('on PostgreSQL', needsPostgres, async (t) => {
  const server = await postgresFor(t);
  runLostAdvices(t, async (t, settings) => {
    const database = await server.database();
    return rig(t, { ...database.flags, ...settings }, { clock: await database.manualClock() });
  });
});

const notesIn = ({ dataDir }) => readdirSync(dataDir).filter((name) => name.startsWith('turned-away'));

t.test('U1 advices that a failing store turned away are listed after a restart, each once', async (t) => {
  const proxy = await rig(t);
  const { terminal, failWrites, flags, metric, clock } = proxy;
  const agent = new Agent({ keepAlive: true });
  t.teardown(() => agent.destroy());
  const send = async (body) => {
    const [response] = await once(request(proxy.proxy.url, { method: 'POST', agent }).end(body), 'response');
    await once(response.resume(), 'end');
  };
  const repair = failWrites('entries');
  for (let sent = 0; sent < 4500; sent += 50) {
    const advices = Array.from({ length: 50 }, () => terminal.begin());
    for (const counter of [0, 1, 2]) await Promise.all(advices.map((advice) => send(advice(counter))));
  }
  await proxy.restart();
  t.notMatch(readFileSync(join(flags.dataDir, notesIn(flags)[0]), 'utf8'), TEST_PAN);
  repair();
  await until(() => (clock.advance(SECOND), notesIn(flags).length === 0));
  t.equal(await metric('worklist_entries', { kind: 'undelivered' }), 4500);
});

t.test('U1 an advice that was noted while the key was away matches by its summary', async (t) => {
  const proxy = await rig(t);
  const { terminal, code, host, flags } = proxy;
  const [answered, delivered, byHand] = [terminal.begin(), terminal.begin(), terminal.begin()];
  await code(answered());
  const key = join(flags.dataDir, 'store.key');
  renameSync(key, `${key}.away`);
  await proxy.restart();
  for (const message of [answered(1), delivered(), byHand()]) t.equal(await code(message), '503');
  t.notMatch(readFileSync(join(flags.dataDir, notesIn(flags)[0]), 'utf8'), /[\da-f]{16}/, 'no hash is written');
  renameSync(`${key}.away`, key);
  await proxy.restart();
  await until(() => notesIn(flags).length === 0);

  const listed = async () => (await operator(proxy).list()).map(({ txRef }) => txRef);
  t.same(await listed(), ['TX000002', 'TX000003']);
  await code(delivered(1));
  t.same(await listed(), ['TX000003']);
  await operator(proxy).resolve('processed');
  t.equal(await code(byHand(1)), 'APPR');
  t.equal(host.calls, 2);
});

t.test('U1 a sale that came while the key was away is not taken for a later one under its numbers', async (t) => {
  const proxy = await rig(t);
  const { code, flags, clock } = proxy;
  const sale = (amount) => new Terminal('POI-0001', clock.wallMs).begin({ amount })();
  const key = join(flags.dataDir, 'store.key');
  renameSync(key, `${key}.away`);
  await proxy.restart();
  t.equal(await code(sale('250.00')), '503');
  renameSync(`${key}.away`, key);
  await proxy.restart();
  await until(() => notesIn(flags).length === 0);
  clock.advance(DAY);
  t.equal(await code(sale('3.10')), 'APPR');
  t.match(await operator(proxy).list(), { length: 1, 0: { kind: 'undelivered', amount: '250.00' } });
});

t.test('U1 a note that the store will not take holds up no other', async (t) => {
  const { terminal, code, sql, failWrites, clock, metric } = await rig(t);
  const repair = failWrites('entries');
  for (let count = 0; count < 30; count++) await code(terminal.begin()());
  sql(`CREATE TRIGGER picky BEFORE INSERT ON entries WHEN new.tx_ref IN ('TX000001', 'TX000009')
    BEGIN SELECT RAISE(ABORT, 'not this one'); END`);
  repair();
  const lists = (count) => async () => (clock.advance(SECOND), (await metric('worklist_entries')) === count);
  await t.resolves(until(lists(28)));
  sql('DROP TRIGGER picky');
  await t.resolves(until(lists(30)));
});

t.test('U5 card numbers in free text are masked', async (t) => {
  for (const [text, masked] of [
    ['card 4111111111111111.', 'card 411111******1111.'],
    ['4111 1111 1111 1111 12 27', '411111******1111 12 27'],
    ['case 77 3782-822463-10005', 'case 77 378282*****0005'],
    ['journal 2027013100000001', 'journal 2027013100000001'],
  ])
    t.equal(maskCardNumbers(text), masked);
});
