import type { Arrival } from './incoming-record.ts';
import {
  type Entry,
  NEVER,
  type State,
  hasResponse,
  isDelivered,
  isHeld,
  isListed,
  isTech,
  reachedHost,
} from './entry.ts';
import type { Folio } from './match-transaction.ts';
import { mayBeForgotten } from './loss.ts';

/** Past this many entries of one match, old ones keep only their summary, so that a look-up stays bounded. */
const MOST_ENTRIES_OF_A_MATCH = 32;

export interface Answer {
  code: string | null;
  /** Sealed. Null if replays are to be made from `code`. */
  response: Buffer | null;
  expiresAt?: number;
}

/** Whether the worklist has room for one more undelivered message. */
export type MayList = () => boolean;

/** Records that the message is about to leave. Once this is committed, nothing forwards its match again. */
export function claim(folio: Folio, candidate: Arrival, retentionMs: number): Entry {
  // However this try ends, it lists the match again if need be.
  folio.unlist('undelivered');
  // A late response that has begun to serve must not be overtaken by this newer try.
  const serving = leading(folio.held());
  if (serving?.state === 'answered_late') folio.change(serving, { state: 'answered' });
  return open(folio, candidate, retentionMs, 'sent');
}

export function reclaim(folio: Folio, entry: Entry, { credential }: Arrival): Entry {
  folio.unlist('unknown');
  folio.change(entry, { state: 'sent', attempt: folio.nextId(), sentAt: folio.nowMs, credential, poll: null });
  return entry;
}

/** Records a message that was turned away without a try. */
export function turnAway(
  folio: Folio,
  candidate: Arrival,
  retentionMs: number,
  state: 'unsent' | 'over_limit' | 'unreadable',
  mayList: MayList,
): void {
  holdIfForgotten(folio, candidate, retentionMs);
  const isAccountedFor = (entry: Entry): boolean =>
    entry.state === 'sent' || reachedHost(entry) || (isListed(entry, 'undelivered') && !isReusable(entry, candidate));
  if (!folio.entries.some(isAccountedFor))
    listIfUndelivered(folio, open(folio, candidate, retentionMs, state), mayList);
}

/** Makes a retransmission unknown if the store may have forgotten its original (S5). */
export function holdIfForgotten(folio: Folio, candidate: Arrival, retentionMs: number): void {
  if (!mayBeForgotten(folio, candidate, retentionMs)) return;
  folio.unlist('undelivered');
  // The entry stands for the lost original, not for this transmission.
  const entry = open(folio, { ...candidate, fingerprint: null, retransmissionTime: null }, retentionMs, 'unknown');
  folio.list(entry, 'unknown');
  folio.note(entry, {
    action: 'held_after_loss',
    by: 'the proxy',
    reason: 'the store may have forgotten the original',
  });
}

/** The host provably did not process this try (H2). */
export function forget(folio: Folio, entry: Entry, state: 'unsent' | 'refused' | 'released', mayList: MayList): void {
  const wasListed = isListed(entry, 'unknown');
  if (wasListed) folio.unlist('unknown');
  folio.change(entry, { state, poll: null, expiresAt: entry.expiresAt === NEVER ? folio.nowMs : entry.expiresAt });
  const otherUnknown = folio.entries.find((other) => other.state === 'unknown');
  if (wasListed && otherUnknown) folio.list(otherUnknown, 'unknown');
  else listIfUndelivered(folio, entry, mayList);
}

export function leaveUnknown(folio: Folio, entry: Entry): void {
  if (entry.state !== 'sent') return;
  listIfDoubled(folio, entry);
  folio.change(entry, { state: 'unknown' });
  listIfUnknown(folio, entry);
}

export function listIfUnknown(folio: Folio, entry: Entry): void {
  if (!folio.held().some(isDelivered)) folio.list(entry, 'unknown');
}

/** Unless another try is in flight, or the host may have processed one. */
export function listIfUndelivered(folio: Folio, entry: Entry, mayList: MayList): void {
  const mayBeProcessed = (other: Entry): boolean => other.state === 'sent' || (reachedHost(other) && !isTech(other));
  if (folio.entries.some((other) => mayBeProcessed(other) || isListed(other, 'undelivered'))) return;
  if (mayList()) folio.list(entry, 'undelivered');
}

/** Holds the response to one try. It settles that try alone, and never replaces a response that may have been replayed. */
export function answer(folio: Folio, entry: Entry, { code, response, expiresAt }: Answer): void {
  if (hasResponse(entry)) return;
  const onTime = entry.state === 'sent';
  if (entry.state !== 'unknown') listIfDoubled(folio, entry);
  // The host has overruled the operator, so there is nothing left to undo.
  if (entry.state === 'released') folio.change(entry, { resolutions: null });
  const overtaken = !onTime && folio.held().some((other) => other !== entry && other.state !== 'unknown');
  folio.change(entry, {
    state: overtaken ? 'answered_late' : 'answered',
    code,
    response,
    made: response === null,
    poll: null,
    expiresAt: expiresAt ?? entry.expiresAt,
  });
  folio.unlist('unknown');
  folio.unlist('undelivered');
}

/** The held entry that decides what a retransmission gets: the first, unless its outcome is unknown (A10). */
export function leading(held: readonly Entry[]): Entry | undefined {
  return (
    held.find((entry) => entry.state === 'sent' || entry.state === 'answered') ?? held.find(hasResponse) ?? held[0]
  );
}

function listIfDoubled(folio: Folio, entry: Entry): void {
  if (folio.entries.some((other) => other !== entry && reachedHost(other))) folio.list(entry, 'doubled');
}

/** An advice that takes several tries to deliver stays one line for the operator, until that line is resolved. */
function isReusable(entry: Entry, { ownKeys, attended }: Arrival): boolean {
  return (
    !attended &&
    ['unsent', 'refused', 'over_limit', 'unreadable'].includes(entry.state) &&
    !entry.resolutions &&
    ownKeys.includes(entry.key ?? '')
  );
}

function open(folio: Folio, candidate: Arrival, retentionMs: number, state: State): Entry {
  const { ownKeys, fingerprint, credential, retransmissionTime, summary, attended } = candidate;
  const [key] = ownKeys;
  const attempt = folio.nextId();
  const sentAt = folio.nowMs;
  const expiresAt = attended ? NEVER : sentAt + retentionMs;
  // An operator sees the entries under one key, and must see every unknown try of the match.
  for (const other of folio.entries) if (other.state === 'unknown' && other.key !== key) folio.change(other, { key });
  const last = folio.entries.at(-1);
  if (last && isReusable(last, candidate)) {
    const patch = { key, attempt, state, sentAt, expiresAt, fingerprint, credential, retransmissionTime };
    folio.change(last, { ...patch, lateOriginal: null });
    return last;
  }
  if (folio.entries.length >= MOST_ENTRIES_OF_A_MATCH) shed(folio);
  return folio.add(
    {
      id: attempt,
      key,
      revision: 1,
      attempt,
      state,
      listed: 0,
      sentAt,
      expiresAt,
      fingerprint,
      credential,
      code: null,
      made: false,
      response: null,
      poll: null,
      retransmissionTime,
      lateOriginal: null,
      resolutions: null,
      heardAt: 0,
    },
    summary,
  );
}

function shed(folio: Folio): void {
  const serving = leading(folio.held());
  const spare = folio.entries.filter((entry) => entry !== serving && entry.listed === 0 && entry.state !== 'sent');
  const victim = spare.find((entry) => !isHeld(entry, folio.nowMs)) ?? spare[0];
  if (victim) folio.change(victim, { key: null });
}
