import type { BatchEntry } from '../ledger/doubles.ts';
import type { Counter, Write } from '../ledger/entry.ts';
import type { Keys } from '../ledger/identity.ts';
import type { MarkOwner } from './read-batcher.ts';
import type { TrailWrite } from './trail/head.ts';

/** What one commit holds, and what can come of it. */

/** Any write to the entries under some keys, and any entry that comes or goes, changes one of these. */
export type MatchVersion = [entries: number, sumOfRevisions: number, highestAttempt: number];

/** The writes to one match, to be made only if its entries are still as they were read. */
export interface Change {
  keys: Keys;
  version: MatchVersion;
  writes: Write[];
}

/** Marks by key, each with its expiry. */
export type Marks = Map<string, number>;

export type Counts = Record<Counter, number>;

/** What has reached the host with no entry, and may stand in the way of a delivery (K2, K4). */
export interface SaleMark {
  /** The first two name a sale. The others say that any may have been missed. */
  source: 'batch' | 'cancellation_request' | 'unread_batch' | 'gap';
  name: string;
  /** Null takes the mark away. */
  seenAt: number | null;
}

/** A batch has a mark for each entry, and they must not take the room of advices. With none to spare, a gap stands for them. */
export function saleMarksToWrite(saleMarks: Batch['saleMarks'], hasRoom: boolean): SaleMark[] {
  const all = [...saleMarks.values()];
  if (hasRoom || !all.some(({ source }) => source === 'batch')) return all;
  const seenAt = all.reduce((latest, mark) => Math.max(latest, mark.seenAt ?? 0), 0);
  return [...all.filter(({ source }) => source !== 'batch' && source !== 'gap'), { source: 'gap', name: '', seenAt }];
}

/** A terminal's batch has been read whole. */
export interface BatchTerminal {
  poi: string;
  beganAt: number;
}

export interface Batch {
  changes: Change[];
  marks: Record<MarkOwner, Marks>;
  /** What to add, by entry id. A retransmission also sets `heardAt` to now. */
  tallies: Map<number, Counts>;
  /** What to add to today's counts, by name. */
  dailyCounts: Map<string, number>;
  /** What batch transfers said of stored sales, and the terminals that sent them. */
  batchEntries: BatchEntry[];
  batchTerminals: BatchTerminal[];
  /** By source and name. */
  saleMarks: Map<string, SaleMark>;
  /**
   * With this, the batch has only changes besides, which share no key. All of it is made, even in a full store,
   * or else nothing is.
   */
  trail?: TrailWrite;
}

export type CommitResult = 'committed' | 'stale' | 'full';

export interface BatchResult {
  /** One for each change, in order. */
  results: CommitResult[];
  droppedMarks: number;
  /** A batch with a write to the trail was stale in some part, so nothing was made and `results` mean nothing. */
  isRefused?: boolean;
}
