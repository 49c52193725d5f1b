import { once } from 'node:events';
import { Worker, workerData } from 'node:worker_threads';
import { causeOf } from '../../runtime/cause.ts';
import { StoreError } from '../store.ts';
import { withDatabase } from './file.ts';
import { formatOf, migrate } from './schema.ts';

/** Migrates in a thread of its own, so that authorisations pass while a large store's indexes are built. */
export async function upgrade(file: string): Promise<void> {
  const worker = new Worker(new URL(import.meta.url), { workerData: { upgrade: file }, execArgv: [] });
  await once(worker, 'exit').catch((error: unknown) => {
    throw new StoreError(`upgrading the store failed, and left it as it was: ${causeOf(error)}`);
  });
}

const file = (workerData as { upgrade?: string } | null)?.upgrade;
if (file !== undefined) withDatabase(file, (database) => migrate(database, formatOf(database)));
