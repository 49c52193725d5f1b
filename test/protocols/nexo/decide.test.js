import t from 'tap';
import { decideAdvice } from '#src/protocols/nexo/decide';
import { NOW, entry, matchOf } from '../../rig/entries.js';

const USUAL = { retransmissionLimit: 5, whenPending: 'auto', repeatedOriginal: 'auto' };
const VERSION_8 = 'urn:iso:std:iso:20022:tech:xsd:caaa.003.001.08';
const overtaker = (fields) => entry('answered', { retransmissionTime: '2027-01-01T10:00:05Z', ...fields });
const at = (seconds) => ({ counter: 0, createdAt: `2027-01-01T11:00:0${seconds}+01:00` });

// prettier-ignore
const RULES = [
  // rule                                held                                   transmission                      action
  ['A2 an original',                     [entry('answered')],                   { counter: 0 },                   'send'],
  ['A4 a match with a response',         [entry('answered')],                   {},                               'replay'],
  ['A5 one in flight',                   [entry('sent')],                       {},                               'suspend'],
  ['A5 an unknown one',                  [entry('unknown')],                    {},                               'suspend'],
  ['A6 in flight, with no SUSP',         [entry('sent')],                       { namespace: VERSION_8 },         'wait'],
  ['A6 unknown, with no SUSP',           [entry('unknown')],                    { namespace: VERSION_8 },         'withhold'],
  ['A7 no match',                        [],                                    {},                               'send'],
  ['A8 at the limit',                    [entry('answered')],                   { counter: 5 },                   'replay'],
  ['A8 past it',                         [],                                    { counter: 6 },                   'over_limit'],
  ['A10 an unknown, then an answer',     [entry('unknown'), entry('answered')], {},                               'replay'],
  ['A12 an original of the same time',   [overtaker()],                         at(5),                            'replay'],
  ['A12 a later one',                    [overtaker()],                         at(6),                            'send'],
  ['A12 a second late one',              [overtaker({ lateOriginal: 'x' })],    at(4),                            'send'],
  ['D1 an exact copy',                   [entry('answered')],                   { fingerprint: 'first' },         'duplicate'],
  ['H2 a refused one',                   [entry('refused')],                    { fingerprint: 'first' },         'send'],
  ['H5 an expired one',                  [entry('answered', { expiresAt: NOW })], {},                             'send'],
];

for (const [rule, entries, fields, expected] of RULES) {
  const transmission = Object.assign({ counter: 1, fingerprint: 'other' }, fields);
  const action = decideAdvice(transmission, matchOf(entries), { isCopy: false }, USUAL);
  t.equal(action.answer?.kind ?? action.kind, expected, rule);
}

const lone = decideAdvice({ counter: 1, fingerprint: 'other' }, matchOf([]), { isCopy: true }, USUAL);
t.equal(lone.kind, 'send', 'D1 a mark with no entry is that of a copy which a crash cut short');
