import type { IncomingRecord, RetryPolicy } from '../ledger/incoming-record.ts';
import type { Outcome } from '../ledger/outcome.ts';
import type { Sent } from '../protocols/handled.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import type { PipelineContext } from './context.ts';

/** Room for one attempt. */
export interface Slot {
  release(): void;
}

/** Decides whether one more message may go to the host: the limit in flight (I3), and the circuit breaker (H8). */
export class Admission {
  readonly breaker: CircuitBreaker;
  private inFlight = 0;

  constructor(private readonly context: PipelineContext) {
    this.breaker = new CircuitBreaker(context.clock);
  }

  /** A slot, or else why the message is not sent. */
  take({ usesCircuitBreaker }: RetryPolicy): Slot | Sent {
    if (this.inFlight >= this.context.maxInFlight) {
      const cause = `${this.inFlight} messages are waiting for the host already`;
      return { outcome: { kind: 'unsent', cause }, isOverLimit: true };
    }
    if (!usesCircuitBreaker || this.breaker.admits()) return this.force();
    return { outcome: { kind: 'unsent', cause: 'the host has been losing responses' } };
  }

  /** For a message that may turn out not to need one, and so must not use up the breaker's probe. */
  takeIfFree(): Slot | undefined {
    return this.inFlight < this.context.maxInFlight && !this.breaker.isOpen ? this.force() : undefined;
  }

  /** Past both limits. */
  force(): Slot {
    let isHeld = true;
    this.inFlight += 1;
    return {
      release: () => {
        this.inFlight -= Number(isHeld);
        isHeld = false;
      },
    };
  }

  learn({ policy }: IncomingRecord, outcome: Outcome): void {
    if (policy.usesCircuitBreaker) this.breaker.record(outcome.kind);
  }
}
