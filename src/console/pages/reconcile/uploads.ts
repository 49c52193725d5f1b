import type { FileSource } from '../../../operations/reconcile/csv-file.ts';
import type { Reconciliation } from '../../../operations/reconcile/reconciliation.ts';
import type { Clock, Timer } from '../../../runtime/clock.ts';
import { type Session, randomId } from '../../access/sessions.ts';
import type { Typed } from '../../form.ts';

export const MAX_UPLOAD_MIB = 64;
export const MAX_UPLOAD_BYTES = MAX_UPLOAD_MIB * 2 ** 20;
export const KEPT_MINUTES = 30;
/** Of everyone together. Past either, the file that was used longest ago makes way. */
const MAX_KEPT_BYTES = 1.5 * MAX_UPLOAD_BYTES;
const MAX_KEPT_FILES = 32;

export interface Comparison {
  /** So that a confirmation applies the findings that it showed, and not those of another tab. */
  id: string;
  result: Reconciliation;
  /** Once it has been applied. */
  run?: number;
}

export interface Upload {
  readonly id: string;
  readonly source: FileSource;
  readonly bytes: number;
  /** The form of columns, as it was last sent. */
  choices: Typed;
  comparison?: Comparison | undefined;
}

/** One file for each session. They stay in memory, since a host's file may hold card numbers. */
export class Uploads {
  private readonly kept = new Map<Session, { upload: Upload; expiry: Timer }>();

  constructor(private readonly clock: Clock) {}

  add(session: Session, name: string, content: Uint8Array, choices: Typed = {}): Upload {
    this.drop(session);
    let bytes = [...this.kept.values()].reduce((sum, { upload }) => sum + upload.bytes, content.length);
    for (const [other, { upload }] of this.kept) {
      if (bytes <= MAX_KEPT_BYTES && this.kept.size < MAX_KEPT_FILES) break;
      bytes -= upload.bytes;
      this.drop(other);
    }
    return this.keep(session, { id: randomId(), source: { name, chunks: [content] }, bytes: content.length, choices });
  }

  of(session: Session): Upload | undefined {
    const found = this.kept.get(session);
    found?.expiry.cancel();
    this.kept.delete(session);
    return found && this.keep(session, found.upload);
  }

  drop(session: Session): void {
    const found = this.kept.get(session);
    found?.expiry.cancel();
    found?.upload.comparison?.result.close();
    this.kept.delete(session);
  }

  close(): void {
    for (const session of this.kept.keys()) this.drop(session);
  }

  private keep(session: Session, upload: Upload): Upload {
    this.kept.set(session, { upload, expiry: this.clock.after(KEPT_MINUTES * 60_000, () => this.drop(session)) });
    return upload;
  }
}
