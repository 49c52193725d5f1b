import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { mayHaveReached } from '../../ledger/entry.ts';
import { wasClosedAsDouble } from '../../ledger/resolution.ts';
import { isoTime } from '../../runtime/clock.ts';
import type { BriefRow, EntryRow, Period } from '../../store/search.ts';
import type { Books } from '../books.ts';
import { counted } from '../formats.ts';
import { type History, historiesOf, versionOf } from '../history.ts';
import { InputError } from '../input.ts';
import { type FileFinding, type RecordedFinding, latestOf, recordedFindings } from '../recorded-findings.ts';
import { keptSince } from '../report.ts';
import { moneyOf, totalsFor } from '../totals.ts';
import { codesOf } from '../verdict.ts';
import type { WholePeriod } from './absence.ts';
import { Agreement, misfitOf } from './agreement.ts';
import { type Booking, type FileFacts, readBookings } from './booking-file.ts';
import {
  type Comparison,
  Presence,
  type Terms,
  bookedAmount,
  compare,
  goesBack,
  hasSameMoney,
  isUnsettled,
  mayBeInFile,
} from './compare.ts';
import { type ControlTotals, checkRowCount, checkTotal, checkTyped } from './control-totals.ts';
import type { FileSource } from './csv-file.ts';
import { magnitude } from './file-amounts.ts';
import { FINDING_KINDS, type FindingKind } from './findings.ts';
import { Lacking } from './lacking.ts';
import type { Layout } from './layout.ts';
import { hasTerminals } from './mapping.ts';
import { Reconciliation } from './reconciliation.ts';
import { RowTable } from './row-table.ts';
import { Worksheet } from './worksheet.ts';

/** Brings the file and the store together. What they prove is decided in `compare`, `agreement` and `absence`. */

/** `done` counts bytes, rows or advices. The total is not known while reading. */
type OnProgress<Then> = (step: 'reading' | 'comparing' | 'completing', done: number, total?: number) => Then;

/** The period, if there is one, is that for which the file has every booking. */
export interface ReconcileOptions extends Period, ControlTotals {
  layout: Layout;
  onProgress?: OnProgress<void>;
}

const REFERENCES_AT_ONCE = 250;
/** Whole numbers are taken for minor units if this many advices agree with them so, and none does otherwise. */
const MINOR_UNIT_EVIDENCE = 3;

/** Compares the host's file with the summaries (U6), and changes nothing. The caller closes the result. */
export async function reconcile(books: Books, source: FileSource, options: ReconcileOptions): Promise<Reconciliation> {
  const { sinceMs, untilMs } = options;
  if ((sinceMs === undefined) !== (untilMs === undefined)) {
    const lacking = sinceMs === undefined ? 'since' : 'until';
    throw new InputError('expected both ends of the time for which the file has every booking, or neither', lacking);
  }
  checkTyped(options);
  // It also lets the console answer others meanwhile.
  const progress: OnProgress<Promise<void>> = (step, done, total) => {
    options.onProgress?.(step, done, total);
    return setImmediate();
  };
  const [table, sheet] = [new RowTable(), new Worksheet()];
  try {
    const hash = createHash('sha256');
    const chunks = watched(source, (piece, bytes) => (hash.update(piece), progress('reading', bytes)));
    const facts = await readBookings({ name: source.name, chunks }, books.settings, options.layout, table.add);
    table.amounts = facts.amounts;
    checkRowCount(options, table, source.name);
    return await new Reconciler(books, table, sheet, facts, options, progress).run(source.name, hash.digest('hex'));
  } catch (error) {
    sheet.close();
    throw error;
  }
}

async function* watched(
  { chunks }: FileSource,
  onPiece: (piece: Uint8Array, bytes: number) => Promise<void>,
): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; start += 2 ** 16) {
      const piece = chunk.subarray(start, start + 2 ** 16);
      await onPiece(piece, (bytes += piece.length));
      yield piece;
    }
  }
}

