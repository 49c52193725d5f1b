import t from 'tap';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { dropResponse } from '#src/simulator/server';
import { ManualClock, SECOND } from '../../rig/clock.js';
import { needsPostgres, postgresFor, whenOpen } from '../../rig/postgres.js';
import { rig, startHost, until } from '../../rig/proxy.js';

t.test('Q4 a late absent answer does not outweigh what another replica has heard since', needsPostgres, async (t) => {
  const database = await (await postgresFor(t)).database();
  const qospay = Object.assign(new SimulatedQospay(), {
    refusesReusedReferences: false,
    nextStatus: 'PENDING',
    statusLag: 2,
  });
  const host = await startHost(t, qospay);
  const settings = { ...database.flags, protocol: 'qospay', 'qospay.wait': '1h' };
  // The first replica has a clock of its own, so that it can stand still while the other goes on.
  const [clock, ownClock] = [await database.manualClock(), new ManualClock()];
  const paused = await whenOpen(rig(t, settings, { host, clock: ownClock }));
  const other = await whenOpen(rig(t, settings, { host, clock }));
  const headers = { Authorization: qospay.logIn() };
  const pay = (replica) => replica.send(paymentBody('R1'), { path: COLLECT, headers });
  const posts = () => host.received.filter(({ method }) => method === 'POST').length;
  const entry = async () => (await database.sql('SELECT state, poll FROM entries'))[0];
  /** Moves these clocks to the time of the next status call, and resolves once the host has it. */
  async function nextCall(...clocks) {
    const { calls } = host;
    const { at } = JSON.parse(await until(async () => (await entry())?.poll));
    const pauseMs = Math.max(0, at - clock.wallMs());
    for (const each of clocks) each.advance(pauseMs);
    await until(() => host.calls > calls || void clocks.at(-1).advance(1));
  }
  const noted = (name, value) => until(async () => JSON.parse((await entry()).poll)?.[name] === value);

  host.next(dropResponse);
  const first = pay(paused);
  await nextCall(clock, ownClock);
  await noted('absences', 1);
  const secondAbsent = host.stallNext();
  await nextCall(clock, ownClock);

  const retry = pay(other);
  await until(async () => (await database.sql('SELECT FROM tallies WHERE retransmissions = 1')).length === 1);
  await nextCall(clock);
  await noted('exists', true);

  secondAbsent.release();
  // A replica that finds its call overtaken sets a timer to look at the entry again at once.
  await until(() => posts() > 1 || ownClock.nextMs === ownClock.monotonicMs());
  t.same([posts(), qospay.charges], [1, 1]);
  qospay.transactions.get('R1').status = 'SUCCESSFUL';
  await nextCall(clock);
  t.match(await retry, { status: 200, headers: { 'nexo-once-source': 'status' } });
  let answer;
  void first.then((got) => (answer = got));
  await until(() => (ownClock.advance(SECOND / 10), answer));
  t.same([answer.status, qospay.charges], [200, 1]);
});
