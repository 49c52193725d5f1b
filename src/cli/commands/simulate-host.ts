import type { Loaded } from '../../config/load.ts';
import { LegacyHost } from '../../simulator/host.ts';
import { SimulatedServer } from '../../simulator/server.ts';
import { usesTls } from '../../transport/dialer.ts';
import { serverTls } from '../../transport/tls.ts';
import { stopSignal } from '../signals.ts';

export async function simulateHost({ settings: { listen, tls } }: Loaded): Promise<void> {
  const stopped = stopSignal();
  const books = new LegacyHost();
  const host = await new SimulatedServer(books, {
    url: listen.href,
    tls: usesTls(listen) ? serverTls(tls) : undefined,
  }).up();
  console.log(`A simulated host is listening on ${host.url}. It approves everything.`);
  await stopped;
  await host.down();
  console.log(`It booked ${books.booked} advices, ${books.doubles} of them twice.`);
}
