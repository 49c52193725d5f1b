import { resolve } from 'node:path';
import type { Settings } from '../config/schema.ts';
import { type Clock, systemClock } from '../runtime/clock.ts';
import { recover, reviewAfterLoss } from '../pipeline/housekeeper.ts';
import type { Store } from '../store/store.ts';
import { BatchingStore } from '../store/batching-store.ts';
import { openerOf } from '../store/open.ts';
import type { StoreLocation } from '../store/opener.ts';
import type { Backend } from '../store/backend.ts';
import type { StoreKeyring } from '../store/keyring.ts';
import { Trail } from '../store/trail/trail.ts';
import { commandActor } from './actor.ts';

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
  const made = await (await openerOf(locationOf(settings), clock)).init(afterLoss);
  if (!made && !afterLoss) return false;
  const reason = [...(made ? ['made the store'] : []), ...(afterLoss ? ['marked it as having forgotten advices'] : [])];
  const event = { action: 'init', ...commandActor(), reason: `init ${reason.join(', and ')}` };
  const { trail, close } = await openStore(settings, { clock });
  await trail.update(() => [event]).finally(close);
  return made;
}

/** Opens the store for a command, beside a running proxy or without one. */
export async function openStore(
  settings: Settings,
  { create = false, clock = systemClock } = {},
): Promise<{ store: Store; backend: Backend; trail: Trail; close: () => Promise<void> }> {
  const opener = await openerOf(locationOf(settings), clock);
  const backend = await opener.forCommand(create);
  // Only the audit trail needs the store key, and listing it does not.
  let keyring: Promise<StoreKeyring> | undefined;
  const trail = new Trail(backend, clock, () => (keyring ??= opener.verifiedKeys()));
  const store = new BatchingStore(backend, systemClock, UNMONITORED, trail);
  const close = (): Promise<void> => store.close();
  try {
    // What a dead proxy or a loss has left in doubt is listed as such, even if no proxy has started since.
    await recover(store);
    await reviewAfterLoss(store, (await store.status()).lastLoss);
  } catch (error) {
    await close();
    throw error;
  }
  return { store, backend, trail, close };
}

export async function withStore(
  settings: Settings,
  work: (store: Store) => Promise<void>,
  options?: { create?: boolean },
): Promise<void> {
  const { store, close } = await openStore(settings, options);
  await work(store).finally(close);
}
