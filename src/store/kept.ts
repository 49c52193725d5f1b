import type { Coverage, DeliverySettings, WholeSale } from '../ledger/delivery.ts';
import type { Loss } from '../ledger/entry.ts';
import { namesOfSale, terminalOf } from '../ledger/sale.ts';
import type { Backend } from './backend.ts';
import type { SaleMark } from './commit.ts';
import { LAST_LOSS } from './loss.ts';
import { Sales } from './sales.ts';
import { type EntryRow, Search, idsAsJson } from './search.ts';
import { jsonParameter } from './sql.ts';

/** A proxy writes this every few seconds. Commands learn its settings from it, and proxies a gap. */
export interface Heartbeat extends DeliverySettings {
  /** On the store's clock, and as a date. */
  at: number;
  on: number;
  observes: boolean;
}

/** A row for each, so that a replica with delivery off hides neither a gap nor one that delivers. */
const [DELIVERING, NOT_DELIVERING] = [1, 2];

const MARKS_SWEPT_AT_ONCE = 5000;
const NOTED_AT_ONCE = 1000;
const TEXT = '(item.value ->> 0)';

/** Reads kept advices, and all that bears on their delivery. They are written with their entries. */
export class KeptAdvices {
  private readonly search: Search;

  constructor(private readonly backend: Backend) {
    this.search = new Search(backend);
  }

  entries(): AsyncIterable<EntryRow[]> {
    return this.search.entries({ isKept: true });
  }

  async entry(id: number): Promise<EntryRow | undefined> {
    return (await this.search.byIds([id]))[0];
  }

  async sealed(id: number): Promise<Buffer | undefined> {
    const { backend } = this;
    const statement = `SELECT ${backend.dialect.asHex('sealed')} AS hex FROM kept_advices WHERE id = $1`;
    const [row] = await backend.select<{ hex: string }>(statement, [id]);
    return row && Buffer.from(row.hex, 'hex');
  }

  /** That of the proxies with delivery on. */
  heartbeat(): Promise<Heartbeat | undefined> {
    return this.heartbeatBy(`WHERE id = ${DELIVERING}`);
  }

  latestHeartbeat(): Promise<Heartbeat | undefined> {
    return this.heartbeatBy('ORDER BY seen_at DESC');
  }

  private async heartbeatBy(choice: string): Promise<Heartbeat | undefined> {
    const [row] = await this.backend.select<Omit<Heartbeat, 'observes'> & { observes: number }>(
      `SELECT seen_at AS "at", seen_on AS "on", mode, after_ms AS "afterMs", observes FROM heartbeat ${choice}`,
    );
    return row && { ...row, observes: row.observes === 1 };
  }

  /** Says that delivery is off. */
  async removeHeartbeat(): Promise<void> {
    await this.backend.execute(`DELETE FROM heartbeat WHERE id = ${DELIVERING} RETURNING id`, []);
  }

  async setHeartbeat({ at, on, mode, afterMs, observes }: Heartbeat): Promise<void> {
    await this.backend.execute(
      `INSERT INTO heartbeat VALUES (${mode === 'off' ? NOT_DELIVERING : DELIVERING}, $1, $2, $3, $4, $5) ON CONFLICT (id)
       DO UPDATE SET seen_at = $1, seen_on = $2, mode = $3, after_ms = $4, observes = $5 RETURNING id`,
      [at, on, mode, Math.ceil(afterMs), Number(observes)],
    );
  }

  /** For the terminals of these entries. */
  async coverage(rows: readonly EntryRow[]): Promise<Coverage> {
    const { backend } = this;
    const terminals = [...new Set(rows.map(terminalOf))].map((terminal) => [terminal]);
    // The batches come first: one that is found to be over has left its marks by then.
    const batches = await backend.select<{ poi: string; at: number }>(
      `SELECT poi, read_at AS "at" FROM ${backend.dialect.jsonItems('$1')} AS item CROSS JOIN last_batches WHERE poi = ${TEXT}`,
      [jsonParameter(terminals)],
    );
    const missed = await backend.select<Pick<SaleMark, 'source'> & { at: number }>(
      `SELECT source, max(seen_at) AS "at" FROM sale_marks WHERE source IN ('gap', 'unread_batch') GROUP BY source`,
    );
    const [lastLoss] = await backend.select<Loss>(LAST_LOSS);
    return {
      lastLoss,
      gapAt: missed.find(({ source }) => source === 'gap')?.at,
      unreadBatchAt: missed.find(({ source }) => source === 'unread_batch')?.at,
      lastBatchAt: new Map(batches.map(({ poi, at }) => [poi, at])),
    };
  }

