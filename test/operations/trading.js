// Days of trade through a real proxy, with what the host truly booked of each.
import { dropRequest, dropResponse } from '#src/simulator/server';
import { DAY, HOUR, MINUTE } from '../rig/clock.js';
import { advice, reversalOf, transaction } from '../rig/sales.js';

/** Few, so that a reference that comes round again often has the same amount. */
const PRICES = ['2.50', '3.10', '4.00', '9.99', '12.50', '20.00', '45.90', '120.00', '250.00', '1045.90'];
const OPEN_MS = 12 * HOUR;

/**
 * Terminals restart their references each day. `unknown` is the share of advices that get no answer, of which the host
 * books half. Gives the day's period, and its advices in the order of time, each with whether the host booked it.
 */
export async function trade({ send, host, clock, idle }, random, { terminals, sales, unknown, prices = PRICES }) {
  const sinceMs = clock.wallMs();
  const pick = (list) => list[Math.floor(random() * list.length)];
  const turns = Array.from({ length: terminals * sales }, (_, index) => [random(), index % terminals]);
  const counters = Array(terminals).fill(0);
  const made = [];
  const booksBefore = host.application.books.length;
  const together = [];
  const flush = () => Promise.all(together.splice(0).map((message) => send(message)));
  let sentAt = sinceMs;
  for (const [moment, terminal] of turns.sort(([a], [b]) => a - b)) {
    const soldOn = sinceMs + HOUR + Math.floor(moment * OPEN_MS);
    if (soldOn - sentAt > MINUTE) {
      await flush();
      clock.advance(soldOn - sentAt);
      sentAt = soldOn;
    }
    const chance = random();
    const sale = transaction({
      poi: String(451_200 + terminal).padStart(8, '0'),
      ref: String((counters[terminal] += 1)),
      time: new Date(soldOn).toISOString(),
      amount: pick(prices),
      kind: chance < 0.06 ? 'RFND' : 'CRDP',
    });
    for (const tx of chance > 0.98 ? [sale, reversalOf(sale)] : [sale]) {
      const mishap = random() < unknown && pick([dropRequest, dropResponse]);
      const exchange = String(made.push({ tx, soldOn, isUnknown: Boolean(mishap), isReversed: chance > 0.98 }));
      if (mishap) await flush();
      if (mishap) host.next(mishap);
      together.push(advice(tx, { exchange })());
      if (mishap) await flush();
    }
  }
  await flush();
  await idle();
  clock.advance(sinceMs + DAY - clock.wallMs());
  const booked = new Set(host.application.books.slice(booksBefore).map(({ exchange }) => Number(exchange)));
  const advices = made.map((each, index) => ({ ...each, isBooked: booked.has(index + 1) }));
  return { period: { sinceMs, untilMs: sinceMs + DAY }, advices };
}

export const HEADINGS = ['Till', 'Ref', 'Kind', 'When', 'Status', 'Total', 'Ccy'];

export function rowOf(of, status = 'OK') {
  const { poi, ref, time, amount, kind, reversal } = of.tx;
  const type = reversal ? 'REV' : kind === 'RFND' ? 'REFUND' : 'SALE';
  return { of, cells: [poi, ref, type, time.slice(0, 19), status, amount, 'EUR'] };
}

export const textOf = (rows) => [HEADINGS, ...rows.map(({ cells }) => cells)].map((row) => `${row.join()}\n`).join('');

export const layoutOf = (hasTime) => ({
  columns: `poi=Till,txRef=Ref,amount=Total,type=Kind${hasTime ? ',time=When' : ''}`,
  reversalTypes: 'REV',
  refundTypes: 'REFUND',
});
