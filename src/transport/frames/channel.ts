import { BROKE_OFF, HostCall, type Caller, SoleCall } from '../call.ts';
import { type Hosts, agrees } from '../hosts.ts';
import { Link, type LinkEnd, type LinkEvents } from '../link.ts';
import type { Priority } from '../scheduler.ts';
import type { Exchange, Outbound } from '../wire.ts';
import { HostFrameReader, TOO_LARGE, lengthOf, messageOf, noReply, replyOf } from './framing.ts';
import { OrderedQueue, type QueueSlot } from './ordered-queue.ts';

/** How long a frame that is ready waits for earlier ones that are not, such as an advice being synced (D4). */
const REQUEST_WAIT_MS = 20;
const ADVICE_WAIT_MS = 1000;

/** A terminal's frame, as its channel sees it. */
export interface FrameCaller extends Caller {
  /** Its slot among the frames that go to the host. */
  readonly slot: QueueSlot;
  /** Set when a frame has passed that may have been its reply. */
  mayBeAnswered: boolean;
  /** It has been written to the host. */
  sent(): void;
  /** The host's reply has come, and is with the rules. */
  hostReplied(message: Buffer): void;
}

export interface ChannelEvents {
  /** A frame of the host that is known to answer no exchange. */
  passed(message: Buffer): void;
  /** A frame that is no nexo message counts as in flight until the host next says something. */
  foreignExchange(isInFlight: boolean): void;
  /** The host has taken all that was written. */
  drained(): void;
  /** The connection has ended, and `byHost` says that the terminal's should too. */
  disconnected(byHost: boolean): void;
}

/** One TCP terminal's own connection to a TCP host: frames go up in order, and replies find their calls (H6, H10). */
export class Channel implements LinkEvents {
  readonly order: OrderedQueue;
  link: Link | undefined;
  private reader = new HostFrameReader();
  /** Those that have not ended, oldest first. */
  private readonly calls = new Set<ChannelCall>();
  private waitingToOpen: { call: ChannelCall; run: () => void }[] = [];
  /** Whether the host may yet answer a frame that no call stands for. */
  private hasUntracked = false;
  /** Whether the last thing on the connection was a frame of the terminal's in a language that we do not know. */
  awaitsForeignReply = false;
  private hostWritesOwnTxRef = false;
  /** Nothing can be written in the middle of a frame that is streamed, or behind one that broke off. */
  private stream: 'none' | 'flowing' | 'broken' = 'none';
  private terminal: 'open' | 'ended' | 'gone' = 'open';

  constructor(
    readonly hosts: Hosts,
    private readonly events: ChannelEvents,
  ) {
    this.order = new OrderedQueue(hosts.clock);
  }

  get use(): LinkEvents['use'] {
    if (this.calls.size === 0 && !this.awaitsForeignReply) return 'idle';
    const isAwaited = this.awaitsForeignReply || [...this.calls].some((call) => call.caller.isWaiting);
    return isAwaited && this.terminal === 'open' ? 'needed' : 'abandoned';
  }

  get isOpen(): boolean {
    return this.link?.isOpen === true;
  }

  /** Whether the host has yet to take what was written. */
  get isBackedUp(): boolean {
    return this.link?.connection?.socket.writableNeedDrain === true;
  }

  /** Runs `run` once there is a connection, unless the call has ended by then. */
  whenOpen(call: ChannelCall, run: () => void): void {
    if (call.hasEnded) return;
    if (this.stream === 'broken') return void call.fail('the connection holds half a frame');
    this.calls.add(call);
    if (this.isOpen && this.stream === 'none' && this.waitingToOpen.length === 0) return run();
    this.waitingToOpen.push({ call, run });
    (this.link ??= new Link(this.hosts, this)).open(call.priority);
  }

