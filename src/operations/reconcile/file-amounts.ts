import { currencyCode } from '../../ledger/money.ts';
import { type DecimalMark, type WrittenAmount, readAmount, soleValue } from '../amounts.ts';
import { InputError } from '../input.ts';
import { quoted } from './layout.ts';

/** The amounts of a booking file. What `1,234` and `12.50 CR` are, only the whole file shows. */

type Side = 'CR' | 'DR';

export interface Figure extends WrittenAmount {
  text: string;
  side: Side | undefined;
}

/** A decimal; or what it is with a decimal point and with a decimal comma, and its side. */
export type PendingAmount = string | [withPoint: string, withComma: string, side: Side | ''];

/** Makes the error for the row that is being read. */
export type Fault = (cause: string, field?: string) => InputError;

const SIDE = /(?<=[\d\s])(?:CR|DR|DB|[CD])\.?$|^(?:CR|DR|DB)(?=[\d\s])/i;

export function figureOf(text: string): Figure | undefined {
  // So many digits are more likely a card's.
  if (text.length > 13 && /[1-9](?: ?\d){13}|\d(?:[,.']\d{3}){4}/.test(text)) return undefined;
  const side = SIDE.exec(text)?.[0];
  const written = readAmount(side ? text.replace(SIDE, '') : text);
  return (
    written && Object.assign(written, { text, side: side ? (/^C/i.test(side) ? 'CR' : 'DR') : undefined } as const)
  );
}

export function isFigure(text: string): boolean {
  return figureOf(text) !== undefined;
}

export function isZero({ text }: Figure): boolean {
  return !/[1-9]/.test(text);
}

export function magnitude(amount: string): string {
  return amount.replace('-', '');
}

/** Null for a sign such as $ or kr, which names no one currency. */
export function currencyIn({ currency }: Figure): string | null {
  const code = currency && currencyCode(currency.replace('.', ''));
  return code && /^(?!CFA)[A-Z]{3}$/.test(code) ? code : null;
}

export function pendingAmount(figure: Figure, isReturned = false): PendingAmount {
  const signed = (amount = ''): string => (isReturned ? `-${magnitude(amount)}` : amount);
  const sole = soleValue(figure);
  const side = isReturned ? undefined : figure.side;
  if (sole !== undefined && !side) return signed(sole);
  return [signed(sole ?? figure['.']), signed(sole ?? figure[',']), side ?? ''];
}

export class FileAmounts {
  /** `unstated` as long as every amount is a bare whole number. */
  units: 'major' | 'minor' | 'unstated';
  decimalMark: DecimalMark;
  /** Whose credit CR is depends on who wrote the file, so sales are on the side that most rows have. */
  sideOfSales: Side | '' = '';
  private readonly sides = { '': 0, CR: 0, DR: 0 };
  private readonly firstRows = new Map<DecimalMark, number>();
  private doubtful: { text: string; row: number } | undefined;

  constructor(
    inMinorUnits: boolean,
    private readonly statedMark: DecimalMark | undefined,
  ) {
    this.units = inMinorUnits ? 'minor' : 'unstated';
    this.decimalMark = statedMark ?? '.';
  }

  read(figure: Figure, isReturned: boolean, row: number, fault: Fault): PendingAmount {
    const { text } = figure;
    if (!isZero(figure) && !isReturned) this.sides[figure.side ?? ''] += 1;
    if (this.units === 'minor') {
      const whole = [figure['.'], figure[',']].find((value) => value?.includes('.') === false);
      if (whole === undefined) throw fault(`expected a whole number of minor units, and found ${quoted(text)}`);
      return pendingAmount({ ...figure, '.': whole, ',': whole }, isReturned);
    }
    if (this.statedMark && !figure[this.statedMark])
      throw fault(`${quoted(text)} does not have the decimal mark that was given`, 'decimalMark');
    if (this.units === 'unstated' && !/^[-+]?\d+$/.test(figure.side ? text.replace(SIDE, '').trim() : text))
      this.units = 'major';
    const mark = figure[','] === undefined ? '.' : figure['.'] === undefined ? ',' : undefined;
    if (mark && !this.firstRows.has(mark)) this.firstRows.set(mark, row);
    if (soleValue(figure) === undefined) this.doubtful ??= { text, row };
    return pendingAmount(figure, isReturned);
  }

  /** Once every row has been read. */
  conclude(fileName: string): void {
    const { sides, firstRows, doubtful } = this;
    if (Object.values(sides).every((count) => count > 0))
      throw new InputError(
        `${fileName} has amounts with CR, with DR and with neither, so which are sales is not clear; export it with a minus for money that goes back`,
      );
    this.sideOfSales = (['', 'CR', 'DR'] as const).reduce((most, side) => (sides[side] > sides[most] ? side : most));
    const [mark = '.'] = firstRows.keys();
    this.decimalMark = this.statedMark ?? mark;
    if (this.statedMark || !doubtful || firstRows.size === 1) return;
    const why =
      firstRows.size === 0 ? 'no other row shows which' : `rows ${[...firstRows.values()].join(' and ')} disagree`;
    throw new InputError(
      `${fileName}, row ${doubtful.row}: ${quoted(doubtful.text)} has a decimal mark or a thousands mark, and ${why}; say which the decimal mark is`,
      'decimalMark',
    );
  }

  /** Money that goes back is negative. */
  settle(amount: PendingAmount): string {
    const [withPoint, withComma, side] = typeof amount === 'string' ? [amount, amount, ''] : amount;
    const value = this.decimalMark === '.' ? withPoint : withComma;
    if (!/[1-9]/.test(value)) return magnitude(value);
    return side === this.sideOfSales ? value : `-${magnitude(value)}`;
  }
}
