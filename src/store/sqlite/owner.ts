import { lchownSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

/** Gives a file that root made to the owner of the store, or else of its folder, so that sudo never locks the proxy out. */
export function giveToOwner(file: string, storeFile: string): void {
  if (process.geteuid?.() !== 0) return;
  const { uid, gid } = statSync(storeFile, { throwIfNoEntry: false }) ?? statSync(dirname(storeFile));
  if (uid !== 0) lchownSync(file, uid, gid);
}
