import type { Socket } from 'node:net';
import { type Clock, RepeatingTask, atLull, systemClock } from '../runtime/clock.ts';
import { TransientSet } from '../runtime/transient-set.ts';

/**
 * Who goes first when there is too little of something. A request, such as an authorisation, has a cardholder waiting
 * for it. An advice can wait, since its terminal retransmits. So requests go first, and advices keep their order.
 *
 * An advice waits for three things, one after the other:
 *
 * 1. Its turn on the main thread, in a `Backlog`, while other messages, connections or handshakes are arriving.
 * 2. Room among the advices in flight: a `Limit` of `limits.advicesInFlight`, which all routes share.
 * 3. A connection to its host: that host's `ConnectionLimit`. To dial with TLS, it then waits for a `Limit` on handshakes.
 *
 * A payment is scheduled as an advice is. A TCP terminal's advices share one connection to a TCP host.
 * A request waits only for the third, and is ahead of every advice there. Nothing in this file ends an advice's wait:
 * `pipeline/enforce.ts` does, and says what is stored meanwhile.
 */

export type Priority = 'request' | 'advice';

/** Whatever has, or waits for, room under a limit. */
export interface LimitUser {
  readonly priority: Priority;
  /** It has room now, and keeps it until it is released. */
  admitted(): void;
}

/** Lets so many users go on at once. The others wait: requests first, and each kind in the order of its arrival. */
export class Limit<User extends LimitUser> {
  /** Those that have room, oldest first. */
  readonly users = new TransientSet<User>();
  protected readonly queues: Record<Priority, Set<User>> = { request: new Set(), advice: new Set() };

  constructor(
    public max: number,
    private readonly maxWaiting = Infinity,
  ) {}

  /** The newest of those that wait should give up. */
  get isOverfull(): boolean {
    return this.queues.advice.size > this.maxWaiting;
  }

  get waiting(): User[] {
    return [...this.queues.request, ...this.queues.advice];
  }

  /** Whether a newcomer would be admitted at once. */
  hasRoomFor(priority: Priority): boolean {
    return this.queues[priority].size === 0 && this.users.size < this.maxFor(priority);
  }

  /** Admits the user, now or when there is room. The caller must call `release`, whether that has happened or not. */
  acquire(user: User): void {
    if (this.hasRoomFor(user.priority)) this.admit(user);
    else this.enqueue(user);
  }

  release(user: User): void {
    if (this.users.delete(user)) this.admitWaiting();
    else if (!this.queues.request.delete(user)) this.queues.advice.delete(user);
  }

  maxFor(_priority: Priority): number {
    return this.max;
  }

  protected enqueue(user: User): void {
    this.queues[user.priority].add(user);
  }

  protected admitWaiting(): void {
    for (const queue of [this.queues.request, this.queues.advice]) {
      for (const user of queue) {
        if (this.users.size >= this.maxFor(user.priority)) return;
        queue.delete(user);
        this.admit(user);
      }
    }
  }

  private admit(user: User): void {
    this.users.add(user);
    user.admitted();
  }
}

/** Advices leave a tenth of a host's connections free for requests. */
const SHARE_OF_ADVICES = 0.9;
/** A host that drops a connection while fewer than this are open is taken to be failing, not full. */
const MIN_OPEN_TO_LEARN = 16;
const LEARNT_CAP_MS = 60_000;
const QUEUE_CHECK_MS = 100;
/** A request that has had no room for this long is not sent. */
export const REQUEST_QUEUE_MS = 10_000;

/** One message, or all those of one TCP terminal, which share a connection to a TCP host. */
export interface ConnectionUser extends LimitUser {
  /** `idle` has nothing in flight. `abandoned` has, but no terminal waits for it. */
  readonly use: 'needed' | 'idle' | 'abandoned';
  /** Makes it close its connection, or leave the queue. It must call `release`. */
  giveUp(): void;
}

/**
 * The connections to one host (H11). `max` is `upstreamConnections`. Where that is not set, nothing waits until the
 * host shows that it is full by dropping a new connection. That sets a cap, for advices alone and for a minute.
 */
export class ConnectionLimit extends Limit<ConnectionUser> {
  private learnt = { cap: Infinity, at: -Infinity };
  /** The most connections that were open when the host served a new one. */
  private servedAmong = 0;
  /** It watches real sockets, so it goes by real time. */
  private readonly checks = new RepeatingTask(systemClock, () => this.check());

  constructor(private readonly clock: Clock) {
    super(Infinity);
  }

  override maxFor(priority: Priority): number {
    if (priority === 'request') return this.max;
    if (this.max < Infinity) return Math.max(1, Math.floor(this.max * SHARE_OF_ADVICES));
    return this.clock.monotonicMs() - this.learnt.at < LEARNT_CAP_MS ? this.learnt.cap : Infinity;
  }

  /** Whether this many connections may be more than the host takes, for all that is known. */
  mayBeFull(open: number): boolean {
    return this.canLearn(open) && open > this.servedAmong;
  }

  /** The host has answered on a connection that was made while this many were open. */
  served(open: number): void {
    this.servedAmong = Math.max(this.servedAmong, open);
  }

  /** The host has dropped a new connection unanswered, with this many open. True if that has set a cap. */
  learnCap(open: number): boolean {
    if (!this.canLearn(open)) return false;
    const cap = Math.min(this.maxFor('advice'), Math.floor(open * SHARE_OF_ADVICES));
    this.learnt = { cap, at: this.clock.monotonicMs() };
    this.servedAmong = 0;
    return true;
  }

