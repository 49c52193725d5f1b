import type { SqlReader, SqlValue } from '../search.ts';
import { Connection, LONG_QUERY } from './connection.ts';

export class PostgresReader implements SqlReader {
  readonly amountAsNumber = "CASE WHEN amount ~ '^[0-9]+([.][0-9]*)?$' THEN CAST(amount AS numeric) ELSE 0 END";
  private readonly connection: Connection;

  constructor(url: string) {
    this.connection = new Connection(url, LONG_QUERY);
  }

  select<Row>(statement: string, values?: SqlValue[]): Promise<Row[]> {
    return this.connection.query(statement, values);
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}
