import { resolve } from 'node:path';
import type { Loaded } from '../../config/load.ts';
import { DataFolder } from '../../store/sqlite/folder.ts';

export function backup({ settings }: Loaded, file: string): void {
  if (settings.store.url !== undefined)
    throw new Error('backup is for the SQLite store; back PostgreSQL up with its own tools');
  if (file === '-') throw new Error('a backup cannot go to standard output; name a file, and copy that');
  new DataFolder(resolve(settings.dataDir)).backUpTo(resolve(file));
  console.log(`The store is backed up in ${file}. It opens only with the store key, which is not in it.`);
}
