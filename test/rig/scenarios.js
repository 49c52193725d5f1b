import { dropResponse } from '#src/simulator/server';
import { Terminal } from '#src/simulator/terminal';
import { DAY, HOUR } from './clock.js';
import { answers, rejects, rewrites } from './proxy.js';

// The rules as tables, for running over each transport and each store.

/** What is sent. */
const original = ({ transmit }) => transmit();
const retransmit =
  (counter) =>
  ({ transmit }) =>
    transmit(counter);
const copy = ({ last }) => last;
const changed =
  (from, to) =>
  ({ transmit }) =>
    transmit(1).replace(from, to);
/** An original that was written before every other transmission, and is only now delivered. */
const lateOriginal =
  (seconds = 0) =>
  ({ transmit }) =>
    transmit().replace(/(?<=<CreDtTm>)[^<]*/, `2020-01-01T00:00:0${seconds}+02:00`);
const undated = ({ transmit }) => transmit().replace(/<CreDtTm>.*<\/CreDtTm>/, '');
const after = (ms, sent) => (state) => (state.rig.clock.advance(ms), sent(state));
const restarted = (sent) => async (state) => (await state.rig.restart(), sent(state));

/** What the host does. */
const nothing = undefined;
const down = 'down';
const approves = answers('APPR');

const STATUS_FOR = { SUSP: '503', DPMG: '400', IMSG: '400', PARS: '400' };

