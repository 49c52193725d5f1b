import type { BatchEntry } from '../ledger/doubles.ts';
import type { Counter, Entry, MatchTransaction } from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import { hasForgotten } from '../ledger/transitions.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Clock, RepeatingTask, atLull } from '../runtime/clock.ts';
import { TransientSet } from '../runtime/transient-set.ts';
import { type Backend, STORE_FULL, type StoreStatus, isAudited, isClaim, openMatch } from './backend.ts';
import type { BatchTerminal, Change, SaleMark } from './commit.ts';
import { StoreError, StoreFault } from './faults.ts';
import { KeptAdvices } from './kept.ts';
import type { StoreKeyring } from './keyring.ts';
import type { MarkOwner } from './read-batcher.ts';
import { Search } from './search.ts';
import type { Trail } from './trail/trail.ts';
import { WriteBehind } from './write-behind.ts';

const WRITE_BEHIND_MS = 40;
const RETRY_WRITE_BEHIND_MS = 1000;
/** A commit that takes longer is reported as failed to all who wait for it. */
const STALL_MS = 5000;
/** For this long after entries could not be written, only a write of entries shows that the fault is over. */
const ENTRY_FAULT_MS = 60_000;
/** Likewise after a read failed, since marks may still be written. */
const READ_FAULT_MS = 2000;

/** Why enforce mode rejects a message. They are stored, and shown to users. */
export type Rejection = 'duplicate' | 'over_limit' | 'unreadable' | 'too_large' | 'bad_mac' | 'conflict';

/** What is counted by day, for the report. The names are stored. */
export type DailyCount =
  | Rejection
  | `counter_${number}`
  | `batch_${'transfers' | 'entries' | 'repeats' | 'repeats_of_captures' | 'unreadable'}`;

interface Update {
  keys: Keys;
  /** Runs the rules, and gives what is to be done once their writes are committed. */
  run(match: MatchTransaction): () => void;
  reject(error: unknown): void;
  /** Its caller has been told that it failed, so it must not run again. */
  timedOut?: true;
}

interface Staged {
  update: Update;
  change: Change;
  finish: () => void;
}

/**
 * Makes a store of a backend. Updates of one match run in order, so that each sees only what is durable.
 * Updates of different matches share one commit, and so one sync.
 */
export class Store {
  readonly search: Search;
  readonly kept: KeptAdvices;
  /** Told when a commit fails or stalls while sale marks are only in memory. */
  onUnwrittenSaleMarks: (() => void) | undefined;
  /** For each match with an update under way, those that wait for it. */
  private readonly queues = new TransientSet<string, Update[]>();
  private readonly writeBehind: WriteBehind;
  private readonly staged: Staged[] = [];
  private commit: Promise<void> | undefined;
  private stalled = false;
  private readonly behindTask: RepeatingTask;
  private behindIsDue = false;
  private fault: string | undefined;
  private faultLastsUntilMs = -Infinity;
  private failedAtMs = -Infinity;
  /** Set once the keys have changed, since messages that came earlier have look-up keys from the old list. */
  private changedKeys: StoreKeyring | undefined;

  constructor(
    readonly backend: Backend,
    private readonly clock: Clock,
    private readonly monitor: Pick<Monitor, 'log' | 'committed' | 'count'>,
    /** Without it, a resolution is noted only beside its entry. */
    private readonly trail?: Trail,
  ) {
    this.search = new Search(backend);
    this.kept = new KeptAdvices(backend);
    this.behindTask = new RepeatingTask(clock, () => this.flushBehind());
    this.writeBehind = new WriteBehind(backend, () => this.writeBehindSoon());
  }

  /** How long ago a read or a write last failed, or another replica was last seen to be out of touch. */
  get sinceFailureMs(): number {
    return Math.min(this.clock.monotonicMs() - this.failedAtMs, this.backend.sinceSilentReplicaMs);
  }

  /** Whether it has forgotten something that it would still hold, as of its last read or commit of entries (S5). */
  hasForgotten(retentionMs: number): boolean {
    return hasForgotten({ lastLoss: this.backend.lastLoss, nowMs: this.backend.nowMs() }, retentionMs);
  }

  /**
   * Runs `change` on the entries under `keys` and commits its writes durably, as one atomic step.
   * The first key names the match. Later ones may be shared with other matches.
   * `change` may run more than once. After a rejection the writes may or may not have been committed.
   * `expected` is what the caller takes the match's entries to be. If it is right, it saves a read.
   */
  update<T>(keys: Keys, change: (match: MatchTransaction) => T, expected?: Entry[]): Promise<T> {
    return new Promise((resolve, reject) => {
      const run = (match: MatchTransaction): (() => void) => {
        const result = change(match);
        return () => resolve(result);
      };
      const waiting = this.queues.get(keys[0]);
      const update = { keys, run, reject };
      if (!waiting) {
        this.queues.add(keys[0], []);
        void this.begin(update, expected?.length === 0 && !this.backend.ownsIds ? undefined : expected);
      } else if (this.stalled) reject(this.stallError());
      else waiting.push(update);
    });
  }