  /**
   * For a request that found no room: closes the oldest tenth of the connections that no terminal waits on. False if
   * there are none. Idle ones go first, since an advice that is in flight on an abandoned one becomes unknown.
   */
  makeRoom(): boolean {
    const idle = this.usersThatAre('idle');
    const unneeded = idle.length > 0 ? idle : this.usersThatAre('abandoned');
    for (const user of unneeded.slice(0, Math.ceil(unneeded.length / 10))) user.giveUp();
    return unneeded.length > 0;
  }

  protected override enqueue(user: ConnectionUser): void {
    super.enqueue(user);
    this.serveQueues();
    this.checks.runIn(QUEUE_CHECK_MS);
  }

  /** Runs for as long as any wait, since terminals hang up, connections fall idle and caps change. */
  private check(): number | undefined {
    const { request, advice } = this.queues;
    // An advice can take over only a connection that is idle.
    for (const idle of this.usersThatAre('idle')) if (advice.size > 0) idle.giveUp();
    this.serveQueues();
    return request.size + advice.size > 0 ? QUEUE_CHECK_MS : undefined;
  }

  private serveQueues(): void {
    this.admitWaiting();
    if (this.queues.request.size > 0) this.makeRoom();
  }

  private canLearn(open: number): boolean {
    return this.max === Infinity && open >= MIN_OPEN_TO_LEARN;
  }

  private usersThatAre(use: ConnectionUser['use']): ConnectionUser[] {
    return [...this.users].filter((user) => user.use === use);
  }
}

/** How many connections have been accepted with no TLS, and how many handshakes have begun. */
export const arrivals = { connections: 0, handshakes: 0 };

interface Pace {
  slice: number;
  maxPauseMs: number;
  /** For this long it does not run at all while each turn brings a connection, since any may bring an authorisation. */
  maxPauseInCrowdMs?: number;
}

/** Each slice is a few milliseconds of work. */
export const ADVICE_WORK = { slice: 8, maxPauseMs: 6, maxPauseInCrowdMs: 5000 };
/** One commit can end the waiting of hundreds. */
export const ADVICE_REPLIES = { slice: 8, maxPauseMs: 0 };

/**
 * Work that gives way on the main thread to what is arriving, since that may be an authorisation (H14). Node accepts
 * one connection in each turn of its event loop, so while a crowd dials, each turn must be short. A slice of the work
 * runs in each turn in which nothing has arrived, and after `maxPauseMs` in any case.
 */
export class Backlog {
  private readonly tasks = new Set<() => void>();
  private readonly seen = { ...arrivals };
  private isScheduled = false;
  private hasNewMessage = false;
  private lastSliceAt = 0;
  private lastEmptyAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly pace: Pace,
  ) {}

  get isEmpty(): boolean {
    return this.tasks.size === 0;
  }

  noteMessage(): void {
    this.hasNewMessage = true;
  }

  /** Tasks keep their order. */
  add(task: () => void): void {
    if (!this.isScheduled) {
      this.isScheduled = true;
      this.lastEmptyAt = this.lastSliceAt = this.clock.monotonicMs();
      setImmediate(this.runSlice);
    }
    this.tasks.add(task);
  }

  private readonly runSlice = (): void => {
    const nowMs = this.clock.monotonicMs();
    let left = this.givesWay(nowMs) ? 0 : this.pace.slice;
    if (left > 0) this.lastSliceAt = nowMs;
    this.hasNewMessage = false;
    Object.assign(this.seen, arrivals);
    for (const task of this.tasks) {
      if (left-- === 0) return void setImmediate(this.runSlice);
      this.tasks.delete(task);
      task();
    }
    this.isScheduled = false;
  };

  private givesWay(nowMs: number): boolean {
    const { maxPauseMs, maxPauseInCrowdMs = 0 } = this.pace;
    const isCrowd = arrivals.handshakes > this.seen.handshakes || arrivals.connections > this.seen.connections;
    if (isCrowd && nowMs - this.lastEmptyAt < maxPauseInCrowdMs) return true;
    return (isCrowd || this.hasNewMessage) && nowMs - this.lastSliceAt < maxPauseMs;
  }
}

/**
 * What gives way to new connections: an advice's TLS handshake with its host, and reading another 64 KiB of a large
 * message. Left to itself, Node would read up to 2 MiB from every such connection.
 */
export const heavyWork = new Backlog(systemClock, { slice: 2, maxPauseMs: 10 });

/** The two halves of terminals' TLS handshakes. Each takes about a millisecond, and open connections are served between. */
export const firstFlights = new Backlog(systemClock, { slice: 1, maxPauseMs: 0 });
export const secondFlights = new Backlog(systemClock, { slice: 2, maxPauseMs: 0 });

let thisTurn: (() => void)[] = [];
let connectionsBefore = 0;

/**
 * For all other work on what has been read. It runs at the end of this turn of the event loop, in a row with the rest
 * of that turn's. Like work done together stays in the processor's caches, which is worth a quarter of the throughput.
 */
export function runThisTurn(task: () => void): void {
  if (thisTurn.push(task) === 1) setImmediate(endTurn);
}

/** Node accepts one connection in each turn, so while they keep coming, the work of several turns is done together. */
function endTurn(): void {
  if (arrivals.connections > connectionsBefore) atLull(systemClock, () => arrivals.connections, runDue);
  else runDue();
}

function runDue(): void {
  const due = thisTurn;
  [thisTurn, connectionsBefore] = [[], arrivals.connections];
  for (const task of due) task();
}

/** Holds back what is written to a socket until the work at hand is over, and then sends it in one call. */
export function joinWrites(socket: Socket): void {
  if (socket.writableCorked > 0) return;
  socket.cork();
  process.nextTick(() => socket.uncork());
}
