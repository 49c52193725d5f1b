import type { Socket } from 'node:net';
import type { Timer } from '../../runtime/clock.ts';
import { OWN_FAULT, logIncident } from '../incidents.ts';
import { startOnly } from '../inflate.ts';
import { NO_ROOM, REQUEST_BUDGET, Reservation } from '../memory.ts';
import { runThisTurn } from '../scheduler.ts';
import { TerminalConnection, TerminalExchange, type Terminals } from '../terminal.ts';
import { MAX_MESSAGE_BYTES, SMALL_MESSAGE_BYTES, plain } from '../wire.ts';
import { Channel, type ChannelEvents } from './channel.ts';
import { FrameExchange, FrameRest, type FrameTerminal } from './exchange.ts';
import { FrameReader, MAX_FRAME_BYTES, lengthOf } from './framing.ts';
import { OrderedQueue, type QueueSlot } from './ordered-queue.ts';

/** Reading pauses at this many exchanges in flight. */
const MAX_EXCHANGES = 4096;
/** And at this many requests, where each takes a connection to an HTTP host, or where memory is short. */
const MAX_REQUESTS = 128;
/** How long a host's reply that waits for its sync holds up the next (H9). */
const SYNC_HOLD_MS = 20;
/** After a frame has gone unanswered, the connection closes once it has been quiet for this long (H1). */
const QUIET_MS = 1000;
/** A frame past the size limit must show within so many bytes that it is a batch. */
const BATCH_START_BYTES = 4096;
/** How long a TCP host has to follow a terminal's FIN with its own, when no reply is due. */
const FIN_WAIT_MS = 2000;

/** A TCP terminal's connection. Its frames are handled side by side. */
export class FrameConnection extends TerminalConnection implements FrameTerminal, ChannelEvents {
  static readonly NO_ROOM = '';

  readonly headers = this.addCaller(['Content-Type', 'application/xml']);
  readonly channel: Channel = new Channel(this.context.hosts, this);
  readonly replies = new OrderedQueue(this.context.clock);
  readonly hostReplies = new OrderedQueue(this.context.clock);
  /** Undefined once no more frames can be found in what arrives. */
  private reader: FrameReader | undefined = new FrameReader(Infinity);
  /** Of a frame that is being streamed. No later frame is read until it has all been passed on. */
  private rest: FrameRest | undefined;
  private readonly unfinished = new Reservation(REQUEST_BUDGET);
  /** Those whose replies have not been written, oldest first, each with the size of its frame. */
  private readonly exchanges = new Map<FrameExchange, number>();
  private advices = 0;
  /** Those sizes together. */
  private heldBytes = 0;
  private frames = 0;
  /** Frames from this index on are not served, and the connection closes once the earlier ones have been. */
  private closesAt = Infinity;
  private wasSilent = false;
  private foreign: TerminalExchange | undefined;
  private quiet: Timer | undefined;

  constructor(terminals: Terminals, socket: Socket) {
    super(terminals, socket);
    const resume = (): void => {
      this.channel.setPaused(false);
      this.readSoon();
    };
    // Frames that came whole are handled even after a close: they may be advices.
    socket.on('drain', resume).on('close', resume);
  }

  read(): void {
    this.context.hosts.contain(
      () => this.readFrames() && this.hasEnded && this.stopReading(),
      () => this.refuse(OWN_FAULT),
    );
    this.closeIfDue();
  }

  foundAdvice(exchange: FrameExchange): void {
    if (!exchange.hasAdviceCall) this.advices += 1;
    exchange.hasAdviceCall = true;
    if (this.socket.isPaused()) this.readSoon();
  }

  reserveForHostReply(): QueueSlot {
    return this.hostReplies.reserve(SYNC_HOLD_MS);
  }

  passed(message: Buffer): void {
    this.hostReplies.fill(this.reserveForHostReply(), () => this.writeFrame(message, () => undefined));
  }

