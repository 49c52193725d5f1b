import type { Backend } from './backend.ts';
import type { StoreKeyring } from './keyring.ts';

export interface StoreLocation {
  dataDir: string;
  /** Of a PostgreSQL database, which is then used in place of `dataDir`. */
  url: string | undefined;
  /** How long a replica owns its tries without a sign of life. */
  leaseMs: number;
  keyFile: string | undefined;
  maxBytes: number;
}

export interface ProxyStore {
  backend: Backend;
  keyring: StoreKeyring;
}

export interface ProxyStart {
  /** Whether it may make a store though it has a key file. */
  mayMake: boolean;
  /** Called as a migration begins, and again and again while an ending proxy has the lock. It may throw to give up. */
  onWait?: (cause: 'upgrade' | 'lock') => void;
}

/** What `check` found in a store that is fit for use. */
export interface Inspection {
  text: string;
  isOlder?: boolean;
  /** One that the next start will record. */
  loss?: { cause: string; on: number; ageMs: number } | undefined;
  /** For the rest of the checks, if the store has this release's format. The caller closes it. */
  backend?: Backend;
}

/**
 * The ways into one kind of store. Nothing that exists is ever replaced. An empty volume looks like a first start,
 * so with a key file only `init` or a start in observe mode makes a store (S4).
 */
export interface Opener {
  forProxy(start: ProxyStart): Promise<ProxyStore>;
  /** The keys that the key file has now. Throws unless they open all that the store holds. */
  verifiedKeys(): Promise<StoreKeyring>;
  /** Tells the next proxy to wait for the store, where only one can use it. */
  announceEnd?(): void;
  /** Fails whatever still waits for a disk, so that the proxy can end. */
  abandon?(): void;
  /** Beside a running proxy or without one. It needs no key. `create` makes the store where a first start would. */
  forCommand(create: boolean): Promise<Backend>;
  /** True if it made the store. */
  init(afterLoss: boolean): Promise<boolean>;
  /** Changes no record. */
  inspect(observes: boolean): Promise<Inspection>;
}
