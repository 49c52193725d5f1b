import { maskCardNumbers } from '../../ledger/card-numbers.ts';
import { Listed, isInFlight } from '../../ledger/entry.ts';
import { typeOf } from '../../ledger/summary.ts';
import { listDoubles } from '../../pipeline/doubles.ts';
import { Sales } from '../../store/sales.ts';
import type { EntryRow } from '../../store/search.ts';
import type { Run } from '../../store/trail/trail.ts';
import type { Books } from '../books.ts';
import { type History, historiesOf, stateOf, versionOf } from '../history.ts';
import { InputError, type Justification, checkJustification } from '../input.ts';
import { keptFieldsOf, toDeliverAfter } from '../kept.ts';
import { inBatchOf } from '../listing.ts';
import { DISAGREEMENTS, type FileFinding, recordFindings } from '../recorded-findings.ts';
import { amendAdvices, resolutionOf, resolveIn } from '../resolve.ts';
import { type Money, moneyOf, totalsFor } from '../totals.ts';
import { EVERY_KIND } from '../worklist.ts';
import type { FileFacts } from './booking-file.ts';
import { type Terms, bookedAmount } from './compare.ts';
import type { Finding, FindingKind } from './findings.ts';
import type { Layout } from './layout.ts';
import type { RowTable } from './row-table.ts';
import type { Worksheet } from './worksheet.ts';

/** Most runs are then all or nothing, and a running proxy's advices wait well under a second for it. */
const MAX_IN_ONE_COMMIT = 5000;

/** The field names are a promise to users. */
export interface ReconciliationSummary {
  /** Why the file as a whole does not fit the advices, if it does not. It is the first of the notes too. */
  misfit: string | null;
  file: string;
  sha256: string;
  /** How many rows are bookings. */
  rows: number;
  passedOver: FileFacts['passedOver'];
  layout: Layout;
  since: string | null;
  until: string | null;
  agreed: Money;
  findings: Record<FindingKind, Money>;
  /** How many of the `doubled` a person has already put right. */
  closedDoubles: number;
  notes: string[];
}

/** Undefined for both `booked` and `absent`. */
export type Only = 'booked' | undefined;

/** The ids of the entries that were resolved as processed, and as not processed, and of those that changed meanwhile. */
export interface Applied extends Record<'booked' | 'absent' | 'changed', number[]> {
  run: number;
  /** How many findings it has put on record, or put an end to. */
  recorded: number;
}

/** What applying does to the worklist. An absent advice stays on it, since the host still lacks it. */
export type Outlook = Record<'leaves' | 'staysUndelivered' | 'staysAsItIs', Money>;

/** What applying puts on record, besides its resolutions. */
export interface ForRecord {
  /** Those of earlier files that this one puts an end to. */
  ended: FileFinding[];
  /** Settled entries from outside the period. A row that differs from one may be a later sale with its reference. */
  ofOtherDays: Set<number>;
  closedDoubles: Set<number>;
  /** The entries, listed or in flight, that a row may be. */
  inFile: Set<number>;
}

/** What comparing a file has found. It holds the file's rows in memory until it is closed. */
export class Reconciliation {
  constructor(
    readonly summary: ReconciliationSummary,
    private readonly table: RowTable,
    private readonly sheet: Worksheet,
    /** Each entry to be resolved, with the version of its history when it was compared. */
    private readonly versions: Map<number, string>,
    private readonly terms: Terms,
    private readonly forRecord: ForRecord,
  ) {}

