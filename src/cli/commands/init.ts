import type { Loaded } from '../../config/load.ts';
import { initStore, locationOf } from '../../operations/books.ts';
import { systemClock } from '../../runtime/clock.ts';
import { FORGOT } from '../../store/loss.ts';

export async function init({ settings }: Loaded, afterLoss: boolean): Promise<void> {
  const made = await initStore(settings, systemClock, { afterLoss });
  const { url, dataDir } = locationOf(settings);
  const place = url === undefined ? dataDir : 'the database';
  console.log(made ? `Made the store in ${place}.` : `A store exists already in ${place}; nothing was replaced.`);
  if (afterLoss) console.log(`It is marked: ${FORGOT}.`);
}
