import { write, writeSync } from 'node:fs';

const RETRY_MS = 20;
/** How long a log that takes nothing may delay the exit. */
const PATIENCE_MS = 2000;

/**
 * In place of pino's own destination, which at exit retries for ever on a full disk or a pipe that nobody reads.
 * Every failure is treated alike: the bytes are kept, and tried again later.
 */
export class LogOutput {
  // Opening the stream makes a pipe non-blocking, so that no write can hang a thread.
  private readonly fd = process.stdout.fd;
  private lines: string[] = [];
  /** Those being written too. */
  private queuedBytes = 0;
  /** Taken from `lines`, and waiting for another try. */
  private refused: Buffer | undefined;
  private busy = false;
  private failingSince: number | undefined;
  private nextTry: NodeJS.Timeout | undefined;

  constructor() {
    // A reader that stalled earlier may be back by the end.
    process.once('beforeExit', () => {
      this.failingSince = undefined;
      this.nextTry?.ref();
    });
    process.once('exit', () => this.lastTry());
  }

  write(line: string, maxBytes: number): boolean {
    const bytes = Buffer.byteLength(line);
    if (this.queuedBytes + bytes > maxBytes) return false;
    this.lines.push(line);
    this.queuedBytes += bytes;
    if (!this.busy) this.next();
    return true;
  }

  private next(): void {
    this.busy = this.lines.length > 0;
    if (!this.busy) return;
    const bytes = Buffer.from(this.lines.join(''));
    this.lines = [];
    this.send(bytes);
  }

  private send(bytes: Buffer): void {
    this.refused = undefined;
    write(this.fd, bytes, (error, written) => {
      if (error) return this.retry(bytes);
      this.failingSince = undefined;
      this.queuedBytes -= written;
      if (written < bytes.length) this.send(bytes.subarray(written));
      else this.next();
    });
  }

  private retry(bytes: Buffer): void {
    this.refused = bytes;
    this.failingSince ??= performance.now();
    if (performance.now() - this.failingSince < PATIENCE_MS) setTimeout(() => this.send(bytes), RETRY_MS);
    else this.nextTry = setTimeout(() => this.send(bytes), RETRY_MS * 10).unref();
  }

  private lastTry(): void {
    try {
      writeSync(this.fd, Buffer.concat([this.refused ?? Buffer.alloc(0), Buffer.from(this.lines.join(''))]));
    } catch {
      // There is nowhere left to say so.
    }
  }
}