  async *findings(
    { search }: Books,
    { finding, offset, limit }: { finding?: FindingKind | undefined; offset?: number; limit?: number } = {},
  ): AsyncGenerator<Finding> {
    for (const page of this.sheet.findings(finding, offset, limit)) {
      const entries = new Map((await search.byIds(page.flatMap(({ id }) => id ?? []))).map((row) => [row.id, row]));
      const batchRowsOf = await new Sales(search).batchRows([...entries.values()]);
      for (const noted of page) {
        const entry = entries.get(noted.id ?? NaN);
        const booking = this.table.row(noted.rows[0]);
        const fileAmount = booking ? bookedAmount(booking, entry, this.terms.inMinorUnits) : null;
        // The column of card numbers may have been named by mistake.
        const idOf = (name: 'poi' | 'txRef'): string | null =>
          entry ? entry[name] : booking?.[name] ? maskCardNumbers(booking[name]) : null;
        yield {
          finding: noted.finding,
          id: noted.id,
          poi: idOf('poi'),
          txRef: idOf('txRef'),
          amount: entry ? entry.amount : fileAmount,
          currency: (entry ?? booking)?.currency ?? null,
          function: entry?.function ?? null,
          rows: noted.rows,
          fileAmount,
          fileCurrency: booking?.currency ?? null,
          detail: noted.detail,
          type: entry ? typeOf(entry) : null,
          authCode: entry?.authCode ?? null,
          hostTxId: entry?.hostTxId ?? null,
          inBatch: entry ? inBatchOf(batchRowsOf(entry)) : null,
          kept: Boolean(entry?.kept),
        };
      }
    }
  }

  async outlook({ search }: Books, only: Only): Promise<Outlook> {
    const [booked, absent] = [new Set(this.idsOf('booked')), new Set(only ? [] : this.idsOf('absent'))];
    const totals = totalsFor(['leaves', 'staysUndelivered', 'staysAsItIs']);
    for await (const rows of search.entries({ listed: EVERY_KIND })) {
      for (const row of rows) {
        const leaves = booked.has(row.id) && !(row.listed & Listed.doubled);
        totals[leaves ? 'leaves' : absent.has(row.id) ? 'staysUndelivered' : 'staysAsItIs'].add(row);
      }
    }
    return moneyOf(totals);
  }

  /** What the proxy will send by itself once this is applied. */
  async toDeliver(books: Books, only: Only): Promise<Money> {
    const absent = new Set(only ? [] : this.idsOf('absent'));
    const ids = [...this.idsOf('booked'), ...absent];
    return toDeliverAfter(books, ids, ({ id }) => (absent.has(id) ? 'undelivered' : 'with_host'));
  }

  /** What applying puts on record: where the file disagrees with a sale, and where it agrees after another did not. */
  async toRecord(books: Books): Promise<FileFinding[]> {
    if (this.summary.misfit !== null) return [];
    const { ended, ofOtherDays, closedDoubles } = this.forRecord;
    const records = [...ended];
    for (const finding of DISAGREEMENTS)
      for await (const { id, ...found } of this.findings(books, { finding }))
        if (id !== null && !ofOtherDays.has(id))
          records.push({ ...found, entry: id, finding, wasClosed: closedDoubles.has(id) || undefined });
    return records;
  }

