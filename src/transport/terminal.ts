import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { Monitor } from '../monitoring/monitor.ts';
import type { Clock } from '../runtime/clock.ts';
import { TransientSet } from '../runtime/transient-set.ts';
import type { BatchHandler, Handler, InFlight, MessageFormat } from './handler.ts';
import type { Hosts } from './hosts.ts';
import { logIncident } from './incidents.ts';
import { REPLY_BUDGET, Reservation } from './memory.ts';
import { arrivals, heavyWork, joinWrites, runThisTurn } from './scheduler.ts';
import { clientCertificateOf } from './tls.ts';
import { type HeaderList, SMALL_MESSAGE_BYTES, takeHeader } from './wire.ts';

/** What all unfinished headers and small messages may take together. Large messages have a budget of their own. */
const MAX_ARRIVING_BYTES = 32 * 1024 * 1024;
/** How long a drain waits for a new connection's first message. */
const FIRST_BYTE_MS = 2000;
/** A connection that has been silent for less than this may be about to bring an authorisation. */
const SETTLED_MS = 1000;
/** While others must wait, a handshake makes way after this long, or sooner if even its first message has not come whole. */
const SLOW_HANDSHAKE_MS = 10_000;
const SLOW_HELLO_MS = 500;
export const HANDSHAKE_CHECK_MS = 100;
/** How long a connection that we have ended may stay silent before it is cut. */
const LINGER_MS = 2000;
const CERTIFICATE = 'x-forwarded-client-cert';

export interface Limits {
  connections: number;
  /** How many connections and handshakes together fit in memory. */
  inMemory?: number;
  /** How long a connection may stay idle between messages. */
  idleMs: number;
  /** How long a sender may take over its headers, and then over its message. */
  slowSenderMs: number;
}

/** What the connections of one route are given. */
export interface RouteContext {
  readonly protocol: MessageFormat;
  readonly handle: Handler;
  readonly handleBatch: BatchHandler;
  /** Told of each message that passes unread, though it may be an advice or a batch. */
  readonly onUnprotected?: () => void;
  readonly hosts: Hosts;
  readonly limits: Limits;
  readonly holdMs: number;
  readonly clock: Clock;
  readonly monitor: Monitor;
}

/** What is said on a terminal's connection: HTTP, or frames. */
export interface WireFormat {
  new (terminals: Terminals, socket: Socket): TerminalConnection;
  /** What a terminal is told when there is no room for its connection. */
  readonly NO_ROOM: string;
}

export class TerminalExchange implements InFlight {
  isAdvice = false;
  readonly hangUpListeners: (() => void)[] = [];

  constructor(private readonly terminal: TerminalConnection) {
    terminal.newUntil = 0;
    terminal.inFlight.add(this);
    terminal.terminals.inFlight.add(this);
    terminal.terminals.noteUse(terminal);
  }

  get hasHungUp(): boolean {
    return this.terminal.socket.destroyed;
  }

  onHangUp(listener: () => void): void {
    if (this.hasHungUp) runThisTurn(listener);
    else this.hangUpListeners.push(listener);
  }

  markAsAdvice(): void {
    const { terminal } = this;
    if (this.isAdvice || !terminal.inFlight.has(this)) return;
    this.isAdvice = true;
    terminal.advicesInFlight += 1;
    terminal.terminals.noteUse(terminal);
  }

  end(): void {
    const { terminal } = this;
    if (!terminal.inFlight.delete(this)) return;
    // A Set keeps what it has held until a full collection, and the listeners would keep the whole message with it.
    this.hangUpListeners.length = 0;
    if (this.isAdvice) terminal.advicesInFlight -= 1;
    terminal.terminals.inFlight.delete(this);
    terminal.terminals.noteUse(terminal);
  }
}

/** A terminal's socket, whatever is said on it: when it is read, how slow it may be, and what it has in flight. */
export abstract class TerminalConnection {
  readonly context: RouteContext;
  readonly peer: string;
  /** Whether the terminal has sent its FIN, or has gone. */
  hasEnded = false;
  /** Until when its first message is expected, by `performance.now`. */
  newUntil = performance.now() + FIRST_BYTE_MS;
  readonly inFlight = new Set<TerminalExchange>();
  advicesInFlight = 0;
  private isReadDue = false;
  protected slowSender: NodeJS.Timeout | undefined;
  private resume: (() => void) | undefined;
  private certificate: string | undefined;

