import t from 'tap';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { dropResponse } from '#src/simulator/server';
import { operator } from '../rig/operator.js';
import { rig, startHost, until } from '../rig/proxy.js';

/** Makes SQLite fail each change of an entry to `sent`, until the result is called. */
function failMarkingSent({ sql }) {
  sql(`CREATE TRIGGER failing BEFORE UPDATE ON entries WHEN new.state = 'sent' AND old.state <> 'sent'
    BEGIN SELECT RAISE(ABORT, 'disk trouble'); END`);
  return () => sql('DROP TRIGGER failing');
}

/** A payment that is made, but whose response is lost, and which the next two status calls will deny. */
async function deniedPayment(t) {
  const qospay = Object.assign(new SimulatedQospay(), { statusLag: 2 });
  const host = await startHost(t, qospay);
  const proxy = await rig(t, { protocol: 'qospay', 'qospay.wait': '1h' }, { host });
  const { clock, sql, send } = proxy;
  host.next(dropResponse);
  const paying = send(paymentBody('R1'), { path: COLLECT, headers: { Authorization: qospay.logIn() } });
  /** Lets the status call fall due that follows this many absent answers. */
  async function statusCallAfter(absences) {
    const { calls } = host;
    const notes = () => JSON.parse(sql('SELECT poll FROM entries')[0]?.poll ?? null);
    await until(() => notes()?.absences === absences);
    clock.advance(notes().at - clock.wallMs());
    await until(() => (clock.advance(0), host.calls > calls));
  }
  await until(() => host.calls === 1);
  return { ...proxy, qospay, paying, statusCallAfter };
}

const STILL_UNKNOWN = { status: 504, text: /The outcome is not known yet/ };

t.test('Q3 a resend that gets no connection does not tell the caller that nothing was sent', async (t) => {
  const { host, qospay, paying, statusCallAfter } = await deniedPayment(t);
  await statusCallAfter(0);
  host.next((process) => {
    // It takes no new connection, but still gives this answer.
    host.server.close();
    const sent = process();
    return { ...sent, headers: { ...sent.headers, Connection: 'close' } };
  });
  await statusCallAfter(1);
  t.match(await paying, STILL_UNKNOWN);
  t.same([host.calls, qospay.charges], [3, 1]);
});

t.test('Q3 a store that fails does not tell a caller whose payment has left that it was not sent', async (t) => {
  const proxy = await deniedPayment(t);
  const { host, qospay, paying, statusCallAfter, logged } = proxy;
  failMarkingSent(proxy);
  for (const absences of [0, 1]) await statusCallAfter(absences);
  t.match(await paying, STILL_UNKNOWN);
  await logged({ msg: 'the store is failing; advices get 503 and all else passes' });
  t.same([host.calls, qospay.charges], [3, 1]);
});

t.test('H3 H11 an advice that has waited for room is not sent unless the store has it as sent', async (t) => {
  const proxy = await rig(t, { 'limits.advicesInFlight': '1' });
  const { terminal, code, stall, host, sql } = proxy;
  const first = await stall(terminal.begin()());
  const advice = terminal.begin();
  const waiting = code(advice());
  await until(() => sql("SELECT 1 FROM entries WHERE state = 'waiting'").length === 1);
  const repair = failMarkingSent(proxy);
  t.same([await first.finish(), await waiting, host.calls], ['APPR', '502', 1]);
  t.same(await operator(proxy).kinds(), ['undelivered']);
  repair();
  t.same([await code(advice(1)), host.application.booked], ['APPR', 2]);
});
