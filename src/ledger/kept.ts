import { type Entry, Listed, type MatchTransaction, isInFlight } from './entry.ts';
import { isEntryOf } from './summary.ts';

/** Keeping an advice's last transmission while the host may still lack it, so that it can be delivered (K1). */

/** What an entry says of its kept advice. The sealed bytes are stored apart, and never change. */
export interface Kept {
  /** That of the sealed bytes. */
  id: number;
  bytes: number;
  /** The fingerprint of the store key that they are sealed under. */
  storeKey: string;
  isVerified: boolean;
  /** When the first transmission that was kept came, when this one did, and when the terminal last tried. */
  firstAt: number;
  receivedAt: number;
  heardAt: number;
  /** When a resolution of it was last undone. */
  reopenedAt?: number;
  /** A person has asked for its delivery, in spite of the obstacles that are named. */
  asked?: { at: number; attempt: number; overruled: string[] } | undefined;
  /** The deliveries that have left. */
  sends?: number;
  /** Stands for `WholeSale.inFileOn` in what release 0.3.0 has stored. */
  inFileAt?: number;
  /** Why it proved impossible to deliver. */
  fault?: string | undefined;
}

/** One transmission, encrypted. */
export interface SealedAdvice extends Pick<Kept, 'storeKey' | 'isVerified' | 'receivedAt'> {
  sealed: Buffer;
}

/** What a store spends on each, besides its bytes. */
const OVERHEAD_BYTES = 4608;

export function keptOf({ kept }: Pick<Entry, 'kept'>): Kept | undefined {
  return kept ? (JSON.parse(kept) as Kept) : undefined;
}

export function mayBeKept(entry: Pick<Entry, 'state' | 'listed'>): boolean {
  return isInFlight(entry) || (entry.listed & (Listed.unknown | Listed.undelivered)) !== 0;
}

/** Does nothing for an advice that the host has answered. `takeRoom` is false if there is none for so many more bytes. */
export function keep(match: MatchTransaction, advice: SealedAdvice, takeRoom: (bytes: number) => boolean): void {
  const entry = match.entries.find(({ kept }) => kept) ?? match.entries.find(mayBeKept);
  if (!entry) return;
  const earlier = keptOf(entry);
  const { receivedAt, isVerified, sealed } = advice;
  // Whoever has seen a message can send it again without its MAC, and must not spoil the delivery.
  const isBetter = !earlier || (receivedAt >= earlier.receivedAt && (isVerified || !earlier.isVerified));
  if (isBetter && takeRoom(sealed.length + OVERHEAD_BYTES - (earlier?.bytes ?? 0))) replaceSealed(match, entry, advice);
  const firstAt = Math.min(receivedAt, earlier?.firstAt ?? Infinity);
  updateKept(match, entry, { firstAt, heardAt: match.nowMs });
}

export function replaceSealed(match: MatchTransaction, entry: Entry, { sealed, ...about }: SealedAdvice): void {
  const earlier = keptOf(entry);
  const id = match.nextId();
  const times = { firstAt: about.receivedAt, heardAt: match.nowMs };
  erase(match, entry);
  match.addSealed(entry, id, sealed);
  const kept: Kept = { ...times, ...earlier, ...about, id, bytes: sealed.length + OVERHEAD_BYTES, fault: undefined };
  match.change(entry, { kept: JSON.stringify(kept) });
}

export function updateKept(match: MatchTransaction, entry: Entry, patch: Partial<Kept>): void {
  if (entry.kept) match.change(entry, { kept: JSON.stringify({ ...keptOf(entry), ...patch }) });
}

export function erase(match: MatchTransaction, entry: Entry): void {
  const kept = keptOf(entry);
  if (!kept) return;
  match.eraseSealed(entry, kept.id);
  match.change(entry, { kept: null });
}

/**
 * The store runs this after any rules, so that none of them need know of kept advices. The entry's moves to the one that
 * is now listed or in flight, and is erased if there is none.
 */
export function followWorklist(match: MatchTransaction, entry: Entry): void {
  // An entry that was added to a part of the match is among the writes alone.
  const next = [entry, ...match.entries, ...match.writes.map((write) => write.entry)].find(
    (other) => mayBeKept(other) && isEntryOf(entry, { ...other, fingerprint: null }),
  );
  if (!next || (next !== entry && next.kept)) erase(match, entry);
  else if (next !== entry) {
    match.change(next, { kept: entry.kept });
    match.change(entry, { kept: null });
  }
  if (next && isAskedInVain(next)) updateKept(match, next, { asked: undefined });
}

/** A request is for one delivery. It stands only while nothing has reached the host since. */
function isAskedInVain(entry: Entry): boolean {
  const asked = keptOf(entry)?.asked;
  if (!asked || isInFlight(entry) || entry.state === 'unsent') return false;
  return entry.attempt !== asked.attempt || !(entry.listed & Listed.undelivered);
}
