import { createHash } from 'node:crypto';
import { createReadStream, existsSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Loaded } from '../../config/load.ts';
import { causeOf } from '../../runtime/cause.ts';
import { DataFolder } from '../../store/sqlite/folder.ts';

/** For a backup that must be fetched from where it is made, and is no success until it has been. */
interface BackupFlags {
  copyLater?: true;
  /** The SHA-256 of the copy. */
  copied?: string;
}

export async function backup(
  { settings }: Loaded,
  { copyLater, copied }: BackupFlags,
  [file = '']: string[],
): Promise<void> {
  if (settings.store.url !== undefined)
    throw new Error('backup is for the SQLite store; back PostgreSQL up with its own tools');
  if (file === '-') throw new Error('a backup cannot go to standard output; name a file, and copy that');
  const folder = new DataFolder(resolve(settings.dataDir));
  const marker = `${file}.uncopied`;
  if (copied === undefined) {
    folder.backUpTo(resolve(file));
    if (copyLater) writeFileSync(marker, '');
    else rmSync(marker, { force: true });
    console.log(`The store is backed up in ${file}. It opens only with the store key, which is not in it.`);
  } else {
    if (!existsSync(marker)) throw new Error(`${file} is not a backup that is waiting to be copied`);
    const hash = createHash('sha256');
    await pipeline(createReadStream(file), hash);
    if (hash.digest('hex') !== copied.toLowerCase()) throw new Error(`--copied: the copy differs from ${file}`);
    for (const each of [marker, file]) rmSync(each);
    console.log(`The copy is whole, and ${file} is deleted.`);
  }
  try {
    if (!copyLater) folder.recordBackup(Date.now());
  } catch (error) {
    // A store that cannot be written needs its backup most.
    console.error(`nexo-once: the backup is whole, but the metric will not show it (${causeOf(error)})`);
  }
}
