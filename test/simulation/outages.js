import { LegacyHost } from '#src/simulator/host';
import { Terminal } from '#src/simulator/terminal';
import { SECOND } from '../rig/clock.js';
import { replied } from './fleet.js';
import { frontOf, post, text } from './sales.js';

const OUTAGES = ['hosts that are down', 'hosts that refuse', 'hosts that are slow', 'stores that are down'];
const RETRANSMIT_MS = 5 * SECOND;
const MAX_COUNTER = 200;

/**
 * Outages and nothing else, so that no outcome is ever in doubt. Terminals retransmit until they are answered or
 * rejected. A seed gives the same sales and outages with a proxy and with none.
 */
export async function simulateOutages(world, count, mode) {
  world.turbulence = 0;
  const outages = Array.from({ length: 4 }, () => {
    const fromMs = world.between(0, 120 * SECOND);
    return { kind: world.pick(OUTAGES), fromMs, untilMs: fromMs + world.between(10 * SECOND, 70 * SECOND) };
  });
  const sales = Array.from({ length: count }, (_, index) => ({
    reference: `A${index}`,
    atMs: world.between(0, 150 * SECOND),
    version: world.pick([6, 12, 12]),
    bookings: 0,
  }));
  const isOn = (kind) => outages.some((it) => it.kind === kind && it.fromMs <= world.now && world.now < it.untilMs);

  const books = new LegacyHost();
  function host({ body }) {
    const after = (ms, ending) => world.pause(ms).then(ending);
    if (isOn('hosts that are down'))
      return { contacted: false, ending: after(1, () => ({ kind: 'unsent', cause: 'refused' })) };
    if (isOn('hosts that refuse'))
      return { contacted: true, ending: after(1, () => replied({ status: 429, body: 'busy' })) };
    sales[text(String(body), 'TxRef').slice(1)].bookings += 1;
    const response = books.process({ body });
    return { contacted: true, ending: after(isOn('hosts that are slow') ? 3 * SECOND : 20, () => replied(response)) };
  }

  const front = frontOf(world, host, mode);
  function followSchedule() {
    front.disk.isDown &&= isOn('stores that are down');
    front.disk.isGoingDown = isOn('stores that are down') && !front.disk.isDown;
  }
  for (const { kind, fromMs, untilMs } of front.disk ? outages : []) {
    world.count(kind);
    for (const ms of [fromMs, untilMs]) world.clock.after(ms, followSchedule);
  }

  async function advise({ reference, atMs, version }) {
    await world.pause(atMs);
    const advice = new Terminal(reference, world.trueDateMs).begin({ reference, version });
    for (let counter = 0; counter <= MAX_COUNTER; counter++) {
      const interval = world.pause(RETRANSMIT_MS);
      const reply = await Promise.race([post(front, advice(counter)), interval]);
      if (/>APPR<|<RjctRsn>/.test(reply?.body ?? '')) return;
      await interval;
    }
  }
  await Promise.all(sales.map(advise));
  world.count('advices', count);
  return sales;
}

export function compareOutages(world, sales, salesWithNoProxy) {
  for (const [index, { reference, bookings }] of sales.entries()) {
    world.check(bookings > 0 || salesWithNoProxy[index].bookings === 0, 'no outage costs a sale', reference);
    world.check(bookings < 2, 'no outage doubles a sale', reference);
  }
}
