import { createReadStream, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Loaded } from '../../config/load.ts';
import { causeOf } from '../../runtime/cause.ts';
import { DataFolder } from '../../store/sqlite/folder.ts';

export async function backup({ settings }: Loaded, file: string, streams: boolean): Promise<void> {
  if (settings.store.url !== undefined)
    throw new Error('backup is for the SQLite store; back PostgreSQL up with its own tools');
  if (file === '-') throw new Error('a backup cannot go to standard output by itself; name a file, and add --stream');
  const folder = new DataFolder(resolve(settings.dataDir));
  folder.backUpTo(resolve(file));
  if (streams) await pipeline(createReadStream(file), process.stdout).finally(() => rmSync(file));
  else console.log(`The store is backed up in ${file}. It opens only with the store key, which is not in it.`);
  try {
    folder.recordBackup(Date.now());
  } catch (error) {
    // A store that cannot be written needs its backup most.
    console.error(`nexo-once: the backup is whole, but the metric will not show it (${causeOf(error)})`);
  }
}
