import type { Socket } from 'node:net';

/** Each reads 64 KiB or a little more before it is paused again. */
const RESUMED_AT_ONCE = 2;
/** However many connections keep coming, some reading is done in one of this many iterations. */
const MAX_SKIPPED = 32;

const waiting = new Set<Socket>();
let hasNewConnection = false;
let skipped = 0;

/**
 * Reads on in the middle of a large message, in turn with others. Left to itself, Node reads up to 2 MiB from every
 * such connection before it looks at the next authorisation (H14). The socket's owner pauses it after each piece.
 */
export function resumeInTurn(socket: Socket): void {
  if (waiting.size === 0) setImmediate(resumeSome);
  waiting.add(socket.pause());
}

/** Node accepts one connection in each iteration of its event loop, and an authorisation's may be behind this one. */
export function noteNewConnection(): void {
  hasNewConnection = true;
}

function resumeSome(): void {
  skipped = hasNewConnection && skipped < MAX_SKIPPED ? skipped + 1 : 0;
  hasNewConnection = false;
  let left = skipped > 0 ? 0 : RESUMED_AT_ONCE;
  for (const socket of waiting) {
    if (left-- === 0) break;
    waiting.delete(socket);
    socket.resume();
  }
  if (waiting.size > 0) setImmediate(resumeSome);
}
