import { randomBytes } from 'node:crypto';
import t from 'tap';
import { SECOND } from '../rig/clock.js';
import { field, rig, until } from '../rig/proxy.js';

t.test('H3 an advice that cannot be recorded is not sent, and recovery needs no restart', async (t) => {
  const { terminal, code, send, host, failWrites, metric, clock, sql } = await rig(t);
  const [advice, givenUp] = [terminal.begin(), terminal.begin()];
  const repair = failWrites('entries');
  t.equal(await code(givenUp()), '503');
  const retransmission = advice(1);
  t.match(await send(retransmission), { status: 503, headers: { 'retry-after': '5' } });
  t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
  await until(() => sql('SELECT * FROM request_marks').length === 1);
  t.equal(await metric('degraded'), 1, 'a mark that is written meanwhile does not end the fault');
  t.equal(host.calls, 1);
  repair();
  t.equal(await code(retransmission), 'APPR');
  t.equal(await metric('degraded'), 0);
  await until(async () => (clock.advance(SECOND), (await metric('worklist_entries', { kind: 'undelivered' })) === 1));
});

t.test('H3 a response that cannot be stored still reaches the POI, and is written later', async (t) => {
  const { terminal, send, failWrites, clock, sql, restart, host } = await rig(t);
  const advice = terminal.begin();
  const repair = failWrites('responses');
  t.equal((await send(advice())).code, 'APPR');
  t.equal((await send(advice(1))).code, '503', 'nothing is replayed that a crash could still lose');
  repair();
  await until(() => (clock.advance(SECOND), sql('SELECT id FROM responses').length === 1));
  await restart();
  t.same([field(await send(advice(2)), 'RcncltnId'), host.calls], ['1', 1]);
});

t.test('I3 D4 a full store refuses new advices, evicts none, and drops the marks of requests first', async (t) => {
  const { terminal, code, host, metric, clock, sql } = await rig(t, { 'store.maxSize': '1MiB' });
  const first = terminal.begin();
  await code(first());
  await code(terminal.begin({ kind: 'authorisation' })());
  const usually = host.usually;
  host.usually = (process) => ({
    ...process(),
    body: `<AccptrCmpltnAdvcRspn><CmpltnAdvcRspn>${randomBytes(20_000).toString('hex')}</CmpltnAdvcRspn></AccptrCmpltnAdvcRspn>`,
  });
  await until(async () => (await code(terminal.begin()())) === '503');
  host.usually = usually;
  const { calls } = host;
  t.same([await code(terminal.begin()()), await code(first(1)), host.calls], ['503', 'APPR', calls]);
  t.equal(await code(terminal.begin({ kind: 'authorisation' })()), 'APPR');
  t.equal(await metric('degraded'), 1);
  await until(() => (clock.advance(SECOND), sql('SELECT * FROM request_marks').length === 0));
  await until(async () => (await metric('dropped_marks_total')) >= 2);
});
