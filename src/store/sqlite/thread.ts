import { Worker } from 'node:worker_threads';
import { causeOf } from '../../runtime/cause.ts';
import { systemClock, within } from '../../runtime/clock.ts';
import { StoreError, StoreFault, UnsafeFolderError } from '../faults.ts';
import type { Answer, Failure, Services, ThreadOptions } from './worker.ts';

type Signature<Method> = Method extends (...args: infer Args) => infer Result ? [Args, Awaited<Result>] : never;

/** Calls the store's blocking code in a worker thread, so that the disk never delays an authorisation (H14). */
export class StoreThread {
  private readonly worker: Worker;
  private readonly exited: Promise<void>;
  /** The worker answers in the order in which it was asked. */
  private readonly calls: { resolve(result: unknown): void; reject(error: Error): void }[] = [];
  /** Set while the worker is busy with calls that are past their deadline. */
  private stall: StoreError | undefined;
  private ending: StoreError | undefined;
  private isOver = false;
  private onAbandon: (() => void) | undefined;
  private readonly abandoned = new Promise<void>((resolve) => (this.onAbandon = resolve));

  constructor(
    options: ThreadOptions,
    private readonly deadlineMs?: number,
  ) {
    this.worker = new Worker(new URL('./worker.js', import.meta.url), {
      workerData: options,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 3 },
    });
    this.worker.on('message', (answer: Answer) => {
      const call = this.calls.shift();
      if (this.calls.length === 0) this.stall = undefined;
      if ('result' in answer) call?.resolve(answer.result);
      else call?.reject(errorOf(answer));
    });
    // It is not started again, since the folder's lock may have ended with it.
    this.worker.on('error', (error) => {
      this.ending = new StoreError(`a thread of the store failed (${causeOf(error)}); restart the proxy`);
    });
    this.exited = new Promise((resolve) =>
      this.worker.on('exit', () => {
        this.isOver = true;
        this.rejectAll(this.end());
        resolve();
      }),
    );
  }

  call<Service extends keyof Services, Name extends keyof Services[Service]>(
    service: Service,
    method: Name,
    ...args: Signature<Services[Service][Name]>[0]
  ): Promise<Signature<Services[Service][Name]>[1]> {
    const refusal = this.ending ?? this.stall;
    if (refusal) return Promise.reject(refusal);
    const answered = new Promise<never>((resolve, reject) => {
      this.worker.postMessage([service, method, args]);
      this.calls.push({ resolve, reject });
    });
    const { deadlineMs } = this;
    if (deadlineMs === undefined) return answered;
    const timer = systemClock.after(deadlineMs, () => {
      this.stall = new StoreError(`a read is taking more than ${deadlineMs / 1000} seconds`);
      this.rejectAll(this.stall);
    });
    return answered.finally(() => timer.cancel());
  }

  async close(): Promise<void> {
    this.end();
    if (this.deadlineMs === undefined) await Promise.race([this.exited, this.abandoned]);
    else if (!this.stall) await within(systemClock, this.deadlineMs, this.exited);
    this.abandon();
  }

  /** Stops waiting for the worker, which closes if its disk ever answers. */
  abandon(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.onAbandon?.();
    this.rejectAll(this.end());
    this.worker.unref();
    // Node joins its workers as it exits, and only a signal ends one that hangs in a system call.
    const endBySignal = (): void => void process.removeAllListeners('SIGTERM').kill(process.pid, 'SIGTERM');
    process.once('exit', endBySignal);
    void this.exited.then(() => process.off('exit', endBySignal));
  }

  private end(): StoreError {
    if (!this.ending) this.worker.postMessage(null);
    return (this.ending ??= new StoreError('the store is closed'));
  }

  private rejectAll(error: StoreError): void {
    for (const call of this.calls) call.reject(error);
  }
}

function errorOf({ message, kind }: Failure): Error {
  if (kind === 'unsafe') return new UnsafeFolderError(message);
  return kind === undefined ? new StoreError(message) : new StoreFault(kind, message);
}
