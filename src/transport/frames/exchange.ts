import type { PassThrough } from 'node:stream';
import { relay } from '../call.ts';
import type { Call, Inbound, Upstream } from '../handler.ts';
import { HttpCall } from '../http/call.ts';
import { logBug, logIncident } from '../incidents.ts';
import { type Reservation, piecesFor } from '../memory.ts';
import type { Priority } from '../scheduler.ts';
import { type TerminalConnection, TerminalExchange } from '../terminal.ts';
import { UnreadMessage } from '../unread.ts';
import {
  type Exchange,
  type HeaderList,
  type HostReply,
  NOT_PARSED,
  type Outbound,
  type Payload,
  type Reply,
  type Rest,
} from '../wire.ts';
import { type Channel, ChannelCall, type ChannelEvents, type FrameCaller } from './channel.ts';
import { messageOf, replyOf } from './framing.ts';
import type { OrderedQueue, QueueSlot } from './ordered-queue.ts';

/** How long an exchange with an `XchgId` holds up later replies, from its arrival (H9). */
const EXCHANGE_HOLD_MS = 1000;

/** A TCP terminal's connection, as its frames see it. */
export interface FrameTerminal extends TerminalConnection, Pick<ChannelEvents, 'passed'> {
  readonly headers: HeaderList;
  /** Used only if the host takes frames. */
  readonly channel: Channel;
  readonly replies: OrderedQueue;
  readonly hostReplies: OrderedQueue;
  reserveForHostReply(): QueueSlot;
  /** An advice is on its way to the host, and so no longer counts among the requests that the connection may have. */
  foundAdvice(exchange: FrameExchange): void;
  /** There is no nexo answer (H1). With no `XchgId`, the next reply would look like this frame's, so there is none. */
  staySilent(exchange: FrameExchange, xchgId: string | undefined): void;
  finish(exchange: FrameExchange, reply: Buffer | undefined): void;
}

/** One frame of a terminal: has the rules answer it or passes it on, and puts the reply in its slot. */
export class FrameExchange implements FrameCaller, Upstream {
  readonly slot: QueueSlot;
  readonly inFlight: TerminalExchange;
  mayBeAnswered = false;
  hasAdviceCall = false;
  /** Whether it may still go to a TCP host. */
  maySend = true;
  private isDone = false;
  /** Its slots among all replies, and among the TCP host's. */
  private replySlot: QueueSlot | undefined;
  private hostSlot: QueueSlot | undefined;

  /** A frame with a `refusal` is shown to the rules, so that an advice is listed, but is not sent. */
  constructor(
    private readonly terminal: FrameTerminal,
    readonly index: number,
    private readonly reservation: Reservation,
    private readonly refusal: string | undefined,
  ) {
    this.slot = terminal.channel.order.reserve();
    this.inFlight = new TerminalExchange(terminal);
  }

  get isWaiting(): boolean {
    return !this.isDone && !this.terminal.hasEnded;
  }

  async run(payload: Payload, rest?: FrameRest): Promise<void> {
    const { context, headers, channel, peer } = this.terminal;
    const { protocol, monitor } = context;
    const { inFlight } = this;
    const request: Inbound = {
      method: 'POST',
      path: '',
      headers,
      ...payload,
      rest,
      parsed: NOT_PARSED,
      upstream: this,
      inFlight,
    };
    let wantsReply = payload.body.length > 0;
    let reply: Buffer | undefined;
    let unread: UnreadMessage | undefined;
    if (this.refusal && wantsReply) logIncident(monitor, 'dropped_frames', peer, this.refusal);
    try {
      request.parsed = protocol.parse(request, 'request');
      if (request.parsed.parseAll) {
        // Its slot among the replies is taken as it arrives, by what its start shows.
        this.reserveReply(request.parsed.exchange);
        request.parsed = await request.parsed.parseAll();
      }
      const handling = wantsReply ? context.handle(request) : undefined;
      if (wantsReply && !handling) unread = this.startUnread(request);
      if (!handling) rest?.open(unread);
      const { exchange } = request.parsed;
      wantsReply &&= exchange === undefined || exchange.role === 'request';
      if (wantsReply) this.reserveReply(exchange);
      reply = this.messageIn(await (handling ?? this.pass(request, unread)));
    } catch (error) {
      logBug(monitor, error);
    }
    void unread?.close(!this.maySend);
    rest?.release();
    this.isDone = true;
    this.reservation.release();
    channel.order.leave(this.slot);
    this.sent();
    if (wantsReply && !reply && !this.mayBeAnswered) this.terminal.staySilent(this, request.parsed.exchange?.xchgId);
    this.deliver(wantsReply ? reply : undefined);
  }

