import { COUNTERS } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/incoming-record.ts';
import type { Write } from '../../ledger/match-transaction.ts';
import { SUMMARY_FIELDS } from '../../ledger/summary.ts';
import { type Change, type MatchVersion, takesRoom } from '../backend.ts';
import { ENTRY_FIELDS, listOf, soldOn } from '../columns.ts';

/** A change as statements with their parameters. Lists cross to the writer's thread far faster than objects do. */

const SET = `${listOf(ENTRY_FIELDS, (column) => `${column} = ?`)}, changed_on = ?`;

export const STATEMENTS = {
  insert: `INSERT INTO entries (${listOf(ENTRY_FIELDS)}, changed_on, id, key, arrived_on, sold_on, is_repeat,
      ${listOf(SUMMARY_FIELDS)}, ${listOf(COUNTERS)})
    VALUES (${listOf(ENTRY_FIELDS, () => '?')}, ?, ?, unhex(?), ?, ?, ?, ${listOf(SUMMARY_FIELDS, () => '?')},
      ${listOf(COUNTERS, () => '0')})`,
  update: `UPDATE entries SET ${SET} WHERE id = ?`,
  updateWithHostTxId: `UPDATE entries SET ${SET}, host_tx_id = ? WHERE id = ?`,
  retry: 'UPDATE entries SET retried_on = ? WHERE id = ? AND attempt <> ?',
  rekey: 'UPDATE entries SET key = unhex(?) WHERE id = ?',
  respond: 'INSERT OR REPLACE INTO responses VALUES (?, ?, ?)',
  dropResponse: 'DELETE FROM responses WHERE id = ?',
  note: 'INSERT INTO audit VALUES (?, ?, ?, ?, ?)',
};

type Parameter = string | number | Buffer | null;
export type Step = [statement: keyof typeof STATEMENTS, parameters: Parameter[]];
export type ChangeSteps = [keys: Keys, version: MatchVersion, takesRoom: boolean, steps: Step[]];

export function stepsOf(change: Change, wallMs: number): ChangeSteps {
  const steps: Step[] = [];
  for (const write of change.writes) addSteps(steps, write, wallMs);
  return [change.keys, change.version, takesRoom(change), steps];
}

function addSteps(steps: Step[], write: Write, wallMs: number): void {
  const { entry, summary, isRepeat, hostTxId, changedKey, changedResponse, notes } = write;
  const { id, key, expiresAt } = entry;
  const row: Parameter[] = ENTRY_FIELDS.map((field) => {
    const value = entry[field];
    return typeof value === 'boolean' ? Number(value) : value;
  });
  if (hostTxId) row.push(wallMs, hostTxId, id);
  else row.push(wallMs, id);
  if (summary)
    row.push(
      key,
      wallMs,
      soldOn(summary),
      isRepeat ? 1 : null,
      ...SUMMARY_FIELDS.map((field) => summary[field] ?? null),
    );
  if (entry.attempt !== id) steps.push(['retry', [wallMs, id, entry.attempt]]);
  steps.push([summary ? 'insert' : hostTxId ? 'updateWithHostTxId' : 'update', row]);
  if (changedKey) steps.push(['rekey', [key, id]]);
  if (changedResponse)
    steps.push(entry.response ? ['respond', [id, expiresAt, entry.response]] : ['dropResponse', [id]]);
  for (const { action, by, reason } of notes ?? []) steps.push(['note', [id, wallMs, action, by, reason]]);
}
