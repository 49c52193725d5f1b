import { maskCardNumbers } from './card-numbers.ts';
import {
  type AuditNote,
  type Entry,
  Listed,
  type MatchTransaction,
  type PastResolution,
  isDelivered,
  isListed,
  isTech,
  reachedHost,
  resolutionsOf,
} from './entry.ts';
import { updateKept } from './kept.ts';
import { answer, doubtIfBeforeLoss, listIfUndelivered, listIfUnknown, markNotProcessed } from './transitions.ts';

/** What an operator, or a status call, says of an entry (U2). */
export type Resolution =
  | { action: 'processed'; code: string; retentionMs: number }
  | { action: 'not_processed' }
  | { action: 'close' }
  /** With a run, only that run's resolution is undone. */
  | { action: 'reopen'; run?: number | undefined };

export type Signature = Omit<AuditNote, 'action'> & Pick<PastResolution, 'run'>;

export function signedNote(action: string, { by, reason }: Signature): AuditNote {
  return { action, by: maskCardNumbers(by), reason: maskCardNumbers(reason) };
}

/** How many resolutions of one entry can be undone. */
const MAX_REMEMBERED = 8;

const RESOLVED_SINCE = 'has been resolved again since, so undo that first';

/** Of an entry's notes or records, oldest first, the resolutions that have not been undone. */
export function standingAmong<Event extends { action: string }>(events: readonly Event[]): Event[] {
  const standing: Event[] = [];
  for (const event of events) {
    if (event.action === 'reopen') standing.pop();
    else if (['processed', 'not_processed', 'close'].includes(event.action)) standing.push(event);
  }
  return standing;
}

/** A late response overrules a resolution, and so does undoing another try of the advice. Neither leaves an event. */
export function undoableAmong<Event extends { action: string }>(
  events: readonly Event[],
  entry: Pick<Entry, 'resolutions'>,
): Event[] {
  const [standing, past] = [standingAmong(events), resolutionsOf(entry)];
  return past.at(-1)?.action === standing.at(-1)?.action ? standing.slice(-past.length) : [];
}

/** To close an undelivered entry says nothing of a double. */
export function wasClosedAsDouble(entry: Pick<Entry, 'resolutions'>): boolean {
  return resolutionsOf(entry).some(({ action, listed }) => action === 'close' && listed & Listed.doubled);
}

/** Why the resolution does not fit the entry, if it does not. */
export function objectionTo(
  { action, run }: Pick<Resolution, 'action'> & Pick<PastResolution, 'run'>,
  entry: Pick<Entry, 'listed' | 'resolutions'> | undefined,
): string | undefined {
  if (action === 'reopen') {
    const undoable = (entry ? resolutionsOf(entry) : []).filter((past) => run === undefined || past.run === run);
    if (!entry || undoable.length === 0) return 'has no resolution that can be undone';
    const isLast = run === undefined || resolutionsOf(entry).at(-1)?.run === run;
    return isLast ? undefined : RESOLVED_SINCE;
  }
  if (!entry || entry.listed === 0) return 'is not on the worklist';
  if (action === 'not_processed' && !(entry.listed & Listed.unknown) && resolutionsOf(entry).at(-1)?.action === action)
    return 'has already been resolved as not processed';
  if (action !== 'close') return entry.listed === Listed.doubled ? 'is doubled, so it can only be closed' : undefined;
  return entry.listed === Listed.unknown
    ? 'is unknown, so it must be resolved as processed or not processed'
    : undefined;
}

/** A later try of the advice has an entry of its own, and undoing a run must not overrule what a person said of that. */
export function objectionInMatch(resolution: Resolution, match: MatchTransaction, entry: Entry): string | undefined {
  const past = resolution.action === 'reopen' && resolution.run !== undefined ? resolutionsOf(entry).at(-1) : undefined;
  const later = past && match.entries.find((other) => other.attempt > past.lastAttempt && other.resolutions);
  return later && `was tried again as entry ${later.id}, which ${RESOLVED_SINCE}`;
}

