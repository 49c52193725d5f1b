import dns, { type LookupAddress, type LookupOptions } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { promisify } from 'node:util';
import { type Clock, within } from '../../runtime/clock.ts';

/** The system's resolver gives no time to live, so an answer is kept only briefly. */
const FRESH_MS = 1000;
/** One lost packet stalls a look-up for seconds. After this long, a recent answer serves in its place. */
const PATIENCE_MS = 250;
const RECENT_MS = 30_000;

/**
 * The addresses of one host's name. Node runs two look-ups at once, on the threads that also inflate messages, so
 * connections share them. The system's resolver is used, so that /etc/hosts counts.
 */
export class AddressCache {
  private last: { addresses: LookupAddress[]; at: number } | undefined;
  private inFlight: Promise<LookupAddress[]> | undefined;
  private askedAt = 0;

  constructor(private readonly clock: Clock) {}

  /** For `net.connect`. */
  readonly lookup: LookupFunction = (name, options, callback) => {
    this.addressesOf(name, options).then(
      (all) => (options.all ? callback(null, all) : callback(null, all[0]?.address ?? '', all[0]?.family)),
      (error: Error) => callback(error, ''),
    );
  };

  private async addressesOf(name: string, options: LookupOptions): Promise<LookupAddress[]> {
    const { clock, last } = this;
    const nowMs = clock.monotonicMs();
    if (last && nowMs - last.at < FRESH_MS) return last.addresses;
    this.inFlight ??= this.ask(name, options).finally(() => (this.inFlight = undefined));
    if (!last || nowMs - last.at >= RECENT_MS) return this.inFlight;
    return (await within(clock, Math.max(0, this.askedAt + PATIENCE_MS - nowMs), this.inFlight)) ?? last.addresses;
  }

  private async ask(name: string, options: LookupOptions): Promise<LookupAddress[]> {
    this.askedAt = this.clock.monotonicMs();
    const addresses = (await promisify(dns.lookup)(name, { ...options, all: true })) as LookupAddress[];
    this.last = { addresses, at: this.clock.monotonicMs() };
    return addresses;
  }
}