  /** False if the mark was there already. It counts at once, and is written behind, as the counts below are. */
  addMark(keys: Keys, owner: MarkOwner, lifetimeMs: number): Promise<boolean> {
    return this.writeBehind.addMark(keys, owner, lifetimeMs).catch(this.readFailed);
  }

  removeMark(keys: Keys, owner: MarkOwner): void {
    this.writeBehind.removeMark(keys, owner);
  }

  tally(entry: Entry, counter: Counter): void {
    this.writeBehind.tally(entry.id, counter, 1);
  }

  countToday(name: DailyCount, more = 1): void {
    if (more > 0) this.writeBehind.countToday(name, more);
  }

  /** Stores what a batch said of stored sales, and that these terminals sent one. It keeps trying, and never rejects. */
  recordBatch(entries: readonly BatchEntry[], terminals: readonly BatchTerminal[]): Promise<void> {
    const written = this.writeBehind.addBatch(entries, terminals);
    this.behindIsDue = true;
    if (!this.behindTask.isStopped) this.flush();
    return written;
  }

  addSaleMark(mark: SaleMark): void {
    this.writeBehind.addSaleMark(mark);
    if (this.stalled) this.onUnwrittenSaleMarks?.();
  }

  get hasUnwrittenSaleMarks(): boolean {
    return this.writeBehind.hasSaleMarks;
  }

  /** Resolves once those added so far are durable. It keeps trying, and never rejects. */
  async saleMarksWritten(): Promise<void> {
    if (this.writeBehind.hasSaleMarks) await this.recordBatch([], []);
  }

  /** Deletes a small number of expired rows, and gives the age of the oldest that is overdue. */
  async sweep(summaryLifetimeMs: number): Promise<{ lagMs: number }> {
    try {
      const { lagMs, droppedMarks } = await this.backend.sweep(summaryLifetimeMs);
      this.monitor.count('dropped_marks', droppedMarks);
      // With no traffic, only a write can show that the fault is over.
      if (this.fault !== undefined) this.flush();
      return { lagMs };
    } catch (error) {
      throw this.failed(error);
    }
  }

  async status(): Promise<StoreStatus> {
    const status = await this.backend.status();
    return { ...status, fault: status.fault ?? this.fault };
  }

  /**
   * Gives `keyring` the keys of `next`, which are verified, and says whether they differ. On failure it keeps its own.
   * `prepare` runs once the change is known to be allowed, before anything is written under the new keys.
   */
  async changeKeys(keyring: StoreKeyring, next: StoreKeyring, prepare?: () => Promise<unknown>): Promise<boolean> {
    const [inUse = ''] = keyring.fingerprints;
    if (next.fingerprints.join() === keyring.fingerprints.join()) return false;
    // Advices may have been recorded under it since `next` was verified.
    if (!next.fingerprints.includes(inUse))
      throw new StoreFault('key', 'the store key in use is missing from the key file; keep it, below the new one');
    await prepare?.();
    const earlier = this.changedKeys;
    this.changedKeys = next;
    try {
      await this.backend.register(next.fingerprints);
    } catch (error) {
      this.changedKeys = earlier;
      throw error;
    }
    keyring.replaceWith(next);
    return true;
  }

  async close(): Promise<void> {
    void this.behindTask.stop();
    this.behindIsDue = !this.writeBehind.isEmpty;
    if (this.behindIsDue) this.flush();
    while (this.commit) await this.commit;
    await this.backend.close();
  }

  /** `expected` stands in for the first read. If it is out of date, the commit finds that out. */
  private async begin(update: Update, expected?: Entry[]): Promise<void> {
    try {
      const copies = expected?.map((entry) => ({ ...entry }));
      let staged = copies && this.runRules(update, copies);
      if (!staged?.change.writes.length) staged = this.runRules(update, await this.read(update));
      const { change, finish } = staged;
      if (change.writes.length === 0) return this.resolve(staged);
      if (this.stalled) throw this.stallError();
      if (this.trail && change.writes.some(isAudited))
        return (await this.trail.commit([change])) ? this.resolve(staged) : await this.begin(update);
      this.staged.push({ update, change, finish });
      this.flush();
    } catch (error) {
      this.reject(update, error);
    }
  }

  private async read({ keys }: Update): Promise<Entry[]> {
    try {
      return await this.backend.readEntries(keys);
    } catch (error) {
      return this.readFailed(error);
    }
  }

