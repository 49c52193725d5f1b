import { maskCardNumbers } from '../ledger/card-numbers.ts';
import { systemUser } from '../runtime/system-user.ts';
import { printable } from './formats.ts';
import { InputError } from './input.ts';

interface Actor {
  /** The signed-in or system user. */
  user: string;
  /** Whom they say that they are, or act for. */
  by?: string | undefined;
}

/** Anyone can set `SUDO_USER`, so it counts only as a claim. */
export function commandActor(by?: string): Actor {
  return { user: systemUser(), by: by?.trim() || process.env.SUDO_USER };
}

const MAX_TEXT = 1000;

export interface Justification {
  actor: Actor;
  reason: string;
}

export function checkJustification({ actor, reason }: Justification): void {
  if (reason.trim() === '') throw new InputError('expected some text, for the audit trail', 'reason');
  if (Math.max(reason.length, actor.by?.length ?? 0) > MAX_TEXT)
    throw new InputError(`a reason or a name may have at most ${MAX_TEXT} characters`);
}

/** A sentence for each text that the audit trail does not keep as it was typed. */
export function describeMasking({ reason, actor }: Justification, file?: string): string[] {
  return Object.entries({ reason, name: actor.by, "file's name": file }).flatMap(([what, typed = '']) => {
    const kept = maskCardNumbers(typed);
    if (kept === typed) return [];
    return `The ${what} seems to hold a card number, which is masked in the audit trail: "${printable(kept.trim())}"`;
  });
}
