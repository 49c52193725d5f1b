import { hash } from 'node:crypto';
import { closeSync, constants, existsSync, openSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { giveToOwner } from './owner.ts';

export interface Progress {
  commits: number;
  lastId: number;
}

/** Not named after the store, so that `rm store.db-*` leaves it. */
export const noteFileOf = (storeFile: string): string => join(dirname(storeFile), 'last-commit');

/**
 * A note of the store's last commit, in a file beside it (S5). It is written after the commit is durable and is never
 * synced, so it can be behind the store but never ahead, unless the store has lost something.
 */
export class CommitNote {
  private readonly descriptor: number;

  constructor(storeFile: string) {
    const { O_WRONLY, O_CREAT, O_NOFOLLOW } = constants;
    this.descriptor = openSync(noteFileOf(storeFile), O_WRONLY | O_CREAT | O_NOFOLLOW, 0o600);
    giveToOwner(noteFileOf(storeFile), storeFile);
  }

  write(progress: Progress): void {
    try {
      writeSync(this.descriptor, lineOf(progress), 0);
    } catch {
      // The commit is made, and must not be reported as failed. The next one writes the note again.
    }
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

/** Undefined if there is none, or a power cut has left only a part of it. */
export function readCommitNote(storeFile: string): Progress | undefined {
  if (!existsSync(noteFileOf(storeFile))) return undefined;
  const text = readFileSync(noteFileOf(storeFile), 'latin1');
  const [commits = NaN, lastId = NaN] = text.split(' ').map(Number);
  return text.startsWith(lineOf({ commits, lastId })) ? { commits, lastId } : undefined;
}

/** Always of one length, so that each overwrites the last. */
function lineOf({ commits, lastId }: Progress): string {
  const numbers = [commits, lastId].map((number) => String(number).padStart(16, '0')).join(' ');
  return `${numbers} ${hash('sha256', numbers).slice(0, 16)}\n`;
}
