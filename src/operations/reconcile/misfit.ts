import type { Money } from '../totals.ts';
import type { FileFacts } from './booking-file.ts';
import type { FindingKind } from './findings.ts';

interface Signs {
  rows: number;
  facts: FileFacts;
  /** How many approved advices of the period the file has. */
  witnesses: number;
  /** A period was given, and it has no approved advice. */
  isEmptyPeriod: boolean;
  hasSignsReversed: boolean;
}

/** Says that the file as a whole does not fit the advices, and why that may be. Null if it does. */
export function misfitOf(found: Record<FindingKind | 'agreed', Money>, signs: Signs): string | null {
  const { rows, facts, witnesses, isEmptyPeriod, hasSignsReversed } = signs;
  const { agreed, booked, missing, differs, unseen, doubled } = found;
  const noneAgrees = agreed.count + booked.count + witnesses === 0 && (rows > 0 || !isEmptyPeriod);
  if (!noneAgrees && !hasSignsReversed && missing.count <= witnesses) return null;

  const isMost = ({ count }: Money): boolean => count * 2 > rows - agreed.count;
  const time = facts.mapping.places.time === undefined ? '' : ', or for the time';
  const causes: [applies: boolean, cause: string][] = [
    [rows === 0 && facts.passedOver.leftOut > 0, 'The filter leaves out every row'],
    [rows === 0, 'The export may have failed, or been cut after its header'],
    [hasSignsReversed, 'It writes sales as money that goes back, so export it with sales as positive amounts'],
    [
      doubled.count * 4 > rows,
      'It has most bookings twice, so it may be two exports, or have a second row for each payout',
    ],
    [isMost(differs), "The amounts differ: the column may be of net amounts, of minor units, or another currency's"],
    [
      isMost(unseen),
      `The wrong column may be named for the terminal or the reference${time}; or the file is another day's, or of other terminals`,
    ],
    [true, 'It may be cut short or lack some terminals, or the period may be another than its own, as by a time zone'],
  ];
  const fact =
    missing.count > witnesses
      ? `it lacks ${missing.count} of the ${missing.count + witnesses} approved advices of its period`
      : noneAgrees
        ? 'no row agrees with an advice'
        : 'most of its sales have the wrong sign';
  return `The file does not fit: ${fact}. ${causes.find(([applies]) => applies)?.[1]}. Nothing is taken to be absent.`;
}
