import t from 'tap';
import { KINDS } from '#src/ledger/entry';
import { recordOutcome } from '#src/ledger/outcome';
import { resolve } from '#src/ledger/resolution';
import { claim, leading, markSent, turnAway } from '#src/ledger/transitions';
import { NOW, incoming, matchOf } from '../rig/entries.js';

const attempt =
  (kind, code = null, fields = {}) =>
  (match) => {
    const record = incoming(fields);
    recordOutcome(match, { record, entry: claim(match, record, NOW) }, { kind, code, keep: null }, NOW);
  };
const order =
  (action, code = 'APPR') =>
  (match) =>
    resolve(match, match.entries[0], { action, code, retentionMs: NOW }, { by: 'test', reason: 'asked' });
/** The first attempt's response comes after all. */
const late = (kind, code) => (match) =>
  recordOutcome(match, { record: incoming(), entry: match.entries[0] }, { kind, code, keep: null }, NOW);
const overLimit = (match) => turnAway(match, incoming({ retransmissionTime: '' }), NOW, 'over_limit');
const [answered, tech] = [attempt('answered', 'APPR'), attempt('answered', 'TECH')];
const [unknown, refused, unsent] = [attempt('unknown'), attempt('refused'), attempt('unsent')];

// prettier-ignore
const RULES = [
  // rule                                     steps                                            states                worklist
  ['H an answer',                             [answered],                                      'answered',           ''],
  ['H no answer',                             [unknown],                                       'unknown',            'unknown'],
  ['H2 failed attempts share an entry',       [unsent, refused, overLimit],                    'over_limit',         'undelivered'],
  ['H2 a refusal undoes only itself',         [answered, refused],                             'answered refused',   ''],
  ['U1 a later answer ends undelivered',      [unsent, answered],                              'answered',           ''],
  ['U1 TECH',                                 [tech],                                          'answered',           'undelivered'],
  ['U1 TECH makes no later copy a double',    [tech, answered],                                'answered answered',  ''],
  ['U1 nor is it one',                        [answered, tech],                                'answered answered',  ''],
  ['U1 nor twice',                            [tech, tech],                                    'answered answered',  'undelivered'],
  ['U1 it leaves a later attempt in doubt',   [tech, unknown],                                 'answered unknown',   'unknown'],
  ['U1 and an earlier one',                   [unknown, tech],                                 'unknown answered',   'unknown'],
  ['U1 a late TECH undoes a double',          [unknown, answered, late('answered', 'TECH')],   'answered_late answered', ''],
  ['U1 so does a late refusal',               [unknown, unknown, late('refused')],             'refused unknown',    'unknown'],
  ['U1 but not one of two other copies',      [answered, answered, tech],                      'answered answered answered', 'doubled'],
  ['U2 processed with TECH',                  [unknown, order('processed', 'TECH')],           'answered',           'undelivered'],
  ['U2 likewise what was never sent',         [unsent, order('processed', 'TECH')],            'answered',           'undelivered'],
  ['U2 a late response serves in its place',  [unknown, order('processed', 'TECH'), late('answered', 'APPR')], 'answered', ''],
  ['U2 a late TECH undoes no release',        [unknown, order('not_processed'), late('answered', 'TECH')], 'released', 'undelivered'],
  ['U2 TECH is reopened',                     [unknown, order('processed', 'TECH'), order('reopen')], 'unknown',     'unknown'],
  ['U2 TECH after a release is no double',    [unknown, order('not_processed'), tech, order('reopen')], 'unknown answered', 'unknown'],
  ['U1 a second original',                    [unknown, answered],                             'unknown answered',   'doubled'],
  ['U2 processed',                            [unknown, order('processed')],                   'answered',           ''],
  ['U2 not processed',                        [unknown, order('not_processed')],               'released',           'undelivered'],
  ['U2 closed',                               [unsent, order('close')],                        'unsent',             ''],
  ['U2 reopened',                             [unknown, order('processed'), order('reopen')],  'unknown',            'unknown'],
  ['Q3 a refused payment is not listed',      [attempt('refused', null, { sender: 'application' })], 'refused',        ''],
];

for (const [rule, steps, states, worklist] of RULES) {
  const match = matchOf();
  for (const step of steps) step(match);
  t.equal(match.entries.map(({ state }) => state).join(' '), states, `${rule}: states`);
  t.equal(KINDS.filter((kind) => match.lists(kind)).join(' '), worklist, `${rule}: worklist`);
}

const afterLoss = matchOf([], { at: NOW, endedAt: NOW, on: 0 });
overLimit(afterLoss);
t.ok(afterLoss.lists('unknown'), 'S5 a retransmission with no match is unknown after a loss');

const overtaken = matchOf();
const waiting = claim(overtaken, incoming({ retransmissionTime: '' }), NOW, 'waiting');
answered(overtaken);
t.equal(markSent(overtaken, waiting), undefined, 'H11 a waiting retransmission is not sent once an original has been');

const replaying = matchOf();
unknown(replaying);
const second = claim(replaying, incoming(), NOW);
late('answered', 'PART')(replaying);
recordOutcome(replaying, { record: incoming(), entry: second }, { kind: 'refused' }, NOW);
answered(replaying);
t.equal(leading(replaying.held()).code, 'PART', 'A10 a late response that serves is not overtaken by a newer original');

const rotated = matchOf();
const flying = claim(rotated, incoming(), NOW);
claim(rotated, incoming(), NOW).state = 'released';
claim(rotated, incoming({ ownKeys: ['new', 'key'] }), NOW);
t.same([flying.key, rotated.entries[1].key], ['key', 'new'], 'R3 a new store key takes all but an attempt in flight');

const overruled = matchOf();
for (const step of [unknown, order('processed', 'TECH'), refused, late('answered', 'APPR')]) step(overruled);
t.match(leading(overruled.held()), { code: 'APPR' }, 'U2 a late response is held though its TECH no longer was');
