import { CONFLICT, type Entry } from '../ledger/entry.ts';
import type { Identity, Keys } from '../ledger/incoming-record.ts';
import type { MatchTransaction } from '../ledger/match-transaction.ts';
import {
  type BookedCall,
  STATUS_CALL_MS,
  type Schedule,
  bookCall,
  cancelCall,
  noteResult,
} from '../ledger/poll-schedule.ts';
import { resolve } from '../ledger/resolution.ts';
import type { Summary } from '../ledger/summary.ts';
import { answer } from '../ledger/transitions.ts';
import type { StatusCall, StatusResult } from '../protocols/protocol.ts';
import type { Timer } from '../runtime/clock.ts';
import type { Store } from '../store/store.ts';
import { relay } from '../transport/relay.ts';
import type { PipelineContext } from './context.ts';
import type { Waiters } from './waiters.ts';

const MAX_AT_ONCE = 8;
const JITTER = 0.1;
const BY = 'statusUrl';

/** An unknown entry, and how to ask about it. */
export interface Inquiry {
  id: number;
  keys: Keys;
  summary: Summary;
  call: StatusCall;
  /** Seals the response that a final result brings. */
  identity?: Identity;
}

interface Watch {
  inquiry: Inquiry;
  timer?: Timer | undefined;
  /** Ends the wait for its status call. */
  interrupt?: (result: undefined) => void;
  isUrgent: boolean;
}

/** Asks about unknown outcomes on a schedule, a few at a time (U3, Q4). */
export class Poller {
  private readonly watches = new Map<number, Watch>();
  private readonly due: Watch[] = [];
  private readonly running = new Set<Promise<void>>();
  private stopped = false;

  constructor(
    private readonly store: Store,
    private readonly waiters: Pick<Waiters, 'wake'>,
    private readonly context: PipelineContext,
    private readonly onSettled?: (id: number) => void,
  ) {}

  /** Starts on an entry, or replaces how it is asked about. `isUrgent` means that a sender waits for it. */
  watch(inquiry: Inquiry, isUrgent = false): void {
    if (this.stopped) return;
    const known = this.watches.get(inquiry.id);
    const watch = known ?? { inquiry, isUrgent };
    watch.inquiry = inquiry;
    watch.isUrgent ||= isUrgent;
    this.watches.set(inquiry.id, watch);
    if (!known || (isUrgent && watch.timer)) this.enqueue(watch);
  }

  /** One call, whose result is not stored. */
  async ask(call: StatusCall): Promise<StatusResult> {
    const relayed = await relay(this.context, call.request, STATUS_CALL_MS);
    return call.classify(relayed.kind === 'replied' ? relayed.reply : undefined);
  }

  /** Waits for no status call, since their results can be had again, but cancels their bookings. */
  async stop(): Promise<void> {
    this.stopped = true;
    for (const { timer, interrupt } of this.watches.values()) {
      timer?.cancel();
      interrupt?.(undefined);
    }
    await Promise.all(this.running);
  }

  private enqueue(watch: Watch): void {
    watch.timer?.cancel();
    watch.timer = undefined;
    this.due.push(watch);
    this.startDue();
  }

  private startDue(): void {
    while (this.running.size < MAX_AT_ONCE && !this.stopped) {
      const watch = this.due.shift();
      if (!watch) return;
      const step: Promise<void> = this.step(watch)
        .catch(() => this.dueIn(this.context.poll.recheck))
        .then((dueAt) => {
          this.running.delete(step);
          this.rest(watch, dueAt);
          this.startDue();
        });
      this.running.add(step);
    }
  }

  private rest(watch: Watch, dueAt: number | undefined): void {
    const { clock } = this.context;
    if (this.stopped) return;
    if (watch.isUrgent) this.enqueue(watch);
    else if (dueAt === undefined) this.watches.delete(watch.inquiry.id);
    else watch.timer = clock.after(Math.max(0, dueAt - clock.monotonicMs()), () => this.enqueue(watch));
  }

  /** Gives the time of the next step, or undefined if there is none. */
  private async step(watch: Watch): Promise<number | undefined> {
    const { monitor, poll, random } = this.context;
    const { id, keys, summary } = watch.inquiry;
    const { isUrgent } = watch;
    watch.isUrgent = false;
    const schedule = { ...poll, jitter: 1 + JITTER * (2 * random() - 1) };
    const whileUnknown = <T>(change: (match: MatchTransaction, entry: Entry) => T): Promise<T | undefined> =>
      this.store.update(keys, (match) => {
        const entry = match.find(id);
        return entry?.state === 'unknown' ? change(match, entry) : undefined;
      });

    const booked = await whileUnknown((match, entry) => {
      const booking = bookCall(match, entry, schedule, isUrgent);
      return typeof booking === 'number' ? this.dueIn(booking) : booking;
    });
    if (typeof booked !== 'object') return booked;
    const { inquiry } = watch;
    const result = this.stopped ? undefined : await this.askUntilStopped(watch);
    if (!result) return whileUnknown((match, entry) => cancelCall(match, entry, booked));
    monitor.log.info(
      { poi: summary.poi, xchgId: summary.xchgId, txRef: summary.txRef, found: result.kind },
      'status call',
    );

    const dueAt = await whileUnknown((match, entry) => this.record(match, entry, inquiry, booked, result, schedule));
    this.waiters.wake(keys[0]);
    if (dueAt === undefined) this.onSettled?.(id);
    return dueAt;
  }

  private askUntilStopped(watch: Watch): Promise<StatusResult | undefined> {
    this.context.monitor.count('status_polls');
    return new Promise((done, fail) => {
      watch.interrupt = done;
      this.ask(watch.inquiry.call).then(done, fail);
    });
  }

  private record(
    match: MatchTransaction,
    entry: Entry,
    { identity, call }: Inquiry,
    booked: BookedCall,
    result: StatusResult,
    schedule: Schedule,
  ): number | undefined {
    const { retentionMs } = this.context;
    if (result.kind === 'conflict') match.change(entry, { code: CONFLICT });
    else if (result.kind === 'final' && result.keep && identity) {
      const response = identity.seal(entry.key, result.keep);
      answer(match, entry, { code: result.code, response, expiresAt: match.nowMs + retentionMs });
    } else if (result.kind === 'final') {
      const { code } = result;
      resolve(match, entry, { action: 'processed', code, retentionMs }, { by: BY, reason: `processed, ${code}` });
    } else {
      // Another replica has taken over, or the message has been sent again since the question was asked.
      if (entry.poll !== booked.poll) return this.dueIn(0);
      const isTooEarly = result.kind === 'absent' && booked.askedAt < entry.sentAt + (call.releasesAfterMs ?? 0);
      const notes = noteResult(match, entry, booked, isTooEarly ? 'silent' : result.kind, schedule);
      if (notes.absences > 1 && call.releasesAfterMs !== undefined)
        resolve(match, entry, { action: 'not_processed' }, { by: BY, reason: 'absent twice in a row' });
      else if (notes.leftMs >= 0) return this.dueIn(notes.at - match.nowMs);
    }
    return undefined;
  }

  private dueIn(pauseMs: number): number {
    return this.context.clock.monotonicMs() + pauseMs;
  }
}
