import { randomBytes } from 'node:crypto';
import { closeSync, fsyncSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { causeOf } from '../runtime/cause.ts';
import { StoreFault } from './faults.ts';
import type { Secrets } from './keyring.ts';

/** One key a line, as 32 bytes of hex, newest first. */
export async function readKeyFile(path: string): Promise<Secrets> {
  let text: string;
  try {
    text = await readFile(path, 'utf8');
  } catch (error) {
    throw new StoreFault('key', `the store key ${path} is missing or unreadable (${causeOf(error)})`);
  }
  const [newest, ...older] = text.split(/\r\n|[\r\n]/).flatMap((line, index) => {
    const digits = line.replace(/#.*/, '').trim();
    if (digits === '') return [];
    if (!/^[\da-f]{64}$/i.test(digits))
      throw new StoreFault('key', `line ${index + 1} of the store key ${path} is not 64 hex digits`);
    return [Buffer.from(digits, 'hex')];
  });
  if (!newest) throw new StoreFault('key', `the store key ${path} is empty`);
  return [newest, ...older];
}

export function createKeyFile(path: string): void {
  const draft = `${path}.new`;
  writeFileSync(draft, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
  publish(draft, path);
}

/** Renames a finished file into place so that a power cut leaves all of it or none. */
export function publish(draft: string, path: string): void {
  renameSync(draft, path);
  const folder = openSync(dirname(path), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
