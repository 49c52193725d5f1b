import { NO_BATCH_RESULT } from '../ledger/doubles.ts';
import { canonicalTime, plainNumber } from '../ledger/summary.ts';
import type { BatchItem } from '../protocols/protocol.ts';

export type DataSet = Extract<BatchItem, { kind: 'data_set' }>;
type Result = Extract<BatchItem, { kind: 'result' }>;

/** Where an entry stands in its batch, and its `TxId`. */
export type BatchPosition = Omit<Result, 'kind' | 'code'>;

/** What a batch's response says of each entry. Where that is in doubt, the host may have booked it (M3). */
export class BatchResults {
  private readonly dataSets: DataSet[] = [];
  /** The entries that were rejected or suspended. */
  private readonly exceptions = new Map<string, Result[]>();

  add(item: BatchItem): void {
    if (item.kind === 'data_set') this.dataSets.push(item);
    else if (item.kind === 'result' && !this.exceptions.get(keyOf(item))?.push(item))
      this.exceptions.set(keyOf(item), [item]);
  }

  /** `pages` have the entries that matter of a batch with these data sets. */
  for(asked: readonly DataSet[], pages: Iterable<BatchPosition[]>): (entry: BatchPosition) => string {
    const answering = this.pair(asked);
    const named = (entry: BatchPosition, txRef = entry.txRef): Result[] =>
      this.exceptions.get(keyOf({ dataSet: answering[entry.dataSet] ?? -1, txRef })) ?? [];
    // A sale and its reversal have one TxId, so a result that has the number of one is not the other's.
    const numbered = new Set<Result>();
    for (const page of this.exceptions.size > 0 ? pages : [])
      for (const entry of page) for (const result of named(entry)) if (hasNumberOf(entry, result)) numbered.add(result);
    return (entry) => {
      const dataSet = answering[entry.dataSet];
      if (dataSet === undefined) return NO_BATCH_RESULT;
      const hasItsTime = (result: Result): boolean =>
        !numbered.has(result) && canonicalTime(result.txTime ?? '') === canonicalTime(entry.txTime ?? '');
      const own =
        [...named(entry), ...named(entry, null)].find((result) => hasNumberOf(entry, result)) ??
        named(entry).find(hasItsTime);
      const { code } = this.dataSets[dataSet] ?? {};
      return own?.code ?? (code === 'PART' ? 'APPR' : code) ?? NO_BATCH_RESULT;
    };
  }

  /** For each data set of the batch, the response's: by its whole id, by its name, or as the only one. */
  private pair(asked: readonly DataSet[]): (number | undefined)[] {
    const ways = [({ id }: DataSet) => id, ({ name }: DataSet) => name, () => ''].map((nameOf) => {
      const [own, answers] = [asked, this.dataSets].map((dataSets) => uniqueIndexes(dataSets.map(nameOf)));
      return (dataSet: DataSet) =>
        own?.get(nameOf(dataSet)) === undefined ? undefined : answers?.get(nameOf(dataSet));
    });
    return asked.map((dataSet) => ways.map((way) => way(dataSet)).find((place) => place !== undefined));
  }
}

function hasNumberOf(entry: BatchPosition, { number }: Result): boolean {
  return number !== null && number === entry.number;
}

function keyOf({ dataSet, txRef }: Pick<Result, 'dataSet' | 'txRef'>): string {
  return `${dataSet}\0${txRef === null ? '' : plainNumber(txRef)}`;
}

function uniqueIndexes(names: string[]): Map<string, number | undefined> {
  const places = new Map<string, number | undefined>();
  names.forEach((name, place) => places.set(name, places.has(name) ? undefined : place));
  return places;
}
