import { type Entry, TECH } from '../ledger/entry.ts';
import { type Claim, type Outcome, isFinal } from '../ledger/outcome.ts';
import { markSent } from '../ledger/transitions.ts';
import type { Sent } from '../protocols/handled.ts';
import { causeOf } from '../runtime/cause.ts';
import type { Timer } from '../runtime/clock.ts';
import type { Call, Unsent } from '../transport/handler.ts';
import type { HostReply } from '../transport/wire.ts';
import type { Job } from './job.ts';
import { keep } from './keep.ts';
import type { RunningAttempt } from './recorder.ts';

/** One claim that this proxy sends, from its commit until its outcome has been offered to the store. */
export class Attempt implements RunningAttempt {
  /** Its entry as last written, while that is the match's only one as far as this proxy knows. It saves a read. */
  private knownEntry: Entry | undefined;
  private readonly startedAt: number;
  private heardAt = 0;
  private isStopped = false;
  private timer: Timer | undefined;
  private stopWaiting: ((result: undefined) => void) | undefined;

  constructor(
    private readonly job: Job,
    private readonly claim: Claim,
  ) {
    this.knownEntry = claim.isOnlyEntry ? claim.entry : undefined;
    this.startedAt = job.context.clock.monotonicMs();
    job.withdrawMark();
    job.recorder.begin(claim, this);
    // Nothing waits for it, or needs it for safety.
    const checking = job.message.checkedCredential?.();
    checking?.then((credential) => this.reviseCredential(credential)).catch(() => undefined);
  }

  /** Undefined if the proxy stops first, or no replica hears from the sender for a whole hold (H4). */
  withinHold<T>(work: Promise<T>): Promise<T | undefined> {
    if (this.isStopped) return Promise.resolve(undefined);
    this.extendHold();
    return new Promise((resolve) => {
      const end = (result: T | undefined): void => {
        if (this.stopWaiting !== end) return;
        this.stopWaiting = undefined;
        this.timer?.cancel();
        resolve(result);
      };
      this.stopWaiting = end;
      void work.then(end);
      this.watchHold(end);
    });
  }

  /** Changes its entry from `waiting` to `sent`, or gives the reason why it must not be sent. */
  async markSent(): Promise<Unsent | undefined> {
    const { record, entry, isOnlyEntry } = this.claim;
    try {
      const sent = await this.job.recorder.update(record, (match) => markSent(match, entry), this.takeKnown());
      this.knownEntry = isOnlyEntry ? sent : undefined;
      return sent ? undefined : { kind: 'unsent', cause: 'its claim lapsed while it waited' };
    } catch (error) {
      return { kind: 'unsent', cause: causeOf(error) };
    }
  }

  /** Sends once, and waits for the host through the hold. */
  async send(call: Call): Promise<Sent> {
    const { protocol, message, recorder } = this.job;
    const mayBeRepeat = this.claim.isResend || recorder.store.hasForgotten(recorder.retentionMs);
    const classify = (reply: HostReply): Outcome => protocol.classify(message, reply, mayBeRepeat);
    const cause = this.isStopped ? 'the proxy is stopping' : 'no connection to the host in time';
    if (!this.isStopped) call.send();
    const result = await this.withinHold(call.result);
    if (!result && call.contacted) {
      void recorder.lateReply(call).then((reply) => reply && this.recordLate(classify(reply)));
      return { outcome: { kind: 'unknown', cause: 'the host did not answer in time', timedOut: true } };
    }
    if (result?.kind !== 'replied') {
      call.end(false);
      return { outcome: { kind: result?.kind === 'lost' ? 'unknown' : 'unsent', cause: result?.cause ?? cause } };
    }
    const outcome = classify(result.reply);
    call.end(isFinal(outcome));
    return { outcome, reply: result.reply };
  }

  /** Ends the attempt. Resolves once the outcome is stored, or the store has failed and the write is pending. */
  async record({ outcome, reply }: Sent): Promise<Sent> {
    const { job, claim } = this;
    const hostMs = job.context.clock.monotonicMs() - this.startedAt;
    if (job.isAdvice) job.breaker.record(job.poi, outcome);
    job.releaseCall();
    job.context.monitor.hostEnded(job.label, outcome.kind, hostMs);
    await job.recorder.recordOutcome(claim, outcome, this.takeKnown());
    if (outcome.kind !== 'answered' || outcome.code === TECH) await keep(job);
    job.recorder.end(claim);
    job.hasSent = true;
    if (claim.isResend && (outcome.kind === 'answered' || outcome.kind === 'unknown'))
      job.recorder.store.tally(claim.entry, 'extraForwards');
    return { outcome, reply, hostMs };
  }

  extendHold(): void {
    this.heardAt = this.job.context.clock.monotonicMs();
  }

  stop(): void {
    this.isStopped = true;
    this.stopWaiting?.(undefined);
  }

  private takeKnown(): Entry[] | undefined {
    const { knownEntry } = this;
    this.knownEntry = undefined;
    return knownEntry && [knownEntry];
  }

  private watchHold(end: (result: undefined) => void): void {
    const { clock, holdMs } = this.job.context;
    const leftMs = (): number => this.heardAt + holdMs - clock.monotonicMs();
    this.timer = clock.after(leftMs(), () => {
      if (leftMs() > 0) return this.watchHold(end);
      void this.silenceMs().then((silenceMs) => {
        this.heardAt = Math.max(this.heardAt, clock.monotonicMs() - silenceMs);
        if (leftMs() <= 0) end(undefined);
        else if (this.stopWaiting === end) this.watchHold(end);
      });
    });
  }

  /** How long ago any replica last had a retransmission of it. */
  private silenceMs(): Promise<number> {
    const { record, entry } = this.claim;
    return this.job.recorder.store
      .update(record.keys, (match) => match.nowMs - (match.sameAttempt(entry)?.heardAt || -Infinity))
      .catch(() => Infinity);
  }

  private async recordLate(outcome: Outcome): Promise<void> {
    const { claim, job } = this;
    if (!isFinal(outcome)) return;
    job.context.monitor.log.info({ ...claim.record.summary, outcome: outcome.kind }, 'late response');
    // The store keys may have changed meanwhile, and a later attempt may have moved its entry to a new one.
    const identity = claim.identity.renewed();
    const keys = [...identity.keys, ...claim.record.keys.filter((key) => !identity.keys.includes(key))] as const;
    await job.recorder.recordOutcome({ ...claim, identity, record: { ...claim.record, keys } }, outcome);
  }

  private async reviseCredential(credential: string | null): Promise<void> {
    const { record, entry } = this.claim;
    if (credential === record.credential) return;
    this.knownEntry = undefined;
    await this.job.recorder.store.update(record.keys, (match) => {
      const current = match.sameAttempt(entry);
      if (current) match.change(current, { credential });
    });
  }
}
