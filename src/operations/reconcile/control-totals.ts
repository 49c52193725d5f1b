import { isSameAmount } from '../../ledger/money.ts';
import { readAmount, soleValue } from '../amounts.ts';
import { InputError } from '../input.ts';
import { Totals } from '../totals.ts';
import { bookedAmount, goesBack } from './compare.ts';
import { magnitude } from './file-amounts.ts';
import type { RowTable } from './row-table.ts';

/** What the host says that its file has, as a person types it. Nothing else shows that only unknowns' rows were lost. */
export interface ControlTotals {
  expectRows?: string | undefined;
  expectTotal?: string | undefined;
}

export function checkTyped({ expectRows, expectTotal }: ControlTotals): void {
  if (expectRows !== undefined && !/^\d{1,15}$/.test(expectRows.trim()))
    throw new InputError('expected a whole number, with no thousands mark', 'expectRows');
  if (expectTotal !== undefined && !readAmount(expectTotal))
    throw new InputError('expected an amount such as 2350.00', 'expectTotal');
}

export function checkRowCount({ expectRows }: ControlTotals, rows: RowTable, fileName: string): void {
  if (expectRows !== undefined && Number(expectRows) !== rows.count)
    throw new InputError(
      `${fileName} has ${rows.count} bookings, not ${Number(expectRows)}, so nothing was changed`,
      'expectRows',
    );
}

/** A trailer may add the amounts as they are written, or take refunds and reversals off, in the file's units or in major ones. */
export function checkTotal(
  { expectTotal }: ControlTotals,
  rows: RowTable,
  fileName: string,
  inMinorUnits: boolean,
): void {
  const written = expectTotal === undefined ? undefined : readAmount(expectTotal);
  if (!written) return;
  const expected = soleValue(written) ?? written[rows.amounts?.decimalMark ?? '.'] ?? '';
  const ways = [true, false].flatMap((isNet) =>
    (inMinorUnits ? [true, false] : [false]).map((converts) => ({ isNet, converts, totals: new Totals() })),
  );
  for (const booking of rows.bookings()) {
    for (const { isNet, converts, totals } of ways) {
      const amount = bookedAmount(booking, undefined, converts);
      totals.add({ amount: isNet && goesBack(booking) ? `-${magnitude(amount)}` : amount, currency: null });
    }
  }
  const sums = ways.map(({ totals }) => totals.money().amounts.XXX ?? '0');
  if (!sums.some((sum) => isSameAmount(sum, expected)))
    throw new InputError(
      `the bookings in ${fileName} add up to ${sums[0]}, not ${expected}, so nothing was changed`,
      'expectTotal',
    );
}
