import Database, { type Statement } from 'better-sqlite3';
import type { Loss } from '../../ledger/entry.ts';
import { STORE_FULL, type Usage } from '../backend.ts';
import { olderStore } from '../faults.ts';
import { LAST_LOSS } from '../loss.ts';
import type { ReadBatch } from '../read-batcher.ts';
import type { SqlValue } from '../search.ts';
import { READ_COLUMNS } from '../sql.ts';
import type { MarkOwner } from '../store.ts';
import { type Stamp, momentIn } from './progress.ts';
import { MIGRATIONS, formatOf } from './schema.ts';
import { type WriterOptions, meterOf, walBytes } from './writer.ts';

const MAX_CACHED_STATEMENTS = 16;

interface Prepared {
  statement: Statement<[SqlValue[]], string>;
  /** Which value each parameter takes. */
  places: number[];
}

/** Lists cross threads faster than objects. The fields are those of `READ_FIELDS`. */
export type EntryValues = [key: string, sealed: Uint8Array | null, ...fields: unknown[]];

export interface Rows {
  rows: EntryValues[];
  marked: number[];
  /** Read only with entries. A command may have marked it, and moved the ids on. */
  loss: (Loss & { lastId: number }) | undefined;
}

/** Every read of an open store. In WAL mode none waits for a sync, so a proxy gives them a thread of their own. */
export class Reader {
  private readonly database: Database.Database;
  private readonly sql;
  /** By their text. */
  private readonly statements = new Map<string, Prepared>();

  constructor(private readonly options: WriterOptions) {
    const database = new Database(options.file, { fileMustExist: true, timeout: 2000 });
    this.database = database;
    try {
      if (formatOf(database) < MIGRATIONS.length) throw olderStore();
      database.pragma('synchronous = FULL');
      // Each commit of the writer empties this cache, so a large one only costs time.
      database.pragma('cache_size = -512');
      // A container may have no folder to sort in.
      database.pragma('temp_store = MEMORY');
      const markExpiry = (owner: MarkOwner): Statement<[string], number> =>
        database.prepare<[string], number>(`SELECT expires_at FROM ${owner}_marks WHERE key = unhex(?)`).pluck();
      this.sql = {
        begin: database.prepare('BEGIN'),
        // Not COMMIT, which throws again whatever a read has thrown.
        end: database.prepare('ROLLBACK'),
        entries: database
          .prepare<[string], EntryValues>(
            `SELECT lower(hex(key)), sealed, ${READ_COLUMNS} FROM entries LEFT JOIN responses USING (id) WHERE key = unhex(?)`,
          )
          .raw(),
        lastLoss: database.prepare<[], Loss>(LAST_LOSS),
        lastId: database.prepare<[], number>('SELECT last_id FROM progress').pluck(),
        markExpiry: { advice: markExpiry('advice'), request: markExpiry('request') },
      };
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
    const { begin, end, entries, lastLoss, lastId, markExpiry } = this.sql;
    begin.run();
    try {
      const loss = entryKeys.length > 0 ? lastLoss.get() : undefined;
      return {
        rows: entryKeys.flatMap((key) => entries.all(key)),
        marked: markKeys.flatMap((key, index) =>
          (markExpiry[isOfRequest[index] ? 'request' : 'advice'].get(key) ?? 0) > nowMs ? index : [],
        ),
        loss: loss && { ...loss, lastId: lastId.get() ?? 0 },
      };
    } finally {
      if (this.database.inTransaction) end.run();
    }
  }

  usage(): Usage {
    const { bytes, room } = meterOf(this.database, this.options.maxBytes)();
    return { bytes, walBytes: walBytes(this.options.file), fault: room.advices ? undefined : STORE_FULL };
  }

  /** The rows as JSON, which is several times quicker to make and to send than values are. */
  select(text: string, values: SqlValue[]): string {
    if (this.statements.size > MAX_CACHED_STATEMENTS) this.statements.clear();
    const prepared = this.statements.get(text) ?? this.prepareAsJson(text);
    this.statements.set(text, prepared);
    return prepared.statement.get(prepared.places.map((place) => values[place] ?? null)) ?? '[]';
  }

  close(): void {
    this.database.close();
  }

  private prepareAsJson(text: string): Prepared {
    const query = text.replace(/\$\d+/g, '?');
    const members = this.database
      .prepare(query)
      .columns()
      .map(({ name }) => `'${name}', "${name}"`);
    const json = `SELECT json_group_array(json_object(${members.join()})) FROM (${query})`;
    return {
      statement: this.database.prepare<[SqlValue[]], string>(json).pluck(),
      places: Array.from(text.matchAll(/\$(\d+)/g), ([, number]) => Number(number) - 1),
    };
  }
}
