// A month of mixed traffic. What the report says is compared with the books that the host has kept by itself.
import fc from 'fast-check';
import t from 'tap';
import { report } from '#src/operations/report';
import { resolveAll } from '#src/operations/resolve';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { DAY } from '../rig/clock.js';
import { all, operator } from '../rig/operator.js';
import { answers, rejects, until } from '../rig/proxy.js';
import { advice, batch, bookingHost, cancellationOf, checked, reversalOf, transaction } from '../rig/sales.js';
import { ALICE, onBothStores } from './office.js';

const [DAYS, SALES_A_DAY, REFERENCES] = [30, Number(process.env.MONTH_SALES_A_DAY ?? 12), 7];
const TERMINALS = [
  { poi: '0042', currency: 'EUR' },
  { poi: '42', currency: '978' },
  { poi: 'UK-1', currency: 'GBP' },
];

function chance(seed) {
  const draws = fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed, numRuns: 20 * DAYS * SALES_A_DAY });
  const below = (limit) => draws.pop() % limit;
  return { below, oneOf: (...choices) => choices[below(choices.length)] };
}

/** Sends the month. Gives each exchange, with the number of its further copies. */
async function trade({ send, host, clock, ...proxy }, { below, oneOf }, endOfDay) {
  const exchanges = [];
  const counters = new Map(TERMINALS.map(({ poi }) => [poi, { refs: 0, exchanges: 0 }]));
  const batches = { count: 0, entries: 0 };
  const exchange = async (tx) => {
    const id = String(++counters.get(tx.poi).exchanges % 1000);
    const transmit = advice(tx, { exchange: id, version: oneOf(4, 8, 13) });
    const fate = oneOf('lost response', 'lost request', 'refused', 'TECH', ...Array(16).fill('answered'));
    const mishap = {
      'lost response': dropResponse,
      'lost request': dropRequest,
      refused: rejects('UNPR'),
      TECH: (_, received) => answers('TECH')(() => new host.application.constructor().process(received)),
    }[fate];
    if (mishap) host.next(mishap);
    await send(transmit());
    const copies = oneOf(0, 0, 1, 1, 2, 5);
    for (let counter = 1; counter <= copies; counter++) await send(transmit(counter));
    exchanges.push({ tx, id, fate, copies, name: `${tx.poi} ${tx.ref} ${tx.time} ${id}` });
  };
  for (let day = 0; day < DAYS; day++) {
    const toBatch = [];
    for (let count = 0; count < SALES_A_DAY; count++) {
      const terminal = oneOf(...TERMINALS);
      const ref = () => String(++counters.get(terminal.poi).refs % REFERENCES);
      const cents = 100 + below(20_000);
      const amount = oneOf((cents / 100).toFixed(2), String(cents / 100));
      const sale = transaction({ ...terminal, ref: ref(), amount });
      const story = oneOf(
        ...Array(4).fill([sale]),
        [{ ...sale, tip: '1.00' }],
        [sale, { ...sale, amount: ((cents + 150) / 100).toFixed(2), tip: '1.50' }],
        [{ ...sale, kind: 'RFND' }],
        [{ ...sale, kind: 'BALC' }],
        [{ ...sale, success: false }],
        [{ ...sale, success: false, forced: true }],
        [sale, reversalOf(sale)],
        [sale, cancellationOf(sale, { ref: ref() })],
        [sale, sale],
        [{ ...sale, function: 'CMPV', capture: false }],
      );
      for (const tx of story) await exchange(tx);
      if (story[0].capture === false || (story.length === 1 && below(8) === 0)) toBatch.push(story[0]);
    }
    const offline = transaction({ ...TERMINALS[0], ref: String(day % REFERENCES) });
    await send(batch([...toBatch, offline], oneOf(2, 7, 15)));
    batches.count += 1;
    batches.entries += toBatch.length + 1;
    await checked({ clock, ...proxy });
    if (day < DAYS - 3) await endOfDay(exchanges);
    clock.advance(DAY);
  }
  return { exchanges, batches };
}

/** Cents by currency. */
function centsOf(items) {
  const sums = {};
  for (const { cents, currency, times = 1 } of items)
    if (times > 0) sums[currency] = (sums[currency] ?? 0) + cents * times;
  return sums;
}
const inCents = ({ amounts } = { amounts: {} }) =>
  Object.fromEntries(Object.entries(amounts).map(([currency, amount]) => [currency, Math.round(amount * 100)]));

const TYPES = ['sale', 'refund', 'reversal', 'cancellation', 'failed', 'no_money'];
const byType = (valueOf) => Object.fromEntries(TYPES.map((type) => [type, valueOf(type)]));

