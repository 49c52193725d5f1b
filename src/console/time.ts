import { getCookie } from 'hono/cookie';
import { DAY_MS } from '../runtime/clock.ts';
import type { PageContext } from './context.ts';

export const ZONE_COOKIE = 'nexo-once-zone';
export const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone').filter((zone) => zone !== 'UTC')];

const known = new Map<string, TimeZone>();

/** Writes times, and reads those of a form, in the zone that the user chose. */
export class TimeZone {
  private readonly clockFace: Intl.DateTimeFormat;
  private readonly words: Intl.DateTimeFormat;

  private constructor(readonly name: string) {
    // Sweden writes dates as ISO does.
    this.clockFace = new Intl.DateTimeFormat('sv-SE', { timeZone: name, dateStyle: 'short', timeStyle: 'medium' });
    this.words = new Intl.DateTimeFormat('en-GB', {
      timeZone: name,
      day: 'numeric',
      month: 'short',
      year: 'numeric',
      hour: '2-digit',
      minute: '2-digit',
      second: '2-digit',
      timeZoneName: 'short',
    });
  }

  static named(given: string | undefined): TimeZone {
    const name = ZONES.find((zone) => zone === given) ?? 'UTC';
    const zone = known.get(name) ?? new TimeZone(name);
    known.set(name, zone);
    return zone;
  }

  static of(c: PageContext): TimeZone {
    return TimeZone.named(getCookie(c, ZONE_COOKIE));
  }

  format(ms: number): string {
    return this.words.format(ms);
  }

  /** As a `datetime-local` field holds it. */
  toField(ms: number): string {
    return this.clockFace.format(ms).replace(' ', 'T');
  }

  /** Every moment at which clocks here showed that time: two as summer time ends, and none as it begins. */
  fromField(text: string): number[] {
    const shown = /^\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?$/.test(text) ? Date.parse(`${text}Z`) : NaN;
    if (Number.isNaN(shown)) return [];
    const offsetAt = (ms: number): number => Date.parse(`${this.toField(ms)}Z`) - ms;
    const moments = new Set([shown - offsetAt(shown - DAY_MS), shown - offsetAt(shown + DAY_MS)]);
    return [...moments].filter((ms) => !Number.isNaN(ms) && this.toField(ms).startsWith(text));
  }
}

const relative = new Intl.RelativeTimeFormat('en-GB');

export function ago(ageMs: number): string {
  const minutes = Math.floor(ageMs / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 120) return relative.format(-minutes, 'minute');
  return ageMs < 2 * DAY_MS
    ? relative.format(-Math.floor(minutes / 60), 'hour')
    : relative.format(-Math.floor(ageMs / DAY_MS), 'day');
}
