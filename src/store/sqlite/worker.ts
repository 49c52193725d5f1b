import { parentPort, workerData } from 'node:worker_threads';
import { type FaultKind, StoreFault, UnsafeFolderError } from '../faults.ts';
import type { StoreLocation } from '../opener.ts';
import { toStoreError } from './file.ts';
import { DataFolder } from './folder.ts';
import { Reader } from './reader.ts';
import { StoreSetup } from './setup.ts';
import { Writer } from './writer.ts';

/** The program of a `StoreThread`. It makes each service at its first call, and a message of null ends it. */

export interface ThreadOptions extends StoreLocation {
  /** Only the proxy keeps the store's clock. */
  keepsTime: boolean;
}

export interface Services {
  setup: StoreSetup;
  reader: Reader;
  writer: Writer;
}

export interface Failure {
  message: string;
  kind: FaultKind | 'unsafe' | undefined;
}

export type Answer = { result: unknown } | Failure;
type Call = [service: keyof Services, method: string, args: unknown[]];

const options = workerData as ThreadOptions;
const file = new DataFolder(options.dataDir).storeFile;
const makers = {
  setup: () => new StoreSetup(options),
  reader: () => new Reader(file, options.maxBytes),
  writer: () => new Writer(file, options.maxBytes, options.keepsTime),
};
const services: Partial<Record<keyof Services, { close(): void }>> = {};

async function answer([name, method, args]: Call): Promise<Answer> {
  try {
    const service = (services[name] ??= makers[name]());
    return { result: await Reflect.apply(Reflect.get(service, method) as () => unknown, service, args) };
  } catch (error) {
    if (error instanceof UnsafeFolderError) return { message: error.message, kind: 'unsafe' };
    // A system error's own message names the file that could not be set up.
    const failure = name === 'setup' && error instanceof Error ? error : toStoreError(error);
    return { message: failure.message, kind: failure instanceof StoreFault ? failure.kind : undefined };
  }
}

async function handle(call: Call | null): Promise<void> {
  if (call) return parentPort?.postMessage(await answer(call));
  // The setup has the lock, so it closes last.
  for (const service of [services.reader, services.writer, services.setup]) service?.close();
  parentPort?.close();
}

let last = Promise.resolve();
parentPort?.on('message', (call: Call | null) => void (last = last.then(() => handle(call))));
