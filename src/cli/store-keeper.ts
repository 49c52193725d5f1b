import type { Settings } from '../config/schema.ts';
import { causeOf } from '../ledger/cause.ts';
import { type Clock, type Timer, systemClock } from '../ledger/clock.ts';
import { Housekeeper, recover } from '../ledger/housekeeper.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { Monitor } from '../ledger/monitor.ts';
import { BatchingStore } from '../store/batching-store.ts';
import { openForProxy } from '../store/open.ts';
import { UnsafeFolderError } from '../store/sqlite/folder.ts';
import { locationOf } from './with-store.ts';

const REOPEN_MS = 2000;

/** Opens the store for the proxy. While it cannot, the proxy runs degraded and this keeps trying (S4). */
export class StoreKeeper {
  ledger: Ledger | undefined;
  housekeeper: Housekeeper | undefined;
  private release: (() => void) | undefined;
  private retry: Timer | undefined;
  private opening: Promise<void> | undefined;
  private lastCause: string | undefined;
  private closed = false;

  constructor(
    private readonly settings: Settings,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
    private readonly onOpen: (ledger: Ledger) => void,
  ) {}

  /** Throws only if running on would be unsafe. */
  async start(): Promise<void> {
    try {
      await this.open();
    } catch (error) {
      if (error instanceof UnsafeFolderError) throw error;
      this.degrade(error);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    this.retry?.cancel();
    await this.opening;
    await this.housekeeper?.stop();
    await this.ledger?.close();
    await this.ledger?.store
      .close()
      .catch((error: unknown) => this.monitor.log.error({ cause: causeOf(error) }, 'closing the store failed'));
    this.release?.();
  }

  private async open(): Promise<void> {
    const { settings, clock, monitor } = this;
    const { backend, keyring, release } = await openForProxy(locationOf(settings), clock, this.lastCause === undefined);
    // The store paces itself by its disk, which runs on real time whatever the ledger's clock does.
    const store = new BatchingStore(backend, systemClock, monitor);
    // If this fails the housekeeper does it later; until then those advices count as in flight, which is as safe.
    const recovered = await recover(store).catch(() => 0);
    if (recovered > 0)
      monitor.log.warn({ recovered }, 'advices that were in flight when the proxy last ended are now unknown');
    const { hold: holdMs, retention: retentionMs, limits } = settings;
    this.release = release;
    this.ledger = new Ledger({
      store,
      keyring,
      clock,
      monitor,
      holdMs,
      retentionMs,
      poll: settings.poll,
      mostInFlight: limits.advicesInFlight,
    });
    this.housekeeper = new Housekeeper(this.ledger, clock, monitor, settings.summaryRetention);
    this.onOpen(this.ledger);
    if (this.lastCause !== undefined) monitor.log.info({}, 'the store is open; no longer degraded');
  }

  private degrade(error: unknown): void {
    const cause = error instanceof Error ? error.message : causeOf(error);
    if (cause !== this.lastCause) this.monitor.log.error({ cause }, 'degraded: advices get 503 and all else passes');
    this.lastCause = cause;
    if (this.closed) return;
    this.retry = this.clock.after(REOPEN_MS, () => {
      this.opening = this.open().catch((again: unknown) => this.degrade(again));
    });
  }
}