// prettier-ignore
const SCENARIOS = [
  ['A1 A4 a lost response is replayed', {}, [
    // sent          host does   POI gets  host calls
    [original,       approves,   'APPR',   1],
    [retransmit(1),  nothing,    'APPR',   1],
  ]],
  ['A1 so is that of a cancellation', { kind: 'cancellation' }, [
    [original,       answers('DECL'), 'DECL', 1],
    [retransmit(1),  nothing,    'DECL',   1],
  ]],
  ['A1 and of a reversal', { kind: 'reversal' }, [
    [original,       approves,   'APPR',   1],
    [retransmit(1),  nothing,    'APPR',   1],
  ]],
  ['A2 A10 originals all reach the host, and the first response is replayed', {}, [
    [original,          answers('PART'), 'PART', 1],
    [retransmit(0),     answers('DECL'), 'DECL', 2],
    [retransmit('000'), approves,        'APPR', 3],
    [retransmit(1),     nothing,         'PART', 3],
  ]],
  ['A3 another POI, function, exchange or body is another advice', {}, [
    [original,                                              approves, 'APPR', 1],
    [changed(/(?<=<InitgPty><Id>)[^<]+/, 'X'),             approves, 'APPR', 2],
    [changed(/(?<=<POI><Id><Id>)[^<]+/, 'X'),              approves, 'APPR', 3],
    [changed('FCMV', 'CMPV'),                               approves, 'APPR', 4],
    [changed('<XchgId>1', '<XchgId>2'),                     approves, 'APPR', 5],
    [changed('42.50', '42.51'),                             approves, 'APPR', 6],
    [changed('<PrtcolVrsn>12', '<PrtcolVrsn>11'),           nothing,  'APPR', 6],
    [changed('</CmpltnAdvc>', '</CmpltnAdvc><SctyTrlr/>'),  nothing,  'APPR', 6],
  ]],
  ['A5 an unknown outcome gets SUSP', {}, [
    [original,       dropResponse, '502',  1],
    [retransmit(1),  nothing,    'SUSP',   1],
    [restarted(retransmit(2)), nothing, 'SUSP', 1],
  ]],
  ['A6 version 09 gets SUSP', { version: 9 }, [
    [original,       dropResponse, '502',  1],
    [retransmit(1),  nothing,    'SUSP',   1],
  ]],
  ['A6 D1 version 08 gets no nexo answer, which leaves no mark', { version: 8 }, [
    [original,       dropResponse, '502',  1],
    [retransmit(1),  nothing,    '503',    1],
    [copy,           nothing,    '503',    1],
  ]],
  ['A6 whenPending: susp', { version: 2, settings: { whenPending: 'susp' } }, [
    [original,       dropResponse, '502',  1],
    [retransmit(1),  nothing,    'SUSP',   1],
  ]],
  ['A6 whenPending: wait, for one POI', { settings: { pois: '{POI-0001: {whenPending: wait}}' } }, [
    [original,       dropResponse, '502',  1],
    [retransmit(1),  nothing,    '503',    1],
  ]],
  ['A7 a retransmission with no match is the original', {}, [
    [retransmit(2),  approves,   'APPR',   1],
    [copy,           nothing,    'DPMG',   1],
    [retransmit(3),  nothing,    'APPR',   1],
  ]],
  ['A8 a counter past the limit is rejected, matched or not', {}, [
    [retransmit(6),  nothing,    'IMSG',   0],
    [original,       approves,   'APPR',   1],
    [retransmit(6),  nothing,    'IMSG',   1],
    [copy,           nothing,    'IMSG',   1],
    [retransmit('9'.repeat(400)), nothing, 'IMSG', 1],
    [retransmit(5),  nothing,    'APPR',   1],
  ]],
  ['A8 a limit of zero is a limit', { settings: { retransmissionLimit: '0' } }, [
    [original,       approves,   'APPR',   1],
    [retransmit(1),  nothing,    'IMSG',   1],
  ]],
  ['A8 a POI has its own limit', { settings: { pois: '{POI-0001: {retransmissionLimit: 9}, other: {retransmissionLimit: 1}}' } }, [
    [retransmit(9),  approves,   'APPR',   1],
    [retransmit(10), nothing,    'IMSG',   1],
  ]],
  ['A8 tries that were not sent do not use up the limit, which counts on from the last', {}, [
    [original,       down,       '502',    0],
    [retransmit(6),  down,       '502',    0],
    [retransmit(12), approves,   'APPR',   1],
    [restarted(retransmit(17)), nothing, 'APPR', 1],
    [copy,           nothing,    'DPMG',   1],
    [retransmit(18), nothing,    'IMSG',   1],
  ]],
  ['A8 nor do those that the host refused, in whatever order they come', {}, [
    [original,       rejects('UNPR'), 'UNPR', 1],
    [retransmit(9),  rejects('UNPR'), 'UNPR', 2],
    [retransmit(2),  approves,   'APPR',   3],
    [retransmit(14), nothing,    'APPR',   3],
    [retransmit(15), nothing,    'IMSG',   3],
  ]],
  ['A8 an advice that first came past the limit stays rejected, and so does one that the host may have', {}, [
    [retransmit(6),  nothing,    'IMSG',   0],
    [retransmit(7),  nothing,    'IMSG',   0],
    [retransmit(1),  dropResponse, '502',  1],
    [original,       down,       '502',    1],
    [retransmit(6),  nothing,    'IMSG',   1],
  ]],
  ['A9 counters come in any order, and repeat', {}, [
    [original,       approves,   'APPR',   1],
    [retransmit(4),  nothing,    'APPR',   1],
    [retransmit(2),  nothing,    'APPR',   1],
    [retransmit(2),  nothing,    'APPR',   1],
  ]],
  ['A10 the second response serves where the first is unknown', {}, [
    [original,       dropResponse, '502',  1],
    [original,       answers('DECL'), 'DECL', 2],
    [retransmit(1),  nothing,    'DECL',   2],
  ]],
  ['A10 U1 a later response serves in place of TECH, and doubt does too', {}, [
    [original,       answers('TECH'), 'TECH', 1],
    [retransmit(1),  nothing,    'TECH',   1],
    [original,       dropResponse, '502',  2],
    [retransmit(2),  nothing,    'SUSP',   2],
    [original,       approves,   'APPR',   3],
    [retransmit(3),  nothing,    'APPR',   3],
  ]],
  ['A8 U1 TECH is no longer replayed once a later original has not got through', {}, [
    [original,       answers('TECH'), 'TECH', 1],
    [original,       down,       '502',    1],
    [retransmit(7),  approves,   'APPR',   2],
    [retransmit(8),  nothing,    'APPR',   2],
  ]],
  ['A10 each original is held for its own 48 hours', {}, [
    [original,                        answers('DECL'), 'DECL', 1],
    [after(DAY, original),            approves,        'APPR', 2],
    [after(DAY - 1, retransmit(1)),   nothing,         'DECL', 2],
    [after(1, retransmit(2)),         nothing,         'APPR', 2],
    [after(DAY, retransmit(3)),       answers('PART'), 'PART', 3],
  ]],
  ['A11 repeatedOriginal: replay', { settings: { repeatedOriginal: 'replay' } }, [
    [original,       answers('DECL'), 'DECL', 1],
    [copy,           nothing,    'DECL',   1],
    [original,       nothing,    'DECL',   1],
    [retransmit(1),  nothing,    'DECL',   1],
    [copy,           nothing,    'DPMG',   1],
  ]],
  ['A12 one original that arrives behind its own retransmission is replayed', {}, [
    [retransmit(1),  answers('PART'), 'PART', 1],
    [restarted(lateOriginal()), nothing, 'PART', 1],
    [copy,           nothing,    'DPMG',   1],
    [lateOriginal(1), approves,  'APPR',   2],
  ]],
  ['A12 so is one with no CreDtTm, and it gets SUSP while the outcome is unknown', {}, [
    [retransmit(1),  dropResponse, '502',  1],
    [undated,        nothing,    'SUSP',   1],
  ]],
  ['A12 an original that was written later is another', {}, [
    [retransmit(1),  answers('PART'), 'PART', 1],
    [original,       approves,   'APPR',   2],
    [lateOriginal(), approves,   'APPR',   3],
  ]],
  ['A11 repeatedOriginal: forward is A2 to the letter', { settings: { repeatedOriginal: 'forward' } }, [
    [retransmit(1),  answers('PART'), 'PART', 1],
    [lateOriginal(), approves,   'APPR',   2],
  ]],
  ['D1 an exact copy is a duplicate, across a restart too', {}, [
    [original,       approves,   'APPR',   1],
    [copy,           nothing,    'DPMG',   1],
    [retransmit(1),  nothing,    'APPR',   1],
    [copy,           nothing,    'DPMG',   1],
    [restarted(copy), nothing,   'DPMG',   1],
  ]],
  ['D1 so is a copy of an original that the host may have', {}, [
    [original,       dropResponse, '502',  1],
    [copy,           nothing,    'DPMG',   1],
  ]],
  ['D1 D2 D4 a request is never replayed, and its copy is a duplicate for the retention time', { kind: 'authorisation' }, [
    [original,          approves,        'APPR', 1],
    [copy,              nothing,         'DPMG', 1],
    [original,          answers('DECL'), 'DECL', 2],
    [retransmit(99),    approves,        'APPR', 3],
    [retransmit('x'),   approves,        'APPR', 4],
    [restarted(after(2 * DAY - 1, copy)), nothing, 'DPMG', 4],
    [after(1, copy),    approves,        'APPR', 5],
  ]],
  ['H2 an advice that was not sent is forgotten', {}, [
    [original,       down,       '502',    0],
    [copy,           down,       '502',    0],
    [retransmit(1),  down,       '502',    0],
    [copy,           approves,   'APPR',   1],
    [retransmit(2),  down,       'APPR',   1],
  ]],
  ['H2 so is one that was refused', {}, [
    [original,       rejects('SECU'), 'SECU', 1],
    [copy,           rejects('UNPR', 200), 'UNPR', 2],
    [retransmit(1),  approves,   'APPR',   3],
  ]],
  ['H2 forgetting undoes only that try', {}, [
    [original,       approves,   'APPR',   1],
    [original,       rejects('SECU'), 'SECU', 2],
    [original,       down,       '502',    2],
    [retransmit(1),  nothing,    'APPR',   2],
  ]],
  ['H2 a request loses its mark if not sent or refused, and keeps it otherwise', { kind: 'authorisation' }, [
    [original,       down,       '502',    0],
    [copy,           rejects('SECU'), 'SECU', 1],
    [copy,           dropResponse, '502',  2],
    [copy,           nothing,    'DPMG',   2],
  ]],
  ["H the host's own DPMG is unknown", {}, [
    [original,       rejects('DPMG'), 'DPMG', 1],
    [retransmit(1),  nothing,    'SUSP',   1],
  ]],
  ["H the host's own SUSP is unknown", {}, [
    [original,       answers('SUSP'), 'SUSP', 1],
    [retransmit(1),  nothing,    'SUSP',   1],
  ]],
  ["H another exchange's response is unknown, and is not passed on", {}, [
    [original,       rewrites((body) => body.replace('<XchgId>1', '<XchgId>2')), '502', 1],
    [retransmit(1),  nothing,    'SUSP',   1],
  ]],
  ['H a response of another kind is unknown', {}, [
    [original,       rewrites((body) => body.replaceAll('CmpltnAdvc', 'CxlAdvc')), '502', 1],
    [retransmit(1),  nothing,    'SUSP',   1],
  ]],
  ['H5 an advice is held for 48 hours, which retransmissions do not extend', {}, [
    [original,                          answers('DECL'), 'DECL', 1],
    [after(48 * HOUR - 1, retransmit(1)), nothing,       'DECL', 1],
    [after(1, retransmit(2)),           approves,        'APPR', 2],
    [after(1, retransmit(3)),           nothing,         'APPR', 2],
  ]],
  ['H5 so is one whose outcome is unknown', {}, [
    [original,                          dropResponse, '502',  1],
    [after(48 * HOUR - 1, retransmit(1)), nothing,    'SUSP', 1],
    [after(2, retransmit(2)),           approves,     'APPR', 2],
  ]],
  ['I2 an advice that cannot be read is not forwarded', {}, [
    [changed('</Tx>', ''),   nothing,  'PARS', 0],
    [retransmit('one'),      nothing,  'PARS', 0],
    [retransmit(1),          approves, 'APPR', 1],
  ]],
];

