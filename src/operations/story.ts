import { objectionToDelivery } from '../ledger/delivery.ts';
import { mayBookFromBatch } from '../ledger/doubles.ts';
import { type Kind, mayHaveReached } from '../ledger/entry.ts';
import { objectionTo, standingAmong, undoableAmong, wasClosedAsDouble } from '../ledger/resolution.ts';
import { givesMoneyBack, isSameBooking } from '../ledger/sale.ts';
import { type AdviceType, typeOf } from '../ledger/summary.ts';
import { byArrival } from '../store/sales.ts';
import { type AuditLine, undoableRecords } from './audit.ts';
import type { Books } from './books.ts';
import { lastHeardOn } from './find.ts';
import { type History, historiesOf } from './history.ts';
import { type Line, kindsOf, linesWithGrounds, subjectHistories } from './listing.ts';
import type { RecordedFinding } from './recorded-findings.ts';
import type { Action } from './resolve.ts';
import type { Ground } from './verdict.ts';

export interface StoryLine extends Line {
  kinds: Kind[];
  ground: Ground;
  /** Whether it is a try of the subject, or books the same thing in another exchange. */
  isOfSubject: boolean;
  lastHeardOn: number;
  /** The notes of the resolutions that have not been undone. */
  standing: Line['audit'];
  wasClosedAsDouble: boolean;
  /** What can be done with it now, and the record of the resolution that `reopen` would undo. */
  actions: Action[];
  undoable: AuditLine | undefined;
}

/** All that is known of one sale, as seen from one of its entries. */
export interface Story {
  line: StoryLine;
  /** The advice that the verdict is about. */
  subject: StoryLine;
  /** Every entry of the sale, oldest first. */
  lines: StoryLine[];
  /** Whether the host has, or may have, a reversal, a cancellation or a refund of the subject. */
  mayHaveMoneyBack: boolean;
  /** Where the host's file has disagreed with any of these entries. */
  findings: RecordedFinding[];
}

const ACTIONS = ['deliver', 'processed', 'not_processed', 'close', 'reopen'] as const;

export async function storyOf(books: Books, id: number): Promise<Story | undefined> {
  const [own] = await historiesOf(books.search, await books.search.byIds([id]));
  if (!own) return undefined;
  const subject = (await subjectHistories(books, [own]))(own);
  const all = [own, subject].flatMap(({ tries, sale }) => [...tries, ...sale]);
  const rows = [...new Map(all.map((row) => [row.id, row])).values()].sort(byArrival);
  const undoableOf = await undoableRecords(
    books,
    rows.map((row) => row.id),
  );
  const lines = (await linesWithGrounds(books, rows)).map(({ row, line, ground }) => ({
    ...line,
    kinds: kindsOf(row),
    ground,
    isOfSubject: subject.tries.some((other) => other.id === row.id) || isSameBooking(row, subject.entry),
    lastHeardOn: lastHeardOn(row),
    // Format 1 kept nothing but the notes.
    standing: row.stopped === null ? standingAmong(line.audit) : undoableAmong(line.audit, row),
    wasClosedAsDouble: row.stopped === null || wasClosedAsDouble(row),
    actions: ACTIONS.filter(
      (action) => !(action === 'deliver' ? objectionToDelivery(row) : objectionTo({ action }, row)),
    ),
    undoable: undoableOf(row.id).at(-1),
  }));
  const lineOf = ({ entry }: History): StoryLine => lines.find((line) => line.id === entry.id) as StoryLine;
  const types = [
    ...subject.sale.filter(mayHaveReached).map(typeOf),
    ...[...subject.batchRows, ...subject.twinBatchRows]
      .filter(({ result }) => mayBookFromBatch(result))
      .map(({ type }) => type as AdviceType),
  ];
  const mayHaveMoneyBack = types.some((type) => givesMoneyBack(type) && type !== typeOf(subject.entry));
  return { line: lineOf(own), subject: lineOf(subject), lines, mayHaveMoneyBack, findings: subject.findings };
}
