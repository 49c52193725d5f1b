import { resolve } from 'node:path';
import type { Settings } from '../config/schema.ts';
import { recover, reviewAfterLoss } from '../pipeline/housekeeper.ts';
import { type Clock, systemClock } from '../runtime/clock.ts';
import { type Backend, closingOnFailure } from '../store/backend.ts';
import { StoreError, StoreFault } from '../store/faults.ts';
import type { StoreKeyring } from '../store/keyring.ts';
import { openerOf } from '../store/open.ts';
import type { StoreLocation } from '../store/opener.ts';
import type { Search } from '../store/search.ts';
import { Store } from '../store/store.ts';
import { Trail } from '../store/trail/trail.ts';
import { commandActor } from './input.ts';

/** The store as the commands and the console use it, beside a running proxy or without one. */
export interface Books {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly store: Store;
  readonly backend: Backend;
  readonly search: Search;
  readonly trail: Trail;
  close(): Promise<void>;
}

export async function openBooks(
  settings: Settings,
  clock: Clock = systemClock,
  { create = false } = {},
): Promise<Books> {
  const opener = await openerOf(locationOf(settings), clock);
  const backend = await opener.forCommand(create);
  // Only the audit trail needs the store key, and listing it does not.
  let keyring: Promise<StoreKeyring> | undefined;
  const trail = new Trail(backend, clock, () => (keyring ??= opener.verifiedKeys()));
  const store = new Store(backend, systemClock, UNMONITORED, trail);
  // What a dead proxy or a loss has left in doubt is listed as such, even if no proxy has started since.
  const listing = recover(store).then(async () => reviewAfterLoss(store, (await store.status()).lastLoss));
  await closingOnFailure(store, listing);
  return { settings, clock, store, backend, search: store.search, trail, close: () => store.close() };
}

export async function withBooks<T>(settings: Settings, work: (books: Books) => Promise<T>): Promise<T> {
  const books = await openBooks(settings);
  return work(books).finally(() => books.close());
}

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

/** Makes the store unless there is one, and says whether it did. `afterLoss` marks it as having forgotten advices. */
export async function initStore(settings: Settings, clock: Clock, { afterLoss = false } = {}): Promise<boolean> {
  const made = await (await openerOf(locationOf(settings), clock)).init(afterLoss);
  if (!made && !afterLoss) return false;
  const reason = [...(made ? ['made the store'] : []), ...(afterLoss ? ['marked it as having forgotten advices'] : [])];
  const event = { action: 'init', ...commandActor(), reason: `init ${reason.join(', and ')}` };
  const books = await openBooks(settings, clock);
  await books.trail.update(() => [event]).finally(() => books.close());
  return made;
}

/** Why an operation could not use the store, or undefined if the error is not the store's. */
export function storeTroubleOf(error: unknown): 'absent' | 'upgrading' | 'other' | undefined {
  if (!(error instanceof StoreError)) return undefined;
  const kind = error instanceof StoreFault && error.kind;
  return kind === 'absent' || kind === 'upgrading' ? kind : 'other';
}
