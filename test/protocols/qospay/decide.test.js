import t from 'tap';
import { decidePayment } from '#src/protocols/qospay/decide';
import { NOW, entry, matchOf } from '../../rig/entries.js';

const own = (state, fields) => entry(state, { credential: 'token', ...fields });
const absent = (absences, answeredAt = NOW) => own('unknown', { poll: JSON.stringify({ absences, answeredAt }) });
const refused = { lastSent: { outcome: { kind: 'refused' } } };

// prettier-ignore
const RULES = [
  // rule                               entry                                 history                 action
  ['Q1 a new reference',                undefined,                            {},                     'send'],
  ['Q2 the same request',               own('answered'),                      {},                     'replay'],
  ['Q2 another request',                own('answered', { fingerprint: 'x' }), {},                    'conflict'],
  ['Q2 another token',                  entry('answered'),                    {},                     'ask_status'],
  ['Q2 in flight',                      own('sent'),                          {},                     'wait'],
  ['Q3 past its retention',             own('answered', { expiresAt: NOW }),  {},                     'ask_status'],
  ['Q3 a refused resend, absent once',  absent(1),                            refused,                'wait'],
  ['Q3 and twice',                      absent(2),                            refused,                'resend_refused'],
  ['Q4 absent once',                    absent(1),                            {},                     'wait'],
  ['Q4 absent twice',                   absent(2),                            {},                     'resend'],
  ['Q4 but before this caller came',    absent(2, NOW - 1),                   {},                     'wait'],
  ['Q5 the caller has left',            absent(2),                            { isWaiting: false },   'wait'],
  ['Q6 another amount',                 own('unknown', { code: 'CONFLICT' }), {},                     'conflict'],
];

for (const [rule, held, history, expected] of RULES) {
  const caller = { fingerprints: ['first'], credentials: ['token'] };
  const action = decidePayment(caller, matchOf(held ? [held] : []), { isWaiting: true, ...history });
  t.equal(action.answer?.kind ?? action.kind, expected, rule);
}
