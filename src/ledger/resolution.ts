import { type AuditNote, type Entry, KINDS, Listed, NEVER, isListed } from './entry.ts';
import type { Folio } from './folio.ts';
import { answer, forget } from './transitions.ts';

/** What an operator, or a status call, says of an entry on the worklist (U2). */
export type Resolution =
  { action: 'processed'; code: string; retentionMs: number } | { action: 'not_processed' } | { action: 'close' };

/** Why the resolution does not fit the entry, if it does not. */
export function objectionTo({ action }: Resolution, entry: Entry | undefined): string | undefined {
  if (!entry || entry.listed === 0) return 'is not on the worklist';
  const kinds = KINDS.filter((kind) => isListed(entry, kind)).join(' and ');
  if (action === 'close')
    return entry.listed === Listed.unknown
      ? 'is unknown, so it must be resolved as processed or not processed'
      : undefined;
  return isListed(entry, 'unknown') ? undefined : `is ${kinds}, so it can only be closed`;
}

/** One line of the worklist stands for every unknown try of its match, so all of them are resolved together. */
export function resolve(
  folio: Folio,
  entry: Entry,
  resolution: Resolution,
  signature: Omit<AuditNote, 'action'>,
): void {
  folio.note(entry, { action: resolution.action, ...signature });
  if (resolution.action === 'close') return folio.change(entry, { listed: entry.listed & Listed.unknown });

  // The listed entry last, so that it is the one that stays in view if it is now undelivered.
  const others = folio.entries.filter((other) => other !== entry && other.state === 'unknown');
  for (const unknown of [...others, entry]) {
    const hasNoEnd = unknown.expiresAt === NEVER;
    if (resolution.action === 'not_processed') forget(folio, unknown, 'released', () => true);
    else
      answer(folio, unknown, {
        code: resolution.code,
        response: null,
        expiresAt: hasNoEnd ? folio.nowMs + resolution.retentionMs : undefined,
      });
  }
}
