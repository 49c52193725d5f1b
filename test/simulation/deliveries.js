import { isDelivered, isInFlight } from '#src/ledger/entry';
import { keptOf } from '#src/ledger/kept';
import { EMPTY_SUMMARY } from '#src/ledger/summary';
import { LegacyHost } from '#src/simulator/host';
import { Terminal } from '#src/simulator/terminal';
import { MINUTE, SECOND } from '../rig/clock.js';
import { HOLD_MS, NoProxy, journey } from './fleet.js';
import { frontOf, post, text } from './sales.js';

const REFUSAL = { status: 429, body: 'busy' };
const DELIVERY = { mode: 'auto', afterMs: 20 * SECOND };
const TERMINALS = 12;
const BATCHING = ['P0', 'P1', 'P2'];
/** What reaches the host this shortly before a delivery may have come behind its claim. */
const RACE_MS = 100;
/** What passes with no entry is on disk by then, unless its proxy has died. */
const MARKED_MS = 12 * SECOND;

/**
 * Terminals that give up after three tries, and later send the sale in a batch, in another exchange or round the proxy.
 * They take sales back in any order. No delivery may book what the host has, or what has been taken back.
 */
export async function simulateDeliveries(world, count, mode) {
  const outages = Array.from({ length: 3 }, () => world.between(0, 130 * SECOND));
  const isHostDown = () => outages.some((fromMs) => fromMs <= world.now && world.now < fromMs + 25 * SECOND);
  const books = new LegacyHost();
  const sales = new Map();
  /** By exchange id. */
  const advices = new Map();

  function book(sale) {
    sale.bookings += 1;
    sale.bookedAt ??= world.now;
  }

  function checkDelivery({ sale, kind }) {
    const isEarlier = (at) => at < world.now - RACE_MS;
    world.count('deliveries');
    if (sale.isExcused) return;
    const bookedAt = kind === 'completion' ? sale.bookedAt : sale.undoneAt;
    world.check(!isEarlier(bookedAt), 'no delivery books what the host has', sale.reference);
    if (kind !== 'completion') return;
    world.check(
      !isEarlier(sale.undoneAt) && !sale.isCancelled,
      'no delivery books what was taken back',
      sale.reference,
    );
    sale.isOwedBatch ||= front.disk.kept.lastBatches.has(sale.poi);
  }

  function host({ body, isDelivery }) {
    if (isHostDown())
      return { contacted: false, ending: world.pause(1).then(() => ({ kind: 'unsent', cause: 'down' })) };
    const advice = advices.get(text(String(body), 'XchgId'));
    if (!advice) return journey(world, () => books.process({ body }), REFUSAL);
    if (isDelivery) checkDelivery(advice);
    advice.sentAt = world.now;
    const process = () => {
      advice.isBooked = true;
      if (advice.kind === 'completion') book(advice.sale);
      else advice.sale.undoneAt ??= world.now;
      return books.process({ body });
    };
    return journey(world, process, REFUSAL);
  }

  const front = frontOf(world, host, mode, DELIVERY);
  const bypass = new NoProxy(world, host);
  let exchanges = 0;

  function write(sale, kind) {
    const exchangeId = String(++exchanges);
    const transmit = new Terminal(sale.poi, world.trueDateMs).begin({ reference: sale.reference, kind, exchangeId });
    return { exchangeId, xml: (counter) => transmit(counter).replace(/(?<=<TxDtTm>)[^<]*/, sale.time) };
  }

  async function advise(sale, kind, afterMs = 0) {
    await world.pause(afterMs);
    const { exchangeId, xml } = write(sale, kind);
    const advice = { sale, kind, xml, hasReply: false };
    advices.set(exchangeId, advice);
    for (let counter = 0; counter < 3 && !advice.isApproved && !sale.isBatched; counter++) {
      const patience = world.pause(4 * SECOND);
      const reply = await Promise.race([post(front, xml(counter || undefined)), patience]);
      advice.hasReply ||= reply !== undefined;
      advice.isApproved = String(reply?.body).includes('>APPR<');
      if (!advice.isApproved) await patience;
    }
    sale.isApproved ||= kind === 'completion' && advice.isApproved;
  }

  async function askToCancel(sale, afterMs) {
    await world.pause(afterMs);
    const request = write(sale, 'cancellation').xml().replaceAll('CxlAdvc', 'CxlReq');
    const replica = front.pick?.();
    await Promise.all([post(front, request, replica), world.pause(MARKED_MS)]);
    sale.isCancelled = replica?.process.alive;
    world.count('cancellation requests');
  }

  /** It has some of the sales that were not approved, and always one of its own. */
  async function sendBatch(poi) {
    const owed = [...sales.values()].filter(
      (it) => it.poi === poi && it.goesInBatch && !it.isApproved && !it.isBatched,
    );
    const summaries = [{ reference: 'own', time: '' }, ...owed].map(({ reference, time }) => ({
      ...EMPTY_SUMMARY,
      poi,
      txRef: reference,
      txTime: time,
    }));
    const replica = front.pick?.();
    if (isHostDown() || replica?.process.alive === false) return;
    for (const sale of owed) {
      world.check(!sale.isOwedBatch, "no delivery goes ahead of its terminal's batch", sale.reference);
      sale.isBatched = true;
    }
    void replica?.readBatch(summaries);
    world.count('batches');
    // Until then a crash may leave no trace of it.
    for (const sale of owed) sale.isExcused = true;
    owed.forEach(book);
    await world.pause(MARKED_MS);
    for (const sale of owed) sale.isExcused = replica?.process.alive === false;
  }

  async function sell(index) {
    const poi = `P${index % TERMINALS}`;
    const time = new Date(world.trueDateMs()).toISOString();
    const sale = {
      poi,
      reference: `A${index}`,
      time,
      bookings: 0,
      goesInBatch: BATCHING.includes(poi) && world.chance(0.5),
    };
    sales.set(sale.reference, sale);
    const soon = () => world.between(0, 45 * SECOND);
    const isOvertaken = world.chance(0.05);
    await Promise.all([
      advise(sale, 'completion', isOvertaken ? soon() : 0),
      (isOvertaken || world.chance(0.1)) &&
        advise(sale, world.pick(['reversal', 'cancellation']), isOvertaken ? 0 : soon()),
      world.chance(0.08) && advise(sale, 'completion', soon()),
      world.chance(0.05) && askToCancel(sale, soon()),
    ]);
  }

  /** While no proxy runs, what the host lacks is sent straight to it. */
  async function stopForLong() {
    front.stopFor?.(16 * MINUTE);
    await world.pause(MINUTE);
    const givenUp = [...advices.values()].filter(({ isBooked }) => !isBooked);
    await Promise.all(givenUp.map(({ xml }) => post(bypass, xml(3))));
    for (const advice of givenUp) advice.hasReply = false;
    await world.pause(15 * MINUTE);
  }

  /** The host's books show nothing of what is still on its way. */
  const operate = () =>
    front.operate?.((_, { xchgId }) => {
      const { isBooked, sentAt } = advices.get(xchgId);
      if (isBooked) return { action: 'processed', code: 'APPR' };
      return sentAt > world.now - 3 * SECOND ? undefined : { action: 'not_processed' };
    });

  const work = BATCHING.map(sendBatch);
  let backup = front.disk?.backUp();
  for (let index = 0; index < count; index++) {
    work.push(sell(index));
    if (world.chance(0.2)) work.push(operate());
    if (world.chance(0.02)) work.push(sendBatch(world.pick(BATCHING)));
    if (world.chance(0.02)) backup = front.disk?.backUp();
    if (world.fault('restores', 0.0015) && backup) {
      front.restore(backup);
      for (const advice of advices.values()) advice.hasReply = false;
    }
    await world.pause(world.between(0, 1000));
  }
  await Promise.all(work);
  if (world.fault('long stops', 0.2)) await stopForLong();
  world.turbulence = 0;
  for (let round = 0; round < 2; round++) {
    await world.pause(2 * HOLD_MS);
    for (let left = 60; left > 0; left--) await operate();
    await Promise.all(BATCHING.map(sendBatch));
  }
  await world.pause(2 * HOLD_MS);
  if (front.disk) checkStore(world, front.disk, advices);
  return [...sales.values()];
}

function checkStore(world, disk, advices) {
  const rows = [...disk.rows.values()];
  const accounted = new Set(
    rows
      .filter(({ entry }) => isDelivered(entry) || isInFlight(entry) || entry.listed)
      .map(({ summary }) => summary.xchgId),
  );
  for (const [exchangeId, { hasReply, sale }] of advices)
    world.check(!hasReply || accounted.has(exchangeId), 'every advice is answered or listed', sale.reference);
  const kept = rows.filter(({ entry }) => entry.kept);
  const ids = kept.map(({ entry }) => keptOf(entry).id);
  const isExact = ids.length === disk.kept.sealed.size && ids.every((id) => disk.kept.sealed.has(id));
  world.check(
    isExact && kept.every(({ entry }) => isInFlight(entry) || entry.listed & 3),
    'only what is listed is kept',
    `${ids.length} entries`,
  );
  world.count('advices left to a person', rows.filter(({ entry }) => entry.listed & 3).length);
}
