import type { Entry } from '../ledger/entry.ts';
import { type Claim, type Outcome, isFinal } from '../ledger/outcome.ts';
import type { Sent } from '../protocols/handled.ts';
import type { Clock, Timer } from '../runtime/clock.ts';
import type { HostReply } from '../transport/wire.ts';
import type { Place } from './admission.ts';
import type { Recorder } from './recorder.ts';

export type Classify = (reply: HostReply) => Outcome;

/** One claim that this proxy sends, from its commit until its outcome is stored. */
export class Attempt {
  /** Known before it is stored, which matters while the store is failing (H3). */
  outcome: Outcome | undefined;
  /** Its entry as last written, while that is the match's only one as far as this proxy knows. It saves a read. */
  knownEntry: Entry | undefined;
  private heardAt = 0;
  private isStopped = false;
  private timer: Timer | undefined;
  private stopWaiting: ((result: undefined) => void) | undefined;

  constructor(
    readonly claim: Claim,
    private readonly recorder: Recorder,
    private readonly clock: Clock,
    private readonly holdMs: number,
  ) {
    this.knownEntry = claim.isOnlyEntry ? claim.entry : undefined;
  }

  /** Waits for its place to be ready (H11). Gives the reason if that does not happen within the hold. */
  async waitFor(place: Place): Promise<string | undefined> {
    const ended = await this.withinHold(place.wait().then((whyNot) => ({ whyNot })));
    return ended ? ended.whyNot : 'the host had no room for it in time';
  }

  /** Sends once, and waits for the host through the hold (H4). */
  async send(place: Place, classify: Classify): Promise<Sent> {
    if (this.isStopped) return { outcome: { kind: 'unsent', cause: 'the proxy is stopping' } };
    const call = place.send();
    const delivery = await this.withinHold(call.delivery);
    if (!delivery && call.contacted) {
      this.recorder.watchLate(this, call, classify);
      return { outcome: { kind: 'unknown', cause: 'the host did not answer in time', timedOut: true } };
    }
    const ending = delivery ?? { kind: 'unsent', cause: 'no connection to the host in time' };
    if (ending.kind !== 'replied') {
      call.end(false);
      return { outcome: { kind: ending.kind === 'lost' ? 'unknown' : 'unsent', cause: ending.cause } };
    }
    const outcome = classify(ending.reply);
    call.end(isFinal(outcome));
    return { outcome, reply: ending.reply };
  }

  extendHold(): void {
    this.heardAt = this.clock.monotonicMs();
  }

  stop(): void {
    this.isStopped = true;
    this.stopWaiting?.(undefined);
  }

  /** Undefined once no replica has heard from the sender for a whole hold. */
  private async withinHold<T>(work: Promise<T>): Promise<T | undefined> {
    if (this.isStopped) return undefined;
    this.extendHold();
    const result = await new Promise<T | undefined>((resolve) => {
      this.stopWaiting = resolve;
      void work.then(resolve);
      this.watchHold(resolve);
    });
    this.stopWaiting = undefined;
    this.timer?.cancel();
    return result;
  }

  private watchHold(end: (result: undefined) => void): void {
    const leftMs = (): number => this.heardAt + this.holdMs - this.clock.monotonicMs();
    this.timer = this.clock.after(leftMs(), () => {
      if (leftMs() > 0) return this.watchHold(end);
      void this.recorder.silenceMs(this).then((silenceMs) => {
        this.heardAt = Math.max(this.heardAt, this.clock.monotonicMs() - silenceMs);
        if (leftMs() <= 0) end(undefined);
        else if (this.stopWaiting === end) this.watchHold(end);
      });
    });
  }
}
