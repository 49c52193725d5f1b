import { SUMMARY_FIELDS } from '../../ledger/entry.ts';
import type { Write } from '../../ledger/folio.ts';
import type { Keys } from '../../ledger/store.ts';
import { type Change, takesRoom } from '../backend.ts';

/** A change as statements with their parameters. Lists cross to the writer's thread far faster than objects do. */

export const STATEMENTS = {
  insert: `INSERT INTO entries (revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made,
      poll, changed_on, id, key, arrived_on, poi, initiator, function, xchg_id, tx_ref, tx_time, amount, currency)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, unhex(?), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
  update: `UPDATE entries SET revision = ?, attempt = ?, state = ?, listed = ?, sent_at = ?, expires_at = ?, fingerprint = ?,
    credential = ?, code = ?, made = ?, poll = ?, changed_on = ? WHERE id = ?`,
  rekey: 'UPDATE entries SET key = unhex(?) WHERE id = ?',
  respond: 'INSERT OR REPLACE INTO responses VALUES (?, ?, ?)',
  note: 'INSERT INTO audit VALUES (?, ?, ?, ?, ?)',
};

type Parameter = string | number | Buffer | null;
export type Step = [statement: keyof typeof STATEMENTS, parameters: Parameter[]];
export type Steps = [keys: Keys, revisions: number, lastAttempt: number, takesRoom: boolean, steps: Step[]];

export function stepsOf(change: Change, wallMs: number): Steps {
  const steps: Step[] = [];
  for (const write of change.writes) addSteps(steps, write, wallMs);
  return [change.keys, change.revisions, change.lastAttempt, takesRoom(change), steps];
}

function addSteps(steps: Step[], { entry, summary, changedKey, changedResponse, notes }: Write, wallMs: number): void {
  const { id, key, expiresAt } = entry;
  const row = [
    entry.revision,
    entry.attempt,
    entry.state,
    entry.listed,
    entry.sentAt,
    expiresAt,
    entry.fingerprint,
    entry.credential,
    entry.code,
    Number(entry.made),
    entry.poll,
    wallMs,
    id,
  ];
  if (summary) row.push(key, wallMs, ...SUMMARY_FIELDS.slice(0, -1).map((field) => summary[field]));
  steps.push([summary ? 'insert' : 'update', row]);
  if (changedKey) steps.push(['rekey', [key, id]]);
  if (changedResponse && entry.response) steps.push(['respond', [id, expiresAt, entry.response]]);
  for (const { action, by, reason } of notes ?? []) steps.push(['note', [id, wallMs, action, by, reason]]);
}
