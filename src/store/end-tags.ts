/** Reads the responses of format 1, which has a mark in place of each end tag that repeats its start tag. */

const MARK = 0x01;
const LESS = 0x3c;
const GREATER = 0x3e;
const SLASH = 0x2f;

const endsName = (byte = 0): boolean => byte <= 0x20 || byte === GREATER || byte === SLASH || byte === LESS;

export function restoreEndTags(shortened: Buffer, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const open: number[] = [];
  let at = 0;
  for (let read = 0; read < shortened.length; read++) {
    const byte = shortened[read] ?? 0;
    if (byte === MARK) {
      const end = at;
      bytes[at++] = LESS;
      bytes[at++] = SLASH;
      for (let from = open.pop() ?? end; from < end && !endsName(bytes[from]); from++) bytes[at++] = bytes[from] ?? 0;
      bytes[at++] = GREATER;
    } else {
      bytes[at] = byte;
      if (byte === GREATER || (at > 0 && bytes[at - 1] === LESS)) track(open, bytes, at);
      at += 1;
    }
  }
  return bytes;
}

/** Follows which elements are open, from the byte at `at` and the one before. */
function track(open: number[], bytes: Buffer, at: number): void {
  const before = bytes[at - 1];
  if (before === LESS && (bytes[at] ?? 0) >= 0x41) open.push(at);
  else if (before === SLASH) open.pop();
}
