import { write, writeSync } from 'node:fs';
import pino, { type Logger } from 'pino';
import { isoTime } from '../runtime/clock.ts';

/** Lines past this are dropped rather than queued, if nothing reads the log. */
const MAX_QUEUED_BYTES = 8 * 1024 * 1024;
const RETRY_MS = 20;
/** How long a log that takes nothing may delay the exit. */
const PATIENCE_MS = 2000;

/**
 * In place of pino's own destination, which at exit retries for ever on a full disk or a pipe that nobody reads.
 * Every failure is treated alike: the bytes are kept, and tried again later.
 */
class Output {
  // Opening the stream makes a pipe non-blocking, so that no write can hang a thread.
  private readonly fd = process.stdout.fd;
  private lines: string[] = [];
  private queuedBytes = 0;
  /** Taken from `lines`, and waiting for another try. */
  private refused: Buffer | undefined;
  private busy = false;
  private failingSince: number | undefined;

  constructor() {
    process.once('exit', () => this.lastTry());
  }

  write(line: string): void {
    if (this.queuedBytes + line.length > MAX_QUEUED_BYTES) return;
    this.lines.push(line);
    this.queuedBytes += line.length;
    if (!this.busy) this.next();
  }

  private next(): void {
    this.busy = this.lines.length > 0;
    if (!this.busy) return;
    const bytes = Buffer.from(this.lines.join(''));
    this.lines = [];
    this.queuedBytes = 0;
    this.send(bytes);
  }

  private send(bytes: Buffer): void {
    this.refused = undefined;
    write(this.fd, bytes, (error, written) => {
      if (error) return this.retry(bytes);
      this.failingSince = undefined;
      if (written < bytes.length) this.send(bytes.subarray(written));
      else this.next();
    });
  }

  private retry(bytes: Buffer): void {
    this.refused = bytes;
    this.failingSince ??= performance.now();
    if (performance.now() - this.failingSince < PATIENCE_MS) setTimeout(() => this.send(bytes), RETRY_MS);
    else setTimeout(() => this.send(bytes), RETRY_MS * 10).unref();
  }

  private lastTry(): void {
    try {
      writeSync(this.fd, Buffer.concat([this.refused ?? Buffer.alloc(0), Buffer.from(this.lines.join(''))]));
    } catch {
      // There is nowhere left to say so.
    }
  }
}

let output: Output | undefined;

/** JSON lines on standard output, written in the background so that a slow reader delays no message. */
export function createLog(level: string): Logger {
  return pino(
    {
      level,
      base: null,
      timestamp: () => `,"time":"${isoTime(Date.now())}"`,
      formatters: { level: (label) => ({ level: label }) },
    },
    (output ??= new Output()),
  );
}
