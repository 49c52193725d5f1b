import { readFileSync } from 'node:fs';

/**
 * How many terminals' connections fit under the process's limit on open files, with a quarter left for the host and
 * the store. Past that limit nothing is accepted, so no idle connection would ever make way for an authorisation.
 */
export function connectionsThatFit(): number {
  try {
    const most = /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1];
    return Math.floor(Number(most ?? Infinity) * 0.75);
  } catch {
    // Only Linux tells.
    return Infinity;
  }
}
