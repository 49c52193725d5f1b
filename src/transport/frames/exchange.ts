import type { Reservation } from '../byte-budget.ts';
import { logBug, logIncident } from '../incidents.ts';
import type { Place } from '../ordered-queue.ts';
import { relay } from '../relay.ts';
import { UnreadMessage } from '../unread.ts';
import { HostUpstream, refusing } from '../upstream.ts';
import type { Call, Exchange, HostReply, Inbound, Outbound, Payload, PreparedCall, Reply, Upstream } from '../wire.ts';
import { ChannelCall, type FrameSender } from './channel.ts';
import type { FrameConnection } from './connection.ts';
import { messageOf } from './framing.ts';
import type { FrameRest } from './rest.ts';

/** How long an exchange with an `XchgId` holds up later replies, from its arrival (H9). */
const EXCHANGE_HOLD_MS = 1000;

/** One frame of a terminal: has the rules answer it or passes it on, and puts the reply in its place. */
export class FrameExchange implements FrameSender, Upstream {
  readonly place: Place;
  mayBeAnswered = false;
  isAdvice = false;
  /** Whether it may still go to a TCP host. */
  maySend = true;
  private isDone = false;
  /** Its places among all replies, and among the TCP host's. */
  private replyPlace: Place | undefined;
  private hostPlace: Place | undefined;
  private hangUpListener: (() => void) | undefined;

  /** A frame with a `refusal` is shown to the rules, so that an advice is listed, but is not sent. */
  constructor(
    private readonly terminal: FrameConnection,
    readonly index: number,
    private readonly reservation: Reservation,
    private readonly refusal: string | undefined,
  ) {
    this.place = terminal.channel.order.reserve();
  }

  get isWaiting(): boolean {
    return !this.isDone && !this.terminal.hasEnded;
  }

  async run(payload: Payload, rest?: FrameRest): Promise<void> {
    const { context, headers, channel, peer } = this.terminal;
    const { protocol, monitor } = context;
    const { body: message, content, truncated } = payload;
    const onHangUp = (listener: () => void): void => {
      this.hangUpListener = listener;
      if (this.terminal.socket.destroyed) queueMicrotask(listener);
    };
    const request: Inbound = {
      method: 'POST',
      path: '',
      headers,
      body: message,
      content,
      truncated,
      rest,
      upstream: this.refusal ? refusing(this.refusal) : this,
      onHangUp,
      markAsAdvice: () => context.tracker.markAsAdvice(this.terminal.socket, this),
    };
    let wantsReply = message.length > 0;
    let reply: Buffer | undefined;
    let unread: UnreadMessage | undefined;
    if (this.refusal && wantsReply) logIncident(monitor, 'dropped_frames', peer, this.refusal);
    try {
      const reading = protocol.preread?.(payload, 'request');
      if (reading) {
        // Its place among the replies is taken as it arrives, by what its start shows.
        this.reserveReply(protocol.exchangeOf(content));
        await reading;
      }
      const handling = wantsReply ? context.handle(request) : undefined;
      if (wantsReply && !handling) unread = this.startUnread(request);
      if (!handling) rest?.open(unread);
      const exchange = (request.exchange ??= protocol.exchangeOf(content));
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
    channel.order.leave(this.place);
    this.sent();
    if (wantsReply && !reply && !this.mayBeAnswered) this.terminal.staySilent(this, request.exchange?.xchgId);
    this.deliver(wantsReply ? reply : undefined);
  }

  send(request: Outbound): Call {
    const { context, channel } = this.terminal;
    if (!context.hosts.usesFrames) return new HostUpstream(context.hosts, this).send(request);
    const call = new ChannelCall(channel, request, this);
    call.send();
    return call;
  }

  prepare(request: Outbound): PreparedCall {
    const { context, channel } = this.terminal;
    this.terminal.foundAdvice(this);
    return context.hosts.usesFrames
      ? new ChannelCall(channel, request, this).prepare()
      : new HostUpstream(context.hosts, this).prepare(request);
  }

  prepareIfConnected(request: Outbound): PreparedCall | undefined {
    const { context, channel } = this.terminal;
    return channel.isOpen || context.hosts.next([])?.hasFreeConnection ? this.prepare(request) : undefined;
  }

  sent(): void {
    this.maySend = false;
    if (this.terminal.hasEnded) this.terminal.readSoon();
  }

  hostReplied(message: Buffer): void {
    // After the hold, the terminal gets a late response as it would with no proxy.
    if (this.isDone) this.terminal.passed(message);
    else this.hostPlace = this.terminal.reserveForHostReply();
  }

  hangUp(): void {
    this.hangUpListener?.();
  }

  private reserveReply(exchange: Exchange | undefined): void {
    this.replyPlace ??= this.terminal.replies.reserve(exchange?.xchgId === undefined ? Infinity : EXCHANGE_HOLD_MS);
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
    return reply.status < 300 || this.terminal.context.protocol.exchangeOf(message) ? message : undefined;
  }

  /** A TCP host's reply leaves in the host's order, and any other in the order of the requests (H9). */
  private deliver(reply: Buffer | undefined): void {
    const { terminal, replyPlace, hostPlace } = this;
    const finish = (): void => {
      terminal.finish(this, reply);
      if (replyPlace) terminal.replies.leave(replyPlace);
    };
    if (hostPlace) terminal.hostReplies.fill(hostPlace, finish);
    else if (reply && replyPlace) terminal.replies.fill(replyPlace, finish);
    else finish();
  }
}
