import type { Monitor } from '../../monitoring/monitor.ts';
import type { Clock } from '../../runtime/clock.ts';
import { type Dialer, usesFrames } from '../dialer.ts';
import type { MessageFormat } from '../wire.ts';
import { Host } from './host.ts';

export interface HostState {
  url: string;
  /** Whether the last try to connect succeeded. */
  isUp: boolean;
  connections: number;
  /** Messages, or TCP terminals' connections, that wait for room. */
  waiting: number;
  /** Set or learnt. Infinity if there is none. */
  adviceCap: number;
}

/** A primary host and its standbys (H12). */
export class Hosts {
  readonly usesFrames: boolean;
  private list: Host[] = [];

  constructor(
    dialers: Dialer[],
    readonly format: Pick<MessageFormat, 'exchangeOf' | 'preread'>,
    readonly monitor: Monitor,
    readonly clock: Clock,
  ) {
    this.usesFrames = dialers.some(({ url }) => usesFrames(url));
    this.use(dialers, Infinity);
  }

  /** For new connections. A host whose dialer stays keeps its connections. Throws, and changes nothing, if wrong. */
  use(dialers: Dialer[], maxConnections: number): void {
    if (dialers.some(({ url }) => usesFrames(url) !== this.usesFrames))
      throw new Error(
        `upstream: expected only ${this.usesFrames ? 'tcp or tls' : 'http or https'} hosts on this route`,
      );
    const before = this.list;
    this.list = dialers.map((dialer) => before.find((host) => host.dialer === dialer) ?? new Host(dialer, this.clock));
    for (const host of this.list) host.maxConnections = maxConnections;
    for (const host of before.filter((old) => !this.list.includes(old))) {
      host.pool.close();
      for (const user of host.waiting) user.giveUp();
    }
  }

  /** The host to try next: the first, but one that has just failed comes last. */
  next(tried: readonly Host[]): Host | undefined {
    return (
      this.list.find((host) => !host.hasJustFailed && !tried.includes(host)) ??
      this.list.find((host) => !tried.includes(host))
    );
  }

  states(): HostState[] {
    return this.list.map(({ dialer, isUp, connections, waiting, adviceCap }) => ({
      url: dialer.url.href,
      isUp,
      connections,
      waiting: waiting.length,
      adviceCap,
    }));
  }

  /** Closes the idle connections. The others close as their calls end. */
  close(): void {
    for (const host of this.list) host.pool.close();
  }
}
