import pLimit from 'p-limit';
import { CONFLICT, type Entry, Listed, type MatchTransaction } from '../ledger/entry.ts';
import type { Identity, Keys } from '../ledger/identity.ts';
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
import type { Protocol, StatusCall, StatusResult } from '../protocols/protocol.ts';
import { RepeatingTask } from '../runtime/clock.ts';
import type { Store } from '../store/store.ts';
import { relay } from '../transport/call.ts';
import type { PipelineContext } from './context.ts';

const MAX_AT_ONCE = 8;
const SCAN_EVERY_MS = 2000;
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
  readonly steps: RepeatingTask;
  /** Ends the wait for its status call. */
  interrupt?: (result: undefined) => void;
  isUrgent: boolean;
}

/** Asks about unknown outcomes on a schedule, a few at a time (U3, Q4). */
export class Poller {
  private readonly watches = new Map<number, Watch>();
  private readonly inTurn = pLimit(MAX_AT_ONCE);
  private scans: RepeatingTask | undefined;
  private stopped = false;

  /** `onResult` is told of each status call once it is stored. */
  constructor(
    private readonly store: Store,
    private readonly context: PipelineContext,
    private readonly onResult: (inquiry: Inquiry, isSettled: boolean) => void,
  ) {}

  /** Starts on an entry, or replaces how it is asked about. `isUrgent` means that a sender waits for it. */
  watch(inquiry: Inquiry, isUrgent = false): void {
    if (this.stopped) return;
    const known = this.watches.get(inquiry.id);
    const watch: Watch = known ?? {
      inquiry,
      isUrgent,
      steps: new RepeatingTask(this.context.clock, () => this.run(watch)),
    };
    const isDue = !known || (isUrgent && !known.isUrgent);
    watch.inquiry = inquiry;
    watch.isUrgent ||= isUrgent;
    this.watches.set(inquiry.id, watch);
    if (isDue) void watch.steps.runNow();
  }

  /** From now on it also takes up the unknown entries that an earlier run or another replica left. */
  watchWorklist(protocol: Protocol): void {
    let known = new Set<number>();
    const scan = async (): Promise<void> => {
      const listed = new Set<number>();
      for await (const summary of this.store.backend.summaries({ listed: Listed.unknown })) {
        const { id, key } = summary;
        const call = known.has(id) ? undefined : protocol.statusCall(summary);
        if (call && key !== null) this.watch({ id, keys: [key], summary, call });
        listed.add(id);
      }
      known = listed;
    };
    // The store reports its own faults.
    this.scans = new RepeatingTask(this.context.clock, () => Promise.allSettled([scan()]).then(() => SCAN_EVERY_MS));
    void this.scans.runNow();
  }

  /** One call, whose result is not stored. */
  async ask(call: StatusCall): Promise<StatusResult> {
    const relayed = await relay(this.context, { ...call.request, upstream: this.context.upstream }, STATUS_CALL_MS);
    return call.classify(relayed.kind === 'replied' ? relayed.reply : undefined);
  }

  /** Waits for no status call, since their results can be had again, but cancels their bookings. */
  async stop(): Promise<void> {
    this.stopped = true;
    void this.scans?.stop();
    await Promise.all([...this.watches.values()].map(({ steps, interrupt }) => (interrupt?.(undefined), steps.stop())));
  }

  private async run(watch: Watch): Promise<number | undefined> {
    const { clock, poll } = this.context;
    const dueAt = await this.inTurn(() => (this.stopped ? undefined : this.step(watch))).catch(() =>
      this.dueIn(poll.recheck),
    );
    if (dueAt !== undefined) return Math.max(0, dueAt - clock.monotonicMs());
    if (!watch.isUrgent && this.watches.delete(watch.inquiry.id)) void watch.steps.stop();
    return undefined;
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
    this.onResult(inquiry, dueAt === undefined);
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
