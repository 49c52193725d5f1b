import type { Clock, Timer } from '../runtime/clock.ts';
import type { Entry } from '../ledger/entry.ts';
import type { MatchTransaction } from '../ledger/match-transaction.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import type { Keys, Store } from '../store/store.ts';

/** How long one status call may take. */
export const STATUS_CALL_MS = 10_000;
const MAX_AT_ONCE = 8;
const JITTER = 0.1;

export interface PollSettings {
  /** The pauses before each call. The last repeats. */
  after: readonly number[];
  /** The pause between a first *absent* and the call that confirms it. */
  recheck: number;
  giveUp: number;
}

/** What one status call showed. `silent` proves nothing. */
export type StatusResult =
  | { kind: 'absent' }
  | { kind: 'exists' }
  | { kind: 'silent' }
  | { kind: 'final'; record(match: MatchTransaction, entry: Entry): void };

/** How a protocol asks about one unknown entry. */
export interface Inquiry {
  id: number;
  keys: Keys;
  ask(): Promise<StatusResult>;
  /** *Absent* counts only this long after the message was sent. */
  absentAfterMs: number;
  /** Runs in the same atomic step as the second *absent* in a row, and each one after it. */
  onAbsent?(match: MatchTransaction, entry: Entry): void;
  /** Runs once each finding is stored. */
  onFinding?(): void;
  onEnd?(): void;
}

/** Kept with the entry, so that a restart or another replica carries on. */
export interface PollNotes {
  /** When the next call is due. */
  at: number;
  /** How much time was left for polling at `at`. */
  leftMs: number;
  calls: number;
  absences: number;
  exists: boolean;
  /** When the last finding came. */
  answeredAt: number;
}

/** Stands in for the notes until the first are written. */
export const KNOWN_TO_EXIST = 'exists';

export function notesOf({ poll }: Entry): PollNotes | undefined {
  return poll === null || poll === KNOWN_TO_EXIST ? undefined : (JSON.parse(poll) as PollNotes);
}

interface Watch {
  inquiry: Inquiry;
  timer?: Timer | undefined;
  /** Ends the wait for its status call. */
  interrupt?: (finding: undefined) => void;
  /** Someone is waiting, so polling starts again if it has been given up, and an *absent* is confirmed soon. */
  urged: boolean;
}

