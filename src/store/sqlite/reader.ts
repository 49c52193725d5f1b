import Database, { type Statement } from 'better-sqlite3';
import type { Loss } from '../../ledger/entry.ts';
import type { Usage } from '../backend.ts';
import { olderStore } from '../faults.ts';
import { LAST_LOSS } from '../loss.ts';
import { type Packed, Packer, type Span } from '../packed.ts';
import type { ReadBatch } from '../read-batcher.ts';
import type { SqlValue } from '../search.ts';
import { READ_COLUMNS } from '../sql.ts';
import { numbered, prepareAll } from './file.ts';
import { type Stamp, momentIn } from './progress.ts';
import { MIGRATIONS, formatOf } from './schema.ts';
import { meterOf, walBytes } from './writer.ts';

const MAX_CACHED_STATEMENTS = 16;

const STATEMENTS = {
  begin: 'BEGIN',
  // Not COMMIT, which throws again whatever a read has thrown.
  end: 'ROLLBACK',
  entries: `SELECT lower(hex(key)), sealed, ${READ_COLUMNS} FROM entries LEFT JOIN responses USING (id) WHERE key = unhex(?)`,
  lastLoss: `SELECT loss.*, last_id AS lastId FROM (${LAST_LOSS}) AS loss, progress`,
  adviceMark: 'SELECT 1 FROM advice_marks WHERE key = unhex(?) AND expires_at > ?',
  requestMark: 'SELECT 1 FROM request_marks WHERE key = unhex(?) AND expires_at > ?',
};

/** The fields are those of `READ_FIELDS`. */
export type EntryValues = [key: string, sealed: Span | null, ...fields: unknown[]];

export interface Rows {
  rows: Packed<EntryValues[]>;
  marked: number[];
  /** Read only with entries. A command may have marked it, and moved the ids on. */
  loss: (Loss & { lastId: number }) | undefined;
}

/** Every read of an open store. In WAL mode none waits for a sync, so a proxy gives them a thread of their own. */
export class Reader {
  private readonly database: Database.Database;
  private readonly sql;
  /** By their text. */
  private readonly statements = new Map<string, Statement>();

  constructor(
    file: string,
    private readonly maxBytes: number,
  ) {
    const database = new Database(file, { fileMustExist: true, timeout: 2000 });
    this.database = database;
    try {
      if (formatOf(database) < MIGRATIONS.length) throw olderStore();
      database.pragma('synchronous = FULL');
      // Each commit of the writer empties this cache, so a large one only costs time.
      database.pragma('cache_size = -512');
      // A container may have no folder to sort in.
      database.pragma('temp_store = MEMORY');
      this.sql = prepareAll(database, STATEMENTS);
      this.sql.entries.raw();
    } catch (error) {
      database.close();
      throw error;
    }
  }

  stamp(wallMs: number): Stamp {
    return momentIn(this.database, wallMs);
  }

  /** One transaction, so that each match is read as of one commit. */
  read({ entryKeys, markKeys, isOfRequest }: ReadBatch, nowMs: number): Rows {
    const { begin, end, entries, lastLoss, adviceMark, requestMark } = this.sql;
    begin.run();
    try {
      const packer = new Packer();
      const rows = entryKeys.flatMap((key) => entries.all(key) as unknown[][]);
      for (const row of rows) row[1] &&= packer.add(row[1] as Buffer);
      return {
        loss: entryKeys.length > 0 ? (lastLoss.get() as Rows['loss']) : undefined,
        rows: packer.pack(rows as EntryValues[]),
        marked: markKeys.flatMap((key, at) => ((isOfRequest[at] ? requestMark : adviceMark).get(key, nowMs) ? at : [])),
      };
    } finally {
      if (this.database.inTransaction) end.run();
    }
  }

  usage(): Usage {
    const { bytes, room } = meterOf(this.database, this.maxBytes)();
    return { bytes, walBytes: walBytes(this.database.name), isFull: !room.advices, room };
  }

  /** The rows as JSON, which is several times quicker to make and to send than values are. */
  select(text: string, values: SqlValue[]): string {
    if (this.statements.size > MAX_CACHED_STATEMENTS) this.statements.clear();
    const prepared = this.statements.get(text) ?? this.prepareAsJson(text);
    this.statements.set(text, prepared);
    return prepared.get(numbered(values)) as string;
  }

  close(): void {
    this.database.close();
  }

  private prepareAsJson(query: string): Statement {
    const columns = this.database.prepare(query).columns();
    const members = columns.map(({ name }) => `'${name}', "${name}"`);
    return this.database.prepare(`SELECT json_group_array(json_object(${members.join()})) FROM (${query})`).pluck();
  }
}
