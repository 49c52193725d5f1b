import { currencyOf } from '../../ledger/money.ts';
import { parseTime, typeOf } from '../../ledger/summary.ts';
import { firstWhere } from '../../runtime/first-where.ts';
import { type BriefRow, plainId } from '../../store/search.ts';

/** A witness is an approved advice that a whole file must have. They show where the file is whole (U6). It is pure. */

type Witness = Pick<BriefRow, 'id' | 'poi' | 'type' | 'function' | 'currency' | 'txTime' | 'lastSentOn'>;

/** How many the file must have on each side of an advice. */
const NEAREST = 10;
/** A file is in order if this share of its witnesses' rows are where the order puts them, give or take a twentieth. */
const IN_ORDER = 0.9;
const FEW_GAPS = 3;
const ROWS_FOR_A_GAP = 200;

export function kindOf(entry: Pick<Witness, 'type' | 'function'>): string {
  return `${typeOf(entry)} ${entry.function?.toUpperCase()}`;
}

export class Witnesses {
  /** For each row of the file, when its witness was sent, or zero; and its terminal, by number. */
  private readonly sentOn: Float64Array;
  private readonly terminalOfRow: Uint32Array;
  private readonly terminals = new Map<string, number>();
  private readonly kinds = new Set<string>();
  private readonly soldOn = { first: Infinity, last: -Infinity };
  private readonly lacking: [sentOn: number, id: number][] = [];
  private readonly lackingOfTerminal = new Map<string, number>();
  private anyLacking: number | undefined;
  /** Set by `conclude`. */
  private inTime = new Float64Array();
  private order: 'time' | 'terminal' | undefined;
  private lastTerminal = 0;

  constructor(
    lastRow: number,
    private readonly hasTerminals: boolean,
  ) {
    this.sentOn = new Float64Array(lastRow + 1);
    this.terminalOfRow = new Uint32Array(lastRow + 1);
  }

  terminalOf({ poi }: Pick<Witness, 'poi'>): string {
    return this.hasTerminals ? plainId(poi ?? '') : '';
  }

  has(witness: Witness, sentOn: number, row: number): void {
    const terminal = this.terminalOf(witness);
    if (!this.terminals.has(terminal)) this.terminals.set(terminal, this.terminals.size + 1);
    this.sentOn[row] = sentOn;
    this.terminalOfRow[row] = this.terminals.get(terminal) ?? 0;
    this.kinds.add(`${kindOf(witness)} ${currencyOf(witness)}`);
    const soldOn = parseTime(witness.txTime)?.ms;
    if (soldOn === undefined) return;
    this.soldOn.first = Math.min(this.soldOn.first, soldOn);
    this.soldOn.last = Math.max(this.soldOn.last, soldOn);
  }

  /** The file has no row that is proven to be this one's. */
  lacks(witness: Witness): void {
    this.anyLacking ??= witness.id;
    this.lacking.push([witness.lastSentOn, witness.id]);
    this.lackingOfTerminal.set(this.terminalOf(witness), witness.id);
  }

  /** It lacks this approved advice, and all others of its type and function. A cut may have taken them too. */
  lacksKindOf({ id }: Pick<Witness, 'id'>): void {
    this.anyLacking ??= id;
  }

