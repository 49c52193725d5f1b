import type { Socket } from 'node:net';
import { type Route, relay } from '../relay.ts';
import type { HeaderList, HostReply, Inbound, Reply } from '../wire.ts';
import { type ConnectionTracker, MAX_PIPELINED } from '../connection-tracker.ts';
import { forwarded } from '../headers.ts';
import { plain } from '../inflate.ts';
import { type ListenerOptions, logBug } from '../listener.ts';
import { runBatched } from '../batch.ts';
import { FrameReader, frame } from './framing.ts';

const LINGER_MS = 2000;

export interface FrameContext extends ListenerOptions {
  tracker: ConnectionTracker;
  route: Route;
  /** Where an HTTP host takes messages. */
  path: string;
}

interface Slot {
  done: boolean;
  reply?: Buffer | undefined;
  onHangUp?: () => void;
}

/** One terminal's connection. Its messages are handled side by side, and their replies leave in order (H9). */
export class FrameConnection {
  private reader = new FrameReader();
  private readonly headers: HeaderList;
  private readonly slots: Slot[] = [];
  private active = 0;
  /** No more messages are taken, and the connection closes once its exchanges have ended (H1). */
  private closing = false;
  private senderIsDone = false;
  private takeIsDue = false;
  private slowSender: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: FrameContext,
    private readonly socket: Socket,
  ) {
    this.headers = forwarded(['Content-Type', 'application/xml'], socket);
    socket.on('data', (chunk: Buffer) => this.receive(chunk));
    socket.on('drain', () => this.takeSoon());
    socket.on('end', () => {
      this.senderIsDone = true;
      this.takeSoon();
    });
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      // Advices that came whole are handled even though their sender has left.
      this.take();
      this.stopTaking();
      for (const slot of this.slots) if (!slot.done) slot.onHangUp?.();
    });
    socket.setTimeout(context.limits.idleMs).on('timeout', () => this.slots.length === 0 && socket.destroy());
  }

  private receive(chunk: Buffer): void {
    if (this.closing) return;
    this.reader.push(chunk);
    if (this.context.tracker.buffer(chunk.length, this.reader.buffered)) this.takeSoon();
    else this.refuse('unavailable', 'too many large messages at once');
  }

  private takeSoon(): void {
    if (this.takeIsDue) return;
    this.takeIsDue = true;
    runBatched(() => {
      this.takeIsDue = false;
      this.take();
    });
  }

  private take(): void {
    const { socket } = this;
    while (!this.closing) {
      if (this.active >= MAX_PIPELINED || this.slots.length >= MAX_PIPELINED || socket.writableNeedDrain)
        return void socket.pause();
      const before = this.reader.buffered;
      const message = this.reader.next();
      if (message === undefined) break;
      if (message === 'too_large' || message.length === 0) {
        this.context.tracker.free(before - this.reader.buffered);
        this.refuse('invalid', 'a frame of absurd length');
        if (message === 'too_large' && this.slots.length === 0) socket.destroy();
        return;
      }
      clearTimeout(this.slowSender);
      this.slowSender = undefined;
      void this.exchange(message, before - this.reader.buffered);
    }
    socket.resume();
    if (this.senderIsDone || this.context.tracker.draining) this.stopTaking();
    if (this.reader.buffered === 0) return;
    this.slowSender ??= setTimeout(
      () => this.refuse('invalid', 'a frame took too long to arrive'),
      this.context.limits.slowSenderMs,
    );
  }

  private async exchange(message: Buffer, bufferedBytes: number): Promise<void> {
    const { protocol, tracker, route, monitor, path, upstream } = this.context;
    const slot: Slot = { done: false };
    const { content, cut } = plain(message);
    const onHangUp = (listener: () => void): void => void (slot.onHangUp = listener);
    const request: Inbound = {
      method: 'POST',
      path,
      headers: this.headers,
      body: message,
      content,
      cut,
      upstream,
      onHangUp,
    };
    let wantsReply = true;
    this.active += 1;
    tracker.begin(this.socket);
    try {
      let replying = protocol.handle(request);
      if (!replying) {
        monitor.decided('other', 'passed');
        wantsReply = protocol.exchangeOf(content)?.role !== 'rejection';
        replying = relay(route, request).then(({ reply }) => reply);
      }
      if (wantsReply) this.slots.push(slot);
      slot.reply = this.messageIn(await replying);
    } catch (error) {
      logBug(monitor, error);
    }
    slot.done = true;
    this.active -= 1;
    tracker.free(bufferedBytes);
    if (wantsReply && !slot.reply) this.stopTaking();
    this.flush();
    if (this.socket.isPaused()) this.takeSoon();
    if (this.socket.writableLength === 0 || !this.socket.writable) tracker.end(this.socket);
    else this.socket.write('', () => tracker.end(this.socket));
  }

  /** A frame has no status, so an HTTP error that holds no message of the protocol is no answer. */
  private messageIn(reply: Reply & Partial<HostReply>): Buffer | undefined {
    const message = reply.content && !reply.cut ? reply.content : reply.body;
    if (reply.noAnswer || message.length === 0) return undefined;
    return reply.status < 300 || this.context.protocol.exchangeOf(message) ? message : undefined;
  }

  private flush(): void {
    const { slots, socket } = this;
    while (slots[0]?.done) {
      const reply = slots.shift()?.reply;
      if (reply && socket.writable) socket.write(frame(reply));
    }
    if (!this.closing || slots.length > 0 || !socket.writable) return;
    // What still arrives is read and dropped meanwhile: closing on unread bytes could discard the last replies.
    const linger = setTimeout(() => socket.destroy(), LINGER_MS).unref();
    socket
      .end()
      .resume()
      .once('close', () => clearTimeout(linger));
  }

  private refuse(decision: 'invalid' | 'unavailable', cause: string): void {
    this.context.monitor.decided('other', decision);
    this.context.monitor.log.warn({ message: 'other', decision, cause }, decision);
    this.stopTaking();
  }

  private stopTaking(): void {
    if (this.closing) return;
    this.closing = true;
    clearTimeout(this.slowSender);
    this.context.tracker.free(this.reader.buffered);
    this.reader = new FrameReader();
    this.flush();
  }
}