/** Asks about unknown outcomes on a schedule, a few at a time (U3, Q4). */
export class Poller {
  private readonly watches = new Map<number, Watch>();
  private readonly due: Watch[] = [];
  private readonly running = new Set<Promise<void>>();
  private stopped = false;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
    private readonly settings: PollSettings,
    private readonly random: () => number = Math.random,
  ) {}

  /** Starts on an entry, or replaces how it is asked about. */
  watch(inquiry: Inquiry, { urged = false } = {}): void {
    if (this.stopped) return;
    const known = this.watches.get(inquiry.id);
    const watch = known ?? { inquiry, urged };
    watch.inquiry = inquiry;
    watch.urged ||= urged;
    this.watches.set(inquiry.id, watch);
    if (!known || (urged && watch.timer)) this.enqueue(watch);
  }

  /** Waits for no status call, since their findings can be had again, but gives back the turns booked for them. */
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
        .catch(() => this.dueIn(this.settings.recheck))
        .then((dueAt) => {
          this.running.delete(step);
          this.rest(watch, dueAt);
          this.startDue();
        });
      this.running.add(step);
    }
  }

  private rest(watch: Watch, dueAt: number | undefined): void {
    if (this.stopped) return;
    if (watch.urged) this.enqueue(watch);
    else if (dueAt !== undefined)
      watch.timer = this.clock.after(Math.max(0, dueAt - this.clock.monotonicMs()), () => this.enqueue(watch));
    else {
      this.watches.delete(watch.inquiry.id);
      watch.inquiry.onEnd?.();
    }
  }

  /** Gives the time of the next step, or undefined if there is none. */
  private async step(watch: Watch): Promise<number | undefined> {
    const { id, keys } = watch.inquiry;
    const { urged } = watch;
    watch.urged = false;
    const turn = await this.store.update(keys, (match) => this.takeTurn(match, id, urged));
    if (typeof turn !== 'object') return turn;

    const { inquiry } = watch;
    const finding = this.stopped ? undefined : await this.ask(watch);
    if (!finding) return this.store.update(keys, (match) => giveBack(match, turn));
    const dueAt = await this.store.update(keys, (match) => this.record(match, turn, finding, inquiry));
    watch.inquiry.onFinding?.();
    return dueAt;
  }

  private ask(watch: Watch): Promise<StatusResult | undefined> {
    this.monitor.count('status_polls');
    return new Promise((resolve, reject) => {
      watch.interrupt = resolve;
      watch.inquiry.ask().then(resolve, reject);
    });
  }

  /** If a call is due, books it so that no other replica makes it too. Otherwise gives the time when it is. */
  private takeTurn(match: MatchTransaction, id: number, urged: boolean): Turn | number | undefined {
    const { nowMs } = match;
    const { after, giveUp, recheck } = this.settings;
    const entry = match.find(id);
    if (entry?.state !== 'unknown') return undefined;
    let notes =
      notesOf(entry) ??
      this.later(
        { at: nowMs, leftMs: giveUp, calls: 0, absences: 0, exists: entry.poll === KNOWN_TO_EXIST, answeredAt: 0 },
        nowMs,
        after[0] ?? giveUp,
      );
    if (urged && notes.leftMs < 0) notes = { ...notes, at: nowMs, leftMs: giveUp, calls: 0 };
    if (urged && notes.absences > 1 && notes.at > nowMs + recheck)
      notes = { ...notes, at: nowMs, leftMs: notes.leftMs + notes.at - nowMs };
    if (notes.leftMs < 0) return undefined;

    const isDue = notes.at <= nowMs;
    const poll = JSON.stringify(isDue ? { ...notes, at: nowMs + STATUS_CALL_MS + recheck, absences: 0 } : notes);
    if (poll !== entry.poll) match.change(entry, { poll });
    return isDue ? { id, notes, poll, askedAt: nowMs } : this.dueIn(notes.at - nowMs);
  }

  private record(match: MatchTransaction, turn: Turn, finding: StatusResult, inquiry: Inquiry): number | undefined {
    const { after, recheck } = this.settings;
    const entry = match.find(turn.id);
    if (entry?.state !== 'unknown') return undefined;
    if (finding.kind === 'final') {
      finding.record(match, entry);
      return undefined;
    }
    // Another replica has taken over, or the message has been sent again since the question was asked.
    if (entry.poll !== turn.poll) return this.dueIn(0);

    const exists = turn.notes.exists || finding.kind === 'exists';
    const isAbsent = finding.kind === 'absent' && !exists && turn.askedAt >= entry.sentAt + inquiry.absentAfterMs;
    const absences = isAbsent ? turn.notes.absences + 1 : 0;
    const calls = turn.notes.calls + Number(absences !== 1);
    const pauseMs = absences === 1 ? recheck : (after[Math.min(calls, after.length - 1)] ?? recheck);
    const notes = this.later({ ...turn.notes, calls, absences, exists, answeredAt: match.nowMs }, match.nowMs, pauseMs);
    match.change(entry, { poll: JSON.stringify(notes) });
    if (absences >= 2) inquiry.onAbsent?.(match, entry);
    return entry.state === 'unknown' && notes.leftMs >= 0 ? this.dueIn(notes.at - match.nowMs) : undefined;
  }

  private dueIn(pauseMs: number): number {
    return this.clock.monotonicMs() + pauseMs;
  }

  private later(notes: PollNotes, nowMs: number, pauseMs: number): PollNotes {
    const at = nowMs + Math.round(pauseMs * (1 + JITTER * (2 * this.random() - 1)));
    return { ...notes, at, leftMs: notes.leftMs - (at - notes.at) };
  }
}

/** The call may have had a finding that nobody saw, so no *absent* before it counts. */
function giveBack(match: MatchTransaction, turn: Turn): undefined {
  const entry = match.find(turn.id);
  if (entry?.poll === turn.poll) match.change(entry, { poll: JSON.stringify({ ...turn.notes, absences: 0 }) });
}

interface Turn {
  id: number;
  notes: PollNotes;
  /** The notes as they stand in the store during the call. */
  poll: string;
  askedAt: number;
}
