import type { Socket } from 'node:net';
import type { Exchange } from '../wire.ts';

/** Bounds what a connection remembers. */
const MAX_POIS = 1000;

export interface ConnectionEvents {
  received(bytes: Buffer): void;
  /** With no error if the host closed it in good order. */
  closed(error: Error | undefined): void;
}

/** A socket to a host, whose events go to whoever has it at the time. */
export class HostConnection {
  /** Whether the host has written anything on it. */
  isAnswered = false;
  /** How many exchanges have had their replies on it. */
  exchanges = 0;
  /** When the last of them had its reply, by `performance.now`. */
  idleSince = -Infinity;
  private pois: Set<string> | undefined;

  constructor(
    readonly socket: Socket,
    public events: ConnectionEvents | undefined,
  ) {
    const closed = (error?: Error): void => {
      const { events } = this;
      this.close();
      events?.closed(error);
    };
    socket.on('data', (bytes: Buffer) => {
      this.events?.received(bytes);
      this.isAnswered = true;
    });
    socket.on('end', closed).on('error', closed);
    socket.on('close', () => this.events && closed(new Error('the connection was closed')));
  }

  /** Whether it can tell no more POIs apart. */
  get isFull(): boolean {
    return (this.pois?.size ?? 0) >= MAX_POIS;
  }

  /** Notes an exchange that has had its reply. */
  carried(request: Exchange | undefined): void {
    this.exchanges += 1;
    this.idleSince = performance.now();
    if (request?.poi === undefined || this.isFull || this.pois?.has(request.poi)) return;
    // A copy, since a part of a string keeps the whole message alive.
    (this.pois ??= new Set()).add(Buffer.from(request.poi).toString());
  }

  /** Whether a reply names, in place of its request's POI, one that this connection carried earlier (H10). */
  isForEarlierPoi(request: Exchange, reply: Exchange): boolean {
    return reply.poi !== undefined && reply.poi !== request.poi && this.pois?.has(reply.poi) === true;
  }

  /** No event follows. */
  close(): void {
    this.events = undefined;
    this.socket.destroy();
  }
}
