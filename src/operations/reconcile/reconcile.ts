import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { isApproved, mayBeApproved } from '../../ledger/entry.ts';
import { isSameMoney } from '../../ledger/money.ts';
import { isBookable, undoes, undoneBy } from '../../ledger/sale.ts';
import { isoTime } from '../../runtime/clock.ts';
import { Sales } from '../../store/sales.ts';
import type { BriefRow, EntryRow, OutcomeRow, Period } from '../../store/search.ts';
import type { Books } from '../books.ts';
import { codesOf } from '../doubles.ts';
import { counted } from '../formats.ts';
import { InputError } from '../input-error.ts';
import { keptSince } from '../report.ts';
import { moneyOf, totalsFor } from '../totals.ts';
import { type WholePeriod, absences } from './absence.ts';
import { type Booking, type BookingSource, type FileFacts, type FileOptions, readBookings } from './booking-file.ts';
import { type Comparison, type Terms, bookedAmount, compare, hasSameMoney } from './compare.ts';
import { FINDING_KINDS } from './findings.ts';
import { Reconciliation } from './reconciliation.ts';
import { Worksheet } from './worksheet.ts';

export interface Progress {
  step: 'reading' | 'comparing' | 'completing';
  /** Bytes, rows or advices. */
  done: number;
  /** Not known while reading. */
  total: number | undefined;
}

/** The period, if there is one, is that for which the file has every booking. */
export interface ReconcileOptions extends FileOptions, Period {
  onProgress?: ((progress: Progress) => void) | undefined;
}

interface Compared {
  bookings: Booking[];
  entries: BriefRow[];
}

const MAX_ROWS = 10_000_000;
const REFERENCES_AT_ONCE = 500;
/** Whole numbers are taken for minor units if this many advices agree with them so, and none does otherwise. */
const MINOR_UNIT_EVIDENCE = 3;

/** Compares the host's file with the summaries (U6), and changes nothing. The caller closes the result. */
export async function reconcile(
  books: Books,
  source: BookingSource,
  options: ReconcileOptions,
): Promise<Reconciliation> {
  const { sinceMs, untilMs } = options;
  if ((sinceMs === undefined) !== (untilMs === undefined)) {
    const lacking = sinceMs === undefined ? 'since' : 'until';
    throw new InputError('expected both ends of the time for which the file has every booking, or neither', lacking);
  }
  const sheet = new Worksheet();
  try {
    return await new Reconciler(books, sheet, options).run(source);
  } catch (error) {
    sheet.close();
    throw error;
  }
}

class Reconciler {
  private readonly totals = totalsFor([...FINDING_KINDS, 'agreed']);
  private readonly notes: string[] = [];
  private readonly terms: Terms;
  private readonly approved: readonly string[];
  /** Each entry to be resolved, with its revision when it was compared. */
  private readonly revisions = new Map<number, number>();
  private sha256 = '';

  constructor(
    private readonly books: Books,
    private readonly sheet: Worksheet,
    private readonly options: ReconcileOptions,
  ) {
    const { approved, declined } = codesOf(books.settings);
    this.approved = approved;
    this.terms = { period: options, inMinorUnits: false, declined };
  }

  async run(source: BookingSource): Promise<Reconciliation> {
    const facts = await this.read(source);
    this.terms.inMinorUnits =
      facts.units === 'minor' || (facts.units === 'unstated' && (await this.provesMinorUnits()));
    let done = 0;
    for await (const groups of this.groups()) {
      const results = groups.flatMap(({ bookings, entries }) => compare(bookings, entries, this.terms));
      for (const result of results) this.note(result);
      this.sheet.touch(results.flatMap(({ touched }) => touched.map(({ id }) => id)));
      for (const { bookings } of groups) done += bookings.length;
      await this.progress('comparing', done, this.sheet.rows);
    }
    const { sinceMs, untilMs } = this.options;
    if (sinceMs !== undefined && untilMs !== undefined) await this.complete(facts, { sinceMs, untilMs });
    else this.notes.push('No time was given for which the file is whole, so nothing is absent or missing.');

    const { agreed, ...findings } = moneyOf(this.totals);
    const [since = null, until = null] = [sinceMs, untilMs].map((ms) => (ms === undefined ? null : isoTime(ms)));
    const { sha256, notes, sheet } = this;
    const summary = { file: source.name, sha256, rows: sheet.rows, since, until, agreed, findings, notes };
    return new Reconciliation(summary, sheet, this.revisions, this.terms.inMinorUnits);
  }

