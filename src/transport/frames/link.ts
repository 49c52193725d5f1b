import type { Socket } from 'node:net';
import type { Outbound } from '../wire.ts';
import { plain } from '../inflate.ts';
import type { ExchangeEvents, Link } from '../upstream.ts';
import { FrameReader, frame } from './framing.ts';

/** One length-prefixed message and its reply. The connection is never used for another terminal (H10). */
export class FrameLink implements Link {
  private readonly reader = new FrameReader();
  private events: ExchangeEvents | undefined;

  constructor(
    readonly socket: Socket,
    private readonly expectsReply: (message: Buffer) => boolean,
  ) {
    let failure = new Error('the host closed the connection');
    socket.on('data', (chunk: Buffer) => this.receive(chunk));
    socket.on('error', (error) => (failure = error));
    socket.on('close', () => this.events?.failed(failure));
  }

  exchange({ body, content, cut }: Outbound, events: ExchangeEvents): void {
    const { socket } = this;
    if (!socket.writable) return events.failed(new Error('the host closed the connection'));
    // A frame has no way to say that it is compressed.
    const message = content && !cut ? content : body;
    this.events = events;
    events.leaving();
    if (this.expectsReply(message)) return void socket.write(frame(message));
    // A host might answer all the same, so this connection is not used again.
    socket.end(frame(message), () => {
      this.events = undefined;
      socket.destroy();
      events.replied({ status: 204, headers: [], ...plain(Buffer.alloc(0)) });
    });
  }

  private receive(chunk: Buffer): void {
    const { events, reader, socket } = this;
    if (!events) return void socket.destroy();
    reader.push(chunk);
    let message = reader.next();
    // An empty frame is a keep-alive, not a reply.
    while (message?.length === 0) message = reader.next();
    if (message === undefined) return;
    if (message === 'too_large') return void socket.destroy(new Error('the host sent a frame of absurd length'));
    this.events = undefined;
    socket.destroy();
    const { content, cut } = plain(message);
    events.replied({ status: 200, headers: ['Content-Type', 'application/xml'], body: message, content, cut });
  }
}
