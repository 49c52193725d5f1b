import { post } from './client.ts';
import { COLLECT, SimulatedQospay, paymentBody } from './qospay.ts';
import { SimulatedServer, dropRequest, dropResponse } from './server.ts';
import type { Sale, Traffic } from './week.ts';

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
    if (sale.mishap === 'responseLost') host.next(dropResponse);
    if (sale.mishap === 'requestLost') host.next(dropRequest);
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
