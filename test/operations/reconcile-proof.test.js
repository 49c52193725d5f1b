import fc from 'fast-check';
import t from 'tap';
import { InputError } from '#src/operations/input';
import { reconcile } from '#src/operations/reconcile/reconcile';
import { HOUR } from '../rig/clock.js';
import { all } from '../rig/operator.js';
import { rig } from '../rig/proxy.js';
import { bookingHost } from '../rig/sales.js';
import { officeOf } from './office.js';
import { HEADINGS, layoutOf, rowOf, textOf, trade } from './trading.js';

const FILES = Number(process.env.RECONCILE_FILES ?? 300);
const SEED = Number(process.env.RECONCILE_SEED ?? 1);
const MANY_PRICES = Array.from({ length: 4000 }, (_, index) => (1 + index * 0.05).toFixed(2));

/** Gives numbers from 0 to below 1. */
function randomOf(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat(2 ** 30 - 1)), { seed, numRuns: 60_000 });
  return () => numbers.pop() / 2 ** 30;
}

async function opened(t) {
  const proxy = await rig(t, {}, { host: await bookingHost(t) });
  return officeOf(t, proxy);
}

/** The unknown advices that are resolved, each with its finding. */
async function resolutions({ books }, day, text, options) {
  const result = await reconcile(
    books,
    { name: 'day.csv', chunks: [Buffer.from(text)] },
    { ...day.period, ...options },
  );
  const findings = [
    ...(await all(result.findings(books, { finding: 'booked' }))),
    ...(await all(result.findings(books, { finding: 'absent' }))),
  ];
  result.close();
  const rows = new Map((await books.search.byIds(findings.map(({ id }) => id))).map((row) => [row.id, row]));
  const resolved = findings.map(({ id, finding }) => {
    const { arrivedAt, xchgId } = rows.get(id);
    return { finding, of: (arrivedAt < day.period.sinceMs ? day.before : day).advices[xchgId - 1] };
  });
  return { resolved, agreed: result.summary.agreed.count };
}

const share = fc.noBias(fc.nat(999)).map((number) => number / 1000);
const at = (rows, part) => rows[Math.floor(part * rows.length)];
const byCell = (place) => (rows) =>
  rows.toSorted((a, b) => a.cells[place].localeCompare(b.cells[place], 'en', { numeric: true }));
const scrambled = (rows, part) =>
  rows
    .map((row, index) => [(Math.sin(index + part * 1e3) * 1e4) % 1, row])
    .sort(([a], [b]) => a - b)
    .map(([, row]) => row);
const spoilt = (place, spoil) => (rows, part) =>
  rows.map((row, index) =>
    (index + Math.floor(part * 1000)) % 7 === 0 && !row.isSpoilt
      ? { ...row, isSpoilt: true, cells: row.cells.with(place, spoil(row.cells[place])) }
      : row,
  );

/** Each takes the rows, a share from 0 to 1, and the day. */
const ADDITIONS = {
  "yesterday's rows, before": (rows, part, { before }) => [
    ...bookedIn(before).slice(part * before.advices.length),
    ...rows,
  ],
  "a few of yesterday's rows": (rows, part, { before }) => [...rows, ...scrambled(bookedIn(before), part).slice(0, 30)],
  'declined rows': (rows, part, { advices }) =>
    byCell(3)([
      ...rows,
      ...advices
        .filter(({ isBooked }) => !isBooked)
        .map((of) => ({ ...rowOf(of, part < 0.5 ? 'Refusé' : '05'), isDeclined: true })),
    ]),
  'references spoilt': spoilt(1, (ref) => `${ref}-Mar`),
  "only unknowns' references spoilt": (rows) =>
    rows.map((row) =>
      row.of.isUnknown && !row.isSpoilt ? { ...row, isSpoilt: true, cells: row.cells.with(1, '12-Mar') } : row,
    ),
  'terminals spoilt': spoilt(0, (poi) => `T${poi.slice(-3)}`),
};
const ORDERS = {
  'by terminal': byCell(0),
  'by reference': byCell(1),
  'by amount': byCell(5),
  'newest first': (rows) => rows.toReversed(),
  'in no order': scrambled,
};
const LOSSES = {
  'cut anywhere': (rows, part) => rows.slice(0, part * rows.length),
  'cut near its end': (rows, part) => rows.slice(0, -1 - Math.floor(part * 8)),
  'its start cut': (rows, part) => rows.slice(part * part * rows.length),
  'a terminal left out': (rows, part) => rows.filter(({ of }) => of.tx.poi !== at(rows, part).of.tx.poi),
  'an hour left out': (rows, part) => rows.filter(({ of }) => !isWithin(of.soldOn - at(rows, part).of.soldOn, HOUR)),
  'refunds left out': (rows) => rows.filter(({ of }) => of.tx.kind !== 'RFND'),
};

