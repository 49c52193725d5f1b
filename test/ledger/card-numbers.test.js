import fc from 'fast-check';
import t from 'tap';
import { maskCardNumbers } from '#src/ledger/card-numbers';
import { SEEDED } from '../rig/trees.js';

const digits = (length) => fc.array(fc.nat(9), { minLength: length, maxLength: length }).map((all) => all.join(''));
function withCheckDigit(start) {
  const doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
  const sum = start.split('').reduceRight((sum, it, at) => sum + ((start.length - at) % 2 ? doubled[it] : +it), 0);
  return start + ((10 - (sum % 10)) % 10);
}
const numberOf = (prefix, length) => digits(length - prefix.length - 1).map((rest) => withCheckDigit(prefix + rest));
function grouped(number, sizes, gap) {
  let at = 0;
  return sizes.map((size) => number.slice(at, (at += size))).join(gap);
}
const gap = fc.constantFrom(
  '',
  ' ',
  '-',
  '.',
  '/',
  '   ',
  '\u00A0',
  '\u202F',
  '\t',
  '\r\n',
  ' – ',
  ', ',
  '_',
  '\u200B',
);
const card = fc
  .constantFrom(
    ...['4', '51', '2221', '2720', '6011', '62', '3528', '2200'].map((prefix) => [prefix, [4, 4, 4, 4]]),
    ['37', [4, 6, 5]],
    ['34', [4, 4, 4, 3]],
    ['36', [4, 6, 4]],
    ['4', [4, 3, 3, 3]],
    ['67', [4, 4, 4, 4, 3]],
    ['4', [8, 8]],
    ['55', [6, 6, 4]],
    ['49', Array(8).fill(2)],
  )
  .chain(([prefix, sizes]) => {
    const length = sizes.reduce((sum, size) => sum + size);
    return fc.tuple(numberOf(prefix, length), gap).map(([number, gap]) => [number, grouped(number, sizes, gap)]);
  });
const holds = (t, ...property) =>
  t.doesNotThrow(() => fc.assert(fc.property(...property), { ...SEEDED, numRuns: 3000 }));
/** Whether the six digits after the issuer's are hidden, or all but the last four of a shorter number. */
function hides(before, [number, written], after) {
  const shown = maskCardNumbers(before + written + after).replace(/[^\d*]/g, '');
  const start = before.replace(/\D/g, '').length;
  return /^\*+$/.test(shown.slice(start + 6, start + Math.min(12, number.length - 4)));
}

t.test('U5 a card number is masked however its groups are set apart', async (t) => {
  t.equal(maskCardNumbers('card 4111.1111.1111.1111, seen'), 'card 411111******1111, seen');
  holds(t, card, ([number, written]) => {
    const masked = number.slice(0, 6).padEnd(number.length - 4, '*') + number.slice(-4);
    return maskCardNumbers(`card ${written}.`) === `card ${masked}.`;
  });
});

t.test('U5 so is one that stands alone in groups of odd sizes', async (t) => {
  for (const text of ['453914 8803 436467', '45391 48803 436467', '453 914 880 343 6467'])
    t.equal(maskCardNumbers(text), '453914******6467');
  t.equal(maskCardNumbers('17: 453914 8803 436467, 42.50'), '17: 453914******6467, 42.50');
  for (const text of ['453914-8803 436467', '453914  8803 436467']) t.equal(maskCardNumbers(text), '453914******6467');
  t.equal(maskCardNumbers('453914 8803 4364671227'), '453914******64671227');
  t.equal(maskCardNumbers('STANs 4677-4704, 513-51208'), 'STANs 4677-4704, 513-51208');
  const blank = gap.filter((it) => /^[^,/]+$/.test(it));
  holds(t, numberOf('4', 16), blank, blank, fc.constantFrom('', '1227', '12/27', '123'), (number, one, two, expiry) =>
    hides('', [number, number.slice(0, 5) + one + number.slice(5, 11) + two + number.slice(11)], expiry),
  );
  t.equal(maskCardNumbers('3782 82246 310005'), '378282*****0005');
});

t.test("U5 an acquirer's reference number is kept", async (t) => {
  const references = fc.sample(numberOf('74537607002', 23), { ...SEEDED, numRuns: 1000 });
  t.same(
    references.filter((text) => maskCardNumbers(text) !== text),
    [],
  );
});

