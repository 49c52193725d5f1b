import { maskCardNumbers } from '../ledger/card-numbers.ts';
import { printable } from './formats.ts';
import type { Justification } from './resolve.ts';

/** A sentence for each text that the audit trail does not keep as it was typed (U5). */
export function describeMasking({ reason, actor }: Justification, file?: string): string[] {
  return Object.entries({ reason, name: actor.by, "file's name": file }).flatMap(([what, typed = '']) => {
    const kept = maskCardNumbers(typed);
    if (kept === typed) return [];
    return `The ${what} seems to hold a card number, which is masked in the audit trail: "${printable(kept.trim())}"`;
  });
}