  /** The wait for earlier frames starts once there is a connection, since an advice's sync starts only then. */
  send(call: ChannelCall): void {
    const write = (): void => this.whenOpen(call, () => this.write(call));
    const waitMs = call.priority === 'advice' || call.request.rest ? ADVICE_WAIT_MS : REQUEST_WAIT_MS;
    this.whenOpen(call, () => this.order.fill(call.caller.slot, write, waitMs));
  }

  remove(call: ChannelCall): void {
    if (this.calls.delete(call) && call.contacted && call.isTracked) this.hasUntracked = true;
    if (this.calls.size === 0 && !this.link?.hasWritten) this.disconnect();
    this.followTerminal();
  }

  /** The terminal has sent its FIN, or has gone, and each of its frames has been sent or never will be. */
  terminalEnded(how: 'ended' | 'gone'): void {
    this.terminal = how;
    this.followTerminal();
  }

  /** For a terminal that reads slowly. */
  setPaused(isPaused: boolean): void {
    this.link?.connection?.socket[isPaused ? 'pause' : 'resume']();
  }

  opened(): void {
    this.link?.connection?.socket.on('drain', () => this.events.drained());
    this.runWaiting();
  }

  received(bytes: Buffer): void {
    // A frame that cannot be placed passes as a foreign one does, and the other exchanges go on.
    const onFrame = (message: Buffer): void =>
      this.hosts.contain(
        () => this.dispatch(message),
        () => this.events.passed(message),
      );
    if (!this.reader.read(bytes, onFrame)) this.ended({ kind: 'broken', cause: TOO_LARGE });
    this.followTerminal();
  }

  ended(end: LinkEnd): void {
    // An advice that is still being synced has lost nothing: it gets a new connection.
    const failed = [...this.waitingToOpen.map(({ call }) => call), ...this.sent];
    this.disconnect();
    for (const call of failed) {
      this.calls.delete(call);
      call.ended(end);
    }
    this.events.disconnected(end.kind === 'closed' || end.kind === 'broken');
  }

  private get sent(): ChannelCall[] {
    return [...this.calls].filter((call) => call.contacted);
  }

  private runWaiting(): void {
    for (const { call, run } of this.waitingToOpen.splice(0)) {
      if (this.stream !== 'none') this.whenOpen(call, run);
      else if (!call.hasEnded) run();
    }
  }

  private write(call: ChannelCall): void {
    const { body, rest } = call.request;
    call.contacted = true;
    if (!call.exchange && body.length > 0) {
      this.hasUntracked = true;
      this.awaitForeignReply(true);
    }
    const { link } = this;
    if (rest) this.stream = 'flowing';
    link?.write(lengthOf(body, rest?.length), call.request, (error) => {
      if (rest && link === this.link) {
        this.stream = error ? 'broken' : 'none';
        if (error) call.fail(BROKE_OFF);
        this.runWaiting();
      }
      if (!call.isTracked && !error) call.replied(noReply());
    });
    call.caller.sent();
  }

  private dispatch(message: Buffer): void {
    if (message.length === 0) return this.events.passed(message);
    this.awaitForeignReply(false);
    const reply = replyOf(message, this.hosts.format);
    const answered = reply.parsed.exchange;
    const candidates = answered ? this.candidatesFor(answered) : [];
    const [call] = candidates;
    if (call && candidates.length === 1) {
      this.calls.delete(call);
      this.link?.connection?.carried(call.exchange);
      call.caller.hostReplied(message);
      return call.replied(reply);
    }
    if (answered?.role !== 'request')
      for (const { caller } of call ? candidates : this.sent) caller.mayBeAnswered = true;
    this.events.passed(message);
    // Once they have had as many replies as they are, no more will come.
    if (!call || ++call.sharedReplies < candidates.length) return;
    for (const shared of candidates) {
      this.calls.delete(shared);
      shared.fail("the host's replies could not be told apart");
    }
  }

