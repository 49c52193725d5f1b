import { IN_FLIGHT_STATES, type Write } from '../../ledger/entry.ts';
import { type Batch, type BatchResult, type CommitResult, REMOVED, type Room, soldOn, takesRoom } from '../backend.ts';
import { ENTRY_FIELDS, columnOf, jsonParameter } from '../sql.ts';
import type { Value } from './connection.ts';

const COLUMNS = ENTRY_FIELDS.map((field) => [field, columnOf(field)] as const);

/** A batch as the parameters of `commit_batch` or `commit_whole`, less what can be refused without asking. */
interface PackedBatch extends BatchResult {
  /** Those that both routines have, and those that only one has. */
  first: Value[];
  last: Value[];
  /** Whether it leaves any try in flight. */
  hasClaims: boolean;
}

export function pack(batch: Batch, room: Room): PackedBatch {
  const [seen, rows, notes, marks]: [object[], object[], object[], object[]] = [[], [], [], []];
  // Responses travel as bytes, end to end, rather than as text in the JSON.
  const sealed: Buffer[] = [];
  const taken = new Set<string>();
  let [sealedBytes, droppedMarks, hasClaims] = [0, 0, false];

  const results = batch.changes.map((each, change): CommitResult => {
    const { keys, version, writes } = each;
    if (!room.advices && takesRoom(each)) return 'full';
    // All changes are checked before any is made, so two that reach one match by different keys must not go together.
    if (keys.some((key) => taken.has(key))) return 'stale';
    for (const key of keys) taken.add(key);
    seen.push({ change, keys, version });
    for (const write of writes) {
      const { id, state, response } = write.entry;
      hasClaims ||= IN_FLIGHT_STATES.includes(state);
      rows.push(rowOf(write, change, sealedBytes));
      for (const note of write.notes ?? []) notes.push({ change, id, ...note });
      if (!write.changedResponse || !response) continue;
      sealed.push(response);
      sealedBytes += response.length;
    }
    return 'committed';
  });

  for (const ofRequest of [false, true]) {
    for (const [key, expiresAt] of batch.marks[ofRequest ? 'request' : 'advice']) {
      if (expiresAt === REMOVED) marks.push({ key, of_request: ofRequest });
      else if (!(ofRequest ? room.requestMarks : room.advices)) droppedMarks += 1;
      else marks.push({ key, of_request: ofRequest, expires_at: Math.ceil(expiresAt) });
    }
  }

  const tallies = Array.from(batch.tallies, ([id, counts]) => ({ id, ...counts }));
  const entries = [jsonParameter(seen), jsonParameter(rows), Buffer.concat(sealed, sealedBytes)];
  const first = [...entries, ...[notes, marks, tallies].map(jsonParameter)];
  return { first, last: lastParameters(batch), results, droppedMarks, hasClaims };
}

function rowOf({ entry, summary, isRepeat, hostTxId, changedResponse }: Write, change: number, offset: number): object {
  const { id, key, response } = entry;
  const row: Record<string, unknown> = { change, id, key, summary: summary ?? (hostTxId && { hostTxId }) };
  if (summary) row.sold_on = soldOn(summary);
  if (isRepeat) row.is_repeat = 1;
  for (const [field, column] of COLUMNS) row[column] = entry[field];
  row.expires_at = Math.ceil(entry.expiresAt);
  if (changedResponse && response) Object.assign(row, { sealed_from: offset + 1, sealed_length: response.length });
  else if (changedResponse) row.drops_response = true;
  return row;
}

function lastParameters({ trail, dailyCounts, batchEntries, batchTerminals }: Batch): Value[] {
  if (trail) return [trail.revision, trail.head, trail.mac, jsonParameter(trail.records), trail.firstId];
  const counts = Array.from(dailyCounts, ([name, count]) => ({ name, count }));
  return [counts, batchEntries, batchTerminals.map((poi) => ({ poi }))].map(jsonParameter);
}
