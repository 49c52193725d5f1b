import { setTimeout as sleep } from 'node:timers/promises';
import type { Loaded } from '../../config/load.ts';
import { parseDuration } from '../../config/values.ts';
import { type Booking, LegacyHost } from '../../simulator/host.ts';
import { type Quirks, SimulatedServer } from '../../simulator/server.ts';
import { usesTls } from '../../transport/dialer.ts';
import { serverTls } from '../../transport/tls.ts';
import { stopSignal } from '../signals.ts';

interface SimulateHostOptions extends Omit<Quirks, 'maxConnections'> {
  bookings?: boolean;
  delay?: string;
  loseEvery?: string;
  maxConnections?: string;
}

export async function simulateHost({ settings }: Loaded, options: SimulateHostOptions): Promise<void> {
  const { listen, tls } = settings;
  const maxConnections = countIn('--max-connections', options.maxConnections);
  const loseEvery = countIn('--lose-every', options.loseEvery);
  const delayMs = options.delay === undefined ? 0 : parseDuration(options.delay);
  if (delayMs === undefined) throw new Error('--delay: expected a duration such as 2s');

  const stopped = stopSignal();
  const books = new LegacyHost(undefined, options.bookings ? printBooking : undefined);
  const host = new SimulatedServer(books, {
    url: listen.href,
    tls: usesTls(listen) ? serverTls(tls) : undefined,
    quirks: { ...options, maxConnections },
  });
  host.usually = async (process) => {
    const isLost = loseEvery !== undefined && host.calls % loseEvery === 0;
    const sent = process();
    if (delayMs > 0) await sleep(options.outOfOrder ? Math.random() * delayMs : delayMs, undefined, { ref: false });
    return isLost ? 'drop' : sent;
  };
  await host.up();
  console.log(`A simulated host is listening on ${host.url}. It approves everything.`);
  await stopped;
  await host.down();
  console.log(`It booked ${books.booked} advices, ${books.doubles} of them twice.`);
}

function printBooking({ number, isDouble, summary }: Booking): void {
  console.log(JSON.stringify({ booking: number, double: isDouble, ...summary }));
}

function countIn(flag: string, text: string | undefined): number | undefined {
  if (text !== undefined && !/^[1-9]\d*$/.test(text)) throw new Error(`${flag}: expected a whole number from 1`);
  return text === undefined ? undefined : Number(text);
}
