// Sales take random courses, and what the console says of each is held against the host's own books.
import fc from 'fast-check';
import t from 'tap';
import { dropRequest, dropResponse } from '#src/simulator/server';
import { operator } from '../rig/operator.js';
import { answers } from '../rig/proxy.js';
import { advice, batch, bookingHost, cancellationOf, checked, reversalOf, transaction } from '../rig/sales.js';
import { backOffice } from './rig.js';

const SEED = Number(process.env.SEED ?? 28);
const SALES = Number(process.env.SALES ?? 150);
const MISHAPS = { none: undefined, dropResponse, dropRequest, declined: answers('DECL'), tech: answers('TECH') };

const mostly = (usual, ...others) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: 2 }, { arbitrary: fc.constantFrom(...others), weight: 1 });
const fate = fc.constantFrom('none', 'none', 'unsent', 'unsent', ...Object.keys(MISHAPS));
const step = fc.record({
  what: fc.constantFrom('sale', 'sale', 'reversal', 'reversal', 'cancellation', 'retransmit', 'resolve', 'resolve'),
  isInBatch: mostly(false, true),
  amount: mostly('42.50', '42.5', '47.50'),
  id: mostly('same', 'padded', 'own'),
  fate,
});
const courses = fc.sample(fc.record({ fate, steps: fc.array(step, { maxLength: 4 }) }), { seed: SEED, numRuns: SALES });

function messageOf(sale, { what, amount, id }) {
  if (what === 'cancellation') return cancellationOf(sale, { amount });
  const ids = { same: {}, padded: { ref: `00${sale.ref}` }, own: { ref: `9${sale.ref}`, original: sale } }[id];
  return what === 'sale' ? { ...sale, amount, ...ids } : reversalOf(sale, { amount, ...ids });
}

function describe({ what, isInBatch, amount, id, fate: how }) {
  return /^re[ts]/.test(what) ? what : [what, amount, id, isInBatch ? 'batch' : how].join(' ');
}

t.test(`no verdict and no task goes against the host's books (seed ${SEED})`, async (t) => {
  const { proxy, user } = await backOffice(t, {}, { host: await bookingHost(t) });
  const { books } = proxy.host.application;
  const send = async (message, mishap) => {
    if (mishap) proxy.host.next(mishap);
    const { length } = books;
    await proxy.send(message);
    if (mishap === MISHAPS.declined || mishap === MISHAPS.tech) books.length = length;
    proxy.clock.advance(10);
  };

  const played = [];
  for (const [place, course] of courses.entries()) {
    const sale = transaction({ poi: `T${place}`, ref: '412' });
    const firstBooking = books.length;
    const batched = new Set();
    let last;
    const transmit = async (tx, how) => {
      const exchange = String((last?.number ?? 0) + 1);
      last = { next: advice(tx, { exchange }), number: Number(exchange), counter: 0 };
      await send(last.next(how === 'unsent' ? 6 : undefined), MISHAPS[how]);
    };
    const lines = () => operator(proxy).find({ poi: sale.poi });
    await transmit(sale, course.fate);
    for (const each of course.steps) {
      if (each.what === 'retransmit') await send(last.next(++last.counter));
      else if (each.what === 'resolve') {
        // The clerk looks in the host's books, and says what is there.
        const open = (await lines()).find(({ kind }) => kind === 'unknown');
        const isThere = books.slice(firstBooking).some(({ exchange }) => exchange === open?.xchgId);
        if (open) await user.resolve(isThere ? 'processed' : 'not_processed', open.id);
        proxy.clock.advance(10);
      } else if (!each.isInBatch) await transmit(messageOf(sale, each), each.fate);
      // The proxy does not notice a batch that is sent twice.
      else if (!batched.has(each.what) && batched.add(each.what)) await send(batch([messageOf(sale, each)]));
    }
    played.push({ course, sale, lines, booked: books.slice(firstBooking) });
  }
  await checked(proxy);

  const [seen, wrong] = [new Set(), []];
  for (const { course, sale, lines, booked } of played) {
    const { id, verdict } = (await lines()).reduce((one, other) => (one.id < other.id ? one : other));
    const isOwn = (booking) => booking.type === 'sale' && / 0*412 /.test(booking.sale);
    const sales = booked.filter(isOwn);
    const back = booked.filter(({ type }) => type !== 'sale');
    const isUndoneLast = booked.findLastIndex(({ type }) => type !== 'sale') > booked.findLastIndex(isOwn);
    const wasTakenBack = course.steps.some(({ what }) => what === 'reversal' || what === 'cancellation');
    // Money that goes back may be that of a further sale, which names this one.
    const hasFurther = course.steps.some(({ what, id: ids }) => what === 'sale' && ids === 'own');
    const [story, todo] = (await user.get(`/advices/${id}`)).words.split('What is left to do');
    const told = (type, task) =>
      todo.split(new RegExp(`Undelivered (?:Entry \\d+, the (?:${type})\\. )?${task}`)).length - 1;
    const ofSale = (task) => (hasFurther ? 0 : told('sale', task));
    const ofUndoing = (task) => told('reversal|cancellation', task) - told('none', task);
    const holds = {
      booked_once: sales.length === 1 && sales[0].cents === 4250 && (back.length === 0 || hasFurther),
      booked_twice: sales.length > 1,
      reversed:
        sales.length <= 1 &&
        isUndoneLast &&
        (!story.includes('was reversed. ') || back.some(({ cents }) => cents === 4250)),
      declined: sales.length === 0,
      not_booked: sales.length === 0,
      not_known: course.steps.length > 0 || course.fate.startsWith('drop'),
    }[verdict];
    const faults = [
      !holds && `is ${verdict}`,
      ofSale('Have the host book it') > Number(sales.length + back.length === 0) && 'is to be booked',
      ofSale('Do not book it, given') > 0 && sales.length === 0 && !wasTakenBack && 'is to be dropped',
      !hasFurther &&
        ofUndoing('Have the host book it') > Number(sales.length === 1 && back.length === 0) &&
        'is to be reversed',
      !hasFurther && ofUndoing('Do not book it, given') > 0 && sales.length > back.length && 'is to stand',
    ].filter(Boolean);
    if (faults.length > 0)
      wrong.push(`${sale.poi} ${faults.join(', and ')}: ${[course.fate, ...course.steps.map(describe)].join(' > ')}`);
    seen.add(verdict);
    if (ofSale('Have the host book it')) seen.add('book the sale');
    if (ofUndoing('Have the host book it')) seen.add('book its reversal');
  }
  t.same(wrong, []);
  t.equal(seen.size, 8, `every verdict and both tasks came up: ${[...seen].join(', ')}`);
});