  foreignExchange(isInFlight: boolean): void {
    if (isInFlight) return void (this.foreign ??= new TerminalExchange(this));
    // Once the host's frame has been written.
    runThisTurn(() => {
      if (this.channel.awaitsForeignReply) return;
      this.foreign?.end();
      this.foreign = undefined;
    });
  }

  drained(): void {
    this.readSoon();
  }

  disconnected(byHost: boolean): void {
    if (byHost) this.closeFrom(this.frames);
    this.readSoon();
  }

  staySilent(exchange: FrameExchange, xchgId: string | undefined): void {
    this.wasSilent = true;
    if (xchgId === undefined) this.closeFrom(exchange.index);
  }

  finish(exchange: FrameExchange, reply: Buffer | undefined): void {
    const end = (): void => exchange.inFlight.end();
    if (reply && exchange.index < this.closesAt) this.writeFrame(reply, end);
    else end();
    this.heldBytes -= this.exchanges.get(exchange) ?? 0;
    this.exchanges.delete(exchange);
    if (exchange.hasAdviceCall) this.advices -= 1;
    if (this.socket.isPaused() || this.hasEnded) this.readSoon();
    this.closeIfDue();
  }

  protected received(bytes: Buffer): void {
    this.quiet?.cancel();
    this.reader?.push(bytes);
  }

  protected get maySayNothing(): boolean {
    return this.exchanges.size > 0;
  }

  /** Starts an exchange for each whole frame. False if some must wait. */
  private readFrames(): boolean {
    const { reader, socket } = this;
    if (!reader) {
      socket.resume();
      return true;
    }
    if (this.rest?.isOver && this.rest.left > 0) {
      this.refuse('a frame broke off on its way to the host');
      return this.readFrames();
    }
    if (this.rest?.isOver) this.rest = undefined;
    if (this.rest) return this.stream(reader, this.rest);
    for (;;) {
      if (this.isBusy || this.holdsBack(reader.nextLength ?? 0)) {
        this.stopAwaiting();
        socket.pause();
        return false;
      }
      const message = reader.next();
      if (!(message instanceof Buffer)) break;
      this.stopAwaiting();
      this.unfinished.release();
      if (message.length > 0 || this.context.hosts.usesFrames) this.startExchange(message, true);
    }
    if ((reader.nextLength ?? 0) > MAX_FRAME_BYTES) {
      this.stopAwaiting();
      if (!this.isBatch(reader)) return this.refuseUnlessBatch(reader);
    }
    if (reader.buffered - 4 > MAX_MESSAGE_BYTES) return this.beginStreaming(reader);
    if (reader.buffered > SMALL_MESSAGE_BYTES || reader.isSkipping) this.resumeInTurn();
    else socket.resume();
    // Its first bytes are the length, which is no part of the message.
    if (!this.unfinished.resize(Math.max(0, reader.buffered - 4))) {
      this.unfinished.release();
      this.startExchange(reader.skip(), false);
    }
    if (reader.buffered > 0 || reader.isSkipping) this.awaitFrame(reader.buffered);
    else this.stopAwaiting();
    return true;
  }

  private isBatch(reader: FrameReader): boolean {
    const search = this.context.protocol.searchFor?.('batch');
    search?.add(reader.peek(BATCH_START_BYTES));
    return search?.holdsName() === true;
  }

  /** Such a length is most often the start of another protocol, whose sender must not be kept waiting. */
  private refuseUnlessBatch(reader: FrameReader): true {
    const refuse = (): void => this.refuse(`a frame may be at most ${MAX_FRAME_BYTES} bytes, unless it is a batch`);
    this.socket.resume();
    if (reader.buffered > BATCH_START_BYTES || this.hasEnded) refuse();
    else this.awaitRest(refuse, QUIET_MS);
    return true;
  }

  /** The rules see no more of a message than this, so the rest need not be held. */
  private beginStreaming(reader: FrameReader): false {
    const length = reader.nextLength ?? 0;
    const start = reader.takeStart();
    this.rest = new FrameRest(length - start.length, () => this.readSoon());
    this.stopAwaiting();
    this.socket.pause();
    this.unfinished.release();
    this.startExchange(start, true, this.rest);
    return false;
  }

