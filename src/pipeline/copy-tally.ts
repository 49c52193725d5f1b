import { type Entry, TECH, hasResponse, isTech } from '../ledger/entry.ts';
import type { Keys } from '../ledger/incoming-record.ts';
import type { Claim, Outcome } from '../ledger/outcome.ts';
import type { Decision } from '../monitoring/monitor.ts';
import type { Handled } from '../protocols/handled.ts';
import type { Action } from '../protocols/protocol.ts';
import type { Recorder } from './recorder.ts';

/** What one transmission leaves behind apart from an entry: its duplicate mark (D1), and its counts (U4). */
export class CopyTally {
  private isCounted = false;
  private hasSent = false;

  constructor(
    private readonly recorder: Recorder,
    /** Set while the mark is ours to take back. */
    private mark: Keys | undefined,
  ) {}

  /** Marks first, so that of two copies that arrive together one is the duplicate. True if this is that one. */
  async placeMark(): Promise<boolean> {
    const { store, retentionMs } = this.recorder;
    if (!this.mark || (await store.addMark(this.mark, 'advice', retentionMs))) return false;
    this.mark = undefined;
    return true;
  }

  /** Only a copy that the proxy has answered keeps its mark. */
  withdrawMark(): void {
    if (this.mark) this.recorder.store.removeMark(this.mark, 'advice');
    this.mark = undefined;
  }

  /** A retransmission counts once, however often it is decided, and starts its original's hold again (H4). */
  waiting(entry: Entry): void {
    if (!this.isCounted && !this.hasSent) this.recorder.retransmitted(entry);
    this.isCounted = true;
  }

  sent({ entry, isResend }: Claim, { kind }: Outcome): void {
    this.hasSent = true;
    if (isResend && (kind === 'answered' || kind === 'unknown')) this.recorder.store.tally(entry, ['extraForwards']);
  }

  /** For a message that the proxy answered itself. */
  answered({ entry }: Action<unknown>, handled: Handled): Handled {
    const { decision, reply } = handled;
    if (!entry || decision === 'invalid' || decision === 'unavailable') return handled;
    if (isAnsweredAsRetransmission(decision)) this.waiting(entry);
    if (isAnsweredAsRetransmission(decision) && !reply.noAnswer) this.mark = undefined;
    if (!this.hasSent && !isTech(entry)) this.recorder.store.tally(entry, ['stopped']);
    return handled;
  }

  /** For a message that was forwarded whatever the action, and is counted as that would have been (R1). */
  observed(action: Action<unknown>, handled: Handled, outcome: Outcome, hasOwnEntry: boolean): Handled {
    const { entry } = action;
    if (action.kind === 'send') return handled;
    const decision = action.kind === 'answer' ? action.decision : hasResponse(action.entry) ? 'replayed' : 'pending';
    if (entry) {
      if (isAnsweredAsRetransmission(decision)) {
        this.recorder.retransmitted(entry);
        this.mark = undefined;
      }
      const mayHaveArrived = outcome.kind === 'answered' || outcome.kind === 'unknown';
      if (mayHaveArrived && !hasOwnEntry) this.recorder.store.tally(entry, ['extraForwards']);
      if (mayDouble(entry, outcome)) this.recorder.store.tally(entry, ['wouldStop']);
    }
    return { decision, reply: handled.reply, hostMs: handled.hostMs };
  }
}

function isAnsweredAsRetransmission(decision: Decision): boolean {
  return decision === 'replayed' || decision === 'pending';
}

/** A copy that the host turned down, or never got, is no double (M4). */
function mayDouble(first: Entry, outcome: Outcome): boolean {
  if (outcome.kind !== 'answered') return outcome.kind === 'unknown' && !outcome.isDuplicate;
  return outcome.code !== TECH && (outcome.code !== 'DECL' || first.code === 'DECL');
}
