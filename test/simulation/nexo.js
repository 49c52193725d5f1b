import { hasResponse } from '#src/ledger/entry';
import { NexoProtocol } from '#src/nexo/protocol';
import { MacKeys } from '#src/nexo/trailer/mac-keys';
import { LegacyHost } from '#src/simulator/host';
import { Terminal } from '#src/simulator/terminal';
import { DAY, SECOND } from '../rig/clock.js';
import { Fleet, HOLD_MS, journey } from './fleet.js';

const REFUSAL = {
  status: 400,
  body: '<Document><AccptrRjctn><Hdr/><Rjct><RjctRsn>UNPR</RjctRsn></Rjct></AccptrRjctn></Document>',
};
const POLICY = { retransmissionLimit: 5, whenPending: 'auto', repeatedOriginal: 'forward' };
const text = (xml, name) => new RegExp(`<${name}>([^<]*)`).exec(xml)?.[1];

/** Terminals, a network and a host that misbehave, and the promises that must hold all the same. */
export async function simulateNexo(world, count) {
  const books = new LegacyHost();
  const sales = new Map();

  function host({ body }) {
    const xml = body.toString();
    const sale = sales.get(text(xml, 'TxRef'));
    if (xml.includes('AuthstnReq'))
      return Object.assign(
        sale,
        journey(world, () => books.process({ body }), REFUSAL),
      );
    const trip = journey(world, () => ((sale.booked = true), books.process({ body })), REFUSAL);
    if (!trip.contacted) return trip;
    world.check(
      !(sale.mayBeWithHost && text(xml, 'ReTrnsmssnCntr')),
      'no retransmission of a held advice reaches the host',
      sale.reference,
    );
    sale.mayBeWithHost ||= trip.fate !== 'refusals';
    sale.left = true;
    return trip;
  }

  const fleet = new Fleet(
    world,
    host,
    (context) => new NexoProtocol({ ...context, macKeys: new MacKeys([], 0), policyFor: () => POLICY }),
  );
  const released = new Set();
  fleet.disk.onWrite = ({ entry, summary }) => {
    const sale = sales.get(summary.txRef);
    if (entry.state === 'released' && !released.has(entry.id)) {
      released.add(entry.id);
      sale.mayBeWithHost = false;
    } else if (hasResponse(entry)) sale.mayBeWithHost = true;
  };
  const post = (xml) => fleet.send({ method: 'POST', path: '/', headers: [], body: Buffer.from(xml) });

  async function transmit(sale, xml) {
    if (world.fault('transmissions lost', 0.05)) return;
    await world.pause(
      world.fault('transmissions delayed', 0.05) ? world.between(SECOND, 15 * SECOND) : world.between(1, 20),
    );
    const reply = await post(xml);
    if (!reply) return;
    const answer = reply.body.toString();
    sale.replied = true;
    if (reply.headers.includes('Idempotent-Replayed')) {
      const body = answer.split('</Hdr>')[1];
      world.check(body === (sale.replay ??= body), "one advice's replays never differ", sale.reference);
    }
    if (text(answer, 'Rspn') !== 'APPR') return;
    // The operator reads the host's books, so every approval is true.
    world.check(sale.booked, 'only what the host has is approved', sale.reference);
    sale.done ||= !world.fault('replies lost', 0.3);
  }

  async function advise(terminal, reference) {
    const sale = { reference };
    sales.set(reference, sale);
    const advice = terminal.begin({
      reference,
      kind: world.pick(['completion', 'reversal', 'cancellation']),
      version: world.pick([6, 12, 12]),
    });
    const transmissions = [];
    for (let counter = 0; counter <= 6 && !sale.done; counter++) {
      const xml = advice(counter === 0 || world.fault('second originals', 0.02) ? undefined : counter);
      transmissions.push(transmit(sale, xml));
      if (world.fault('copies', 0.05)) transmissions.push(transmit(sale, xml));
      await world.pause(world.pick([30, 2 * SECOND, 12 * SECOND]));
    }
    await Promise.all(transmissions);
  }

  async function authorise(terminal, reference) {
    const request = { reference, isRequest: true };
    sales.set(reference, request);
    const reply = await post(terminal.begin({ reference, kind: 'authorisation' })());
    const isWell = request.fate === undefined;
    world.check(!reply || !isWell || reply.status === 200, 'no authorisation fails while the host is well', reference);
  }

  const work = [];
  for (let index = 0; index < count; index++) {
    const terminal = new Terminal(`P${index % 7}`, world.clock.wallMs);
    work.push(advise(terminal, `A${index}`));
    if (world.chance(0.3)) work.push(authorise(terminal, `Q${index}`));
    if (world.chance(0.15))
      work.push(
        fleet.operate((reference) =>
          sales.get(reference).booked ? { action: 'processed', code: 'APPR' } : { action: 'not_processed' },
        ),
      );
    if (world.fault('jumps of the date', 0.01)) world.clock.jump(world.between(-30, 30) * DAY);
    await world.pause(world.between(0, 600));
  }
  await Promise.all(work);
  world.turbulence = 0;
  await world.pause(5 * HOLD_MS);

  const stored = fleet.entriesByReference();
  const loggedAsRefused = new Set(fleet.logged.map(({ txRef }) => txRef));
  for (const { reference, isRequest, left, replied } of sales.values()) {
    if (isRequest || (!left && !replied)) continue;
    const entries = stored.get(reference) ?? [];
    const isAccounted = entries.some((entry) => hasResponse(entry) || entry.listed !== 0);
    // What a failing store never took, and a crash then wiped from memory, is in the log.
    world.check(
      isAccounted || (entries.length === 0 && !left && loggedAsRefused.has(reference)),
      'every advice is answered or listed',
      reference,
    );
    world.check(entries.filter(({ listed }) => listed & 3).length <= 1, 'an advice is listed once', reference);
  }
  world.count('advices', count);
}