  private stream(reader: FrameReader, rest: FrameRest): boolean {
    if (rest.takesMore && reader.buffered > 0) {
      this.stopAwaiting();
      rest.write(reader.take(rest.left));
    }
    if (rest.takesMore) {
      this.resumeInTurn();
      this.awaitFrame(0);
    } else this.socket.pause();
    return rest.takesMore;
  }

  private get isBusy(): boolean {
    const { size } = this.exchanges;
    const isScarce = !this.context.hosts.usesFrames || REQUEST_BUDGET.isSpent;
    return size >= MAX_EXCHANGES || (isScarce && size - this.advices >= MAX_REQUESTS) || this.socket.writableNeedDrain;
  }

  /**
   * A large frame waits for a host that is not reading, as it would with no proxy. It also waits for this terminal's
   * earlier frames to free their memory, which leaves half of it to other terminals.
   */
  private holdsBack(length: number): boolean {
    if (length <= SMALL_MESSAGE_BYTES) return false;
    if (this.channel.isBackedUp && !this.socket.destroyed) return true;
    return this.heldBytes > SMALL_MESSAGE_BYTES && REQUEST_BUDGET.isHalfSpent;
  }

  private startExchange(message: Buffer, isWhole: boolean, rest?: FrameRest): void {
    const reservation = new Reservation(REQUEST_BUDGET);
    const fits = reservation.resize(message.length) && isWhole;
    const closing = this.frames >= this.closesAt ? 'the connection is closing' : undefined;
    const exchange = new FrameExchange(this, this.frames++, reservation, fits ? closing : NO_ROOM);
    this.exchanges.set(exchange, message.length);
    this.heldBytes += message.length;
    void exchange.run(fits ? plain(message) : startOnly(message), rest);
  }

  private writeFrame(message: Buffer, onWritten: () => void): void {
    if (!this.socket.writable) return onWritten();
    this.write(lengthOf(message), message, onWritten);
    if (this.socket.writableNeedDrain) this.channel.setPaused(true);
  }

  private awaitFrame(bytes: number): void {
    this.awaitRest(() => this.refuse('a frame took too long to arrive'));
    // A connection that is getting replies is not cut to make way.
    if (this.exchanges.size === 0) this.terminals.arriving(this, Math.min(bytes, SMALL_MESSAGE_BYTES));
  }

  private refuse(cause: string): void {
    this.context.monitor.decided('other', 'invalid');
    logIncident(this.context.monitor, 'dropped_frames', this.peer, cause);
    this.stopReading();
    this.closeFrom(this.frames);
  }

  private stopReading(): void {
    this.reader = undefined;
    this.rest?.pieces.destroy();
    this.unfinished.release();
    this.stopAwaiting();
  }

  private closeFrom(index: number): void {
    this.closesAt = Math.min(this.closesAt, index);
    this.closeIfDue();
  }

  private closeIfDue(): void {
    const { socket, channel, exchanges, context } = this;
    this.quiet?.cancel();
    const [oldest] = exchanges.keys();
    const hasReadAll = this.hasEnded && !this.reader;
    if (hasReadAll && ![...exchanges.keys()].some((exchange) => exchange.maySend))
      channel.terminalEnded(socket.destroyed ? 'gone' : 'ended');
    if (!socket.writable || (oldest && oldest.index < this.closesAt)) return;

    if (this.closesAt < Infinity || (hasReadAll && (this.wasSilent || !channel.link)))
      // Behind any frame of the host that is still to be passed on.
      this.hostReplies.fill(this.reserveForHostReply(), () => this.endGently());
    else if (hasReadAll && channel.use === 'idle') socket.setTimeout(FIN_WAIT_MS);
    else if (this.wasSilent && (!this.slowSender || this.reader?.isSkipping))
      this.quiet = context.clock.after(QUIET_MS, () => this.closeFrom(this.frames));
  }
}