  constructor(
    readonly terminals: Terminals,
    readonly socket: Socket,
  ) {
    this.context = terminals.context;
    this.peer = peerOf(socket);
    socket.on('data', (bytes: Buffer) => {
      if (bytes.length > SMALL_MESSAGE_BYTES) socket.pause();
      this.received(bytes);
      this.readSoon();
    });
    const ended = (): void => {
      this.hasEnded = true;
      this.readSoon();
    };
    socket.on('end', ended).on('close', () => {
      terminals.remove(this);
      ended();
      for (const { hangUpListeners } of this.inFlight) for (const listener of hangUpListeners) listener();
    });
    socket.setTimeout(this.context.limits.idleMs).on('timeout', () => this.maySayNothing || socket.destroy());
  }

  get hasOnlyAdvices(): boolean {
    return this.advicesInFlight > 0 && this.advicesInFlight === this.inFlight.size;
  }

  readSoon(): void {
    if (this.isReadDue) return;
    this.isReadDue = true;
    runThisTurn(() => {
      this.isReadDue = false;
      this.read();
    });
  }

  /** Adds who is calling. A certificate header that the sender wrote itself is dropped (H9). */
  addCaller(headers: HeaderList): HeaderList {
    const { socket, peer } = this;
    const earlier = takeHeader(headers, 'x-forwarded-for');
    headers.push('X-Forwarded-For', earlier.length === 0 ? peer : [...earlier, peer].join(', '));
    // CGI-style hosts read an underscore as a hyphen.
    for (let index = headers.length - 2; index >= 0; index -= 2) {
      const name = headers[index];
      if (name?.length === CERTIFICATE.length && name.toLowerCase().replaceAll('_', '-') === CERTIFICATE)
        headers.splice(index, 2);
    }
    if (socket instanceof TLSSocket) this.certificate ??= clientCertificateOf(socket);
    if (this.certificate) headers.push('X-Forwarded-Client-Cert', this.certificate);
    return headers;
  }

  /** Writes a whole reply, which counts against the memory for replies until it has left. */
  write(head: string | Buffer, body: Buffer | '', onWritten: () => void): void {
    const reservation = new Reservation(REPLY_BUDGET);
    reservation.resize(body.length);
    joinWrites(this.socket);
    this.socket.write(head, 'latin1');
    this.socket.write(body, () => {
      reservation.release();
      onWritten();
    });
  }

  /** Works through what has been received. It must not throw. */
  abstract read(): void;
  protected abstract received(bytes: Buffer): void;
  /** Whether it is the terminal that waits, so that its silence is no reason to close. */
  protected abstract get maySayNothing(): boolean;

  /** For the middle of a large message. */
  protected resumeInTurn(): void {
    this.socket.pause();
    heavyWork.add((this.resume ??= () => this.socket.resume()));
  }

  /** Gives the sender so long for the rest of its message, counted from the first call since `stopAwaiting`. */
  protected awaitRest(onTooSlow: () => void, limitMs = this.context.limits.slowSenderMs): void {
    this.slowSender ??= setTimeout(onTooSlow, limitMs);
  }

  protected stopAwaiting(): void {
    if (!this.slowSender) return;
    clearTimeout(this.slowSender);
    this.slowSender = undefined;
    this.terminals.arrived(this);
  }

  /** The socket is read for a while longer, since closing it on unread bytes could discard the last reply. */
  protected endGently(): void {
    const { socket, context } = this;
    if (!socket.writable) return;
    socket.resume().end(() => {
      if (socket.destroyed) return;
      const deadline = setTimeout(() => socket.destroy(), Math.max(context.limits.slowSenderMs, LINGER_MS)).unref();
      socket.on('close', () => clearTimeout(deadline)).setTimeout(LINGER_MS, () => socket.destroy());
    });
  }
}

/** The connections of one listener. At a limit, that which matters least makes way (I3, H14). */
export class Terminals {
  /** Whether each HTTP reply is to say `Connection: close`. */
  isDraining = false;
  readonly connections = new TransientSet<TerminalConnection>();
  /** Those of connections that have closed too: an advice goes on without its terminal. */
  readonly inFlight = new TransientSet<TerminalExchange>();
  /** The sockets whose TLS handshake is under way, with since when, oldest first. */
  readonly handshakes = new TransientSet<Socket, number>();
  private handshakesCheckedAt = -Infinity;
  /** With since when, longest idle first. */
  private readonly idle = new TransientSet<TerminalConnection, number>();
  /** Those whose message is still arriving, with the bytes that each holds, slowest first. */
  private readonly slowSenders = new Map<TerminalConnection, number>();
  private arrivingBytes = 0;
  /** Newest last. Some may have other exchanges by now, or be gone. */
  private withAdvices: TerminalConnection[] = [];

  constructor(
    readonly context: RouteContext,
    private readonly maxConnections: number,
    private readonly Connection: WireFormat,
  ) {}

  /** Whether a message is on its way that is no exchange yet: part of it has come, or its connection just has. */
  get expectsMessage(): boolean {
    const nowMs = performance.now();
    return [...this.connections].some(
      (each) => each.newUntil > nowMs || (each.inFlight.size === 0 && this.slowSenders.has(each)),
    );
  }

