import { type AuditNote, type Entry, type Kind, Listed, type Loss, isHeld, isListed } from './entry.ts';
import type { Summary } from './summary.ts';

/** What a store must write for one entry. */
export interface Write {
  readonly entry: Entry;
  /** Present for a new entry. */
  summary?: Summary;
  /** A new entry is a further try of an advice that has one already. */
  isRepeat?: boolean;
  /** From the host's response, for a summary that has none. */
  hostTxId?: string;
  changedKey?: true;
  changedResponse?: true;
  notes?: AuditNote[];
}

/** The entries of one match, oldest first, for code that only reads them. */
export interface MatchView {
  readonly entries: readonly Entry[];
  readonly nowMs: number;
}

type Patch = Partial<Omit<Entry, 'id' | 'revision'>>;

/**
 * One match's entries, oldest first, and the changes made to them.
 * Transitions work on it synchronously, and the store commits all of its writes or none.
 */
export class MatchTransaction {
  constructor(
    readonly entries: Entry[],
    readonly nowMs: number,
    readonly nextId: () => number,
    readonly lastLoss?: Loss,
    readonly writes: Write[] = [],
  ) {}

  /** The same transaction, as it is for some of the entries that were read. */
  only(isWanted: (entry: Entry) => boolean): MatchTransaction {
    if (this.entries.every(isWanted)) return this;
    return new MatchTransaction(this.entries.filter(isWanted), this.nowMs, this.nextId, this.lastLoss, this.writes);
  }

  held(): Entry[] {
    return this.entries.filter((entry) => isHeld(entry, this.nowMs));
  }

  find(id: number): Entry | undefined {
    return this.entries.find((entry) => entry.id === id);
  }

  /** The entry of that very attempt, unless a newer attempt has taken it over. */
  sameAttempt({ id, attempt }: Entry): Entry | undefined {
    return this.entries.find((entry) => entry.id === id && entry.attempt === attempt);
  }

  add(entry: Entry, summary: Summary): Entry {
    this.writes.push({ entry, summary, isRepeat: this.entries.length > 0 });
    this.entries.push(entry);
    return entry;
  }

  change(entry: Entry, patch: Patch): void {
    const write = this.writeOf(entry);
    if (patch.response !== undefined && patch.response !== entry.response) write.changedResponse = true;
    if (patch.key !== undefined && patch.key !== entry.key) write.changedKey = true;
    Object.assign(entry, patch);
  }

  learnHostTxId(entry: Entry, hostTxId: string): void {
    this.writeOf(entry).hostTxId = hostTxId;
  }

  note(entry: Entry, note: AuditNote): void {
    (this.writeOf(entry).notes ??= []).push(note);
  }

  /** A match is on the worklist at most once for each kind (U1). */
  list(entry: Entry, kind: Kind): void {
    if (!this.lists(kind)) this.change(entry, { listed: entry.listed | Listed[kind] });
  }

  lists(kind: Kind): boolean {
    return this.entries.some((entry) => isListed(entry, kind));
  }

  unlist(kind: Kind): void {
    for (const entry of this.entries) {
      if (isListed(entry, kind)) this.change(entry, { listed: entry.listed & ~Listed[kind] });
    }
  }

  private writeOf(entry: Entry): Write {
    let write = this.writes.find((candidate) => candidate.entry === entry);
    if (!write) {
      entry.revision += 1;
      write = { entry };
      this.writes.push(write);
    }
    return write;
  }
}
