import {
  type AuditNote,
  type Entry,
  Listed,
  type MatchTransaction,
  THE_PROXY,
  isListed,
  mayBeBooked,
  resolutionsOf,
} from './entry.ts';

/** Listing a sale that the host has by two ways: in two exchanges (M2), or in an advice and a batch (M3). */

const [DOUBLED, NOT_DOUBLED] = ['doubled', 'not_doubled'];

/** What the host answered to a batch's entry: its own code, or `unknown` if no answer was read. */
export const NO_BATCH_RESULT = 'unknown';

/** What a batch said of a stored advice's sale. */
export interface BatchEntry {
  entryId: number;
  type: string;
  result: string;
  /** Whether it books the advice a second time, if the host books both. */
  doubles: boolean;
  /** A value of `Fit`. */
  fit: number;
  /** The date, which all of one batch share, though they take many commits. */
  seenOn: number;
}

/** Unless the host has said that it did not book the batch's entry. */
export function mayBookFromBatch(result: string): boolean {
  return result !== 'DECL' && result !== 'TECH';
}

/** Why the entry was last listed as doubled by this rule, unless that has been withdrawn. */
export function notedCause(notes: readonly AuditNote[]): string | undefined {
  const last = notes.findLast(({ action }) => action === DOUBLED || action === NOT_DOUBLED);
  return last?.action === DOUBLED ? last.reason : undefined;
}

/** Whether `updateDouble` would leave it as it is. Undoing a closure can list again what has been withdrawn since. */
export function isUpToDate(
  entry: Pick<Entry, 'listed' | 'resolutions'>,
  cause: string | undefined,
  notes: readonly AuditNote[],
): boolean {
  if (cause !== notedCause(notes)) return false;
  if (cause !== undefined) return hasBeenListed(entry);
  return !(entry.listed & Listed.doubled) || !notes.some(({ action }) => action === NOT_DOUBLED);
}

/** Whether it is listed as doubled, or was until a person closed it. */
function hasBeenListed(entry: Pick<Entry, 'listed' | 'resolutions'>): boolean {
  const closed = resolutionsOf(entry).filter(({ action }) => action === 'close');
  return [entry, ...closed].some(({ listed }) => listed & Listed.doubled);
}

/** Lists the entry once for each cause, and takes it off the list when it has none left. True if it was listed. */
export function updateDouble(
  match: MatchTransaction,
  entry: Entry,
  cause: string | undefined,
  noted: string | undefined,
): boolean {
  if (cause === undefined) {
    const unlists = isListed(entry, 'doubled') && match.entries.filter(mayBeBooked).length < 2;
    if (unlists) match.unlist('doubled');
    if (unlists || noted !== undefined)
      match.note(entry, {
        action: NOT_DOUBLED,
        by: THE_PROXY,
        reason: 'the host is no longer thought to have it twice',
      });
    return false;
  }
  if (cause === noted && match.entries.some(hasBeenListed)) return false;
  match.list(entry, 'doubled');
  match.note(entry, { action: DOUBLED, by: THE_PROXY, reason: cause });
  return true;
}
