import pino, { type Logger } from 'pino';

/** Lines past this are dropped rather than queued, if nothing reads the log. */
const MOST_QUEUED_BYTES = 8 * 1024 * 1024;

/** JSON lines on standard output, written in the background so that a slow reader delays no message. */
export function createLog(level: string): Logger {
  const destination = pino.destination({ dest: 1, sync: false, maxLength: MOST_QUEUED_BYTES });
  // A full disk or a closed pipe under the log must not stop the traffic.
  destination.on('error', () => undefined);
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination,
  );
}
