import { systemClock } from '../../../runtime/clock.ts';
import { type Copy, CopyError, headerValue } from '../../../transport/wire.ts';
import type { BatchItem, BatchSide } from '../../protocol.ts';
import { endBatchThread, runOnBatchThread } from '../large/thread.ts';

/** What the main thread does for one piece is then too short for an authorisation to notice. */
const PIECE_BYTES = 32 * 1024;

/** Long enough for a crowd of batches, and for most responses, to find the thread still there. */
const IDLE_MS = 250;

let lastId = 0;
let open = 0;

/** Reads in a thread of its own, however small the batch. */
export async function* readBatch({ content, headers }: Copy, side: BatchSide): AsyncGenerator<BatchItem[]> {
  const id = ++lastId;
  open += 1;
  let start: [BatchSide, string | undefined] | undefined = [side, headerValue(headers, 'content-type')];
  async function* step(piece: Buffer | undefined): AsyncGenerator<BatchItem[]> {
    const { items, fault } = await runOnBatchThread(piece?.length ?? 0, 'readBatch', id, piece, start);
    start = undefined;
    if (items.length > 0) yield items;
    if (fault !== undefined) throw new CopyError(fault);
  }
  try {
    for await (const bytes of content)
      for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield* step(bytes.subarray(at, at + PIECE_BYTES));
    yield* step(undefined);
  } finally {
    if (!start) runOnBatchThread(0, 'dropBatch', id).catch(() => undefined);
    open -= 1;
    if (open === 0) endOnceIdle(lastId);
  }
}

function endOnceIdle(id: number): void {
  systemClock.after(IDLE_MS, () => id === lastId && endBatchThread());
}
