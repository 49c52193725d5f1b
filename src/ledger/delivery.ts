import {
  type Entry,
  Listed,
  type Loss,
  type MatchTransaction,
  isDelivery,
  isInFlight,
  mayBeBooked,
  mayHaveReached,
  resolutionsOf,
} from './entry.ts';
import { type Kept, keptOf, updateKept } from './kept.ts';
import { type Signature, signedNote } from './resolution.ts';
import { MAX_OF_A_SALE, hasTxId, terminalOf, undoes, undoneBy } from './sale.ts';
import { type Summary, isSameAdvice, parseTime, typeOf } from './summary.ts';
import { mayPredate } from './transitions.ts';

/** Whether a kept advice goes to the host, and when (K2, K4). */

export interface DeliverySettings {
  mode: 'off' | 'manual' | 'auto';
  afterMs: number;
}

/** What an entry shows of an advice that may be delivered, or of another of its sale. */
export type Candidate = Summary &
  Pick<Entry, 'id' | 'state' | 'listed' | 'code' | 'resolutions' | 'kept' | 'heardAt' | 'fingerprint'>;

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

export interface Circumstances extends Coverage, DeliverySettings {
  retentionMs: number;
  /** The date from which the store has all that it has seen of a sale. */
  remembersSinceMs: number;
}

export type Schedule =
  /** It is not kept, or is not undelivered. */
  | { kind: 'none' }
  | { kind: 'due'; at: number; isAsked: boolean }
  | { kind: 'after_batch' }
  /** Unless it is only the setting, the cause is one to think about before asking for it. */
  | { kind: 'person'; cause: string; isOnlySetting?: true };

export const NEXT_BATCH = "its terminal's next batch may have it";
export const WAITS_FOR_BATCH = "waits for its terminal's next batch";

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
  const awaitsBatch = batchAt !== undefined && batchAt <= triedAt;
  const { mode, afterMs } = circumstances;
  if (mode !== 'auto' && awaitsBatch) return { kind: 'person', cause: NEXT_BATCH };
  if (mode !== 'auto') return { kind: 'person', cause: `delivery is ${mode}`, isOnlySetting: true };
  if (awaitsBatch) return { kind: 'after_batch' };
  return { kind: 'due', at: Math.max(triedAt, decidedAt(advice)) + afterMs, isAsked: false };
}

/** When a person last resolved or reopened it. */
export function decidedAt(entry: Candidate): number {
  return Math.max(resolutionsOf(entry).at(-1)?.resolvedAt ?? 0, keptOf(entry)?.reopenedAt ?? 0);
}

/** Why the proxy does not deliver it by itself. Those that could mean a double come first. */
function causeToAsk(advice: Candidate, kept: Kept, circumstances: Circumstances): string | undefined {
  const { lastLoss, retentionMs, remembersSinceMs } = circumstances;
  if (lastLoss && kept.firstAt < lastLoss.endedAt + retentionMs && mayPredate(lastLoss, advice))
    return 'the store may have forgotten a part of its sale';
  const missed = missedSince(kept.firstAt, 'it was kept', circumstances);
  if (missed !== undefined) return missed;
  if (!hasTxId(advice) || terminalOf(advice) === null) return 'it has no TxId or names no terminal';
  if ((parseTime(advice.txTime)?.ms ?? Infinity) < remembersSinceMs) return 'its sale is older than summaryRetention';
  if ((kept.sends ?? 0) >= MAX_OWN_SENDS) return `it has been delivered ${kept.sends} times with no booking`;
  const isResolved = advice.state === 'released' || resolutionsOf(advice).at(-1)?.action === 'not_processed';
  return advice.state === 'unsent' || isResolved ? undefined : 'it was turned down';
}

function missedSince(at: number, event: string, { lastLoss, gapAt, unreadBatchAt }: Coverage): string | undefined {
  if (at <= (lastLoss?.at ?? -Infinity)) return `the store has forgotten advices since ${event}`;
  if (at <= (unreadBatchAt ?? -Infinity)) return `a batch has not been read whole since ${event}`;
  return at <= (gapAt ?? -Infinity) ? `messages may have reached the host unseen since ${event}` : undefined;
}

/** All that is known of an advice's sale besides its own entry. */
export interface WholeSale {
  /** Its other tries, and the other advices of the sale. */
  tries: readonly Candidate[];
  others: readonly Candidate[];
  /** When a batch last had it, and when its terminal last asked to cancel it. Zero is a time that is not known. */
  batchAt: number | undefined;
  cancellationAt: number | undefined;
  /** By entry, the date on which a file of the host's was last applied that has a row that may be it. */
  inFileOn: ReadonlyMap<number, number>;
}

/** A reason not to deliver. A person overrules it by its name and as of that time, so a later one still holds. */
export interface Obstacle {
  name: string;
  at?: number;
  reason: string;
}

/** Whether another kept advice is to be delivered too. */
export type Prospect = (other: Candidate) => 'no' | 'after_batch' | 'unless_held' | 'anyway';

