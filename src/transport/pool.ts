import type { Socket } from 'node:net';

/** Hosts may close a connection that has been idle for a second, so ours are used only for half of that (H6). */
const FRESH_MS = 500;
const CHECK_MS = 100;
const MAX_PROBES = 2;

/**
 * Idle connections to the host. A host that closes after each reply without saying so would lose whatever is
 * written in that moment, so none is reused until one has been seen to stay open, nor after one has not.
 */
export class Pool<Link extends { socket: Socket }> {
  private readonly idle: { link: Link; since: number }[] = [];
  private hostKeepsAlive = false;
  private checks: NodeJS.Timeout | undefined;
  private closed = false;

  /** Call it once for each new connection. */
  watch(link: Link): void {
    const onClose = (): void => {
      const index = this.idle.findIndex((entry) => entry.link === link);
      if (index < 0) return;
      this.idle.splice(index, 1);
      this.stopReusing();
    };
    link.socket.once('end', onClose).once('close', onClose);
  }

  take(): Link | undefined {
    const newest = this.idle.at(-1);
    if (!this.hostKeepsAlive || !newest || performance.now() - newest.since >= FRESH_MS) return undefined;
    this.idle.pop();
    return newest.link;
  }

  give(link: Link): void {
    const { socket } = link;
    if (socket.destroyed) return;
    if (this.closed || socket.readableEnded || (!this.hostKeepsAlive && this.idle.length >= MAX_PROBES)) {
      socket.destroy();
      return;
    }
    this.idle.push({ link, since: performance.now() });
    // The immediate lets a close that has already arrived be read first.
    this.checks ??= setInterval(() => setImmediate(() => this.retire()), CHECK_MS).unref();
  }

  stopReusing(): void {
    this.hostKeepsAlive = false;
    for (const { link } of this.idle.splice(0)) link.socket.destroy();
  }

  close(): void {
    this.closed = true;
    this.stopReusing();
    this.retire();
  }

  private retire(): void {
    const now = performance.now();
    while (this.idle[0] && now - this.idle[0].since >= FRESH_MS) {
      this.idle.shift()?.link.socket.destroy();
      this.hostKeepsAlive = true;
    }
    if (this.idle.length > 0) return;
    clearInterval(this.checks);
    this.checks = undefined;
  }
}
