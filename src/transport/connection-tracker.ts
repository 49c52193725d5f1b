import type { Socket } from 'node:net';

/** Bodies up to this size are never refused for want of memory, so that large ones cannot crowd out authorisations. */
const USUAL_MESSAGE_BYTES = 16 * 1024;
const MAX_BUFFERED_BYTES = 96 * 1024 * 1024;

/** The most exchanges that one connection may have at once. Each can take a connection to the host. */
export const MAX_PIPELINED = 128;

export interface Limits {
  connections: number;
  /** How long a connection may stay idle between messages. */
  idleMs: number;
  /** How long a sender may take over its headers, and then over its message. */
  slowSenderMs: number;
}

/** Keeps a listener's connections and their messages within bounds (I3), and knows when nothing is in flight. */
export class ConnectionTracker {
  draining = false;
  /** Each connection with its number of exchanges in flight, oldest first. */
  private readonly connections = new Map<Socket, number>();
  /** Connections whose message is still arriving, the longest first. */
  readonly slowSenders = new Set<Socket>();
  private inFlight = 0;
  private bufferedBytes = 0;
  private onQuiet: (() => void) | undefined;
  private quiet: Promise<void> | undefined;

  constructor(private readonly maxConnections: number) {}

  /** At the limit an idle connection makes way, or else a slow sender. False if all are waiting for replies. */
  admit(socket: Socket): boolean {
    if (this.connections.size >= this.maxConnections && !this.evictOne()) return false;
    this.connections.set(socket, 0);
    socket.once('close', () => this.connections.delete(socket));
    return true;
  }

  begin(socket: Socket): void {
    this.inFlight += 1;
    this.adjust(socket, 1);
  }

  end(socket: Socket): void {
    this.inFlight -= 1;
    this.adjust(socket, -1);
    if (this.inFlight === 0) this.onQuiet?.();
  }

  exchangesOn(socket: Socket): number {
    return this.connections.get(socket) ?? 0;
  }

  /** Counts `bytes` more of a message that then has `total`. False if there is no room for it. Always `free` them. */
  buffer(bytes: number, total: number): boolean {
    this.bufferedBytes += bytes;
    return total <= USUAL_MESSAGE_BYTES || this.bufferedBytes <= MAX_BUFFERED_BYTES;
  }

  free(bytes: number): void {
    this.bufferedBytes -= bytes;
  }

  /** Resolves once nothing is in flight. */
  drain(): Promise<void> {
    this.draining = true;
    return this.inFlight === 0
      ? Promise.resolve()
      : (this.quiet ??= new Promise((resolve) => (this.onQuiet = resolve)));
  }

  disconnectAll(): void {
    for (const socket of this.connections.keys()) socket.destroy();
  }

  private adjust(socket: Socket, change: number): void {
    const exchanges = this.connections.get(socket);
    if (exchanges !== undefined) this.connections.set(socket, exchanges + change);
  }

  private evictOne(): boolean {
    const victim = this.firstWith(this.connections.keys(), 0) ?? this.firstWith(this.slowSenders, 1);
    if (!victim) return false;
    this.connections.delete(victim);
    victim.destroy();
    return true;
  }

  private firstWith(sockets: Iterable<Socket>, exchanges: number): Socket | undefined {
    for (const socket of sockets) if (this.connections.get(socket) === exchanges) return socket;
    return undefined;
  }
}
