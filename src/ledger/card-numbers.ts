/** Groups of digits with anything but a letter between them. */
const GROUPS = /\p{Nd}+(?:[^\p{L}\p{Nd}]+\p{Nd}+)*/gu;
const DIGIT = /\p{Nd}/u;
/** How the numbers of the international schemes begin, and those of the larger domestic ones and of fuel cards. */
const ISSUER = /^(?:[3-6]|220[0-5]|22[2-9]|2[3-6]|27[0-2]|8[12]|8600|9704|9792|9860|70\d{15}|1\d{14}$)/;
/** One stretch of digits in ten passes Luhn's check, so only these are looked for among any other digits. */
const USUAL_CARD = /^(?:3[068]\d{12}|3[47]\d{13}|(?:2[2-7]|35|[4-6]\d)\d{14})$/;
/** Month and year in either order, and perhaps a security code. */
const EXPIRY = /^(?:(?:0[1-9]|1[0-2])(?:20)?\d\d|[2-4]\d(?:0[1-9]|1[0-2]))(?:\d{3,4})?$/;
const MONTH_OR_CODE = /^(?:0[1-9]|1[0-2]|\d{3})$/;
const LONGEST_EXPIRY = 10;
/** Where several fit, the first counts. A card of 19 digits may begin with 16 that pass the check too. */
const LENGTHS = [19, 16, 15, 14, 18, 17, 13];
const [SHOWN_FIRST, SHOWN_LAST] = [6, 4];
/** The countries of Europe, by the length of their IBANs. */
const IBAN_COUNTRIES = {
  15: 'NO',
  16: 'BE',
  18: 'DK|FI|FO|GL|NL',
  19: 'MK|SI',
  20: 'AT|BA|EE|LT|LU|XK',
  21: 'CH|HR|LI|LV',
  22: 'BG|DE|GB|IE|ME|RS|VA',
  23: 'GI',
  24: 'AD|CZ|ES|MD|RO|SE|SK',
  25: 'PT',
  26: 'IS|TR',
  27: 'FR|GR|IT|MC|SM',
  28: 'AL|CY|HU|PL',
  29: 'UA',
  31: 'MT',
};
const IBAN = Object.entries(IBAN_COUNTRIES)
  .map(([length, countries]) => String.raw`(?:${countries})\d\d(?:\s?[A-Z\d]){${Number(length) - 4}}`)
  .join('|');
/** Their digits may begin and be grouped as a card's, but what stands before them says what they are. */
const IBAN_OR_PHONE = new RegExp(String.raw`(?<!\w)(?:${IBAN}|\+\d{13,14})(?!\w)`, 'g');

/** Digits in a row, with what stands before each: nothing, inside a group. */
interface Run {
  digits: string;
  gaps: string[];
}

/** Free text with each card number cut down to its first six and last four digits (U5). */
export function maskCardNumbers(text: string): string {
  let [masked, from] = ['', 0];
  for (const { 0: kept, index } of text.matchAll(IBAN_OR_PHONE)) {
    if (!kept.startsWith('+') && !passesIbanCheck(kept)) continue;
    masked += maskGroups(text.slice(from, index)) + kept;
    from = index + kept.length;
  }
  return masked + maskGroups(text.slice(from));
}

function maskGroups(text: string): string {
  return text.replace(GROUPS, (written) => {
    if (written.length < 13) return written;
    const digits = Array.from(written).filter((sign) => DIGIT.test(sign));
    const gaps = written.split(DIGIT);
    const run = { digits: digits.map(valueOf).join(''), gaps: [...gaps] };
    // Every start is tried, since digits that pass for a card by chance may overlap the real one.
    for (let start = 0; start < digits.length; start++) {
      const end = endOfCard(run, start);
      if (end === undefined) continue;
      digits.fill('*', start + SHOWN_FIRST, end - SHOWN_LAST);
      gaps.fill('', start + 1, end);
    }
    return digits.map((digit, at) => gaps[at] + digit).join('');
  });
}

/** Unicode has each script's digits in a row, from zero. */
function valueOf(digit: string): number {
  const code = digit.codePointAt(0) ?? 0;
  let zero = code;
  while (DIGIT.test(String.fromCodePoint(zero - 1))) zero -= 1;
  return (code - zero) % 10;
}

