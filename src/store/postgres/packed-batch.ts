import { IN_FLIGHT_STATES } from '../../ledger/entry.ts';
import type { Write } from '../../ledger/match-transaction.ts';
import {
  type Batch,
  type Change,
  REMOVED,
  type BatchResult,
  type CommitResult,
  type roomFor,
  takesRoom,
} from '../backend.ts';
import { ENTRY_FIELDS, columnOf, soldOn } from '../columns.ts';
import { jsonParameter } from './json.ts';

const COLUMNS = ENTRY_FIELDS.map((field) => [field, columnOf(field)] as const);

/** A batch as the parameters of `commit_batch`, less what can be refused without asking. */
export class PackedBatch {
  /** Whether it leaves any try in flight. */
  hasClaims = false;
  private readonly results: CommitResult[];
  private droppedMarks = 0;
  private readonly keys = new Set<string>();
  private readonly seen: object[] = [];
  private readonly writes: object[] = [];
  private readonly notes: object[] = [];
  private readonly marks: object[] = [];
  private readonly tallies: object[];
  /** Responses travel as bytes, end to end, rather than as text in the JSON. */
  private readonly sealed: Buffer[] = [];
  private sealedBytes = 0;

  constructor(
    { changes, marks, tallies }: Pick<Batch, 'changes' | 'marks' | 'tallies'>,
    room: ReturnType<typeof roomFor>,
  ) {
    this.results = changes.map((change, index) =>
      !room.advices && takesRoom(change) ? 'full' : this.addChange(change, index),
    );
    this.addMarks(marks.advice, false, room.advices);
    this.addMarks(marks.request, true, room.requestMarks);
    this.tallies = Array.from(tallies, ([id, counts]) => ({ id, ...counts }));
  }

  parameters(): (string | Buffer | null)[] {
    return [
      jsonParameter(this.seen),
      jsonParameter(this.writes),
      Buffer.concat(this.sealed, this.sealedBytes),
      jsonParameter(this.notes),
      jsonParameter(this.marks),
      jsonParameter(this.tallies),
    ];
  }

  batchResult(stale: number[]): BatchResult {
    for (const index of stale) this.results[index] = 'stale';
    return { results: this.results, droppedMarks: this.droppedMarks };
  }

  private addChange({ keys, version, writes }: Change, change: number): CommitResult {
    // All changes are checked before any is made, so two that reach one match by different keys must not go together.
    if (keys.some((key) => this.keys.has(key))) return 'stale';
    for (const key of keys) this.keys.add(key);
    this.seen.push({ change, keys, version });
    for (const write of writes) this.addWrite(write, change);
    return 'committed';
  }

  private addWrite({ entry, summary, isRepeat, hostTxId, changedResponse, notes = [] }: Write, change: number): void {
    const { id } = entry;
    const response = changedResponse ? entry.response : null;
    this.hasClaims ||= IN_FLIGHT_STATES.includes(entry.state);
    const row: Record<string, unknown> = { change, id, key: entry.key, summary: summary ?? (hostTxId && { hostTxId }) };
    if (summary) row.sold_on = soldOn(summary);
    if (isRepeat) row.is_repeat = 1;
    for (const [field, column] of COLUMNS) row[column] = entry[field];
    row.expires_at = Math.ceil(entry.expiresAt);
    if (changedResponse && !response) row.drops_response = true;
    this.writes.push(row);
    if (response) {
      row.sealed_from = this.sealedBytes + 1;
      row.sealed_length = response.length;
      this.sealed.push(response);
      this.sealedBytes += response.length;
    }
    for (const note of notes) this.notes.push({ change, id, ...note });
  }

  private addMarks(marks: Map<string, number>, ofRequest: boolean, hasRoom: boolean): void {
    for (const [key, expiresAt] of marks) {
      if (expiresAt === REMOVED) this.marks.push({ key, of_request: ofRequest });
      else if (hasRoom) this.marks.push({ key, of_request: ofRequest, expires_at: Math.ceil(expiresAt) });
      else this.droppedMarks += 1;
    }
  }
}
