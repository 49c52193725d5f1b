import type { Outcome } from '../ledger/outcome.ts';
import type { Clock } from '../runtime/clock.ts';

const UNKNOWNS_TO_OPEN = 10;
/** With fewer, the fault may be in what those POIs send, and not in the host. */
const POIS_TO_BLAME_HOST = 3;
const PROBE_EVERY_MS = 5000;
/** A POI that is held back and sends nothing for this long is forgotten. */
const FORGET_POI_MS = 300_000;

const EVERY_POI = Symbol('every POI');
type Poi = string | null;

/** Keeps a sick host from making every advice unknown: one that is not sent is merely retransmitted (H8). */
export class CircuitBreaker {
  /** The POIs of the latest unknown outcomes in a row. */
  private run: Poi[] = [];
  /** Who is held back, and when one of their advices may next pass. */
  private readonly nextProbeAt = new Map<Poi | typeof EVERY_POI, number>();

  constructor(private readonly clock: Clock) {}

  get isOpen(): boolean {
    for (const [who, probeAt] of this.nextProbeAt)
      if (who !== EVERY_POI && this.clock.monotonicMs() > probeAt + FORGET_POI_MS) this.nextProbeAt.delete(who);
    return this.nextProbeAt.size > 0;
  }

  holdsBack(poi: Poi): boolean {
    return this.nextProbeAt.has(EVERY_POI) || this.nextProbeAt.has(poi);
  }

  /** For a POI that is held back, true once every few seconds. */
  admits(poi: Poi): boolean {
    const who = this.nextProbeAt.has(EVERY_POI) ? EVERY_POI : poi;
    const probeAt = this.nextProbeAt.get(who);
    if (probeAt === undefined) return true;
    if (this.clock.monotonicMs() < probeAt) return false;
    this.holdBack(who);
    return true;
  }

  record(poi: Poi, outcome: Outcome): void {
    if (outcome.kind === 'unsent') return;
    if (outcome.kind !== 'unknown' || outcome.isHostWell) {
      if (this.run.length > 0) this.run = [];
      if (this.nextProbeAt.delete(EVERY_POI)) this.nextProbeAt.clear();
      else this.nextProbeAt.delete(poi);
      return;
    }
    // A copy, since a part of a string keeps the whole message alive.
    this.run = [...this.run.slice(1 - UNKNOWNS_TO_OPEN), structuredClone(poi)];
    if (this.run.length < UNKNOWNS_TO_OPEN) return;
    const pois = new Set(this.run);
    for (const who of pois.size < POIS_TO_BLAME_HOST ? pois : ([EVERY_POI] as const))
      if (!this.nextProbeAt.has(who)) this.holdBack(who);
  }

  private holdBack(who: Poi | typeof EVERY_POI): void {
    this.nextProbeAt.set(who, this.clock.monotonicMs() + PROBE_EVERY_MS);
  }
}
