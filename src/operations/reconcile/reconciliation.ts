import { maskCardNumbers } from '../../ledger/card-numbers.ts';
import { isInFlight } from '../../ledger/entry.ts';
import { typeOf } from '../../ledger/sale.ts';
import { listDoubles } from '../../pipeline/doubles.ts';
import { Sales } from '../../store/sales.ts';
import type { Books } from '../books.ts';
import { InputError } from '../input-error.ts';
import { inBatchOf } from '../listing.ts';
import { type Justification, amendAdvices, checkJustification, resolutionOf, resolveIn } from '../resolve.ts';
import type { Money } from '../totals.ts';
import { bookedAmount } from './compare.ts';
import type { Finding, FindingKind } from './findings.ts';
import type { Worksheet } from './worksheet.ts';

/** A running proxy's advices wait for the one commit. */
const MAX_APPLIED = 5000;

export interface ReconciliationSummary {
  file: string;
  sha256: string;
  rows: number;
  since: string | null;
  until: string | null;
  agreed: Money;
  findings: Record<FindingKind, Money>;
  notes: string[];
}

/** The ids of the entries that were resolved as processed, and as not processed. */
export type Applied = Record<'booked' | 'absent', number[]>;

/** What comparing a file has found. It holds the file's rows in memory until it is closed. */
export class Reconciliation {
  constructor(
    readonly summary: ReconciliationSummary,
    private readonly sheet: Worksheet,
    /** Each entry to be resolved, with its revision when it was compared. */
    private readonly revisions: Map<number, number>,
    private readonly inMinorUnits: boolean,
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
        const booking = this.sheet.booking(noted.rows[0]);
        const fileAmount = booking ? bookedAmount(booking, entry, this.inMinorUnits) : null;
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
        };
      }
    }
  }

  /** Resolves every `booked` and `absent`, or none. */
  async apply(books: Books, justification: Justification): Promise<Applied> {
    checkJustification(justification);
    const idsOf = (finding: FindingKind): number[] =>
      [...this.sheet.findings(finding)].flat().flatMap(({ id }) => id ?? []);
    const found = { booked: idsOf('booked'), absent: idsOf('absent') };
    const ids = [...found.booked, ...found.absent];
    if (ids.length > MAX_APPLIED) {
      throw new InputError(
        `this would resolve ${ids.length} advices, and one commit takes at most ${MAX_APPLIED}; split the file, or shorten the period`,
      );
    }
    const rows = new Map((await books.search.byIds(ids)).map((row) => [row.id, row]));
    const { file, sha256, since, until, findings } = this.summary;
    const counts = Object.fromEntries(Object.entries(findings).map(([finding, { count }]) => [finding, count]));
    const details = { file: maskCardNumbers(file), sha256, rows: this.summary.rows, since, until, ...counts };
    const event = { action: 'reconcile', reason: justification.reason.trim(), details };
    await amendAdvices(books, [...rows.values()], { ...justification.actor, event }, (matchOf) => {
      // All are checked first, since resolving one entry changes the others of its match.
      const steps = ids.map((id, index) => {
        const row = rows.get(id);
        const match = row && matchOf(row);
        const isAbsent = index >= found.booked.length;
        const isOnItsWay = match?.entries.some(isInFlight);
        if (!row || !match || isOnItsWay || match.find(id)?.revision !== this.revisions.get(id))
          throw new InputError(
            `entry ${id} has changed since the file was compared, so nothing was resolved; compare it again`,
          );
        return { match, row, resolution: resolutionOf(books.settings, isAbsent ? 'not_processed' : 'processed') };
      });
      for (const { match, row, resolution } of steps) {
        const { objection } = resolveIn(match, row, { resolution, ...justification });
        if (objection !== undefined) throw new InputError(`entry ${row.id} ${objection}, so nothing was resolved`);
      }
    });
    await listDoubles(books.store, ids);
    return found;
  }

  close(): void {
    this.sheet.close();
  }
}
