import type { Entry, Loss } from '../../ledger/entry.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { ReadBatch, ReadResult } from '../read-batcher.ts';
import { StoreError } from '../store.ts';
import type { Connection } from './connection.ts';
import { KEY_IS_MISSING, type Lease } from './lease.ts';

/** Each read brings one id. These are for a rule that takes more. */
const SPARE_IDS = 32;

/** A read writes nothing that it must wait for: the commit that uses an id makes the sequence durable. */
const READ = 'SET LOCAL synchronous_commit = off; SELECT read_batch($1, $2, $3, $4, $5, $6, $7) AS reading';

type EntryRow = Omit<Entry, 'key' | 'response'> & { key: string; response: string | null };

interface Reading {
  nowMs: number;
  /** False while another replica may write what this one cannot find. */
  keysFit: boolean;
  lastLoss: Loss | null;
  ids: number[];
  entries: EntryRow[] | null;
  /** Positions among the keys of marks that were asked for. */
  marked: number[] | null;
}

/** Reads a batch in one statement, which also brings the time and new ids. */
export class Reader {
  lastLoss: Loss | undefined;
  private clockOffsetMs: number;
  private ids: number[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly lease: Lease,
    private readonly clock: Clock,
    databaseNowMs: number,
  ) {
    this.clockOffsetMs = databaseNowMs - clock.monotonicMs();
  }

  nowMs(): number {
    return Math.floor(this.clockOffsetMs + this.clock.monotonicMs());
  }

  /**
   * It was drawn after the entries were read, so it is above all of their attempts. A block kept from earlier
   * could be below, and a match that lost one entry and gained another could then look unchanged.
   */
  nextId(): number {
    const id = this.ids.shift();
    if (id === undefined) throw new StoreError('one step of the store took too many ids');
    return id;
  }

  async read({ matchCount, entryKeys, markKeys, isOfRequest }: ReadBatch): Promise<ReadResult> {
    try {
      if (matchCount > 0) await this.lease.confirm();
      const { reading } = await this.connection.row<{ reading: Reading }>(READ, [
        this.lease.replica,
        this.lease.lastCommit,
        `{${entryKeys.join()}}`,
        `{${markKeys.join()}}`,
        `{${isOfRequest.join()}}`,
        matchCount + Math.max(0, SPARE_IDS - this.ids.length),
        this.lease.fingerprints,
      ]);
      this.clockOffsetMs = reading.nowMs - this.clock.monotonicMs();
      // Ids from before a loss may have been given out again.
      if (reading.lastLoss?.at !== this.lastLoss?.at) this.ids = [];
      this.lastLoss = reading.lastLoss ?? undefined;
      this.ids = [...reading.ids, ...this.ids.slice(0, SPARE_IDS)];
      return {
        entries: (reading.entries ?? []).map(entryOf),
        marked: reading.marked ?? [],
        incomplete: reading.keysFit ? undefined : KEY_IS_MISSING,
      };
    } catch (error) {
      // A database that crashed may hand these out again.
      this.ids = [];
      throw error;
    }
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}

function entryOf(row: EntryRow): Entry {
  return { ...row, response: row.response === null ? null : Buffer.from(row.response, 'hex') };
}
