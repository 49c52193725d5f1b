/** Amounts as people and spreadsheets write them. No step goes through a floating-point number. */

export type DecimalMark = '.' | ',';

export interface WrittenAmount {
  /** What it is if the decimal mark is a point, and if it is a comma. Only one like `1,234` can be both, and differ. */
  '.': string | undefined;
  ',': string | undefined;
  /** A code or a sign that was written with it. */
  currency: string | undefined;
}

/** The last two are zł and Kč from a file in the code page of Central Europe. */
const CURRENCY = String.raw`[A-Z]{3}|[A-Z]{0,2}\p{Sc}|EURO|F ?CFA|(?:zł|Kč|Ft|kr|Fr|лв|z³|Kè)\.?`;
const WRITTEN = new RegExp(
  String.raw`^([-+(]?) ?(${CURRENCY})? ?([-+(]?) ?([\d.,](?:[\d.,' ]*[\d.,])?) ?([-)]?) ?(${CURRENCY})? ?([-)]?)$`,
  'iu',
);
/** Groups are of three digits, or of two in India. */
const numberWith = (decimal: string, group: string): RegExp =>
  new RegExp(String.raw`^(\d*|[1-9]\d{0,2}(?:[${group}' ]\d{2,3})*[${group}' ]\d{3})(?:[${decimal}](\d*))?$`);
const NUMBER = { '.': numberWith('.', ','), ',': numberWith(',', '.') };

export function readAmount(text: string): WrittenAmount | undefined {
  const spelled = text.trim().replace(/\s+/g, ' ').replace(/[−–]/g, '-').replaceAll('’', "'");
  const [, a, before, b, number, c, after, d] = WRITTEN.exec(spelled) ?? [];
  const signs = `${a}${b}${c}${d}`;
  if (!number || !/\d/.test(number) || !['', '+', '-', '()'].includes(signs) || (before && after)) return undefined;
  const read = (mark: DecimalMark): string | undefined => {
    const [, whole, fraction] = NUMBER[mark].exec(number) ?? [];
    if (whole === undefined) return undefined;
    const digits = whole.replace(/^0+|\D/g, '') || '0';
    return `${signs === '-' || signs === '()' ? '-' : ''}${digits}${fraction ? `.${fraction}` : ''}`;
  };
  const written = { '.': read('.'), ',': read(','), currency: before ?? after };
  return (written['.'] ?? written[',']) === undefined ? undefined : written;
}

/** Its value, unless that depends on the decimal mark. */
export function soleValue({ '.': withPoint, ',': withComma }: WrittenAmount): string | undefined {
  return withPoint === undefined || withComma === undefined || withPoint === withComma
    ? (withPoint ?? withComma)
    : undefined;
}

export function fromMinorUnits(integer: string, decimals: number): string {
  if (decimals === 0) return integer;
  const digits = integer.replace('-', '').padStart(decimals + 1, '0');
  return `${integer.startsWith('-') ? '-' : ''}${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`;
}