class Reconciler {
  private readonly totals = totalsFor([...FINDING_KINDS, 'agreed']);
  private readonly notes: string[];
  private readonly terms: Terms;
  private readonly agreement: Agreement;
  /** Until every row has been compared, it is not known what a booking's row looks like. */
  private readonly provisional = { booked: 0, doubled: 0 };
  /** Each entry to be resolved, with the version of its history when it was compared. */
  private readonly versions = new Map<number, string>();
  private readonly closedDoubles = new Set<number>();
  /** By entry, what earlier files lacked or had otherwise, and the rows of this one that agree with those. */
  private readonly earlier = new Map<number, RecordedFinding>();
  private standing = new Map<number, RecordedFinding>();
  private readonly agreeing: [RecordedFinding, BriefRow, Booking][] = [];
  private readonly ofOtherDays = new Set<number>();
  private readonly inFile = new Set<number>();

  constructor(
    private readonly books: Books,
    private readonly table: RowTable,
    private readonly sheet: Worksheet,
    private readonly facts: FileFacts,
    private readonly options: ReconcileOptions,
    private readonly progress: OnProgress<Promise<void>>,
  ) {
    const { approved, declined } = codesOf(books.settings);
    const types = [...facts.mapping.types.values()];
    this.terms = {
      period: options,
      inMinorUnits: facts.amounts.units === 'minor',
      hasReversalTypes: types.includes('reversal'),
      hasRefundTypes: types.includes('refund'),
      hasReturnedAmounts: facts.mapping.places.returnedAmount !== undefined,
      times: undefined,
      declined,
    };
    this.notes = [...facts.notes];
    this.agreement = new Agreement(facts, this.terms, approved, hasTerminals(books.settings));
  }

  async run(file: string, sha256: string): Promise<Reconciliation> {
    const { table, sheet, facts, terms, notes, options } = this;
    if (facts.amounts.units === 'unstated') terms.inMinorUnits = await this.provesMinorUnits();
    checkTotal(options, table, file, terms.inMinorUnits);
    const recorded = await recordedFindings(this.books.backend);
    this.standing = latestOf(recorded);
    for (const found of recorded)
      if (found.finding === 'missing' || found.finding === 'differs') this.earlier.set(found.entry, found);
    await this.compareRows();
    await this.confirm('booked');
    await this.confirm('doubled');
    const { sinceMs, untilMs } = options;
    const period = sinceMs === undefined || untilMs === undefined ? undefined : { sinceMs, untilMs };
    const lacking = period && new Lacking(this.books, sheet, this.agreement, period);
    if (lacking) await this.findMissing(lacking, period);
    const { expected } = lacking ?? {};
    const misfit = misfitOf(moneyOf(this.totals), { rows: table.count, facts, agreement: this.agreement, expected });
    const ofFile = {
      fits: misfit === null,
      hasControlTotals: (options.expectRows ?? options.expectTotal) !== undefined,
    };
    for await (const [unknown, detail] of lacking?.unknowns(table, terms, ofFile) ?? [])
      this.note(
        { finding: detail === undefined ? 'absent' : 'ambiguous', entry: unknown.entry, bookings: [], detail },
        unknown,
      );
    notes.push(...this.notesOn(period, expected?.ofOtherKinds ?? 0));

    const { agreed, ...findings } = moneyOf(this.totals);
    const [since = null, until = null] = [sinceMs, untilMs].map((ms) => (ms === undefined ? null : isoTime(ms)));
    const summary = {
      misfit,
      file,
      sha256,
      rows: table.count,
      passedOver: facts.passedOver,
      layout: facts.mapping.layout,
      since,
      until,
      agreed,
      findings,
      closedDoubles: this.closedDoubles.size,
      notes: misfit === null ? notes : [misfit, ...notes],
    };
    const ended = this.agreeing
      .filter(([, entry, booking]) => this.agreement.doubtOfBooked(booking, entry) === undefined)
      .map(([found]): FileFinding => ({ ...found, finding: 'agreed', fileAmount: null, fileCurrency: null }));
    const { versions, ofOtherDays, closedDoubles, inFile } = this;
    return new Reconciliation(summary, table, sheet, versions, terms, { ended, ofOtherDays, closedDoubles, inFile });
  }

