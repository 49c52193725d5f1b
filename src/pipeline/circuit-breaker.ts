import type { Outcome } from '../ledger/outcome.ts';
import type { Clock } from '../runtime/clock.ts';

const UNKNOWNS_TO_OPEN = 10;
const PROBE_EVERY_MS = 5000;

/** Keeps a sick host from turning every advice unknown: one that is not sent is merely retransmitted (H8). */
export class CircuitBreaker {
  private unknownsInARow = 0;
  private nextProbeAt = 0;

  constructor(private readonly clock: Clock) {}

  get isOpen(): boolean {
    return this.unknownsInARow >= UNKNOWNS_TO_OPEN;
  }

  /** While it is open, true once every few seconds. */
  admits(): boolean {
    if (!this.isOpen) return true;
    if (this.clock.monotonicMs() < this.nextProbeAt) return false;
    this.nextProbeAt = this.clock.monotonicMs() + PROBE_EVERY_MS;
    return true;
  }

  record(outcome: Outcome['kind']): void {
    if (outcome === 'answered' || outcome === 'refused') this.unknownsInARow = 0;
    if (outcome !== 'unknown' || ++this.unknownsInARow !== UNKNOWNS_TO_OPEN) return;
    this.nextProbeAt = this.clock.monotonicMs() + PROBE_EVERY_MS;
  }
}
