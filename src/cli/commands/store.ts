import type { Loaded } from '../../config/load.ts';
import { initStore, locationOf, openBooks } from '../../operations/books.ts';
import { isoTime, systemClock } from '../../runtime/clock.ts';
import { FORGOT } from '../../store/loss.ts';

export async function init({ settings }: Loaded, { afterLoss = false }): Promise<void> {
  const made = await initStore(settings, systemClock, { afterLoss });
  const { url, dataDir } = locationOf(settings);
  const place = url === undefined ? dataDir : 'the database';
  console.log(made ? `Made the store in ${place}.` : `A store exists already in ${place}; nothing was replaced.`);
  if (afterLoss) console.log(`It is marked: ${FORGOT}.`);
}

export async function copyStore({ settings }: Loaded): Promise<void> {
  // Loaded here, since the other commands need PostgreSQL's client only if the store is there.
  const { copyToPostgres } = await import('../../store/copy.ts');
  const location = locationOf(settings);
  const { entries, responses, marks, kept_advices: kept } = await copyToPostgres(location, systemClock);
  // It will not hear of what the replicas forward, so a proxy that is started on it again must not trust it.
  await initStore({ ...settings, store: { ...settings.store, url: undefined } }, systemClock, { afterLoss: true });
  console.log(`Copied to PostgreSQL. Advices: ${entries}; responses: ${responses}; duplicate marks: ${marks}.`);
  if (kept > 0)
    console.log(`Kept for delivery: ${kept}. The old folder still holds them, so delete it once all is well.`);
  console.log(`The store in ${location.dataDir} is now marked as out of date, as by init --after-loss.`);
  console.log('Start the replicas with the same store key.');
}

/** Prints the next reference of an operation, such as `COL-20260810-000001`. Each day's count starts at 1. */
export async function reference({ settings }: Loaded, _options: object, [operation = '']: string[]): Promise<void> {
  if (!/^[a-z\d]{1,16}$/i.test(operation))
    throw new Error('expected an operation of 1 to 16 letters or digits, such as COL');
  const books = await openBooks(settings, systemClock, { create: true });
  const prefix = `${operation.toUpperCase()}-${isoTime(Date.now()).slice(0, 10).replaceAll('-', '')}`;
  const number = await books.backend.nextInSequence(prefix).finally(() => books.close());
  console.log(`${prefix}-${String(number).padStart(6, '0')}`);
}
