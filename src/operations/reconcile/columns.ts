import { InputError } from '../input-error.ts';

export const COLUMN_NAMES = ['poi', 'txRef', 'amount', 'minorAmount', 'currency', 'type'] as const;
export type ColumnName = (typeof COLUMN_NAMES)[number];

/** The heading of each column in the host's file. `minorAmount` is an amount in minor units, such as cents. */
export type Columns = Record<ColumnName, string>;

/** Headings that need no mapping. A column `id` or `reference` could be the host's own number, so it is not here. */
const USUAL_HEADINGS: Record<ColumnName, string[]> = {
  poi: ['poi', 'poiid', 'terminal', 'terminalid', 'tid'],
  txRef: ['txref', 'transref', 'transactionreference', 'transactionref'],
  amount: ['amount', 'ttlamt', 'totalamount'],
  minorAmount: ['minoramount', 'amountminor', 'amountinminorunits', 'amountminorunits', 'amountcents', 'amountincents'],
  currency: ['currency', 'ccy', 'currencycode'],
  type: ['type', 'transactiontype', 'txtype'],
};

/** Reads text such as `poi=Terminal,txRef=Ref`. A heading may hold a comma. */
export function parseColumns(text: string): Partial<Columns> {
  const columns: Partial<Columns> = {};
  for (const pair of text.split(/,(?=[^,]*=)/)) {
    const [, given = '', heading = ''] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    const name = COLUMN_NAMES.find((known) => plainHeading(known) === plainHeading(given));
    if (name === undefined || heading.trim() === '' || name in columns) {
      const expected = `expected pairs such as poi=Terminal,txRef=Ref, with each of ${COLUMN_NAMES.join(', ')} at most once`;
      throw new InputError(expected, 'columns');
    }
    columns[name] = heading.trim();
  }
  return columns;
}

/** For each name, the places of the headings that fit it. */
export function placesIn(headings: string[], given: Partial<Columns>): Record<ColumnName, number[]> {
  const plain = headings.map(plainHeading);
  const taken = Object.values(given).map(plainHeading);
  const placesOf = (name: ColumnName): number[] => {
    const own = given[name];
    if (own === undefined && /amount/i.test(name) && (given.amount ?? given.minorAmount) !== undefined) return [];
    const wanted = own === undefined ? USUAL_HEADINGS[name].filter((it) => !taken.includes(it)) : [plainHeading(own)];
    const places = plain.flatMap((heading, place) => (wanted.includes(heading) ? place : []));
    const exact = places.filter((place) => headings[place] === own);
    return exact.length > 0 ? exact : places;
  };
  return Object.fromEntries(COLUMN_NAMES.map((name) => [name, placesOf(name)])) as Record<ColumnName, number[]>;
}

function plainHeading(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\s\p{M}\p{Cf}_.:()'"-]/gu, '');
}