const isWithin = (elapsedMs, limitMs) => elapsedMs >= 0 && elapsedMs < limitMs;
const bookedIn = ({ advices }) => advices.filter(({ isBooked }) => isBooked).map((of) => rowOf(of));
const some = (damages, maxLength) => fc.array(fc.tuple(fc.constantFrom(...Object.keys(damages)), share), { maxLength });
const centsOf = (rows) => rows.reduce((sum, { of }) => sum + Math.round(of.tx.amount * 100), 0);

async function survivesDamage(t, size) {
  const office = await opened(t);
  const random = randomOf(SEED);
  const before = await trade(office, random, size);
  const day = { ...(await trade(office, random, size)), before };
  const whole = bookedIn(day);
  const seen = { booked: 0, absent: 0, stopped: 0 };

  const damage = fc.record({
    steps: fc.tuple(some(ADDITIONS, 2), some(ORDERS, 1), some(LOSSES, 2)).map((steps) => steps.flat()),
    cutBytes: fc.constantFrom(0, 0, 0, 1, 2, 5, 7, 9, 14, 40),
    hasTime: fc.boolean(),
    hasControlTotals: fc.constantFrom(false, false, false, true),
  });
  const property = fc.asyncProperty(damage, async ({ steps, cutBytes, hasTime, hasControlTotals }) => {
    const ways = { ...ADDITIONS, ...ORDERS, ...LOSSES };
    const rows = steps.reduce((left, [name, part]) => (left.length > 0 ? ways[name](left, part, day) : left), whole);
    const text = textOf(rows);
    const control = hasControlTotals && {
      expectRows: String(whole.length),
      expectTotal: (centsOf(whole) / 100).toFixed(2),
    };
    const options = { layout: layoutOf(hasTime), ...control };
    const { resolved = [], agreed } = await resolutions(
      office,
      day,
      text.slice(0, text.length - cutBytes),
      options,
    ).catch((error) => {
      if (!(error instanceof InputError)) throw error;
      seen.stopped += 1;
      return {};
    });

    // A row that has lost more than its line break is lost.
    const left = new Set((cutBytes > 1 ? rows.slice(0, -1) : rows).map(({ of }) => of));
    // A host may leave out a sale together with its reversal, so their rows show nothing either.
    const losesOnlyUnknowns = whole.every(({ of }) => left.has(of) || of.isUnknown || of.isReversed);
    for (const { finding, of } of resolved) {
      seen[finding] += 1;
      if (of.isBooked === (finding === 'booked')) continue;
      if (finding === 'absent' && !left.has(of) && losesOnlyUnknowns && !hasControlTotals) continue;
      // It takes three rows that agree to show how a booking reads.
      if (finding === 'booked' && agreed < 3 && rows.some(({ isDeclined }) => isDeclined)) continue;
      throw new Error(`${finding}: ${HEADINGS} ${rowOf(of).cells}`);
    }
  });
  await t.resolves(fc.assert(property, { seed: SEED, numRuns: FILES }));
  t.ok(seen.booked > FILES && seen.absent > FILES && seen.stopped > 0, JSON.stringify(seen));
}

t.test('U6 however the file is damaged, no resolution is wrong', async (t) => {
  await t.test('busy terminals with few prices', (t) => survivesDamage(t, { terminals: 12, sales: 25, unknown: 0.1 }));
  // Here a terminal's own witnesses show little.
  await t.test('quiet terminals', (t) =>
    survivesDamage(t, { terminals: 150, sales: 2, unknown: 0.2, prices: MANY_PRICES }),
  );
});

t.test('U6 the whole file of an ordinary day settles 95% of its unknowns', async (t) => {
  const office = await opened(t);
  const day = await trade(office, randomOf(SEED), { terminals: 200, sales: 50, unknown: 0.02, prices: MANY_PRICES });
  const unknowns = day.advices.filter(({ isUnknown }) => isUnknown).length;
  for (const [name, order] of Object.entries({ 'by time': (rows) => rows, ...ORDERS })) {
    const { resolved } = await resolutions(office, day, textOf(order(bookedIn(day), 0)), { layout: layoutOf(false) });
    t.ok(resolved.length >= 0.95 * unknowns, `${name}: ${resolved.length} of ${unknowns}`);
    t.same(
      resolved.filter(({ finding, of }) => of.isBooked !== (finding === 'booked')),
      [],
    );
  }
});