/**
 * Runs every table. `start` makes a rig. On a transport with no status codes, `noAnswer` is what stands for each of them.
 * Unless the proxy `makesReplies`, it gives a status in place of each message of its own (I5).
 *
 * A table with settings has a proxy of its own. The others share one, and each has a terminal of its own.
 */
export function runScenarios(parent, start, { noAnswer, makesReplies = true, applies = () => true } = {}) {
  let shared;
  for (const [number, [title, { settings, ...transaction }, steps]] of SCENARIOS.entries()) {
    if (!applies(title)) continue;
    parent.test(title, async (t) => {
      const rig = await (settings ? start(t, settings) : (shared ??= start(parent, {})));
      // What a failure leaves behind must not fail the next table too.
      t.teardown(() => {
        if (!t.passing()) shared = undefined;
      });
      const terminal = settings ? rig.terminal : new Terminal(`POI-${1000 + number}`, rig.clock.wallMs);
      const state = { rig, transmit: terminal.begin(transaction) };
      const callsBefore = rig.host.calls;
      for (const [index, [sent, hostDoes, code, calls]] of steps.entries()) {
        const expected = makesReplies || hostDoes ? code : (STATUS_FOR[code] ?? code);
        state.last = await sent(state);
        if (hostDoes === down) await rig.host.down();
        else if (hostDoes) rig.host.next(hostDoes);
        const got = [await rig.code(state.last), rig.host.calls - callsBefore];
        t.same(got, [noAnswer && /^\d+$/.test(expected) ? noAnswer : expected, calls], `step ${index + 1}`);
        if (hostDoes === down) await rig.host.up();
      }
    });
  }
}
