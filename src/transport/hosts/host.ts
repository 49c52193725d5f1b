import type { Clock } from '../../runtime/clock.ts';
import type { Dialer } from '../dialer.ts';
import { AddressCache } from './address-cache.ts';
import { Pool } from './pool.ts';

/** A host that drops a connection while fewer than this are open is taken to be failing, not full. */
const MIN_OPEN_TO_LEARN = 16;
const LEARNT_CAP_MS = 60_000;
const TRIED_LAST_MS = 5000;
const QUEUE_CHECK_MS = 100;

/** Whatever has, or waits for, room for one connection. */
export interface HostUser {
  readonly isAdvice: boolean;
  /** `idle` has nothing in flight. `abandoned` has, but no terminal waits for it. */
  readonly use: 'needed' | 'idle' | 'abandoned';
  admitted(): void;
  /** Must leave. */
  giveUp(): void;
}

/** Shares out one host's connections: requests first, and advices in their order (H11). */
export class Host {
  readonly pool: Pool;
  readonly addresses: AddressCache;
  maxConnections = Infinity;
  /** Whether the last try to connect succeeded. */
  isUp = true;
  private failedAt = -Infinity;
  /** Those that have room, oldest first. */
  private readonly users = new Set<HostUser>();
  private readonly requests = new Set<HostUser>();
  private readonly advices = new Set<HostUser>();
  private learnt = { cap: Infinity, at: -Infinity };
  /** The most connections that were open when the host served a new one. */
  private servedAmong = 0;
  private queueCheck: NodeJS.Timeout | undefined;

  constructor(
    readonly dialer: Dialer,
    private readonly clock: Clock,
  ) {
    this.pool = new Pool(clock);
    this.addresses = new AddressCache(clock);
  }

  get connections(): number {
    return this.users.size + this.pool.size;
  }

  get waiting(): HostUser[] {
    return [...this.requests, ...this.advices];
  }

  get hasJustFailed(): boolean {
    return !this.isUp && this.clock.monotonicMs() - this.failedAt < TRIED_LAST_MS;
  }

  /** How many connections may be open before an advice has to wait. */
  get adviceCap(): number {
    if (this.maxConnections < Infinity) return Math.max(1, Math.floor(this.maxConnections * 0.9));
    return this.clock.monotonicMs() - this.learnt.at < LEARNT_CAP_MS ? this.learnt.cap : Infinity;
  }

  /** Whether an advice would get an idle connection now. */
  get hasFreeConnection(): boolean {
    return this.pool.hasFresh && this.advices.size === 0 && this.users.size < this.adviceCap;
  }

  /** Whether a new connection may be more than the host takes, for all that is known. */
  get mayBeFull(): boolean {
    return this.canLearn && this.connections > this.servedAmong;
  }

  /** Calls `admitted`, now or when there is room. */
  enter(user: HostUser): void {
    const queue = user.isAdvice ? this.advices : this.requests;
    if (queue.size === 0 && this.hasRoomFor(user)) return this.admit(user);
    queue.add(user);
    this.checkQueues();
  }

  /** Gives back its room, or its place in the queue. */
  leave(user: HostUser): void {
    if (this.users.delete(user)) this.admitWaiting();
    else if (!this.requests.delete(user)) this.advices.delete(user);
  }

  /** Closes the idle connections that a new one would put over the cap. */
  beforeDial(user: HostUser): void {
    this.pool.shrinkTo(this.capFor(user) - this.users.size);
  }

  failed(): void {
    this.isUp = false;
    this.failedAt = this.clock.monotonicMs();
  }

  /** The host has answered on a connection that was made while this many were open. */
  served(connections: number): void {
    this.servedAmong = Math.max(this.servedAmong, connections);
  }

  /** The host has dropped a new connection unanswered. True if that has set a cap for advices. */
  learnCap(): boolean {
    if (!this.canLearn) return false;
    const cap = Math.min(this.adviceCap, Math.floor(this.connections * 0.9));
    this.learnt = { cap, at: this.clock.monotonicMs() };
    this.servedAmong = 0;
    this.pool.shrinkTo(0);
    return true;
  }

  /** For a request that found no room: gives up the oldest tenth of what no terminal waits for. False if none. */
  makeRoom(): boolean {
    // Closing an idle connection loses nothing, so those go first.
    const idle = this.usersThatAre('idle');
    const unneeded = idle.length > 0 ? idle : this.usersThatAre('abandoned');
    for (const user of unneeded.slice(0, Math.ceil(unneeded.length / 10))) user.giveUp();
    return unneeded.length > 0;
  }

  private get canLearn(): boolean {
    return this.maxConnections === Infinity && this.connections >= MIN_OPEN_TO_LEARN;
  }

  private capFor(user: HostUser): number {
    return user.isAdvice ? this.adviceCap : this.maxConnections;
  }

  private hasRoomFor(user: HostUser): boolean {
    return this.users.size < this.capFor(user);
  }

  private usersThatAre(use: HostUser['use']): HostUser[] {
    return [...this.users].filter((user) => user.use === use);
  }

  private admit(user: HostUser): void {
    this.users.add(user);
    user.admitted();
  }

  private admitWaiting(): void {
    for (const queue of [this.requests, this.advices]) {
      for (const user of queue) {
        if (!this.hasRoomFor(user)) return;
        queue.delete(user);
        this.admit(user);
      }
    }
  }

  /** Runs again for as long as any wait, since terminals hang up, connections fall idle and caps change. */
  private checkQueues(): void {
    this.admitWaiting();
    if (this.requests.size > 0) this.makeRoom();
    if (this.queueCheck || this.requests.size + this.advices.size === 0) return;
    this.queueCheck = setTimeout(() => {
      this.queueCheck = undefined;
      for (const idle of this.usersThatAre('idle')) if (this.advices.size > 0) idle.giveUp();
      this.checkQueues();
    }, QUEUE_CHECK_MS).unref();
  }
}