  private async read({ name, chunks }: BookingSource): Promise<FileFacts> {
    const hash = createHash('sha256');
    let bytes = 0;
    const progress = (): Promise<void> => this.progress('reading', bytes, undefined);
    async function* watched(): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        hash.update(chunk);
        for (let start = 0; start < chunk.length; start += 2 ** 16) {
          const piece = chunk.subarray(start, start + 2 ** 16);
          bytes += piece.length;
          yield piece;
          await progress();
        }
      }
    }
    const facts = await readBookings({ name, chunks: watched() }, this.books.settings, this.options, (booking) => {
      if (this.sheet.rows === MAX_ROWS)
        throw new InputError(`${name} has more than ${MAX_ROWS} rows; split it by time`);
      this.sheet.add(booking);
    });
    this.sha256 = hash.digest('hex');
    this.sheet.decimalMark = facts.decimalMark;
    this.notes.push(...facts.notes);
    return facts;
  }

  /** The rows of some references at a time, each with the store's entries under the same. */
  private async *groups(): AsyncGenerator<Compared[]> {
    // The store looks the next ones up while these are compared.
    let ahead: Promise<Compared[]> | undefined;
    for (const groups of this.sheet.groups(REFERENCES_AT_ONCE)) {
      const next = this.books.search
        .byReferences(groups)
        .then((found) => groups.map(({ bookings }, index) => ({ bookings, entries: found[index] ?? [] })));
      next.catch(() => undefined);
      if (ahead) yield await ahead;
      ahead = next;
    }
    if (ahead) yield await ahead;
  }

  private async provesMinorUnits(): Promise<boolean> {
    let agreeing = 0;
    for await (const groups of this.groups()) {
      for (const { bookings, entries } of groups) {
        const agrees = (inMinorUnits: boolean): boolean =>
          bookings.some((booking) => entries.some((entry) => hasSameMoney(booking, entry, inMinorUnits)));
        const [asMajor, asMinor] = [agrees(false), agrees(true)];
        if (asMajor && !asMinor) return false;
        agreeing += Number(asMinor && !asMajor);
      }
      if (agreeing >= REFERENCES_AT_ONCE) break;
    }
    if (agreeing >= MINOR_UNIT_EVIDENCE)
      this.notes.push('The amounts are in minor units: they agree with the advices only so.');
    else if (agreeing > 0)
      this.notes.push('The amounts may be in minor units. If so, name their column as minorAmount.');
    return agreeing >= MINOR_UNIT_EVIDENCE;
  }

  /** Finds what a whole file lacks. */
  private async complete(facts: FileFacts, period: WholePeriod): Promise<void> {
    const { search, clock } = this.books;
    const isBooked = (entry: OutcomeRow): boolean => isApproved(entry, this.approved) && isBookable(entry);
    const total = this.options.onProgress && (await search.count(period));
    const seen = { advices: 0, approved: 0, lacking: 0, reversals: 0 };
    for await (const entries of search.outcomes(period)) {
      const comparable = entries.filter((entry) => facts.hasTypes || !undoes(entry));
      const approved = comparable.filter(isBooked);
      const untouched = await search.byIds(this.sheet.untouched(approved).map(({ id }) => id));
      const relativesOf = await new Sales(search).relativesOf(untouched);
      const lacking = untouched.filter((entry) => entry.txRef !== null && !isNettedOut(entry, relativesOf(entry).sale));
      for (const entry of lacking) {
        const isFirst = !relativesOf(entry).advice.some(
          (it) => isBooked(it) && it.id < entry.id && it.arrivedAt >= period.sinceMs,
        );
        if (isFirst) this.note({ finding: 'missing', entry, bookings: [] });
      }
      seen.approved += approved.length - (untouched.length - lacking.length);
      seen.lacking += lacking.length;
      seen.reversals += entries.length - comparable.length;
      await this.progress('completing', (seen.advices += entries.length), total);
    }

    if (seen.reversals > 0) {
      const reversals = counted(seen.reversals, 'reversal or cancellation is', 'reversals or cancellations are');
      this.notes.push(`The file does not say which rows are reversals, so ${reversals} left out.`);
    }
    if (period.sinceMs < keptSince(this.books))
      this.notes.push(
        'The file begins before summaryRetention, so its older rows may be unseen for that reason alone.',
      );
    if (period.untilMs > clock.wallMs())
      this.notes.push(
        'The end of the period has not come yet. Advices that arrived after the file was made count as lacking.',
      );
    if (seen.lacking * 2 > seen.approved) {
      this.notes.push(
        `The file lacks ${seen.lacking} of the ${seen.approved} approved advices of its period, so the mapping or the period is suspect, and nothing is absent.`,
      );
      return;
    }
    for (const { entry, doubt } of await absences(this.books, this.sheet, facts, period))
      this.note({ finding: doubt === undefined ? 'absent' : 'ambiguous', entry, bookings: [], detail: doubt });
  }

  private note({ finding, entry, bookings, detail }: Omit<Comparison, 'touched'>): void {
    const [booking] = bookings;
    const money = entry ?? (booking && moneyIn(booking, this.terms.inMinorUnits));
    if (money) this.totals[finding].add(money);
    if (finding === 'agreed') return;
    if (entry && (finding === 'booked' || finding === 'absent')) this.revisions.set(entry.id, entry.revision);
    this.sheet.note({ finding, id: entry?.id ?? null, rows: bookings.map(({ row }) => row), detail: detail ?? null });
  }

  /** It also lets the console answer others meanwhile. */
  private progress(step: Progress['step'], done: number, total: number | undefined): Promise<void> {
    this.options.onProgress?.({ step, done, total });
    return setImmediate();
  }
}

/** Whether it is a sale that the host may have taken back in full, or is what took it back. A host may leave out both. */
function isNettedOut(entry: EntryRow, others: EntryRow[]): boolean {
  const sale = [entry, ...others].filter((each) => mayBeApproved(each));
  return sale.some((undoing) => {
    const undone = undoneBy(undoing, sale).filter((it) => undoing.amount === null || isSameMoney(undoing, it));
    return undoing === entry ? undone.length > 0 : undone.includes(entry);
  });
}

/** For a row with no advice. A file does not tell a refund from a reversal, unless it has types. */
function moneyIn(booking: Booking, inMinorUnits: boolean): Pick<EntryRow, 'type' | 'amount' | 'currency'> {
  const amount = bookedAmount(booking, undefined, inMinorUnits);
  const type = booking.isReversal ? 'reversal' : amount.startsWith('-') ? 'refund' : 'sale';
  return { type, amount: amount.replace('-', ''), currency: booking.currency };
}
