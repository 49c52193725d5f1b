import type { Books } from '../operations/books.ts';
import { type AdviceFilter, findPage } from '../operations/find.ts';
import { type Overview, type Report, overview, report } from '../operations/report.ts';

/** As many advices as can be gone through one by one within a page's time. */
export const REACH = 200_000;

/** When the latest `REACH` advices of a period begin, or undefined if it has no more than that. */
export async function startOfReach(books: Books, { sinceMs, untilMs }: AdviceFilter): Promise<number | undefined> {
  const [line] = (await findPage(books, { sinceMs, untilMs }, { offset: REACH, limit: 1 })).lines;
  return line && Date.parse(line.arrivedAt);
}

const KEPT_MS = 5 * 60_000;

interface Figures {
  report: Report;
  /** Set if they were added up earlier. */
  madeAt?: number;
}

/** A busy period takes too long to add up for each page, so its report is made on request, and kept for a while. */
export class KeptReports {
  private readonly bySince = new Map<number, Required<Figures>>();

  /** All but `figures` is always current. In a busy period `report` has only the worklist. */
  async overview(books: Books, sinceMs: number): Promise<Overview & { figures: Figures | undefined }> {
    const isBusy = (await startOfReach(books, { sinceMs })) !== undefined;
    const current = await overview(books, isBusy ? { sinceMs, untilMs: sinceMs } : { sinceMs });
    for (const [old, { madeAt }] of this.bySince)
      if (books.clock.wallMs() >= madeAt + KEPT_MS) this.bySince.delete(old);
    return { ...current, figures: isBusy ? this.bySince.get(sinceMs) : { report: current.report } };
  }

  async renew(books: Books, sinceMs: number): Promise<void> {
    this.bySince.set(sinceMs, { report: await report(books, { sinceMs }), madeAt: books.clock.wallMs() });
  }
}
