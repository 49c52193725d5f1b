import { isDelivered, isListed, mayBeBooked } from '#src/ledger/entry';
import { LegacyHost } from '#src/simulator/host';
import { Terminal } from '#src/simulator/terminal';
import { DAY, SECOND } from '../rig/clock.js';
import { HOLD_MS, journey } from './fleet.js';
import { frontOf, post, text } from './sales.js';

const REFUSAL = {
  status: 400,
  body: '<Document><AccptrRjctn><Hdr/><Rjct><RjctRsn>UNPR</RjctRsn></Rjct></AccptrRjctn></Document>',
};
const STORE_FAULTS = ['crashes', 'failed reads', 'failed commits', 'stalled commits', 'commits reported as failed'];

/** The host's answer, had it failed to book. */
function technicalFault(body) {
  const response = new LegacyHost().process({ body });
  return { ...response, body: String(response.body).replace('>APPR<', '>TECH<') };
}

/** After a restore, no proxy can tell a forgotten sale's original from a new one's, whether it comes or was noted. */
const looksNew = ({ cameAfterLoss, isForgotten, mayBeNoted }) => cameAfterLoss || (isForgotten && mayBeNoted);

/** Terminals, a network and a host that misbehave, and the promises that must hold all the same. */
export async function simulateNexo(world, count, mode) {
  const enforces = mode === 'enforce';
  // Observe mode records only what its store takes, so its counts are checked in worlds where that is everything.
  const hasSoundStore = world.chance(0.5) && mode === 'observe';
  if (!enforces) world.spared = ['restores', 'slow dials', 'refused dials', ...(hasSoundStore ? STORE_FAULTS : [])];
  const books = new LegacyHost();
  const sales = new Map();
  const sent = [];
  const book = (body) => sent[sent.push(books.process({ body })) - 1];
  const straysFor = ({ reference }) => {
    const others = sent.slice(-20).filter(({ body }) => text(String(body), 'TxRef') !== reference);
    return { 'repeated replies': others.at(-1), 'stray replies': others[0] };
  };

  function host({ body }) {
    const xml = body.toString();
    const sale = sales.get(text(xml, 'TxRef'));
    if (xml.includes('AuthstnReq'))
      return Object.assign(
        sale,
        journey(world, () => book(body), REFUSAL, straysFor(sale)),
      );
    const process = () => (sale.bookings++, book(body));
    const trip = journey(world, process, REFUSAL, straysFor(sale), () => technicalFault(body));
    sale.forwarded.push(xml);
    trip.ending.then(({ reply }) => sale.hostReplies.add(String(reply?.body)));
    if (!trip.contacted || !enforces) return trip;
    world.check(
      !(sale.mayBeWithHost && text(xml, 'ReTrnsmssnCntr')) || looksNew(sale),
      'no retransmission of a held advice reaches the host',
      sale.reference,
    );
    const isOriginal = !text(xml, 'ReTrnsmssnCntr');
    const isLate = isOriginal && sale.first === xml && sale.originals === 1 && sale.mayBeWithHost;
    world.check(!isLate || sale.isForgotten, 'no late original reaches the host', sale.reference);
    sale.mayBeWithHost ||= trip.fate !== 'refusals' && trip.fate !== 'technical faults';
    sale.left = true;
    return trip;
  }

  const front = frontOf(world, host, mode);
  const released = new Set();
  const onWrite = ({ entry, summary }) => {
    const sale = sales.get(summary.txRef);
    if (entry.state !== 'released') released.delete(entry.id);
    if (entry.state === 'released' && !released.has(entry.id)) {
      released.add(entry.id);
      sale.mayBeWithHost = false;
    } else if (isDelivered(entry)) sale.mayBeWithHost = true;
  };
  if (enforces) front.disk.onWrite = onWrite;

  const checkOwn = (answer, { reference }) =>
    world.check((text(answer, 'TxRef') ?? reference) === reference, "no terminal gets another's reply", reference);

  function restore(backup) {
    front.restore(backup);
    // A resolution that the backup lacks may be made again.
    for (const id of released) if (front.disk.rows.get(id)?.entry.state !== 'released') released.delete(id);
    // What the backup lacks is for the host's books to show, unless its terminal is heard from again.
    for (const sale of sales.values())
      Object.assign(sale, { isForgotten: true, left: false, replied: false, replay: undefined });
  }

  async function transmit(sale, xml) {
    if (world.fault('transmissions lost', 0.05)) return;
    await world.pause(
      world.fault('transmissions delayed', 0.05) ? world.between(SECOND, 15 * SECOND) : world.between(1, 20),
    );
    const isOriginal = !text(xml, 'ReTrnsmssnCntr');
    if (isOriginal && sale.first === xml && world.fault('late originals', 0.05)) await world.pause(13 * SECOND);
    sale.originals += Number(isOriginal);
    sale.cameAfterLoss ||= isOriginal && sale.isForgotten;
    const reply = await post(front, xml);
    sale.mayBeNoted ||= isOriginal && (!reply || reply.status === 503);
    if (!reply) return;
    const answer = reply.body.toString();
    sale.replied = true;
    // With no proxy, a terminal drops a reply that is not its own.
    if (mode === 'none' && text(answer, 'TxRef') !== sale.reference) return;
    checkOwn(answer, sale);
    if (mode === 'observe') {
      world.check(sale.forwarded.includes(xml), 'observe mode forwards everything', sale.reference);
      world.check(reply.noAnswer || sale.hostReplies.has(answer), 'observe mode never answers', sale.reference);
    }
    if (reply.headers.includes('Idempotent-Replayed') && text(answer, 'Rspn') !== 'TECH') {
      const body = answer.split('</Hdr>')[1];
      world.check(body === (sale.replay ??= body), "one advice's replays never differ", sale.reference);
    }
    if (text(answer, 'Rspn') !== 'APPR') return;
    // The operator reads the host's books, so every approval is true.
    world.check(sale.bookings > 0, 'only what the host has is approved', sale.reference);
    sale.done ||= !world.fault('replies lost', 0.3);
  }

  async function advise(terminal, reference) {
    const sale = { reference, originals: 0, bookings: 0, forwarded: [], hostReplies: new Set() };
    sales.set(reference, sale);
    const advice = terminal.begin({
      reference,
      kind: world.pick(['completion', 'reversal', 'cancellation']),
      version: world.pick([6, 12, 12]),
    });
    const transmissions = [];
    for (let counter = 0; counter <= 6 && !sale.done; counter++) {
      const xml = advice(counter === 0 || world.fault('second originals', 0.02) ? undefined : counter);
      sale.first ??= xml;
      transmissions.push(transmit(sale, xml));
      if (world.fault('copies', 0.05)) transmissions.push(transmit(sale, xml));
      await world.pause(world.pick([30, 2 * SECOND, 12 * SECOND]));
    }
    await Promise.all(transmissions);
  }

  async function authorise(terminal, reference) {
    const request = { reference, isRequest: true };
    sales.set(reference, request);
    const reply = await post(front, terminal.begin({ reference, kind: 'authorisation' })());
    if (mode === 'none') return;
    if (reply) checkOwn(reply.body.toString(), request);
    const isWell = request.fate === undefined;
    world.check(!reply || !isWell || reply.status === 200, 'no authorisation fails while the host is well', reference);
  }

  const work = [];
  let backup = {};
  for (let index = 0; index < count; index++) {
    const terminal = new Terminal(`P${index % 7}`, world.trueDateMs);
    work.push(advise(terminal, `A${index}`));
    if (world.chance(0.3)) work.push(authorise(terminal, `Q${index}`));
    if (world.chance(0.15) && enforces)
      work.push(
        front.operate((reference) =>
          sales.get(reference).bookings > 0 ? { action: 'processed', code: 'APPR' } : { action: 'not_processed' },
        ),
      );
    if (world.fault('jumps of the date', 0.01)) world.clock.jump(world.between(-30, 30) * DAY);
    if (world.chance(0.02) && enforces) backup = front.disk.backUp();
    if (world.fault('restores', 0.002)) restore(backup);
    await world.pause(world.between(0, 600));
  }
  await Promise.all(work);
  world.turbulence = 0;
  await world.pause(5 * HOLD_MS);

  const advices = [...sales.values()].filter(({ isRequest }) => !isRequest);
  if (enforces) checkWorklist(world, advices, front.rowsByReference());
  if (hasSoundStore) checkCounts(world, advices, front.rowsByReference());
  world.count('advices', count);
  return advices;
}

function checkWorklist(world, advices, stored) {
  for (const sale of advices) {
    const { reference, left, replied, bookings } = sale;
    const entries = (stored.get(reference) ?? []).map(({ entry }) => entry);
    const isAccounted = entries.some((entry) => isDelivered(entry) || entry.listed !== 0);
    world.check(isAccounted || (!left && !replied), 'every advice is answered or listed', reference);
    world.check(entries.filter(({ listed }) => listed & 3).length <= 1, 'an advice is listed once', reference);
    const isUndelivered = entries.some((entry) => isListed(entry, 'undelivered'));
    // An operator may release what is still on its way.
    const isMistaken = looksNew(sale) || entries.some(({ state }) => state === 'released');
    world.check(!isUndelivered || bookings === 0 || isMistaken, 'no booked advice is undelivered', reference);
  }
}

function checkCounts(world, advices, stored) {
  for (const { reference, bookings } of advices) {
    const rows = stored.get(reference) ?? [];
    const forwarded = rows.reduce(
      (sum, { entry, extraForwards }) => sum + Number(mayBeBooked(entry)) + extraForwards,
      0,
    );
    world.check(forwarded >= bookings, 'observe mode counts every booking', reference);
  }
}
