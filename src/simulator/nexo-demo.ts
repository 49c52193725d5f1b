import { post } from './client.ts';
import { type PastClock, type Sale, type Stage, type Story, type Traffic, expect, row } from './demo.ts';
import { LegacyHost } from './host.ts';
import { SimulatedServer, dropResponse } from './server.ts';
import { Terminal } from './terminal.ts';

export function nexoStory(): Story {
  const books = new LegacyHost();
  const host = new SimulatedServer(books);
  const terminal = new Terminal();

  async function tell(stage: Stage): Promise<void> {
    const report = (step: string, got: string): void => stage.say(row(step, got, String(books.booked)));
    const send = async (step: string, message: string, expected: string): Promise<void> => {
      const { code, headers } = await post(stage.url, message);
      report(step, headers['idempotent-replayed'] ? `${code}, replayed` : code);
      expect(step, code, expected);
    };
    stage.say('A terminal sends completion advices through nexo-once, to a host that books whatever it gets.\n');
    stage.say(row('', 'Terminal gets', 'Host has booked'));

    stage.say('The host is slow, and its response is lost to the terminal');
    const sale = terminal.begin();
    const slow = host.stallNext();
    const patience = new AbortController();
    const original = post(stage.url, sale(), { signal: patience.signal }).catch(() => undefined);
    await slow.arrived;
    patience.abort();
    await original;
    report('Original; the terminal times out', 'nothing');
    await send('Retransmission 1, while the host is still working', sale(1), 'SUSP');
    slow.release();
    // A round trip of another advice, by the end of which the first response is stored too.
    await send("Another customer's advice; the first is answered now", terminal.begin()(), 'APPR');
    const second = sale(2);
    await send('Retransmission 2', second, 'APPR');
    await send('A duplicate: an exact copy of retransmission 2', second, 'DPMG');
    await send('Retransmission 6, past the limit', sale(6), 'IMSG');

    stage.say('The host books an advice and drops the connection');
    const doubtful = terminal.begin();
    host.next(dropResponse);
    await send('Original', doubtful(), '502');
    await send('Retransmission 1: the host may have it', doubtful(1), 'SUSP');

    stage.say('The proxy restarts');
    await stage.restart();
    await send('Retransmission 3 of the first advice', sale(3), 'APPR');
    await send('Retransmission 2 of the advice in doubt', doubtful(2), 'SUSP');

    stage.say('The host is down, and the terminal gives up');
    const dropped = terminal.begin();
    await host.down();
    await send('Original', dropped(), '502');
    await send('Retransmission 1, its last try', dropped(1), '502');
    const delivered = new Promise<void>((resolve) => host.next((process) => (resolve(), process())));
    await host.up();
    await delivered;
    report('The host is back: the proxy delivers what it has kept', 'nothing');

    stage.say(`\nThe host booked ${books.booked} advices, ${books.doubles} of them twice.`);
    expect('the end', `${books.booked} and ${books.doubles}`, '4 and 0');
  }

  function invitation(url: string): string {
    const message = terminal
      .begin()(1)
      .replace(/(?<=<CreDtTm>)[^<]*/, `'"$(date -u +%FT%TZ)"'`);
    return (
      'The proxy is still up. Send this retransmission twice, a second apart: the host gets only the first.\n\n' +
      `curl -si ${url} -H 'Content-Type: application/xml' --data-binary '${message}'`
    );
  }

  return { host, settings: { delivery: 'auto', deliverAfter: '1s' }, tell, invitation };
}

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
