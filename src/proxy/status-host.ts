import type { Monitor } from '../monitoring/monitor.ts';
import type { Clock } from '../runtime/clock.ts';
import { Dialer } from '../transport/dialer.ts';
import { Hosts } from '../transport/hosts/hosts.ts';
import { HostUpstream } from '../transport/upstream.ts';
import type { Configuration, LiveSettings } from './live-settings.ts';

/** The host of `statusUrl`, which no listener leads to. */
export class StatusHost {
  readonly upstream: HostUpstream;
  private readonly dialer: Dialer;

  constructor(origin: URL, { settings, routes }: Configuration, monitor: Monitor, clock: Clock) {
    const isAlsoHost = routes.some(({ upstream }) => upstream.some(({ hostname }) => hostname === origin.hostname));
    this.dialer = new Dialer(origin, isAlsoHost ? settings.upstreamTls.serverName : undefined);
    this.upstream = new HostUpstream(new Hosts([this.dialer], { exchangeOf: () => undefined }, monitor, clock));
  }

  update({ statusTls }: LiveSettings): void {
    if (statusTls) this.dialer.useCertificates(statusTls);
  }
}
