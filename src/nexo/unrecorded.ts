import { MOST_UNWRITTEN } from '../ledger/backlog.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Monitor } from '../ledger/monitor.ts';
import { type Advice, type AdviceOutline, candidateOf } from './advice.ts';

/** Advices that were turned away before the store could be opened. They go on the worklist once it is (U1, S4). */
export class Unrecorded {
  private readonly byMatch = new Map<string, AdviceOutline>();

  constructor(private readonly monitor: Monitor) {}

  add({ type, match, fingerprint, summary }: Advice): void {
    if (this.byMatch.has(match)) return;
    if (this.byMatch.size >= MOST_UNWRITTEN) return this.monitor.count('unlisted_undelivered');
    // A copy, since the summary's strings keep the whole message alive.
    this.byMatch.set(match, { type, match, fingerprint, summary: structuredClone(summary) });
  }

  listIn(ledger: Ledger): void {
    for (const advice of this.byMatch.values()) ledger.listUnsent(candidateOf(advice, ledger.keyring));
    this.byMatch.clear();
  }
}