/** `retransmissions` is the entry's count so far, from which `reopen` tells how many came afterwards. */
export function resolve(
  match: MatchTransaction,
  entry: Entry,
  resolution: Resolution,
  signature: Signature,
  retransmissions = 0,
): void {
  const { action } = resolution;
  match.note(entry, signedNote(action, signature));
  if (action === 'reopen') return reopen(match, entry);

  // One line of the worklist stands for every open attempt of its match. The listed one is last, and so stays in view.
  const isOpen = (other: Entry): boolean => other.state === 'unknown' || (action === 'not_processed' && isTech(other));
  const others = match.entries.filter((other) => other !== entry && isOpen(other));
  const resolved = action === 'close' ? [entry] : [...others, entry];
  const lastAttempt = Math.max(...match.entries.map(({ attempt }) => attempt));
  for (const each of resolved) {
    const { state, listed, code, isSynthesised: made, expiresAt } = each;
    const past = {
      action,
      resolvedAt: match.nowMs,
      retransmissions,
      lastAttempt,
      run: signature.run,
      state,
      listed,
      code,
      made,
      expiresAt,
    };
    setResolutions(match, each, [...resolutionsOf(each), past].slice(-MAX_REMEMBERED));
  }

  if (action === 'close') return match.change(entry, { listed: entry.listed & Listed.unknown });
  for (const each of resolved.filter((open) => action === 'processed' || reachedHost(open)))
    match.change(each, { state: 'unknown', code: null, isSynthesised: false, response: null });
  for (const each of resolved) {
    if (action === 'processed')
      answer(match, each, { code: resolution.code, response: null, expiresAt: match.nowMs + resolution.retentionMs });
    else if (reachedHost(each)) markNotProcessed(match, each, 'released');
  }
  if (action === 'not_processed') listIfUndelivered(match, entry);
}

/** What the match has met since the entry's last resolution. */
export interface Meanwhile {
  undone: PastResolution['action'];
  /** What retransmissions were told, if it was resolved as processed. */
  code: string | null;
  answered: number;
  /** The attempts that may have reached the host. */
  forwarded: Entry[];
}

export function sinceResolution(match: MatchTransaction, entry: Entry, retransmissions: number): Meanwhile | undefined {
  const past = resolutionsOf(entry).at(-1);
  return (
    past && {
      undone: past.action,
      code: entry.code,
      answered: past.action === 'processed' ? retransmissions - past.retransmissions : 0,
      forwarded: attemptsSince(match, past),
    }
  );
}

function reopen(match: MatchTransaction, entry: Entry): void {
  const past = resolutionsOf(entry).at(-1);
  if (!past) return;
  updateKept(match, entry, { reopenedAt: match.nowMs });
  const wasForwarded = attemptsSince(match, past).some((attempt) => attempt.state !== 'released' && !isTech(attempt));
  for (const each of match.entries) {
    const earlier = resolutionsOf(each);
    const own = earlier.pop();
    if (own?.resolvedAt !== past.resolvedAt || own.action !== past.action) continue;
    const { state, code, made, expiresAt } = own;
    setResolutions(match, each, earlier);
    if (own.action !== 'close') match.change(each, { state, code, isSynthesised: made, expiresAt });
  }

  if (past.action !== 'close') match.unlist('undelivered');
  if (past.listed & Listed.doubled && past.action === 'close') match.list(entry, 'doubled');
  if (past.listed & Listed.undelivered) listIfUndelivered(match, entry);
  doubtIfBeforeLoss(match, entry);
  if (past.action === 'close' || entry.state !== 'unknown') return;
  listIfUnknown(match, entry);
  // With a response to a later attempt it is no longer in doubt that the host has it, only how often.
  if (wasForwarded || (!isListed(entry, 'unknown') && match.entries.some(isDelivered))) match.list(entry, 'doubled');
}

/** The attempts that were sent after a resolution, even if a person has since said that the host lacks them. */
function attemptsSince(match: MatchTransaction, { lastAttempt }: PastResolution): Entry[] {
  const wasSent = (entry: Entry): boolean => entry.state === 'sent' || entry.state === 'released' || reachedHost(entry);
  return match.entries.filter((entry) => entry.attempt > lastAttempt && wasSent(entry));
}

function setResolutions(match: MatchTransaction, entry: Entry, resolutions: PastResolution[]): void {
  match.change(entry, { resolutions: resolutions.length > 0 ? JSON.stringify(resolutions) : null });
}
