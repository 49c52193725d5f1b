import { post } from './client.ts';
import { type Sale, type Stage, type Story, type Traffic, expect, row } from './demo.ts';
import { COLLECT, SimulatedQospay, paymentBody } from './qospay.ts';
import { SimulatedServer, dropRequest, dropResponse } from './server.ts';

export function qospayStory(): Story {
  const qospay = new SimulatedQospay();
  const host = new SimulatedServer(qospay);
  let token = qospay.logIn();

  async function tell(stage: Stage): Promise<void> {
    const pay = async (step: string, body: string, expected: string): Promise<void> => {
      const options = { headers: { 'Content-Type': 'application/json', Authorization: token } };
      const { status, headers } = await post(stage.url + COLLECT, body, options);
      const got = `${status}${headers['nexo-once-source'] === 'status' ? ', from status' : headers['idempotent-replayed'] ? ', replayed' : ''}`;
      stage.say(row(step, got, String(qospay.charges)));
      expect(step, got, expected);
    };
    stage.say('A merchant collects payments through nexo-once. The pauses between status calls are shortened.\n');
    stage.say(row('', 'Merchant gets', 'Customers charged'));

    stage.say('All goes well');
    await pay('Payment A', paymentBody('A'), '200');
    await pay('Payment A again', paymentBody('A'), '200, replayed');
    await pay('Another amount under the same reference', paymentBody('A', '9000'), '409');

    stage.say('QOSPAY takes a payment, and its response is lost');
    host.next(dropResponse);
    await pay('Payment B: the proxy asks for its status', paymentBody('B'), '200, from status');

    stage.say('A request is lost on its way');
    host.next(dropRequest);
    await pay('Payment C: absent twice, so it is sent again', paymentBody('C'), '200');

    stage.say('The response is lost, and the status shows late');
    qospay.statusLag = 1;
    host.next(dropResponse);
    await pay('Payment D: absent once, then found', paymentBody('D'), '200, from status');
    qospay.statusLag = 0;

    stage.say('The response is lost, the token expires, and the proxy restarts');
    host.next((process, received) => {
      const dropped = dropResponse(process, received);
      qospay.expireTokens();
      return dropped;
    });
    await pay('Payment E: no status can be had', paymentBody('E'), '504');
    await stage.restart();
    token = qospay.logIn();
    await pay('Payment E again, with a fresh token', paymentBody('E'), '200, from status');

    stage.say(`\n${qospay.transactions.size} payments were made, and customers were charged ${qospay.charges} times.`);
    expect('the end', String(qospay.charges), '5');
  }

  const invitation = (url: string): string =>
    'The proxy is still up. Send this twice: the second reply is a replay.\n\n' +
    `curl -si ${url}${COLLECT} -H 'Authorization: ${token}' -H 'Content-Type: application/json' -d '${paymentBody('MINE-1')}'`;

  return { host, tell, invitation, settings: { 'poll.after': '100ms', 'poll.recheck': '100ms', 'qospay.wait': '2s' } };
}

export function qospayWeek(): Traffic {
  const qospay = new SimulatedQospay();
  // So that a repeat in observe mode is a double.
  qospay.refusesReusedReferences = false;
  const host = new SimulatedServer(qospay);
  const headers = { 'Content-Type': 'application/json', Authorization: qospay.logIn() };
  const bookings: string[][] = [];

  async function sell(url: string, sale: Sale): Promise<void> {
    const reference = `COL-${String(sale.number).padStart(6, '0')}`;
    const amount = String(500 + sale.pick('amount', 240) * 100);
    const send = (): Promise<unknown> => post(url + COLLECT, paymentBody(reference, amount), { headers });

    await send();
    if (qospay.transactions.has(reference)) bookings.push([reference, 'XOF', amount]);
    if (sale.mishap !== 'repeated') return;
    sale.wait();
    await send();
  }

  // No status call falls within the run, so a lost message stays for a person.
  const settings = { 'poll.after': '20m', 'qospay.wait': '100ms' };
  return { host, sell, bookings, settings, heading: ['transRef', 'Currency', 'Amount'] };
}