  /**
   * Resolves every `booked` and `absent` as one run. If any has changed since it was compared, none is resolved. A large
   * run takes several commits, and leaves out those that change once it has begun.
   */
  async apply(
    books: Books,
    justification: Justification,
    only?: Only,
    onBegun?: (run: number) => void,
  ): Promise<Applied> {
    checkJustification(justification);
    const absent = new Set(only ? [] : this.idsOf('absent'));
    const ids = [...this.idsOf('booked'), ...absent];
    const parts = Array.from({ length: Math.ceil(ids.length / MAX_IN_ONE_COMMIT) || 1 }, (_, part) =>
      ids.slice(part * MAX_IN_ONE_COMMIT, (part + 1) * MAX_IN_ONE_COMMIT),
    );
    for (const part of parts.slice(1)) refuseIfAnyIsLost(part, await this.unchanged(books, part));

    const run: Run = { event: this.eventOf(justification, only) };
    const resolved = new Set<number>();
    for (const part of parts) {
      const histories = await this.unchanged(books, part);
      const rows = histories.map(({ entry }) => entry);
      const done = await amendAdvices(books, rows, { ...justification.actor, run }, (matchOf, runId) => {
        // All are checked first, since resolving one entry changes the others of its match.
        const steps = histories.flatMap(({ entry, tries }) => {
          const match = matchOf(entry);
          const known = new Set(tries.map(stateOf));
          const isSame =
            match?.find(entry.id) && match.entries.every((each) => known.has(stateOf(each)) && !isInFlight(each));
          return match && isSame ? { entry, match } : [];
        });
        if (run.id === undefined) refuseIfAnyIsLost(part, steps);
        return steps.flatMap(({ entry, match }) => {
          const resolution = resolutionOf(books.settings, absent.has(entry.id) ? 'not_processed' : 'processed');
          return resolveIn(match, entry, { resolution, ...justification }, runId).objection ? [] : entry.id;
        });
      });
      if (part === parts[0]) onBegun?.(run.id ?? 0);
      for (const id of done) resolved.add(id);
      await listDoubles(books.store, done);
    }
    const recorded = await this.toRecord(books);
    // A row that settles nothing, as one for another amount, still shows that the host may have the advice.
    await books.store.kept.noteInFile([...this.forRecord.inFile]);
    await recordFindings(books, recorded, { ...justification, run: run.id ?? 0 });
    if (this.summary.misfit === null) await books.backend.recordSuccess('reconciliation');
    return {
      run: run.id ?? 0,
      recorded: recorded.length,
      booked: ids.filter((id) => resolved.has(id) && !absent.has(id)),
      absent: ids.filter((id) => resolved.has(id) && absent.has(id)),
      changed: ids.filter((id) => !resolved.has(id)),
    };
  }

  /** Whether anything of the period is left for a person, as things stand now. With no period, anything at all. */
  async needsPerson(books: Books): Promise<boolean> {
    const { misfit, findings, closedDoubles } = this.summary;
    const { differs, missing, ambiguous, doubled } = findings;
    if (misfit !== null || differs.count + missing.count + ambiguous.count + doubled.count > closedDoubles) return true;
    const { sinceMs, untilMs } = this.terms.period;
    const isAnyLeft = async (rows: EntryRow[]): Promise<boolean> => {
      const keptFields = await keptFieldsOf(books, rows);
      return rows.some((row) => row.listed !== 0 && (row.listed !== Listed.undelivered || !keptFields(row).dueAt));
    };
    for await (const rows of books.search.entries({ listed: EVERY_KIND, sinceMs, untilMs }))
      if (await isAnyLeft(rows)) return true;
    // The file may settle advices from before its period.
    return isAnyLeft(await books.search.byIds([...this.versions.keys()]));
  }

  close(): void {
    this.sheet.close();
  }

  private idsOf(finding: FindingKind): number[] {
    return [...this.sheet.findings(finding)].flat().flatMap(({ id }) => id ?? []);
  }

  private async unchanged({ search }: Books, ids: number[]): Promise<History[]> {
    const histories = await historiesOf(search, await search.byIds(ids));
    return histories.filter((history) => versionOf(history) === this.versions.get(history.entry.id));
  }

  private eventOf({ reason }: Justification, only: Only): Run['event'] {
    const { file, sha256, rows, since, until, findings, layout } = this.summary;
    const counts = Object.fromEntries(Object.entries(findings).map(([finding, { count }]) => [finding, count]));
    const details = { file: maskCardNumbers(file), sha256, rows, since, until, ...counts, only };
    return {
      action: 'reconcile',
      reason: reason.trim(),
      details: { ...details, layout: maskCardNumbers(JSON.stringify(layout)) },
    };
  }
}

function refuseIfAnyIsLost(ids: number[], left: Pick<History, 'entry'>[]): void {
  const kept = new Set(left.map(({ entry }) => entry.id));
  const lost = ids.find((id) => !kept.has(id));
  if (lost !== undefined)
    throw new InputError(
      `entry ${lost} has changed since the file was compared, so nothing was resolved; compare it again`,
    );
}
