import type { BatchEntry } from '../ledger/doubles.ts';
import { isHostTxId, isSameSale, originalOf } from '../ledger/sale.ts';
import { type Summary, canonicalTime, isSameAdvice } from '../ledger/summary.ts';
import { soldOn } from './backend.ts';
import { type EntryRow, type Search, idsAsJson, plainId, plainIdOf } from './search.ts';
import { jsonParameter } from './sql.ts';

/** Finds the entries of an advice and of a sale. The indexes only offer candidates, and the ledger decides. */

/** A stored entry, or what a batch says. */
type Wanted = Summary & { id?: number; key?: string | null };

/** No real sale has more under one name, and a terminal that repeats one name must not make every look-up slow. */
const MAX_UNDER_ONE_NAME = 200;
const WANTED_AT_ONCE = 500;

const SOLD_ON = 'coalesce(sold_on, 0)';
const [NAME, TERMINAL, TIME, MOMENT, WRITTEN_TIME] = [1, 2, 3, 4, 5].map((place) => `(item.value ->> ${place})`);

/** Each has an index, in which the terminal comes second. */
const LOOK_UPS = {
  reference: `${plainIdOf('tx_ref')} = ${NAME} AND ${SOLD_ON} IN (0, CAST(${MOMENT} AS bigint))
    AND (sold_on IS NOT NULL OR coalesce(tx_time, '') IN (${TIME}, ${WRITTEN_TIME}))`,
  originalRef: `original_ref IS NOT NULL AND ${plainIdOf('original_ref')} = ${NAME} AND original_time = ${TIME}`,
  hostTxId: `host_tx_id = ${NAME}`,
  originalHostTxId: `original_host_tx_id = ${NAME}`,
};

export interface Relatives {
  /** The other entries of its advice. */
  advice: EntryRow[];
  /** The entries of the other advices of its sale. */
  sale: EntryRow[];
}

export class Sales {
  constructor(private readonly search: Search) {}

  /** Oldest first. */
  async relativesOf(rows: readonly EntryRow[]): Promise<(row: { id: number }) => Relatives> {
    const candidates = await this.candidatesFor(rows);
    const found = new Map<number, Relatives>();
    rows.forEach((row, place) => {
      const relatives: Relatives = { advice: [], sale: [] };
      for (const other of candidates[place] ?? []) {
        if (isSameAdvice(row, other)) relatives.advice.push(other);
        else if (isSameSale(row, other)) relatives.sale.push(other);
      }
      found.set(row.id, relatives);
    });
    return ({ id }) => found.get(id) ?? { advice: [], sale: [] };
  }

  /** For each entry of a batch, the stored entries of its sale. */
  async storedFor(batchEntries: readonly Summary[]): Promise<EntryRow[][]> {
    const candidates = await this.candidatesFor(batchEntries);
    return batchEntries.map((wanted, place) => (candidates[place] ?? []).filter((row) => isSameSale(wanted, row)));
  }

  /** What batches have said of each of these entries, oldest first. */
  async batchRows(entries: readonly { id: number }[]): Promise<(row: { id: number }) => BatchEntry[]> {
    const { reader } = this.search;
    const rows = await reader.select<BatchEntry>(
      `SELECT entry_id AS "entryId", seen_on AS "seenOn", type, result, doubles, fit FROM sale_events
       WHERE ${reader.dialect.isAmong('entry_id', '$1')} AND source = 'batch' ORDER BY seen_on`,
      [idsAsJson(entries.map(({ id }) => id))],
    );
    const found = new Map<number, BatchEntry[]>();
    for (const row of rows) if (!found.get(row.entryId)?.push(row)) found.set(row.entryId, [row]);
    return ({ id }) => found.get(id) ?? [];
  }

  /** Those that share their terminal, reference and time with another, or are in a batch. It is asked of every advice. */
  async mayBeDoubled(ids: readonly number[]): Promise<number[]> {
    const { reader } = this.search;
    const hasNamesake = (terminal: string): string =>
      `EXISTS (SELECT 1 FROM entries WHERE ${plainIdOf('tx_ref')} = ${plainIdOf('own.tx_ref')}
         AND ${plainIdOf('poi')} ${terminal} AND ${SOLD_ON} = coalesce(own.sold_on, 0) AND id <> own.id)`;
    const rows = await reader.select<{ id: number }>(
      `SELECT own.id FROM entries AS own WHERE ${reader.dialect.isAmong('own.id', '$1')} AND own.type IS NOT NULL AND (
         CASE WHEN own.poi IS NULL THEN ${hasNamesake('IS NULL')} ELSE ${hasNamesake(`= ${plainIdOf('own.poi')}`)} END
         OR (SELECT count(*) FROM sale_events WHERE entry_id = own.id AND source = 'batch') > 0
       )`,
      [idsAsJson(ids)],
    );
    return rows.map(({ id }) => id);
  }