onBothStores(t, (t, office) => {
  for (const mode of ['enforce', 'observe']) {
    t.test(`M1 to M4 a month's report in ${mode} mode equals the host's books to the cent`, async (t) => {
      const host = await bookingHost(t);
      const ledger = host.application;
      ledger.declines = ({ cents }) => cents % 11 === 0;
      const proxy = await office(t, { mode }, { host });
      const { books } = proxy;
      const operate = operator(proxy);
      const nameOf = ({ poi, txRef, txTime, xchgId }) => `${poi} ${txRef} ${txTime} ${xchgId}`;
      const bookingsOf = (name) => ledger.books.filter(({ sale, exchange }) => `${sale} ${exchange}` === name);

      // The back office settles each day's unknowns by the host's books, but not those of the last days.
      const resolved = new Set();
      const { exchanges, batches } = await trade(proxy, chance(7), async () => {
        for (const line of await operate.list({ kind: 'unknown' })) {
          const [isBooked, retentionMs] = [bookingsOf(nameOf(line)).length > 0, proxy.settings.retention];
          const resolution = isBooked
            ? { action: 'processed', code: 'APPR', retentionMs }
            : { action: 'not_processed' };
          await all(resolveAll(books, [line.id], { resolution, ...ALICE }));
          resolved.add(nameOf(line));
        }
      });
      const isInDoubt = ({ fate, name }) => fate.startsWith('lost') && !resolved.has(name);
      const doubles = exchanges.flatMap((it) => {
        const [booking, ...further] = bookingsOf(it.name);
        if (!booking || !booking.captures) return [];
        // Enforcing, the host would have booked each copy that it never got. Observing, it has booked them.
        if (mode === 'enforce') {
          const times = it.copies - Number(it.fate === 'refused');
          return isInDoubt(it) && booking.type === 'sale' ? [] : { ...booking, times };
        }
        // Of the copy that followed a lost try, the proxy cannot know whether it was the first.
        return {
          ...booking,
          times: further.length - Number(it.fate === 'lost response' && it.copies > 0 && booking.type === 'sale'),
        };
      });
      const expected = byType((type) => centsOf(doubles.filter((it) => it.type === type)));
      t.ok(
        TYPES.every((type) => expected[type].EUR > 0) && expected.sale.GBP > 0,
        'the month has doubles of each type',
      );

      await proxy.stop();
      const result = await until(() => report(books, {}));
      const copies = result[mode === 'enforce' ? 'stopped' : 'wouldStop'];
      t.same(inCents(copies), expected.sale, 'booked sales');
      // Other types stand beside them whether or not their outcome is known.
      const doubted = exchanges.filter((it) => isInDoubt(it) && it.copies > 0);
      const beside = (type) =>
        doubted.flatMap(({ tx, name, copies, fate }) => {
          const probe = new ledger.constructor();
          probe.process({ body: advice(tx)() });
          const [would] = probe.books;
          const isCounted =
            bookingsOf(name).length > 0 && type !== 'sale' && (mode === 'enforce' || fate === 'lost response');
          const times = mode === 'enforce' ? copies : Number(!ledger.declines(would));
          return would.type === type && would.captures && !isCounted ? { ...would, times } : [];
        });
      t.same(inCents(copies.unknown), centsOf(beside('sale')), 'sales in doubt');
      t.same(
        byType((type) => inCents(copies.byType[type])),
        byType((type) =>
          centsOf([...doubles.filter((it) => it.type === type), ...(type === 'sale' ? [] : beside(type))]),
        ),
        'each type',
      );
      t.hasStrict(result, { advices: exchanges.length, highestCounter: 5, batches });

      if (mode === 'observe') return;
      // Each booking past a sale's first is on the worklist, and nothing else is, but for what is still in doubt.
      const seen = new Set();
      const inDoubt = new Set(exchanges.filter(isInDoubt).map(({ tx }) => `${tx.poi} ${tx.ref} ${tx.time}`));
      const twice = ledger.books.filter(({ sale, type, cents, captures }) => {
        const name = `${sale} ${type} ${cents}`;
        return (
          captures &&
          !['failed', 'no_money'].includes(type) &&
          seen.has(name) === !!seen.add(name) &&
          !inDoubt.has(sale)
        );
      });
      const listed = await operate.list({ kind: 'doubled' });
      const sure = listed.filter(({ poi, txRef, txTime }) => !inDoubt.has(`${poi} ${txRef} ${txTime}`));
      t.ok(twice.length > 10);
      t.same(
        sure.map(({ poi, txRef, txTime, amount }) => `${poi} ${txRef} ${txTime} ${Math.round(amount * 100)}`).sort(),
        twice.map(({ sale, cents }) => `${sale} ${cents}`).sort(),
      );
      const moneyOf = ({ amount, currency }) => ({
        cents: Math.round(amount * 100),
        currency: currency.replace('978', 'EUR'),
      });
      t.same(inCents(result.open.doubled), centsOf(listed.filter(({ type }) => type === 'sale').map(moneyOf)));
    });
  }
});
