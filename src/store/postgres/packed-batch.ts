import type { Write } from '../../ledger/folio.ts';
import { type Batch, type Change, REMOVED, type Receipt, type Verdict, type roomFor, takesRoom } from '../backend.ts';
import { jsonParameter } from './json.ts';

/** A batch as the parameters of `commit_batch`, less what can be refused without asking. */
export class PackedBatch {
  /** Whether it leaves any try in flight. */
  hasClaims = false;
  private readonly verdicts: Verdict[];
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

  constructor({ changes, marks, tallies }: Batch, room: ReturnType<typeof roomFor>) {
    this.verdicts = changes.map((change, index) =>
      !room.advices && takesRoom(change) ? 'full' : this.addChange(change, index),
    );
    this.addMarks(marks.advice, false, room.advices);
    this.addMarks(marks.request, true, room.requestMarks);
    this.tallies = Array.from(tallies, ([id, count]) => ({ id, count }));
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

  receipt(stale: number[]): Receipt {
    for (const index of stale) this.verdicts[index] = 'stale';
    return { verdicts: this.verdicts, droppedMarks: this.droppedMarks };
  }

  private addChange({ keys, revisions, lastAttempt, writes }: Change, change: number): Verdict {
    // All changes are checked before any is made, so two that reach one match by different keys must not go together.
    if (keys.some((key) => this.keys.has(key))) return 'stale';
    for (const key of keys) this.keys.add(key);
    this.seen.push({ change, keys, revisions, last_attempt: lastAttempt });
    for (const write of writes) this.addWrite(write, change);
    return 'committed';
  }

  private addWrite({ entry, summary, changedResponse, notes = [] }: Write, change: number): void {
    const { id } = entry;
    const response = changedResponse ? entry.response : null;
    this.hasClaims ||= entry.state === 'sent';
    this.writes.push({
      change,
      id,
      key: entry.key,
      revision: entry.revision,
      attempt: entry.attempt,
      state: entry.state,
      listed: entry.listed,
      sent_at: entry.sentAt,
      expires_at: Math.ceil(entry.expiresAt),
      fingerprint: entry.fingerprint,
      credential: entry.credential,
      code: entry.code,
      made: entry.made,
      poll: entry.poll,
      summary,
      sealed_from: response ? this.sealedBytes + 1 : undefined,
      sealed_length: response?.length,
    });
    if (response) {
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
