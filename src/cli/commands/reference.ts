import type { Loaded } from '../../config/load.ts';
import { openBooks } from '../../operations/books.ts';
import { isoTime, systemClock } from '../../runtime/clock.ts';

/** Prints the next reference of an operation, such as `COL-20260810-000001`. Each day's count starts at 1. */
export async function reference({ settings }: Loaded, operation: string): Promise<void> {
  if (!/^[a-z\d]{1,16}$/i.test(operation))
    throw new Error('expected an operation of 1 to 16 letters or digits, such as COL');
  const books = await openBooks(settings, systemClock, { create: true });
  const prefix = `${operation.toUpperCase()}-${isoTime(Date.now()).slice(0, 10).replaceAll('-', '')}`;
  const number = await books.store.nextInSequence(prefix).finally(() => books.close());
  console.log(`${prefix}-${String(number).padStart(6, '0')}`);
}
