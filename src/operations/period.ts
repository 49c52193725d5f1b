import { parseMoment } from '../config/values.ts';
import type { Period } from '../store/search.ts';
import { InputError } from './input-error.ts';

export interface TypedPeriod {
  since?: string | undefined;
  until?: string | undefined;
}

/** A date stands for the midnight with which it begins, at either end. */
export function periodOf(typed: TypedPeriod, nowMs: number, prefix = ''): Period {
  const [sinceMs, untilMs] = (['since', 'until'] as const).map((name) => {
    const text = typed[name];
    const moment = text === undefined ? undefined : parseMoment(text, nowMs);
    if (text === undefined || moment !== undefined) return moment;
    throw new InputError(
      'expected a time such as 2027-01-31 or 2027-01-31T09:30+01:00 (UTC if it has no zone), or an age such as 2h',
      prefix + name,
    );
  });
  if (sinceMs !== undefined && untilMs !== undefined && untilMs <= sinceMs) {
    throw new InputError(
      'expected a time after the start; a date stands for the midnight with which it begins',
      `${prefix}until`,
    );
  }
  return { sinceMs, untilMs };
}