  /** The newest entries, and the newest that a batch may double. */
  async latest(count: number): Promise<number[]> {
    const rows = await this.search.reader.select<{ id: number }>(
      `SELECT id FROM (SELECT id FROM entries ORDER BY id DESC LIMIT ${count}) AS newest UNION ALL
       SELECT id FROM (SELECT entry_id AS id FROM sale_events WHERE doubles ORDER BY seen_on DESC LIMIT ${count}) AS batched`,
    );
    return rows.map(({ id }) => id);
  }

  private async candidatesFor(wanted: readonly Wanted[]): Promise<EntryRow[][]> {
    const ids: number[][] = [];
    for (let start = 0; start < wanted.length; start += WANTED_AT_ONCE)
      ids.push(...(await this.candidateIds(wanted.slice(start, start + WANTED_AT_ONCE))));
    const rows = new Map((await this.search.byIds([...new Set(ids.flat())])).map((row) => [row.id, row]));
    return ids.map((own) => own.flatMap((id) => rows.get(id) ?? []).sort(byArrival));
  }

  private async candidateIds(wanted: readonly Wanted[]): Promise<number[][]> {
    const { reader } = this.search;
    const lookUps = new Map<string, unknown[][]>();
    wanted.forEach((summary, place) => {
      const add = (test: string, ...values: unknown[]): void => {
        if (!lookUps.get(test)?.push([place, ...values])) lookUps.set(test, [[place, ...values]]);
      };
      if (summary.key) add(`key = ${reader.dialect.keyFromHex(`${NAME}`)}`, summary.key);
      const terminal = summary.poi === null ? null : plainId(summary.poi);
      const isTerminal = `${plainIdOf('poi')} ${terminal === null ? 'IS NULL' : `= ${TERMINAL}`}`;
      for (const [lookUp, name, ...time] of lookUpsFor(summary))
        add(`${LOOK_UPS[lookUp]} AND ${isTerminal}`, name, terminal, ...time);
    });
    const found = wanted.map(() => new Set<number>());
    if (lookUps.size === 0) return found.map(() => []);
    const selects = [...lookUps.keys()].map(
      (test, index) => `SELECT CAST(item.value ->> 0 AS integer) AS place, (
         SELECT string_agg(CAST(id AS text), ',') FROM (SELECT id FROM entries WHERE ${test} LIMIT ${MAX_UNDER_ONE_NAME}) AS few
       ) AS ids FROM ${reader.dialect.jsonItems(`$${index + 1}`)} AS item`,
    );
    const rows = await reader.select<{ place: number; ids: string }>(
      `SELECT * FROM (${selects.join(' UNION ALL ')}) AS found WHERE ids IS NOT NULL`,
      [...lookUps.values()].map((items) => jsonParameter(items)),
    );
    for (const { place, ids } of rows) for (const id of ids.split(',')) found[place]?.add(Number(id));
    return found.map((ids, place) => [...ids].filter((id) => id !== wanted[place]?.id));
  }
}

function lookUpsFor(summary: Summary): [keyof typeof LOOK_UPS, ...unknown[]][] {
  const lookUps: [keyof typeof LOOK_UPS, ...unknown[]][] = [];
  for (const { txRef, txTime, hostTxId } of [summary, originalOf(summary)]) {
    if (isHostTxId(hostTxId)) lookUps.push(['originalHostTxId', hostTxId]);
    if (txRef === null) continue;
    const values = [plainId(txRef), canonicalTime(txTime ?? ''), soldOn({ txTime }) ?? 0, txTime ?? ''];
    lookUps.push(['reference', ...values], ['originalRef', ...values.slice(0, 2)]);
  }
  // Two that have the host's id for their own are not linked by it, since it may be a whole order's.
  if (isHostTxId(summary.originalHostTxId)) lookUps.push(['hostTxId', summary.originalHostTxId]);
  return lookUps;
}

export function byArrival(one: EntryRow, other: EntryRow): number {
  return one.arrivedAt - other.arrivedAt || one.id - other.id;
}
