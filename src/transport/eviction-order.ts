import type { Socket } from 'node:net';
import type { Clock } from '../runtime/clock.ts';

/** A connection that has been silent for less than this may be about to bring an authorisation. */
const SETTLED_MS = 1000;

interface Use {
  exchanges: number;
  advices: number;
}

/** What each connection is used for, kept so that choosing one to make way takes no search (I3, H14). */
export class EvictionOrder {
  private readonly uses = new Map<Socket, Use>();
  /** With since when, longest idle first. */
  private readonly idle = new Map<Socket, number>();
  /** Newest last. Some may have other exchanges by now, or none. */
  private withAdvices: Socket[] = [];

  constructor(private readonly clock: Clock) {}

  get size(): number {
    return this.uses.size;
  }

  get sockets(): Iterable<Socket> {
    return this.uses.keys();
  }

  exchangesOn(socket: Socket): number | undefined {
    return this.uses.get(socket)?.exchanges;
  }

  add(socket: Socket): void {
    this.uses.set(socket, { exchanges: 0, advices: 0 });
    this.idle.set(socket, this.clock.monotonicMs());
  }

  delete(socket: Socket): void {
    this.uses.delete(socket);
    this.idle.delete(socket);
  }

  /** Notes that it has so many more exchanges, and that so many more of them are advices. */
  adjust(socket: Socket, exchanges: number, advices: number): void {
    const use = this.uses.get(socket);
    if (!use) return;
    use.exchanges += exchanges;
    use.advices += advices;
    if (use.exchanges === 0) this.idle.set(socket, this.clock.monotonicMs());
    else this.idle.delete(socket);
    if (!this.hasOnlyAdvices(socket) || this.withAdvices.push(socket) <= 2 * this.size + 64) return;
    this.withAdvices = [...new Set(this.withAdvices)].filter((each) => this.hasOnlyAdvices(each));
  }

  hasOnlyAdvices(socket: Socket): boolean {
    const use = this.uses.get(socket);
    return use !== undefined && use.advices > 0 && use.advices === use.exchanges;
  }

  /** An advice goes on without its terminal, which retransmits. An authorisation that is cut off has failed. */
  next(slowestSender: Socket | undefined): Socket | undefined {
    const [[longestIdle, since] = [undefined, Infinity]] = this.idle;
    if (this.clock.monotonicMs() - since >= SETTLED_MS) return longestIdle;
    if (slowestSender) return slowestSender;
    for (let socket = this.withAdvices.pop(); socket; socket = this.withAdvices.pop())
      if (this.hasOnlyAdvices(socket)) return socket;
    return longestIdle;
  }
}