  async wholeSales(rows: readonly EntryRow[]): Promise<(row: EntryRow) => WholeSale> {
    const { backend } = this;
    const sales = new Sales(this.search);
    const relativesOf = await sales.relativesOf(rows);
    const batchRowsOf = await sales.batchRows(rows.flatMap((row) => [row, ...relativesOf(row).advice]));
    const marks = await backend.select<Pick<SaleMark, 'source' | 'name'> & { at: number }>(
      `SELECT source, name, seen_at AS "at" FROM ${backend.dialect.jsonItems('$1')} AS item CROSS JOIN sale_marks
       WHERE source IN ('batch', 'cancellation_request') AND name = ${TEXT}`,
      [jsonParameter(rows.flatMap(namesOfSale).map((name) => [name]))],
    );
    const related = rows.flatMap((row) => [row, ...relativesOf(row).advice, ...relativesOf(row).sale]);
    const inFiles = await backend.select<{ id: number; on: number }>(
      `SELECT entry_id AS id, seen_on AS "on" FROM sale_events
       WHERE ${backend.dialect.isAmong('entry_id', '$1')} AND source = 'file'`,
      [idsAsJson(related.map(({ id }) => id))],
    );
    const inFileOn = new Map(inFiles.map(({ id, on }) => [id, on]));
    const markedAt = new Map(marks.map(({ source, name, at }) => [`${source} ${name}`, at]));
    return (row) => {
      const { advice: tries, sale: others } = relativesOf(row);
      const lastAt = (source: SaleMark['source']): number | undefined => {
        const times = namesOfSale(row).flatMap((name) => markedAt.get(`${source} ${name}`) ?? []);
        return times.length > 0 ? Math.max(...times) : undefined;
      };
      const isInBatch = [row, ...tries].some((entry) => batchRowsOf(entry).length > 0);
      const batchAt = lastAt('batch') ?? (isInBatch ? 0 : undefined);
      return { tries, others, batchAt, cancellationAt: lastAt('cancellation_request'), inFileOn };
    };
  }

  /** Notes that a row of the host's file may be each of these entries. That lasts as long as the entry, kept or not. */
  async noteInFile(ids: readonly number[]): Promise<void> {
    const { backend } = this;
    const statement = `INSERT INTO sale_events SELECT id, 'file', '', '', false, 0, CAST($2 AS bigint) FROM entries
      WHERE ${backend.dialect.isAmong('id', '$1')} ORDER BY id
      ON CONFLICT (entry_id, source, type, result) DO UPDATE SET seen_on = excluded.seen_on RETURNING 1`;
    for (let start = 0; start < ids.length; start += NOTED_AT_ONCE)
      await backend.execute(statement, [idsAsJson(ids.slice(start, start + NOTED_AT_ONCE)), backend.dateMs()], 'noted');
  }

  /** Deletes some of the marks from before this time. */
  async sweepMarks(beforeAt: number, source?: SaleMark['source']): Promise<void> {
    const { backend } = this;
    const old = `SELECT source, name FROM sale_marks WHERE seen_at < $1 ${source ? `AND source = '${source}'` : ''}`;
    const values = [Math.floor(beforeAt)];
    if ((await backend.select(`${old} LIMIT 1`, values)).length === 0) return;
    const some = `${old} LIMIT ${MARKS_SWEPT_AT_ONCE} ${backend.dialect.skipLocked}`;
    await backend.execute(`DELETE FROM sale_marks WHERE (source, name) IN (${some}) RETURNING 1`, values);
  }
}