  /** The rows of some references at a time, each with the store's entries under the same. */
  private async *groups(only?: number[]): AsyncGenerator<{ bookings: Booking[]; entries: BriefRow[] }[]> {
    // The store looks the next ones up while these are compared.
    let ahead: Promise<{ bookings: Booking[]; entries: BriefRow[] }[]> | undefined;
    for (const groups of this.table.groups(REFERENCES_AT_ONCE, only)) {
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
          bookings.slice(0, 10).some((booking) => entries.some((entry) => hasSameMoney(booking, entry, inMinorUnits)));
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

  private async compareRows(): Promise<void> {
    const { sheet, provisional, terms, table } = this;
    // Rows that their times may tell apart wait until the others have shown what the file's times are.
    const waiting: number[] = [];
    let done = 0;
    for (const firstRows of [undefined, waiting]) {
      if (firstRows) terms.times = this.agreement.times;
      for await (const groups of this.groups(firstRows)) {
        const touched: Record<Presence, number[]> = [[], [], []];
        for (const { bookings, entries } of groups) {
          const results = compare(bookings, entries, terms);
          const hasRivals = results.some((each) => each.presence === Presence.doubtful && each.touched.length > 0);
          if (hasRivals && !terms.times && bookings.some(({ time }) => time)) {
            waiting.push(bookings[0]?.row ?? 0);
            continue;
          }
          for (const { id } of mayBeInFile(bookings, entries, results, terms)) this.inFile.add(id);
          for (const result of results) {
            const { finding, entry, detail = null } = result;
            this.agreement.add(result);
            this.noteForRecord(result, results);
            for (const { id } of result.touched) touched[result.presence].push(id);
            if (!entry || (finding !== 'booked' && finding !== 'doubled')) this.note(result);
            else {
              provisional[finding] += 1;
              sheet.note({ finding, id: entry.id, rows: result.bookings.map(({ row }) => row), detail });
            }
          }
          done += bookings.length;
        }
        for (const presence of Object.values(Presence)) sheet.touch(touched[presence], presence);
        await this.progress('comparing', done, table.count);
      }
    }
  }

  /** `all` are the comparisons under the same reference. */
  private noteForRecord(
    { finding, entry, touched, presence, bookings: [booking] }: Comparison,
    all: Comparison[],
  ): void {
    if (!entry || !booking) return;
    const { sinceMs, untilMs = Infinity } = this.options;
    const isEarlyEnough = entry.arrivedAt < untilMs;
    const isOfPeriod = isEarlyEnough && entry.lastSentOn >= (sinceMs ?? -Infinity);
    // What one day's file lacked is looked for in the next.
    const isSought = isEarlyEnough && this.standing.get(entry.id)?.finding === 'missing';
    if (finding === 'differs' && !isUnsettled(entry) && !isOfPeriod && !isSought) this.ofOtherDays.add(entry.id);
    if (this.earlier.size === 0 || presence !== Presence.proven || (finding !== 'agreed' && finding !== 'booked'))
      return;
    if (!isEarlyEnough || all.some((other) => other.finding === 'unseen' && other.bookings.some(goesBack))) return;
    // Beside one day's row for another amount, another day's row is a second booking and no correction.
    const isCorrection = isOfPeriod && sinceMs !== undefined;
    for (const found of touched.flatMap(({ id }) => this.earlier.get(id) ?? []))
      if (found.finding === 'missing' || isCorrection) this.agreeing.push([found, entry, booking]);
  }

  private async findMissing(lacking: Lacking, period: WholePeriod): Promise<void> {
    const { search, settings } = this.books;
    const total = this.options.onProgress && (await search.count(period));
    for await (const entry of lacking.missing((done) => this.progress('completing', done, total))) {
      const isOnlyAccepted = settings.protocol === 'qospay' && entry.code === null;
      const detail = isOnlyAccepted
        ? 'QOSPAY accepted it, but it may have failed since; ask for its status'
        : undefined;
      this.note({ finding: 'missing', entry, bookings: [], detail });
    }
  }

  private async confirm(finding: 'booked' | 'doubled'): Promise<void> {
    const { sheet, agreement, provisional } = this;
    const { search } = this.books;
    for (const page of sheet.withdraw(finding, provisional[finding])) {
      const histories = await historiesOf(search, await search.byIds(page.flatMap(({ id }) => id ?? [])));
      const byId = new Map(histories.map((history) => [history.entry.id, history]));
      for (const { id, rows, detail } of page) {
        const history = byId.get(id ?? NaN);
        if (!history) continue;
        const { entry } = history;
        const bookings = rows.flatMap((row) => this.table.row(row) ?? []);
        const doubts = bookings.map((booking) =>
          finding === 'booked' ? agreement.doubtOfBooked(booking, entry) : agreement.doubtOfRow(booking, entry),
        );
        const doubt = doubts.find((each) => each !== undefined);
        const isSure = finding === 'booked' ? !doubt : doubts.filter((each) => !each).length > 1;
        if (!isSure) this.note({ finding: 'ambiguous', entry, bookings, detail: doubt });
        else if (finding === 'booked') {
          agreement.match(rows[0] ?? 0);
          // A response may have come since its row was compared.
          this.note({ finding: isUnsettled(entry) ? 'booked' : 'agreed', entry, bookings }, history);
        } else {
          const isClosed = hasBeenClosed(history, bookings.length);
          if (isClosed) this.closedDoubles.add(entry.id);
          this.note({
            finding,
            entry,
            bookings,
            detail: `${detail}${isClosed ? ', and has already been closed as doubled' : ''}`,
          });
        }
      }
    }
  }

  private notesOn(period: WholePeriod | undefined, ofOtherKinds: number): string[] {
    if (!period) return ['No time was given for which the file is whole, so nothing is absent or missing.'];
    const advices = counted(ofOtherKinds, 'approved advice is', 'approved advices are');
    return [
      ofOtherKinds > 0 &&
        `${advices} not in the file, and not called missing, since no row agrees with any of that type and function.`,
      !this.terms.hasReversalTypes &&
        this.books.settings.protocol === 'nexo' &&
        'The file does not say which rows are reversals, so no reversal or cancellation is missing or resolved.',
      period.sinceMs < keptSince(this.books) &&
        'The file begins before summaryRetention, so its older rows may be unseen for that reason alone.',
      period.untilMs > this.books.clock.wallMs() &&
        'The end of the period has not come yet. Advices that arrived after the file was made count as lacking.',
    ].filter((note) => note !== false);
  }

  private note(
    { finding, entry, bookings, detail }: Omit<Comparison, 'touched' | 'presence'>,
    history?: History,
  ): void {
    const [booking] = bookings;
    const money = entry ?? (booking && moneyIn(booking, this.terms.inMinorUnits));
    if (money) this.totals[finding].add(money);
    if (finding === 'agreed') return;
    if (history && isResolved(finding)) this.versions.set(history.entry.id, versionOf(history));
    this.sheet.note({ finding, id: entry?.id ?? null, rows: bookings.map(({ row }) => row), detail: detail ?? null });
  }
}

function isResolved(finding: FindingKind): boolean {
  return finding === 'booked' || finding === 'absent';
}

/** Whether a person has said that a double of so many bookings was put right, and nothing has been listed since. */
function hasBeenClosed({ tries, sale, batchRows }: History, bookings: number): boolean {
  const entries = [...tries, ...sale.filter(({ txRef, type }) => txRef === tries[0]?.txRef && type === tries[0].type)];
  const known = Math.max(2, entries.filter(mayHaveReached).length + batchRows.length);
  return bookings <= known && entries.some(wasClosedAsDouble) && entries.every(({ listed }) => listed === 0);
}

/** For a row with no advice. */
function moneyIn(booking: Booking, inMinorUnits: boolean): Pick<EntryRow, 'type' | 'amount' | 'currency'> {
  const amount = bookedAmount(booking, undefined, inMinorUnits);
  const type = booking.type ?? (amount.startsWith('-') ? 'refund' : 'sale');
  return { type, amount: magnitude(amount), currency: booking.currency };
}