  readonly accept = (socket: Socket): void => {
    const { monitor } = this.context;
    socket.on('error', () => socket.destroy());
    if (this.connections.size >= this.maxConnections && !this.evict(this.leastNeeded())) {
      monitor.decided('other', 'unavailable');
      logIncident(monitor, 'refused_connections', peerOf(socket), 'too many connections');
      return void socket.end(this.Connection.NO_ROOM, () => socket.destroy());
    }
    if (!(socket instanceof TLSSocket)) arrivals.connections += 1;
    const connection = new this.Connection(this, socket);
    this.connections.add(connection);
    this.noteUse(connection);
  };

  /** A handshake takes a connection's memory, and may push one out. False if it must wait, since handshakes have half. */
  beginHandshake(socket: Socket): boolean {
    const { handshakes, context } = this;
    const { inMemory = Infinity } = context.limits;
    const nowMs = context.clock.monotonicMs();
    const isFull = (): boolean => this.connections.size + handshakes.size >= inMemory;
    const mustWait = (): boolean => isFull() && handshakes.size >= inMemory / 2;
    if (mustWait()) this.cutSlowHandshakes(nowMs);
    if (mustWait()) return false;
    if (isFull()) this.evict(this.leastNeeded());
    handshakes.add(socket, nowMs);
    arrivals.handshakes += 1;
    return true;
  }

  /** Notes the bytes of an unfinished message. Where all such take too much, the slowest senders make way. */
  arriving(connection: TerminalConnection, bytes: number): void {
    this.arrivingBytes += bytes - (this.slowSenders.get(connection) ?? 0);
    this.slowSenders.set(connection, bytes);
    for (const slowest of this.slowSenders.keys()) {
      if (this.arrivingBytes <= MAX_ARRIVING_BYTES) break;
      this.evict(slowest);
    }
  }

  arrived(connection: TerminalConnection): void {
    this.arrivingBytes -= this.slowSenders.get(connection) ?? 0;
    this.slowSenders.delete(connection);
  }

  /** Keeps the lists from which `leastNeeded` chooses with no search. */
  noteUse(connection: TerminalConnection): void {
    if (!this.connections.has(connection)) return;
    if (connection.inFlight.size === 0) this.idle.add(connection, this.context.clock.monotonicMs());
    else this.idle.delete(connection);
    if (connection.hasOnlyAdvices && this.withAdvices.push(connection) > 2 * this.connections.size + 64)
      this.withAdvices = [...new Set(this.withAdvices)].filter(this.waitsOnlyForAdvices);
  }

  remove(connection: TerminalConnection): void {
    this.connections.delete(connection);
    this.idle.delete(connection);
    this.arrived(connection);
  }

  private cutSlowHandshakes(nowMs: number): void {
    const { handshakes } = this;
    if (nowMs - this.handshakesCheckedAt < HANDSHAKE_CHECK_MS) return;
    this.handshakesCheckedAt = nowMs;
    for (const socket of handshakes) {
      if (nowMs - (handshakes.get(socket) ?? nowMs) < (socket.bytesWritten ? SLOW_HANDSHAKE_MS : SLOW_HELLO_MS))
        continue;
      logIncident(this.context.monitor, 'refused_connections', peerOf(socket), 'a slow handshake made way');
      handshakes.delete(socket.destroy());
    }
  }

  /** An advice goes on without its terminal, which retransmits. A request that is cut off has failed, so none is. */
  private leastNeeded(): TerminalConnection | undefined {
    const [longestIdle] = this.idle;
    const since = this.idle.get(longestIdle) ?? Infinity;
    if (this.context.clock.monotonicMs() - since >= SETTLED_MS) return longestIdle;
    const [slowest] = this.slowSenders.keys();
    if (slowest) return slowest;
    for (let newest = this.withAdvices.pop(); newest; newest = this.withAdvices.pop())
      if (this.waitsOnlyForAdvices(newest)) return newest;
    return longestIdle;
  }

  private readonly waitsOnlyForAdvices = (connection: TerminalConnection): boolean =>
    connection.hasOnlyAdvices && this.connections.has(connection);

  private evict(connection: TerminalConnection | undefined): boolean {
    if (!connection) return false;
    const isSlow = this.slowSenders.has(connection);
    const who = isSlow ? 'a slow sender' : 'a terminal that waited for an advice';
    if (isSlow || connection.hasOnlyAdvices)
      logIncident(this.context.monitor, 'refused_connections', connection.peer, `${who} made way`);
    this.remove(connection);
    connection.socket.destroy();
    return true;
  }
}

/** Ask while the socket is open: it does not know afterwards. */
export function peerOf(socket: Socket): string {
  return socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '') ?? 'unknown';
}
