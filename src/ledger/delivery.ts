import {
  type Entry,
  Listed,
  type Loss,
  type MatchTransaction,
  isInFlight,
  mayBeBooked,
  resolutionsOf,
} from './entry.ts';
import { type Kept, keptOf, updateKept } from './kept.ts';
import { type Signature, signedNote } from './resolution.ts';
import { hasTxId, terminalOf, undoes, undoneBy } from './sale.ts';
import { type Summary, typeOf } from './summary.ts';
import { mayPredate } from './transitions.ts';

/** Whether a kept advice goes to the host, and when (K2, K4). */

export interface DeliverySettings {
  mode: 'off' | 'manual' | 'auto';
  afterMs: number;
}

/** What an entry shows of an advice that may be delivered, or of another of its sale. */
export type Candidate = Summary & Pick<Entry, 'id' | 'state' | 'listed' | 'code' | 'resolutions' | 'kept' | 'heardAt'>;

/** What the proxy may have missed, on the store's clock. */
export interface Coverage {
  lastLoss: Loss | undefined;
  /** The end of the last time in which messages may have reached the host unseen. */
  gapAt: number | undefined;
  /** The start of the last batch that has not been read whole. */
  unreadBatchAt: number | undefined;
  /** By terminal, the start of its last batch that has. */
  lastBatchAt: ReadonlyMap<string, number>;
}

export type Circumstances = Coverage & DeliverySettings & { retentionMs: number };

export type Schedule =
  /** It is not kept, or is not undelivered. */
  | { kind: 'none' }
  | { kind: 'due'; at: number; isAsked: boolean }
  | { kind: 'after_batch' }
  | { kind: 'person'; cause: string };

/** A host that keeps losing one advice will not take it the next time either. */
const MAX_OWN_SENDS = 3;

export function scheduleOf(advice: Candidate, circumstances: Circumstances): Schedule {
  const kept = keptOf(advice);
  if (!kept || !(advice.listed & Listed.undelivered)) return { kind: 'none' };
  const cause =
    kept.fault ??
    (mayBeBooked(advice) ? `the host answered ${advice.code}` : undefined) ??
    (kept.asked
      ? missedSince(kept.asked.at + 1, 'it was asked for', circumstances)
      : causeToAsk(advice, kept, circumstances));
  if (cause !== undefined) return { kind: 'person', cause };
  if (kept.asked) return { kind: 'due', at: kept.asked.at, isAsked: true };

  const triedAt = Math.max(kept.heardAt, advice.heardAt);
  const batchAt = circumstances.lastBatchAt.get(terminalOf(advice) ?? '');
  if (batchAt !== undefined && batchAt <= triedAt) return { kind: 'after_batch' };
  const resolvedAt = resolutionsOf(advice).at(-1)?.resolvedAt ?? 0;
  return { kind: 'due', at: Math.max(triedAt, resolvedAt) + circumstances.afterMs, isAsked: false };
}

/** Why the proxy does not deliver it by itself. */
function causeToAsk(advice: Candidate, kept: Kept, circumstances: Circumstances): string | undefined {
  const { mode, lastLoss, retentionMs } = circumstances;
  const isResolved = advice.state === 'released' || resolutionsOf(advice).at(-1)?.action === 'not_processed';
  if (mode !== 'auto') return `delivery is ${mode}`;
  if (advice.state !== 'unsent' && !isResolved) return 'it was turned down';
  if ((kept.sends ?? 0) >= MAX_OWN_SENDS) return `it has been delivered ${kept.sends} times with no booking`;
  if (!hasTxId(advice) || terminalOf(advice) === null) return 'it has no TxId or names no terminal';
  if (lastLoss && kept.firstAt < lastLoss.endedAt + retentionMs && mayPredate(lastLoss, advice))
    return 'the store may have forgotten a part of its sale';
  return missedSince(kept.firstAt, 'it was kept', circumstances);
}

function missedSince(at: number, event: string, { lastLoss, gapAt, unreadBatchAt }: Coverage): string | undefined {
  if (at <= (lastLoss?.at ?? -Infinity)) return `the store has forgotten advices since ${event}`;
  if (at <= (gapAt ?? -Infinity)) return `messages may have reached the host unseen since ${event}`;
  return at <= (unreadBatchAt ?? -Infinity) ? `a batch has not been read whole since ${event}` : undefined;
}