/** Those that no person has overruled. */
export function obstaclesTo(advice: Candidate, sale: WholeSale, prospectOf: Prospect): Obstacle[] {
  const { tries, others, batchAt, cancellationAt, inFileOn } = sale;
  const alike = [...tries, ...others.filter((other) => isOfLikeType(advice, other))];
  const twins = alike.filter(mayBeWithHost);
  const files = [advice, ...alike].flatMap((each) => {
    const [on, at] = [inFileOn.get(each.id), keptOf(each)?.inFileAt];
    // A date cannot be compared with the store's clock, so it goes into the name.
    return [...(on === undefined ? [] : [{ name: `file ${on}` }]), ...(at === undefined ? [] : [{ name: 'file', at }])];
  });
  // A reversal that overtook its sale would find nothing to reverse, and leave the sale booked.
  const ahead = undoneBy(advice, others).flatMap((it) => {
    const isOnItsWay = isInFlight(it) || (isDelivery(it) && it.state === 'unknown');
    if (!isOnItsWay && prospectOf(it) !== 'after_batch') return [];
    const state = isOnItsWay ? 'may be on its way to the host' : WAITS_FOR_BATCH;
    return { name: `ahead ${it.id}`, reason: `its sale, entry ${it.id}, ${state}` };
  });
  // An entry that a delivery added does not count against the limit, or a sale's would hold back its reversal.
  const sent = others.filter(
    (other) => !isDelivery(other) || !others.some((it) => it.id < other.id && isSameAdvice(it, other)),
  );
  const { asked } = keptOf(advice) ?? {};
  const all: Obstacle[] = [
    ...twins.map(({ id }) => ({ name: `twin ${id}`, reason: `the host may have it as entry ${id}` })),
    ...(sent.length > MAX_OF_A_SALE
      ? sent.map(({ id }) => ({ name: `many ${id}`, reason: `its sale has ${sent.length} other entries` }))
      : takenBackBy(advice, sale, prospectOf)),
    ...ahead,
    ...(batchAt === undefined ? [] : [{ name: 'batch', at: batchAt, reason: 'a batch had its sale' }]),
    ...files.map((file) => ({ ...file, reason: "a row of the host's file may be it" })),
    ...(cancellationAt === undefined || undoes(advice)
      ? []
      : [{ name: 'cancellation', at: cancellationAt, reason: 'its terminal has asked to cancel it' }]),
  ];
  return all.filter(({ name, at = 0 }) => !asked?.overruled.includes(name) || at > asked.at);
}

/** The entries that take it back, and are not sure to be delivered behind it. */
function takenBackBy(advice: Candidate, sale: WholeSale, prospectOf: Prospect): Obstacle[] {
  const { others } = sale;
  const following = undoes(advice) ? [] : others.filter((other) => willFollow(other, advice, sale, prospectOf(other)));
  // The earlier tries of one that will follow were not processed, and say nothing more.
  const isFollowing = (other: Candidate): boolean =>
    following.some((next) => next === other || (next.xchgId === other.xchgId && !mayBeWithHost(other)));
  return others
    .filter((other) => takesBack(other, advice, others) && !isFollowing(other))
    .map((other) => ({
      name: `undone ${other.id}`,
      reason: `entry ${other.id} takes it back${prospectOf(other) === 'after_batch' ? ` and ${WAITS_FOR_BATCH}` : ''}`,
    }));
}

/** Whether `other` is a reversal or a cancellation that came later, and is sure to be delivered behind the advice. */
function willFollow(other: Candidate, advice: Candidate, sale: WholeSale, prospect: ReturnType<Prospect>): boolean {
  const isLater = (keptOf(other)?.firstAt ?? -Infinity) >= (keptOf(advice)?.firstAt ?? Infinity);
  if (prospect === 'no' || prospect === 'after_batch' || !undoes(other) || !isLater) return false;
  if (prospect === 'anyway') return true;
  // When its turn comes, the advice's tries count against its limit, and its own do not.
  const others = [
    advice,
    ...sale.tries,
    ...sale.others.filter((each) => each !== other && (mayBeWithHost(each) || !isSameAdvice(each, other))),
  ];
  return obstaclesTo(other, { ...sale, tries: [], others }, () => 'no').length === 0;
}

export function describeObstacles(obstacles: readonly Obstacle[]): string {
  return [...new Set(obstacles.map(({ reason }) => reason))].join(', and ');
}

/** A reversal and a cancellation do the same, and what has no known type may be anything. */
export function isOfLikeType(one: Summary, other: Summary): boolean {
  const types = [typeOf(one) ?? 'other', typeOf(other) ?? 'other'];
  return types[0] === types[1] || types.includes('other') || (undoes(one) && undoes(other));
}

/** Whoever closed an undelivered entry may have keyed it in. */
function mayBeWithHost(entry: Candidate): boolean {
  return mayHaveReached(entry) || resolutionsOf(entry).at(-1)?.action === 'close';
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
