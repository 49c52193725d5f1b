import type { Clock } from '../../runtime/clock.ts';
import type { HostConnection } from './connection.ts';

/** Hosts may close a connection that has been idle for a second, so ours are used only for half of that (H6). */
const FRESH_MS = 500;
const CHECK_MS = 100;
/** How many connections are left idle to see whether the host keeps them open. */
const MAX_PROBES = 2;
/** After a reply with no length, the host is asked to close for this long, whatever its other replies are like. */
const DISTRUST_MS = 600_000;

/**
 * Idle connections to an HTTP host. A host that closes after each reply without saying so would lose whatever is
 * written in that moment, so none is reused until one has been seen to stay open, nor after one has not.
 * A host that states no length ends its reply only by closing, so it is not asked to keep a connection open.
 */
export class Pool {
  /** The longest idle first. */
  private readonly idle: HostConnection[] = [];
  private hostKeepsAlive = false;
  private hostStatesLengths = false;
  private lackedLengthAt = -Infinity;
  private checks: NodeJS.Timeout | undefined;
  private isClosed = false;
  /** Whatever an idle connection does is a surprise. */
  private readonly watcher = { received: () => this.stopReusing(), closed: () => this.stopReusing() };

  constructor(private readonly clock: Clock) {}

  get size(): number {
    return this.idle.length;
  }

  get hasFresh(): boolean {
    const newest = this.idle.at(-1);
    return this.hostKeepsAlive && newest !== undefined && performance.now() - newest.idleSince < FRESH_MS;
  }

  /** Whether to ask the host for keep-alive: it states its lengths, and the connection would be taken. */
  get wantsConnection(): boolean {
    return this.hostStatesLengths && !this.isClosed && (this.hostKeepsAlive || this.idle.length < MAX_PROBES);
  }

  sawLength(): void {
    this.hostStatesLengths ||= this.clock.monotonicMs() - this.lackedLengthAt >= DISTRUST_MS;
  }

  sawNoLength(): void {
    this.hostStatesLengths = false;
    this.lackedLengthAt = this.clock.monotonicMs();
    this.stopReusing();
  }

  take(): HostConnection | undefined {
    return this.hasFresh ? this.idle.pop() : undefined;
  }

  give(connection: HostConnection): void {
    if (!this.wantsConnection || !connection.socket.writable) return connection.close();
    connection.events = this.watcher;
    this.idle.splice(this.idle.findLastIndex((other) => other.idleSince <= connection.idleSince) + 1, 0, connection);
    // The immediate lets a close that has already arrived be read first.
    this.checks ??= setInterval(() => setImmediate(() => this.closeStale()), CHECK_MS).unref();
  }

  /** Closes the oldest, until no more than `count` are left. */
  shrinkTo(count: number): void {
    while (this.idle.length > Math.max(count, 0)) this.idle.shift()?.close();
  }

  stopReusing(): void {
    this.hostKeepsAlive = false;
    this.shrinkTo(0);
  }

  close(): void {
    this.isClosed = true;
    this.stopReusing();
  }

  private closeStale(): void {
    const now = performance.now();
    while (this.idle[0] && now - this.idle[0].idleSince >= FRESH_MS) {
      this.idle.shift()?.close();
      this.hostKeepsAlive = true;
    }
    if (this.idle.length > 0) return;
    clearInterval(this.checks);
    this.checks = undefined;
  }
}
