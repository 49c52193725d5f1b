import Database, { type Statement } from 'better-sqlite3';
import type { SqlReader, SqlValue } from '../search.ts';
import { toStoreError } from './file.ts';

/** For a command or the console. It reads on the calling thread, so it is not for a proxy. */
export class SqliteReader implements SqlReader {
  readonly amountAsNumber = 'CAST(amount AS REAL)';
  private readonly database: Database.Database;
  /** A long job repeats one statement. */
  private last: { text: string; statement: Statement<[SqlValue[]]>; places: number[] } | undefined;

  constructor(file: string) {
    this.database = new Database(file, { fileMustExist: true });
    // A container may have no folder to sort in.
    this.database.pragma('temp_store = MEMORY');
  }

  async select<Row>(text: string, values: SqlValue[] = []): Promise<Row[]> {
    try {
      if (this.last?.text !== text) {
        const places = Array.from(text.matchAll(/\$(\d+)/g), ([, number]) => Number(number) - 1);
        this.last = { text, statement: this.database.prepare<[SqlValue[]]>(text.replace(/\$\d+/g, '?')), places };
      }
      return this.last.statement.all(this.last.places.map((place) => values[place] ?? null)) as Row[];
    } catch (error) {
      throw toStoreError(error);
    }
  }

  async close(): Promise<void> {
    this.database.close();
  }
}