/** All that is known of an advice's sale besides its own entry. */
export interface WholeSale {
  /** Its other tries, and the other advices of the sale. */
  tries: readonly Candidate[];
  others: readonly Candidate[];
  isInBatch: boolean;
  hasCancellationRequest: boolean;
}

/** A reason not to deliver. A person who overrules it does so by its name, so a later one still holds. */
export interface Obstacle {
  name: string;
  reason: string;
}

/** Those that no person has overruled. `willBeSent` says whether another kept advice is to be delivered too. */
export function obstaclesTo(advice: Candidate, sale: WholeSale, willBeSent: (other: Candidate) => boolean): Obstacle[] {
  const { tries, others, isInBatch, hasCancellationRequest } = sale;
  const twins = [...tries, ...others.filter((other) => isOfLikeType(advice, other))].filter(mayBeWithHost);
  const follows = (other: Candidate): boolean =>
    willBeSent(other) && (keptOf(other)?.firstAt ?? -Infinity) >= (keptOf(advice)?.firstAt ?? Infinity);
  // The earlier tries of one that will follow were not processed, and say nothing more.
  const following = others.filter((other) => undoes(other) && follows(other));
  const isFollowing = (other: Candidate): boolean =>
    following.some((next) => next === other || (next.xchgId === other.xchgId && !mayBeWithHost(other)));
  const undoing = others.filter((other) => takesBack(other, advice, others) && !isFollowing(other));
  const obstacles = [
    ...twins.map(({ id }) => ({ name: `twin ${id}`, reason: `the host may have it as entry ${id}` })),
    ...undoing.map(({ id }) => ({ name: `undone ${id}`, reason: `entry ${id} takes it back` })),
    ...(isInBatch ? [{ name: 'batch', reason: 'a batch had its sale' }] : []),
    ...(hasCancellationRequest && !undoes(advice)
      ? [{ name: 'cancellation request', reason: 'its terminal has asked to cancel it' }]
      : []),
  ];
  const overruled = keptOf(advice)?.asked?.overruled ?? [];
  return obstacles.filter(({ name }) => !overruled.includes(name));
}

export function describeObstacles(obstacles: readonly Obstacle[]): string {
  return obstacles.map(({ reason }) => reason).join(', and ');
}

/** A reversal and a cancellation do the same, and what has no known type may be anything. */
function isOfLikeType(one: Summary, other: Summary): boolean {
  const types = [typeOf(one) ?? 'other', typeOf(other) ?? 'other'];
  return types[0] === types[1] || types.includes('other') || (undoes(one) && undoes(other));
}

/** Whoever closed an undelivered entry may have keyed it in. */
function mayBeWithHost(entry: Candidate): boolean {
  return isInFlight(entry) || mayBeBooked(entry) || resolutionsOf(entry).at(-1)?.action === 'close';
}

function takesBack(other: Candidate, advice: Candidate, sale: readonly Candidate[]): boolean {
  if (typeOf(other) === 'failed') return !undoes(advice) && typeOf(advice) !== 'failed';
  return undoneBy(other, [advice, ...sale]).includes(advice);
}

/** Why nobody can ask for its delivery, to follow its id in a sentence. */
export function objectionToDelivery(
  entry: Pick<Entry, 'state' | 'listed' | 'code' | 'kept'> | undefined,
): string | undefined {
  if (!entry || entry.listed === 0) return 'is not on the worklist';
  if (entry.listed & Listed.unknown) return 'is unknown, so the host may have it; resolve it first';
  if (!(entry.listed & Listed.undelivered)) return 'is doubled, so the host has it';
  if (!entry.kept) return 'is not kept, so it must be booked by hand';
  return mayBeBooked(entry) ? `was answered ${entry.code}, so the host has it` : undefined;
}

/** Asks for one delivery, in spite of these obstacles. */
export function askForDelivery(
  match: MatchTransaction,
  entry: Entry,
  obstacles: Obstacle[],
  signature: Signature,
): void {
  const overruled = [...(keptOf(entry)?.asked?.overruled ?? []), ...obstacles.map(({ name }) => name)];
  updateKept(match, entry, { asked: { at: match.nowMs, attempt: entry.attempt, overruled }, fault: undefined });
  const reason =
    obstacles.length > 0 ? `${signature.reason} (though ${describeObstacles(obstacles)})` : signature.reason;
  match.note(entry, signedNote('deliver', { ...signature, reason }));
}
