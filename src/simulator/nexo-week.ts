import { post } from './client.ts';
import { LegacyHost } from './host.ts';
import { SimulatedServer, dropRequest, dropResponse } from './server.ts';
import { Terminal } from './terminal.ts';
import type { PastClock, Sale, Traffic } from './week.ts';

const SHOPS = [
  { poi: '12001', merchant: 'BAKERY-01', mostCents: 1800 },
  { poi: '12002', merchant: 'BAKERY-01', mostCents: 1800 },
  { poi: '12003', merchant: 'CAFE-07', mostCents: 2600 },
  { poi: '20417', merchant: 'FUEL-22', mostCents: 9500 },
  { poi: '20418', merchant: 'FUEL-22', mostCents: 9500 },
  { poi: '31050', merchant: 'MARKET-04', mostCents: 14_000 },
  { poi: '44102', merchant: 'HOTEL-15', mostCents: 62_000 },
];
const PAST_THE_LIMIT = 6;

export function nexoWeek(clock: PastClock): Traffic {
  const books = new LegacyHost();
  const bookings: string[][] = [];
  let booking: string[] = [];
  const host = new SimulatedServer({
    process(received) {
      bookings.push(booking);
      return books.process(received);
    },
  });

  async function sell(url: string, sale: Sale): Promise<void> {
    const shop = SHOPS[sale.pick('shop', SHOPS.length)];
    if (!shop) return;
    const amount = ((250 + sale.pick('amount', shop.mostCents / 10) * 10) / 100).toFixed(2);
    const reference = `TX${480_000 + sale.number}`;
    const transmit = new Terminal(shop.poi, () => clock.wallMs()).begin({
      amount,
      reference,
      exchangeId: String(sale.number % 1000),
    });
    const send = (counter?: number): Promise<unknown> =>
      post(url, transmit(counter).replace('<Envt>', `<Envt><Mrchnt><Id><Id>${shop.merchant}</Id></Id></Mrchnt>`));
    booking = [shop.poi, reference, 'EUR', amount.replace('.', ',')];

    if (sale.mishap === 'responseLost') host.next(dropResponse);
    if (sale.mishap === 'requestLost') host.next(dropRequest);
    await send(sale.mishap === 'refused' ? PAST_THE_LIMIT : undefined);
    if (sale.mishap === undefined || sale.mishap === 'refused') return;
    const repeats = sale.mishap === 'sentTwice' ? 1 : 1 + sale.pick('repeats', 3);
    for (let counter = 1; counter <= repeats; counter++) {
      sale.wait();
      await send(sale.mishap === 'sentTwice' ? undefined : counter);
    }
  }

  return { host, sell, bookings, heading: ['Terminal', 'Transaction reference', 'Currency', 'Amount'] };
}