  call(request: Outbound, priority: Priority): Call {
    const { context, channel } = this.terminal;
    const call = context.hosts.usesFrames
      ? new ChannelCall(channel, request, this, priority)
      : new HttpCall(context.hosts, request, this, priority);
    if (this.refusal) return call.fail(this.refusal);
    if (priority === 'advice') this.terminal.foundAdvice(this);
    return call;
  }

  sent(): void {
    this.maySend = false;
    if (this.terminal.hasEnded) this.terminal.readSoon();
  }

  hostReplied(message: Buffer): void {
    // After the hold, the terminal gets a late response as it would with no proxy.
    if (this.isDone) this.terminal.passed(message);
    else this.hostSlot = this.terminal.reserveForHostReply();
  }

  private reserveReply(exchange: Exchange | undefined): void {
    this.replySlot ??= this.terminal.replies.reserve(exchange?.xchgId === undefined ? Infinity : EXCHANGE_HOLD_MS);
  }

  private startUnread({ body, headers, rest }: Inbound): UnreadMessage | undefined {
    const { terminal } = this;
    if (this.refusal) {
      terminal.context.monitor.decided('other', 'unavailable');
      return undefined;
    }
    const unread = new UnreadMessage(terminal.context, terminal.peer, headers, () => terminal.readSoon());
    unread.add(body);
    if (!rest) unread.end();
    return unread;
  }

  private async pass(request: Inbound, unread: UnreadMessage | undefined): Promise<Reply> {
    const { context, peer } = this.terminal;
    const relayed = await relay(context, request);
    if (relayed.kind === 'unsent' && !this.refusal && request.body.length > 0)
      logIncident(context.monitor, 'dropped_frames', peer, relayed.cause);
    // What a TCP host says to a frame that is no nexo message passes by itself.
    if (relayed.kind === 'replied' && context.hosts.usesFrames) this.mayBeAnswered = true;
    // What still came of it would reach the host unread.
    if (relayed.kind === 'unknown') request.rest?.pieces.destroy();
    await unread?.closeAfter(relayed);
    return relayed.reply;
  }

  /** A frame has no status, so an HTTP error that holds no message of the protocol is no answer. */
  private messageIn(reply: Reply & Partial<HostReply>): Buffer | undefined {
    const message = messageOf(reply);
    if (reply.noAnswer || message.length === 0) return undefined;
    if (reply.status < 300) return message;
    const parsed = reply.parsed ?? replyOf(message, this.terminal.context.protocol).parsed;
    return parsed.exchange ? message : undefined;
  }

  /** A TCP host's reply leaves in the host's order, and any other in the order of the requests (H9). */
  private deliver(reply: Buffer | undefined): void {
    const { terminal, replySlot, hostSlot } = this;
    const finish = (): void => {
      terminal.finish(this, reply);
      if (replySlot) terminal.replies.leave(replySlot);
    };
    if (hostSlot) terminal.hostReplies.fill(hostSlot, finish);
    else if (reply && replySlot) terminal.replies.fill(replySlot, finish);
    else finish();
  }
}

/** What is still to come of a frame that is too large to hold. It is streamed to the host, or else dropped. */
export class FrameRest implements Rest {
  readonly pieces: PassThrough;
  left: number;
  private unread: UnreadMessage | undefined;
  private isOpen = false;

  /** `onChange` is called when it may take more, and when it has all been passed on. */
  constructor(
    readonly length: number,
    private readonly onChange: () => void,
  ) {
    this.left = length;
    this.pieces = piecesFor(onChange);
  }

  get takesMore(): boolean {
    return this.isOpen && this.left > 0 && !this.pieces.writableNeedDrain && !this.unread?.isBehind;
  }

  get isOver(): boolean {
    return this.pieces.destroyed;
  }

  /** The rules have seen the start. */
  open(unread: UnreadMessage | undefined): void {
    this.unread = unread;
    this.isOpen = true;
    this.onChange();
  }

  write(piece: Buffer): void {
    this.left -= piece.length;
    this.unread?.add(piece);
    this.pieces.write(piece);
    if (this.left > 0) return;
    this.unread?.end();
    this.pieces.end();
  }

  /** Its exchange has ended. A host that has begun to get the frame still gets all of it. */
  release(): void {
    if (this.pieces.readableFlowing === null) this.pieces.resume();
    this.open(undefined);
  }
}