  /** The calls that a reply could answer (H10). */
  private candidatesFor(reply: Exchange): ChannelCall[] {
    const connection = this.link?.connection;
    const sent = this.sent.filter((call) => call.isTracked);
    const agreeing = (answered: Exchange): ChannelCall[] =>
      sent.filter(({ exchange }) => exchange && agrees(exchange, answered));
    let found = agreeing(reply);
    if (found.length === 0) {
      // The first reply on a connection shows whether the host echoes the TxRef. A request's reply is never stored.
      found = agreeing({ ...reply, txRef: undefined });
      this.hostWritesOwnTxRef ||= found.length === 1 && sent.length === 1 && connection?.exchanges === 0;
      if (found.some((call) => call.priority === 'advice') && (this.hasUntracked || !this.hostWritesOwnTxRef))
        return [];
    }
    const samePoi = found.filter(({ exchange }) => exchange?.poi === reply.poi);
    if (found.length > 1) return samePoi.length > 0 ? samePoi : found;
    const asked = found[0]?.exchange;
    // A bare rejection could be that of a frame which no call stands for, and would make an advice look refused.
    const isBare = reply.role === 'rejection' && reply.xchgId === undefined && this.hasUntracked;
    return !asked || isBare || connection?.isForEarlierPoi(asked, reply) ? [] : found;
  }

  /** Passes the terminal's FIN or close on, but not while an advice awaits its response (H4, H11). */
  private followTerminal(): void {
    if (this.terminal === 'open' || [...this.calls].some((call) => call.priority === 'advice' || !call.contacted))
      return;
    if (this.terminal === 'gone') this.disconnect();
    else this.link?.sendFin();
  }

  private disconnect(): void {
    this.link?.close();
    this.link = undefined;
    this.waitingToOpen = [];
    this.stream = 'none';
    this.reader.release();
    this.reader = new HostFrameReader();
    this.hasUntracked = this.hostWritesOwnTxRef = false;
    this.awaitForeignReply(false);
  }

  private awaitForeignReply(isAwaited: boolean): void {
    if (isAwaited !== this.awaitsForeignReply) this.events.foreignExchange(isAwaited);
    this.awaitsForeignReply = isAwaited;
  }
}

/** One frame on its way up a channel. */
export class ChannelCall extends HostCall {
  /** How many replies have passed that could have been this call's, or a later one's. */
  sharedReplies = 0;
  /** Whether its reply can be recognised. Any other frame is done with once it has been written. */
  readonly isTracked = this.exchange?.role === 'request';

  constructor(
    private readonly channel: Channel,
    request: Outbound,
    override readonly caller: FrameCaller,
    priority: Priority,
  ) {
    super(channel.hosts, request, caller, priority);
  }

  get hasFreeConnection(): boolean {
    return this.channel.isOpen;
  }

  protected get link(): Link | undefined {
    return this.channel.link;
  }

  send(): void {
    this.channel.send(this);
  }

  protected connect(): void {
    this.channel.whenOpen(this, () => this.connected());
  }

  protected release(): void {
    this.channel.remove(this);
  }
}

/** An HTTP terminal's message to a TCP host. The connection is used for no other, so the reply is its own (H10). */
export class FrameCall extends SoleCall {
  protected readonly link: Link = new Link(this.hosts, this);
  private readonly reader = new HostFrameReader();

  received(bytes: Buffer): void {
    if (!this.reader.read(bytes, (message) => this.take(message))) this.fail(TOO_LARGE);
    if (this.hasEnded) this.release();
  }

  protected write(): void {
    const message = messageOf(this.request);
    const getsNoReply = this.exchange?.role === 'rejection';
    this.link.write(lengthOf(message), { body: message }, (error) => {
      if (getsNoReply && !error) this.replied(noReply());
    });
  }

  protected release(): void {
    this.reader.release();
    this.link.close();
  }

  /** A greeting, a keep-alive or a request of the host's own has nowhere to go. */
  private take(message: Buffer): void {
    if (!this.contacted || message.length === 0) return;
    const reply = replyOf(message, this.hosts.format);
    const answered = this.exchange && reply.parsed.exchange;
    if (answered?.role !== 'request' || answered.kind === this.exchange?.kind) this.replied(reply);
  }
}
