/** Runs of digits, with single spaces or dashes between them as people type a card's. */
const DIGITS = /\d(?:[ -]?\d){12,}/g;

/** Free text with each card number cut down to its first six and last four digits (U5). */
export function maskCardNumbers(text: string): string {
  return text.replace(DIGITS, (run) => {
    // A number may run on into another, such as an expiry date, so each stretch of whole groups is tried.
    const groups = run.split(/[ -]/);
    for (let first = 0; first < groups.length; first++) {
      for (let end = first + 1, digits = ''; end <= groups.length && digits.length < 19; end++) {
        digits += groups[end - 1];
        if (digits.length < 13 || digits.length > 19 || !passesLuhn(digits)) continue;
        const masked = digits.slice(0, 6) + '*'.repeat(digits.length - 10) + digits.slice(-4);
        return [...groups.slice(0, first), masked, maskCardNumbers(groups.slice(end).join(' '))].join(' ').trimEnd();
      }
    }
    return run;
  });
}

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const weighted = Number(digits.at(-1 - place)) * (1 + (place % 2));
    sum += weighted > 9 ? weighted - 9 : weighted;
  }
  return sum % 10 === 0;
}
