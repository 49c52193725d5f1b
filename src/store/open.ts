import { type Clock, isoTime } from '../runtime/clock.ts';
import { StoreError } from './faults.ts';
import { FORGOT } from './loss.ts';
import type { Opener, StoreLocation } from './opener.ts';
import { readRetiredKeys } from './retired-keys.ts';
import { SqliteOpener } from './sqlite/open.ts';

export async function openerOf(location: StoreLocation, clock: Clock): Promise<Opener> {
  const { url } = location;
  if (url === undefined) return new SqliteOpener(location, clock);
  // Loaded only when it is used, so that a proxy on SQLite does not pay for the driver.
  const { PostgresOpener } = await import('./postgres/open.ts');
  return new PostgresOpener({ ...location, url }, clock);
}

/** Checks the store and its keys, and says what it found. Throws if a proxy would run degraded. */
export async function inspect(
  opener: Opener,
  observes: boolean,
  retentionMs: number,
  { hasRetiredKeys = false } = {},
): Promise<string> {
  const inspection = await opener.inspect(observes);
  const { backend } = inspection;
  let { loss } = inspection;
  if (backend) {
    try {
      if (hasRetiredKeys && !loss) await readRetiredKeys(backend, await opener.verifiedKeys(), retentionMs);
      const { fault, lastLoss } = await backend.status();
      if (fault !== undefined) throw new StoreError(fault);
      loss ??= lastLoss && { ...lastLoss, ageMs: backend.nowMs() - lastLoss.endedAt };
    } finally {
      await backend.close();
    }
  }
  const parts = [inspection.text];
  if (inspection.isOlder) parts.push('it has an older format, which the next start upgrades');
  if (loss && loss.ageMs < retentionMs) {
    const hours = Math.ceil((retentionMs - loss.ageMs) / 3_600_000);
    parts.push(`as of ${isoTime(loss.on)} ${FORGOT} (${hours} h more), because ${loss.cause}`);
  }
  return parts.join('; ');
}
