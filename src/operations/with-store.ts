import { resolve } from 'node:path';
import type { Settings } from '../config/schema.ts';
import { type Clock, systemClock } from '../runtime/clock.ts';
import { recover } from '../pipeline/housekeeper.ts';
import type { Store } from '../store/store.ts';
import { BatchingStore } from '../store/batching-store.ts';
import { openerOf } from '../store/open.ts';
import type { StoreLocation } from '../store/opener.ts';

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

/** Makes the store unless there is one, and says whether it did (S4). `afterLoss` marks it as having forgotten (S5). */
export async function initStore(settings: Settings, clock: Clock, { afterLoss = false } = {}): Promise<boolean> {
  return (await openerOf(locationOf(settings), clock)).init(afterLoss);
}

/** Opens the store for a command, beside a running proxy or without one. */
export async function openStore(
  settings: Settings,
  { create = false } = {},
): Promise<{ store: Store; close: () => Promise<void> }> {
  const opener = await openerOf(locationOf(settings), systemClock);
  const { backend, release } = await opener.forCommand(create);
  const store = new BatchingStore(backend, systemClock, UNMONITORED);
  const close = (): Promise<void> => store.close().finally(release);
  try {
    // What a dead proxy left in flight belongs on the worklist, even if no proxy has started since.
    await recover(store);
  } catch (error) {
    await close();
    throw error;
  }
  return { store, close };
}

export async function withStore(
  settings: Settings,
  work: (store: Store) => Promise<void>,
  options?: { create?: boolean },
): Promise<void> {
  const { store, close } = await openStore(settings, options);
  await work(store).finally(close);
}
