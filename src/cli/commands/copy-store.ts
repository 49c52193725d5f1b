import type { Loaded } from '../../config/load.ts';
import { locationOf } from '../../operations/books.ts';
import { systemClock } from '../../runtime/clock.ts';
import { copyToPostgres } from '../../store/copy.ts';

export async function copyStore({ settings }: Loaded): Promise<void> {
  const location = locationOf(settings);
  const { entries, responses, marks } = await copyToPostgres(location, systemClock);
  console.log(`Copied to PostgreSQL. Advices: ${entries}; responses: ${responses}; duplicate marks: ${marks}.`);
  console.log(`Start the replicas with the same store key, and never a proxy on ${location.dataDir} again.`);
}
