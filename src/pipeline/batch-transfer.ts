import { randomUUID } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import pLimit from 'p-limit';
import { NO_BATCH_RESULT } from '../ledger/doubles.ts';
import { captures, fitOf, repeats, terminalOf } from '../ledger/sale.ts';
import { canonicalTime, plainNumber } from '../ledger/summary.ts';
import type { BatchItem, BatchProtocol } from '../protocols/protocol.ts';
import { causeOf } from '../runtime/cause.ts';
import { Sales } from '../store/sales.ts';
import type { BatchCallResult, Copy } from '../transport/handler.ts';
import type { Recorder } from './recorder.ts';

/** Few enough for a commit that advices share. */
const STORED_AT_ONCE = 200;

/** The first entries are looked up last, since an advice that was sent just before the batch may have no entry yet. */
const COMPARED_LAST = 1000;
const COMPARED_AT_ONCE = 100;

/** Its usual state and buffers are many times the size of a page. */
const ZLIB = { level: 1, memLevel: 3, windowBits: 11, chunkSize: 1024 };

/** However many batches come at once, a duplicate check waits behind only one look-up of theirs. */
const inTurn = pLimit(1);

type ReadEntry = Extract<BatchItem, { kind: 'entry' }>;

/** An entry of the batch that is of a stored entry's sale. */
interface Match extends BatchPosition {
  entryId: number;
  type: string;
  doubles: boolean;
  fit: number;
}

/** A batch may have any number, so they wait for its response compressed. As buffers, each would hold on to a larger one. */
class Matches {
  private readonly full: string[] = [];
  private last: Match[] = [];

  push(match: Match): void {
    if (this.last.push(match) < STORED_AT_ONCE) return;
    this.full.push(deflateRawSync(JSON.stringify(this.last), ZLIB).toString('latin1'));
    this.last = [];
  }

  *pages(): Generator<Match[]> {
    for (const page of this.full)
      yield JSON.parse(inflateRawSync(Buffer.from(page, 'latin1'), ZLIB).toString()) as Match[];
    if (this.last.length > 0) yield this.last;
  }
}

/** Reads a copy of one batch transfer and of its response, and notes them on the stored sales that it has (M3). */
export class BatchTransfer {
  private readonly matches = new Matches();
  private readonly first: ReadEntry[] = [];
  private readonly dataSets: DataSet[] = [];
  private readonly terminals = new Set<string>();
  private readonly results = new BatchResults();

  constructor(
    private readonly protocol: BatchProtocol,
    private readonly recorder: Recorder,
  ) {}

  /** Resolves once all is stored, with the reason why the batch could not be read whole, if there is one. */
  async run(request: Copy, result: Promise<BatchCallResult>): Promise<string | undefined> {
    const { recorder } = this;
    // Until it has been read whole it may have any sale, and that stands if the proxy dies first (K2).
    const unread = { source: 'unread_batch', name: randomUUID() } as const;
    recorder.mark(unread);
    void recorder.store.saleMarksWritten();
    const fault = await this.record(request, result);
    if (fault === undefined) recorder.mark({ ...unread, seenAt: null });
    await recorder.store.saleMarksWritten();
    return fault;
  }

  private async record(request: Copy, result: Promise<BatchCallResult>): Promise<string | undefined> {
    const { store, unchecked } = this.recorder;
    const beganAt = store.backend.nowMs();
    store.countToday('batch_transfers');
    const [readFault, mayHave] = await Promise.all([
      this.readRequest(request),
      result.then((it) => this.readReply(it)),
    ]);
    const lookUpFault = await this.compareFirst().catch(causeOf);
    const fault = readFault ?? lookUpFault;
    // A host can do nothing with the start of a batch whose sender broke off.
    if (!mayHave || (request.wasCut && (await result).kind !== 'replied')) return undefined;
    if (fault !== undefined) store.countToday('batch_unreadable');

    const seenOn = store.backend.dateMs();
    const resultOf = this.results.for(this.dataSets, this.matches.pages());
    for (const some of this.matches.pages()) {
      const entries = some.map((match) => ({
        entryId: match.entryId,
        type: match.type,
        doubles: match.doubles,
        fit: match.fit,
        result: resultOf(match),
        seenOn,
      }));
      await store.recordBatch(entries, []);
      for (const { entryId, doubles } of some) if (doubles) unchecked.push(entryId);
    }
    const terminals = fault === undefined ? Array.from(this.terminals, (poi) => ({ poi, beganAt })) : [];
    while (terminals.length > 0) await store.recordBatch([], terminals.splice(-STORED_AT_ONCE));
    return fault;
  }

  private async readRequest(request: Copy): Promise<string | undefined> {
    try {
      for await (const items of this.protocol.read(request, 'request')) await this.add(items);
      return undefined;
    } catch (error) {
      return causeOf(error);
    }
  }

  private async add(items: BatchItem[]): Promise<void> {
    for (const item of items) {
      if (item.kind === 'data_set') this.dataSets.push(item);
      if (item.kind !== 'entry') continue;
      const terminal = terminalOf(item.summary);
      if (terminal !== null) this.terminals.add(terminal);
      this.recorder.markSale('batch', item.summary);
    }
    const entries = items.filter((item) => item.kind === 'entry');
    this.recorder.store.countToday('batch_entries', entries.length);
    if (this.first.length < COMPARED_LAST) this.first.push(...entries);
    else await this.compare(entries);
  }

  private async compareFirst(): Promise<undefined> {
    while (this.first.length > 0) await this.compare(this.first.splice(0, COMPARED_AT_ONCE));
  }

  private async compare(entries: ReadEntry[]): Promise<void> {
    const { store } = this.recorder;
    const stored = await inTurn(() => new Sales(store.search).storedFor(entries.map(({ summary }) => summary)));
    entries.forEach(({ summary, dataSet, number }, index) => {
      const { txRef, txTime, type } = summary;
      const rows = stored[index] ?? [];
      const repeated = rows.filter((row) => repeats(summary, row));
      store.countToday('batch_repeats', Number(repeated.length > 0));
      store.countToday('batch_repeats_of_captures', Number(repeated.some(captures)));
      for (const row of rows) {
        const doubles = repeated.includes(row) && captures(row) && !this.protocol.repeatsAdvices(row.poi);
        const fit = fitOf(summary, row, rows);
        this.matches.push({ entryId: row.id, type: type ?? 'other', doubles, fit, dataSet, number, txRef, txTime });
      }
    });
  }

  /** False if the host does not have the batch. */
  private async readReply(result: BatchCallResult): Promise<boolean> {
    if (result.kind !== 'replied') return result.kind === 'lost';
    const { reply, status } = result;
    try {
      for await (const items of this.protocol.read(reply, 'reply')) for (const item of items) this.results.add(item);
      return true;
    } catch {
      return !this.protocol.isRefusal(status, reply);
    }
  }
}

export type DataSet = Extract<BatchItem, { kind: 'data_set' }>;
type Result = Extract<BatchItem, { kind: 'result' }>;

/** Where an entry stands in its batch, and its `TxId`. */
export type BatchPosition = Omit<Result, 'kind' | 'code'>;

/** What a batch's response says of each entry. Where that is in doubt, the host may have booked it (M3). */
class BatchResults {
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
