import { finished } from 'node:stream';
import { causeOf } from '../runtime/cause.ts';
import type { Timer } from '../runtime/clock.ts';
import { afterReading, usesTls } from './dialer.ts';
import { type ConnectionEvents, type Host, HostConnection, type Hosts, type Pool } from './hosts.ts';
import { OWN_FAULT, logIncident } from './incidents.ts';
import { type ConnectionUser, type Priority, REQUEST_QUEUE_MS, heavyWork, joinWrites } from './scheduler.ts';
import type { Outbound } from './wire.ts';

type Message = Pick<Outbound, 'body' | 'rest'>;

const CONNECT_TIMEOUT_MS = 10_000;
const CONNECT_TIMEOUT_WITH_STANDBY_MS = 1000;
/** A host may close a connection on which nothing comes, just as we write (H3). */
const MAX_UNUSED_MS = 200;
/** How long an advice waits to see whether a host that may be full drops its connection. */
const DROP_WAIT_MS = 100;
/** A handshake that takes longer is not what keeps the host busy, and holds up no other. */
const HANDSHAKE_TURN_MS = 1000;
/** After this long, a reply with no length may be over. */
export const SILENT_REPLY_MS = 250;

/** The host's own word that the handshake failed, which in TLS 1.3 can come after we have written. */
const HANDSHAKE_REFUSED = /^ERR_SSL_.*ALERT_.*(?:CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/;

/** How a link ended. `closed` is the host's doing, in good order. After `unsent`, the host has nothing. */
export interface LinkEnd {
  kind: 'unsent' | 'closed' | 'broken' | 'given_up';
  cause: string;
}

export interface LinkEvents {
  readonly use: ConnectionUser['use'];
  /** It can be written to. If nothing is, it may cease to be open, and opens again when asked. */
  opened(url: URL): void;
  received(bytes: Buffer): void;
  /** The last event. */
  ended(end: LinkEnd): void;
}

/**
 * Gets one connection, from the first host that has room and takes it (H11, H12). Until the first byte is written
 * it may try any number of connections, and from then on it never tries another (H3).
 */
export class Link implements ConnectionUser, ConnectionEvents {
  priority: Priority = 'advice';
  isQueued = false;
  isOpen = false;
  hasWritten = false;
  /** After our FIN, or a reply that is the connection's last, a close in good order says nothing about the host. */
  expectsClose = false;
  connection: HostConnection | undefined;
  private host: Host | undefined;
  private readonly failedHosts: Host[] = [];
  private connectionsAtDial = 0;
  private timer: Timer | undefined;
  /** Set while it has, or waits for, its turn among the advices' TLS handshakes. */
  private endTurn: (() => void) | undefined;

  constructor(
    private readonly hosts: Hosts,
    private events: LinkEvents | undefined,
    readonly mayReuse = false,
  ) {}

  get use(): ConnectionUser['use'] {
    return (this.hasWritten && this.events?.use) || 'needed';
  }

  /** Where its connection could go afterwards. */
  get pool(): Pool | undefined {
    return this.mayReuse ? this.host?.pool : undefined;
  }

  /** Leads to `opened` or `ended`, unless it is open already. Once asked for a request, it has a request's priority. */
  open(priority: Priority): void {
    const isPromoted = this.priority === 'advice' && priority === 'request';
    if (isPromoted) this.priority = priority;
    if (!this.host || (this.isQueued && isPromoted)) this.enterNextHost('there is no host');
    else if (!this.isQueued && !this.connection && (!this.endTurn || isPromoted)) this.admitted();
  }

  /** Only while it is open. */
  write(head: string | Buffer, { body, rest }: Message, onWritten?: (error?: Error | null) => void): void {
    const socket = this.connection?.socket;
    this.startUsing();
    if (!socket) return;
    joinWrites(socket);
    socket.write(head, 'latin1');
    socket.write(body, rest ? undefined : onWritten);
    if (!rest) return;
    const drop = (): void => void rest.pieces.unpipe().resume();
    socket.once('close', drop);
    rest.pieces.pipe(socket, { end: false });
    finished(rest.pieces, (error) => {
      socket.off('close', drop);
      onWritten?.(error);
    });
  }

  /** Call it before writing to the socket by other means. */
  startUsing(): void {
    this.hasWritten = true;
    this.timer?.cancel();
  }

  /** No event follows. */
  close(isReusable = false): void {
    this.events = undefined;
    this.leaveHost(isReusable);
  }

  private leaveHost(isReusable = false): void {
    const { connection, host, pool } = this;
    if (connection && isReusable && pool) pool.give(connection);
    else connection?.close();
    this.timer?.cancel();
    this.endTurn?.();
    this.connection = this.host = undefined;
    this.isOpen = this.isQueued = false;
    host?.limit.release(this);
  }

  admitted(): void {
    const { host } = this;
    if (!host) return;
    this.timer?.cancel();
    this.endTurn?.();
    this.isQueued = false;
    this.connection = this.pool?.take();
    if (this.connection) {
      this.connection.events = this;
      this.ready(host, this.connection);
    } else if (this.priority === 'advice' && usesTls(host.dialer.url)) this.dialInTurn(host);
    else this.dial(host);
  }

  giveUp(): void {
    if (this.isQueued) return this.enterNextHost('there is no host');
    if (this.use === 'abandoned')
      logIncident(
        this.hosts.monitor,
        'abandoned_exchanges',
        this.host?.dialer.url.host ?? '',
        'a request found no room',
      );
    this.end('given_up', 'the connection was given up to make room for a request');
  }

  received(bytes: Buffer): void {
    // An HTTP host that speaks first is turning the connection away.
    if (!this.hasWritten && !this.hosts.usesFrames) return this.closed(undefined);
    if (!this.connection?.isAnswered) this.host?.limit.served(this.connectionsAtDial);
    this.guarded(() => this.events?.received(bytes));
  }

  closed(error: (Error & { code?: unknown }) | undefined): void {
    const { host, connection, isOpen } = this;
    if (!host || !connection) return;
    const cause = error ? causeOf(error) : 'the host closed the connection';
    const code = String(error?.code);
    if (connection.exchanges > 0 && !this.expectsClose) this.pool?.stopReusing();
    const isUnanswered = !connection.isAnswered && !(this.expectsClose && !error) && this.use !== 'idle';
    if (isUnanswered) host.dialer.forgetSession();
    const isDropped = isUnanswered && (!error || code === 'ECONNRESET' || code === 'EPIPE');
    const hasLearnt = isDropped && host.limit.learnCap(host.connections);
    if (hasLearnt) host.pool.shrinkTo(0);
    this.leaveHost();
    const isRequest = this.priority === 'request';
    const hasMadeRoom = isRequest && (isDropped || (!isOpen && code === 'ETIMEDOUT')) && host.limit.makeRoom();

    if (this.hasWritten && isUnanswered && HANDSHAKE_REFUSED.test(code)) {
      this.noteFailure(host, cause);
      this.end('unsent', cause);
    } else if (this.hasWritten) this.end(error ? 'broken' : 'closed', cause);
    else if (!isOpen) {
      const isWorthAnotherTry = isDropped && (isRequest ? hasMadeRoom : hasLearnt);
      if (!isWorthAnotherTry) this.noteFailure(host, cause);
      this.enterNextHost(cause);
    }
  }

  /** Tells the host that no more will come. The reply still can. */
  sendFin(): void {
    this.expectsClose = true;
    this.connection?.socket.end();
  }

  /** For a reply with no length, from a host that was not asked to close and may be waiting for another request. */
  onSilence(listener: () => void): void {
    this.connection?.socket.setTimeout(SILENT_REPLY_MS).on('timeout', listener);
  }

  private enterNextHost(causeIfNone: string): void {
    this.leaveHost();
    this.host = this.hosts.next(this.failedHosts);
    if (!this.host) return this.end('unsent', causeIfNone);
    this.isQueued = true;
    this.host.limit.acquire(this);
    if (this.isQueued && this.priority === 'request')
      this.timer = this.hosts.clock.after(REQUEST_QUEUE_MS, () => this.end('unsent', 'the host has no room'));
  }

  private dialInTurn(host: Host): void {
    let timer: Timer | undefined;
    const end = (): void => {
      if (this.endTurn === end) this.endTurn = undefined;
      timer?.cancel();
      host.undialled.delete(turn);
      host.handshakes.release(turn);
    };
    const begin = (): void => {
      if (this.endTurn !== end) return;
      // Meanwhile the host may have shown that it is full, or a reload may have replaced it.
      const isOverCap = host.limit.max === Infinity && host.connections - host.pool.size >= host.limit.maxFor('advice');
      if (host.isRemoved || isOverCap) return this.enterNextHost('there is no host');
      host.undialled.delete(turn);
      // While the host is down, advices must not find that out one time-out after another.
      timer = this.hosts.clock.after(host.isUp ? HANDSHAKE_TURN_MS : 0, end);
      this.dial(host);
    };
    const turn = { priority: this.priority, admitted: () => heavyWork.add(begin) };
    this.endTurn = end;
    host.undialled.add(turn);
    host.handshakes.acquire(turn);
  }

  private dial(host: Host): void {
    // Idle connections count against the host's cap too.
    host.pool.shrinkTo(host.limit.maxFor(this.priority) - host.limit.users.size);
    this.connectionsAtDial = host.connections;
    const isWary = this.priority === 'advice' && host.limit.mayBeFull(host.connections);
    const hasStandby = this.hosts.next([...this.failedHosts, host]) !== undefined;
    const ready = (): void => {
      if (this.connection === connection) this.ready(host, connection);
    };
    const timeoutMs = hasStandby ? CONNECT_TIMEOUT_WITH_STANDBY_MS : CONNECT_TIMEOUT_MS;
    const socket = host.dialer.dial(timeoutMs, () => {
      host.isUp = true;
      if (this.connection === connection) this.endTurn?.();
      if (isWary) afterReading(DROP_WAIT_MS, ready);
      else ready();
    });
    const connection = (this.connection = new HostConnection(socket, this));
  }

  private ready(host: Host, connection: HostConnection): void {
    this.isOpen = true;
    this.guarded(() => this.events?.opened(host.dialer.url));
    if (this.hasWritten || !this.isOpen) return;
    // Its room is kept, so that a slow disk does not send it to the back of the queue.
    this.timer = this.hosts.clock.after(MAX_UNUSED_MS, () => {
      connection.close();
      this.connection = undefined;
      this.isOpen = false;
    });
  }

  private guarded(work: () => void): void {
    // The work may close the link before it throws, and the owner must still be told.
    const { events } = this;
    this.hosts.contain(work, () => this.end(this.hasWritten ? 'broken' : 'unsent', OWN_FAULT, events));
  }

  private noteFailure(host: Host, cause: string): void {
    const { monitor } = this.hosts;
    monitor.count('failed_dials');
    if (!host.hasJustFailed) monitor.log.warn({ peer: host.dialer.url.host, cause }, 'a host takes no connection');
    host.failed();
    this.failedHosts.push(host);
  }

  private end(kind: LinkEnd['kind'], cause: string, events = this.events): void {
    this.close();
    events?.ended({ kind, cause });
  }
}
