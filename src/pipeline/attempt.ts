import { type Outcome, isFinal } from '../ledger/outcome.ts';
import type { Claim } from '../ledger/record-outcome.ts';
import type { Sent } from '../protocols/handled.ts';
import type { Clock, Timer } from '../runtime/clock.ts';
import type { Call, Delivery, HostReply, Inbound } from '../transport/wire.ts';

/** What an attempt needs of the store. */
export interface AttemptOwner {
  /** For how long no replica has heard from the sender. */
  silenceMs(attempt: Attempt): Promise<number>;
  /** Takes over a call whose hold has ended, in case a response still comes. */
  watchLate(attempt: Attempt, call: Call, classify: (reply: HostReply) => Outcome): void;
}

/** One claim that this proxy sends, from its commit until its outcome is stored. */
export class Attempt {
  /** Known before it is stored, which matters while the store is failing (H3). */
  outcome: Outcome | undefined;
  /** Whether its entry is still as it was claimed, and the match's only one, as far as this proxy knows. */
  isUnchanged: boolean;
  private heardAt: number;
  private timer: Timer | undefined;
  private stopWaiting: ((delivery: undefined) => void) | undefined;

  constructor(
    readonly claim: Claim,
    private readonly owner: AttemptOwner,
    private readonly clock: Clock,
    private readonly holdMs: number,
  ) {
    this.heardAt = clock.monotonicMs();
    this.isUnchanged = claim.isOnlyEntry;
  }

  /** Sends once, and waits until the host replies or no replica has heard from the sender for a whole hold (H4). */
  async send(request: Inbound, classify: (reply: HostReply) => Outcome): Promise<Sent & { hostMs: number }> {
    const startedAt = this.clock.monotonicMs();
    const call = request.upstream.prepare(request);
    call.send();
    const delivery = await new Promise<Delivery | undefined>((resolve) => {
      this.stopWaiting = resolve;
      void call.delivery.then(resolve);
      this.hold();
    });
    this.timer?.cancel();
    const hostMs = this.clock.monotonicMs() - startedAt;

    if (!delivery && call.contacted) {
      this.outcome = { kind: 'unknown', cause: 'the host did not answer in time', timedOut: true };
      this.owner.watchLate(this, call, classify);
      return { outcome: this.outcome, hostMs };
    }
    const ending = delivery ?? { kind: 'unsent', cause: 'no connection to the host in time' };
    const outcome: Outcome =
      ending.kind === 'replied'
        ? classify(ending.reply)
        : { kind: ending.kind === 'lost' ? 'unknown' : 'unsent', cause: ending.cause };
    this.outcome = outcome;
    call.end(isFinal(outcome));
    return { outcome, reply: ending.kind === 'replied' ? ending.reply : undefined, hostMs };
  }

  extendHold(): void {
    this.heardAt = this.clock.monotonicMs();
  }

  endHold(): void {
    this.stopWaiting?.(undefined);
  }

  private get leftMs(): number {
    return this.heardAt + this.holdMs - this.clock.monotonicMs();
  }

  private hold(): void {
    this.timer = this.clock.after(this.leftMs, () => {
      if (this.leftMs > 0) return this.hold();
      void this.owner.silenceMs(this).then((silenceMs) => {
        this.heardAt = Math.max(this.heardAt, this.clock.monotonicMs() - silenceMs);
        if (this.leftMs <= 0) this.endHold();
        else if (!this.outcome) this.hold();
      });
    });
  }
}
