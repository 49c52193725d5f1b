import type { Money } from '../totals.ts';
import type { Agreement } from './agreement.ts';
import type { FileFacts } from './booking-file.ts';
import type { FindingKind } from './findings.ts';
import type { Expected } from './lacking.ts';

interface Signs {
  rows: number;
  facts: FileFacts;
  agreement: Agreement;
  /** Undefined if no period was given. */
  expected: Expected | undefined;
}

/** So many doubles, and more than rows that agree, are the file's fault rather than the host's. */
const MANY_DOUBLES = 10;

/** Says that the file as a whole does not fit the advices, and why that may be. Null if it does. */
export function misfitOf(
  found: Record<FindingKind | 'agreed', Money>,
  { rows, facts, agreement, expected }: Signs,
): string | null {
  const { agreed, booked, missing, differs, unseen, doubled } = found;
  const { sought = 0, ofOtherKinds = 0 } = expected ?? {};
  const isEmptyDay = rows === 0 && expected !== undefined;
  const noneAgrees = agreed.count + doubled.count === 0 && (ofOtherKinds > 0 || (booked.count === 0 && !isEmptyDay));
  const isTwice = doubled.count >= MANY_DOUBLES && doubled.count > agreed.count;
  const fact = firstThatApplies([
    [missing.count * 2 > sought, `it lacks ${missing.count} of the ${sought} approved advices of its period`],
    [noneAgrees, 'no row agrees with an approved advice'],
    [agreement.hasSignsReversed, 'most of its sales have the wrong sign'],
    [agreement.isOfOtherSales, 'most rows differ from their advices'],
    [isTwice, 'it has most bookings twice'],
  ]);
  if (fact === undefined) return null;

  const isMost = ({ count }: Money): boolean => count * 2 > rows - agreed.count;
  const time = facts.mapping.places.time === undefined ? '' : ', or for the time';
  const cause = firstThatApplies([
    [rows === 0 && facts.passedOver.leftOut > 0, 'The filter leaves out every row'],
    [rows === 0, 'The export may have failed, or been cut after its header'],
    [
      agreement.hasSignsReversed,
      'It writes sales as money that goes back, so export it with sales as positive amounts',
    ],
    [isTwice, 'It may be two exports, or have a second row for each payout'],
    [isMost(differs), "The column may be of net amounts or of minor units, or the file may be another day's"],
    [
      isMost(unseen),
      `The wrong column may be named for the terminal or the reference${time}; or the file is another day's, or of other terminals`,
    ],
    [true, 'It may be cut short or lack some terminals, or the period may be another than its own, as by a time zone'],
  ]);
  return `The file does not fit: ${fact}. ${cause}. Nothing is taken to be absent.`;
}

function firstThatApplies(texts: [applies: boolean, text: string][]): string | undefined {
  return texts.find(([applies]) => applies)?.[1];
}
