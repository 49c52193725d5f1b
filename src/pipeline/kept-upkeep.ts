import { type Kept, erase, keptOf, mayBeKept, replaceSealed } from '../ledger/kept.ts';
import type { EntryRow } from '../store/search.ts';
import type { PipelineContext } from './context.ts';
import { changeEach } from './housekeeper.ts';
import type { Recorder } from './recorder.ts';

const ERASED_AT_ONCE = 200;
/** Replicas that have the store keys in different orders would otherwise keep undoing each other's work. */
const RESEAL_AGAIN_MS = 600_000;

type Seen = Pick<Kept, 'bytes' | 'firstAt'> & { id: number; key: string };

/** Erases the kept advices that must go, and seals the others under the newest store key (K1). */
export class KeptUpkeep {
  /** As of the last round. */
  figures = { count: 0, bytes: 0 };
  private resealed = { storeKey: '', sinceMs: 0, ids: new Set<number>() };

  constructor(
    private readonly recorder: Recorder,
    private readonly context: PipelineContext,
    private readonly lifetimeMs: number,
  ) {}

  /** Goes through them all, and gives those that stay, a page at a time. */
  async *round(): AsyncGenerator<EntryRow[]> {
    const { store } = this.recorder;
    const isOff = this.context.delivery.mode === 'off';
    const staying: Seen[] = [];
    for await (const rows of store.kept.entries()) {
      const going: Seen[] = [];
      const page: EntryRow[] = [];
      for (const row of rows) {
        const [{ id, key }, kept] = [row, keptOf(row)];
        if (!kept || key === null) continue;
        const stays = !isOff && mayBeKept(row) && store.backend.nowMs() < kept.firstAt + this.lifetimeMs;
        (stays ? staying : going).push({ id, key, bytes: kept.bytes, firstAt: kept.firstAt });
        if (stays) page.push(row);
        if (stays && this.isToReseal(id, kept)) await this.reseal(id, key, kept);
      }
      await this.erase(going, isOff ? 'delivery is off' : 'summaryRetention is over');
      yield page;
    }
    if (!isOff) await this.keepWithinRoom(staying);
    this.figures = { count: staying.length, bytes: bytesOf(staying) };
    // A batch or a cancellation request may come before the advice that it bears on.
    const oldestAt = staying.reduce((oldest, { firstAt }) => Math.min(oldest, firstAt), store.backend.nowMs());
    await store.kept.sweepMarks(isOff ? oldestAt : oldestAt - this.context.retentionMs);
  }

  /** Live advices need the room more. The newest kept advices make way, and the marks of batches once none needs them. */
  private async keepWithinRoom(all: Seen[]): Promise<void> {
    const { recorder } = this;
    const { backend, kept } = recorder.store;
    const { room } = await backend.usage();
    if (!room.requestMarks && all.length === 0) await kept.sweepMarks(backend.nowMs(), 'batch');
    let roomBytes = Math.min(room.kept.maxBytes - bytesOf(all), room.kept.spareBytes);
    const going: Seen[] = [];
    for (let last; roomBytes < 0 && (last = all.pop()); roomBytes += last.bytes) going.push(last);
    recorder.keptRoomBytes = roomBytes;
    await this.erase(going, 'the store needs the room');
  }

  private async erase(entries: Seen[], cause: string): Promise<void> {
    const { monitor } = this.context;
    const erased = entries.length;
    while (entries.length > 0) await changeEach(this.recorder.store, entries.splice(-ERASED_AT_ONCE), erase);
    monitor.count('unkept_advices', erased);
    if (erased > 0) monitor.log.warn({ erased, cause }, 'kept advices were erased; they stay listed');
  }

  private isToReseal(id: number, { storeKey }: Kept): boolean {
    const [newest = '', ...older] = this.recorder.keyring.fingerprints;
    const nowMs = this.context.clock.monotonicMs();
    if (newest !== this.resealed.storeKey || nowMs > this.resealed.sinceMs + RESEAL_AGAIN_MS)
      this.resealed = { storeKey: newest, sinceMs: nowMs, ids: new Set() };
    return older.includes(storeKey) && !this.resealed.ids.has(id);
  }

  private async reseal(id: number, key: string, kept: Kept): Promise<void> {
    const { store, keyring } = this.recorder;
    const sealed = await store.kept.sealed(kept.id);
    const plain = sealed && keyring.unsealAdvice(kept.storeKey, sealed);
    const { isVerified, receivedAt } = kept;
    await changeEach(store, [{ id, key }], (match, entry) => {
      if (plain && keptOf(entry)?.id === kept.id)
        replaceSealed(match, entry, { ...keyring.sealAdvice(plain), isVerified, receivedAt });
    });
    this.resealed.ids.add(id);
  }
}

function bytesOf(entries: readonly Seen[]): number {
  return entries.reduce((sum, { bytes }) => sum + bytes, 0);
}
