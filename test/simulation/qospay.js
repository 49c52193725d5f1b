import { loadSettings } from '#src/config/load';
import { hasResponse } from '#src/ledger/entry';
import { headerValue } from '#src/transport/wire';
import { QospayProtocol } from '#src/protocols/qospay/protocol';
import { COLLECT, SimulatedQospay, paymentBody } from '#src/simulator/qospay';
import { SECOND } from '../rig/clock.js';
import { Fleet, HOLD_MS, journey } from './fleet.js';

const { qospay: settings } = loadSettings({}).settings;
const REFUSAL = { status: 429, body: '{"success":false}' };

/** Payments through a QOSPAY that would take a reused reference, and whose status is never late. */
export async function simulateQospay(world, count) {
  const qospay = new SimulatedQospay();
  qospay.refusesReusedReferences = false;
  let token = qospay.logIn();
  const payments = new Map();

  function host({ method, path, headers, body }) {
    const payment = method === 'POST' ? payments.get(JSON.parse(body).transRef) : undefined;
    if (payment) payment.sentAt = world.now;
    const process = () => {
      qospay.nextStatus = payment?.fate;
      const sent = qospay.process({
        method,
        path,
        body,
        headers: { authorization: headerValue(headers, 'authorization') },
      });
      if (payment)
        world.check(
          (qospay.transactions.get(payment.reference)?.charges ?? 0) <= 1,
          'no payment is made twice',
          payment.reference,
        );
      return sent;
    };
    return journey(world, process, REFUSAL);
  }

  const fleet = new Fleet(world, host, () => new QospayProtocol(settings));

  async function attempt(payment) {
    const { reference } = payment;
    let leave;
    const gone = new Promise((resolve) => (leave = resolve));
    if (world.fault('callers that leave', 0.1)) world.clock.after(world.between(1, 15 * SECOND), leave);
    const request = {
      method: 'POST',
      path: COLLECT,
      headers: ['Authorization', token],
      body: Buffer.from(paymentBody(reference)),
      onHangUp: (listener) => gone.then(listener),
    };
    const reply = await Promise.race([fleet.send(request), gone]);
    if (reply?.status !== 200 && reply?.status !== 422)
      return world.check(reply?.status !== 409, 'the same request is no conflict', reference);
    const { status } = JSON.parse(reply.body).data;
    const truth = qospay.transactions.get(reference)?.status;
    const isFromStatus = reply.headers.includes('Nexo-Once-Source');
    world.check(
      status === truth && (!isFromStatus || (reply.status === 200) === (truth === 'SUCCESSFUL')),
      'no payment is reported wrongly',
      reference,
    );
    payment.done ||= !world.fault('replies lost', 0.2);
  }

  async function pay(reference) {
    const payment = { reference, fate: world.chance(0.8) ? 'SUCCESSFUL' : 'FAILED' };
    payments.set(reference, payment);
    for (let tries = 0; tries < 5 && !payment.done; tries++) {
      await Promise.all([attempt(payment), world.fault('copies', 0.1) && attempt(payment)]);
      await world.pause(world.between(1, 5 * SECOND));
    }
  }

  /** The operator waits until nothing can still be on its way, as the runbook says. */
  function fromTheBooks(reference) {
    const code = qospay.transactions.get(reference)?.status;
    return code
      ? { action: 'processed', code }
      : world.now - (payments.get(reference).sentAt ?? 0) > 3 * SECOND && { action: 'not_processed' };
  }

  const work = [];
  for (let index = 0; index < count; index++) {
    work.push(pay(`R${index}`));
    if (world.chance(0.05)) work.push(fleet.operate(fromTheBooks));
    if (world.fault('expired tokens', 0.01)) {
      qospay.expireTokens();
      token = qospay.logIn();
    }
    await world.pause(world.between(0, 300));
  }
  await Promise.all(work);
  world.turbulence = 0;
  await world.pause(5 * HOLD_MS);

  const stored = fleet.rowsByReference();
  for (const reference of qospay.transactions.keys()) {
    world.check(
      stored.get(reference)?.some(({ entry }) => hasResponse(entry) || entry.listed & 1),
      'every payment is answered or listed',
      reference,
    );
  }
  world.count('payments', count);
}
