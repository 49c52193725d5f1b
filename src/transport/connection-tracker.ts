import type { Socket } from 'node:net';
import type { Clock } from '../runtime/clock.ts';
import { EvictionOrder } from './eviction-order.ts';

/** What all unfinished headers and small messages may take together. Large messages have a budget of their own. */
const MAX_ARRIVING_BYTES = 32 * 1024 * 1024;
/** How long a new connection may stay silent before it counts as idle. */
const FIRST_BYTE_MS = 2000;

export interface Limits {
  connections: number;
  /** How long a connection may stay idle between messages. */
  idleMs: number;
  /** How long a sender may take over its headers, and then over its message. */
  slowSenderMs: number;
}

/** Keeps a listener's connections within bounds (I3), and knows what is in flight (H13). */
export class ConnectionTracker {
  /** Whether each HTTP reply is to say `Connection: close`. */
  isDraining = false;
  private readonly connections: EvictionOrder;
  /** Each connection whose message is still arriving with the bytes that it holds, slowest first. */
  private readonly slowSenders = new Map<Socket, number>();
  private arrivingBytes = 0;
  /** Each connection that has carried nothing yet, with when it came. */
  private readonly unused = new Map<Socket, number>();
  private readonly exchanges = new Set<object>();
  private readonly advices = new Set<object>();
  private waiters: { exchanges: Set<object>; resolve: () => void }[] = [];

  constructor(
    private readonly maxConnections: number,
    clock: Clock,
    private readonly onCut: (socket: Socket, cause: string) => void,
  ) {
    this.connections = new EvictionOrder(clock);
  }

  get size(): number {
    return this.connections.size;
  }

  /** Whether a message is on its way that is no exchange yet: part of it has come, or its connection just has. */
  get expectsMessage(): boolean {
    const since = performance.now() - FIRST_BYTE_MS;
    return (
      [...this.slowSenders.keys()].some((socket) => this.connections.exchangesOn(socket) === 0) ||
      [...this.unused.values()].some((at) => at > since)
    );
  }

  /** At the limit another connection makes way. False if all are waiting for the replies to requests. */
  admit(socket: Socket): boolean {
    if (this.connections.size >= this.maxConnections) {
      const [slowest] = this.slowSenders.keys();
      const victim = this.connections.next(slowest);
      if (!victim) return false;
      this.evict(victim);
    }
    this.connections.add(socket);
    this.unused.set(socket, performance.now());
    socket.on('close', () => this.forget(socket));
    return true;
  }

  /** Notes the bytes of an unfinished message. Where all such take too much, the slowest senders make way. */
  arriving(socket: Socket, bytes: number): void {
    this.arrivingBytes += bytes - (this.slowSenders.get(socket) ?? 0);
    this.slowSenders.set(socket, bytes);
    for (const slowest of this.slowSenders.keys()) {
      if (this.arrivingBytes <= MAX_ARRIVING_BYTES) break;
      this.evict(slowest);
    }
  }

  arrived(socket: Socket): void {
    this.arrivingBytes -= this.slowSenders.get(socket) ?? 0;
    this.slowSenders.delete(socket);
  }

  begin(socket: Socket, exchange: object): void {
    if (this.exchanges.has(exchange)) return;
    this.exchanges.add(exchange);
    this.unused.delete(socket);
    this.connections.adjust(socket, 1, 0);
  }

  markAsAdvice(socket: Socket, exchange: object): void {
    if (!this.exchanges.has(exchange) || this.advices.has(exchange)) return;
    this.advices.add(exchange);
    this.connections.adjust(socket, 0, 1);
  }

  end(socket: Socket, exchange: object): void {
    const advices = Number(this.advices.delete(exchange));
    if (!this.exchanges.delete(exchange)) return;
    this.connections.adjust(socket, -1, -advices);
    if (this.waiters.length === 0) return;
    for (const waiter of this.waiters) waiter.exchanges.delete(exchange);
    for (const waiter of this.waiters) if (waiter.exchanges.size === 0) waiter.resolve();
    this.waiters = this.waiters.filter((waiter) => waiter.exchanges.size > 0);
  }

  /** Resolves once the exchanges that are in flight now have ended. */
  async currentExchanges(): Promise<void> {
    if (this.exchanges.size > 0)
      await new Promise<void>((resolve) => this.waiters.push({ exchanges: new Set(this.exchanges), resolve }));
  }

  /** The exchanges that `currentExchanges` still waits for no longer count as in flight. */
  ignoreOverdue(): void {
    for (const waiter of this.waiters.splice(0)) {
      for (const exchange of waiter.exchanges) this.exchanges.delete(exchange);
      waiter.resolve();
    }
  }

  /** Resolves once nothing is in flight. */
  async allExchanges(): Promise<void> {
    while (this.exchanges.size > 0) await this.currentExchanges();
  }

  disconnectAll(): void {
    for (const socket of this.connections.sockets) socket.destroy();
  }

  private evict(socket: Socket): void {
    if (this.slowSenders.has(socket)) this.onCut(socket, 'a slow sender made way');
    else if (this.connections.hasOnlyAdvices(socket))
      this.onCut(socket, 'a terminal that waited for an advice made way');
    this.forget(socket);
    socket.destroy();
  }

  private forget(socket: Socket): void {
    this.connections.delete(socket);
    this.unused.delete(socket);
    this.arrived(socket);
  }
}
