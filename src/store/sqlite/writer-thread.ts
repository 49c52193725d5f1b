import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { causeOf } from '../../runtime/cause.ts';
import { Writer, type WriterOptions } from './writer.ts';

type Method = 'commit' | 'sweep' | 'register' | 'nextInSequence' | 'recordLoss' | 'saveClock' | 'close';
type Answer = { result: unknown } | { message: string; code: unknown };

/** Runs a `Writer` in a worker thread, so that no sync ever delays an authorisation. */
export class WriterThread {
  private worker: Worker | undefined;
  /** The worker answers in the order in which it was asked. */
  private readonly calls: { resolve(result: unknown): void; reject(error: Error): void }[] = [];

  constructor(private readonly options: WriterOptions) {}

  call<Name extends Method>(method: Name, ...args: Parameters<Writer[Name]>): Promise<ReturnType<Writer[Name]>> {
    return new Promise((resolve, reject) => {
      this.worker ??= this.start();
      this.worker.postMessage([method, args]);
      this.calls.push({ resolve, reject });
    });
  }

  async close(): Promise<void> {
    if (!this.worker) return;
    try {
      await this.call('close');
    } finally {
      await this.worker?.terminate();
    }
  }

  private start(): Worker {
    const worker = new Worker(new URL(import.meta.url), {
      workerData: { writer: this.options },
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 3 },
    });
    let failure = new Error('the store thread ended');
    worker.on('message', (answer: Answer) => {
      const call = this.calls.shift();
      if ('result' in answer) call?.resolve(answer.result);
      else call?.reject(Object.assign(new Error(answer.message), { code: answer.code }));
    });
    worker.on('error', (error) => (failure = new Error(causeOf(error))));
    worker.on('exit', () => {
      this.worker = undefined;
      for (const call of this.calls.splice(0)) call.reject(failure);
    });
    return worker;
  }
}

const options = isMainThread ? undefined : (workerData as { writer?: WriterOptions } | undefined)?.writer;
if (options) {
  let writer: Writer | undefined;
  parentPort?.on('message', ([method, args]: [Method, unknown[]]) => {
    let answer: Answer;
    try {
      writer ??= new Writer(options);
      answer = { result: Reflect.apply(writer[method], writer, args) };
    } catch (error) {
      answer = { message: causeOf(error), code: (error as { code?: unknown }).code };
    }
    parentPort?.postMessage(answer);
  });
}
