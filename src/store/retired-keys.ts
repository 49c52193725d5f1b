import { randomBytes } from 'node:crypto';
import type { Loss } from '../ledger/entry.ts';
import { hasForgotten } from '../ledger/transitions.ts';
import { type Backend, neededSeals } from './backend.ts';
import { StoreFault } from './faults.ts';
import { type StoreKeyring, seal, unseal } from './keyring.ts';
import { LAST_LOSS } from './loss.ts';
import { mac } from './trail/head.ts';

/**
 * A payment's reference is remembered for as long as its summary (Q3), which is longer than its store key must stay in
 * the key file. So the store keeps a copy of each key, sealed under the keys that follow it.
 */

interface Stored {
  /** The key of `keptKeys`, sealed under each store key, by fingerprint. */
  seals: Record<string, string>;
  /** By fingerprint, each with the date when it left the key file. */
  keptKeys: Record<string, { sealed: string; removedOn: number | null }>;
}

type Opened = Stored & { key: Buffer; secrets: Buffer[] };

/** What a new store has, so that a missing row is never taken for an empty one. */
const NONE = 'none';

/** Gives no row unless the stored revision is the one before. */
const SAVE = `INSERT INTO retired_keys VALUES (1, $1, $2) ON CONFLICT (id)
  DO UPDATE SET revision = excluded.revision, sealed = excluded.sealed WHERE retired_keys.revision = excluded.revision - 1
  RETURNING id`;

const UNREADABLE =
  'the store keys that were retired cannot be read, so old references would be taken for new ones; ' +
  'restore a backup, or run "nexo-once init --after-loss" to go on without them';

/**
 * Keeps a copy of each key of `keyring`, and drops those under which no summary is left.
 * Gives all that were kept. Call it before the store is written under these keys.
 */
export async function keepKeys(
  backend: Backend,
  keyring: StoreKeyring,
  wallMs: number,
  { retention, summaryRetention }: { retention: number; summaryRetention: number },
): Promise<Buffer[]> {
  for (;;) {
    const { row, opened } = await readRetiredKeys(backend, keyring, retention);
    const { key, seals, keptKeys, secrets } = opened ?? { key: randomBytes(32), seals: {}, keptKeys: {}, secrets: [] };

    const current = keyring.secrets;
    for (const [fingerprint, secret] of current)
      keptKeys[fingerprint] ??= { sealed: seal(sealingKeyOf(key), secret).toString('hex'), removedOn: null };
    for (const [fingerprint, kept] of Object.entries(keptKeys)) {
      kept.removedOn = current.has(fingerprint) ? null : (kept.removedOn ?? wallMs);
      if (wallMs > (kept.removedOn ?? wallMs) + retention + summaryRetention) delete keptKeys[fingerprint];
    }
    const all = { ...keyring.wrap(key), ...seals };
    const next: Stored = { seals: await neededSeals(backend, keyring.fingerprints, all), keptKeys };
    const sealed = JSON.stringify(next);
    if (sealed === row?.sealed || (await backend.execute(SAVE, [(row?.revision ?? 0) + 1, sealed])).length > 0)
      return secrets;
  }
}

/** Throws if they cannot be read, unless the store knows that it has forgotten something (S5). */
export async function readRetiredKeys(
  backend: Backend,
  keyring: StoreKeyring,
  retentionMs: number,
): Promise<{ row: { revision: number; sealed: string } | undefined; opened: Opened | undefined }> {
  const [row] = await backend.select<{ revision: number; sealed: string }>('SELECT revision, sealed FROM retired_keys');
  const opened = row && open(row.sealed, keyring);
  if (!opened && row?.sealed !== NONE) {
    const [lastLoss] = await backend.select<Loss>(LAST_LOSS);
    if (!hasForgotten({ lastLoss, nowMs: backend.nowMs() }, retentionMs)) throw new StoreFault('key', UNREADABLE);
  }
  return { row, opened };
}

function open(text: string, keyring: StoreKeyring): Opened | undefined {
  try {
    const { seals, keptKeys } = JSON.parse(text) as Stored;
    const key = keyring.unwrap(seals);
    if (!key) return undefined;
    const secrets = Object.values(keptKeys).map(({ sealed }) => unseal(sealingKeyOf(key), Buffer.from(sealed, 'hex')));
    return { key, seals, keptKeys, secrets };
  } catch {
    return undefined;
  }
}

function sealingKeyOf(key: Buffer): Buffer {
  return Buffer.from(mac(key, ['sealing']), 'hex');
}
