import type { Books } from '../operations/books.ts';
import { type Overview, type Report, overview, report } from '../operations/report.ts';
import { startOfReach } from './reach.ts';

const KEPT_MS = 5 * 60_000;

export interface Figures {
  report: Report;
  /** Set if they were added up earlier. */
  madeAt?: number;
}

/** A busy period takes too long to add up for each page, so its report is made on request, and kept for a while. */
export class KeptReports {
  private readonly bySince = new Map<number, Required<Figures>>();

  /** All but the figures is always current. */
  async overview(books: Books, sinceMs: number): Promise<Omit<Overview, 'report'> & { figures: Figures | undefined }> {
    const isBusy = (await startOfReach(books, { sinceMs })) !== undefined;
    const current = await overview(books, isBusy ? { sinceMs, untilMs: sinceMs } : { sinceMs });
    this.forgetOld(books.clock.wallMs());
    return { ...current, figures: isBusy ? this.bySince.get(sinceMs) : { report: current.report } };
  }

  async renew(books: Books, sinceMs: number): Promise<void> {
    this.bySince.set(sinceMs, { report: await report(books, { sinceMs }), madeAt: books.clock.wallMs() });
  }

  private forgetOld(nowMs: number): void {
    for (const [sinceMs, { madeAt }] of this.bySince) if (nowMs >= madeAt + KEPT_MS) this.bySince.delete(sinceMs);
  }
}
