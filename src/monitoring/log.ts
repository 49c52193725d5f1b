import pino, { type Logger } from 'pino';
import { isoTime } from '../runtime/clock.ts';
import { LogOutput } from './log-output.ts';
import type { Level, Monitor } from './monitor.ts';

/** What may wait for a reader that has stalled. The difference is kept for the lines that are records. */
const MAX_QUEUED_BYTES = { usual: 4 * 1024 * 1024, record: 16 * 1024 * 1024 };
/** Past this many lines of one cause in a second, the rest are only counted. */
const FLOOD_LINES = 100;
const FLOOD_MS = 1000;

/** The lines that were not written: for a reader that was too slow, or as part of a flood. */
export type DroppedLines = Record<'backlog' | 'flood', number>;

export type Log = Monitor['log'] & { readonly dropped?: DroppedLines };

export interface LogDestination {
  /** False if the line was dropped, since more than `maxBytes` would be waiting. */
  write(line: string, maxBytes: number): boolean;
}

interface Fields {
  cause?: unknown;
  message?: string;
  decision?: string;
}

let standardOutput: LogOutput | undefined;

/** JSON lines on standard output, written in the background so that a slow reader delays no message. */
export function createLog(level: string, output: LogDestination = (standardOutput ??= new LogOutput())): Log {
  const dropped = { backlog: 0, flood: 0 };
  let reportedBacklog = 0;
  const causes = new Map<string, { level: Level; text: string; cause: unknown; lines: number }>();
  let timer: NodeJS.Timeout | undefined;

  const loggerWithin = (maxBytes: number): Logger =>
    pino(
      {
        level,
        base: null,
        timestamp: () => `,"time":"${isoTime(Date.now())}"`,
        formatters: { level: (label) => ({ level: label }) },
      },
      {
        write(line: string) {
          if (!output.write(line, maxBytes)) dropped.backlog += 1;
        },
      },
    );
  const usual = loggerWithin(MAX_QUEUED_BYTES.usual);
  const records = loggerWithin(MAX_QUEUED_BYTES.record);

  const summarise = (): void => {
    timer = undefined;
    for (const { level: itsLevel, text, cause, lines } of causes.values())
      if (lines > FLOOD_LINES)
        records[itsLevel]({ of: text, cause, lines: lines - FLOOD_LINES }, 'more lines like these were left out');
    causes.clear();
    const lines = dropped.backlog - reportedBacklog;
    reportedBacklog = dropped.backlog;
    if (lines > 0) records.warn({ lines }, 'lines were dropped, since the log is read too slowly');
  };
  process.once('beforeExit', summarise);

  const method =
    (itsLevel: Level) =>
    (fields: Fields, text: string): void => {
      if (!usual.isLevelEnabled(itsLevel)) return;
      timer ??= setTimeout(summarise, FLOOD_MS).unref();
      if (itsLevel === 'debug') return usual.debug(fields, text);
      if (isRecord(fields)) return records[itsLevel](fields, text);
      const key = `${text}\0${String(fields.cause)}`;
      const seen = causes.get(key) ?? { level: itsLevel, text, cause: fields.cause, lines: 0 };
      causes.set(key, seen);
      if (++seen.lines > FLOOD_LINES) dropped.flood += 1;
      else usual[itsLevel](fields, text);
    };
  return {
    debug: method('debug'),
    info: method('info'),
    warn: method('warn'),
    error: method('error'),
    isLevelEnabled: usual.isLevelEnabled.bind(usual),
    dropped,
  };
}

/**
 * A line of the audit trail, or one about an advice or a payment that the store may not have.
 * Each says something that no other does, so none is ever summarised.
 */
function isRecord(fields: Fields): boolean {
  const { message, decision } = fields;
  if (message === 'authorisation' || message === 'request' || decision === 'replayed' || decision === 'pending')
    return false;
  return 'txRef' in fields || 'action' in fields;
}