  private runRules(update: Update, entries: Entry[]): Staged {
    const { match, close } = openMatch(this.backend, update.keys, entries);
    const finish = update.run(match);
    return { update, change: close(), finish };
  }

  private readonly readFailed = (error: unknown): never => {
    this.faultLastsUntilMs = Math.max(this.faultLastsUntilMs, this.clock.monotonicMs() + READ_FAULT_MS);
    throw this.failed(error);
  };

  private resolve({ update, finish }: Staged): void {
    finish();
    this.beginNext(update);
  }

  private reject(update: Update, error: unknown): void {
    update.reject(error);
    this.beginNext(update);
  }

  private beginNext({ keys: [match] }: Update): void {
    const next = this.queues.get(match)?.shift();
    if (next) void this.begin(next);
    else this.queues.delete(match);
  }

  private writeBehindSoon(): void {
    this.behindTask.runIn(this.fault === undefined ? WRITE_BEHIND_MS : RETRY_WRITE_BEHIND_MS);
  }

  private flushBehind(): undefined {
    this.behindIsDue = true;
    if (this.stalled) this.monitor.count('dropped_marks', this.writeBehind.trim());
    if (!this.writeBehind.isEmpty) this.flush();
  }

  /** Commits once the commit under way is over, and updates have stopped coming. */
  private flush(): void {
    this.commit ??= new Promise<void>((resolve) => atLull(this.clock, () => this.staged.length, resolve)).then(
      async () => {
        await this.commitStaged();
        this.commit = undefined;
        if (this.staged.length > 0 || (this.behindIsDue && !this.writeBehind.isEmpty)) this.flush();
      },
    );
  }

  /** Refuses a claim that could miss a copy of its message under a newer key, which would forward both. */
  private takeStaged(): Staged[] {
    return this.staged.splice(0).filter(({ update, change }) => {
      if (!this.changedKeys || !isClaim(change) || this.changedKeys.admits(change.keys)) return true;
      this.reject(update, new StoreError('the store keys changed while the message was being recorded'));
      return false;
    });
  }

  private async commitStaged(): Promise<void> {
    const staged = this.takeStaged();
    this.behindIsDue = false;
    const startedAt = this.clock.monotonicMs();
    const watchdog = this.clock.after(STALL_MS, () => this.stall(staged));
    try {
      const receipt = await this.backend.commit({
        changes: staged.map(({ change }) => change),
        ...this.writeBehind.take(),
      });
      this.stalled = false;
      this.writeBehind.committed();
      this.monitor.committed(this.clock.monotonicMs() - startedAt);
      this.monitor.count('dropped_marks', receipt.droppedMarks);
      if (staged.length > 0) this.faultLastsUntilMs = -Infinity;
      if (this.fault !== undefined && startedAt >= this.faultLastsUntilMs) {
        this.monitor.log.info({}, 'the store works again');
        this.fault = undefined;
      }
      staged.forEach((item, index) => {
        const result = receipt.results[index];
        if (result === 'committed') this.resolve(item);
        else if (result === 'stale' && !item.update.timedOut) void this.begin(item.update);
        else this.reject(item.update, new StoreError(STORE_FULL));
      });
    } catch (error) {
      this.stalled = false;
      if (staged.length > 0) this.faultLastsUntilMs = this.clock.monotonicMs() + ENTRY_FAULT_MS;
      const failure = this.failed(error);
      this.monitor.count('dropped_marks', this.writeBehind.putBack());
      if (!this.writeBehind.isEmpty) this.writeBehindSoon();
      for (const { update } of staged) this.reject(update, failure);
    } finally {
      watchdog.cancel();
    }
  }

  /** The matches in the slow commit stay queued until it ends, since it may yet succeed. */
  private stall(committing: Staged[]): void {
    this.stalled = true;
    const failure = this.failed(this.stallError());
    for (const match of this.queues)
      for (const update of this.queues.get(match)?.splice(0) ?? []) update.reject(failure);
    for (const { update } of this.staged.splice(0)) this.reject(update, failure);
    for (const { update } of committing) {
      update.timedOut = true;
      update.reject(failure);
    }
  }

  private stallError(): StoreError {
    return new StoreError(`a commit is taking more than ${STALL_MS / 1000} seconds`);
  }

  private failed(error: unknown): StoreError {
    const cause = causeOf(error);
    this.monitor.count('store_errors');
    if (cause !== this.fault)
      this.monitor.log.error({ cause }, 'the store is failing; advices get 503 and all else passes');
    this.fault = cause;
    this.failedAtMs = this.clock.monotonicMs();
    if (this.hasUnwrittenSaleMarks) this.onUnwrittenSaleMarks?.();
    return new StoreError(cause);
  }
}
