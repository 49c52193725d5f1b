import { isoTime } from '../runtime/clock.ts';
import type { Store } from '../store/store.ts';

/** The next reference of an operation, such as `COL-20260810-000001` (Q8). Each day's count starts at 1. */
export async function nextReference(store: Store, operation: string, wallMs: number): Promise<string> {
  const prefix = `${operation.toUpperCase()}-${isoTime(wallMs).slice(0, 10).replaceAll('-', '')}`;
  return `${prefix}-${String(await store.nextInSequence(prefix)).padStart(6, '0')}`;
}