  /** Once all have been told. */
  conclude(): void {
    // In place, since there may be millions.
    let count = 0;
    this.sentOn.forEach((sentOn, row) => {
      if (sentOn === 0) return;
      this.sentOn[count] = sentOn;
      this.terminalOfRow[count++] = this.terminalOfRow[row] ?? 0;
    });
    const [inFile, terminals] = [this.sentOn.subarray(0, count), this.terminalOfRow.subarray(0, count)];
    this.inTime = inFile.toSorted();
    this.lacking.sort(([a], [b]) => a - b);
    if (this.anyLacking === undefined) return;
    const runs = terminals.reduce((sum, terminal, index) => sum + Number(terminal !== terminals[index - 1]), 0);
    this.lastTerminal = terminals.at(-1) ?? 0;
    // Rows that are lacking all over the file were taken by something else than its order explains.
    const mostGaps = FEW_GAPS + count / ROWS_FOR_A_GAP;
    const { inTime } = this;
    if (isLike(inFile, inTime) || isLike(inFile.reverse(), inTime)) {
      const gaps = new Set(this.lacking.map(([sentOn]) => firstWhere(count, (index) => (inTime[index] ?? 0) > sentOn)));
      if (gaps.size <= mostGaps) this.order = 'time';
    } else if (runs * IN_ORDER <= this.terminals.size + 1) {
      const gaps = [...this.lackingOfTerminal.keys()].filter((terminal) => this.terminals.has(terminal));
      if (gaps.length <= mostGaps) this.order = 'terminal';
    }
  }

  /** Why the file may lack a booking that the host made of this advice between these dates. */
  doubt(advice: Witness, fromMs: number, toMs: number, untilMs: number): string | undefined {
    const terminal = this.terminalOf(advice);
    const ofTerminal = this.lackingOfTerminal.get(terminal);
    const whose = this.hasTerminals ? ' of its terminal' : '';
    if (ofTerminal !== undefined)
      return `the file has no row that is surely entry ${ofTerminal}, an approved advice${whose}`;
    if (!this.terminals.has(terminal)) return `the file has no approved advice${whose}`;

    const { inTime, lacking, soldOn } = this;
    const before = firstWhere(inTime.length, (index) => (inTime[index] ?? 0) > fromMs);
    const after = firstWhere(inTime.length, (index) => (inTime[index] ?? 0) >= toMs);
    if (before === 0) return 'the file has no approved advice from before it, so it may begin later';
    if (after === inTime.length) return 'the file has no approved advice from after its hold, so it may end sooner';
    const [firstMs = -Infinity, lastMs = Infinity] = [inTime[before - NEAREST], inTime[after + NEAREST - 1]];
    const [sentOn, near] = lacking[firstWhere(lacking.length, (index) => (lacking[index]?.[0] ?? 0) >= firstMs)] ?? [];
    if (sentOn !== undefined && sentOn <= lastMs)
      return `the file has no row that is surely entry ${near}, which was approved at about that time`;

    if (!this.kinds.has(`${kindOf(advice)} ${currencyOf(advice)}`))
      return 'the file has no approved advice of its type, function and currency';
    if (advice.txTime === null) return undefined;
    const own = parseTime(advice.txTime)?.ms ?? -Infinity;
    if (own < soldOn.first) return 'the file has no sale that was made as early, and may be cut by that time';
    if (own >= untilMs && own > soldOn.last)
      return 'the file has no sale that was made as late, and may be cut by that time';
    return undefined;
  }

  /**
   * A file that lacks any witness may have been cut short. In the order of time, that takes an advice's neighbours with
   * it, and in that of terminals, its terminal's other rows. In any other order it may take only rows far from it.
   */
  doubtOfCut(advice: Witness): string | undefined {
    const id = this.anyLacking;
    const isInside = this.order === 'terminal' && this.terminals.get(this.terminalOf(advice)) !== this.lastTerminal;
    if (id === undefined || this.order === 'time' || isInside) return undefined;
    return `the file lacks entry ${id} too, and its order does not show that it was not cut; give its control totals`;
  }
}

function isLike(times: Float64Array, sorted: Float64Array): boolean {
  const slack = Math.max(3, Math.ceil(times.length / 20));
  const isInPlace = (time: number, index: number): boolean =>
    time >= (sorted[index - slack] ?? -Infinity) && time <= (sorted[index + slack] ?? Infinity);
  return times.reduce((sum, time, index) => sum + Number(isInPlace(time, index)), 0) >= times.length * IN_ORDER;
}
