import t from 'tap';
import { loadSettings } from '#src/config/load';
import { dropResponse } from '#src/simulator/server';
import { MINUTE, SECOND } from '../../rig/clock.js';
import { operator } from '../../rig/operator.js';
import { rig, startHost, until } from '../../rig/proxy.js';

const json = (body, status = 200) => ({ status, headers: {}, body: JSON.stringify(body) });
const ABSENT = json({ outcome: 'absent' });

async function unknownAdvice(t, settings, transaction) {
  const lookUp = await startHost(t, { process: () => json({}, 500) });
  const proxy = await rig(t, { statusUrl: `${lookUp.url}/advices/{poi}/{function}/{xchgId}?ref={txRef}`, ...settings });
  const advice = proxy.terminal.begin(transaction);
  proxy.host.next(dropResponse);
  await proxy.code(advice());
  const notes = () => JSON.parse(proxy.sql('SELECT poll FROM entries')[0].poll);
  await until(notes);
  /** Lets the next status call fall due, answers it, and gives the pause before it. */
  async function poll(answer) {
    const before = proxy.sql('SELECT revision FROM entries')[0].revision;
    const pauseMs = notes().at - proxy.clock.wallMs();
    lookUp.next(() => answer);
    proxy.clock.advance(pauseMs);
    // The turn is booked in one write, and its finding recorded in the next.
    // A write shows in the file before the poller has set its next timer, so each wait also runs what is overdue.
    await until(() => (proxy.clock.advance(0), proxy.sql('SELECT revision FROM entries')[0].revision === before + 2));
    return pauseMs;
  }
  return { ...proxy, lookUp, advice, poll, operate: operator(proxy) };
}

t.test('U3 calls follow the schedule, across a restart, until the advice is found processed', async (t) => {
  const { poll, lookUp, restart, code, advice, operate, host } = await unknownAdvice(t, {}, { reference: 'a/b?c é' });
  const pauses = [];
  for (const answer of [
    json({}, 404),
    json({ outcome: 'absent' }, 404),
    json({ outcome: 'processed' }),
    json({ outcome: 'processed', rspn: 'SUSP' }),
  ]) {
    pauses.push(await poll(answer));
  }
  await restart();
  t.equal(await code(advice(1)), 'SUSP');
  pauses.push(await poll(json({ outcome: 'processed', rspn: 'DECL' })));
  for (const [index, seconds] of [5, 15, 30, 60, 60].entries())
    t.ok(Math.abs(pauses[index] - seconds * SECOND) <= seconds * 100, `${pauses[index]} ms`);
  t.equal(lookUp.received[0].path, '/advices/POI-0001/FCMV/1?ref=a%2Fb%3Fc%20%C3%A9');
  t.same([await code(advice(2)), host.calls], ['DECL', 1]);
  t.match(await operate.find(), [{ kind: null, audit: [{ by: 'statusUrl', action: 'processed' }] }]);
});

t.test('U3 a call that a stop cuts short is made again at the next start', async (t) => {
  const { clock, lookUp, restart, operate } = await unknownAdvice(t, { 'poll.after': '[1m, 1h]' });
  lookUp.stallNext();
  clock.advance(2 * MINUTE);
  await until(() => (clock.advance(0), lookUp.calls === 1));
  lookUp.next(() => json({ outcome: 'processed', rspn: 'APPR' }));
  await restart();
  await until(async () => (clock.advance(0), (await operate.kinds()).length === 0));
  t.equal(lookUp.calls, 2);
});

t.test('U3 absent counts only twice in a row, and only once the hold has passed', async (t) => {
  const { poll, code, advice, operate, host } = await unknownAdvice(t, { hold: '1m', 'poll.after': '20s' });
  for (const answer of [ABSENT, ABSENT, json({}, 503), ABSENT, json({}, 503), ABSENT]) await poll(answer);
  t.same(await operate.kinds(), ['unknown']);
  t.ok((await poll(ABSENT)) <= 5.5 * SECOND, 'confirmed after the short pause');
  t.same([await operate.kinds(), await code(advice(1)), host.calls], [['undelivered'], 'APPR', 2]);
});

t.test('U3 polling gives up, and the advice stays on the worklist', async (t) => {
  const { poll, clock, lookUp, operate } = await unknownAdvice(t, { 'poll.after': '[1m]', 'poll.giveUp': '150s' });
  for (const _ of [1, 2]) await poll(json({}, 500));
  clock.advance(60 * MINUTE);
  t.same([await operate.kinds(), lookUp.calls], [['unknown'], 2]);
});

t.test('U3 no more than eight calls are made at once', async (t) => {
  const { terminal, code, host, lookUp, clock, sql } = await unknownAdvice(t);
  for (let sent = 0; sent < 22; sent++) {
    if (sent % 2) host.next(dropResponse);
    await code(terminal.begin()());
  }
  await until(() => sql('SELECT 1 FROM entries WHERE poll IS NOT NULL').length === 12);
  const waiting = [];
  lookUp.usually = () => new Promise((resolve) => waiting.push(resolve));
  clock.advance(6 * SECOND);
  await until(() => (clock.advance(0), waiting.length === 8));
  await code(terminal.begin()());
  t.equal(lookUp.calls, 8);
  for (const resolve of waiting) resolve(json({}, 500));
  await until(() => (clock.advance(0), lookUp.calls === 12));
});

t.test('U3 the URL must tell a reversal from its sale', async (t) => {
  for (const statusUrl of [
    'http://h/{poi}/{txRef}',
    'http://h/{function}/{xchgId}/{pan}',
    'http://{poi}/{function}/{xchgId}',
    'h/{function}/{xchgId}',
  ]) {
    t.throws(() => loadSettings({ flags: { statusUrl } }), /statusUrl: expected/);
  }
});
