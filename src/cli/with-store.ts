import { resolve } from 'node:path';
import type { Settings } from '../config/schema.ts';
import { systemClock } from '../ledger/clock.ts';
import { recover } from '../ledger/housekeeper.ts';
import type { Store } from '../ledger/store.ts';
import { BatchingStore } from '../store/batching-store.ts';
import { type StoreLocation, openForCommand } from '../store/open.ts';

const ignore = (): undefined => undefined;
/** A command reports a fault by failing. */
const UNMONITORED = {
  log: { debug: ignore, info: ignore, warn: ignore, error: ignore, isLevelEnabled: () => false },
  committed: ignore,
  count: ignore,
};

export function locationOf({ dataDir, store }: Settings): StoreLocation {
  return {
    dataDir: resolve(dataDir),
    url: store.url,
    leaseMs: store.lease,
    keyFile: store.keyFile,
    maxBytes: store.maxSize ?? Infinity,
  };
}

/** Runs a command's work on the store, beside a running proxy or without one. */
export async function withStore(
  settings: Settings,
  work: (store: Store) => Promise<void>,
  options?: { create: boolean },
): Promise<void> {
  const { backend, release } = await openForCommand(locationOf(settings), systemClock, options);
  const store = new BatchingStore(backend, systemClock, UNMONITORED);
  try {
    // What a dead proxy left in flight belongs on the worklist, even if no proxy has started since.
    await recover(store);
    await work(store);
  } finally {
    await store.close();
    release();
  }
}
