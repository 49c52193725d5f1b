import type { MessageLabel } from '../monitoring/monitor.ts';
import type { Sent } from '../protocols/handled.ts';
import type { Action, History, RecordedMessage, StatusResult } from '../protocols/protocol.ts';
import type { Inbound } from '../transport/wire.ts';
import type { Place } from './admission.ts';
import type { CircuitBreaker } from './circuit-breaker.ts';
import { CopyTally } from './copy-tally.ts';
import type { Recorder } from './recorder.ts';
import type { Waiter } from './waiters.ts';

/** What is fixed when a message arrives. */
export interface Arrival {
  request: Inbound;
  label: MessageLabel;
  observes: boolean;
  /** That of its route. */
  breaker: CircuitBreaker;
}

/** An advice or a payment on its way through the pipeline, and what has happened to it so far. */
export class Job implements History {
  isCopy = false;
  wasTurnedAway = false;
  since: number | undefined;
  lastAction: Action<unknown> | undefined;
  lastSent: Sent | undefined;
  status: StatusResult | undefined;
  place: Place | undefined;
  readonly waiter: Waiter;
  readonly tally: CopyTally;

  constructor(
    readonly arrival: Arrival,
    readonly message: RecordedMessage,
    readonly recorder: Recorder,
    waitMs: number,
  ) {
    this.waiter = recorder.waiters.create(message.record.keys[0], waitMs);
    this.tally = new CopyTally(recorder, message.mark);
  }

  get isWaiting(): boolean {
    return this.waiter.isWaiting;
  }

  releasePlace(): void {
    this.place?.release();
    this.place = undefined;
  }

  close(): void {
    this.releasePlace();
    this.waiter.close();
    this.tally.withdrawMark();
  }
}