function endOfCard(run: Run, start: number): number | undefined {
  const before = runOn(run, start, -1);
  let amongOthers: number | undefined;
  for (const length of LENGTHS) {
    const end = start + length;
    const number = run.digits.slice(start, end);
    if (number.length < length || !ISSUER.test(number) || !passesLuhn(number)) continue;
    const gaps = run.gaps.slice(start + 1, end);
    const cuts = gaps.flatMap((gap, at) => (gap ? at + 1 : []));
    const others = [before, runOn(run, end, 1)];
    const hasOnlyExpiry = others.every((digits) => digits === '' || EXPIRY.test(digits));
    const standsAlone =
      (hasOnlyExpiry || (before === '' && MONTH_OR_CODE.test(others[1] ?? ''))) &&
      USUAL_CARD.test(number) &&
      isCutInLongGroups(cuts, gaps);
    if (!standsAlone && !isGroupedAsCard(cuts, gaps)) continue;
    if (others.every((digits) => digits === '')) return Math.max(end, amongOthers ?? 0);
    // With one gap it is more likely the ends of two numbers, and within 16 digits the middle of one.
    const group = others.join(number);
    const isUsual = USUAL_CARD.test(number) && cuts.length !== 1 && group.length !== 16 && !isAcquirerReference(group);
    if (isUsual || hasOnlyExpiry) amongOthers ??= end;
  }
  return amongOthers;
}

/** The digits of the same group before or after a place, as far as it takes to tell that they are no expiry date. */
function runOn({ digits, gaps }: Run, from: number, step: 1 | -1): string {
  let to = from;
  while (to > 0 && to < digits.length && !gaps[to] && Math.abs(to - from) <= LONGEST_EXPIRY) to += step;
  return digits.slice(Math.min(from, to), Math.max(from, to));
}

/** `cuts` are the numbers of digits that come before each gap. */
function isGroupedAsCard(cuts: number[], gaps: string[]): boolean {
  const length = gaps.length + 1;
  const [size = 0] = cuts;
  const areAmong = (...places: number[]): boolean => cuts.every((cut) => places.includes(cut));
  if (areAmong(4, 8, 12, 16)) return true;
  // These stand for the hidden digits of a number that is masked already.
  if (gaps.some((gap) => gap.includes('***'))) return false;
  if (areAmong(SHOWN_FIRST, length - SHOWN_LAST)) return true;
  if (length <= 15 && (areAmong(4, 10) || cuts.join() === '4,7,10')) return true;
  // As it is dictated. Dates and amounts have short groups too, but not with one and the same gap.
  return size <= 3 && gaps.every((gap, at) => gap === ((at + 1) % size === 0 ? gaps[size - 1] : ''));
}

/** With no group as short as a date's or an amount's. A comma or a slash among other gaps sets apart the items of a list. */
function isCutInLongGroups(cuts: number[], gaps: string[]): boolean {
  const sizes = [...cuts, gaps.length + 1].map((cut, at) => cut - (cuts[at - 1] ?? 0));
  const isList = new Set(gaps.filter(Boolean)).size > 1 && /[,;/]/.test(gaps.join(''));
  return !isList && !gaps.join('').includes('***') && sizes.every((size) => size >= 3);
}

/** The number by which schemes trace a sale, which back offices quote: a format, a BIN, a year and day, and a serial. */
function isAcquirerReference(digits: string): boolean {
  return /^[27][2-6]\d{6}(?:[0-2]\d\d|3[0-6]\d)\d{12}$/.test(digits) && passesLuhn(digits);
}

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const weighted = Number(digits.at(-1 - place)) * (1 + (place % 2));
    sum += weighted > 9 ? weighted - 9 : weighted;
  }
  return sum % 10 === 0;
}

function passesIbanCheck(iban: string): boolean {
  const signs = (iban.slice(4) + iban.slice(0, 4)).replace(/\s/g, '');
  return BigInt(Array.from(signs, (sign) => parseInt(sign, 36)).join('')) % 97n === 1n;
}
