import { parseTime } from '../../ledger/summary.ts';
import { TERMINAL_CLOCK_ERROR_MS } from '../../ledger/transitions.ts';
import { DAY_MS } from '../../runtime/clock.ts';
import { memoised } from '../../runtime/memo.ts';
import type { BriefRow } from '../../store/search.ts';

/** The time of a booking's row, which tells apart references that have come round again. */

/** With no zone, it is read as UTC. `02/01/2027` has two readings, and a row may be of either. */
export type RowTime = [isDateAlone: 0 | 1, ...readingsMs: number[]];

type Timed = Pick<BriefRow, 'txTime' | 'arrivedAt' | 'lastSentOn'>;

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** So many rows must have their sale's own time, and none another, to show that the file's times are such. */
const OWN_TIMES = 3;
const MONTHS = 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' ');
/** A spreadsheet counts days from the end of 1899. */
const DAYS_TO_1970 = 25_569;

const DATE = String.raw`(\d{1,4})[-/. ](\d\d?|[A-Z]{3})[-/. ](\d{1,4})|(20\d\d)(\d\d)(\d\d)`;
const TIME = String.raw`(\d\d?)[:.h]?(\d\d)(?:[:.]?(\d\d)(?:[.,]\d+)?)?\s?([AP]M)?\s?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?`;
const WRITTEN = new RegExp(String.raw`^(?:${DATE})(?:(?:T|,?\s*)${TIME})?$`, 'i');

export function readRowTime(text: string): RowTime | undefined {
  if (/^[4-7]\d{4}(?:[.,]\d+)?$/.test(text))
    return [text.length === 5 ? 1 : 0, Math.round((Number(text.replace(',', '.')) - DAYS_TO_1970) * DAY_MS)];
  if (/^1\d{9}(?:\d{3})?$/.test(text)) return [0, Number(text.padEnd(13, '0'))];
  const match = WRITTEN.exec(text);
  if (!match) return undefined;
  const [first = '', second = '', third = ''] = match[1] ? match.slice(1) : match.slice(4);
  const [hour, minute, seconds = 0, half, zone = ''] = match.slice(7) as (string | undefined)[];
  const named = MONTHS.indexOf(second.toUpperCase()) + 1;
  const [a, b, c] = [Number(first), named || Number(second), Number(third)];
  const year = c < 100 ? 2000 + c : c;
  const dates = first.length === 4 ? [[a, b, c]] : [[year, b, a], ...(named || a === b ? [] : [[year, a, b]])];

  const hours = half ? (Number(hour) % 12) + (/^P/i.test(half) ? 12 : 0) : Number(hour ?? 0);
  const [, sign, zoneHours = 0, zoneMinutes = 0] = /^([-+])(\d\d):?(\d\d)?$/.exec(zone) ?? [];
  const minutes = Number(minute ?? 0) - (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const readings = dates
    .filter(([, month = 0, day = 0]) => month >= 1 && month <= 12 && day >= 1 && day <= 31 && hours <= 24)
    .map(([y = 0, month = 0, day]) => Date.UTC(y, month - 1, day, hours, minutes, Number(seconds)));
  return readings.length > 0 ? [hour === undefined ? 1 : 0, ...readings] : undefined;
}

/** Whether the row has the sale's own date, or its time to within so long. */
export function isTimeOfSale([isDateAlone, ...readings]: RowTime, entry: Timed, withinMs = MINUTE_MS): boolean {
  const onClock = saleTime(entry);
  if (isDateAlone) return readings.some((start) => onClock >= start && onClock < start + DAY_MS);
  const isAt = (ms = NaN): boolean => readings.some((reading) => Math.abs(reading - ms) < withinMs);
  return isAt(onClock) || isAt(parseTime(entry.txTime)?.ms);
}

/** Whether the row has the time at which the advice came, with no zone between them. */
function isTimeOfArrival(time: RowTime, { arrivedAt, lastSentOn }: Timed): boolean {
  return meets(time, arrivedAt, lastSentOn, time[0] ? 0 : HOUR_MS);
}

/** These two hold in any zone. */
function isNearSale(time: RowTime, entry: Timed): boolean {
  return meets(time, saleTime(entry), saleTime(entry), TERMINAL_CLOCK_ERROR_MS);
}

export function isNear(time: RowTime, entry: Timed): boolean {
  return isNearSale(time, entry) || meets(time, entry.arrivedAt, entry.lastSentOn, TERMINAL_CLOCK_ERROR_MS);
}

function meets([isDateAlone, ...readings]: RowTime, fromMs: number, toMs: number, slackMs: number): boolean {
  return readings.some((start) => start - slackMs <= toMs && fromMs <= start + isDateAlone * DAY_MS + slackMs);
}

/** Whether a file has its sales' own times, by the rows that can be only one advice's. A host may write its own. */
export class FileTimes {
  private readonly rows = { own: 0, near: 0, far: 0 };

  add(time: RowTime, entry: Timed): void {
    this.rows[isTimeOfSale(time, entry) ? 'own' : isNearSale(time, entry) ? 'near' : 'far'] += 1;
  }

  /** The ways to tell whose a row is that such a file allows, from the coarsest. */
  tests(time: RowTime): ((entry: Timed) => boolean)[] {
    const { own, near, far } = this.rows;
    return [
      far === 0 && ((entry: Timed) => isNearSale(time, entry)),
      near + far === 0 && own >= OWN_TIMES && ((entry: Timed) => isTimeOfSale(time, entry)),
      !time[0] && near + far <= own / 2 && ((entry: Timed) => isTimeOfSale(time, entry, 1000)),
    ].filter((test) => test !== false);
  }

  /** Whether the row is of another time than this advice, as the file writes times. */
  excludes(time: RowTime, entry: Timed): boolean {
    const { own, near, far } = this.rows;
    const isShown = near + far === 0 && (time[0] === 1 || own >= OWN_TIMES);
    return isShown && !isTimeOfSale(time, entry) && !isTimeOfArrival(time, entry);
  }
}

/** As the terminal's clock showed it. A payment has only its arrival. */
function saleTime({ txTime, arrivedAt }: Timed): number {
  return onItsClock(txTime ?? '') ?? arrivedAt;
}

const onItsClock = memoised((txTime: string) => parseTime(txTime.replace(/[-+]\d\d:?\d\d$/, ''))?.ms);