t.test('U5 a card number is masked with other digits run on', async (t) => {
  t.equal(maskCardNumbers('41111111111111111227'), '411111******11111227');
  t.equal(maskCardNumbers('12/274111 1111 1111 1111'), '12/27411111******1111');
  const expiry = fc.constantFrom('1227', '2712', '012031', '0329123');
  holds(t, card, expiry, gap, (it, date, gap) => hides('', it, gap + date) && hides(date + gap, it, ''));
  const others = fc.nat(12).chain(digits);
  holds(t, others, numberOf('4', 16), gap, others, (before, number, gap, after) =>
    hides(before, [number, grouped(number, [4, 4, 4, 4], gap)], after),
  );
});

t.test("U5 digits that are not grouped as a card's, or begin as no card's does, are kept as typed", async (t) => {
  for (const text of ['journal 2027-01-02 88414', 'at 2027-01-02  14:35:22.120', '41.11 11.11 11.11 11.11'])
    t.equal(maskCardNumbers(text), text);
  const isKept = (text) => maskCardNumbers(text) === text;
  const sizes = fc.constantFrom([4, 2, 2, 5], [5, 5, 3], [3, 3, 7], [2, 11], [7, 6]);
  holds(t, numberOf('4', 13), sizes, (number, sizes) => isKept(grouped(number, sizes, ' ')));
  const other = fc.constantFrom('0', '18', '2027', '99').chain((prefix) => numberOf(prefix, 16));
  holds(t, other, gap, (number, gap) => isKept(grouped(number, [4, 4, 4, 4], gap)));
});

t.test('U5 a card number is masked in the digits of any script', async (t) => {
  for (const script of ['fullwide', 'arab', 'arabext', 'deva']) {
    const { format } = new Intl.NumberFormat('en', { numberingSystem: script });
    const written = (text) => text.replace(/\d/g, format);
    t.equal(maskCardNumbers(written('card 4929 1234 5678 9015, 12/27')), written('card 492912******9015, 12/27'));
  }
});

t.test('U5 a number that is masked already stays as it is', async (t) => {
  t.equal(maskCardNumbers('4111***1111***1111***1111'), '411111******1111', 'but a whole one does not');
  holds(t, numberOf('4', 14), (number) => {
    const text = `${number.slice(0, 6)}******${number.slice(6, 10)} ${number.slice(10)}`;
    return maskCardNumbers(text) === text;
  });
});

t.test('U5 an IBAN or a phone number is kept, and hides no card', async (t) => {
  const iban = (country, account) => {
    const number = BigInt(`${account}${country}00`.replace(/[A-Z]/g, (letter) => parseInt(letter, 36)));
    return country + String(98n - (number % 97n)).padStart(2, '0') + account;
  };
  const ibans = fc.oneof(
    digits(18).map((account) => iban('DE', account)),
    digits(23).map((account) => iban('FR', account)),
    digits(20).map((account) => iban('ES', account)),
    digits(14).map((account) => iban('GB', `NWBK${account}`)),
  );
  holds(t, ibans, fc.constantFrom('', ' '), fc.constantFrom('', ' 4111 1111 1111 1111'), (number, gap, card) => {
    const text = `to ${number.match(/.{1,4}/g).join(gap)}`;
    const masked = maskCardNumbers(text + card);
    return card ? !masked.includes(card) : masked === text;
  });
  holds(t, numberOf('49151', 13), (phone) => maskCardNumbers(`call +${phone}`) === `call +${phone}`);
  t.equal(maskCardNumbers('card+4222222222222 +4111111111111111'), 'card+422222***2222 +411111******1111');
  t.match(maskCardNumbers(iban('TX', '4111111111111111')), '******', 'no country has this code');
});

t.test('U5 masking takes linear time', { timeout: 60_000 }, async (t) => {
  for (const text of ['0', '0 ', '0000-'].map((unit) => unit.repeat(100_000)).concat(`4${' '.repeat(1e6)}x`))
    t.ok(maskCardNumbers(text) === text);
  t.ok(maskCardNumbers('4111111111111111 '.repeat(10_000)) === '411111******1111 '.repeat(10_000));
});
