import type { Entry, MatchTransaction } from './entry.ts';

/** When to ask about an unknown entry, and what the answers add up to (U3, Q4). Times are the store's. */

/** How long one status call may take. */
export const STATUS_CALL_MS = 10_000;

export interface PollSettings {
  /** The pauses before each call. The last repeats. */
  after: readonly number[];
  /** The pause between a first *absent* and the call that confirms it. */
  recheck: number;
  giveUp: number;
}

/** Kept with the entry, so that a restart or another replica carries on. */
export interface PollNotes {
  /** When the next call is due. */
  at: number;
  /** How much time was left for polling at `at`. */
  leftMs: number;
  calls: number;
  absences: number;
  exists: boolean;
  /** When the last result came. */
  answeredAt: number;
}

/** Stands in for the notes until the first are written. */
export const KNOWN_TO_EXIST = 'exists';

export function notesOf({ poll }: Pick<Entry, 'poll'>): PollNotes | undefined {
  return poll === null || poll === KNOWN_TO_EXIST ? undefined : (JSON.parse(poll) as PollNotes);
}

/** Whether the other side has said that it has the message, though not what came of it. */
export function isKnownToExist(entry: Pick<Entry, 'poll'>): boolean {
  return entry.poll === KNOWN_TO_EXIST || notesOf(entry)?.exists === true;
}

/** A status call that one replica has taken on. */
export interface BookedCall {
  notes: PollNotes;
  /** The notes as they stand in the store during the call. */
  poll: string;
  askedAt: number;
}

/** Scales each pause, so that entries from one moment are not all asked about together. */
export type Schedule = PollSettings & { jitter: number };

/**
 * If a call is due, books it so that no other replica makes it too. Otherwise gives the pause until one is, if any.
 * `isUrgent` means that a sender waits, so polling starts again if it was given up, and an old *absent* is confirmed.
 */
export function bookCall(
  match: MatchTransaction,
  entry: Entry,
  schedule: Schedule,
  isUrgent: boolean,
): BookedCall | number | undefined {
  const { nowMs } = match;
  const { after, giveUp, recheck, jitter } = schedule;
  const exists = entry.poll === KNOWN_TO_EXIST;
  const first = { at: nowMs, leftMs: giveUp, calls: 0, absences: 0, exists, answeredAt: 0 };
  let notes = notesOf(entry) ?? dueAt(first, nowMs + (after[0] ?? giveUp) * jitter);
  if (isUrgent && notes.leftMs < 0) notes = { ...notes, at: nowMs, leftMs: giveUp, calls: 0 };
  if (isUrgent && notes.absences > 1 && notes.at > nowMs + recheck) notes = dueAt(notes, nowMs);
  if (notes.leftMs < 0) return undefined;

  const isDue = notes.at <= nowMs;
  const poll = JSON.stringify(isDue ? { ...notes, at: nowMs + STATUS_CALL_MS + recheck, absences: 0 } : notes);
  if (poll !== entry.poll) match.change(entry, { poll });
  return isDue ? { notes, poll, askedAt: nowMs } : notes.at - nowMs;
}

/** Notes a result that is not final, and when the next call is due. */
export function noteResult(
  match: MatchTransaction,
  entry: Entry,
  { notes }: BookedCall,
  result: 'absent' | 'exists' | 'silent',
  { after, recheck, jitter }: Schedule,
): PollNotes {
  const exists = notes.exists || result === 'exists';
  const absences = result === 'absent' && !exists ? notes.absences + 1 : 0;
  const calls = notes.calls + Number(absences !== 1);
  const pauseMs = absences === 1 ? recheck : (after[Math.min(calls, after.length - 1)] ?? recheck);
  const next = dueAt({ ...notes, calls, absences, exists, answeredAt: match.nowMs }, match.nowMs + pauseMs * jitter);
  match.change(entry, { poll: JSON.stringify(next) });
  return next;
}

/** The call may have had a result that nobody saw, so no *absent* before it counts. */
export function cancelCall(match: MatchTransaction, entry: Entry, { notes, poll }: BookedCall): undefined {
  if (entry.poll === poll) match.change(entry, { poll: JSON.stringify({ ...notes, absences: 0 }) });
}

function dueAt(notes: PollNotes, time: number): PollNotes {
  const at = Math.round(time);
  return { ...notes, at, leftMs: notes.leftMs - (at - notes.at) };
}
